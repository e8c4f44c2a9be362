"""`identify`: how soon a policy names the best arms, and how often it is right."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import shown
from klucb._arguments.labelled import ByArm
from klucb._arguments.numbers import MOST_ROUNDS, probability, whole
from klucb._policies.contract import Referee, Stopping, handle_of
from klucb._policies.engines.base import Engine
from klucb._simulation.job import Job, Records
from klucb._simulation.players import (
    Schedule,
    check_bare_means,
    check_match,
    labels_of,
    positions_of,
)
from klucb._simulation.pool import check_memory, entropy, joined, playing
from klucb._simulation.problem.base import Problem, as_problem
from klucb._simulation.result import standard_error_of
from klucb._support.naming import public

_USUAL_DELTA = 0.05


@public
@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Identification:
    """What `identify` returns. The parameters are its attributes.

    Parameters
    ----------
    draws : ndarray, shape (runs,)
        The draws that each run took.
    correct : ndarray, shape (runs,)
        Whether each run stopped with a right answer.
    stopped : ndarray, shape (runs,)
        False for a run that reached the limit.
    pulls : ndarray, shape (runs, K)
        Each run's pulls of each arm.
    means : ndarray
        The problem's means: for a `Prior`, a row for each run.
    seed : int
        The seed that repeats these runs.
    answers : list, optional
        Each run's `best` when it stopped, or None if it did not.

    See Also
    --------
    klucb.identify : The function that makes one.
    klucb.Result : The outcome of a simulation of regret.

    Examples
    --------
    >>> import klucb
    >>> klucb.identify(klucb.TrackAndStop(2), [0.5, 0.499], runs=5, limit=10, seed=0)
    <Identification: 10 ± 0 draws; of 5 runs, 0 were wrong and 5 reached the limit>
    """

    draws: NDArray[np.int64]
    correct: NDArray[np.bool_]
    stopped: NDArray[np.bool_]
    pulls: NDArray[np.int64]
    means: Floats
    seed: int
    answers: list[Any] | None = None

    def __post_init__(self) -> None:
        for name in ("draws", "correct", "stopped", "pulls", "means"):
            vars(self)[name] = np.asarray(getattr(self, name))

    def __repr__(self) -> str:
        error = standard_error_of(self.draws.astype(float))
        return (
            f"<Identification: {self.draws.mean():.6g} ± {error:.3g} "
            f"draws; of {self.draws.size} runs, {(self.stopped & ~self.correct).sum()} were wrong "
            f"and {(~self.stopped).sum()} reached the limit>"
        )


@dataclasses.dataclass(frozen=True)
class SearchJob(Job):
    """Keeps how each run ended."""

    stops: ClassVar[bool] = True
    policy_stops: ClassVar[bool] = True

    def blank(self, runs: int) -> Records:
        """Return the arrays for so many runs."""
        pulls = np.empty((runs, self.problem.means.shape[-1]), np.int64)
        return {"pulls": pulls, "answers": np.empty(runs, object), "stopped": np.empty(runs, bool)}

    def record(self, records: Records, row: int, policy: Any) -> None:
        """Keep whether a run stopped, and its answer."""
        records["stopped"][row] = done = bool(policy.done)
        if done:
            records["answers"][row] = copy.copy(policy.best)


@dataclasses.dataclass(frozen=True)
class RefereedJob(SearchJob):
    """The policy only chooses the arms. A `Referee` stops it, and answers."""

    delta: float
    proven: bool

    policy_stops: ClassVar[bool] = False

    def _player(self, policy: Any) -> Callable[[int, np.random.BitGenerator], tuple[Any, Engine]]:
        player, handle = super()._player(policy), handle_of(policy)
        parts, assumed = self.problem._parts(), policy.family if handle else None

        def refereed(number: int, generator: np.random.BitGenerator) -> tuple[Any, Engine]:
            engine = player(number, generator)[1]
            engine = handle.endless(engine) if handle else engine
            family = getattr(parts[(number - self.earlier) % len(parts)], "family", assumed)
            return (referee := Referee(engine, family, self.delta, self.proven)), referee

        return refereed

    def record(self, records: Records, row: int, policy: Any) -> None:
        """Keep whether a run's referee stopped it, and the answer."""
        records["stopped"][row] = policy.done
        if policy.done:
            records["answers"][row] = [self._arms[policy.leader]]

    @functools.cached_property
    def _arms(self) -> Sequence[Any]:
        return labels_of(self.policy) or range(self.problem.means.shape[-1])


class _AmongTheBest:
    """The usual judge: an answer of m arms is right if they are the m best, to within epsilon."""

    def __init__(self, policy: Any, size: int, epsilon: float) -> None:
        self._labels, self._position = labels_of(policy) or (), positions_of(policy, size)
        self._epsilon, self.sizes = epsilon, set[int]()

    def __call__(self, answer: Any, means: Floats) -> bool:
        best = answer.tolist() if isinstance(answer, np.ndarray) else answer
        several = isinstance(best, Iterable) and not (isinstance(best, str) or best in self._labels)
        arms = list(best) if several else []
        named = list({self._position("best", arm) for arm in arms or [answer]})
        self.sizes.add(len(named))
        return bool(means[named].min() >= np.sort(means)[-len(named)] - self._epsilon)


def _judged(correct: Callable[[Any, Floats], Any], answer: Any, means: Floats) -> bool:
    verdict = correct(copy.deepcopy(answer), means.copy())
    if not isinstance(verdict, bool | np.bool_):
        raise TypeError(f"correct must return True or False, got {shown(verdict)}")
    return bool(verdict)


@public
def identify(
    policy: Any,
    problem: Problem | ByArm,
    *,
    runs: int = 100,
    seed: Any = None,
    limit: float = 10**9,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    correct: Callable[[Any, Floats], bool] | None = None,
    stop: Stopping | None = None,
    delta: float = _USUAL_DELTA,
) -> Identification:
    """Play copies of an unplayed policy until they name the best arms.

    Parameters
    ----------
    policy : Policy or object
        `TrackAndStop`, `TopTwo`, `KLLUCB`, or any policy with the attributes `done` and `best`. Its
        `best` is an arm, or a list of arms. With `stop`, any policy will do.
    problem, runs, seed
        As for `simulate`. The means must not change, and the answer must be unique unless
        `KLLUCB` has an epsilon.
    limit : int, default 10**9
        The draws after which a run is cut short.
    workers, executor, progress
        As for `simulate`.
    correct : callable, optional
        `correct(answer, means)` returns whether a run's answer is right. `answer` is the policy's
        `best`, which may then be any object. `means` is an array of that run's means, in the order
        of the policy's arms. By default, an answer of m arms is right if they are the m best, and
        every answer must have the same m.
    stop : {"proven", "heuristic"}, optional
        Let the policy only choose the arms, and stop and answer as `TrackAndStop` does with this
        threshold. Its family is that of `Arms` or a `Prior`, and for other problems the policy's.
    delta : float, default 0.05
        With `stop`, the greatest chance of a wrong answer.

    Returns
    -------
    Identification
        Each run's draws and answer, and whether it stopped and was right.

    See Also
    --------
    klucb.TrackAndStop : A policy that finds the best arm.
    klucb.KLLUCB : A policy that finds several.
    klucb.theory.characteristic_time : The fewest draws possible.
    klucb.simulate : To measure regret instead.

    Examples
    --------
    >>> import klucb
    >>> outcome = klucb.identify(klucb.TrackAndStop(2), [0.9, 0.1], runs=5, seed=0)
    >>> outcome.correct
    array([ True,  True,  True,  True,  True])
    """
    problem, limit = as_problem(problem), whole("limit", limit, 1, MOST_ROUNDS)
    runs, seed = whole("runs", runs, 1), entropy(seed)
    if correct is not None and not callable(correct):
        raise TypeError(f"correct must be a function of (answer, means), got {shown(correct)}")
    check_memory(f"runs={runs}", 3 * runs)
    rule = _stopping_rule(stop, delta)
    settings = handle.settings() if (handle := handle_of(policy)) else {}
    if rule and settings.get("delta", delta) not in (delta, _USUAL_DELTA):
        raise ValueError(
            f"delta must be the policy's {settings['delta']!r}, as stop= replaces its rule, "
            f"got {delta!r}"
        )
    settings = {} if rule else settings
    epsilon, times = settings.get("epsilon", 0.0), np.array([limit], np.int64)
    batches, so_far = [], None
    with playing(runs, workers, executor, progress) as play:
        for some, drawn in problem._drawn(runs, seed):
            check_bare_means([policy], drawn)
            batch = drawn._for_arms(labels_of(policy))
            if batch._changes() is not None:
                raise TypeError(
                    f"problem must have fixed means, and so one answer, got {problem!r}"
                )
            check_memory(f"runs={runs}", runs * batch.means.shape[-1])
            check_match(policy, batch, Schedule())
            if not rule:
                _check_stops(policy)
            if not epsilon and (correct is None or rule or (handle and handle.engine_stops)):
                _check_unique(batch.means, settings.get("top", 1))
            given = copy.deepcopy(policy), batch, times, seed, Schedule()
            job = RefereedJob(*given, *rule) if rule else SearchJob(*given)
            batches.append(play(dataclasses.replace(job, earlier=some.start), len(some)))
            so_far = batch._after(so_far)
    assert so_far
    problem, records = so_far, joined(batches)
    pulls, stopped, answers = records["pulls"], records["stopped"], records["answers"].tolist()
    usual = _AmongTheBest(policy, pulls.shape[1], epsilon)
    each = zip(stopped, answers, np.broadcast_to(problem.means, pulls.shape), strict=True)
    right = [done and _judged(correct or usual, answer, means) for done, answer, means in each]
    if len(usual.sizes) > 1:
        raise ValueError(
            f"correct must be given, since the answers name from {min(usual.sizes)} to "
            f"{max(usual.sizes)} arms and so the goal is no fixed number of the best: pass a "
            "function of (answer, means) that says whether an answer is right"
        )
    draws = pulls.sum(axis=1)
    return Identification(draws, np.array(right), stopped, pulls, problem.means, seed, answers)


def _stopping_rule(stop: Stopping | None, delta: float) -> tuple[float, bool] | None:
    """Return delta, and whether the threshold is the proven one."""
    if stop is None and probability("delta", delta) != _USUAL_DELTA:
        raise ValueError(f"delta needs stop=, since a search has its own, got {delta!r} without")
    if stop not in (None, "proven", "heuristic"):
        raise ValueError(f"stop must be None, 'proven' or 'heuristic', got {stop!r}")
    return (probability("delta", delta), stop == "proven") if stop else None


def _check_stops(policy: Any) -> None:
    lacking = {"done", "best"} - set(dir(policy))
    if lacking or callable(policy.done) or inspect.isfunction(getattr(type(policy), "best", None)):
        raise TypeError(
            "policy must have the attributes done and best, as values or properties and not "
            f"methods, as klucb.TrackAndStop does, got {shown(policy)}: or give stop='proven'"
        )


def _check_unique(means: Floats, top: int) -> None:
    border = np.sort(np.atleast_2d(means))[:, ::-1][:, top - 1 : top + 1]
    tied = border[:, 1:][border[:, 1:] == border[:, :1]]
    if tied.size:
        raise ValueError(
            f"problem must have a unique best {'arm' if top == 1 else f'{top} arms'}, or a run "
            f"might never stop, got means with {float(tied[0])!r} twice"
        )
