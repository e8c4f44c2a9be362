"""A table's rows, read in passes so that only the columns in use are ever in memory."""

import functools
import itertools
import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from klucb._tables.column import Column, Ints
from klucb._tables.header import rows_of
from klucb._tables.numbering import number
from klucb._tables.numbers import cell_kind
from klucb._tables.summaries import says_total

Row = list[str]
LACKING = "\ufdd0"  # pads a row that ends too soon. Unicode keeps it out of all text
_SAMPLE, _ROWS_AT_ONCE = 2000, 256
_NEWLINE = re.compile(r"\r\n|\r|\n")


class Grid:
    """`sample` has the first rows of data, and is all of them if the grid is `short`."""

    def __init__(self, text: bytes, typed: bool, delimiter: str, rows_before: int) -> None:
        self._text, self.typed, self.delimiter, self._before = text, typed, delimiter, rows_before
        reader, cells = self._reader()
        self.line, self.headers = reader.line_num, [cell.strip() for cell in cells]
        self._columns, self.hashes = dict[int, Column](), dict[int, Ints]()
        self.by_day = set[int]()  # the columns of which only the day is wanted
        firsts = [row[0] for row in itertools.islice(reader, 2) if len(row) == len(cells) + 1]
        if firsts == ["1", "2"]:  # R numbers its rows under no header
            self.headers.insert(0, "")
        rows = list(itertools.islice(itertools.chain.from_iterable(self.chunks()), _SAMPLE))
        self.short = len(rows) < _SAMPLE
        rows = [[cell.strip().replace(LACKING, "") for cell in row] for row in rows]
        rows = [row for row in rows if any(row) and row != self.headers]
        self.sample = [row for row in rows if not any(map(says_total, row))] or rows
        if not self.sample:
            raise ValueError(f"line {self.line}: there are no rows under the header")

    def _reader(self) -> tuple[Any, Row]:
        reader = rows_of(self._text, self.delimiter)
        return reader, next(itertools.islice(reader, self._before, None))

    def chunks(self) -> Iterator[list[Row]]:
        """Yield the rows but for empty lines, some at a time, each as wide as the header."""
        (reader, _), line, width, done = self._reader(), self.line, {len(self.headers)}, 0
        while chunk := list(itertools.islice(filter(None, reader), _ROWS_AT_ONCE)):
            if reader.line_num - line != len(chunk) or set(map(len, chunk)) != width:
                chunk = [self._fitted(place, row) for place, row in enumerate(chunk, done)]
            line, done = reader.line_num, done + len(chunk)
            yield chunk

    def _fitted(self, place: int, row: Row) -> Row:
        """Pad or trim a row. In text, a cell past the header's last may have been split off."""
        width, joined = len(self.headers), "".join(row)
        if self.typed or not joined.strip():
            return (row + [""] * width)[:width]
        for cell in row if "\n" in joined or "\r" in joined else ():
            lines = _NEWLINE.split(cell.strip())[1:]
            if 2 * sum(x.count(self.delimiter) - width in (-1, 0) for x in lines) > len(lines):
                raise ValueError(f"{self.line_of(place)}: a field holds rows; is a quote open?")
        if "".join(row[width:]).strip():
            fault = f"{len(row)} fields under {width} headers; got {reprlib.repr(row)}"
            raise ValueError(f"{self.line_of(place)}: {fault}")
        return (row + [LACKING] * width)[:width]

    def check_headed(self) -> None:
        """Refuse a sheet whose numbers go on past its header, as they may be another arm's."""
        (reader, _), width = self._reader(), len(self.headers)
        cells = (row[width] for row in itertools.islice(reader, _SAMPLE) if row[width:])
        if not {"text", "date", "empty"}.issuperset(map(cell_kind, cells)):
            fault = f"column {width + 1} has numbers but no header"
            raise ValueError(f"line {self.line}: {fault}; name the arms in one row, the first")

    def line_of(self, place: int) -> str:
        """Name the line on which a row starts."""
        reader, _ = self._reader()
        row = next(itertools.islice(filter(None, reader), place, None))
        return f"line {reader.line_num - len(_NEWLINE.findall(','.join(row).rstrip()))}"

    @functools.cached_property
    def marks(self) -> Column:
        """Each row's first cell that calls it a total, or else a blank."""
        header = ",".join(self.headers).encode()
        if all(self._text.count(word) == header.count(word) for word in (b"otal", b"OTAL")):
            return Column([""], np.zeros(next(iter(self._columns.values())).places.size, np.int8))
        every = itertools.chain.from_iterable(self.chunks())
        rows = (row if "total" in "".join(row).lower() else [] for row in every)
        return Column.of(next(filter(says_total, map(str.strip, row)), "") for row in rows)

    def read(self, places: list[int], hashed: Iterable[int] = ()) -> list[Column]:
        """Return whole columns. Keep them, and from the same pass the `hashes` of some others."""
        jobs = list[Any](
            (i, {}, bytearray(), i in self.by_day) for i in {*places} - {*self._columns}
        )
        jobs += [(i, None, bytearray(), False) for i in {*hashed} - {*self.hashes}]
        for chunk in self.chunks() if jobs else ():
            for job in jobs:
                number(chunk, *job)
        for i, known, found, _ in jobs:
            if known is None:
                self.hashes[i] = np.frombuffer(found, np.int64)
            else:
                self._columns[i] = Column([*known], np.frombuffer(found, np.int32))
        return [self._columns[i] for i in places]
