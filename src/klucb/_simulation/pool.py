"""Sharing jobs' runs among threads or an executor, with a progress bar."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import importlib.util
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from klucb._arguments.numbers import generator_from, whole
from klucb._simulation.job import Job, Records, Watch
from klucb._support.extras import require

_TASKS_PER_WORKER = 16
_EXECUTOR_TASKS = 256
_MOST_WORKERS = 1024


class _TooLargeError(MemoryError, ValueError):
    """The arguments ask for more than the machine has."""


def check_memory(arguments: str, numbers: int) -> None:
    """Refuse results of more numbers than the machine can hold."""
    try:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        memory = 2**40  # where there is no sysconf, an allocation that is too large fails at once
    if 8 * numbers > 0.8 * memory:
        raise _TooLargeError(
            f"results must fit in memory ({memory / 2**30:.0f} GiB), "
            f"got {arguments}, which need {8 * numbers // 2**30} GiB"
        )


def entropy(seed: Any) -> int:
    """Return one integer that gives the same results as `seed`."""
    if isinstance(seed, int | np.integer):
        return whole("seed", seed, 0)
    return int.from_bytes(generator_from(seed).bytes(16), "little")


@contextlib.contextmanager
def playing(
    runs: int, workers: int | None, executor: Any, progress: bool | None
) -> Iterator[Callable[[Job, int], Records]]:
    """Yield a function that plays some runs of a job. There will be so many `runs` in all."""
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor must be a concurrent.futures executor, got {executor!r}")
    if workers is not None:
        workers = min(whole("workers", workers, 1), _MOST_WORKERS)
    played = 0

    def play(job: Job, some: int) -> Records:
        nonlocal played
        watch = Watch()
        if bar is not None:
            watch.on_progress = functools.partial(_draw, bar, watch, played)
        played += some
        # Python code gains nothing from threads, and may not expect them.
        threads = min(workers or (_cores() if job.compiled else 1), some)
        if executor is not None:
            return _distribute(job.to_send(), some, executor, _EXECUTOR_TASKS, watch)
        if threads == 1:
            return job.play(0, some, watch)
        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            return _distribute(job, some, pool, threads * _TASKS_PER_WORKER, watch)

    with _bar(progress, runs) as bar:
        yield play


def joined(batches: Sequence[Records]) -> Records:
    """Return the records of several batches of runs as one."""
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextlib.contextmanager
def _bar(progress: bool | None, runs: int) -> Iterator[Any]:
    """Yield a progress bar, or None if none is wanted."""
    shown = progress
    if progress is None:
        interactive = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        shown = bool(interactive and importlib.util.find_spec("tqdm"))
    if not shown:
        yield None
        return
    layout = "{percentage:3.0f}%|{bar}| {n:.1f}/{total} runs [{elapsed}<{remaining}]"
    tqdm = require("tqdm.auto", "progress").tqdm
    with tqdm(
        total=runs, delay=0 if progress else 1, leave=bool(progress), bar_format=layout
    ) as bar:
        yield bar


def _draw(bar: Any, watch: Watch, earlier: int) -> None:
    bar.update(earlier + sum(watch.runs.copy().values()) - bar.n)


def _distribute(
    job: Job, runs: int, executor: concurrent.futures.Executor, tasks: int, watch: Watch
) -> Records:
    records, tasks = job.blank(runs), min(tasks, runs)
    redraw, watch.on_progress = watch.on_progress, None  # only this thread draws
    pending = {}
    try:
        for first, last in itertools.pairwise(runs * i // tasks for i in range(tasks + 1)):
            pending[executor.submit(job.play, first, last, watch)] = slice(first, last)
        while pending:
            if isinstance(next(iter(pending)), concurrent.futures.Future):
                # With no timeout, Ctrl-C could not end the wait on every platform.
                concurrent.futures.wait(pending, 0.1, concurrent.futures.FIRST_EXCEPTION)
            else:  # Dask's own: its `get_executor` fails if a worker dies while it is being read
                time.sleep(0.01)
            if any(future.cancelled() for future in pending):  # `wait` may never hear of those
                raise concurrent.futures.CancelledError("the executor cancelled some of the runs")
            for future in [future for future in pending if future.done()]:
                rows = pending.pop(future)
                for name, array in future.result().items():
                    records[name][rows] = array
                watch.runs[rows.start] = rows.stop - rows.start
            if redraw:
                redraw()
    finally:
        watch.stopped = True
        for future in pending:
            future.cancel()
    return records
