"""Comparing arms whose shares are unknown. docs/verdicts.md gives the proofs and the guards.

The proofs assume fixed means, and rewards that are recorded whatever their values. The guards
withhold what a breach of either could explain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._core.pairs import compare_pairs, pair_cost, share_of_delta
from klucb._core.ufuncs import lower_bound, upper_bound
from klucb._experiment.confidence import own_intervals
from klucb._experiment.periods import Places
from klucb._experiment.question import Comparison, Course, Doubts, Marks, Question
from klucb._experiment.report import loose_differences
from klucb._experiment.tallies import deviations, tallied
from klucb._experiment.totals import Totals
from klucb.families import Family

DRIFT = (
    "drift could explain the differences, which are not clear between rewards of the same time; "
    "the arms need more visitors side by side, as a SplitTest gives them"
)
PENDING = (
    "the pending pulls could explain the differences, if some outcomes report sooner than others; "
    "record them, or cancel those that are lost"
)
# A guard's z-score follows the boundary of a normal mixture that is tuned for this weight.
_TUNED_WEIGHT = 20


def leaders_of(scores: Floats, groups: Places) -> Places:
    """Return, for each arm, the place of its group's first arm with the highest score."""
    order = np.lexsort((-scores, groups))
    return order[np.searchsorted(groups[order], groups)]


def by_means(totals: Totals, course: Course, asked: Question) -> Doubts:
    """Compare the arms as if their means were fixed, and then allow for each doubt."""
    groups, controls, family, delta = asked[:4]
    sizes, share = np.bincount(groups), share_of_delta(course.added)
    arms = sizes[groups] + course.removed
    own = means, lower, upper = own_intervals(totals, arms, share, delta, family)
    leaders = leaders_of(-means if asked.minimize else means, groups)
    costs = np.array([pair_cost(size, course.added, course.removed) for size in sizes.tolist()])
    levels = costs[groups] - math.log(delta)
    if family.range[1] == math.inf:
        gaps, base = loose_differences(own, controls), [row[controls] for row in own]
        beaten = lower > upper[leaders] if asked.minimize else upper < lower[leaders]
        found = Comparison(own, gaps, base, beaten, _winners(leaders, beaten, groups))
    else:
        found = _in_pairs(own, totals.counts, leaders, levels, asked)
    doubts, others = [("", found)], np.array([controls, leaders])
    if course.tallies:
        found = _guarded(found, course.tallies(others)[np.newaxis], levels, leaders, asked)
        doubts.append((DRIFT, found))
    if course.pending is not None and course.pending.any():
        ends = _completed(totals, means, course.pending, family)
        # Late high rewards make a busy arm look worse, so a policy evens that out by pulling it
        # less. It cannot for an added arm, whose pulls are all recent.
        cases = ends.sums if course.added else ends.sums[:1]
        tallies = np.array([tallied(sums, ends.counts, others, family) for sums in cases])
        _, (least, _), (_, most) = own_intervals(ends, arms, share, delta, family)
        base = _hull(found.base, least[controls], most[controls])
        found = found._replace(own=_hull(own, least, most), base=base)
        doubts.append((PENDING, _guarded(found, tallies, levels, leaders, asked)))
    return doubts


def _winners(leaders: Places, beaten: Marks, groups: Places) -> Marks:
    """Mark each leader that has beaten all the others in its group, of which there must be one."""
    leads = leaders == np.arange(leaders.size)
    standing = np.bincount(groups, ~(beaten | leads))
    return np.asarray(leads & ((standing == 0) & (np.bincount(groups) > 1))[groups])


def _in_pairs(
    own: Sequence[Floats], counts: Floats, leaders: Places, levels: Floats, asked: Question
) -> Comparison:
    """Compare bounded arms by the likelihood of two means at once."""
    controls, family, means = asked.controls, asked.family, own[0]
    (low, high), arms, base = family.range, np.column_stack([means, counts]), means[controls]

    def against(first: Floats, second: Floats, gaps: bool) -> Floats:
        return compare_pairs(np.column_stack([first, second, levels]), family, gaps)

    evidence, needed = against(arms[leaders], arms, False)
    least, budgets = against(arms[controls], arms, True)
    gaps = means - base, least * (low - high), against(arms, arms[controls], True)[0] * (high - low)
    # The region that bounds a difference bounds the control's mean too, at no further risk.
    with np.errstate(divide="ignore"):
        centre, level = np.where(np.isnan(base), low, base), budgets / counts[controls]
    ends = lower_bound(centre, level, family=family), upper_bound(centre, level, family=family)
    beaten = evidence > needed
    return Comparison(own, gaps, (base, *ends), beaten, _winners(leaders, beaten, asked.groups))


def _guarded(
    found: Comparison, tallies: Floats, levels: Floats, leaders: Places, asked: Question
) -> Comparison:
    """Keep only what each of these tallies, against the controls and the leaders, bears out."""
    (low, high), (weight, excess, noise) = asked.family.range, np.moveaxis(tallies, -1, 0)
    growth = np.log1p(weight / _TUNED_WEIGHT)
    reach = noise * np.sqrt(2 * levels + growth)
    with np.errstate(invalid="ignore"):  # arms that never met leave NaN, and so the widest bounds
        least = np.fmax((excess - reach)[:, 0] / weight[:, 0], low - high).min(axis=0)
        most = np.fmin((excess + reach)[:, 0] / weight[:, 0], high - low).max(axis=0)
    behind = excess[:, 1] if asked.minimize else -excess[:, 1]
    beaten = found.beaten & (behind > reach[:, 1]).all(axis=0)
    # A verdict must pass against every arm, so there is no need to allow for their number.
    clear = behind > noise[:, 1] * np.sqrt(growth[:, 1] - 2 * math.log(asked.delta))
    best = found.best & _winners(leaders, clear.all(axis=0), asked.groups)
    return Comparison(found.own, _hull(found.gaps, least, most), found.base, beaten, best)


def _hull(rows: Sequence[Floats], least: Floats, most: Floats) -> Sequence[Floats]:
    return rows[0], np.minimum(rows[1], least), np.maximum(rows[2], most)


def _completed(totals: Totals, means: Floats, pending: Floats, family: Family) -> Totals:
    """Return the totals with every pending reward low, and with every one high.

    Those are the ends of the range. Where it has none, the highest share f of exponential rewards
    has a mean that is log(1 / f) deviations above that of all. No Gaussian tail is further out.
    """
    (low, high), counts = family.range, totals.counts
    if high == math.inf:
        pending = pending * (counts > 0)  # such an arm's bounds are the widest already
        odds = np.maximum(counts, 1) / np.maximum(pending, 1)
        means = np.nan_to_num(means)
        reach = deviations(means, family) * (1 + np.log(2 + odds + 1 / odds))
        ends = np.array([means - reach if low == -math.inf else 0 * means, means + reach])
    else:
        ends = np.array([[low], [high]])
    return Totals(totals.sums + pending * ends, counts + pending, totals.slack)
