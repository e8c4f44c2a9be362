"""`simulate` and `compare`: policies' regret on a problem."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import numeric
from klucb._arguments.errors import shown
from klucb._arguments.labelled import ByArm
from klucb._arguments.numbers import MOST_ROUNDS, whole
from klucb._policies.contract import handle_of
from klucb._simulation.job import Job, Records
from klucb._simulation.players import (
    Schedule,
    check_bare_means,
    check_match,
    labels_of,
    unwrapped,
)
from klucb._simulation.pool import check_memory, entropy, joined, playing
from klucb._simulation.problem.base import Problem, as_problem
from klucb._simulation.result import Result
from klucb._simulation.study import Study, check_names
from klucb._support.naming import public
from klucb._version import __version__

Named = Mapping[str, Any]
_DEFAULT_CHECKPOINTS = 100


@dataclasses.dataclass(frozen=True)
class RegretJob(Job):
    """Keeps each run's regret and pulls."""

    checkpoint_pulls: bool

    def blank(self, runs: int) -> Records:
        """Return the arrays for so many runs."""
        checkpoints, arms = self.times.size, self.problem.means.shape[-1]
        records: Records = {"regret": np.empty((runs, checkpoints))}
        records["pulls"] = np.empty((runs, arms), np.int64)
        if self.checkpoint_pulls:
            records["checkpoint_pulls"] = np.empty((runs, checkpoints, arms), np.int64)
        return records

    def result(self, records: Records) -> Result:
        """Return the records, with the settings that gave them."""
        described: dict[str, Any] = {"kind": type(self.policy).__name__}
        top = None
        if handle := handle_of(self.policy):
            described |= {"arms": list(self.policy.arms), "settings": handle.settings()}
            top = self.policy.family.range[1]
        if self.schedule.assigns:
            described["experiment"] = True
        plays = self.schedule.plays
        settings = {
            "policy": described,
            "problem": self.problem._description(),
            "horizon": int(self.times[-1]),
            "runs": len(records["pulls"]),
            "seed": self.seed,
            "delay": self.schedule.delay,
            "batch": self.schedule.batch,
            "plays": plays,
            "rate": self.problem._rate(top) if plays == 1 else None,
            "klucb": __version__,
            "numpy": np.__version__,
        }
        return Result(self.times, settings=settings, **records)


@public
def simulate(
    policy: Any,
    problem: Problem | ByArm,
    horizon: float,
    *,
    runs: int = 100,
    seed: Any = None,
    checkpoints: int | ArrayLike | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    checkpoint_pulls: bool = False,
    delay: int = 0,
    batch: int = 1,
    plays: int = 1,
) -> Result:
    """Play copies of an unplayed policy on a problem, and return their regret.

    Parameters
    ----------
    policy : Policy, Experiment or object
        A klucb policy, or any object with `select()` and `update(arm, reward)`. An `Experiment`
        shares out each batch with one call of `assign`.
    problem : problem or array_like
        A problem such as `Arms`, `Prior` or `RewardTable`, or just the means of Bernoulli arms.
        A policy that was given an unbounded family needs `Arms`. Means that have labels are matched
        to the policy's arms by label.
    horizon : int
        The rounds in a run, at most 2**53. A whole float such as 1e9 will do.
    runs : int, default 100
        How many independent runs.
    seed : optional
        Anything that `numpy.random.default_rng` takes.
    checkpoints : int or array_like, optional
        The rounds at which to record regret, or a number of log-spaced rounds: by default 100. The
        horizon is always the last. Unless you list the rounds, a `Changing` problem adds each
        change and the round before it. With the default, it also adds 100 evenly spaced rounds.
    workers : int, optional
        Threads that share the runs: by default one for each core. No result depends on it.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Plays the runs, in place of the `workers` threads.
    progress : bool, optional
        Whether to show a bar: by default, on long jobs in a terminal or notebook.
    checkpoint_pulls : bool, default False
        Whether to keep each arm's pulls at every checkpoint: runs x checkpoints x arms numbers.
    delay : int, default 0
        The rounds for which a reward is held back.
    batch : int, default 1
        The rounds in a batch. The policy gets the rewards that are due only when a batch ends.
    plays : int, default 1
        How many arms are pulled in each round, by `select_top`. Regret is counted against the same
        number of best arms.

    Returns
    -------
    Result
        Each run's regret and pulls.

    See Also
    --------
    klucb.compare : For several policies on the same rewards.
    klucb.identify : For a policy that looks for the best arm, and stops.
    klucb.replay : To try a policy on logged data.
    klucb.plot_regret : Draw the result.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCB(2), [0.9, 0.8], 1000, runs=5, seed=0)
    >>> result.pulls.sum(axis=1).tolist()
    [1000, 1000, 1000, 1000, 1000]
    """
    options = runs, seed, checkpoints, workers, executor, progress, checkpoint_pulls
    schedule = _schedule(delay, batch, plays)
    return _results({"": policy}, problem, horizon, schedule, *options)[""]


@public
def compare(
    policies: Named,
    problem: Problem | ByArm,
    horizon: float,
    *,
    runs: int = 100,
    seed: Any = None,
    checkpoints: int | ArrayLike | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    checkpoint_pulls: bool = False,
    delay: int = 0,
    batch: int = 1,
    plays: int = 1,
) -> Study:
    """Simulate several policies on the same random rewards, so that their differences are precise.

    Each result is what `simulate` gives for that policy and seed, whatever the other policies.

    Parameters
    ----------
    policies : mapping of str to policy
        Unplayed policies with the same arms, by name.
    problem, horizon, runs, seed, checkpoints, workers, executor, progress, checkpoint_pulls
        As for `simulate`.
    delay, batch, plays
        As for `simulate`.

    Returns
    -------
    Study
        A `Result` for each name.

    See Also
    --------
    klucb.simulate : For one policy.
    klucb.Study.difference : The paired difference between two policies.
    klucb.plot_regret : Draw the results.

    Examples
    --------
    >>> import klucb
    >>> policies = {"UCB": klucb.UCB(2), "KL-UCB": klucb.KLUCB(2)}
    >>> study = klucb.compare(policies, [0.9, 0.8], 10_000, seed=0)
    >>> mean, standard_error = study.difference("UCB", "KL-UCB")
    >>> bool(mean[-1] > 10 * standard_error[-1])
    True
    """
    check_names("policies", policies)
    known = {name: arms for name, policy in policies.items() if (arms := labels_of(policy))}
    for name, arms in known.items():
        if arms != known[first := next(iter(known))]:
            raise ValueError(
                f"policies must have the same arms, got {shown(known[first])} for {first!r} "
                f"and {shown(arms)} for {name!r}"
            )
    options = runs, seed, checkpoints, workers, executor, progress, checkpoint_pulls
    schedule = _schedule(delay, batch, plays)
    return Study(_results(policies, problem, horizon, schedule, *options))


def _schedule(delay: int, batch: int, plays: int) -> Schedule:
    delay, batch = whole("delay", delay, 0, MOST_ROUNDS), whole("batch", batch, 1, MOST_ROUNDS)
    return Schedule(delay, batch, whole("plays", plays, 1))


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    """Say in an error which of several policies it is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if name:
            error.args = (f"policies[{name!r}]: {error}",)
        raise


def _results(
    policies: Named,
    problem: Any,
    horizon: float,
    schedule: Schedule,
    runs: int,
    seed: Any,
    checkpoints: Any,
    workers: int | None,
    executor: Any,
    progress: bool | None,
    checkpoint_pulls: bool,
) -> dict[str, Result]:
    problem, horizon = as_problem(problem), whole("horizon", horizon, 1, MOST_ROUNDS)
    runs, seed = whole("runs", runs, 1), entropy(seed)
    times = usual = _times(checkpoints, horizon, None)
    check_memory(f"runs={runs} with {times.size} checkpoints", runs * times.size)
    labels = next(filter(None, map(labels_of, policies.values())), None)
    batches: dict[str, list[tuple[Any, Records]]] = {name: [] for name in policies}
    jobs, so_far = {}, None
    with playing(runs * len(policies), workers, executor, progress) as play:
        for some, drawn in problem._drawn(runs, seed):
            so_far = (batch := drawn._for_arms(labels))._after(so_far)
            changes, arms = so_far._changes(), batch.means.shape[-1]
            times = recorded = usual if changes is None else _times(checkpoints, horizon, changes)
            if some.stop < runs:  # a later batch may be the first to change
                recorded = np.union1d(times, _times(checkpoints, horizon, []))
            each = times.size + arms * (1 + times.size if checkpoint_pulls else 1)
            check_memory(f"runs={runs} with {times.size} checkpoints", len(policies) * runs * each)
            _check_schedule(schedule, arms, horizon)
            for name, player in policies.items():
                with _naming(name):
                    policy, own = unwrapped(player, schedule)
                    check_match(policy, batch, own)
                settings = recorded, seed, own, bool(checkpoint_pulls)
                jobs[name] = RegretJob(copy.deepcopy(policy), batch, *settings, earlier=some.start)
            check_bare_means([job.policy for job in jobs.values()], drawn)
            for name, job in jobs.items():
                batches[name].append((recorded, play(job, len(some))))
    assert so_far
    return {
        name: dataclasses.replace(job, problem=so_far, times=times).result(
            joined([_at(times, *batch) for batch in batches.pop(name)])
        )
        for name, job in jobs.items()
    }


def _check_schedule(schedule: Schedule, arms: int, horizon: int) -> None:
    if schedule.plays > arms:
        raise ValueError(f"plays must be at most the {arms} arms, got {schedule.plays}")
    held = min(schedule.delay + schedule.batch, horizon) * schedule.plays
    check_memory(f"delay={schedule.delay} and batch={schedule.batch}", 3 * held)


def _at(times: NDArray[np.int64], recorded: NDArray[np.int64], records: Records) -> Records:
    """Return the records at only some of their checkpoints."""
    if times.size == recorded.size:
        return records
    kept = np.searchsorted(recorded, times)
    return {name: x if name == "pulls" else x[:, kept] for name, x in records.items()}


def _times(checkpoints: Any, horizon: int, changes: list[int] | None) -> NDArray[np.int64]:
    given = numeric("checkpoints", _DEFAULT_CHECKPOINTS if checkpoints is None else checkpoints)
    if given.ndim == 0:
        count = min(whole("checkpoints", given.item(), 1), horizon)
        check_memory(f"checkpoints={count}", 4 * count)
        marks = [np.geomspace(horizon, 1, count).round()]
        if changes is not None:
            marks += [np.array(changes), np.subtract(changes, 1)]
        if changes is not None and checkpoints is None:  # it is drawn on a linear axis
            marks.append(np.linspace(0, horizon, count + 1)[1:].round())
        rounds = np.minimum(np.concatenate(marks), horizon)
    else:
        rounds = given.astype(np.float64)
        wrong = ~((given >= 1) & (given <= horizon) & (rounds == np.floor(rounds)))
        if given.ndim > 1 or wrong.any():
            found = given[wrong][0].item() if wrong.any() else given.shape
            raise ValueError(f"checkpoints must list whole rounds in [1, {horizon}], got {found!r}")
    return np.union1d(rounds, [horizon]).astype(np.int64)
