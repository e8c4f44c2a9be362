"""KL-UCB for means that change."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import MOST_ROUNDS, real, whole
from klucb._policies.abilities import Recent
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.drift import DiscountedEngine, WindowEngine
from klucb._policies.engines.leap import LeapingEngine
from klucb._policies.index import threshold_of
from klucb._support.state import State, numbers
from klucb.families import Family, _resolve

# A window takes 24 bytes a round.
_LONGEST_WINDOW = 10**8


class _Forgetful(Recent[L]):
    def _stand_in(self, engine: Engine, size: int) -> Engine:
        return LeapingEngine(*self._common(size, engine.bit_generator), threshold_of())


@built_in(command="discounted")
class DiscountedKLUCB(_Forgetful[L]):
    """KL-UCB in which every arm's sum and count shrink in every round.

    The threshold is the log of the total discounted count. The discounting is that of Garivier and
    Moulines [1]_, with KL-UCB's index in place of UCB's.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    discount : float
        The factor by which sums and counts shrink in each round, in (0, 1]. The policy remembers
        about 1 / (1 - discount) rounds.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.SlidingWindowKLUCB : To forget old rewards outright.
    klucb.GLRKLUCB : For means that jump.

    References
    ----------
    .. [1] A. Garivier and E. Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
       Problems", ALT 2011.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.DiscountedKLUCB(2, discount=0.5)
    >>> policy.update_many([0, 1], [1, 1])
    >>> policy.counts
    array([0.5, 1. ])
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        discount: float,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family, discount = _resolve(family), real("discount", discount)
        if not 0 < discount <= 1:
            raise ValueError(f"discount must be in (0, 1], got {discount!r}")
        self._setup(arms, family, seed, {"discount": discount, "family": family, "ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return DiscountedEngine(*self._common(size, generator), self._settings["discount"])

    def _memory(self) -> State:
        return {"means": self._engine.recent_means.tolist(), "weights": self.counts.tolist()}

    def _recall(self, engine: Any, memory: State) -> None:
        weights = numbers(memory, "weights", engine.size, 0, MOST_ROUNDS)
        means = numbers(memory, "means", engine.size, -math.inf, math.inf)
        self._checked_totals(means * (weights > 0), weights > 0, range(engine.size))
        if (weights > engine.count_array).any():
            raise ValueError(f"weights must not exceed counts, got {float(weights.max())!r}")
        engine.recent_means[:], engine.recent_counts[:] = means, weights

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        return {name: np.append(values, 0)[origins].tolist() for name, values in memory.items()}


@built_in(command="window")
class SlidingWindowKLUCB(_Forgetful[L]):
    """KL-UCB on the latest rounds, with the threshold log min(t, window).

    The window is that of Garivier and Moulines [1]_, with KL-UCB's index in place of UCB's.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    window : int
        How many rounds it remembers, at most 10**8.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.DiscountedKLUCB : To forget gradually, with no window to hold in memory.
    klucb.GLRKLUCB : For means that jump.

    References
    ----------
    .. [1] A. Garivier and E. Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
       Problems", ALT 2011.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.SlidingWindowKLUCB(2, window=2)
    >>> policy.update_many([0, 1, 1], [1, 1, 0])
    >>> policy.counts
    array([0., 2.])
    """

    _engine: WindowEngine

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        window: int,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family, window = _resolve(family), whole("window", window, 1, _LONGEST_WINDOW)
        self._setup(arms, family, seed, {"window": window, "family": family, "ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return WindowEngine(*self._common(size, generator), self._settings["window"])

    def _memory(self) -> State:
        pulled, rewards = self._engine.export_window()
        return {"pulled": pulled, "rewards": rewards}

    def _recall(self, engine: Any, memory: State) -> None:
        played = whole("t", engine.t, 1) - 1
        filled = min(played, self._settings["window"])
        pulled = numbers(memory, "pulled", filled, -1, engine.size - 1)
        rewards = numbers(memory, "rewards", filled, engine.low, engine.high)
        engine.import_window(pulled, rewards)
        if (pulled % 1).any() or (engine.recent_counts > engine.count_array).any():
            raise ValueError("pulled must hold positions, none more often than its arm's count")

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        moved = {origin: position for position, origin in enumerate(origins) if origin >= 0}
        return memory | {"pulled": [moved.get(arm, -1) for arm in memory["pulled"]]}
