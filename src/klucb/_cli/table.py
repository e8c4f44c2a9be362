"""Reading a table of counts, a row for each arm, in the forms in which people save one."""

import codecs
import csv
import itertools
import os
import reprlib
import sys
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import describe_range
from klucb._cli.header import Columns, find_header, fold, rows_of
from klucb._cli.numbers import MARKS, parse_column
from klucb._indices.totals import possible
from klucb.families import Family

LARGEST_TABLE = 256 * 2**20
_MOST_TRIALS = 2.0**53
_TOTALS = {"total", "totals", "grandtotal", "sum", "all"}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKED = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


class Table(NamedTuple):
    """One entry for each arm of each group, in order of first appearance."""

    group_names: list[str]
    groups: NDArray[np.intp]
    arms: list[str]
    sums: Floats
    counts: Floats


class _Cells(NamedTuple):
    lines: list[int]
    columns: dict[str, list[str]]
    headers: dict[str, str]
    delimiter: str


def read_table(
    path: str, columns: Columns, family: Family, decimal: str | None, encoding: str | None
) -> Table:
    """Read a file, or standard input for `-`. Errors name the file, the line and the cause."""
    try:
        return parse_table(_read(path), columns, family, decimal, encoding)
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None


def _read(path: str) -> bytes:
    if path == "-":
        content = sys.stdin.buffer.read(LARGEST_TABLE + 1)
    elif os.path.getsize(path) <= LARGEST_TABLE:
        with open(path, "rb") as file:
            content = file.read(LARGEST_TABLE + 1)
    else:
        content = None
    if content is None or len(content) > LARGEST_TABLE:
        raise ValueError("the table is too large: the limit is 256 MiB; add up its rows first")
    return content


def parse_table(
    content: bytes, columns: Columns, family: Family, decimal: str | None, encoding: str | None
) -> Table:
    """Parse a table's bytes."""
    cells = _split(_decode(content, encoding), columns)
    sums, counts = _numbers(cells, family, decimal)
    arms = cells.columns["arm"]
    groups = cells.columns.get("group", [""] * len(arms))
    if _ends_in_total(arms[-1], groups[-1], sums, counts):
        print(f"klucb: line {cells.lines[-1]} is the others' total: left out", file=sys.stderr)
        arms, groups, sums, counts = arms[:-1], groups[:-1], sums[:-1], counts[:-1]
    for role, labels in (("arm", arms), ("group", groups)):
        if role in cells.columns and "" in labels:
            line = cells.lines[labels.index("")]
            raise ValueError(f"line {line}: {cells.headers[role]} is empty")
    entries: dict[tuple[str, str], int] = {}
    rows = [entries.setdefault(key, len(entries)) for key in zip(groups, arms, strict=True)]
    numbered: dict[str, int] = {}
    numbers = [numbered.setdefault(group, len(numbered)) for group, _ in entries]
    return Table(
        list(numbered),
        np.array(numbers, np.intp),
        [arm for _, arm in entries],
        np.bincount(rows, sums).astype(np.float64),
        np.bincount(rows, counts).astype(np.float64),
    )


def _decode(content: bytes, encoding: str | None) -> str:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise ValueError("this is a workbook or an archive: save it as CSV")
    encoding = encoding or next((name for mark, name in _MARKED if content.startswith(mark)), None)
    try:
        try:
            text = content.decode(encoding or "utf-8")
        except UnicodeDecodeError:
            text = content.decode(encoding or "cp1252")
    except LookupError:
        raise ValueError(f"--encoding must name a text encoding, got {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line}: not {encoding or 'UTF-8 or Windows-1252'} text; give --encoding"
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line}: a NUL byte; if this is UTF-16, give --encoding utf-16-le")
    # Joined exports leave a mark at each start, and old tools an end-of-file character.
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").rstrip("\x1a"))


def _split(text: str, columns: Columns) -> _Cells:
    header = find_header(text, columns)
    headers = {role: header.cells[i].strip() for role, i in header.positions.items()}
    cells = _Cells([], {role: [] for role in headers}, headers, header.delimiter)
    wanted = [(cells.columns[role].append, i) for role, i in header.positions.items()]
    width, needed = len(header.cells), max(header.positions.values()) + 1
    while not header.cells[width - 1].strip():
        width -= 1
    reader, line = rows_of(text, header.delimiter, strict=False), 0
    try:
        for _ in itertools.islice(reader, header.rows_before + 1):
            line = reader.line_num
        for row in reader:
            first, line = line + 1, reader.line_num
            if row == header.cells or not "".join(row).strip():
                continue
            if len(row) < needed or (len(row) > width and "".join(row[width:]).strip()):
                hint = "is a quote left open?" if line > first else f"got {reprlib.repr(row)}"
                raise ValueError(f"line {first}: {len(row)} fields under {width} headers; {hint}")
            if line > first and any(cell.count(header.delimiter) >= width - 1 for cell in row):
                raise ValueError(f"line {first}: a field holds whole rows; is a quote left open?")
            cells.lines.append(first)
            for append, position in wanted:
                append(row[position].strip())
    except csv.Error as error:
        raise ValueError(f"line {line + 1}: {error}; is a quote left open?") from None
    if not cells.lines:
        raise ValueError(f"line {line}: there are no rows under the header")
    return cells


def _numbers(cells: _Cells, family: Family, decimal: str | None) -> tuple[Floats, Floats]:
    """Return the successes and trials, under the one decimal mark that makes sense of them."""
    sums, counts = parse_column(cells.columns["successes"]), parse_column(cells.columns["trials"])
    faults = {mark: _faults(sums[mark], counts[mark], family) for mark in decimal or MARKS}
    # A mark under which every cell is a number is the table's, even if a row is then wrong.
    unread = {mark: (np.isnan(sums[mark]) | np.isnan(counts[mark])).sum() for mark in faults}
    mark = min(faults, key=lambda mark: (unread[mark], faults[mark].sum()))
    if faults[mark].any():
        row = int(faults[mark].argmax())
        raise ValueError(_explain(cells, row, sums[mark][row], counts[mark][row], family, mark))
    if len(faults) == 2 and not faults["."].any() and not faults[","].any():
        mark = _settle_mark(cells, sums, counts)
    return sums[mark], counts[mark]


def _settle_mark(cells: _Cells, sums: dict[str, Floats], counts: dict[str, Floats]) -> str:
    """Choose between two valid readings, such as those of 1,234."""
    differs = {"trials": counts["."] != counts[","], "successes": sums["."] != sums[","]}
    whole = [mark for mark in MARKS if not (counts[mark] % 1).any()]
    if cells.delimiter == "," and "." in whole:
        return "."
    if len(whole) == 1 and cells.delimiter != ",":
        return whole[0]
    for role, rows in differs.items():
        if rows.any() and (cells.delimiter != "," or "," in cells.columns[role][rows.argmax()]):
            row = int(rows.argmax())
            raise ValueError(
                f"line {cells.lines[row]}: {cells.headers[role]} is "
                f"{cells.columns[role][row]!r}, which could be thousands or a fraction; "
                "give --decimal . or --decimal ,"
            )
    return "."


def _faults(sums: Floats, counts: Floats, family: Family) -> NDArray[np.bool_]:
    return ~(possible(sums, counts, family) & (np.abs(sums) < 1e290) & (counts <= _MOST_TRIALS))


def _explain(cells: _Cells, row: int, total: float, count: float, family: Family, mark: str) -> str:
    start = f"line {cells.lines[row]}:"
    given = {
        role: f"{cells.headers[role]} is {reprlib.repr(cells.columns[role][row])}"
        for role in ("successes", "trials")
    }
    for role, value in (("successes", total), ("trials", count)):
        if np.isnan(value):
            return f"{start} {given[role]}, which is not a number with {mark!r} as its decimal mark"
    if not 0 <= count <= _MOST_TRIALS:
        return f"{start} {given['trials']}, which is not a count from 0 to 2**53"
    return (
        f"{start} {given['successes']} and {given['trials']}, but each trial's reward must be in "
        f"{describe_range(*family._range)}"
    )


def _ends_in_total(arm: str, group: str, sums: Floats, counts: Floats) -> bool:
    named = bool({fold(arm), fold(group)} & _TOTALS) or not (arm or group)
    matches = np.allclose([sums[:-1].sum(), counts[:-1].sum()], [sums[-1], counts[-1]], 1e-12, 0)
    return named and counts.size > 2 and matches
