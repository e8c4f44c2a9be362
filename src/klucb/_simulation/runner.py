"""`simulate`: check a job, distribute its runs, and gather the results."""

from __future__ import annotations

import concurrent.futures
import contextlib
import copy
import importlib.util
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, numeric
from klucb._arguments.errors import describe_range
from klucb._arguments.numbers import MOST_ROUNDS, generator_from, whole
from klucb._policies.contract import check_policy, handle_of
from klucb._simulation.job import Job, Watch, labels_of
from klucb._simulation.problems import Problem, as_problem
from klucb._simulation.result import Result
from klucb._support.extras import require
from klucb._version import __version__

_DEFAULT_CHECKPOINTS = 100
_TASKS_PER_WORKER = 16
_EXECUTOR_TASKS = 256
_MOST_WORKERS = 1024


class _TooLargeError(MemoryError, ValueError):
    """The arguments ask for more than the machine has."""


def simulate(
    policy: Any,
    problem: Problem | ArrayLike,
    horizon: float,
    *,
    runs: int = 100,
    seed: Any = None,
    checkpoints: int | ArrayLike | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Result:
    """Play copies of an unplayed policy on a problem, and return their regret.

    Parameters
    ----------
    policy : Policy or object
        One of ours, or any object with `select()` and `update(arm, reward)`.
    problem : problem or array_like
        Such as `Arms` or `RewardTable`. A bare sequence of means is Bernoulli arms.
    horizon : int
        The rounds in a run, at most 2**53. A whole float such as 1e9 will do.
    runs : int, default 100
        How many independent runs.
    seed : optional
        Anything that `numpy.random.default_rng` takes.
    checkpoints : int or array_like, optional
        The rounds at which to record regret, or how many log-spaced ones: by default 100. To
        those are added a `Changing` problem's changes. The horizon is always the last.
    workers : int, optional
        Threads that share the runs: by default one for each core. No result depends on it.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Takes the runs in place of those threads.
    progress : bool, optional
        Whether to show a bar: by default, on long jobs in a terminal or notebook.

    Returns
    -------
    Result
        Each run's regret and pulls.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCB(2), [0.9, 0.8], 1000, runs=5, seed=0)
    >>> result.pulls.sum(axis=1).tolist()
    [1000, 1000, 1000, 1000, 1000]
    """
    problem = as_problem(problem)
    horizon = whole("horizon", horizon, 1, MOST_ROUNDS)
    runs = whole("runs", runs, 1)
    _check_match(policy, problem)
    handle = handle_of(policy)
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor()
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor must be a concurrent.futures executor, got {executor!r}")
    if workers is not None:
        workers = min(whole("workers", workers, 1), _MOST_WORKERS, runs)
    elif handle and handle.compiled and problem._compiled:
        workers = min(_cores(), runs)
    else:
        workers = 1  # Python code gains nothing from threads, and may not expect them
    times = _times(checkpoints, horizon, [start for start, _ in problem._phases()[1:]])
    arms = problem.means.shape[-1]
    _check_memory(f"runs={runs} with {times.size} checkpoints", runs * (times.size + arms))
    job = Job(copy.deepcopy(policy), problem, times, _entropy(seed))

    with _watching(progress, runs) as watch:
        if executor is not None:
            regret, pulls = _distribute(job, runs, executor, _EXECUTOR_TASKS, watch)
        elif workers == 1:
            regret, pulls = job.play(0, runs, watch)
        else:
            with concurrent.futures.ThreadPoolExecutor(workers) as pool:
                regret, pulls = _distribute(job, runs, pool, workers * _TASKS_PER_WORKER, watch)

    described: dict[str, Any] = {"kind": type(policy).__name__}
    if handle:
        described |= {"arms": list(policy.arms), "settings": handle.settings()}
    settings = {
        "policy": described,
        "problem": problem._description(),
        "horizon": horizon,
        "runs": runs,
        "seed": job.seed,
        "rate": problem._rate(),
        "klucb": __version__,
        "numpy": np.__version__,
    }
    return Result(times, regret, pulls, settings)


def _check_match(policy: Any, problem: Problem) -> None:
    check_policy(policy)
    arms, labels = problem.means.shape[-1], labels_of(policy)
    if labels is not None and len(labels) != arms:
        raise ValueError(f"policy must have the problem's {arms} arms, got {len(labels)}")
    if not (handle := handle_of(policy)):
        return
    if policy.t != 1:
        raise ValueError(f"policy must be unplayed, got one at t={policy.t}")
    low, high = policy.family._range
    advice = "low= and high=" if "low" in handle.settings() else "family="
    for _, phase in problem._phases():
        if phase._support and not low <= phase._support[0] <= phase._support[1] <= high:
            raise ValueError(
                f"problem must pay rewards in the policy's range {describe_range(low, high)}, "
                f"got rewards in {describe_range(*phase._support)}; give the policy a {advice}"
            )


def _times(checkpoints: Any, horizon: int, changes: list[int]) -> NDArray[np.int64]:
    given = numeric("checkpoints", _DEFAULT_CHECKPOINTS if checkpoints is None else checkpoints)
    if given.ndim == 0:
        count = min(whole("checkpoints", given.item(), 1), horizon)
        _check_memory(f"checkpoints={count}", 4 * count)
        marks = [np.geomspace(horizon, 1, count).round(), changes, np.subtract(changes, 1)]
        rounds = np.minimum(np.concatenate(marks), horizon)
    else:
        rounds = given.astype(np.float64)
        wrong = ~((given >= 1) & (given <= horizon) & (rounds == np.floor(rounds)))
        if given.ndim > 1 or wrong.any():
            found = given[wrong][0].item() if wrong.any() else given.shape
            raise ValueError(f"checkpoints must list whole rounds in [1, {horizon}], got {found!r}")
    return np.union1d(rounds, [horizon]).astype(np.int64)


def _check_memory(arguments: str, numbers: int) -> None:
    try:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        memory = 2**40  # where there is no sysconf, an allocation that is too large fails at once
    if 8 * numbers > 0.8 * memory:
        raise _TooLargeError(
            f"results must fit in memory ({memory / 2**30:.0f} GiB), "
            f"got {arguments}, which need {8 * numbers // 2**30} GiB"
        )


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _entropy(seed: Any) -> int:
    """Return one integer that gives the same results as `seed`."""
    if isinstance(seed, int | np.integer):
        return whole("seed", seed, 0)
    return int.from_bytes(generator_from(seed).bytes(16), "little")


@contextlib.contextmanager
def _watching(progress: bool | None, runs: int) -> Iterator[Watch]:
    """Yield a watch that draws a progress bar, if one is wanted."""
    shown = progress
    if progress is None:
        interactive = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        shown = bool(interactive and importlib.util.find_spec("tqdm"))
    if not shown:
        yield Watch()
        return
    layout = "{percentage:3.0f}%|{bar}| {n:.1f}/{total} runs [{elapsed}<{remaining}]"
    tqdm = require("tqdm.auto", "progress").tqdm
    with tqdm(
        total=runs, delay=0 if progress else 1, leave=bool(progress), bar_format=layout
    ) as bar:
        watch = Watch(lambda: bar.update(sum(watch.runs.copy().values()) - bar.n))
        yield watch


def _distribute(
    job: Job, runs: int, executor: concurrent.futures.Executor, tasks: int, watch: Watch
) -> tuple[Floats, NDArray[np.int64]]:
    regret = np.empty((runs, job.times.size))
    pulls = np.empty((runs, job.problem.means.shape[-1]), np.int64)
    tasks = min(tasks, runs)
    redraw, watch.on_progress = watch.on_progress, None  # only this thread draws
    pending = {}
    try:
        for first, last in itertools.pairwise(runs * i // tasks for i in range(tasks + 1)):
            pending[executor.submit(job.play, first, last, watch)] = slice(first, last)
        while pending:
            # With no timeout, Ctrl-C could not end the wait on every platform.
            done, _ = concurrent.futures.wait(pending, 0.1, concurrent.futures.FIRST_EXCEPTION)
            if any(future.cancelled() for future in pending):  # `wait` may never hear of those
                raise concurrent.futures.CancelledError("the executor cancelled some of the runs")
            for future in done:
                rows = pending.pop(future)
                regret[rows], pulls[rows] = future.result()
                watch.runs[rows.start] = rows.stop - rows.start
            if redraw:
                redraw()
    finally:
        watch.stopped = True
        for future in pending:
            future.cancel()
    return regret, pulls
