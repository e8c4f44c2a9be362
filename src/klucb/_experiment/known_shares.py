"""Comparing arms that were drawn by known shares. docs/verdicts.md gives the proofs."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._core.pairs import share_of_delta
from klucb._experiment.bets import alarms, settle
from klucb._experiment.periods import Ledger, Places
from klucb._experiment.question import Comparison, Doubts, Question
from klucb._experiment.sequences import own_intervals
from klucb._experiment.totals import Totals
from klucb._indices.totals import means_of
from klucb._support.text import cell

UNEVEN = (
    "the differences rest on counts that are uneven for their shares, and not on the rewards; "
    "look for lost or doubled visitors, or wait for more"
)
FALSE_ALARM = 0.001  # the chance of ever doubting counts that were drawn by their shares
# The part of an arm's chance of error that is not for its difference from the control. It is for
# lifts, and for the pairs without the control, of which there are none among two arms.
_SPARE_OF_TWO, _SPARE = 0.02, 0.2


class Misfit(NamedTuple):
    """The oddest count in the first of so many `groups` whose counts do not fit their shares."""

    arm: int
    found: float
    due: float
    period: int | None  # None if it is the whole test's
    groups: int

    def reason(self, arm: Label, where: str) -> str:
        """Say why the verdict is withheld."""
        return (
            "the counts do not fit the shares, so look for lost or doubled visitors: "
            f"{cell(arm)} has {cell(self.found)}{where}, where about {self.due:.0f} were due"
        )


def by_shares(totals: Totals, ledger: Ledger, asked: Question) -> tuple[Doubts, Misfit | None]:
    """Compare the arms by betting, and prove nothing in a group whose counts do not fit."""
    groups, controls, family, delta = asked[:4]
    (low, high), sign, sizes = family.range, -1 if asked.minimize else 1, np.bincount(groups)
    levels, added = _levels(ledger.parts, groups, sizes, delta)
    share = np.array([*map(share_of_delta, added.tolist())])[groups]
    means = means_of(totals.sums, totals.counts, family)
    own = means, *own_intervals(totals, sizes[groups], share, delta, family)
    order = np.lexsort((-sign * means, groups))
    overall = alarms(totals.counts - ledger.due[0], ledger.due[1])
    surprise = np.bincount(groups, overall + ledger.alarm) / (2 * sizes)
    unfit = surprise * FALSE_ALARM >= 1
    void = unfit[groups]

    def compared(wary: bool) -> Comparison:
        rows, beaten, best = settle(ledger.parts, levels, order, [*sizes], controls, sign, wary)
        for row, widest in ((1, -1), (2, 1), (4, 0), (5, 1)):
            rows[row, void] = widest
        rows[0, np.isnan(means)] = np.nan
        rows *= high - low
        return Comparison(own, list(rows[:3]), list(low + rows[3:]), beaten & ~void, best & ~void)

    doubts = [(UNEVEN, compared(wary=True))]
    if (surprise[~unfit] > 1).any():  # it is then worth saying what the counts have held back
        doubts.insert(0, ("", compared(wary=False)))
    if not unfit.any():
        return doubts, None
    wealths = np.where(groups == unfit.argmax(), np.maximum(overall, ledger.alarm), 0)
    arm, number = int(wealths.argmax()), int(unfit.sum())
    if overall[arm] > ledger.alarm[arm]:
        return doubts, Misfit(arm, totals.counts[arm], ledger.due[0, arm], None, number)
    _, period, count, due = ledger.oddest[:, arm]
    return doubts, Misfit(arm, count, due, int(period), number)


def _levels(parts: Floats, groups: Places, sizes: Places, delta: float) -> tuple[Floats, Floats]:
    """Return each arm's `Levels` of bets.pyx, and how many arms were added to each group.

    An arm joins with its first share. The first two arms to join, and any that join with them,
    share what `share_of_delta` gives at the start. Arms that join together later pool theirs.
    """
    played = parts[..., 0] > 0
    keys = groups * (len(parts) + 1) + np.where(played.any(0), played.argmax(0), len(parts))
    joins, starts = np.sort(keys), np.cumsum(sizes) - sizes
    before, known = (np.searchsorted(joins, keys, x) - starts[groups] for x in ("left", "right"))
    firsts = np.searchsorted(joins, joins[starts + (sizes > 1)], "right") - starts
    first = firsts[groups]
    late, known = before >= first, np.maximum(known, first)
    # The sum of 1 / (j (j + 1)) over j = a + 1, ..., b is (b - a) / ((a + 1) (b + 1)).
    later = 2 * share_of_delta(1) / ((np.maximum(before - first, 0) + 1.0) * (known - first + 1))
    share = np.where(late, later, share_of_delta(0) / np.maximum(first - 1, 1))
    spare = np.where(known > 2, _SPARE, _SPARE_OF_TWO)
    # There are two ends to an interval, and a late arm answers for both orders of each pair.
    spent = [share * (1 - spare) / 2, share * spare / 2, share * spare / (known * (1 + late))]
    return -np.log(np.column_stack(spent)) - math.log(delta), (sizes - firsts).astype(float)
