"""Numbers as people write them, under a decimal point or a decimal comma."""

import math
import re

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._cli.column import Column

MARKS = ".,"
BLANKS = {"", "-", "--", "\u2013", "\u2014"}
YES_OR_NO = dict.fromkeys(("true", "yes", "y", "t"), "1") | dict.fromkeys(
    ("false", "no", "n", "f"), "0"
)


def _pattern(mark: str) -> re.Pattern[str]:
    separators = "[" + MARKS.replace(mark, "") + " '\u2019\u00a0\u2009\u202f_]"
    # Groups of three, or in the Indian style groups of two before the last.
    grouped = (
        rf"[1-9]\d{{0,2}}(?:(?:{separators}\d{{3}})+|(?:{separators}\d\d)+{separators}\d{{3}})"
    )
    fraction = rf"(?:[{mark}]\d*)?"
    number = rf"(?:{grouped}{fraction}|(?:\d+{fraction}|[{mark}]\d+)(?:[eE][+-]?\d+)?)"
    return re.compile(rf"[+\-\u2212]?{number}", re.ASCII)


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_NOT_DIGITS = {mark: re.compile(rf"[^\d{mark}eE+\-]") for mark in MARKS}


def _parse(text: str, mark: str) -> float:
    if not _PATTERNS[mark].fullmatch(text):
        return math.nan
    return float(_NOT_DIGITS[mark].sub("", text.replace("\u2212", "-")).replace(mark, "."))


def is_number(text: str) -> bool:
    """Say whether this is a number under either mark."""
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


def parse_column(column: Column) -> dict[str, Floats]:
    """Return the rows' values under each decimal mark, NaN where a cell is no such number."""
    readings = {}
    for mark in MARKS:
        values = [
            float(cell) if cell.isascii() and cell.isdigit() else _parse(cell, mark)
            for cell in column.cells
        ]
        readings[mark] = np.array(values, dtype=np.float64)[column.places]
    return readings
