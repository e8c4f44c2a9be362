"""Track-and-Stop, which names the best arm in the fewest draws."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import probability
from klucb._policies.abilities import Chernoff, Stopping, checked_stopping
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.tracking import TrackingEngine
from klucb._support.state import State, field, numbers
from klucb.families import Family, _resolve


@built_in(command=None)
class TrackAndStop(Chernoff[L]):
    """Track-and-Stop: find the best arm, in the fewest draws as delta falls to 0.

    Call `select` and `update` until `done`, then read `best`, a list of one arm. Once done,
    `select` returns that arm. If the best arms tie, the search may never stop. The policy is
    Garivier and Kaufmann's [1]_.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    delta : float, default 0.05
        The greatest chance of a wrong answer.
    threshold : {"proven", "heuristic"}, default "proven"
        The threshold for stopping. The heuristic one stops several times sooner, but has no proof
        that it keeps to `delta`.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLLUCB : To find several arms, or to accept one that is nearly the best.
    klucb.identify : Simulate how soon it stops, and how often it is right.
    klucb.theory.characteristic_time : The fewest draws possible, and the shares that it follows.

    References
    ----------
    .. [1] A. Garivier and E. Kaufmann, "Optimal Best Arm Identification with Fixed Confidence",
       COLT 2016.

    Examples
    --------
    >>> import klucb
    >>> search = klucb.TrackAndStop(["red", "blue"], seed=0)
    >>> while not search.done:
    ...     arm = search.select()
    ...     search.update(arm, {"red": 0.2, "blue": 0.8}[arm])
    >>> search.best
    ['blue']
    """

    _engine: TrackingEngine

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        delta: float = 0.05,
        threshold: Stopping = "proven",
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        settings = {"delta": probability("delta", delta), "threshold": checked_stopping(threshold)}
        self._setup(arms, family, seed, settings | {"family": family, "ties": ties})

    def _searcher(self, size: int, generator: np.random.BitGenerator, *rule: Any) -> TrackingEngine:
        return TrackingEngine(*self._common(size, generator), *rule)

    def _memory(self) -> State:
        return {"weights": self._engine.weights.tolist()} | super()._memory()

    def _recall(self, engine: Any, memory: State) -> None:
        if field(memory, "weights", list, type(None)) is None:
            engine.restart()
            return
        engine.weights[:], engine.done = numbers(memory, "weights", engine.size, 0, 1), False
        super()._recall(engine, memory)

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        return {"weights": None}
