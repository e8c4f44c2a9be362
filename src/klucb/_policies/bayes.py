"""Bayes-UCB."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._policies.abilities import Indices, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.bayes import BayesEngine
from klucb.families import Bernoulli


@built_in(command="bayesucb")
class BayesUCB(Indices[L], Totals[L]):
    """Bayes-UCB: pull the arm whose posterior has the largest quantile of order 1 - 1/t.

    Before round t, an arm with N pulls and the reward sum S has the posterior
    Beta(1 + S, 1 + N - S). Rewards lie in [0, 1]. The policy is Kaufmann, Cappé and Garivier's
    [1]_, with a uniform prior and c = 0, as in their experiments.

    An arm with no pulls has the index 1 - 1/t. So it waits while another arm only succeeds.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.binomial_interval : With side="upper", the index for S of N + 1 at delta = 1/t.
    klucb.Thompson : Draws from the same posteriors.
    klucb.KLUCB : For rewards of other families.

    References
    ----------
    .. [1] E. Kaufmann, O. Cappé and A. Garivier, "On Bayesian Upper Confidence Bounds for Bandit
       Problems", AISTATS 2012.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.BayesUCB(["red", "blue"])
    >>> policy.add_counts([5, 0], [10, 89])
    >>> policy.indices().round(4)
    array([0.806 , 0.0499])
    """

    def __init__(self, arms: int | Iterable[L], *, ties: Ties = "random", seed: Any = None) -> None:
        self._setup(arms, Bernoulli(), seed, {"ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return BayesEngine(*self._common(size, generator))
