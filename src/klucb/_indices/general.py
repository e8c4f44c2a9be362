"""The general path of `index` and `select`: any kind of argument, and every error."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, apart_from, check_out, common_shape, numeric
from klucb._arguments.calling import apply, pieces
from klucb._arguments.errors import outside
from klucb._arguments.labelled import by_row, paired
from klucb._arguments.numbers import generator_from, non_negative
from klucb._core.ufuncs import klucb_family_index, klucb_single_index, next_rounds
from klucb.families import Family, _resolve

_NAMES = ("sums", "counts", "t")
# Bandits whose total counts are held at once.
_BANDITS_AT_ONCE = 1 << 16


def index(
    sums: ArrayLike, counts: ArrayLike, t: ArrayLike | None, alpha: float, c: float,
    family: Family | None, out: NDArray[Any] | None, threads: int, single: bool = False,
) -> NDArray[Any]:  # fmt: skip
    """`klucb.index`, by a ufunc."""
    constants = (non_negative("alpha", alpha), non_negative("c", c), *_resolve(family)._code)
    ufunc, dtype = (klucb_single_index, np.float32) if single else (klucb_family_index, np.float64)
    sums, counts, t, shape = _totals(sums, counts, t)
    if t is not None:
        values = (sums, counts, t[..., np.newaxis] if t.ndim and (sums.ndim or counts.ndim) else t)
        result = apply(ufunc, _NAMES, values, constants, out, threads, dtype)
        return np.asarray(result) if out is None else out

    if out is None:
        out = np.empty(shape, dtype)
    else:
        check_out(out, shape)
    sums = np.broadcast_to(apart_from(out, sums), out.shape)
    counts = np.broadcast_to(apart_from(out, counts), out.shape)
    for piece in pieces(out.shape[:-1], _BANDITS_AT_ONCE):
        values = (sums[piece], counts[piece], _next_round(counts[piece]))
        apply(ufunc, _NAMES, values, constants, out[piece], threads, dtype)
    return out


def _totals(
    sums: ArrayLike, counts: ArrayLike, t: ArrayLike | None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None, tuple[int, ...]]:
    """Return the arguments as arrays, and the shape of their bandits and arms."""
    sums, counts = paired(sums, counts)
    t = by_row("t", t, sums=sums, counts=counts)
    sums, counts = numeric("sums", sums), numeric("counts", counts)
    shape = sums.shape
    if counts.shape != shape:
        shape = common_shape(_NAMES, (shape, counts.shape))
    if t is None:
        return sums, counts, None, shape
    t = numeric("t", t)
    if t.ndim and shape:
        try:
            shape = (*np.broadcast_shapes(shape[:-1], t.shape), shape[-1])
        except ValueError:
            raise ValueError(
                f"t must have one value per bandit, shape {shape[:-1]}, got shape {t.shape}"
            ) from None
        if len(shape) > max(sums.ndim, counts.ndim) and t.shape == shape[-1:] != (1,):
            raise ValueError(
                f"t must have one value per bandit, not one per arm, got shape {t.shape}; "
                "give sums and counts a leading axis to compare several rounds"
            )
    return sums, counts, t, shape


def _readable(array: NDArray[Any]) -> NDArray[Any]:
    """Return an array of a type that the compiled loops read."""
    return array if array.dtype.isnative and array.dtype != np.float16 else array.astype(float)


def _next_round(counts: NDArray[Any]) -> Floats:
    if not counts.size:
        return np.ones(())
    t = next_rounds(_readable(np.atleast_1d(counts)))
    t = t[..., np.newaxis] if counts.ndim else t
    if ((t < 1) | (t == np.inf)).any():
        least, most = np.nanmin(counts), np.nanmax(counts)
        if least < 0 or most == np.inf:
            raise outside("counts", float(least if least < 0 else most), 0, math.inf)
        raise ValueError(f"counts must have a finite total, got values up to {float(most)!r}")
    return t


def plain_arguments(
    sums: ArrayLike, counts: ArrayLike, t: ArrayLike | None, alpha: float, c: float,
    family: Family | None, rng: Any,
) -> tuple[Any, ...]:  # fmt: skip
    """Check the arguments of `klucb.select`, and return them in forms that its loop takes."""
    settings = non_negative("alpha", alpha), non_negative("c", c), _resolve(family)
    sums, counts, t, shape = _totals(sums, counts, t)
    if not shape or not shape[-1]:
        raise ValueError(f"sums and counts must have at least one arm, got shape {shape}")
    arrays = np.broadcast_to(_readable(sums), shape), _readable(counts)
    generator = None if rng is None else generator_from(rng, "rng")
    return *arrays, None if t is None else _readable(t), *settings, generator


def refuse_nan(
    sums: NDArray[Any], counts: NDArray[Any], t: Any, alpha: float, c: float, family: Family
) -> NoReturn:
    """Raise the error that explains an index of NaN."""
    index(sums, counts, t, alpha, c, family, None, 1)
    name = "sums" if np.isnan(sums).any() else "counts" if np.isnan(counts).any() else "t"
    raise ValueError(f"{name} must not hold NaN when selecting an arm, got nan")
