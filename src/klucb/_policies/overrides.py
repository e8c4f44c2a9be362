"""A subclass's methods: refusing one that nothing calls, and marking its `update`.

The mark tells whether a user's `update` is what called `update_many`, as one that delays might.
Those rewards have been through the override already, and must not go through it again. A policy's
`_updating` has an entry for each thread that is inside its override: True, or False until the
override that `update_many` called has marked itself.
"""

import functools
import inspect
import weakref
from threading import get_ident
from typing import Any

from klucb._policies.calls import PolicyCore
from klucb._usercode.surroundings import members_of, names_in

_MARKED: weakref.WeakSet[Any] = weakref.WeakSet()


def check_threshold(subclass: type, kind: type) -> None:
    """Refuse a method like `ThresholdPolicy`'s in a subclass that would ignore it."""
    method = getattr(subclass, "threshold", None)
    if not inspect.isfunction(method) or hasattr(kind, "threshold"):
        return
    own = (x for base in subclass.__mro__ if base not in kind.__mro__ for x in _methods(base))
    is_called = "threshold" in names_in(own, "LOAD_ATTR")
    if len(inspect.signature(method).parameters) > 1 and not is_called:
        raise TypeError(
            f"{kind.__name__} never calls a threshold method, got one in {subclass.__name__}: "
            "derive that from klucb.ThresholdPolicy"
        )


def _methods(kind: type) -> list[Any]:
    return [inspect.unwrap(x) for x in members_of(kind).values() if inspect.isfunction(x)]


def mark_update(kind: Any) -> None:
    """Make a subclass's `update` mark itself, whether a policy's class or a mixin gave it."""
    owner = next(base for base in kind.__mro__ if "update" in vars(base))
    override = vars(owner)["update"]
    if not inspect.isfunction(override) or override in _MARKED:
        return
    if issubclass(owner, PolicyCore):
        kind = owner

    def inherited(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return super(kind, self).update(*arguments, **keywords)

    call = override if owner is kind else inherited

    @functools.wraps(override)
    def update(self: PolicyCore, *arguments: Any, **keywords: Any) -> Any:
        threads, thread = self._updating, get_ident()
        before = threads.get(thread)
        try:
            threads[thread] = True
            return call(self, *arguments, **keywords)
        finally:
            if before is None:
                threads.pop(thread, None)
            else:
                threads[thread] = before

    _MARKED.add(update)
    kind.update = update


def is_updating(policy: PolicyCore) -> bool:
    """Say whether this thread is inside the policy's overriding `update`."""
    marked = policy._updating.get(get_ident())
    if marked is False:
        raise TypeError(
            "update must be a method in the body of a class if it calls update_many, "
            f"got {policy.update!r}"
        )
    return bool(marked)


def update_each(policy: PolicyCore, labels: list[Any], rewards: list[float]) -> None:
    """Give each reward to the policy's overriding `update`."""
    try:
        policy._updating[get_ident()] = False
        for arm, reward in zip(labels, rewards, strict=True):
            policy.update(arm, reward)
    finally:
        policy._updating.pop(get_ident(), None)
