"""From what a user gave as a policy to the engine that plays one run."""

import collections
import dataclasses
import inspect
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from klucb._arguments.errors import describe_range, shown
from klucb._policies.contract import Handle, check_policy, handle_of
from klucb._policies.engines.base import Engine
from klucb._simulation.play.feedback import Feedback
from klucb._simulation.play.run import ForeignEngine
from klucb._simulation.problem.base import Problem
from klucb._simulation.problem.prior import Prior
from klucb._simulation.problem.sampled import Distributions


@dataclasses.dataclass(frozen=True)
class Schedule:
    """When a policy chooses and learns. If it `assigns`, it does so as an `Experiment` would."""

    delay: int = 0
    batch: int = 1
    plays: int = 1
    assigns: bool = False

    @property
    def prompt(self) -> bool:
        """Whether each round is one pull, whose reward comes at once."""
        return (self.delay, self.batch, self.plays) == (0, 1, 1)

    @property
    def choice(self) -> str:
        """The name of the method by which the policy chooses."""
        return "select" if self.plays == 1 else "select_top"

    def feedback(self, policy: Any, engine: Engine, horizon: int) -> Feedback | None:
        """Return what carries a run's rewards to its engine, unless they go straight there."""
        if self.prompt:
            return None
        plans = self.assigns and not isinstance(engine, ForeignEngine)
        planner = Handle(policy).planner(engine) if plans else None
        return Feedback(engine, planner, self.delay, self.batch, self.plays, horizon)


def unwrapped(player: Any, schedule: Schedule) -> tuple[Any, Schedule]:
    """Return a policy as it is, or an experiment's policy with a schedule that assigns."""
    if isinstance(player, type) or not hasattr(type(player), "_simulated"):
        return player, schedule
    if schedule.plays > 1:
        raise TypeError(
            f"plays must be 1 for an Experiment, which has no select_top, got {schedule.plays}"
        )
    return player._simulated(), dataclasses.replace(schedule, assigns=True)


def labels_of(policy: Any) -> list[Any] | None:
    """Return the labels that a policy's `arms` attribute gives, if it has one."""
    arms = getattr(policy, "arms", None)
    if isinstance(arms, int | np.integer):
        return list(range(arms))
    return list(arms) if isinstance(arms, Iterable) else None


def positions_of(policy: Any, size: int) -> Callable[[str, Any], int]:
    """Return a function that finds the position of an arm, which a member of the policy gave."""
    positions = {label: i for i, label in enumerate(labels_of(policy) or range(size))}

    def position(member: str, arm: Any) -> int:
        try:
            return positions[operator.index(arm) if isinstance(arm, np.ndarray) else arm]
        except (KeyError, TypeError):
            raise ValueError(
                f"policy.{member} must return one of the {size} arms, got {arm!r}"
            ) from None

    return position


def check_bare_means(policies: Iterable[Any], problem: Problem) -> None:
    """Refuse means with no family if every policy was given the same kind of unbounded one."""
    families = []
    for policy in policies:
        handle = handle_of(policy)
        if not (handle and "family" in handle.settings() and policy.family.range[1] == math.inf):
            return
        families.append(policy.family)
    if len(set(map(type, families))) == 1 and any(part._bare for part in problem._parts()):
        kind = "Prior" if isinstance(problem, Prior) else "Arms"
        raise ValueError(
            f"problem must say what its arms pay, got bare means for a policy in {families[0]!r}: "
            f"write klucb.{kind}(means, family=klucb.{families[0]!r}) for such rewards, or "
            f"klucb.{kind}(means, family=klucb.Bernoulli()) for rewards of 0 and 1"
        )


def check_match(policy: Any, problem: Problem, schedule: Schedule) -> None:
    """Refuse a policy that cannot play this problem from its start."""
    plays = schedule.plays
    if plays > 1 and not callable(getattr(policy, "select_top", None)):
        raise TypeError(f"policy must have select_top(k) for plays={plays}, got {shown(policy)}")
    check_policy(policy, schedule.choice)
    arms, labels = problem.means.shape[-1], labels_of(policy)
    if labels is not None and len(labels) != arms:
        raise ValueError(f"policy must have the problem's {arms} arms, got {len(labels)}")
    if not handle_of(policy):
        return
    if policy.t != 1:
        raise ValueError(f"policy must be unplayed, got one at t={policy.t}")
    low, high = policy.family.range
    for phase in problem._parts():
        if phase._support and not low <= phase._support[0] <= phase._support[1] <= high:
            raise ValueError(
                f"problem must pay rewards in the policy's range {describe_range(low, high)}, "
                f"got rewards in {describe_range(*phase._support)}; {_widening(policy)}"
                + (", or give the problem a clip=" if isinstance(phase, Distributions) else "")
            )


def _widening(policy: Any) -> str:
    """Say how to get a policy for a wider range."""
    keywords = inspect.signature(type(policy).__init__).parameters
    if "low" in keywords:
        return "give the policy a low= and high="
    if "family" in keywords:
        return "give the policy a family="
    return "use a policy that takes family="


def by_calls(
    policy: Any, size: int, generator: Any, schedule: Schedule, horizon: int, *, stops: bool
) -> Engine:
    """Return an engine that calls a policy's own methods."""
    labels, position = labels_of(policy) or range(size), positions_of(policy, size)
    pending: collections.Counter[Any] = collections.Counter()

    def select_top(k: int) -> list[int]:
        slate = policy.select_top(k)
        arms = slate if isinstance(slate, Iterable) else ()
        positions = [position("select_top()", arm) for arm in arms]
        if not len(positions) == len(set(positions)) == k:
            raise ValueError(f"policy.select_top({k}) must return {k} distinct arms, got {slate!r}")
        return positions

    def assigned() -> Iterator[int]:
        handle = Handle(policy)
        batches = handle.batches()
        for start in range(0, horizon, schedule.batch):
            with handle.lock:
                positions = batches.plan(pending, min(schedule.batch, horizon - start)).tolist()
            pending.update(labels[arm] for arm in positions)
            yield from positions

    def update(arm: int, reward: float) -> bool:
        if schedule.assigns:
            pending[labels[arm]] -= 1
        policy.update(labels[arm], reward)
        return stops and policy.done

    def select() -> int:
        return position("select()", policy.select())

    choose = assigned().__next__ if schedule.assigns else select
    engine = ForeignEngine(size, generator, choose, select_top, update)
    engine.done = stops and policy.done
    return engine
