"""Checks of array arguments."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.errors import outside, shown
from klucb._arguments.numbers import real

Floats = NDArray[np.float64]


def numeric(name: str, value: Any) -> NDArray[Any]:
    """Return `value` as an array of real numbers, a view where possible. Missing is NaN."""
    if is_dask(value):
        value = value.compute()  # NumPy would drop its mask
    if is_masked(value):
        return np.where(np.ma.getmaskarray(value), np.nan, numeric(name, value.data))
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array, got {shown(value)}") from None
    except (TypeError, RuntimeError) as error:
        homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        for library in homes & {"torch", "jax"}:
            raise TypeError(
                f"{name} must be something that NumPy can read, got a {type(value).__name__}: for "
                f"gradients, tracing or another device, use klucb.adapters.{library}"
            ) from error
        raise
    if array.dtype.kind == "O":
        if type(value).__module__.startswith("pandas") and hasattr(value, "isna"):
            array = np.where(value.isna(), np.nan, array)
        return np.array([real(name, item) for item in array.flat]).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, got {shown(value)}")
    return array if array.dtype.itemsize <= 8 else array.astype(np.float64)


def doubles(name: str, value: Any) -> Floats:
    """Return `value` as an aligned, contiguous float64 array."""
    return np.require(numeric(name, value), np.float64, ("C", "A"))


def within(name: str, values: Floats, low: float, high: float) -> None:
    """Refuse values that are not finite numbers in [low, high]."""
    inside = (values >= low) & (values <= high) & np.isfinite(values)
    if not inside.all():
        raise outside(name, float(values[~inside][0]), low, high)


def common_shape(names: Sequence[str], shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """Return the broadcast shape, or name the arguments that have none."""
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        found = ", ".join(f"{n} has shape {s}" for n, s in zip(names, shapes, strict=False))
        raise ValueError(f"shapes do not broadcast: {found}") from None


def is_single(dtype: Any) -> bool:
    """Say whether a result's `dtype` is float32, and refuse any but that and float64."""
    try:
        kind = np.dtype(dtype)
    except (TypeError, ValueError):
        kind = None
    if kind is None or kind not in (np.float32, np.float64):
        raise TypeError(f"dtype must be np.float32 or np.float64, got {shown(dtype)}")
    return bool(kind == np.float32)


def check_out(out: Any, shape: tuple[int, ...]) -> None:
    """Refuse an `out` that cannot hold a result of this shape."""
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        raise TypeError(f"out must be a NumPy array of floats, got {shown(out)}")
    if not out.flags.writeable:
        raise ValueError("out must be writeable, got a read-only array")
    if common_shape(("the result", "out"), (shape, out.shape)) != out.shape:
        raise ValueError(f"out must have the result's shape {shape}, got shape {out.shape}")


def apart_from(out: NDArray[Any], array: NDArray[Any]) -> NDArray[Any]:
    """Return `array`, copied if writing a part of `out` could change another part of it."""
    if not np.may_share_memory(array, out) or array.__array_interface__ == out.__array_interface__:
        return array
    return array.copy()


def is_a(value: Any, module: str, kind: str) -> bool:
    """Say whether this is of a library's class, without importing the library."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, getattr(library, kind))


def is_masked(value: Any) -> bool:
    """Say whether this is a masked array, without the slow import of numpy.ma."""
    return is_a(value, "numpy.ma", "MaskedArray")


def is_dask(value: Any) -> bool:
    """Say whether this is one of Dask's arrays or frames, without importing Dask."""
    return hasattr(value, "__dask_graph__") and type(value).__module__.startswith("dask")


def is_pandas(value: Any) -> bool:
    """Say whether this is a Series or a DataFrame, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))
