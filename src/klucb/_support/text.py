"""Tables for a terminal."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 4096
_USUAL = ".6g"
_WIDEST = 20  # as is any 64-bit integer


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
    return format(value, _USUAL) if abs(value) < 1e5 or abs(value) >= 1e16 else f"{value:.1f}"


def _labels(column: Any) -> list[str]:
    values = column.tolist() if isinstance(column, np.ndarray) else list(column)
    return values if "".join(values).isprintable() else list(map(cell, values))


def _figures(column: Any) -> NDArray[np.uint8]:
    """Return a row of characters for each number, aligned to the right."""
    values = column.tolist() if isinstance(column, np.ndarray) else list(column)
    layouts, odd = [f"%{_WIDEST}{_USUAL}"] * len(values), list(range(len(values)))
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        odd = np.flatnonzero(~((np.abs(column) < 1e5) & (column != 0))).tolist()
    for row in odd:
        layouts[row], values[row] = f"%{_WIDEST}s", cell(values[row])
    text = "".join(layouts) % tuple(values)  # one call for them all
    return np.frombuffer(text.encode(), np.uint8).reshape(-1, _WIDEST)


def text_blocks(headers: Sequence[str], columns: Sequence[Any]) -> Iterator[str]:
    """Yield aligned lines, many at a time: text to the left, numbers to the right."""
    starts = range(0, len(columns[0]), ROWS_AT_ONCE)
    blocks, widths, texts = [], [], [bool(starts) and isinstance(c[0], str) for c in columns]
    for header, column, text in zip(headers, columns, texts, strict=True):
        parts: list[Any] = [
            (_labels if text else _figures)(column[i : i + ROWS_AT_ONCE]) for i in starts
        ]
        used = (max(map(len, p)) if text else (p != ord(" ")).any(axis=0).sum() for p in parts)
        widths.append(int(min(max([len(header), *used]), 100)))
        blocks.append(parts)
    layouts = [f"%{'-' if text else ''}{width}s" for text, width in zip(texts, widths, strict=True)]
    yield ("  ".join(layouts) % tuple(headers)).rstrip()
    for parts in map(list, zip(*blocks, strict=True)):
        pieces, layout = [], []
        for text, run in itertools.groupby(range(len(parts)), texts.__getitem__):
            if text:
                for i in run:
                    pieces.append(parts[i])
                    layout.append(layouts[i])
            else:
                pieces.append(_side_by_side([(parts[i], widths[i]) for i in run]))
                layout.append("%s")
        yield "\n".join(map(str.rstrip, map("  ".join(layout).__mod__, zip(*pieces, strict=True))))


def _side_by_side(figures: list[tuple[NDArray[np.uint8], int]]) -> list[str]:
    rows = np.full((len(figures[0][0]), sum(w + 2 for _, w in figures) - 1), ord(" "), np.uint8)
    end = -2
    for characters, width in figures:
        end += width + 2
        rows[:, end - min(width, _WIDEST) : end] = characters[:, -width:]
    rows[:, -1] = ord("\n")
    return rows.tobytes().decode().split("\n")[:-1]


def text_table(headers: Sequence[str], columns: Sequence[Any]) -> str:
    """Return aligned columns."""
    return "\n".join(text_blocks(headers, columns))
