"""A user's code in another process, where it must do what it would have done at home."""

import os
import random
import uuid
import weakref
from typing import Any

import numpy as np

from klucb._usercode.seeding import reseed
from klucb._usercode.surroundings import Surroundings, Values

_PICKLED: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_INTERPRETER = uuid.uuid4().hex  # a forked process has the same one, but another id
_GLOBALS_STREAM = 2**32 - 1  # no other stream of a run has this key
_ARRIVED: dict[str, list[Any]] = {}  # the global generators of the code that came last


class Origin:
    """The process that sends an object, and what the object's code reads there."""

    def __init__(self, root: Any) -> None:
        self._process, self._name = (_INTERPRETER, os.getpid()), uuid.uuid4().hex
        self._values = Surroundings(root).values

    def start_run(self, root: Any, seed: int, run: int) -> None:
        """Away from home, refuse globals that differ, and give global generators a run's streams.

        Otherwise workers would repeat each other's runs, as they all start from one state.
        """
        if self._process == (_INTERPRETER, os.getpid()):
            return
        if (generators := _ARRIVED.get(self._name)) is None:
            found = Surroundings(root)
            if fault := found.difference(self._values):
                raise ValueError(
                    f"your code must read the same globals in every process, got {fault} in a "
                    "worker: pass that value as an argument, as functools.partial does"
                )
            _ARRIVED.clear()
            generators = _ARRIVED[self._name] = found.generators
        seeds = np.random.SeedSequence(seed, spawn_key=(run, _GLOBALS_STREAM))
        for generator in generators:
            reseed(generator, seeds)
        np.random.seed(seeds.spawn(1)[0].generate_state(4))  # noqa: NPY002
        random.seed(seeds.spawn(1)[0].generate_state(4).tobytes())


def compiled_with(*functions: Any) -> Values:
    """Return the globals in some numba functions' machine code. Ask first as soon as it is made."""
    return Surroundings(functions).values


def recompiled_otherwise(values: Values, *functions: Any) -> str | None:
    """Describe a global that differs. numba pickles source, with its globals' latest values."""
    return Surroundings(functions).difference(values)


def token_of(function: Any) -> str:
    """Return the name by which this process will know a numba function again."""
    known = [token for token, other in _PICKLED.items() if other is function]
    _PICKLED[token := known[0] if known else uuid.uuid4().hex] = function
    return token


def original(token: str, unpickled: Any) -> Any:
    """Return the function that has this token here, or else its copy."""
    return _PICKLED.get(token, unpickled)
