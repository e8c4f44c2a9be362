"""Problems whose means change during a run."""

from __future__ import annotations

import contextlib
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, doubles
from klucb._arguments.numbers import MOST_ROUNDS, whole
from klucb._simulation.problem.base import Problem, as_problem, common_labels
from klucb._simulation.problem.prior import Prior
from klucb._support.naming import public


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

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        problems = self._problems if self._table is None else self._table
        return type(self), (problems, self._starts[1:])

    def _for_arms(self, arms: Sequence[Any] | None, owner: str = "the policy's arms") -> Problem:
        if all(problem._places is None for problem in self._problems):
            return self
        arms, owner = common_labels(self._problems, arms, owner)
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
