"""A simulation's runs, as a task that a thread or another machine can play."""

import copy
import dataclasses
import functools
import hashlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from klucb._policies.contract import Handle, handle_of
from klucb._policies.engines.base import Engine
from klucb._simulation.play.run import Run
from klucb._simulation.players import Schedule, by_calls
from klucb._simulation.problem.base import Problem
from klucb._usercode.copies import reseeded_copy
from klucb._usercode.seeding import set_stream
from klucb._usercode.sending import Origin

Records = dict[str, NDArray[Any]]  # each has a row for each run

# A run returns to Python about this often, to notice Ctrl-C and report progress.
_SECONDS_PER_STRETCH = 0.02
_SPAWNS = 2**32 - 1  # no other stream has this key


class Watch:
    """Carries progress out of a task and a stop into it. Another process gets an inert one."""

    def __init__(self, on_progress: Callable[[], None] | None = None) -> None:
        self.stopped = False
        self.runs: dict[int, float] = {}  # played so far by the task that starts at each run
        self.on_progress = on_progress

    def report(self, first: int, runs: float) -> None:
        """Note how many runs a task has played."""
        self.runs[first] = runs
        if self.on_progress:
            self.on_progress()

    def __reduce__(self) -> tuple[Any, ...]:
        return Watch, ()


def _start_stream(generator: np.random.PCG64, seed: int, run: int) -> None:
    """Give a generator one run's own stream. A `SeedSequence` takes as long as a short run does."""
    digest = hashlib.blake2b(b"%x %x" % (seed, run), digest_size=32).digest()
    set_stream(generator, int.from_bytes(digest[:16]), int.from_bytes(digest[16:]))


@dataclasses.dataclass(frozen=True)
class Job:
    """Everything that determines the results. Subclasses say what to keep of each run."""

    policy: Any
    problem: Problem
    times: NDArray[np.int64]
    seed: int
    schedule: Schedule
    earlier: int = dataclasses.field(default=0, kw_only=True)  # the runs of earlier batches
    origin: Origin | None = dataclasses.field(default=None, kw_only=True)  # if it is being sent

    stops: ClassVar[bool] = False  # when the engine is done
    policy_stops: ClassVar[bool] = False  # and that is for the policy to say

    def blank(self, runs: int) -> Records:
        """Return the arrays for so many runs."""
        raise NotImplementedError

    def record(self, records: Records, row: int, policy: Any) -> None:
        """Keep what a finished run has besides its pulls and its regret."""

    @property
    def compiled(self) -> bool:
        """Whether its runs are played without the GIL."""
        handle = self._played_by_engine(self.policy)
        return bool(handle and handle.compiled and self.problem._compiled)

    def to_send(self) -> "Job":
        """Return the job for an executor, which may run a user's Python in another process."""
        if self.compiled and not any(part._has_code for part in self.problem._parts()):
            return self
        return dataclasses.replace(self, origin=Origin((self.policy, self.problem)))

    def _played_by_engine(self, policy: Any) -> Handle | None:
        """Return a hold on a policy, unless its own methods have to be called."""
        handle = handle_of(policy, self.schedule.choice)
        suffices = (
            handle and not handle.overridden and (handle.engine_stops or not self.policy_stops)
        )
        return handle if suffices else None

    def play(self, first: int, last: int, watch: Watch) -> Records:
        """Return the records of runs `first` to `last - 1`."""
        if self.origin is None:
            return self._play(first, last, watch)
        with self.origin.watching((self.policy, self.problem)):
            return self._play(first, last, watch)

    def _play(self, first: int, last: int, watch: Watch) -> Records:
        horizon, records = int(self.times[-1]), self.blank(last - first)
        handle = handle_of(self.policy)
        # The answer is read from a policy that has taken the run's engine for its own.
        template = copy.deepcopy(self.policy) if handle and self.policy_stops else self.policy
        generator, player = np.random.PCG64(0), self._player(template)
        spawns = not (handle and handle.compiled)
        nothing = [None] * (last - first)
        regrets, histories = (records.get(x, nothing) for x in ("regret", "checkpoint_pulls"))
        times, stops, prompt = self.times, self.stops, self.schedule.prompt
        for runs, course in self.problem._courses(range(first, last), horizon, self.schedule.plays):
            for number in range(self.earlier + runs.start, self.earlier + runs.stop):
                place = number - self.earlier - first
                if spawns:  # a user's Python may spawn from it, which its state does not govern
                    generator = np.random.PCG64([self.seed, number, _SPAWNS])
                _start_stream(generator, self.seed, number)
                course.draw(first + place - runs.start, generator)  # before any policy can use it
                policy, engine = player(number, generator)
                feedback = None if prompt else self.schedule.feedback(policy, engine, horizon)
                run = Run(engine, times, histories[place], stops, feedback, regrets[place])
                run.follow(course)
                while not (watch.stopped or run.advance(_SECONDS_PER_STRETCH)):
                    watch.report(first, place + run.played / horizon)
                if watch.stopped:
                    return records
                watch.report(first, place + 1)
                records["pulls"][place] = run.pulls
                self.record(records, place, policy)
        return records

    def _player(self, policy: Any) -> Callable[[int, np.random.BitGenerator], tuple[Any, Engine]]:
        """Return a function that gives a run's engine, and the policy that it plays for."""
        if (handle := self._played_by_engine(policy)) and handle.compiled:
            adopt = self.policy_stops
            return lambda _, generator: (policy, handle.fresh_engine(generator, adopt=adopt))
        return functools.partial(self._copied, policy)

    def _copied(
        self, policy: Any, number: int, generator: np.random.BitGenerator
    ) -> tuple[Any, Engine]:
        policy = reseeded_copy(policy, np.random.SeedSequence(self.seed, spawn_key=(number,)))
        if handle := self._played_by_engine(policy):
            return policy, handle.fresh_engine(generator, adopt=True)
        size, horizon = self.problem.means.shape[-1], int(self.times[-1])
        stops = self.policy_stops
        return policy, by_calls(policy, size, generator, self.schedule, horizon, stops=stops)
