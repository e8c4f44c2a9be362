"""Telling a report's rows of totals from its arms."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._cli.column import Column, Marks
from klucb._cli.numbers import BLANKS

_WORD = r"(?:grand ?|sub-?)?totals?"
_HINTS = {"sum", "all", "overall", *BLANKS}
_ALWAYS = re.compile(rf"{_WORD}\s*:", re.IGNORECASE)  # "Total: Account"
_BARE = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
_AROUND = re.compile(rf"{_WORD}\W+(.+)|(.+?)\W+{_WORD}", re.IGNORECASE)  # "Total A", "A total"


def find_summaries(labels: dict[str, Column], sums: Floats, counts: Floats) -> Marks:
    """Mark the rows of totals, given each row's "arm", and any "group" and "first" cell."""
    arms = labels["arm"]
    groups, firsts = (
        labels.get(role) or Column.constant("", sums.size) for role in ("group", "first")
    )
    marks = {
        cell for cell in filter(_is_hint, firsts.cells) if _ALWAYS.match(cell) or is_total(cell)
    }
    hinted = arms.where(_is_hint) | firsts.where(marks.__contains__)
    suspects: dict[tuple[str, str, str], list[int]] = {}
    for row in np.flatnonzero(hinted).tolist():
        first = firsts.at(row) if firsts.at(row) in marks else ""
        suspects.setdefault((groups.at(row), arms.at(row), first), []).append(row)
    found, totals = np.zeros(sums.size, bool), np.column_stack([sums, counts])
    if not suspects:
        return found

    # First those that say what they are, or that add up one arm's rows.
    parts = {arm: _part(arm) for _, arm, _ in suspects}
    named = ~hinted & arms.where(set(parts.values()).__contains__)
    by_arm, ordinary = _added(lambda row: (groups.at(row), arms.at(row)), totals, named), ~hinted
    for (group, arm, first), rows in suspects.items():
        subtotal = _equal(totals[rows].sum(axis=0), by_arm.get((group, parts[arm])))
        found[rows] = bool(subtotal or _ALWAYS.match(arm) or _ALWAYS.match(first))
        ordinary[rows] = "total" in arm.lower() and not (found[rows[0]] or first or is_total(arm))

    # Then those that add up all the arms.
    by_group, overall = _added(groups.at, totals, ordinary), totals[ordinary].sum(axis=0)
    for (group, arm, first), rows in suspects.items():
        own, whole = totals[rows].sum(axis=0), by_group.get(group, overall)
        if is_total(arm) or (first and arm in BLANKS):
            found[rows] |= ordinary.any() and own[1] >= whole[1] * (1 - 1e-12)
        elif ordinary[rows[0]]:
            found[rows] = ordinary.sum() > len(rows) + 1 and _equal(2 * own, whole)
        else:
            found[rows] |= (ordinary.sum() > 1 or arm in BLANKS) and _equal(own, whole)
    return found


def _is_hint(label: str) -> bool:
    return "total" in (lowered := label.lower()) or lowered in _HINTS


def _part(label: str) -> str:
    """Return the arm of which a label might be the subtotal."""
    return (around[1] or around[2]) if (around := _AROUND.fullmatch(label)) else label


def _added(key: Callable[[int], Any], totals: Floats, rows: Marks) -> dict[Any, Floats]:
    keys, places = Column.of(map(key, np.flatnonzero(rows).tolist()))
    added = np.zeros((len(keys), 2))
    np.add.at(added, places, totals[rows])
    return dict(zip(keys, added, strict=True))


def _equal(first: Floats, second: Floats | None) -> bool:
    return second is not None and bool(first[1]) and np.allclose(first, second, 1e-12, 0)


def is_total(label: str) -> bool:
    """Say whether a label is only a word for a total."""
    return "total" in label.lower() and bool(_BARE.fullmatch(label))


def says_total(cells: Iterable[str]) -> bool:
    """Say whether the first cell that is not blank calls its row a total."""
    first = next(filter(None, map(str.strip, cells)), "")
    return is_total(first) or bool(_ALWAYS.match(first))
