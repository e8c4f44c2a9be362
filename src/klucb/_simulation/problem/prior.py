"""Problems that are drawn anew for each run."""

from __future__ import annotations

import functools
import itertools
import reprlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, doubles
from klucb._arguments.labelled import in_order, labels_in, places_of
from klucb._simulation.play.course import Course
from klucb._simulation.problem.base import Arms, Problem, common_labels, frozen
from klucb._support.naming import public
from klucb._usercode.copies import parts_of
from klucb.families import Family, _resolve

# Among a run's streams, one that no policy's generator will get.
_PRIOR_STREAM = 2**32 - 1
# Whole problems are drawn and played in batches of about so many bytes, but enough for threads.
_BATCH_BYTES, _FEWEST_IN_BATCH = 2**24, 2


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
            self._means = frozen("means", means, 2, "a row for each run")
            self._places = places_of(means)
            self._support = Arms(self._means.ravel(), family=self._family)._support

    @property
    def means(self) -> Floats:
        """The given row of means for each run. If a function draws them, see `Result.means`."""
        if self._draw:
            raise AttributeError("this Prior draws its means: read them from a result")
        return self._means

    @property
    def family(self) -> Family:
        """The family that the rewards are drawn from, unless a function gives whole problems."""
        return self._family

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._draw or self._means[:, order], self._family)

    def _drawn(self, runs: int, seed: int) -> Iterator[tuple[range, Problem]]:
        if not self._draw:
            if runs != len(self._means):
                raise ValueError(f"runs must be the prior's {len(self._means)} rows, got {runs}")
            yield range(runs), self
            return
        streams = (np.random.SeedSequence(seed, spawn_key=(n, _PRIOR_STREAM)) for n in range(runs))
        draws: Iterator[Any] = map(self._draw, map(np.random.default_rng, streams))
        first = next(draws)
        if isinstance(first, Problem):
            if self._family != _resolve(None):
                raise ValueError(
                    "family must be left out if means gives problems, which have their own, "
                    f"got {self._family!r}"
                )
            draws, first = itertools.chain([first], draws), None
            yield from _in_batches(draws)
            return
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
        yield range(runs), drawn

    def _courses(self, runs: range, horizon: int, plays: int) -> Iterator[tuple[range, Course]]:
        means = self._means[runs.start : runs.stop]
        source = Arms(means[0], family=self._family)._source(0, horizon)
        yield runs, Course([horizon], means, plays, source)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"family": self._family._state()}

    def __repr__(self) -> str:
        return f"<Prior with means from {self._draw!r}>" if self._draw else super().__repr__()


def _in_batches(problems: Iterator[Any]) -> Iterator[tuple[range, Problem]]:
    """Check whole problems as they are drawn, and hold only a batch of them at a time."""
    batch: list[Problem] = []
    size, arms, labels = 0, None, None
    for number, problem in enumerate(problems):
        if not isinstance(problem, Problem) or isinstance(problem, Prior):
            raise TypeError(
                "means must give a row in every run, or in every run a problem that is not a "
                f"Prior, got {reprlib.repr(problem)} in run {number}"
            )
        if (found := problem.means.shape[-1]) != (arms := arms or found):
            raise ValueError(
                f"means must give as many arms in every run, got {found} in run {number}"
            )
        if size > _BATCH_BYTES and len(batch) >= _FEWEST_IN_BATCH:
            yield range(number - len(batch), number), _Drawn(batch, labels)
            batch, size = [], 0
        labels = common_labels(problem._parts(), labels, "")[0]
        batch.append(problem)
        size += sum(map(sys.getsizeof, parts_of(problem)))
    yield range(number + 1 - len(batch), number + 1), _Drawn(batch, labels)


class _Played(Problem):
    """All that a result needs of a run's problem."""

    def __init__(self, problem: Problem) -> None:
        self._means, self._kept = problem.means, (problem._description(), problem._changes())

    def _description(self) -> dict[str, Any]:
        return self._kept[0]

    def _changes(self) -> list[int] | None:
        return self._kept[1]


class _Drawn(Problem):
    """A whole problem for each run of a batch. If any changes, `means` has the axes (run, phase,
    arm), and a run with fewer phases than another repeats its last.

    `labels` are the first that any run has had.
    """

    def __init__(self, problems: Sequence[Problem], labels: Sequence[Any] | None) -> None:
        self._problems, self._labels_seen = problems, labels

    @functools.cached_property
    def _means(self) -> Floats:  # type: ignore[override]
        """Stacked when first read, since `_after` makes one of these for every batch."""
        rows = [np.atleast_2d(problem.means) for problem in self._problems]
        phases = np.arange(max(map(len, rows)))
        means = np.array([row[np.minimum(phases, len(row) - 1)] for row in rows])
        return means[:, 0] if self._changes() is None else means

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._problems, self._labels_seen)

    def _for_arms(self, arms: Sequence[Any] | None, owner: str = "the policy's arms") -> Problem:
        if arms is None:
            arms, owner = self._labels_seen, "the first problem"
        return _Drawn([problem._for_arms(arms, owner) for problem in self._problems], arms)

    def _after(self, earlier: Any) -> Problem:
        before = earlier._problems if earlier else ()
        return _Drawn([*before, *map(_Played, self._problems)], None)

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
