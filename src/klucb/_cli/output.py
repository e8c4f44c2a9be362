"""Printing columns as a table, CSV or JSON, and making room for a picture."""

import csv
import json
import os
import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._support.extras import require
from klucb._support.text import ROWS_AT_ONCE, text_blocks

# A spreadsheet would run these as formulas; a plain signed number is harmless.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20](?!(?<=[+-])\d+(\.\d+)?\Z)")


def note(text: str) -> None:
    """Tell the user something, apart from the output."""
    print(f"klucb: {text}", file=sys.stderr)


def _plain(column: NDArray[Any], missing: Any, keep_infinite: bool) -> list[Any]:
    """Return a column's values, with whole numbers as ints, and `missing` for NaN."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    values, whole = column.astype(object), (np.abs(column) <= 2**53) & (column == np.floor(column))
    values[whole] = column[whole].astype(np.int64)
    values[np.isnan(column) if keep_infinite else ~np.isfinite(column)] = missing
    return list(values.tolist())


def _print_csv(block: list[NDArray[Any]]) -> None:
    columns, labels = [], ""
    for column in block:
        cells = _plain(column, "", keep_infinite=True)
        if column.dtype.kind in "OU":
            cells = ["'" + cell if _FORMULA.match(cell) else cell for cell in cells]
            labels += "".join(cells)
        columns.append([str(x).lower() for x in cells] if column.dtype.kind == "b" else cells)
    rows = zip(*columns, strict=True)
    if not re.search('[,"\r\n]', labels):  # nothing needs quoting, and this is twice as fast
        print("\n".join(map(",".join(["%s"] * len(block)).__mod__, rows)))
        return
    plain = csv.writer(sys.stdout, lineterminator="\n")
    # Some versions of the csv module quote only their own line terminator.
    quoted = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        (quoted if any(isinstance(x, str) and "\r" in x for x in row) else plain).writerow(row)


def _json_objects(names: list[str], block: list[NDArray[Any]]) -> str:
    layout = "{" + ", ".join(f'"{name}": %s' for name in names) + "}"
    columns = (
        json.dumps(_plain(column, None, keep_infinite=False), separators=("\n", ""))[1:-1].split(
            "\n"
        )
        for column in block
    )
    return ",\n  ".join(map(layout.__mod__, zip(*columns, strict=True)))


def print_columns(columns: dict[str, NDArray[Any]], form: str) -> None:
    """Print columns of equal length. What is NaN shows as a dash, an empty cell or null."""
    names, arrays = list(columns), list(columns.values())
    if form == "table":
        for lines in text_blocks(names, arrays):
            print(lines)
        return
    print(",".join(names) if form == "csv" else "[")
    for start in range(0, len(arrays[0]), ROWS_AT_ONCE):
        block = [array[start : start + ROWS_AT_ONCE] for array in arrays]
        if form == "csv":
            _print_csv(block)
        else:
            print(",\n  " if start else "  ", _json_objects(names, block), sep="", end="")
    if form == "json":
        print("\n]")


def blank_figure(path: str) -> Any:
    """Return a figure, refusing before the work what could not be saved after it."""
    figure = require("matplotlib.figure", "plot").Figure(layout="constrained")
    if os.path.splitext(path)[1][1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot must end in .png, .svg, .pdf or the like, got {path!r}")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(f"--plot must be in a folder that exists, got {path!r}")
    return figure
