"""A split test's periods, and the sums over them that a report needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._experiment.chance import alarms, due_counts, log_factors, wins_of
from klucb.families import Family

# Periods are summed in blocks of this many, always in the same order, so that no result depends on
# when each was observed. The sum of all but the latest one or two blocks is kept.
_BLOCK = 8


class Summary(NamedTuple):
    """Sums over some periods."""

    sums: Floats
    counts: Floats
    due: Floats  # as `due_counts` gives it
    alarm: Floats  # each arm's wealth from checking single periods
    factors: Floats  # by arm, other arm and guess; or 0 if the shares are fixed


class Periods:
    """`rows` has each period's shares, sums and counts, as an array of three rows."""

    def __init__(self, arms: int, family: Family, adaptive: bool) -> None:
        self.rows: list[Floats] = []
        self._arms, self._family, self._adaptive = arms, family, adaptive
        self._settled: tuple[int, Summary] | None = None
        self._latest: Summary | None = None

    def put(self, period: int, row: Floats) -> None:
        """Add the next period, or replace an earlier one."""
        if period < len(self.rows) and np.array_equal(row, self.rows[period]):
            return
        self._latest = None
        if self._settled and period < self._settled[0]:
            self._settled = None
        self.rows[period : period + 1] = [row]

    def summary(self) -> Summary:
        """Return the sums over all periods."""
        if self._latest is None:
            start, total = self._settled or (0, self._sum(0, 0))
            while start + 2 * _BLOCK <= len(self.rows):
                start, total = start + _BLOCK, _add(total, self._sum(start, start + _BLOCK))
            self._settled = start, total
            self._latest = _add(total, self._sum(start, len(self.rows)))
        return self._latest

    def oddest(self, arm: int) -> tuple[int, float, float]:
        """Return the period in which an arm's count is the least likely, it, and what was due."""
        shares, counts = (np.array([row[i, arm] for row in self.rows]) for i in (0, 2))
        due = due_counts(shares, [row[2].sum() for row in self.rows])
        period = int(alarms(counts, due).argmax())
        return period, counts[period], due[0, period]

    def _sum(self, start: int, stop: int) -> Summary:
        table = np.array(self.rows[start:stop]).reshape(-1, 3, self._arms).transpose(1, 0, 2)
        shares, sums, counts = table
        due = due_counts(shares, counts.sum(axis=1, keepdims=True))
        ranks = np.arange(start + 1.0, stop + 1)
        alarm = 1 / (ranks * (ranks + 1)) @ alarms(counts, due)  # these weights sum to under 1
        factors = np.zeros(())
        if self._adaptive:
            table = np.array([shares, wins_of(sums, counts, self._family), counts])
            for row in table.transpose(1, 0, 2)[counts.any(axis=1)]:
                factors = factors + log_factors(row[:, :, None], row[:, None, :])
        return Summary(sums.sum(axis=0), counts.sum(axis=0), due.sum(axis=1), alarm, factors)


def _add(first: Summary, second: Summary) -> Summary:
    return Summary(*map(np.add, first, second))
