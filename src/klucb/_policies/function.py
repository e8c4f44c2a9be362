"""A policy from a user's index function."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from klucb._arguments.numbers import check_flag
from klucb._policies.abilities import Indices, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.function import FunctionEngine, MonotoneEngine, check_order, room
from klucb._support.state import State
from klucb._usercode.index import IndexFunction, Point, from_pickled
from klucb.families import Family, _resolve


@built_in(command=None, storable=False)
class IndexPolicy(Indices[L], Totals[L]):
    """Pull each arm once, then the arm with the largest value of an index of your own.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    index : callable
        `index(sum, count, t)` takes three floats, and returns a pulled arm's index before round t.
        It is a Python function, a numba `njit` or `cfunc` function, or a `double (double, double,
        double)` function of a `ctypes.CDLL`. The compiled ones are simulated without the GIL.
    monotone : bool, default False
        Your promise that the index never falls as `sum` or `t` grows, and never rises when one more
        pull pays the bottom of the family's range. The simulator can then leap over rounds whose
        choice is certain.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    Raises
    ------
    ValueError
        If `monotone` is true and the index is seen to break that promise, now or during play. The
        message gives a counter-example.

    See Also
    --------
    klucb.ThresholdPolicy : To keep KL-UCB's bound and change only its threshold.
    klucb.CustomPolicy : For a rule with state or chance.

    Examples
    --------
    >>> import klucb
    >>> from math import log, sqrt
    >>> ucb1 = klucb.IndexPolicy(2, lambda s, n, t: s / n + sqrt(2 * log(t) / n), monotone=True)
    >>> int(klucb.simulate(ucb1, [0.9, 0.1], 1e6, runs=1, seed=0).pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        index: Callable[[float, float, float], float],
        *,
        monotone: bool = False,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        check_flag("monotone", monotone)
        family = _resolve(family)
        function = index if isinstance(index, IndexFunction) else IndexFunction(index)
        settings = {"index": function, "monotone": bool(monotone), "family": family, "ties": ties}
        self._reaches_ahead = monotone and _spot_check(function, family)
        self._setup(arms, family, seed, settings)

    def _import(self, state: State) -> None:
        if isinstance(index := state["settings"]["index"], dict):
            state = state | {"settings": state["settings"] | {"index": from_pickled(index)}}
        super()._import(state)

    def _calls_python(self) -> bool:
        return not (self._settings["index"].scalar or self._settings["index"].loop)

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        arguments = *self._common(size, generator), self._settings["index"]
        if self._settings["monotone"]:
            return MonotoneEngine(*arguments, self._reaches_ahead)
        return FunctionEngine(*arguments)


def _ordered_pairs(family: Family) -> Iterator[tuple[Point, Point]]:
    """Yield arguments at which a monotone index is no more than at the second ones."""
    low, high = family.range
    step = high - low if high < math.inf else 1.0
    for count, mean in itertools.product((1.0, 2.0, 7.0, 300.0, 1e5), (0, 0.1, 0.5, 0.9, 0.999)):
        total = count * (low if low > -math.inf else -0.5) + math.floor(mean * count) * step
        for t in (math.ceil(count / 4), count + 2, 30 * count, 1e6 * count):
            here = total, count, float(t)
            yield here, (min(total + step, count * high), count, float(t))
            yield here, (total, count, 2.0 * t)
            if low > -math.inf:
                yield (total + low, count + 1, float(t)), here


def _spot_check(function: IndexFunction, family: Family) -> bool:
    """Refuse an index that is plainly not monotone. Say if it is so for counts of t and more too.

    No round has those, but the worst case of a long leap does.
    """
    reaches_ahead = True
    for lower, higher in _ordered_pairs(family):
        reachable = lower[1] < lower[2]
        try:
            with np.errstate(all="ignore"):
                first, second = function(*lower), function(*higher)
        except Exception:  # if play ever gets there, the caller will see it
            reaches_ahead &= reachable
            continue
        if reachable and first > second:
            check_order(function, lower, higher)
        reaches_ahead &= reachable or first <= second + room(second)
    return reaches_ahead
