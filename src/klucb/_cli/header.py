"""Finding a table's delimiter and its header row."""

import csv
import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from klucb._cli import words
from klucb._cli.sources import LARGEST_TABLE

_DELIMITERS = ",;\t|"
_ROWS_SEARCHED = 200
_CELLS_SEARCHED = 1000
_BYTES_SEARCHED = 1 << 20
ROLES = ("arm", "successes", "trials", "group")


class Columns(NamedTuple):
    """What the user said of the table. A header of None is left to be found."""

    arm: str | None = None
    successes: str | None = None
    trials: str | None = None
    group: str | None = None
    reading: str = "successes"  # or "rate" or "outcome": what that column holds
    wide: bool = False
    transpose: bool = False
    sheet: str | None = None


class Header(NamedTuple):
    """Where the table starts."""

    delimiter: str
    rows_before: int
    line: int
    cells: list[str]


def rows_of(text: bytes, delimiter: str) -> Any:
    """Return a reader of the text's rows."""
    csv.field_size_limit(LARGEST_TABLE)
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "replace", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def named(cells: list[str], name: str) -> list[int]:
    """Return the places of the header that the user gave: exactly, or else but for its style."""
    exact, folded = (
        [i for i, cell in enumerate(cells) if cell.strip() == name.strip()],
        words.fold(name),
    )
    return exact or [i for i, cell in enumerate(cells) if words.fold(cell[:1000]) == folded]


def _merit(cells: list[str], columns: Columns) -> tuple[int, ...]:
    """The best row names every role outright, or else is all words, and names the most roles."""
    cells = cells[:_CELLS_SEARCHED]
    texts = [
        cell for cell in cells if words.cell_kind(cell) == "text" or cell.strip() in ("n", "N")
    ]
    outright, likely = [], 0
    for role in ROLES:
        if (name := getattr(columns, role)) is not None:
            outright.append(bool(named(cells, name)))
            likely += outright[-1]
        elif role != "group":
            outright.append(any(words.usual_rank(role, cell) is not None for cell in texts))
            likely += any(words.rank(role, cell) is not None for cell in texts)
    if all(outright):
        return (2,)
    filled = sum(bool(cell.strip()) for cell in cells)
    if filled > len(texts) and likely < 2:  # it looks like data, in which a word means nothing
        return filled > 1, False, 0, len(cells)
    return filled > 1, True, likely, len(cells)


def _candidates(text: bytes, columns: Columns) -> Iterator[tuple[tuple[int, ...], Header]]:
    for delimiter in _DELIMITERS:
        reader = rows_of(text[:_BYTES_SEARCHED], delimiter)
        for number, cells in enumerate(itertools.islice(reader, _ROWS_SEARCHED)):
            if "".join(cells).strip():
                merit = _merit(cells, columns)
                yield (*merit, -reader.line_num), Header(delimiter, number, reader.line_num, cells)
                if merit == (2,):
                    break


def find_header(text: bytes, columns: Columns) -> Header:
    """Return the first of the rows that look most like a header."""
    _, header = max(_candidates(text, columns), key=lambda pair: pair[0], default=((), None))
    if header is None:
        raise ValueError("line 1: there is no header row")
    return header
