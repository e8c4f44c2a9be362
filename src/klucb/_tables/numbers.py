"""What a cell holds, and numbers as people write them, under a decimal point or a decimal comma."""

import math
import re
from collections import Counter

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._tables.column import Column

MARKS = ".,"
BLANKS = {"", "-", "--", "\u2013", "\u2014"}
MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "NaT", "<NA>"}
UNCALCULATED = "#UNCALCULATED"  # stands for a formula whose value a workbook does not have
ABSENT = BLANKS | MISSING
_YES_OR_NO = dict.fromkeys(("true", "yes", "y", "t"), "1")
_YES_OR_NO |= dict.fromkeys(("false", "no", "n", "f"), "0")
_ZERO_OR_ONE = re.compile(r"0([.,]0*)?([eE][+-]?\d+)?|1([.,]0*)?([eE][+-]?0+)?")
CURRENCY = re.compile(
    r"[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20c0]|USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|kr|zł"
)
_MONEY = re.compile(
    rf"([+\-\u2212]?)(?:(?:{CURRENCY.pattern})\s*(.+)|(.+?)\s*(?:{CURRENCY.pattern}))"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{4}-\d\d$")


def _pattern(mark: str) -> re.Pattern[str]:
    gap = "[" + MARKS.replace(mark, "") + " '\u2019\u00a0\u2009\u202f_]"
    # Groups of three, or in the Indian style groups of two before the last.
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{gap}\d{{3}})+|(?:{gap}\d\d)+{gap}\d{{3}})"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    return re.compile(rf"[+\-\u2212]?(?:{grouped}(?:[{mark}]\d*)?|{plain})", re.ASCII)


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_NOT_DIGITS = {mark: re.compile(rf"[^\d{mark}eE+\-]") for mark in MARKS}


def _parse(text: str, mark: str) -> float:
    if not _PATTERNS[mark].fullmatch(text):
        if money := _MONEY.fullmatch(text[:200]):
            return _parse("".join(money.groups("")), mark)
        return 0 if text in BLANKS else math.nan
    return float(_NOT_DIGITS[mark].sub("", text.replace("\u2212", "-")).replace(mark, "."))


def numbers_in(column: Column, holds: str = "successes") -> Floats:
    """Return a row of values for each mark. A blank is 0, and what is no number is NaN."""
    cells = column.cells
    if holds == "outcome":
        cells = [_YES_OR_NO.get(cell.casefold(), cell) for cell in cells]
    elif holds == "rate":
        cells = [cell.removesuffix("%").rstrip() or cell for cell in cells]
    values = [
        [float(cell) if cell.isascii() and cell.isdigit() else _parse(cell, mark) for cell in cells]
        for mark in MARKS
    ]
    return np.array(values, dtype=np.float64).take(column.places, axis=1)


def cell_kind(cell: str) -> str:
    """Return what one cell holds: empty, 0/1, yes/no, percent, number, money, date or text."""
    cell = cell.strip()[:200]
    if cell in ABSENT:
        return "empty"
    if _ZERO_OR_ONE.fullmatch(cell):
        return "0/1"
    if cell.casefold() in _YES_OR_NO:
        return "yes/no"
    if any(pattern.fullmatch(cell.removesuffix("%").rstrip()) for pattern in _PATTERNS.values()):
        return "percent" if cell.endswith("%") else "number"
    if cell == UNCALCULATED:
        return "number"
    if _MONEY.fullmatch(cell) and not all(math.isnan(_parse(cell, mark)) for mark in MARKS):
        return "money"
    return "date" if _DATE.match(cell) else "text"


def column_kind(column: Column) -> str:
    """Return what most of a column's cells hold. An odd cell is for the reader to refuse."""
    kinds: Counter[str] = Counter()
    for cell, times in zip(column.cells[:2000], np.bincount(column.places).tolist(), strict=False):
        kinds[cell_kind(cell)] += times
    del kinds["empty"]
    for wider in ("percent", "money", "number", "yes/no"):
        if kinds[wider]:
            kinds[wider] += kinds.pop("0/1", 0)
    if kinds["text"] and kinds["yes/no"] < 4 * kinds["text"]:  # as for arms X and Y
        kinds["text"] += kinds.pop("yes/no", 0)
    return max(kinds, key=kinds.__getitem__) if kinds.total() else "empty"
