"""What all problems share, and arms that pay from a family."""

from __future__ import annotations

import functools
import math
import reprlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.labelled import ByArm, in_order, labels_in, places_of, unlabelled
from klucb._arguments.numbers import MOST_ROUNDS
from klucb._policies.engines.base import LARGEST_REWARD
from klucb._simulation.play.course import Course
from klucb._simulation.rewards import sources
from klucb._support.naming import public
from klucb.families import Family, _arm_means, _resolve
from klucb.theory import lai_robbins_constant

# Beyond this, rounding would soon show in a sum of counts.
_LARGEST_COUNT = 1e12


class Problem:
    """The base of the problems. Each pickles as its constructor's arguments."""

    _means: Floats
    _support: tuple[float, float] | None = None  # the least and greatest reward, if known
    _has_code = False  # a user's, which another process could run otherwise
    _places: Any = None  # of its arms by label, if it was given labelled data
    _bare = False  # it was given means and no family, so Bernoulli rewards are only a guess

    @property
    def means(self) -> Floats:
        """Each arm's mean reward."""
        return self._means

    @property
    def _compiled(self) -> bool:
        """Whether threads can share its runs."""
        return all(part is self or part._compiled for part in self._parts())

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

    def _drawn(self, runs: int, seed: int) -> Iterator[tuple[range, Problem]]:
        """Yield the runs in batches, each with the problem in which their means are settled."""
        yield range(runs), self

    def _after(self, earlier: Any) -> Problem:
        """Return what describes this batch and the `earlier` ones, if any. It need not play."""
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


def frozen(name: str, values: ArrayLike, axes: int, meaning: str) -> Floats:
    """Return a read-only copy of some rewards or means."""
    array = np.array(doubles(name, unlabelled(values)))
    if array.ndim != axes or not array.size:
        raise ValueError(f"{name} must have {meaning}, got shape {array.shape}")
    within(name, array, -LARGEST_REWARD, LARGEST_REWARD)
    array.flags.writeable = False
    return array


def common_labels(
    problems: Sequence[Problem], arms: Sequence[Any] | None, owner: str
) -> tuple[Sequence[Any] | None, str]:
    """Return the labels to put these problems in the order of, and whose they are."""
    first = next((p._places for p in problems if p._places is not None), None)
    if arms is None and first is not None:
        return labels_in(first), "the first problem"
    return arms, owner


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
