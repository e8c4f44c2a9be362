"""Honda and Takemura's policies, which weigh each arm's distance from the best mean."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.labelled import ByArm
from klucb._policies.abilities import Indices, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.distributions import KeepsHistograms, checked_grid
from klucb._policies.engines.base import Engine
from klucb._policies.engines.imed import CURRENT, DMEDEngine, IMEDEngine
from klucb._support.state import State, numbers
from klucb.families import Family, _resolve

_WITHIN_FAMILY = -1


class _MinimumDivergence(KeepsHistograms[L]):
    _engine_type: type[IMEDEngine]

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        family: Family | None = None,
        nonparametric: bool = False,
        grid: int | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        grid = checked_grid(family, nonparametric, grid)
        settings = {"family": family, "nonparametric": bool(nonparametric), "grid": grid}
        self._setup(arms, family, seed, settings | {"ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        grid = (self._settings["grid"] or 0) if self._settings["nonparametric"] else _WITHIN_FAMILY
        return self._engine_type(*self._common(size, generator), grid)

    def _stand_in(self, engine: Engine, size: int) -> Engine:
        return IMEDEngine(*self._common(size, engine.bit_generator), _WITHIN_FAMILY)


@built_in(command="imed")
class IMED(_MinimumDivergence[L], Indices[L], Totals[L]):
    """Pull the arm with the least N Kinf(arm, best empirical mean) + log N.

    N is the arm's pulls, and Kinf is the divergence from its rewards to that mean. `indices`
    returns these values, with -inf for an unplayed arm. The policy is Honda and Takemura's [1]_.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    nonparametric : bool, default False
        If true, Kinf is `klucb.kinf` of the arm's rewards, which may have any distribution on the
        family's range. If false, Kinf is the family's divergence.
    grid : int, optional
        The number of values to keep, as in `EmpiricalKLUCB`. It needs `nonparametric=True`.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.DMED : The earlier policy that this one refines.
    klucb.KLUCBPlus : A similar policy whose indices are upper bounds on the means.
    klucb.kinf : The nonparametric divergence.

    References
    ----------
    .. [1] J. Honda and A. Takemura, "Non-Asymptotic Analysis of a New Bandit Algorithm for
       Semi-Bounded Rewards", JMLR 2015.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.IMED(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    _engine_type = IMEDEngine
    _sign = -1

    def add_counts(self, sums: ByArm, counts: ByArm) -> None:
        if self._settings["nonparametric"]:
            raise ValueError("totals do not give a distribution, got nonparametric=True")
        super().add_counts(sums, counts)


@built_in(command="dmed")
class DMED(_MinimumDivergence[L]):
    """Pull each arm of a list in turn, while listing the arms that could still be the best.

    An arm joins the next list when its `IMED` index is at most log t. The policy is Honda and
    Takemura's [1]_. Garivier and Cappé [2]_ call this form of it DMED+.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    nonparametric : bool, default False
        If true, Kinf is `klucb.kinf` of the arm's rewards, which may have any distribution on the
        family's range. If false, Kinf is the family's divergence.
    grid : int, optional
        The number of values to keep, as in `EmpiricalKLUCB`. It needs `nonparametric=True`.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.IMED : Its successor, which needs no list and usually has less regret.

    References
    ----------
    .. [1] J. Honda and A. Takemura, "An Asymptotically Optimal Bandit Algorithm for Bounded Support
       Models", COLT 2010.
    .. [2] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.DMED(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    _engine_type = DMEDEngine

    def _memory(self) -> State:
        lists = self._engine.lists  # type: ignore[attr-defined]
        return super()._memory() | {"lists": lists.astype(int).tolist()}

    def _recall(self, engine: Any, memory: State) -> None:
        super()._recall(engine, memory)
        engine.set_lists(numbers(memory, "lists", engine.size, 0, CURRENT).astype(int))

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        lists = [*memory["lists"], CURRENT]
        return super()._rearrange(memory, origins) | {"lists": [int(lists[i]) for i in origins]}
