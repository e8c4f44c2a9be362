"""Printing columns as a table, CSV or JSON."""

import csv
import json
import math
import re
import sys
from typing import Any

from klucb._support.text import text_table

# A spreadsheet would run these as formulas; a plain signed number is harmless.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20](?!(?<=[+-])\d+(\.\d+)?\Z)")


def note(text: str) -> None:
    """Tell the user something, apart from the output."""
    print(f"klucb: {text}", file=sys.stderr)


def _strict(value: Any) -> Any:
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        if value.is_integer() and abs(value) <= 2**53:
            return int(value)
    return value


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if isinstance(value, bool):
        return str(value).lower()
    return value if value in (math.inf, -math.inf) else _strict(value)


def print_columns(columns: dict[str, list[Any]], form: str) -> None:
    """Print columns of equal length. What is NaN shows as a dash, an empty cell or null."""
    rows = zip(*columns.values(), strict=True)
    if form == "table":
        print(text_table(list(columns), list(columns.values())))
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        for row in rows:
            cells = list(map(_csv_cell, row))
            if any(isinstance(cell, str) and "\r" in cell for cell in cells):
                # Some versions of the csv module quote only their own line terminator.
                csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(cells)
            else:
                writer.writerow(cells)
    else:
        objects = (json.dumps(dict(zip(columns, map(_strict, row), strict=True))) for row in rows)
        print("[\n  " + ",\n  ".join(objects) + "\n]")
