"""Thompson sampling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._policies.abilities import Slates, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.thompson.engine import ThompsonEngine
from klucb.families import Bernoulli


@built_in(command="thompson")
class Thompson(Slates[L], Totals[L]):
    """Pull the arm with the largest draw from Beta(1 + S, 1 + N - S), for rewards in [0, 1].

    A fractional reward counts as that fraction of a success.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    ties : {"random", "first"}, default "random"
        Whether a tie goes to a uniform arm, or to the lowest position.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.Thompson(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    _guess = None

    def __init__(self, arms: int | Iterable[L], *, ties: Ties = "random", seed: Any = None) -> None:
        self._setup(arms, Bernoulli(), seed, {"ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return ThompsonEngine(*self._common(size, generator))
