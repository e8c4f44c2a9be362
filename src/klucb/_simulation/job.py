"""A simulation's runs, as a task that a thread or another machine can play."""

import dataclasses
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import warn_of_zero
from klucb._policies.contract import handle_of
from klucb._policies.engines.base import Engine
from klucb._simulation.copies import reseeded_copy
from klucb._simulation.problems import Problem
from klucb._simulation.run import ForeignEngine, Run

# A run returns to Python about this often, to notice Ctrl-C and report progress.
_SECONDS_PER_STRETCH = 0.02


class Watch:
    """Carries progress out of a task and a stop into it. Another process gets an inert one."""

    def __init__(self, on_progress: Callable[[], None] | None = None) -> None:
        self.stopped = False
        self.runs: dict[int, float] = {}  # played so far by the task that starts at each run
        self.on_progress = on_progress

    def __reduce__(self) -> tuple[Any, ...]:
        return Watch, ()


def labels_of(policy: Any) -> list[Any] | None:
    """Return the labels that a policy's `arms` attribute gives, if it has one."""
    arms = getattr(policy, "arms", None)
    if isinstance(arms, int | np.integer):
        return list(range(arms))
    return list(arms) if isinstance(arms, Iterable) else None


@dataclasses.dataclass(frozen=True)
class Job:
    """Everything that determines the results."""

    policy: Any
    problem: Problem
    times: NDArray[np.int64]
    seed: int

    def play(self, first: int, last: int, watch: Watch) -> tuple[Floats, NDArray[np.int64]]:
        """Return the regret and the pulls of runs `first` to `last - 1`."""
        horizon, phases = int(self.times[-1]), self.problem._phases()
        ends = [min(start - 1, horizon) for start, _ in phases[1:]] + [horizon]
        gaps = [problem.means.max() - problem.means for _, problem in phases]
        regret = np.empty((last - first, self.times.size))
        pulls = np.empty((last - first, gaps[0].size), np.int64)
        positive = handle_of(self.policy) and self.policy.family._positive
        for row, number in enumerate(range(first, last)):
            seeds = np.random.SeedSequence(self.seed, spawn_key=(number,))
            generator = np.random.PCG64(seeds)
            keys = generator.random_raw(len(phases)).tolist()  # before any policy can use it
            engine = self._engine(gaps[0].size, seeds, generator)
            run = Run(engine, self.times)
            for (_, problem), gap, end, key in zip(phases, gaps, ends, keys, strict=True):
                run.begin_phase(problem._source(key), gap, end)
                over = False
                while not over:
                    if watch.stopped:
                        return regret, pulls
                    over = run.advance(_SECONDS_PER_STRETCH)
                    watch.runs[first] = row + run.played / horizon
                    if watch.on_progress:
                        watch.on_progress()
            regret[row], pulls[row] = run.regret, run.pulls
            if positive and ((engine.sum_array == 0) & (engine.count_array > 0)).any():
                warn_of_zero(3)
        return regret, pulls

    def _engine(
        self, size: int, seeds: np.random.SeedSequence, generator: np.random.BitGenerator
    ) -> Engine:
        policy, handle = self.policy, handle_of(self.policy)
        if not (handle and handle.compiled):
            policy = reseeded_copy(policy, seeds)
            handle = handle_of(policy)
        if engine := handle and handle.fresh_engine(generator):
            return engine
        labels = labels_of(policy) or list(range(size))
        positions = {label: position for position, label in enumerate(labels)}

        def select() -> int:
            arm = policy.select()
            try:
                key = operator.index(arm) if isinstance(arm, np.ndarray) else arm
                return positions[key]
            except (KeyError, TypeError):
                raise ValueError(
                    f"policy.select() must return one of the {size} arms, got {arm!r}"
                ) from None

        return ForeignEngine(size, generator, select, lambda i, x: policy.update(labels[i], x))
