"""Finding a table's delimiter and its header row."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import Any

from klucb._tables import words
from klucb._tables.numbers import cell_kind
from klucb._tables.request import MEASURES
from klucb._tables.sources import DELIMITERS, LIMITS

_ROWS_SEARCHED, _CELLS_SEARCHED, _BYTES_SEARCHED = 200, 1000, 2**20
_SURE = (2,)
_LETTER = re.compile(r"\s*[A-Za-z]\s*")  # such as n or y, which need not mean no or yes
_PLACE = re.compile(r"#[1-9]\d{0,5}")


def rows_of(text: bytes, delimiter: str) -> Any:
    """Return a reader of the text's rows."""
    csv.field_size_limit(LIMITS["bytes"])
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "replace", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def named(cells: list[str], name: str) -> list[int]:
    """Return the places of the header that the user gave: exactly, or else but for its style."""
    exact, folded = [i for i, x in enumerate(cells) if x.strip() == name.strip()], words.fold(name)
    return exact or [i for i, cell in enumerate(cells) if words.fold(cell[:1000]) == folded]


def meant(headers: list[str], name: str) -> list[int]:
    """Return the columns that a flag may mean. Unless a header is like it, "#3" is the third."""
    place = int(name[1:]) - 1 if _PLACE.fullmatch(name) else len(headers)
    return named(headers, name) or ([place] if place < len(headers) else [])


def _labels(rows: list[list[str]]) -> set[str]:
    """Return the words that are data: they recur, in a column with no number."""
    # A header may recur too, but whole, and not in the very next row.
    runs, found = [row for row, after in itertools.pairwise(rows) if row == after], set[str]()
    for column in map(Counter, itertools.zip_longest(*{*map(tuple, rows)}, *runs, fillvalue="")):
        if not any(cell_kind(cell) in ("0/1", "number", "percent", "money") for cell in column):
            found.update(cell for cell, times in column.items() if times > 1)
    return found


def _merit(cells: list[str], names: dict[str, str], labels: set[str]) -> tuple[int, ...]:
    """The best row names every role outright, or else is all words, and names the most roles."""
    texts = [cell for cell in cells if cell_kind(cell) == "text" or _LETTER.fullmatch(cell)]
    outright = [bool(named(cells, name)) for name in names.values()]
    likely, filled = sum(outright), sum(bool(cell.strip()) for cell in cells)
    measures = names.keys() & {*MEASURES}
    known = {"arm": "arm" in names, "successes": measures - {"trials"}}
    known["trials"] = "trials" in names or len(measures) > 1
    for role in (role for role, given in known.items() if not given):
        outright.append(any(words.is_usual(role, cell) for cell in {*texts} - labels))
        likely += any(words.rank(role, cell) < words.UNNAMED for cell in {*texts} - labels)
    wordy = filled == len(texts) or likely > 1  # in a row of data, a word means nothing
    return _SURE if all(outright) else (filled > 1, wordy, likely * wordy, len(cells))


def find_header(text: bytes, names: dict[str, str]) -> tuple[str, int]:
    """Return the delimiter, and the rows before the first that looks most like a header."""
    names = {role: name for role, name in names.items() if not _PLACE.fullmatch(name)}
    found: list[tuple[tuple[int, ...], str, int]] = []
    for delimiter in DELIMITERS + " ":
        if delimiter == " " and any(merit[0] for merit, _, _ in found):
            break  # spaces divide only what nothing else does
        reader = rows_of(text[:_BYTES_SEARCHED], delimiter)
        first = itertools.islice(reader, _ROWS_SEARCHED)
        rows = [(reader.line_num, cells[:_CELLS_SEARCHED]) for cells in first]
        labels = _labels([cells for _, cells in rows])
        for number, (line, cells) in enumerate(rows):
            if "".join(cells).strip():
                merit = _merit(cells, names, labels)
                found.append(((*merit, -line), delimiter, number))
                if merit == _SURE:
                    break
    if not found:
        raise ValueError("line 1: there is no header row")
    return max(found, key=lambda each: each[0])[1:]
