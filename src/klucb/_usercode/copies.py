"""A user's policy or sampler, afresh for each run."""

import contextlib
import copy
import functools
import gc
import inspect
import operator
import types
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from klucb._usercode.jitted import is_jitted
from klucb._usercode.seeding import GENERATORS, reseed

T = TypeVar("T")
_BOUND = types.BuiltinMethodType, types.MethodWrapperType


def reseeded_copy(original: T, seeds: np.random.SeedSequence, *, closures: bool = False) -> T:
    """Return a deep copy in which every generator has a new stream.

    `deepcopy` shares functions and built-in methods. Those that hold a generator are copied here,
    and if `closures`, those that hold anything. cloudpickle cannot stand in for this: it would give
    each run its own copy of a script's globals, and pass over a class's `__deepcopy__`.
    """
    copied: dict[int, Any] = {}
    kinds = types.FunctionType, *_BOUND
    parts = [x for x in parts_of(original) if isinstance(x, kinds) and _held(x)]
    holders = [x for x in parts if closures or any(isinstance(y, GENERATORS) for y in parts_of(x))]
    for holder in holders:  # which grow: functions that share a variable must go on sharing it
        shared = _cells(holder)
        holders += [x for x in parts if x not in holders and shared.keys() & _cells(x)]
    functions = [part for part in holders if isinstance(part, types.FunctionType)]
    cells = {key: cell for function in functions for key, cell in _cells(function).items()}
    copied |= {key: types.CellType() for key in cells}
    for function in functions:
        closure = tuple(copied[id(cell)] for cell in function.__closure__ or ())
        copied[id(function)] = types.FunctionType(
            function.__code__, function.__globals__, function.__name__, None, closure
        )
    for method in holders:
        if isinstance(method, _BOUND):
            copied[id(method)] = getattr(_copy_if_able(method.__self__, copied), method.__name__)
    swaps = {id(holder): copied[id(holder)] for holder in holders}
    twin = _copy_if_able(original, copied) if closures else copy.deepcopy(original, copied)
    for key, cell in cells.items():
        with contextlib.suppress(ValueError):  # it is empty
            copied[key].cell_contents = _swapped(_copy_if_able(cell.cell_contents, copied), swaps)
    for function in functions:
        for name in ("__defaults__", "__kwdefaults__", "__dict__"):
            held = _copy_if_able(getattr(function, name), copied)
            setattr(copied[id(function)], name, _swapped(held, swaps))
    loose = np.random.SeedSequence(seeds.entropy, spawn_key=(*seeds.spawn_key, 2**31))
    for part in list(copied.values()):
        if swaps:
            _swap_within(part, swaps)
        if isinstance(part, np.random.SeedSequence):  # most are a generator's, and are replaced
            reseed(part, loose)
        else:
            reseed(part, seeds)
    swapped: T = _swapped(twin, swaps)
    return swapped


def _cells(part: Any) -> dict[int, types.CellType]:
    return {id(cell): cell for cell in getattr(part, "__closure__", None) or ()}


def _swapped(value: Any, swaps: dict[int, Any]) -> Any:
    if isinstance(value, tuple):
        items = [_swapped(item, swaps) for item in value]
        if any(map(operator.is_not, items, value)):
            return tuple.__new__(type(value), items)
    return swaps.get(id(value), value)


def _swap_within(part: Any, swaps: dict[int, Any]) -> None:
    """Put in the copies of functions, for which `deepcopy` ignores its memo from Python 3.14."""
    if isinstance(part, functools.partial):
        part.__setstate__(_swapped(part.__reduce__()[2], swaps))  # type: ignore[attr-defined]
    for holder in (part, getattr(part, "__dict__", None)):
        if isinstance(holder, dict | list):
            for key, item in list(
                holder.items() if isinstance(holder, dict) else enumerate(holder)
            ):
                if (new := _swapped(item, swaps)) is not item:
                    holder[key] = new
    for _, slot in inspect.getmembers(type(part), inspect.ismemberdescriptor):
        with contextlib.suppress(AttributeError):  # it is empty, or cannot be set
            if (new := _swapped(item := slot.__get__(part), swaps)) is not item:
                slot.__set__(part, new)


def _copy_if_able(value: T, copied: dict[int, Any]) -> T:
    """What cannot be copied, such as a module, a lock or an open file, is shared."""
    attempt = dict(copied)
    try:
        value = copy.deepcopy(value, attempt)
    except (TypeError, ValueError, RuntimeError):
        return value
    copied.update(attempt)
    return value


def _held(part: Any) -> list[Any]:
    if isinstance(part, types.FunctionType):
        return [
            *(part.__closure__ or ()),
            *(part.__defaults__ or ()),
            *filter(None, (part.__kwdefaults__, part.__dict__)),
        ]
    if isinstance(part, _BOUND):
        return [] if isinstance(part.__self__, types.ModuleType | type | None) else [part.__self__]
    if isinstance(part, (type, types.ModuleType, *GENERATORS)) or is_jitted(part):
        return []
    return gc.get_referents(part)


def parts_of(root: Any) -> Iterator[Any]:
    """Yield all that an object holds, but for classes, modules and what only they hold."""
    seen, waiting = {id(root): root}, [root]
    while waiting:
        yield (part := waiting.pop())
        fresh = {id(item): item for item in _held(part) if id(item) not in seen}
        seen |= fresh
        waiting += fresh.values()
