"""KL-LUCB, which looks for the best arms and ignores regret."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import MOST_ROUNDS, non_negative, probability, whole
from klucb._policies.abilities import Search, Stopping, checked_stopping
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.lucb import ANSWER, LUCBEngine
from klucb._support.state import State, field, numbers
from klucb.families import Family, _resolve


@built_in(command=None)
class KLLUCB(Search[L]):
    """KL-LUCB: find the best arms, whatever the regret.

    Call `select` and `update` until `done`, then read `best`. Once done, `select` returns an arm of
    `best`. The policy and its proven threshold are Kaufmann and Kalyanakrishnan's [1]_.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    top : int, default 1
        How many arms to find.
    delta : float, default 0.05
        The greatest chance of a wrong answer.
    epsilon : float, default 0
        How far an arm of the answer may fall below the least of the `top` best means. If this is 0
        and arms tie for the last of those places, the search may never stop.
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
    klucb.TrackAndStop : Usually stops sooner, if you need only the one best arm.
    klucb.identify : Simulate how soon it stops, and how often it is right.

    References
    ----------
    .. [1] E. Kaufmann and S. Kalyanakrishnan, "Information Complexity in Bandit Subset Selection",
       COLT 2013.

    Examples
    --------
    >>> import klucb
    >>> search = klucb.KLLUCB(["red", "blue"], seed=0)
    >>> while not search.done:
    ...     arm = search.select()
    ...     search.update(arm, {"red": 0.2, "blue": 0.8}[arm])
    >>> search.best
    ['blue']
    """

    _engine: LUCBEngine

    def __init__(
        self,
        arms: int | Iterable[L],
        top: int = 1,
        *,
        delta: float = 0.05,
        epsilon: float = 0.0,
        threshold: Stopping = "proven",
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        settings = {
            "top": whole("top", top, 1, MOST_ROUNDS),
            "delta": probability("delta", delta),
            "epsilon": non_negative("epsilon", epsilon),
            "threshold": checked_stopping(threshold),
        }
        self._setup(arms, family, seed, settings | {"family": family, "ties": ties})

    def _answers(self) -> list[int]:
        return list(np.flatnonzero(self._engine.roles == ANSWER))

    def _build(self, size: int, generator: np.random.BitGenerator) -> LUCBEngine:
        return self._lucb(size, generator, self._settings["top"], self._settings["epsilon"])

    def _stand_in(self, engine: Engine, size: int) -> LUCBEngine:
        # Guessed rewards must not end the search.
        epsilon = math.inf if engine.done else -math.inf
        return self._lucb(size, engine.bit_generator, min(self._settings["top"], size), epsilon)

    def _lucb(
        self, size: int, generator: np.random.BitGenerator, top: int, epsilon: float
    ) -> LUCBEngine:
        delta, proven = self._settings["delta"], self._settings["threshold"] == "proven"
        return LUCBEngine(*self._common(size, generator), top, delta, epsilon, proven)

    def _memory(self) -> State:
        engine = self._engine
        return {"rounds": engine.rounds, "owed": engine.owed, "roles": engine.roles.tolist()}

    def _recall(self, engine: Any, memory: State) -> None:
        rounds = field(memory, "rounds", int, float)
        if not 0 <= rounds <= 4 * MOST_ROUNDS:
            raise ValueError(f"rounds must be a count, got {rounds!r}")
        engine.rounds = rounds
        if field(memory, "roles", list, type(None)) is None:
            engine.restart()
            return
        engine.owed = whole("owed", field(memory, "owed", int), 0, 2)
        engine.roles[:] = numbers(memory, "roles", engine.size, 0, ANSWER).astype(int)
        answers = int((engine.roles == ANSWER).sum())
        if answers not in (0, self._settings["top"]):
            raise ValueError(f"roles must mark no answers or `top` of them, got {answers}")
        engine.done = answers > 0

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        return memory | {"roles": None}
