"""Empirical KL-UCB."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import non_negative
from klucb._policies.abilities import Indices
from klucb._policies.base import L, Ties, built_in
from klucb._policies.distributions import KeepsHistograms, grid_size
from klucb._policies.engines.base import Engine
from klucb._policies.engines.empirical import EmpiricalEngine
from klucb._policies.engines.leap import LeapingEngine
from klucb._policies.index import threshold_of
from klucb.families import Bounded


@built_in(command="empirical")
class EmpiricalKLUCB(KeepsHistograms[L], Indices[L]):
    """KL-UCB on each arm's whole empirical distribution.

    This is the empirical KL-UCB of Cappé et al. [1]_. It suits rewards that are seldom at the ends
    of their range, such as ratings.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    low, high : float, default 0 and 1
        The range of the rewards.
    grid : int, optional
        The number of evenly spaced values to keep. Each reward is shared between the two values
        around it, so that the mean is unchanged. By default every distinct reward is kept. If
        rewards are continuous, the memory and the time of a round then grow with the pulls.
    alpha : float, default 0
        The weight of log N in the threshold.
    c : float, default 0
        The weight of log log t in the threshold.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : Faster, and enough for rewards of 0 or 1.
    klucb.IMED : With `nonparametric=True`, another policy that uses whole distributions.
    klucb.max_expectation : The bound that this policy uses as its index.

    References
    ----------
    .. [1] O. Cappé, A. Garivier, O.-A. Maillard, R. Munos and G. Stoltz, "Kullback-Leibler Upper
       Confidence Bounds for Optimal Sequential Allocation", Annals of Statistics 2013.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.EmpiricalKLUCB(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        low: float = 0.0,
        high: float = 1.0,
        grid: int | None = None,
        alpha: float = 0.0,
        c: float = 0.0,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = Bounded(low=low, high=high)
        settings = {
            "low": family.low,
            "high": family.high,
            "grid": grid_size(grid),
            "alpha": non_negative("alpha", alpha),
            "c": non_negative("c", c),
            "ties": ties,
        }
        self._setup(arms, family, seed, settings)

    def _threshold(self) -> dict[str, float]:
        return threshold_of(self._settings["alpha"], self._settings["c"])

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        grid = self._settings["grid"] or 0
        return EmpiricalEngine(*self._common(size, generator), self._threshold(), grid)

    def _stand_in(self, engine: Engine, size: int) -> Engine:
        return LeapingEngine(*self._common(size, engine.bit_generator), self._threshold())
