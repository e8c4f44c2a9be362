"""What a user's code reads besides its arguments: globals, and the attributes of its classes."""

import argparse
import dis
import functools
import site
import sys
import sysconfig
import types
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from klucb._usercode.copies import parts_of
from klucb._usercode.jitted import is_compiled, is_jitted
from klucb._usercode.seeding import GENERATORS

Values = dict[str, str]  # a short text for each plain value, by where it was found
_MOST_ITEMS = 1000  # of one list or dict
_AS_COMPILED: weakref.WeakKeyDictionary[Any, Values] = weakref.WeakKeyDictionary()


class Surroundings:
    """The plain `values` and the `generators` that are reached from the code in an object.

    Libraries' code is not followed. A numba function has the values that it was compiled with, as
    far as they are known: those that it had when it was first seen here with machine code.
    """

    def __init__(self, root: Any) -> None:
        self.values: Values = {}
        self.generators: list[Any] = []
        self._seen: dict[int, Any] = {}
        for part in parts_of(root):
            self._code(part)

    def difference(self, others: Values) -> str | None:
        """Describe the first value that differs. One that only one side has may be a cache's."""
        for path, other in others.items():
            if (own := self.values.get(path, other)) != other:
                return f"{own[:100]} in place of {other[:100]} for {path}"
        return None

    def _is_new(self, value: Any) -> bool:
        new = id(value) not in self._seen
        self._seen[id(value)] = value
        return new

    def _code(self, part: Any) -> None:
        """Follow a function, or the class of anything else."""
        if is_jitted(part):
            self._jitted(part)
        elif isinstance(part, types.FunctionType):
            self._function(part)
        else:
            for kind in (part if isinstance(part, type) else type(part)).__mro__:
                if self._is_new(kind) and _is_users(kind.__module__):
                    for name, member in [*vars(kind).items()]:
                        self._member(kind, name, member)

    def _member(self, kind: type, name: str, member: Any) -> None:
        if isinstance(member, staticmethod | classmethod | property):
            member = member.fget if isinstance(member, property) else member.__func__
        if callable(member) or not name.startswith("__"):
            self._value(f"{kind.__qualname__}.{name}", member, set())

    def _jitted(self, function: Any) -> None:
        if not self._is_new(function):
            return
        outer, self.values = self.values, {}
        self._code(function.__wrapped__)
        if is_compiled(function):
            self.values = _AS_COMPILED.setdefault(function, self.values)
        self.values = outer | self.values

    def _function(self, function: types.FunctionType) -> None:
        if not (self._is_new(function) and _is_users(function.__module__)):
            return
        steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
        names = {name for code in _nested(function.__code__) for name in code.co_names}
        read, written = (
            {step.argval for step in steps if step.opname == kind}
            for kind in ("LOAD_GLOBAL", "STORE_GLOBAL")
        )
        for name in sorted((read - written) & function.__globals__.keys()):
            self._value(f"{function.__qualname__}'s {name}", function.__globals__[name], names)

    def _value(self, path: str, value: Any, names: set[str]) -> None:
        """Note a value. Of a module, take only the `names` that the code has."""
        if isinstance(value, bool | int | float | complex | str | np.generic):
            self.values[path] = repr(value)
        elif isinstance(value, np.ndarray):
            if not value.dtype.hasobject:
                self.values[path] = f"an array with the checksum {zlib.crc32(value.tobytes()):x}"
        elif isinstance(value, types.ModuleType):
            if _is_users(value.__name__):
                for name in sorted(names & vars(value).keys()):
                    self._value(f"{path}.{name}", vars(value)[name], names - {name})
        elif isinstance(value, type | types.FunctionType) or is_jitted(value):
            self._code(value)
        elif not self._is_new(value):
            return
        elif isinstance(value, GENERATORS):
            self.generators.append(value)
        else:
            self._code(value)
            for place, item in _items(value):
                self._value(path + place, item, names)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _items(value: Any) -> list[tuple[str, Any]]:
    """Return what a value holds, each with its place. Lists of two lengths share no place."""
    if isinstance(value, list | tuple):
        return [(f"[{i} of {len(value)}]", x) for i, x in enumerate(value[:_MOST_ITEMS])]
    if isinstance(value, dict):
        items = [*value.items()][:_MOST_ITEMS]
        return [(f"[{key!r}]", x) for key, x in items if isinstance(key, str | int)]
    if isinstance(value, types.MethodType | types.BuiltinMethodType):
        return [("", value.__self__)]
    plain = isinstance(value, types.SimpleNamespace | argparse.Namespace)
    if plain or _is_users(type(value).__module__):
        return [(f".{name}", x) for name, x in getattr(value, "__dict__", {}).items()]
    return []


def _is_users(module: str | None) -> bool:
    """Say whether a module is a script or a project's own, and no installed library."""
    if module in ("__main__", "__mp_main__") or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return isinstance(file, str) and not _is_installed(file)


@functools.cache
def _is_installed(file: str) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    libraries.append(str(Path(__file__).parents[1]))
    return any(Path(file).is_relative_to(library) for library in libraries)
