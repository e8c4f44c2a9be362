"""Tables for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

ROWS_AT_ONCE = 4096
_USUAL = "%.6g"


def cell(value: Any) -> str:
    """Return a value as a table shows it. A label cannot break a line or steer a terminal."""
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)[1:-1]
    if value is None or value != value:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int) or (abs(value) < 1e16 and float(value).is_integer()):
        return str(int(value))
    return _USUAL % value if abs(value) < 1e5 or abs(value) >= 1e16 else f"{value:.1f}"


def _cells(column: Any) -> list[str]:
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "f"):
        values = column.tolist() if isinstance(column, np.ndarray) else column
        return list(map(cell, values))
    values = column.tolist()
    cells = (f"{_USUAL} " * len(values) % tuple(values)).split()  # one call for them all
    for row in np.flatnonzero(~((np.abs(column) < 1e5) & (column != 0))).tolist():
        cells[row] = cell(values[row])
    return cells


def text_blocks(headers: Sequence[str], columns: Sequence[Any]) -> Iterator[str]:
    """Yield aligned lines, many at a time: text to the left, numbers to the right."""
    packed, layout = [], []
    for header, column in zip(headers, columns, strict=True):
        blocks, width = [header], len(header)
        for start in range(0, len(column), ROWS_AT_ONCE):
            cells = _cells(column[start : start + ROWS_AT_ONCE])
            blocks.append("\n".join(cells))
            width = max(width, *map(len, cells))
        packed.append(blocks)
        left = len(column) and isinstance(column[0], str)
        layout.append(f"%{'-' if left else ''}{min(width, 100)}s")
    for parts in zip(*packed, strict=True):
        rows = zip(*(part.split("\n") for part in parts), strict=True)
        yield "\n".join(map(str.rstrip, map("  ".join(layout).__mod__, rows)))


def text_table(headers: Sequence[str], columns: Sequence[Any]) -> str:
    """Return aligned columns."""
    return "\n".join(text_blocks(headers, columns))
