"""Intervals that hold at all times at once, and the verdict that they support."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, common_shape, doubles
from klucb._arguments.labels import Label
from klucb._arguments.numbers import probability
from klucb._core.ufuncs import lower_bound, upper_bound
from klucb._indices.totals import means_of
from klucb._support.text import cell, text_table
from klucb.families import Family, _resolve


def confidence_sequence(
    sums: ArrayLike, counts: ArrayLike, delta: float = 0.05, *, family: Family | None = None
) -> tuple[Floats, Floats]:
    """Return bounds on the means that hold for all arms and at all times at once.

    Look as often as you like. docs/live-tests.md gives the threshold and its proof.

    Parameters
    ----------
    sums, counts : array_like
        Each arm's total reward and pulls, with the arms on the last axis.
    delta : float, default 0.05
        The greatest chance that any bound is ever wrong.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    lower, upper : ndarray
        An arm with no pulls gets the whole range, as does an exponential or gamma arm that has
        paid only 0.

    Examples
    --------
    >>> import klucb
    >>> lower, upper = klucb.confidence_sequence([30, 80], [1000, 1000], 0.05)
    >>> bool(lower[1] > upper[0])
    False
    """
    sums, counts = doubles("sums", sums), doubles("counts", counts)
    shape = common_shape(("sums", "counts"), (sums.shape, counts.shape))
    return intervals(sums, counts, max(shape[-1], 1) if shape else 1, delta, _resolve(family))


def intervals(
    sums: Floats, counts: Floats, arms: Any, delta: float, family: Family
) -> tuple[Floats, Floats]:
    """Return the bounds, with `delta` shared among so many arms."""
    means, (low, high) = means_of(sums, counts, family), family._range
    threshold = np.log(2 * arms) - math.log(probability("delta", delta))
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if high < math.inf:
            threshold = threshold + 0.5 * np.log1p(counts * family._trials)
        else:
            threshold = threshold + np.log(np.maximum(counts, 1)) + np.log1p(counts)
        level = threshold / counts
    # Zeros say nothing of the mean in a family that cannot pay them.
    unknown = (sums == 0) & ((counts == 0) | ((counts > 0) & family._positive))
    return (
        np.where(unknown, low, lower_bound(means, level, family=family)),
        np.where(unknown, high, upper_bound(means, level, family=family)),
    )


def clear_winners(lower: Floats, upper: Floats, groups: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mark each arm whose interval lies above every other one in its group, if there is one."""
    highest = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(highest, groups, lower)
    contending = upper >= highest[groups]
    alone = (np.bincount(groups, contending) == 1) & (np.bincount(groups) > 1)
    return np.asarray(contending & alone[groups])


def verdict(best: Label | None, delta: float) -> str:
    """Return a sentence that names the best arm, or says that there is none yet."""
    confidence = f"{100 * (1 - delta):.10g}% confidence"
    if best is None:
        return f"No arm is the best yet at {confidence}."
    return f"{cell(best)} is the best at {confidence}."


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report:
    """Where an experiment stands. The parameters are its attributes, and arrays follow `arms`.

    Parameters
    ----------
    arms : tuple of str or int
        The labels.
    counts, pending : ndarray
        The pulls with a reward, and those that await one.
    means, lower, upper : ndarray
        The observed means, and bounds on the true ones that hold at all times.
    best : str or int or None
        The best arm, or None until one is clear.
    delta : float
        The greatest chance of ever being wrong.

    Examples
    --------
    >>> import klucb
    >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
    >>> experiment.policy.add_counts([40, 120], [1000, 1000])
    >>> experiment.report().means
    array([0.04, 0.12])
    """

    arms: tuple[Label, ...]
    counts: Floats
    pending: NDArray[np.int64]
    means: Floats
    lower: Floats
    upper: Floats
    best: Label | None
    delta: float

    def __repr__(self) -> str:
        arrays = (self.counts, self.pending, self.means, self.lower, self.upper)
        table = text_table(
            ("arm", "count", "pending", "mean", "lower", "upper"),
            [list(map(str, self.arms)), *(array.tolist() for array in arrays)],
        )
        return f"{table}\n{verdict(self.best, self.delta)}"
