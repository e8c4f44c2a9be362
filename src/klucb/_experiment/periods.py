"""A test's periods, and the sums over them that a judge needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._experiment.bets import alarms
from klucb._experiment.totals import Totals
from klucb.families import Family

Places = NDArray[np.intp]

# Periods are summed in blocks of this many, always in the same order, so that no result depends on
# when each was observed. The sum of all but the latest one or two blocks is kept.
_BLOCK = 8
# A visitor who is missing from a period is priced at their arm's mean there, which is drawn towards
# its mean over all periods as if by this many visitors. The noise that this adds is at most 1 / 40.
_PRIOR_VISITORS = 10
ROWS = ("shares", "sums", "counts", "squares")  # of a period. Unknown squares are NaN


class Ledger(NamedTuple):
    """Sums over some periods with known shares. The arms are on the last axis, but in `parts`."""

    due: Floats  # the mean and the variance of each count
    alarm: Floats  # the wealth from checking single periods' counts
    oddest: Floats  # of the period with the least likely count: its wealth, number, count and due
    parts: Floats  # a `Part` of bets.pyx for each stretch of periods with the same weights, and arm


Summary = tuple[Totals, Ledger]


def group_sums(values: Floats, groups: Places) -> Floats:
    """Return, for each period and arm, the sum of the values of that arm's group."""
    keys = np.arange(len(values))[:, np.newaxis] * groups.size + groups
    return np.asarray(np.bincount(keys.ravel(), values.ravel())[keys])


def summary_of(
    table: Floats, groups: Places, family: Family, start: int = 0, least: float = 0.0
) -> Summary:
    """Sum the periods from number `start` on. `table` has the axes (`ROWS`, period, arm).

    A period counts in full for an arm whose share is `least` or more, and else in proportion.
    """
    shares, totals = table[0], Totals.of(table[1], table[2], table[3], family)
    counts, wins = totals.counts, totals.wins(family)
    visitors = group_sums(counts, groups)
    due = np.array([shares * visitors, shares * (1 - shares) * visitors])
    wealth, ranks = alarms(counts - due[0], due[1]), start + np.arange(len(shares)) + 1.0
    alarm = 1 / (ranks * (ranks + 1)) @ wealth  # these weights sum to under 1
    at = wealth.argmax(axis=0), np.arange(groups.size)
    oddest = np.array([wealth[at], start + at[0], counts[at], due[0][at]])
    with np.errstate(all="ignore"):  # a share too small to invert leaves the widest bounds
        r = np.where(shares > 0, 1 / np.maximum(shares, least), 0)
        weights = np.minimum(shares / least, 1) if least else shares > 0
        columns = [weights, r, r * (visitors > 0), visitors, counts, counts * r, wins * r]
        columns += [columns[-2] * r, columns[-1] * r, (wins - totals.slack) * r * r]
        missing = (weights * visitors - counts * r) / (counts + _PRIOR_VISITORS)
        columns += [missing * wins, missing * _PRIOR_VISITORS]
    ledger = Ledger(due.sum(axis=1), alarm, oddest, _merged(np.stack(columns, axis=-1)))
    return Totals(*(x.sum(axis=0) for x in totals)), ledger


def _merged(parts: Floats) -> Floats:
    """Join the stretches in a row that have the same weights."""
    starts = np.flatnonzero(np.append(True, (parts[1:, :, 0] != parts[:-1, :, 0]).any(axis=1)))
    if starts.size == len(parts):
        return parts
    merged = np.add.reduceat(parts, starts)
    merged[..., :2] = parts[starts, :, :2]
    merged[..., 2] = np.maximum.reduceat(parts[..., 2], starts)
    return merged


def _joined(earlier: Summary | None, later: Summary) -> Summary:
    if earlier is None:
        return later
    first, second = earlier[1], later[1]
    return Totals(*map(np.add, earlier[0], later[0])), Ledger(
        first.due + second.due,
        first.alarm + second.alarm,
        np.where(second.oddest[0] > first.oddest[0], second.oddest, first.oddest),
        _merged(np.concatenate([first.parts, second.parts])),
    )


class Periods:
    """One test's. Each of `rows` is an array of `ROWS`, for the arms that there were by then."""

    def __init__(self, family: Family, least: float = 0.0) -> None:
        self.rows: list[Floats] = []
        self.family, self.least, self._arms = family, least, 0
        self._settled: tuple[int, Summary | None] = 0, None
        self._latest: Summary | None = None

    def put(self, period: int, row: Floats) -> None:
        """Add the next period, or replace an earlier one."""
        if period < len(self.rows) and row.tobytes() == self.rows[period].tobytes():
            return
        self._latest = None
        if period < self._settled[0]:
            self._settled = 0, None
        self.rows[period : period + 1] = [row]

    def summary(self, arms: int) -> Summary:
        """Return the sums over all periods, for so many arms."""
        if arms != self._arms:
            self._arms, self._settled, self._latest = arms, (0, None), None
        if self._latest is None:
            start, total = self._settled
            while start + 2 * _BLOCK <= len(self.rows):
                start, total = start + _BLOCK, _joined(total, self._sum(start, start + _BLOCK))
            self._settled = start, total
            self._latest = _joined(total, self._sum(start, len(self.rows)))
        return self._latest

    def _sum(self, start: int, stop: int) -> Summary:
        table = np.zeros((len(ROWS), max(stop - start, 1), self._arms))
        for place, row in enumerate(self.rows[start:stop]):
            table[:, place, : row.shape[1]] = row
        return summary_of(table, np.zeros(self._arms, np.intp), self.family, start, self.least)


def running(rows: Iterable[Floats], family: Family, least: float = 0.0) -> Iterator[Summary]:
    """Yield the sums up to the end of each period."""
    periods = Periods(family, least)
    for period, row in enumerate(rows):
        periods.put(period, row)
        yield periods.summary(row.shape[1])
