"""Telling a report's rows of totals from its arms."""

import re
from collections import defaultdict

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._tables.column import Column, Marks
from klucb._tables.numbers import BLANKS

_WORD = r"(?:grand ?|sub-?)?totals?"
_HINTS = {"sum", "all", "overall", *BLANKS}
TOTAL_WORDS = {"gesamt", "summe", "totale", "totaal", "totalt", "razem", "итого", "合計", "合计"}
TOTAL_WORDS |= {"overall", "combined", "pooled", "all users", "all visitors", "all variants"}
AVERAGES = {"average", "avg", "mean", "mittel", "mittelwert", "durchschnitt", "moyenne", "promedio"}
_ALWAYS = re.compile(rf"{_WORD}\s*:", re.IGNORECASE)  # "Total: Account"
_BARE = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
_AROUND = re.compile(rf"^{_WORD}\W+|\W+{_WORD}$", re.IGNORECASE)  # "Total A", "A total"


def says_total(cell: str) -> bool:
    """Say whether a cell is only a word for a total, or starts with one and a colon."""
    return "total" in cell.lower() and bool(_BARE.fullmatch(cell) or _ALWAYS.match(cell))


def find_summaries(arms: Column, groups: Column, marks: Column, totals: Floats) -> Marks:
    """Mark the rows of totals, given each row's labels, its mark, and successes and trials."""
    text = "\0".join(["", *arms.cells, ""]).lower()  # one look rules out most tables
    if not (any(marks.cells) or "total" in text or any(f"\0{x}\0" in text for x in _HINTS)):
        return np.zeros(arms.places.size, bool)
    hinted = arms.where(lambda arm: "total" in (x := arm.lower()) or x in _HINTS)
    hinted |= marks.where(bool)
    suspects, found = defaultdict[tuple[str, str, str], list[int]](list), np.zeros_like(hinted)
    for row in np.flatnonzero(hinted).tolist():
        suspects[groups.at(row), arms.at(row), marks.at(row)].append(row)

    # First those that say what they are, or that add up one arm's rows.
    by_arm, plain = defaultdict[tuple[str, str], Floats](lambda: np.zeros(2)), ~hinted
    parts = {_AROUND.sub("", arm) for _, arm, _ in suspects}
    for row in np.flatnonzero(plain & arms.where(parts.__contains__)).tolist():
        by_arm[groups.at(row), arms.at(row)] += totals[row]
    for (group, arm, mark), rows in suspects.items():
        subtotal = _equal(totals[rows].sum(axis=0), by_arm[group, _AROUND.sub("", arm)])
        found[rows] = bool(subtotal or _ALWAYS.match(mark))
        plain[rows] = "total" in arm.lower() and not (found[rows[0]] or mark)

    # Then those that add up all the arms of their group, or if it has none, of every group.
    wholes = np.array([np.bincount(groups.places, plain * x) for x in totals.T]).T
    wholes[wholes[:, 1] == 0], others = wholes.sum(axis=0), plain.sum()
    for (_, arm, _), rows in suspects.items():
        own, whole = totals[rows].sum(axis=0), wholes[groups.places[rows[0]]]
        if says_total(arm):
            found[rows] |= others > 0 and own[1] >= whole[1] * (1 - 1e-12)
        elif plain[rows[0]]:
            found[rows] = others > len(rows) + 1 and _equal(2 * own, whole)
        else:
            found[rows] |= (others > 1 or arm in BLANKS) and _equal(own, whole)
    return found


def _equal(first: Floats, second: Floats) -> bool:
    return bool(first[1]) and np.allclose(first, second, 1e-12, 0)
