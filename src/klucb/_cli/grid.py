"""A table's rows, read in passes so that they are never all in memory."""

import functools
import itertools
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from klucb._cli.column import Column, numbering
from klucb._cli.header import Columns, find_header, rows_of
from klucb._cli.sources import written
from klucb._cli.summaries import says_total
from klucb._cli.words import Kind, column_kind

Row = list[str]
Key = tuple[str, ...]
_SAMPLE = 2000
_ROWS_AT_ONCE = 256
_NEWLINE = re.compile(r"\r\n|\r|\n")


class Grid:
    """`headers` names the columns, and `sample` has the first rows, from which they are told."""

    def __init__(self, text: bytes, columns: Columns) -> None:
        self._text, self._header = text, find_header(text, columns)
        self.delimiter, self.line = self._header.delimiter, self._header.line
        self.headers = [cell.strip() for cell in self._header.cells]
        while not self.headers[-1]:
            self.headers.pop()
        rows = itertools.islice(self._numbered(), _SAMPLE)
        blank = [""] * len(self.headers)
        self.sample = [
            [cell.strip() for cell in (row + blank)[: len(blank)]]
            for line, row in rows
            if self._holds_data(line, row, 0) and row != self._header.cells
        ]
        self.sample = [row for row in self.sample if not says_total(row)] or self.sample
        if not self.sample:
            raise ValueError(f"line {self.line}: there are no rows under the header")

    @functools.cached_property
    def kinds(self) -> list[Kind]:
        """What each column holds."""
        return [column_kind(column) for column in zip(*self.sample, strict=True)]

    def _numbered(self) -> Iterator[tuple[int, Row]]:
        reader, line = self._reader(), self.line
        for row in reader:
            yield line + 1, row
            line = reader.line_num

    def _reader(self) -> Any:
        reader = rows_of(self._text, self.delimiter)
        next(itertools.islice(reader, self._header.rows_before, None))
        return reader

    def _holds_data(self, line: int, row: Row, needed: int) -> bool:
        """Say whether a row is not blank. Refuse one that does not fit the header."""
        width = len(self.headers)
        for cell in row:
            lines = _NEWLINE.split(cell.strip())[1:] if "\n" in cell or "\r" in cell else ()
            whole = sum(text.count(self.delimiter) - width in (-1, 0) for text in lines)
            if 2 * whole > len(lines):
                raise ValueError(f"line {line}: a field holds whole rows; is a quote left open?")
        if not "".join(row).strip():
            return False
        if len(row) < needed or "".join(row[width:]).strip():
            broken = _NEWLINE.search("".join(row))
            hint = "is a quote left open?" if broken else f"got {reprlib.repr(row)}"
            raise ValueError(f"line {line}: {len(row)} fields under {width} headers; {hint}")
        return True

    def chunks(self, needed: int) -> Iterator[list[Row]]:
        """Yield the rows, some at a time. Each has at least so many fields."""
        reader, line, fitting = self._reader(), self.line, {len(self.headers)}
        while chunk := list(itertools.islice(reader, _ROWS_AT_ONCE)):
            start, line = line, reader.line_num
            if line - start == len(chunk) and set(map(len, chunk)) == fitting:
                yield chunk
                continue
            kept = []
            for row in chunk:
                if self._holds_data(start + 1, row, needed):
                    kept.append(row)
                start += 1 + len(_NEWLINE.findall(",".join(row)))
            yield kept

    def tally(self, places: Sequence[int]) -> Counter[Key]:
        """Count the rows by their cells in two or more columns, in order of first appearance."""
        counted: Counter[Key] = Counter()
        for chunk in self.chunks(max(places) + 1):
            counted.update(map(itemgetter(*places), chunk))
        return counted

    def columns(self, places: Sequence[int]) -> list[Column]:
        """Return these columns whole."""
        # Numbering cells as they come saves memory if they repeat, and wastes time if they do not.
        unique = [len({row[i] for row in self.sample}) == _SAMPLE for i in places]
        numbers, found = [numbering() for _ in places], [list[Any]() for _ in places]
        for chunk in self.chunks(max(places) + 1):
            for place, plain, known, rows in zip(places, unique, numbers, found, strict=True):
                cells = map(itemgetter(place), chunk)
                rows += cells if plain else map(known.__getitem__, cells)
        return [
            Column.of_unique(rows) if plain else Column(list(known), np.array(rows, np.int32))
            for plain, known, rows in zip(unique, numbers, found, strict=True)
        ]

    def find(self, cells: dict[int, str]) -> tuple[int, Row]:
        """Return the first line that has these cells in these places, and its row."""
        for line, row in self._numbered():
            if all(i < len(row) and row[i].strip() == cell for i, cell in cells.items()):
                return line, row
        return self.line, []

    def transposed(self, columns: Columns) -> "Grid":
        """Return the table turned on its side, with its headers as the arms."""
        rows = [row for chunk in self.chunks(len(self.headers)) for row in chunk if any(row)]
        return Grid(written(zip(["arm", *self.headers[1:]], *rows, strict=False)), columns)
