"""Problems that list their rewards."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats
from klucb._arguments.labelled import in_order, is_numbered, labels_in, places_of
from klucb._arguments.numbers import MOST_ROUNDS
from klucb._ball import check_distribution
from klucb._policies.engines.base import LARGEST_REWARD
from klucb._simulation.problem.base import Problem, frozen
from klucb._simulation.rewards import singles, sources
from klucb._support.naming import public
from klucb.families import _arm_means
from klucb.theory import burnetas_katehakis_constant, lai_robbins_constant


@public
class RewardTable(Problem):
    """A problem with fixed rewards.

    Parameters
    ----------
    table : array_like
        `table[a, n]` is the reward of arm a's pull number n, counted from 0. It is an error to pull
        an arm more often than its row allows.
    means : array_like, optional
        The means that define regret: by default, the mean of each row.

    See Also
    --------
    klucb.Empirical : To draw from observed values, and never run out.
    klucb.replay : To try a policy on a log of pulls and rewards.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.RewardTable([[1, 1, 1], [0, 0, 0]])
    >>> klucb.simulate(klucb.KLUCB(2), problem, 4, runs=1).pulls
    array([[3, 1]])
    """

    def __init__(self, table: ArrayLike, means: ArrayLike | None = None) -> None:
        self._places = places_of(table, 0)
        means = in_order("means", means, "table", labels_in(self._places))
        if self._places is None:
            self._places = places_of(means)
        self._table = table = frozen("table", table, 2, "a row of rewards for each arm")
        least, greatest = table.min(axis=1), table.max(axis=1)
        if means is None:
            means = np.clip(table.mean(axis=1), least, greatest)
        self._means = _arm_means(means, None)
        if self._means.size != len(table):
            raise ValueError(f"means must have {len(table)} entries, got {self._means.size}")
        self._support = float(least.min()), float(greatest.max())
        self._chances = table.mean(axis=1) if ((table == 0) | (table == 1)).all() else None

    @property
    def table(self) -> Floats:
        """The rewards."""
        return self._table

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._table[order], self._means[order])

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        if self._chances is None:
            return singles.TableSource(self._table)
        length = self._table.shape[1]
        return sources.PathSource(self._chances, None, 0, self._words, length)

    @functools.cached_property
    def _words(self) -> Any:
        return sources.packed(self._table)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"shape": list(self._table.shape)}

    def _rate(self, top: float | None) -> float | None:
        if self._chances is None or not 0 <= self._means.min() <= self._means.max() <= 1:
            return None
        return lai_robbins_constant(self._means)


@public
class Empirical(Problem):
    """A problem whose arms pay from one list of values.

    Parameters
    ----------
    values : array_like
        The possible rewards.
    weights : array_like
        A row for each arm. The arm pays each value with a chance in proportion to its weight.

    See Also
    --------
    klucb.RewardTable : For rewards in a fixed order.
    klucb.EmpiricalKLUCB : A policy that suits such rewards.
    klucb.theory.burnetas_katehakis_constant : The least rate of regret on this problem.

    Examples
    --------
    >>> import klucb
    >>> klucb.Empirical([0, 0.5, 1], [[1, 1, 2], [2, 2, 0]]).means
    array([0.625, 0.25 ])
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike) -> None:
        self._places = places_of(weights, 0)
        if not (isinstance(weights, Mapping) or is_numbered(labels_in(values) or ())):
            values = in_order("values", values, "the columns of weights", labels_in(weights))
        self._values = values = frozen("values", values, 1, "one axis")
        weights = frozen("weights", weights, 2, "a row for each arm")
        if weights.shape[1] != values.size:
            raise ValueError(f"weights must have {values.size} columns, got shape {weights.shape}")
        check_distribution(weights, values)
        if not weights.any(axis=1).all():
            raise ValueError("weights must be in [0, inf) and not all zero, got a row of zeros")
        self._given = weights
        tails = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]
        self._weights = frozen("weights", weights / tails[:, :1], 2, "")
        self._tails = np.ascontiguousarray(tails / tails[:, :1])
        self._bottoms = np.where(weights > 0, values, np.inf).min(axis=1)
        tops = np.where(weights > 0, values, -np.inf).max(axis=1)
        self._means = _arm_means(np.clip(self._weights @ values, self._bottoms, tops), None)
        self._support = float(self._bottoms.min()), float(tops.max())

    @property
    def values(self) -> Floats:
        """The possible rewards."""
        return self._values

    @property
    def weights(self) -> Floats:
        """Each arm's probabilities."""
        return self._weights

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._values, self._given[order])

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        return sources.EmpiricalSource(self._values, self._tails, self._guide, self._bottoms, key)

    @functools.cached_property
    def _guide(self) -> Any:
        return sources.guide_to(self._tails)

    def _description(self) -> dict[str, Any]:
        given = {"values": self._values.tolist(), "weights": self._given.tolist()}
        return super()._description() | given

    def _rate(self, top: float | None) -> float | None:
        if top is None:
            return burnetas_katehakis_constant(self)
        if top > LARGEST_REWARD:  # a rare enough huge reward could make any arm the best
            return None
        values = np.append(np.minimum(self._values, top), top)  # any over it have no weight
        return burnetas_katehakis_constant(Empirical(values, np.pad(self._given, [(0, 0), (0, 1)])))
