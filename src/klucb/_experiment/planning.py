"""How many visitors a split test will take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.errors import shown
from klucb._arguments.labelled import ByArm, in_order, labels_in, unlabelled
from klucb._arguments.numbers import check_flag
from klucb._experiment.judge import judge
from klucb._experiment.periods import summary_of
from klucb._experiment.question import Question
from klucb._experiment.shares import bounded, checked_shares
from klucb._support.naming import public
from klucb.families import Family

_MOST_VISITORS = 2**53


@public
def plan(
    means: ByArm,
    *,
    shares: Any = "equal",
    delta: float = 0.05,
    deviations: ByArm | None = None,
    family: Family | None = None,
    minimize: bool = False,
) -> int:
    """Return the visitors, over all arms, at which the expected totals first give a verdict.

    A `SplitTest` of two arms is over by then a little more often than not. It takes longer if
    several arms are about level behind the best, since the luckiest of them must be beaten too.

    Parameters
    ----------
    means : array_like or mapping
        The mean that you suppose for each arm. One must be the best.
    shares : "equal" or array_like or mapping, default "equal"
        Each arm's chance.
    delta : float, default 0.05
        As for `SplitTest.report`.
    deviations : float or array_like or mapping, optional
        The standard deviation of one reward, if you will give `observe` the squares. By default
        they are the largest that the means allow, as they are for conversions.
    family : Family, optional
        A bounded one: by default Bernoulli, which suits any rewards in [0, 1].
    minimize : bool, default False
        Whether lower rewards are better.

    Returns
    -------
    int
        The number of visitors.

    See Also
    --------
    klucb.SplitTest : The test that this plans.
    klucb.theory.characteristic_time : The least draws of any policy that stops.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.plan([0.04, 0.05]), -3)
    19000
    """
    family, labels, given = bounded(family), labels_in(means), means
    means = doubles("means", unlabelled(means))
    if means.ndim != 1 or means.size < 2:
        raise ValueError(f"means must have one for each of two or more arms, got {shown(given)}")
    within("means", means, *family.range)
    check_flag("minimize", minimize)
    if (means == (means.min() if minimize else means.max())).sum() > 1:
        raise ValueError(f"means must have one best, or no verdict comes, got {shown(given)}")
    arms = tuple(labels or range(means.size))
    if isinstance(shares, str) and shares != "equal":
        raise ValueError(f"shares must be 'equal' or one for each arm, got {shares!r}")
    equal = np.full(means.size, 1 / means.size)
    shares = equal if isinstance(shares, str) else checked_shares("shares", shares, arms)
    squares = _mean_squares(means, in_order("deviations", deviations, "means", arms), family)
    question = Question.of_one(means.size, 0, family, delta, minimize)

    def decides(visitors: int) -> bool:
        counts = visitors * shares
        table = np.array([shares, counts * means, counts, counts * squares])[:, np.newaxis]
        findings = judge(*summary_of(table, question.groups, family), question)
        return bool(findings.marks["best"].any())

    if not decides(enough := _MOST_VISITORS):
        raise ValueError(f"means must differ enough to tell in 2**53 visitors, got {shown(given)}")
    few = 0  # the wealth is convex in the visitors, so it passes its level once
    while enough - few > 1:
        middle = (few + enough) // 2
        few, enough = (few, middle) if decides(middle) else (middle, enough)
    return enough


def _mean_squares(means: Floats, deviations: Any, family: Family) -> Floats:
    if deviations is None:
        return np.full(means.size, math.nan)
    values, (low, high) = doubles("deviations", deviations), family.range
    if values.shape not in ((), means.shape):
        raise ValueError(
            f"deviations must be one number, or one for each of {means.size} arms, "
            f"got {shown(deviations)}"
        )
    for mean, value in np.broadcast(means, values):
        if not 0 <= value <= (most := math.sqrt(mean - low) * math.sqrt(high - mean)) * (1 + 1e-9):
            raise ValueError(
                f"deviations must be from 0 to {most:.6g} for a mean of {mean:.6g} in "
                f"{family!r}, got {float(value)!r}"
            )
    with np.errstate(over="ignore"):
        return means**2 + values**2
