"""A user's index, in the forms that an engine calls."""

from __future__ import annotations

import copy
import ctypes
import math
from typing import Any

from klucb._arguments.errors import shown
from klucb._arguments.numbers import real
from klucb._usercode import sending
from klucb._usercode.jitted import compiled, is_jitted, portable

Point = tuple[float, float, float]  # a sum, a count and t
# Sums, counts and rounds of every size, about 1.4 times apart.
_SAMPLES = [
    (float(t // share // 3), float(t // share + 1), float(t))
    for t in sorted({round(2 ** (k / 2)) for k in range(3, 81)})
    for share in (2, 30)
]


class IndexFunction:
    """Calling this checks the result. `scalar` and `loop` are C addresses, or 0."""

    def __init__(self, index: Any) -> None:
        if not callable(index) or isinstance(index, type):
            raise TypeError(f"index must be a function of (sum, count, t), got {shown(index)}")
        self.given = self._call = index
        self.scalar = self.loop = 0
        if isinstance(index, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            self.scalar = _address(index)
            if (library := _library_of(index)) is None:
                raise TypeError(
                    "index must come from a ctypes.CDLL if it is a pointer, since one that leads "
                    f"to Python or numba code loses its exceptions, got {index!r}: give that "
                    "function itself, or call the pointer from a numba function"
                )
            self._library = library._name
        elif is_jitted(index):
            self._call, self._loop = compiled(index)
            self.loop, self._globals = self._loop.address, sending.compiled_with(index)

    def __call__(self, total: float, count: float, t: float) -> float:
        value = self._call(total, count, t)
        number = value if type(value) is float else real("index's result", value)
        if number != number:
            point = self.arguments((total, count, t))
            raise ValueError(f"index must not be NaN, got it for {point}")
        return number

    @staticmethod
    def arguments(point: Point) -> str:
        """Return a point as a message shows it."""
        return "sum={!r}, count={!r}, t={!r}".format(*point)

    def __repr__(self) -> str:
        return str(getattr(self.given, "__name__", type(self.given).__name__))

    def __deepcopy__(self, memo: dict[int, Any]) -> IndexFunction:
        if self.scalar or self.loop:
            return self
        return IndexFunction(copy.deepcopy(self.given, memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._pickled(),)

    def _pickled(self) -> dict[str, Any]:
        if self.loop:
            # The samples show a global that changed before klucb first saw the machine code. One
            # that is NaN or random shows nothing.
            samples = {point: self._sample(point) for point in _SAMPLES}
            samples = {point: x for point, x in samples.items() if x == self._sample(point)}
            checks = {
                "samples": samples,
                "globals": self._globals,
                "token": sending.token_of(self.given),
            }
            return {"function": portable(self.given), **checks}
        if not self.scalar:
            return {"function": self.given}
        return {"library": self._library, "name": self.given.__name__}

    def _sample(self, point: Point) -> float:
        try:
            return self(*point)
        except Exception:  # the point may lie outside the index's domain
            return math.nan


def _address(pointer: Any) -> int:
    address = ctypes.c_void_p.from_buffer_copy(pointer).value
    if (pointer.restype, *(pointer.argtypes or ())) != (ctypes.c_double,) * 4 or not address:
        raise TypeError(
            "index must point to a function with restype c_double and three argtypes of c_double, "
            f"got {pointer!r} with restype={pointer.restype} and argtypes={pointer.argtypes}"
        )
    return address


def _library_of(pointer: Any) -> ctypes.CDLL | None:
    library = (pointer._objects or {}).get("0")
    return library if isinstance(library, ctypes.CDLL) else None


def _from_library(path: str, name: str) -> IndexFunction:
    """Open a compiled index again."""
    function = ctypes.CDLL(path)[name]
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * 3
    return IndexFunction(function)


def from_pickled(saved: dict[str, Any]) -> IndexFunction:
    """Rebuild an index from the dict that its pickle holds."""
    if "library" in saved:
        return _from_library(saved["library"], saved["name"])
    index = IndexFunction(sending.original(saved.get("token", ""), saved["function"]))
    fault = sending.recompiled_otherwise(saved.get("globals", {}), index.given)
    for point, before in saved.get("samples", {}).items():
        # Under fastmath, another processor may round otherwise.
        if not (fault or math.isclose(now := index._sample(point), before, rel_tol=1e-9)):
            fault = f"{now!r} in place of {before!r} for {index.arguments(point)}"
    return IndexFunction(sending.refusal("index", fault)) if fault else index
