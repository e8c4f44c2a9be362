"""What a user's code reads besides its arguments: globals, and the attributes of its classes."""

import dis
import functools
import itertools
import random
import site
import sys
import sysconfig
import types
import weakref
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from klucb._arguments.arrays import is_a
from klucb._usercode.copies import parts_of
from klucb._usercode.jitted import is_compiled, is_jitted
from klucb._usercode.seeding import GENERATORS

Values = dict[str, str]  # a short text for each plain value, by where it was found
_MOST_ITEMS = 1000  # of one list, dict or library's object
_AS_COMPILED: weakref.WeakKeyDictionary[Any, Values] = weakref.WeakKeyDictionary()


class Surroundings:
    """The plain values and the `generators` that are reached from the code in an object.

    Libraries' code is not followed. A numba function has the values that it was compiled with, as
    far as they are known: those that it had when it was first seen here with machine code.
    """

    def __init__(self, root: Any) -> None:
        self._plain: dict[str, Any] = {}
        self.generators: dict[str, Any] = {}
        self._seen: dict[int, Any] = {}
        for part in parts_of(root):
            self._code(part)

    def values(self) -> Values:
        """Return the values as they are now."""
        return {path: _text(value) for path, value in self._plain.items()}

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
                    self._class(kind)

    def _class(self, kind: type) -> None:
        members = members_of(kind)
        assigned = names_in([members.get("__init__")], "STORE_ATTR")  # no worker runs that
        for name, member in members.items():
            if callable(member) or not (name.startswith("__") or name in assigned):
                self._value(f"{kind.__qualname__}.{name}", member, set())

    def _jitted(self, function: Any) -> None:
        if not self._is_new(function):
            return
        outer, self._plain = self._plain, {}
        self._code(function.__wrapped__)
        if is_compiled(function):
            self._plain = _AS_COMPILED.setdefault(function, self.values())
        self._plain = outer | self._plain

    def _function(self, function: types.FunctionType) -> None:
        if not (self._is_new(function) and _is_users(function.__module__)):
            return
        names = names_in([function], "LOAD_ATTR")
        for name in sorted(names_in([function], "LOAD_GLOBAL") & function.__globals__.keys()):
            self._value(f"{function.__qualname__}'s {name}", function.__globals__[name], names)
        for name in sorted(names_in([function], "IMPORT_NAME") & sys.modules.keys()):
            imported = names | names_in([function], "IMPORT_FROM")
            self._value(f"{function.__qualname__}'s {name}", sys.modules[name], imported)
        for name, value in [*vars(function).items()]:
            self._value(f"{function.__qualname__}.{name}", value, names)

    def _value(self, path: str, value: Any, names: set[str]) -> None:
        """Note a value. Of a module, take only the attributes whose `names` the code has."""
        if isinstance(value, bool | int | float | complex | str | np.generic | np.ndarray):
            self._plain[path] = value
        elif isinstance(value, types.ModuleType):
            if value is random or _is_users(value.__name__):
                for name in sorted(names & vars(value).keys()):
                    self._value(f"{path}.{name}", vars(value)[name], names - {name})
        elif isinstance(value, type | types.FunctionType) or is_jitted(value):
            self._plain[path] = getattr(value, "__name__", "")
            self._code(value)
        elif not self._is_new(value):
            return
        elif isinstance(value, GENERATORS):
            self.generators[path] = value
        else:
            self._code(value)
            if isinstance(value, list | dict | set):
                self._plain[path] = "some items" if value else "no items"
            for place, item in _items(value):
                self._value(path + place, item, names)


def difference(own: Values, others: Values) -> str | None:
    """Describe the first value that differs. One that only one side has may be a cache's."""
    for path, other in others.items():
        if own.get(path, other) != other:
            return f"{own[path][:100]} in place of {other[:100]} for {path}"
    return None


def members_of(kind: type) -> dict[str, Any]:
    """Return a class's own attributes, with each kind of method as a plain function."""
    members = dict(vars(kind))
    for name, member in members.items():
        if isinstance(member, staticmethod | classmethod | property):
            members[name] = member.fget if isinstance(member, property) else member.__func__
    return members


def names_in(functions: Iterable[Any], operation: str) -> set[str]:
    """Return the names that some functions use in one of Python's operations."""
    codes = (x.__code__ for x in functions if isinstance(x, types.FunctionType))
    return {name for code in codes for name in _names_by_operation(code).get(operation, ())}


@functools.lru_cache(maxsize=1024)
def _names_by_operation(function: types.CodeType) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for code in _nested(function):
        for step in dis.get_instructions(code):
            if step.opcode in dis.hasname:
                found.setdefault(step.opname.replace("METHOD", "ATTR"), set()).add(step.argval)
    return found


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        checksum = 0 if value.dtype.hasobject else zlib.crc32(value.tobytes())
        return f"an array with the checksum {checksum:x}"
    return value if isinstance(value, str) else repr(value)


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
    if isinstance(value, set | frozenset):
        plain = (repr(x) for x in value if isinstance(x, int | float | str))
        return [("'s items", ", ".join(sorted(plain)))]
    if isinstance(value, functools.partial):
        return [(f".{name}", getattr(value, name)) for name in ("func", "args", "keywords")]
    if isinstance(value, types.MethodType | types.BuiltinMethodType):
        return [("", value.__self__)]
    namespace = isinstance(value, types.SimpleNamespace) or is_a(value, "argparse", "Namespace")
    if namespace or _is_users(type(value).__module__):
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        return [(f".{name}", getattr(value, name, None)) for name in names]
    # A library's object, such as a cached function or a distribution, may hold these.
    parts = itertools.islice(parts_of(value), 1, _MOST_ITEMS)
    found = [x for x in parts if isinstance(x, (*GENERATORS, types.FunctionType))]
    return [(f"'s {getattr(x, '__qualname__', type(x).__name__)}", x) for x in found]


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
