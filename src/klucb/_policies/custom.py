"""A policy from a user's two functions."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.errors import shown
from klucb._arguments.labels import arm_labels
from klucb._arguments.numbers import check_flag
from klucb._policies.base import L, Policy, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.custom import CustomEngine
from klucb._support.state import State, field
from klucb._usercode import sending
from klucb._usercode.jitted import compiled_select, compiled_update, is_jitted
from klucb.families import Family, _from_state, _resolve

_TRIAL_ROUNDS = 500


@built_in(command=None, storable=False)
class CustomPolicy(Policy[L]):
    """A policy of your own, made from two functions and an array of state.

    If numba compiles the functions, the policy is simulated without the GIL.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    select : callable
        `select(state, sums, counts, t, rng)` returns the position of the arm to pull. It is a
        Python function or a numba `njit` one, and it may change `state`. `sums` and `counts` are
        read-only. `t` is the round, as a float that starts at 1. `rng` is the policy's own NumPy
        generator.
    update : callable, optional
        `update(state, position, reward)` changes `state` in place after each reward. The sums and
        counts are kept for you.
    state : ndarray, optional
        The state before the first round: one array, structured if need be. It is copied.
    history : bool, default False
        Whether `select` gets a sixth argument, `rewards`. `rewards[a, :int(counts[a])]` are arm a's
        rewards, oldest first. It is read-only, and is good only during that call.
    family : Family, optional
        Sets the range that rewards must lie in: by default [0, 1].
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.IndexPolicy : Simpler, if each arm's score depends only on its sum, its count and the
        round.
    klucb.Policy : The class to derive from, if your state does not fit in an array.

    Examples
    --------
    >>> import klucb
    >>> def epsilon_greedy(state, sums, counts, t, rng):
    ...     if counts.min() == 0 or rng.random() < 0.1:
    ...         return rng.integers(0, len(counts))
    ...     return (sums / counts).argmax()
    >>> policy = klucb.CustomPolicy(2, epsilon_greedy)
    >>> int(klucb.simulate(policy, [0.9, 0.1], 1000, runs=1, seed=0).pulls.argmax())
    0
    """

    _engine: CustomEngine

    def __init__(
        self,
        arms: int | Iterable[L],
        select: Callable[..., Any],
        update: Callable[..., Any] | None = None,
        *,
        state: NDArray[Any] | None = None,
        history: bool = False,
        family: Family | None = None,
        seed: Any = None,
    ) -> None:
        family, labels = _resolve(family), arm_labels(arms)
        if not isinstance(select, Rules):
            check_flag("history", history)
            select = Rules(select, update, state, len(labels), family, bool(history))
        self._setup(labels, family, seed, {"select": select, "family": family})
        if not select.select_at:  # its Generator takes that lock for itself
            self._generator_lock = None

    @property
    def state(self) -> Any:
        """A copy of the state as it is now, or None if there is none."""
        with self._lock:
            return copy.copy(self._engine.state)

    def _import(self, state: State) -> None:
        settings = state["settings"]
        if isinstance(saved := settings["select"], dict):
            rules = from_pickled(saved, len(state["arms"]), _from_state(settings["family"]))
            state = state | {"settings": settings | {"select": rules}}
        super()._import(state)

    def _calls_python(self) -> bool:
        return bool(self._settings["select"].calls_python)

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        engine: Engine = self._settings["select"].engine(*self._common(size, generator))
        return engine

    def _stand_in(self, engine: Any, size: int) -> Engine:
        common = self._common(size, engine.bit_generator)
        return CustomEngine(*common, self._settings["select"], engine.state, False)

    def _memory(self) -> State:
        if (history := self._engine.history) is None:
            return {"state": self.state}
        rows = zip(history, self._engine.count_array.astype(int), strict=True)
        return {"state": self.state, "history": [row[:count].copy() for row, count in rows]}

    def _recall(self, engine: Any, memory: State) -> None:
        if engine.state is not None:
            engine.state[...] = field(memory, "state", type(engine.state))
        if engine.history is not None:
            engine.set_history(field(memory, "history", list))

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        if "history" in memory:
            rows: list[Any] = [*memory["history"], []]
            memory["history"] = [rows[origin] for origin in origins]
        return memory

    def _check_arms_may_change(self, more: int) -> None:
        super()._check_arms_may_change(more)
        if self._settings["select"].state is not None:
            size = len(self._labels)
            raise ValueError(
                "arms cannot be added to or removed from a CustomPolicy with a state, which may "
                f"know them by position, got {size + more} arms in place of {size}"
            )


class Rules:
    """`select_at` and `update_at` are C addresses, or 0 for a function in Python."""

    def __init__(
        self, select: Any, update: Any, state: Any, size: int, family: Family, history: bool
    ) -> None:
        more = ", rewards" if history else ""
        _check_function("select", select, f"state, sums, counts, t, rng{more}")
        if update is not None:
            _check_function("update", update, "state, position, reward")
        self.select, self.update, self.state = select, update, checked_state(state)
        self._size, self._family, self.history = size, family, history
        layout = None if self.state is None else (self.state.dtype, self.state.shape)
        self._compiled = [
            compiled_select(select, layout, history) if is_jitted(select) else None,
            compiled_update(update, layout) if is_jitted(update) else None,
        ]
        self.select_at, self.update_at = (code.address if code else 0 for code in self._compiled)
        self._globals = sending.compiled_with(*filter(is_jitted, (select, update)))
        self.calls_python = not self.select_at or (update is not None and not self.update_at)

    def engine(self, *common: Any) -> CustomEngine:
        """Return an unplayed engine, given the arguments that every engine starts with."""
        return CustomEngine(*common, self, copy.copy(self.state), True)

    def __repr__(self) -> str:
        return str(getattr(self.select, "__name__", type(self.select).__name__))

    def __call__(self, *arguments: Any) -> Any:
        return self.select(*arguments)

    def __deepcopy__(self, memo: dict[int, Any]) -> Rules:
        twin = Rules.__new__(Rules)
        vars(twin).update(vars(self))
        twin.select, twin.update = (
            x if is_jitted(x) else copy.deepcopy(x, memo) for x in (self.select, self.update)
        )
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        saved = {"select": self.select, "update": self.update, "state": self.state}
        saved["tokens"] = [
            sending.token_of(x) if is_jitted(x) else "" for x in (self.select, self.update)
        ]
        saved["globals"], saved["history"] = self._globals, self.history
        # A short trial shows a global that changed before klucb first saw the machine code, unless
        # the functions have chance of their own.
        if not self.calls_python and (trial := self._trial()) == self._trial():
            saved["trial"] = [self._size, trial]
        return dict, (saved,)

    def _trial(self) -> list[int]:
        """Return the choices on some fixed rewards."""
        engine = self.engine(self._size, self._family, np.random.PCG64(0), False)
        low, high = (
            max(engine.low, min(0, engine.high - 1)),
            min(engine.high, max(1, engine.low + 1)),
        )
        chances, choices = np.random.default_rng(0).random(_TRIAL_ROUNDS), []
        with contextlib.suppress(Exception):  # those rewards may not suit it
            for chance in chances:
                choices.append(arm := engine.choose_one())
                engine.learn_many([arm], [high if chance * (arm % 3 + 2) < 1 else low])
        return choices


def checked_state(state: Any) -> NDArray[Any] | None:
    """Return a packed copy of a user's state."""
    if state is not None and (
        type(state) not in (np.ndarray, np.recarray) or state.dtype.hasobject
    ):
        raise TypeError(
            f"state must be None or one NumPy array with no objects in it, got {shown(state)}"
        )
    return None if state is None else state.copy(order="C")


def _check_function(name: str, function: Any, arguments: str) -> None:
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"{name} must be a function of ({arguments}), got {shown(function)}")


def from_pickled(saved: dict[str, Any], size: int, family: Family) -> Rules:
    """Rebuild rules from the dict that their pickle holds."""
    select, update = map(sending.original, saved["tokens"], (saved["select"], saved["update"]))
    size, trial = saved.get("trial", (size, None))
    rest = saved["state"], size, family, saved.get("history", False)
    rules = Rules(select, update, *rest)
    fault = sending.recompiled_otherwise(saved.get("globals", {}), select, update)
    if not fault and (trial is None or rules._trial() == trial):
        return rules
    refuse = sending.refusal("select and update", fault or f"other choices from {rules!r}")
    return Rules(refuse, refuse, *rest)
