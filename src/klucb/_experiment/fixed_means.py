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
from klucb._experiment.periods import Places
from klucb._experiment.question import Comparison, Course, Doubts, Marks, Question
from klucb._experiment.report import loose_differences
from klucb._experiment.sequences import own_intervals
from klucb._experiment.tallies import tallied
from klucb._experiment.totals import Totals
from klucb._indices.totals import means_of

DRIFT = (
    "drift could explain the differences, which are not clear between rewards of the same time; "
    "the arms need more visitors side by side, as a SplitTest gives them"
)
LATE = (
    "late or pending rewards could explain the differences, if some outcomes report sooner than "
    "others; record or cancel what is pending, or wait for more visitors"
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
    sizes, means = np.bincount(groups), means_of(totals.sums, totals.counts, family)
    leaders = leaders_of(-means if asked.minimize else means, groups)
    costs = np.array([pair_cost(size, course.added, course.removed) for size in sizes.tolist()])
    levels, share = costs[groups] - math.log(delta), share_of_delta(course.added)
    rows = course.completed or (totals.sums[np.newaxis], totals.counts[np.newaxis])
    cases = Totals(*rows, totals.slack)
    lowers, uppers = own_intervals(cases, sizes[groups] + course.removed, share, delta, family)
    own = _, lower, upper = means, lowers[0], uppers[0]
    if family.range[1] == math.inf:
        gaps, base = loose_differences(own, controls), [row[controls] for row in own]
        beaten = lower > upper[leaders] if asked.minimize else upper < lower[leaders]
        found = Comparison(own, gaps, base, beaten, _winners(leaders, beaten, groups))
    else:
        found = _in_pairs(own, totals.counts, leaders, levels, asked)
    doubts, others = [("", found)], np.array([controls, leaders])
    for cause, tallies in zip((DRIFT, LATE), course.tallies, strict=False):
        found = _guarded(found, tallies(others), levels, leaders, asked)
        doubts.append((cause, found))
    if course.completed:
        # Late high rewards make a busy arm look worse, so a policy evens that out by pulling it
        # less. It cannot for an added arm, whose pulls are all recent.
        if course.added:
            high = tallied(cases.sums[2], cases.counts[2], others, family)
            found = _guarded(found, high, levels, leaders, asked)
        wider = _, lower, upper = _hull(own, lowers[1], uppers[2])
        bases = _hull(found.base, lower[controls], upper[controls])
        doubts.append((LATE, found._replace(own=wider, base=bases)))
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
    """Keep only what these tallies, against the controls and against the leaders, bear out."""
    (low, high), (weight, excess, noise) = asked.family.range, tallies.transpose(2, 0, 1)
    weight = np.where(weight > 0, weight, np.nan)  # for arms that never met, all tests then fail
    growth = np.log1p(weight / _TUNED_WEIGHT)
    reach = noise * np.sqrt(2 * levels + growth)
    least = np.fmax((excess[0] - reach[0]) / weight[0], low - high)
    most = np.fmin((excess[0] + reach[0]) / weight[0], high - low)
    behind, best = excess[1] if asked.minimize else -excess[1], found.best
    if best.any():  # it must pass against every arm, so there is no need to allow for their number
        clear = behind > noise[1] * np.sqrt(growth[1] - 2 * math.log(asked.delta))
        best = best & _winners(leaders, clear, asked.groups)
    beaten = found.beaten & (behind > reach[1])
    return Comparison(found.own, _hull(found.gaps, least, most), found.base, beaten, best)


def _hull(rows: Sequence[Floats], least: Floats, most: Floats) -> Sequence[Floats]:
    return rows[0], np.minimum(rows[1], least), np.maximum(rows[2], most)
