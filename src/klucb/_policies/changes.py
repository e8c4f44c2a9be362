"""KL-UCB that restarts when it detects a change."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.numbers import MOST_ROUNDS, non_negative, whole
from klucb._policies.abilities import Recent
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.changes import ChangeEngine
from klucb._support.state import State, field, numbers
from klucb.families import Family, _resolve

Restart = Literal["global", "local"]
_SIDES = ("rising", "falling")


@built_in(command="glr")
class GLRKLUCB(Recent[L]):
    """KL-UCB for means that jump: it tests for a change after every reward, and restarts on one.

    This is GLR-klUCB [1]_. The test is exact, though it tries only the change points that lie on a
    convex hull [2]_. `counts` and `sums` cover the rewards since each arm's last restart.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    horizon : int
        The rounds T that will be played. The test's risk is 1 / sqrt(T).
    restart : {"global", "local"}, default "global"
        Whether a change in one arm restarts all of them, or only that one.
    exploration : float, default 1
        Some rounds go to the K arms in turn, so that a change in a poor arm is noticed too. After k
        - 1 restarts, their share of all rounds is about `exploration` times sqrt(k K log T / T).
        Use 0 to turn them off.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.DiscountedKLUCB : For means that drift, or an unknown horizon.
    klucb.SlidingWindowKLUCB : To keep a fixed number of recent rounds.
    klucb.Changing : A simulated problem whose means jump.

    References
    ----------
    .. [1] L. Besson, E. Kaufmann, O.-A. Maillard and J. Seznec, "Efficient Change-Point Detection
       for Tackling Piecewise-Stationary Bandits", JMLR 2022.
    .. [2] G. Romano, I. Eckley, P. Fearnhead and G. Rigaill, "Fast Online Changepoint Detection via
       Functional Pruning CUSUM Statistics", JMLR 2023.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.GLRKLUCB(2, horizon=1000)
    >>> policy.update_many([0] * 60, [1] * 50 + [0] * 10)
    >>> policy.changes, policy.counts
    ([53], array([7., 0.]))
    """

    _engine: ChangeEngine

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        horizon: int,
        restart: Restart = "global",
        exploration: float = 1.0,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        if not isinstance(restart, str) or restart not in ("global", "local"):
            raise ValueError(f"restart must be 'global' or 'local', got {restart!r}")
        settings = {
            "horizon": whole("horizon", horizon, 1, MOST_ROUNDS),
            "restart": restart,
            "exploration": non_negative("exploration", exploration),
        }
        self._setup(arms, family, seed, settings | {"family": family, "ties": ties})

    @property
    def changes(self) -> list[int]:
        """The rounds in which it restarted, counted from 1."""
        with self._lock:
            return list(self._engine.changes)

    def _build(self, size: int, generator: np.random.BitGenerator, watchful: bool = True) -> Engine:
        horizon, exploration = self._settings["horizon"], self._settings["exploration"]
        local = self._settings["restart"] == "local"
        return ChangeEngine(*self._common(size, generator), horizon, local, exploration, watchful)

    def _stand_in(self, engine: Engine, size: int) -> Engine:
        return self._build(size, engine.bit_generator, watchful=False)

    def _memory(self) -> State:
        arms = map(self._engine.export_arm, range(self._engine.size))
        return {"changes": self.changes, "recent": [_described(*arm) for arm in arms]}

    def _recall(self, engine: Any, memory: State) -> None:
        played, recent = whole("t", engine.t, 1) - 1, field(memory, "recent", list)
        changes = [whole("changes", x, 1, played) for x in field(memory, "changes", list)]
        if changes != sorted(set(changes)):
            raise ValueError("changes must be increasing rounds")
        if len(recent) != engine.size:
            raise ValueError(f"recent must have {engine.size} entries, got {len(recent)}")
        engine.import_changes(changes)
        each = {"start": [field(saved, "start", int) for saved in recent]}
        each["sum"] = [field(saved, "sum", int, float) for saved in recent]
        starts = numbers(each, "start", None, 0, played)
        totals = numbers(each, "sum", None, -math.inf, math.inf)
        sides = [self._sides([field(x, name, dict) for x in recent], totals) for name in _SIDES]
        first, second = (np.bincount(arms, counts, engine.size) for arms, counts, _ in sides)
        wrong = (first != second) | (first > np.minimum(engine.count_array, played - starts))
        if wrong.any():
            raise ValueError(f"recent must agree with counts and t, unlike arm {wrong.argmax()}'s")
        engine.import_arms(starts, totals, first, sides)

    def _sides(self, saved: list[State], totals: Floats) -> tuple[Any, Floats, Floats]:
        """Return the arm, the count and the sum of each stretch on one side of every arm."""
        lists = {name: [field(side, name, list) for side in saved] for name in ("counts", "sums")}
        if (sizes := list(map(len, lists["counts"]))) != list(map(len, lists["sums"])):
            raise ValueError("recent must have as many sums as counts")
        joined = {name: list(itertools.chain(*parts)) for name, parts in lists.items()}
        counts = numbers(joined, "counts", None, 1, MOST_ROUNDS)
        sums = numbers(joined, "sums", None, -math.inf, math.inf)
        arms = np.repeat(np.arange(totals.size), sizes)
        pulls, paid, size = (np.bincount(arms, x, totals.size) for x in (counts, sums, abs(sums)))
        parts = np.append(sums, totals[pulls > 0]), np.append(counts, pulls[pulls > 0])
        self._checked_totals(*parts, range(parts[0].size))
        wrong = ~(abs(paid - totals) <= 1e-6 * (size + pulls * self._spread()))
        wrong[arms[counts % 1 != 0]] = True
        if wrong.any():
            total = float(totals[wrong][0])
            raise ValueError(f"recent must hold whole counts, and sums that add up to {total!r}")
        return arms, counts, sums

    def _spread(self) -> float:
        """Return the size of rewards that may have cancelled in a sum."""
        low, high = self._family.range
        return min(high - low, 1e290) if low < 0 else 0.0

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        shared = self._settings["restart"] == "global" and memory["changes"]
        new = _described(shared[-1] if shared else 0, 0.0, [([], [])] * 2)
        recent = [*memory["recent"], new]
        return memory | {"recent": [recent[origin] for origin in origins]}


def _described(start: int, total: float, sides: list[Any]) -> State:
    halves = [{"counts": counts, "sums": sums} for counts, sums in sides]
    return {"start": start, "sum": total} | dict(zip(_SIDES, halves, strict=True))
