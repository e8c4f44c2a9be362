"""All that the rest of klucb may ask of a policy, beyond its public members.

The simulator, experiments, replay, storage and the adapters use only this module.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._policies import registry
from klucb._policies.abilities import Recent, Search
from klucb._policies.abilities import Stopping as Stopping
from klucb._policies.base import Policy
from klucb._policies.batches import Batches
from klucb._policies.engines.base import Engine
from klucb._policies.engines.planner import Planner
from klucb._policies.engines.stopping import Referee as Referee
from klucb._support.state import State
from klucb._usercode.seeding import reseed

KINDS: dict[str, type[Policy]] = {
    name: kind for name, kind in vars(registry).items() if isinstance(kind, type)
}
# Those that plain data describes wholly, and those that the command line offers.
STORABLE = {name: kind for name, kind in KINDS.items() if kind._storable}
COMMANDS = {kind._command: kind for kind in KINDS.values() if kind._command}


class Handle:
    """A hold on one policy. Keep `lock` to make several calls, public ones too, one step.

    `choice` names the method by which it is to choose.
    """

    def __init__(self, policy: Policy, choice: str = "select") -> None:
        self._policy, self._choice = policy, choice
        self.lock = policy._lock
        self.reward_range = policy._engine.low, policy._engine.high

    @property
    def positions(self) -> Mapping[Label, int]:
        """Each arm's place in `arms`."""
        return self._policy._positions

    @property
    def compiled(self) -> bool:
        """Whether playing it runs none of a user's Python."""
        policy = self._policy
        return type(policy) is policy._kind and not (policy._calls_python() or self.overridden)

    @property
    def engine_stops(self) -> bool:
        """Whether the policy has `done`, and that is its engine's."""
        return isinstance(self._policy, Search) and not self._policy._overrides("done")

    @property
    def forgets(self) -> bool:
        """Whether it plays by its recent rewards alone."""
        return isinstance(self._policy, Recent)

    @property
    def stopped_at(self) -> float | None:
        """The delta, if the policy is a search for the best arm that has stopped with a proof."""
        return self._policy._stopped_at()

    @property
    def added(self) -> int:
        """How many arms the policy has gained since its first reward."""
        return self._policy._engine.added

    @property
    def removed(self) -> int:
        """How many arms the policy has lost."""
        return self._policy._engine.removed

    @removed.setter
    def removed(self, count: int) -> None:
        self._policy._engine.removed = count

    def totals(self) -> tuple[Floats, Floats]:
        """Return copies of the sums and counts over all rounds, even if the policy forgets."""
        with self.lock:
            return self._policy._engine.sum_array.copy(), self._policy._engine.count_array.copy()

    def batches(self) -> Batches:
        """Return what shares out the policy's pulls while rewards are pending."""
        return Batches(self._policy)

    def planner(self, engine: Engine) -> Planner:
        """Return the same for a `fresh_engine`, by position."""
        return Planner(engine, self._policy._stand_in)

    def fresh_engine(self, generator: np.random.BitGenerator, *, adopt: bool) -> Engine:
        """Return an unplayed engine that plays as the policy does, unless that is `overridden`.

        If `adopt`, the policy takes that engine for its own, as it must unless it is `compiled`.
        """
        policy = self._policy
        engine = policy._build(len(policy._labels), generator)
        engine.removed = self.removed
        if adopt:
            policy._install(policy._labels, engine)
            policy._arms_fixed = True  # the run would go on with the old ones
        return engine

    def endless(self, engine: Engine) -> Engine:
        """Return an unplayed engine as it is, or for a search of ours, one that never stops."""
        searches = isinstance(self._policy, Search) and type(engine) is type(self._policy._engine)
        return self._policy._stand_in(engine, engine.size) if searches else engine

    def copier(self, generator: np.random.BitGenerator) -> Callable[[], Engine]:
        """Return a function that gives engines in the state that a `compiled` policy has now."""
        with self.lock:
            policy = copy.deepcopy(self._policy)
        places, memory = np.arange(len(policy._labels)), policy._memory()
        return functools.partial(policy._rebuilt, places, memory, generator)

    def own_engine(self) -> Engine | None:
        """Return the policy's very engine if it is `compiled`, to be played without its lock."""
        return self._policy._engine if self.compiled else None

    def settings(self) -> State:
        """Return the constructor's keywords as plain data. A function gives its name."""
        return {k: repr(v) if callable(v) else v for k, v in self._policy._plain_settings().items()}

    def state(self) -> State:
        """Return the whole state as plain data."""
        return self._policy._export()

    @property
    def overridden(self) -> bool:
        """Whether a user's methods choose or learn in place of the engine."""
        return self._policy._chooses_in_python or self._policy._overrides(self._choice, "update")


def handle_of(policy: Any, choice: str = "select") -> Handle | None:
    """Return a hold on a policy of ours, or None for any other object."""
    ours = isinstance(policy, Policy) and hasattr(policy, "_engine")
    return Handle(policy, choice) if ours else None


def restore(kind: type[Policy], state: State) -> Policy:
    """Rebuild a policy from what `Handle.state` gave."""
    policy = kind.__new__(kind)
    policy._import(state)
    return policy


def check_policy(policy: Any, choice: str = "select") -> None:
    """Refuse an object that cannot play."""
    playable = all(callable(getattr(policy, name, None)) for name in (choice, "update"))
    if not playable or isinstance(policy, type):
        raise TypeError(
            f"policy must be an object with {choice}() and update(arm, reward), got {policy!r}"
        )


@reseed.register(Policy)
def _(policy: Policy, seeds: np.random.SeedSequence) -> None:
    if handle_of(policy):
        policy._reseed(np.random.PCG64(seeds.spawn(1)[0]))
