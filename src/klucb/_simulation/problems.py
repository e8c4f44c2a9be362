"""Bandit problems: where rewards come from, and the means that define regret."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.labelled import (
    ByArm,
    in_order,
    is_numbered,
    labels_in,
    places_of,
    unlabelled,
)
from klucb._arguments.numbers import MOST_ROUNDS, real, whole
from klucb._ball import check_distribution
from klucb._policies.engines.base import LARGEST_REWARD
from klucb._simulation.play.course import Course
from klucb._simulation.rewards import sources
from klucb._support.naming import public
from klucb._usercode.copies import reseeded_copy
from klucb.families import Family, _arm_means, _resolve
from klucb.theory import burnetas_katehakis_constant, lai_robbins_constant

# Beyond this, rounding would soon show in a sum of counts.
_LARGEST_COUNT = 1e12
# Among a run's streams, one that no policy's generator will get.
_PRIOR_STREAM = 2**32 - 1


class Problem:
    """The base of the problems. Each pickles as its constructor's arguments."""

    _means: Floats
    _support: tuple[float, float] | None = None  # the least and greatest reward, if known
    _compiled = True
    _places: Any = None  # of its arms by label, if it was given labelled data
    _bare = False  # it was given means and no family, so Bernoulli rewards are only a guess

    @property
    def means(self) -> Floats:
        """Each arm's mean reward."""
        return self._means

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        """Return one run's rewards, which a 64-bit key determines."""
        raise NotImplementedError

    def _courses(self, runs: range, horizon: int, plays: int) -> Iterator[tuple[range, Course]]:
        """Yield some of these runs, and what they meet."""
        parts, ends = self._parts(), np.array([*(self._changes() or ()), horizon + 1]) - 1
        serves: Any = [functools.partial(part._source, horizon=horizon) for part in parts]
        if all(type(part) is Arms and part.family == parts[0].family for part in parts):
            serves = serves[0](0)
        yield runs, Course(np.minimum(ends, horizon), self._means, plays, serves)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        """Return a constructor and its arguments, for these of the arms."""
        raise NotImplementedError

    def _for_arms(self, arms: Sequence[Any] | None, owner: str = "the policy's arms") -> Problem:
        """Return the problem with its arms in the order of these labels, if it has labels."""
        if self._places is None or arms is None:
            return self
        order = np.asarray(in_order("means", self._places, owner, arms))
        kind, arguments = self._arguments(order)
        problem: Problem = kind(*arguments)
        return problem

    def __reduce__(self) -> tuple[Any, ...]:
        state = {} if self._places is None else {"_places": self._places}
        if self._bare:
            state["_bare"] = True
        return *self._arguments(slice(None)), state or None

    def _drawn(self, runs: int, seed: int) -> Problem:
        """Return the problem with every run's means settled."""
        return self

    def _parts(self) -> list[Any]:
        """Return each stationary problem in it. One may stand for all that differ only in means."""
        return [self]

    def _changes(self) -> list[int] | None:
        """Return the rounds in which every run's problem changes, or None if no run's does."""
        return None

    def _description(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "means": self._means.tolist()}

    def _rate(self, top: float | None) -> float | None:
        """Return the constant of the lower bound on regret, if the problem knows its laws. `top` is
        the greatest reward that the policy allows for, if it says."""
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with means {reprlib.repr(self._means.tolist())}>"


def as_problem(problem: Any) -> Problem:
    """Return a problem as it is, and a sequence of means as Bernoulli arms."""
    if isinstance(problem, Problem):
        return problem
    if callable(problem):
        raise TypeError(
            f"problem needs means: wrap it in klucb.Sampler or klucb.Prior, got {problem!r}"
        )
    arms = Arms(problem)
    arms._bare = True
    return arms


def _frozen(name: str, values: ArrayLike, axes: int, meaning: str) -> Floats:
    array = np.array(doubles(name, unlabelled(values)))
    if array.ndim != axes or not array.size:
        raise ValueError(f"{name} must have {meaning}, got shape {array.shape}")
    within(name, array, -LARGEST_REWARD, LARGEST_REWARD)
    array.flags.writeable = False
    return array


@public
class Arms(Problem):
    """A problem whose arms pay rewards from a family.

    Parameters
    ----------
    means : array_like
        Each arm's mean.
    family : Family, optional
        The kind of rewards: by default Bernoulli. With `Bounded`, each reward is either `low` or
        `high`.

    See Also
    --------
    klucb.Empirical : For rewards from a list of values, such as ratings.
    klucb.Prior : For new means in each run.
    klucb.Changing : For means that change during a run.
    klucb.simulate : Play a policy on a problem.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.Arms([3, 1], family=klucb.Poisson())
    >>> policy = klucb.KLUCB(2, family=klucb.Poisson())
    >>> int(klucb.simulate(policy, problem, 1000, runs=1, seed=0).pulls.argmax())
    0
    """

    def __init__(self, means: ByArm, *, family: Family | None = None) -> None:
        self._family = family = _resolve(family)
        self._means, self._places = _arm_means(means, family), places_of(means)
        self._support = low, high = family.range
        if family._positive or low == -math.inf:  # rewards are continuous
            within("means", self._means, -1e200, 1e200)
        elif high == math.inf:
            within("means", self._means, low, _LARGEST_COUNT * min(1, family._shape))
        else:
            within("family's range", np.array([low, high]), -LARGEST_REWARD, LARGEST_REWARD)

    @property
    def family(self) -> Family:
        """The family that the rewards are drawn from."""
        return self._family

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return functools.partial(type(self), family=self._family), (self._means[order],)

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        family = self._family
        if family.range[1] < math.inf and family._trials * horizon <= sources.MOST_TRIALS:
            return sources.PathSource(self._means, family, key)
        return sources.FamilySource(self._means, family, key)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"family": self._family._state()}

    def _rate(self, top: float | None) -> float | None:
        return lai_robbins_constant(self._means, family=self._family)


@public
class Prior(Problem):
    """A problem with new means for each run, whose mean regret is the Bayesian regret.

    Parameters
    ----------
    means : array_like or callable
        A row of the arms' means for each run, or a function that takes a NumPy generator and draws
        one such row. The function may return a whole problem instead, such as a `Changing` one.
    family : Family, optional
        The kind of rewards, as for `Arms`. Leave it out if the function returns whole problems.

    See Also
    --------
    klucb.Arms : For the same means in every run.
    klucb.Changing : For means that change during a run.

    Examples
    --------
    >>> import klucb
    >>> uniform = klucb.Prior(lambda rng: rng.random(3))
    >>> klucb.simulate(klucb.Thompson(3), uniform, 1000, runs=5).means.shape
    (5, 3)
    """

    def __init__(
        self,
        means: ArrayLike | Callable[[np.random.Generator], ArrayLike],
        family: Family | None = None,
    ) -> None:
        self._family, self._draw = _resolve(family), means if callable(means) else None
        self._bare = family is None
        if not callable(means):
            self._means = _frozen("means", means, 2, "a row for each run")
            self._places = places_of(means)
            self._support = Arms(self._means.ravel(), family=self._family)._support

    @property
    def means(self) -> Floats:
        """The given row of means for each run. If a function draws them, see `Result.means`."""
        if self._draw:
            raise AttributeError("this Prior draws its means: read them from a result")
        return self._means

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._draw or self._means[:, order], self._family)

    def _drawn(self, runs: int, seed: int) -> Problem:
        if not self._draw:
            if runs != len(self._means):
                raise ValueError(f"runs must be the prior's {len(self._means)} rows, got {runs}")
            return self
        streams = (np.random.SeedSequence(seed, spawn_key=(n, _PRIOR_STREAM)) for n in range(runs))
        draws = map(self._draw, map(np.random.default_rng, streams))
        first = next(draws)
        if isinstance(first, Problem):
            if self._family != _resolve(None):
                raise ValueError(
                    "family must be left out if means gives problems, which have their own, "
                    f"got {self._family!r}"
                )
            return _Drawn([first, *draws])
        rows: list[Floats] = []
        places = None
        for number, row in enumerate(itertools.chain([first], draws)):
            if isinstance(row, Problem):
                raise ValueError(
                    f"means must give a problem in every run or in none, got one in run {number}"
                )
            places = places if rows else places_of(row)
            rows.append(
                np.array(doubles("means", in_order("means", row, "run 0", labels_in(places))))
            )
            if rows[-1].ndim != 1 or rows[-1].shape != rows[0].shape:
                raise ValueError(
                    "means must give one number for each arm, as many in every run, "
                    f"got shape {rows[-1].shape} in run {number}"
                )
        drawn = Prior(rows, self._family)
        drawn._places, drawn._bare = places, self._bare
        return drawn

    def _courses(self, runs: range, horizon: int, plays: int) -> Iterator[tuple[range, Course]]:
        means = self._means[runs.start : runs.stop]
        source = Arms(means[0], family=self._family)._source(0, horizon)
        yield runs, Course([horizon], means, plays, source)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"family": self._family._state()}

    def __repr__(self) -> str:
        return f"<Prior with means from {self._draw!r}>" if self._draw else super().__repr__()


class _Drawn(Problem):
    """A whole problem for each run. If any changes, `means` has the axes (run, phase, arm), and a
    run with fewer phases than another repeats its last."""

    def __init__(self, problems: Sequence[Any]) -> None:
        self._problems = problems
        for number, problem in enumerate(problems):
            if not isinstance(problem, Problem) or isinstance(problem, Prior):
                raise TypeError(
                    "means must give a row in every run, or in every run a problem that is not a "
                    f"Prior, got {reprlib.repr(problem)} in run {number}"
                )
            if (arms := problem.means.shape[-1]) != problems[0].means.shape[-1]:
                raise ValueError(
                    f"means must give as many arms in every run, got {arms} in run {number}"
                )
        rows = [np.atleast_2d(problem.means) for problem in problems]
        phases = np.arange(max(map(len, rows)))
        means = np.array([row[np.minimum(phases, len(row) - 1)] for row in rows])
        self._means = means[:, 0] if self._changes() is None else means
        self._compiled = all(problem._compiled for problem in problems)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._problems,)

    def _for_arms(self, arms: Sequence[Any] | None, owner: str = "the policy's arms") -> Problem:
        arms, owner = _common_labels(self._parts(), arms, owner)
        return _Drawn([problem._for_arms(arms, owner) for problem in self._problems])

    def _courses(self, runs: range, horizon: int, plays: int) -> Iterator[tuple[range, Course]]:
        for run in runs:
            yield from self._problems[run]._courses(range(run, run + 1), horizon, plays)

    def _parts(self) -> list[Any]:
        return [part for problem in self._problems for part in problem._parts()]

    def _changes(self) -> list[int] | None:
        each = [problem._changes() for problem in self._problems]
        if all(changes is None for changes in each):
            return None
        return sorted(set.intersection(*(set(changes or ()) for changes in each)))

    def _description(self) -> dict[str, Any]:
        described = {"kind": "Prior", "means": self._means.tolist()}
        described["problems"] = [problem._description() for problem in self._problems]
        return (
            described if (changes := self._changes()) is None else described | {"changes": changes}
        )


def _common_labels(
    problems: Sequence[Problem], arms: Sequence[Any] | None, owner: str
) -> tuple[Sequence[Any] | None, str]:
    """Return the labels to put these problems in the order of, and whose they are."""
    first = next((p._places for p in problems if p._places is not None), None)
    if arms is None and first is not None:
        return labels_in(first), "the first problem"
    return arms, owner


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
        self._table = table = _frozen("table", table, 2, "a row of rewards for each arm")
        least, greatest = table.min(axis=1), table.max(axis=1)
        if means is None:
            means = np.clip(table.mean(axis=1), least, greatest)
        self._means = _arm_means(means, None)
        if self._means.size != len(table):
            raise ValueError(f"means must have {len(table)} entries, got {self._means.size}")
        self._support = float(least.min()), float(greatest.max())
        # What a reward adds to a running sum is less than itself by at most that sum's rounding.
        rounding = np.maximum(-least, greatest) * table.shape[1] * np.finfo(float).eps
        self._bottoms = np.where(least >= 0, np.maximum(least - rounding, 0), least - rounding)
        self._chances = table.mean(axis=1) if ((table == 0) | (table == 1)).all() else None

    @property
    def table(self) -> Floats:
        """The rewards."""
        return self._table

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._table[order], self._means[order])

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        if self._chances is None:
            return sources.TableSource(self._table, self._bottoms)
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
        self._values = values = _frozen("values", values, 1, "one axis")
        weights = _frozen("weights", weights, 2, "a row for each arm")
        if weights.shape[1] != values.size:
            raise ValueError(f"weights must have {values.size} columns, got shape {weights.shape}")
        check_distribution(weights, values)
        if not weights.any(axis=1).all():
            raise ValueError("weights must be in [0, inf) and not all zero, got a row of zeros")
        self._given = weights
        tails = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]
        self._weights = _frozen("weights", weights / tails[:, :1], 2, "")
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


@public
class Sampler(Problem):
    """A problem whose rewards come from a function of yours.

    Parameters
    ----------
    sample : callable
        `sample(arm, rng)` takes an arm's position and a NumPy generator, and returns one reward.
        Each run calls a fresh copy of the function.
    means : array_like
        The true means, which define regret.

    See Also
    --------
    klucb.Arms : Faster, for rewards from a built-in family.
    klucb.Empirical : Faster, for rewards from a list of values.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.Sampler(lambda arm, rng: rng.beta(1 + 8 * arm, 1), [0.5, 0.9])
    >>> int(klucb.simulate(klucb.KLUCB(2), problem, 200, runs=1, seed=0).pulls.argmax())
    1
    """

    _compiled = False

    def __init__(
        self, sample: Callable[[int, np.random.Generator], float], means: ArrayLike
    ) -> None:
        if not callable(sample):
            raise TypeError(f"sample must be a function of (arm, rng), got {sample!r}")
        self._sample, self._means = sample, _arm_means(means, None)
        self._places = places_of(means)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._sample, self._means[order])

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        sample = reseeded_copy(self._sample, np.random.SeedSequence(key), closures=True)
        stream = functools.cache(lambda arm: np.random.default_rng([key, 1, arm]))
        return sources.CallbackSource(
            lambda arm: real("a sampled reward", sample(arm, stream(arm))), self._means.size
        )


@public
class Changing(Problem):
    """A sequence of problems. Regret is counted against the best arm of the moment.

    Parameters
    ----------
    problems : sequence
        Stationary problems with the same arms. The attribute `means` has a row for each.
    changes : sequence of int
        The round in which each problem starts, leaving out the first problem.

    See Also
    --------
    klucb.GLRKLUCB : A policy that detects such changes.
    klucb.DiscountedKLUCB : A policy that forgets old rewards.
    klucb.Prior : To draw a new changing problem for each run.

    Examples
    --------
    >>> import klucb
    >>> klucb.Changing([[0.9, 0.1], [0.1, 0.9]], changes=[500]).means.shape
    (2, 2)
    """

    def __init__(self, problems: Sequence[Any], changes: Sequence[int]) -> None:
        # A plain table stays one, with its first row to stand for them all.
        self._table = _plain_table(problems)
        self._problems = list(map(as_problem, problems if self._table is None else problems[:1]))
        phases = len(self._problems if self._table is None else self._table)
        self._starts = [1, *(changes.tolist() if isinstance(changes, np.ndarray) else changes)]
        if set(map(type, self._starts)) != {int} or not (
            min(self._starts[1:], default=2) >= 2 and max(self._starts) <= MOST_ROUNDS
        ):
            self._starts[1:] = (whole("changes", x, 2, MOST_ROUNDS) for x in self._starts[1:])
        if len(self._starts) != phases or (np.diff(self._starts) <= 0).any():
            raise ValueError(
                f"changes must be {phases - 1} increasing rounds, one for each "
                f"problem after the first, got {reprlib.repr(self._starts[1:])}"
            )
        if any(isinstance(problem, Prior) for problem in self._problems):
            raise TypeError(
                "problems must each have fixed means, got a Prior: put it outside, as in "
                "Prior(lambda rng: Changing(rng.random((2, 3)), [500]))"
            )
        shapes = [problem.means.shape for problem in self._problems]
        if len(set(shapes)) > 1 or len(shapes[0]) > 1:
            raise ValueError(f"problems must be stationary with the same arms, got shapes {shapes}")
        rows = [problem.means for problem in self._problems]
        self._means = np.array(rows) if self._table is None else self._table
        self._means.flags.writeable = False
        self._compiled = all(problem._compiled for problem in self._problems)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        problems = self._problems if self._table is None else self._table
        return type(self), (problems, self._starts[1:])

    def _for_arms(self, arms: Sequence[Any] | None, owner: str = "the policy's arms") -> Problem:
        if all(problem._places is None for problem in self._problems):
            return self
        arms, owner = _common_labels(self._problems, arms, owner)
        return Changing([p._for_arms(arms, owner) for p in self._problems], self._starts[1:])

    def _parts(self) -> list[Any]:
        return self._problems

    def _changes(self) -> list[int] | None:
        return self._starts[1:]

    def _description(self) -> dict[str, Any]:
        own, problems = super()._description(), [x._description() for x in self._problems]
        if self._table is not None:
            problems = [problems[0] | {"means": row} for row in own["means"]]
        return own | {"problems": problems, "changes": self._starts[1:]}


def _plain_table(rows: Any) -> Floats | None:
    """Return a copy of rows of valid Bernoulli means that have no labels, or else None."""
    kinds = {type(rows), *(map(type, rows) if type(rows) in (list, tuple) else ())}
    with contextlib.suppress(TypeError, ValueError):  # the row that is wrong will say why
        if kinds <= {list, tuple, np.ndarray}:
            table = np.array(doubles("means", rows))
            if table.ndim == 2 and table.size and ((table >= 0) & (table <= 1)).all():
                return table
    return None
