"""What all policies share, and the hooks by which each kind differs."""

from __future__ import annotations

import contextlib
import copyreg
import inspect
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, within
from klucb._arguments.labelled import without_labels
from klucb._arguments.labels import Label, arm_labels, labelled_rewards, plain_label
from klucb._arguments.numbers import MOST_ROUNDS, generator_from, whole
from klucb._indices.totals import arm_totals, means_of
from klucb._policies.calls import PolicyCore
from klucb._policies.engines.base import LARGEST_REWARD, Engine
from klucb._policies.overrides import check_threshold, is_updating, mark_update, update_each
from klucb._support.naming import public
from klucb._support.state import (
    State,
    check_header,
    export_generator,
    field,
    header,
    import_generator,
    numbers,
)
from klucb.families import Family, _from_state, _resolve

# The type of a policy's labels. A count of arms gives int, and a bare `Policy` allows any.
if TYPE_CHECKING:
    import typing_extensions

    L = typing_extensions.TypeVar("L", bound=Label, covariant=True, default=int)
    AnyL = typing_extensions.TypeVar("AnyL", bound=Label, covariant=True, default=Any)
else:
    L = AnyL = TypeVar("L", bound=Label, covariant=True)

Ties = Literal["random", "first"]
_T = TypeVar("_T")
_Class = TypeVar("_Class", bound=type["Policy"])


def built_in(
    *, command: str | None, storable: bool = True, draws: bool = False
) -> Callable[[_Class], _Class]:
    """Mark a class as a public kind of ours, with its name on the command line if it has one.

    `draws` says that it chooses at random, and not only to break a tie.
    """

    def mark(kind: _Class) -> _Class:
        kind._kind, kind._command, kind._storable, kind._draws = kind, command, storable, draws
        return public(kind)

    return mark


def _slots(kind: type) -> dict[str, Any]:
    """Return the descriptors of the `__slots__` that a user's classes add."""
    own = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    return {k: v for names in own for k, v in names.items() if inspect.ismemberdescriptor(v)}


@built_in(command=None, storable=False)
class Policy(PolicyCore, Generic[AnyL]):
    """The base of all policies. Threads may share a policy.

    A direct subclass defines `select`, and inherits the counts and sums that `update` keeps.

    Parameters
    ----------
    arms : int or iterable of str or int, optional
        A count K, for the labels 0 to K - 1, or the labels. A subclass that keeps its own
        records may leave it out.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCBPlus : A built-in policy to start with.
    klucb.IndexPolicy : For an index of your own, with no subclass.
    klucb.CustomPolicy : For any rule of your own, which numba can compile.

    Examples
    --------
    >>> import klucb
    >>> class InTurn(klucb.Policy):
    ...     def select(self):
    ...         return self.arms[int(self.counts.argmin())]
    >>> klucb.simulate(InTurn(2), [0.9, 0.1], 10, runs=1).pulls
    array([[5, 5]])
    """

    _kind: ClassVar[type[Policy]]  # the built-in class that this one is, or derives from
    _command: ClassVar[str | None]
    _storable: ClassVar[bool]
    _draws: ClassVar[bool]

    _settings: dict[str, Any]  # the constructor's keywords, less the seed
    _family: Family
    _generator: np.random.BitGenerator

    def __init__(
        self,
        arms: int | Iterable[AnyL] | None = None,
        *,
        family: Family | None = None,
        seed: Any = None,
    ) -> None:
        if arms is not None:
            family = _resolve(family)
            self._setup(arms, family, seed, {"family": family})

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        mark_update(cls)

    def _setup(
        self, arms: int | Iterable[Label], family: Family, seed: Any, settings: dict[str, Any]
    ) -> None:
        labels = arm_labels(arms)
        mark_update(type(self))  # it may have been assigned since the class was made
        if settings.get("ties", "random") not in ("random", "first"):
            raise ValueError(f"ties must be 'random' or 'first', got {settings['ties']!r}")
        generator = generator_from(seed).bit_generator
        self._family, self._settings, self._generator = family, settings, generator
        shared = np.random.Generator | np.random.BitGenerator | np.random.RandomState
        self._generator_lock = generator.lock if isinstance(seed, shared) else None
        self._chooses_in_python = self._kind is Policy or self._overrides("indices")
        check_threshold(type(self), self._kind)
        self._install(labels, self._build(len(labels), generator))

    def _overrides(self, *methods: str) -> bool:
        """Say whether a user has replaced any of these methods, of those that our kind has."""
        return any(
            name in vars(self) or getattr(type(self), name) is not getattr(self._kind, name)
            for name in methods
            if hasattr(self._kind, name)
        )

    # The hooks. A kind must give `_build`, and the next three if it keeps more than totals.

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        """Return an unplayed engine."""
        return Engine(*self._common(size, generator))

    def _memory(self) -> State:
        """Return what the engine holds beyond its totals, as plain data."""
        return {}

    def _recall(self, engine: Any, memory: State) -> None:
        """Check `memory`, and give it to an engine that has its totals."""

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        """Return `memory` for arms that had these positions, -1 being a new arm."""
        return memory

    def _stand_in(self, engine: Engine, size: int) -> Engine:
        """Return an engine that plans batches for one of ours, from so many arms' totals alone."""
        return self._build(size, engine.bit_generator)

    def _stopped_at(self) -> float | None:
        """Return the delta at which it has proved one arm the best, if it now pulls only that."""
        return None

    def _calls_python(self) -> bool:
        """Say whether the engine runs a user's Python."""
        return not self._storable

    def _chooser(self) -> Engine:
        """Return the engine that `select` asks, if `_chooses_in_python`."""
        raise NotImplementedError(
            f"{type(self).__name__} must define select(), or derive from a policy such as KLUCB"
        )

    def _common(self, size: int, generator: np.random.BitGenerator) -> tuple[Any, ...]:
        """Return the arguments that every engine starts with."""
        return size, self._family, generator, self._settings.get("ties") == "first"

    @contextlib.contextmanager
    def _drawing(self) -> Iterator[None]:
        with self._lock, self._generator_lock or contextlib.nullcontext():
            yield

    def _choosing(self, choose: Callable[..., _T], *arguments: Any) -> _T:
        """Return `choose(*arguments)`, during which a user's code cannot change the arms."""
        with self._lock:
            fixed = self._arms_fixed
            try:
                self._arms_fixed = True
                return choose(*arguments)
            finally:
                self._arms_fixed = fixed

    if TYPE_CHECKING:

        def select(self, among: Iterable[Label] | None = None) -> AnyL:
            """Return the label of the arm to pull next, from `among` if that is given."""

    @property
    def arms(self) -> tuple[AnyL, ...]:
        """The labels."""
        return self._labels  # type: ignore[return-value]

    @property
    def family(self) -> Family:
        """The family, whose range the rewards must lie in."""
        self._engine  # noqa: B018 (it says why, if there is no family)
        return self._family

    @property
    def counts(self) -> Floats:
        """A copy of each arm's pulls, in the order of `arms`."""
        with self._lock:
            return self._engine.count_array.copy()

    @property
    def sums(self) -> Floats:
        """A copy of each arm's total reward, in the order of `arms`."""
        with self._lock:
            return self._engine.sum_array.copy()

    @property
    def t(self) -> float:
        """The round about to be played: an int, unless fractional counts were added."""
        with self._lock:
            t = self._engine.t
        return int(t) if t.is_integer() else t

    def update_many(self, arms: Iterable[Label], rewards: ArrayLike) -> None:
        """Record rewards as `update` would one by one. If any is refused, none is recorded.

        Parameters
        ----------
        arms : iterable of str or int
            The label of each pull.
        rewards : array_like
            The reward of each pull.

        See Also
        --------
        klucb.Policy.update : Record one reward.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
        >>> policy.update_many(["red", "blue", "red"], [1, 0, 1])
        >>> policy.sums
        array([2., 0.])
        """
        if self._learn_plain(*without_labels(arms, rewards)):
            return
        labels, values = labelled_rewards(arms, rewards)
        if (
            self._overrides("update")
            and not self._overrides("update_many")
            and not is_updating(self)
        ):
            with self._on_a_copy(keep=True):
                update_each(self, labels, values.tolist())
            return
        within("rewards", values, self._engine.low, self._engine.high)
        with self._lock, self._on_a_copy(keep=True) if self._engine.may_fail else self._lock:
            if not self._learn_plain(labels, values, True):
                for label in labels:
                    self._position(label, "arms")  # which refuses the one that is unknown

    @contextlib.contextmanager
    def _on_a_copy(self, *, keep: bool) -> Iterator[Engine]:
        """Put a copy in the engine's place. It stays only if `keep`, and nothing is raised."""
        with self._lock:
            labels, original, kept = self._labels, self._engine, False
            try:
                self._set_arms(labels)
                yield self._engine
                kept = keep
            finally:
                if not kept:
                    self._install(labels, original)

    def add_arm(self, arm: Label) -> None:
        """Add an unplayed arm at the end of `arms`.

        Parameters
        ----------
        arm : str or int
            A new label.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
        >>> policy.add_arm("green")
        >>> policy.arms
        ('red', 'blue', 'green')
        """
        arm = plain_label("arm", arm)
        with self._lock:
            self._check_arms_may_change(1)
            self._add_later(arm)

    def remove_arm(self, arm: Label) -> None:
        """Forget an arm. `t` stays as it is.

        Parameters
        ----------
        arm : str or int
            The arm's label. At least one other arm must remain.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
        >>> policy.remove_arm("red")
        >>> policy.arms
        ('blue',)
        """
        with self._lock:
            position = self._position(arm)
            if len(self._labels) == 1:
                raise ValueError(f"arm must not be the only one left, got {arm!r}")
            self._check_arms_may_change(-1)
            self._set_arms(self._labels[:position] + self._labels[position + 1 :])

    def _check_arms_may_change(self, more: int) -> None:
        if self._arms_fixed:
            raise RuntimeError(
                "arms cannot be added or removed while the policy is choosing among them, got "
                f"such a call from an index, a threshold or an override of {type(self).__name__}"
            )

    def _set_arms(self, labels: tuple[Label, ...]) -> None:
        known, memory = self._positions, self._memory()
        origins = [known.get(label, -1) for label in labels]
        memory = memory if labels == self._labels else self._rearrange(memory, origins)
        self._install(labels, self._rebuilt(np.array(origins), memory, self._generator))

    def _rebuilt(
        self, origins: NDArray[np.intp], memory: State, generator: np.random.BitGenerator
    ) -> Engine:
        """Return a new engine for the arms that had these positions, -1 being a new arm."""
        old, engine = self._engine, self._build(origins.size, generator)
        kept = int(np.count_nonzero(stays := origins >= 0))
        engine.removed = old.removed + old.size - kept
        engine.added = old.added + (origins.size - kept if old.t > 1 else 0)
        sums, counts = (np.where(stays, x[origins], 0) for x in (old.sum_array, old.count_array))
        engine.set_totals(sums, counts, old.t)
        self._recall(engine, memory)
        return engine

    def _reseed(self, generator: np.random.BitGenerator) -> None:
        self._generator, self._generator_lock = generator, None
        self._set_arms(self._labels)

    def _checked_totals(
        self, sums: Any, counts: Any, arms: Sequence[Label]
    ) -> tuple[Floats, Floats]:
        sums, counts = arm_totals(sums, counts, arms, self._family)
        means = means_of(sums, counts, self._family)[counts > 0]
        within("sums / counts", means, -1.01 * LARGEST_REWARD, 1.01 * LARGEST_REWARD)
        return sums, counts

    def _plain_settings(self) -> State:
        return {k: v._state() if isinstance(v, Family) else v for k, v in self._settings.items()}

    def _export(self) -> State:
        with self._drawing():
            state = header(self._kind.__name__) | {
                "arms": list(self._labels),
                "settings": self._plain_settings(),
                "t": self.t,
                "counts": self._engine.count_array.tolist(),
                "sums": self._engine.sum_array.tolist(),
                "memory": self._memory(),
                "generator": export_generator(self._generator),
            }
            changes = {"added": self._engine.added, "removed": self._engine.removed}
            return state | {name: count for name, count in changes.items() if count}

    def _import(self, state: State) -> None:
        check_header(state)
        settings = dict(field(state, "settings", dict))
        if "family" in settings:
            settings["family"] = _from_state(field(settings, "family", dict))
        generator = import_generator(field(state, "generator", dict))
        self._kind.__init__(self, field(state, "arms", list), **settings, seed=generator)
        self._generator_lock = None
        if missing := self._settings.keys() - settings.keys():
            raise ValueError(f"the setting {min(missing)!r} is missing")
        size, t = len(self._labels), field(state, "t", int, float)
        counts = numbers(state, "counts", size, 0, MOST_ROUNDS)
        sums = numbers(state, "sums", size, -np.inf, np.inf)
        self._checked_totals(sums, counts, self._labels)
        if not max(1, (1 + counts.sum()) * (1 - 1e-9)) <= t <= 2 * MOST_ROUNDS:
            raise ValueError(f"t must exceed the {counts.sum():.15g} pulls so far, got {t!r}")
        self._engine.added = whole("added", state.get("added", 0), 0, MOST_ROUNDS)
        self._engine.removed = whole("removed", state.get("removed", 0), 0, MOST_ROUNDS)
        self._engine.set_totals(sums, counts, t)
        self._recall(self._engine, field(state, "memory", dict))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"attributes": dict(vars(self))}
        if hasattr(self, "_engine"):  # a subclass may have taken nothing from us
            for name in ("_settings", "_family", "_generator"):
                del state["attributes"][name]
            state |= self._export()
        slots = {name: getattr(self, name) for name in _slots(type(self)) if hasattr(self, name)}
        state["attributes"] |= slots
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: State) -> None:
        if state.keys() != {"attributes"}:
            self._import(state)
        slots = _slots(type(self))
        for name, value in state["attributes"].items():
            slots[name].__set__(self, value) if name in slots else vars(self).update({name: value})

    def __repr__(self) -> str:
        if not hasattr(self, "_engine"):
            return object.__repr__(self)
        labels = self._labels
        numbered = labels == tuple(range(len(labels)))
        parts = [str(len(labels)) if numbered else reprlib.repr(list(labels))]
        defaults = {"family": _resolve(None), "ties": "random", "grid": None}
        parts += [
            f"{name}={value!r}"
            for name, value in self._settings.items()
            if name not in defaults or value != defaults[name]
        ]
        return f"<{type(self).__name__}({', '.join(parts)}) at t={self.t}>"
