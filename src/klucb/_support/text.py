"""Tables for a terminal."""

from collections.abc import Sequence
from typing import Any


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
    return f"{value:.6g}" if abs(value) < 1e5 or abs(value) >= 1e16 else f"{value:.1f}"


def text_table(headers: Sequence[str], columns: Sequence[Sequence[Any]]) -> str:
    """Return aligned columns: text to the left, numbers to the right."""
    padded = []
    for header, column in zip(headers, columns, strict=True):
        cells = [header, *map(cell, column)]
        width = min(max(map(len, cells)), 100)
        align = str.ljust if len(column) and isinstance(column[0], str) else str.rjust
        padded.append([align(text, width) for text in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
