"""Intervals that hold at all times at once."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, common_shape, doubles
from klucb._arguments.labelled import ByArm, paired, without_labels
from klucb._arguments.numbers import probability
from klucb._core.pairs import share_of_delta
from klucb._core.ufuncs import lower_bound, upper_bound
from klucb._experiment.anytime import plain_intervals
from klucb._experiment.totals import Totals, check_squares, takes_squares
from klucb._indices.totals import means_of
from klucb._support.naming import public
from klucb.families import Family, _resolve


@public
def confidence_sequence(
    sums: ByArm,
    counts: ByArm,
    delta: float = 0.05,
    *,
    squares: ByArm | None = None,
    family: Family | None = None,
) -> tuple[Floats, Floats]:
    """Return bounds on the means that hold for all arms and at all times at once.

    Look as often as you like. For N rewards in [0, 1] on each of K arms, these are the KL bounds
    at the level ``log(2 K sqrt(N + 1) / delta) / N``, which follows from the regret of a universal
    portfolio [1]_ [2]_. The means must be fixed.

    Parameters
    ----------
    sums, counts : array_like or mapping
        Each arm's total reward and pulls, with the arms on the last axis. Labels pair them.
    delta : float, default 0.05
        The greatest chance that any bound is ever wrong.
    squares : array_like or mapping, optional
        Each arm's total of its squared rewards, in the Bernoulli or a `Bounded` family. They
        narrow the bounds on rewards that lie between the ends of the range, such as ratings.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    lower, upper : ndarray
        An arm with no pulls gets the whole range, as does an exponential or gamma arm that has
        paid only 0.

    See Also
    --------
    klucb.upper_bound : A bound at a level of your own.
    klucb.SplitTest : Intervals for differences between arms, which survive drift.

    References
    ----------
    .. [1] T. Cover and E. Ordentlich, "Universal Portfolios with Side Information", IEEE
       Transactions on Information Theory 1996.
    .. [2] F. Orabona and K.-S. Jun, "Tight Concentrations and Confidence Sequences from the Regret
       of Universal Portfolio", IEEE Transactions on Information Theory 2024.

    Examples
    --------
    >>> import klucb
    >>> lower, upper = klucb.confidence_sequence([30, 80], [1000, 1000], 0.05)
    >>> bool(lower[1] > upper[0])
    False
    """
    bare = without_labels(sums, counts)
    if squares is None and (plain := plain_intervals(bare[0], bare[1], None, delta, family)):
        return plain[0], plain[1]
    family, given = _resolve(family), sums
    sums, counts = paired(sums, counts)
    arrays = {"sums": doubles("sums", sums), "counts": doubles("counts", counts)}
    if squares is not None:
        if not takes_squares(family):
            raise ValueError(f"family must be Bernoulli or Bounded with squares, got {family!r}")
        arrays["squares"] = doubles("squares", paired(given, squares, names=("sums", "squares"))[1])
    shape = common_shape(list(arrays), [array.shape for array in arrays.values()])
    sums, counts = arrays["sums"], arrays["counts"]
    if squares is not None:
        means_of(sums, counts, family)
        check_squares(sums, counts, arrays["squares"], family)
        sums, counts, _ = np.broadcast_arrays(*arrays.values())
    totals = Totals.of(sums, counts, arrays.get("squares"), family)
    return intervals(totals, max(shape[-1], 1) if shape else 1, delta, family)


def own_intervals(
    totals: Totals, arms: Any, share: Any, delta: float, family: Family
) -> tuple[Floats, Floats]:
    """Return a report's bounds on its means, which may spend this share of `delta`."""
    if family.range[1] < math.inf:  # these spend sqrt(pi) / 2 of what they are given, which is less
        share = share / share_of_delta(0)
    return intervals(totals, arms / share, delta, family)


def intervals(totals: Totals, arms: Any, delta: float, family: Family) -> tuple[Floats, Floats]:
    """Return the bounds, with `delta` shared among so many arms."""
    sums, counts, slack = totals
    low, high = family.range
    if not (plain := plain_intervals(sums, counts, arms, delta, family)):
        means, delta = means_of(sums, counts, family), probability("delta", delta)
        upper_bound(means, 0.0, family=family)  # which refuses one that has overflowed
        arrays = [np.array(x, float, order="C") for x in np.broadcast_arrays(sums, counts, arms)]
        plain = plain_intervals(arrays[0], arrays[1], arrays[2], delta, family)
        assert plain
    lower, upper, level = plain
    if takes_squares(family) and slack.any():
        wins, width = totals.wins(family), high - low
        lower = np.where(slack > 0, low + width * _least_mean(wins, totals, level), lower)
        upper = np.where(slack > 0, high - width * _least_mean(counts - wins, totals, level), upper)
    return lower, upper


def _least_mean(wins: Floats, totals: Totals, level: Floats) -> Floats:
    """Bound scaled rewards by the worst with their squares: some at one value, the rest at 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = wins / totals.counts
        value = np.maximum(1 - totals.slack / wins, mean)
        return np.where(wins > 0, value * lower_bound(mean / value, level), 0)
