"""A user's code in another process, where it must do what it would have done at home."""

import contextlib
import functools
import os
import pickle
import random
import uuid
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from klucb._usercode.surroundings import Surroundings, Values, difference

_PICKLED: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_INTERPRETER = uuid.uuid4().hex  # a forked process has the same one, but another id
_CHECKED: set[str] = set()  # the origins whose values this process has compared
_SCRATCH: set[str] = set()  # the values that users' code has changed here, such as counters


class Origin:
    """The process that sends an object, and what the object's code reads there."""

    def __init__(self, root: Any) -> None:
        self._process, self._name = (_INTERPRETER, os.getpid()), uuid.uuid4().hex
        self._values = Surroundings(root).values()

    @contextlib.contextmanager
    def watching(self, root: Any) -> Iterator[None]:
        """Away from home, refuse code that has drawn from a global generator or read other values.

        Workers' copies of a generator give the same numbers. To reseed them is no cure, since the
        code may have meant to draw some constants that every run shares.
        """
        if self._process == (_INTERPRETER, os.getpid()):
            yield
            return
        before, checked = Surroundings(root), self._name in _CHECKED
        states, values = _states(before), {} if checked else before.values()
        yield
        after = Surroundings(root)
        if drawn := [path for path, state in _states(after).items() if state != states.get(path)]:
            raise ValueError(
                "your code must not draw from a global generator in another process, where runs "
                f"would repeat each other, got a draw from {drawn[0]}: use the rng that it is "
                "given, or a generator that its object holds"
            )
        if checked:
            return
        now = after.values()
        _SCRATCH.update(path for path, value in now.items() if value != values.get(path))
        if fault := difference({x: now[x] for x in now.keys() - _SCRATCH}, self._values):
            raise ValueError(
                f"your code must read the same globals in every process, got {fault} in a "
                "worker: pass that value as an argument, as functools.partial does"
            )
        _CHECKED.add(self._name)


def _states(found: Surroundings) -> dict[str, bytes]:
    """Libraries draw from NumPy's global generator on a user's behalf, so it is always watched."""
    generators = {"np.random": np.random.get_state()} | found.generators  # noqa: NPY002
    stateful = {k: x for k, x in generators.items() if not isinstance(x, random.SystemRandom)}
    return {path: pickle.dumps(generator) for path, generator in stateful.items()}


def compiled_with(*functions: Any) -> Values:
    """Return the globals in some numba functions' machine code. Ask first as soon as it is made."""
    return Surroundings(functions).values()


def recompiled_otherwise(values: Values, *functions: Any) -> str | None:
    """Describe a global that differs. numba pickles source, with its globals' latest values."""
    return difference(compiled_with(*functions), values) if values else None


def refusal(names: str, fault: str) -> Callable[..., Any]:
    """Return a function that raises. To raise while a task is unpickled would break a pool."""
    return functools.partial(_refuse, names, fault)


def _refuse(names: str, fault: str, *arguments: Any) -> None:
    raise ValueError(
        f"{names} must compile to the same function after pickling, so no global that is read may "
        f"have changed, got {fault}"
    )


def token_of(function: Any) -> str:
    """Return the name by which this process will know a numba function again."""
    known = [token for token, other in _PICKLED.items() if other is function]
    _PICKLED[token := known[0] if known else uuid.uuid4().hex] = function
    return token


def original(token: str, unpickled: Any) -> Any:
    """Return the function that has this token here, or else its copy."""
    return _PICKLED.get(token, unpickled)
