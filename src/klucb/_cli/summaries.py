"""Telling a report's rows of totals from its arms."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._cli.numbers import BLANKS

_WORD = r"(?:grand ?|sub-?)?totals?"
_HINT = re.compile(r"total|^(?:sum|all|overall)\W*$|^[-\u2013\u2014]*$", re.IGNORECASE)
_ALWAYS = re.compile(rf"{_WORD}\s*:", re.IGNORECASE)  # "Total: Account"
_BARE = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
_AROUND = re.compile(rf"{_WORD}\W+(.+)|(.+?)\W+{_WORD}", re.IGNORECASE)  # "Total A", "A total"


def find_summaries(labels: dict[str, list[str]], sums: Floats, counts: Floats) -> NDArray[np.bool_]:
    """Mark the rows of totals, given each row's "arm", and any "group" and "first" cell."""
    arms = labels["arm"]
    groups, firsts = (labels.get(role, [""] * len(arms)) for role in ("group", "first"))
    suspects: dict[tuple[str, str, str], list[int]] = {}
    marks = {cell for cell in set(firsts) if _ALWAYS.match(cell) or _BARE.fullmatch(cell)}
    hinted = np.fromiter(map(bool, map(_HINT.search, arms)), bool, len(arms))
    hinted |= np.fromiter(map(marks.__contains__, firsts), bool, len(arms))
    for row in np.flatnonzero(hinted).tolist():
        first = firsts[row] if firsts[row] in marks else ""
        suspects.setdefault((groups[row], arms[row], first), []).append(row)
    found, totals = np.zeros(len(arms), bool), np.column_stack([sums, counts])
    if not suspects:
        return found

    ordinary = np.ones(len(arms), bool)
    for (_, arm, first), rows in suspects.items():
        ordinary[rows] = not (
            first or _ALWAYS.match(arm) or _BARE.fullmatch(arm) or "total" not in arm.lower()
        )
    parts = {x for _, arm, _ in suspects for x in (arm, *(_AROUND.findall(arm) or [()])[0])}
    named = ordinary & np.fromiter(map(parts.__contains__, arms), bool, len(arms))
    by_group = _added(groups.__getitem__, totals, ordinary)
    by_arm = _added(lambda row: (groups[row], arms[row]), totals, named)
    overall = totals[ordinary].sum(axis=0)
    for (group, arm, first), rows in suspects.items():
        own, whole = totals[rows].sum(axis=0), by_group.get(group, overall)
        if _ALWAYS.match(arm) or _ALWAYS.match(first):
            found[rows] = True
        elif _BARE.fullmatch(arm) or (first and arm in BLANKS):
            found[rows] = ordinary.any() and own[1] >= whole[1] * (1 - 1e-12)
        elif first:
            found[rows] = _equal(own, by_arm.get((group, arm)))
        elif around := _AROUND.fullmatch(arm):
            part = by_arm.get((group, around[1] or around[2]))
            found[rows] = _equal(own, part) or (
                ordinary.sum() > len(rows) + 1 and _equal(2 * own, whole)
            )
        elif "total" not in arm.lower():
            found[rows] = (ordinary.sum() > 1 or arm in BLANKS) and _equal(own, whole)
    return found


def _added(key: Callable[[int], Any], totals: Floats, rows: NDArray[np.bool_]) -> dict[Any, Floats]:
    numbered: dict[Any, int] = {}
    places = [numbered.setdefault(key(row), len(numbered)) for row in np.flatnonzero(rows).tolist()]
    added = np.zeros((len(numbered), 2))
    np.add.at(added, places, totals[rows])
    return dict(zip(numbered, added, strict=True))


def _equal(first: Floats, second: Floats | None) -> bool:
    return second is not None and bool(first[1]) and np.allclose(first, second, 1e-12, 0)


def is_total(label: str) -> bool:
    """Say whether a label is only a word for a total."""
    return bool(_BARE.fullmatch(label))
