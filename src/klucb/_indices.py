"""The KL-UCB index and its best arm, for arrays of bandits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, apart_from, check_out, common_shape, numeric
from klucb._arguments.calling import apply, pieces
from klucb._arguments.errors import bad_totals, outside
from klucb._arguments.numbers import generator_from, non_negative
from klucb._core.direct import next_rounds, select_arrays
from klucb._core.ufuncs import klucb_family_index, klucb_family_mean
from klucb.families import Family, _resolve

_NAMES = ("sums", "counts", "t")
# Bandits whose total counts are held at once.
_BANDITS_AT_ONCE = 1 << 16


def index(
    sums: ArrayLike,
    counts: ArrayLike,
    t: ArrayLike | None = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
    out: Floats | None = None,
    threads: int = 1,
) -> Floats:
    """Return each arm's KL-UCB index, upper_bound(sums / counts, threshold / counts).

    Parameters
    ----------
    sums, counts : array_like
        Each arm's total reward and pulls. Arms lie on the last axis, and leading axes are
        independent bandits.
    t : float or array_like, optional
        The round about to be played, or one for each bandit: by default its total count + 1.
    alpha, c : float, default 0
        The threshold is max(0, log t - alpha log counts + c log max(1, log t)). alpha = 0 gives
        KL-UCB, and alpha = 1 KL-UCB+.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    out : ndarray, optional
        Receives the result. It may be an input.
    threads : int, default 1
        How many threads share a large array.

    Returns
    -------
    ndarray
        The indices: inf for an arm with no pulls. NaN gives NaN.

    Raises
    ------
    ValueError
        If no rewards of the family give these totals, or t is under 1.

    Examples
    --------
    >>> import klucb
    >>> klucb.index([5, 0], [10, 0], t=100).round(6)
    array([0.887909,      inf])
    """
    constants = (non_negative("alpha", alpha), non_negative("c", c), *_resolve(family)._code)
    sums, counts, t, shape = _totals(sums, counts, t)
    if t is not None:
        values = (sums, counts, t[..., np.newaxis] if t.ndim and (sums.ndim or counts.ndim) else t)
        result = apply(klucb_family_index, _NAMES, values, constants, out, threads)
        return np.asarray(result) if out is None else out

    if out is None:
        out = np.empty(shape)
    else:
        check_out(out, shape)
    sums = np.broadcast_to(apart_from(out, sums), out.shape)
    counts = np.broadcast_to(apart_from(out, counts), out.shape)
    for piece in pieces(out.shape[:-1], _BANDITS_AT_ONCE):
        values = (sums[piece], counts[piece], _next_round(counts[piece]))
        apply(klucb_family_index, _NAMES, values, constants, out[piece], threads)
    return out


def _totals(
    sums: ArrayLike, counts: ArrayLike, t: ArrayLike | None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None, tuple[int, ...]]:
    """Return the arguments as arrays, and the shape of their bandits and arms."""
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


def _next_round(counts: NDArray[Any]) -> Floats:
    if not counts.size:
        return np.ones(())
    t = next_rounds(counts)[..., np.newaxis] if counts.ndim else next_rounds(counts[np.newaxis])
    if ((t < 1) | (t == np.inf)).any():
        least, most = np.nanmin(counts), np.nanmax(counts)
        if least < 0 or most == np.inf:
            raise outside("counts", float(least if least < 0 else most), 0, math.inf)
        raise ValueError(f"counts must have a finite total, got values up to {float(most)!r}")
    return t


@overload
def select(  # type: ignore[overload-overlap]
    sums: Sequence[float], counts: Sequence[float], t: float | None = None, *, alpha: float = 0.0,
    c: float = 0.0, family: Family | None = None, rng: Any = None,
) -> np.intp: ...  # fmt: skip
@overload
def select(
    sums: ArrayLike, counts: ArrayLike, t: ArrayLike | None = None, *, alpha: float = 0.0,
    c: float = 0.0, family: Family | None = None, rng: Any = None,
) -> NDArray[np.intp]: ...  # fmt: skip
def select(
    sums: ArrayLike,
    counts: ArrayLike,
    t: ArrayLike | None = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
    rng: Any = None,
) -> np.intp | NDArray[np.intp]:
    """Return the position of each bandit's largest `index`.

    Parameters
    ----------
    sums, counts : array_like
        Each arm's total reward and pulls. Arms lie on the last axis, and leading axes are
        independent bandits.
    t : float or array_like, optional
        The round about to be played, or one for each bandit: by default its total count + 1.
    alpha, c : float, default 0
        The threshold is max(0, log t - alpha log counts + c log max(1, log t)). alpha = 0 gives
        KL-UCB, and alpha = 1 KL-UCB+.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    rng : Generator or seed, optional
        Breaks ties uniformly. Without it they go to the first arm.

    Returns
    -------
    numpy.intp or ndarray
        An integer for one bandit, and otherwise an array over the leading axes.

    Raises
    ------
    ValueError
        As `index` does, and for NaN.

    Examples
    --------
    >>> import klucb
    >>> klucb.select([[5, 9], [5, 1]], [[10, 10], [10, 10]])
    array([1, 0])
    """
    settings = non_negative("alpha", alpha), non_negative("c", c), _resolve(family)
    sums, counts, t, shape = _totals(sums, counts, t)
    if not shape or not shape[-1]:
        raise ValueError(f"sums and counts must have at least one arm, got shape {shape}")
    if rng is None:
        winners = select_arrays(sums, counts, t, shape, *settings, None)
    else:
        generator = generator_from(rng, "rng").bit_generator
        winners = select_arrays(sums, counts, t, shape, *settings, generator)
    if winners is None:
        _refuse_nan(sums, counts, t, *settings)
    return winners


def _refuse_nan(
    sums: NDArray[Any], counts: NDArray[Any], t: Any, alpha: float, c: float, family: Family
) -> NoReturn:
    """Raise the error that explains an index of NaN."""
    index(sums, counts, t, alpha=alpha, c=c, family=family)
    name = "sums" if np.isnan(sums).any() else "counts" if np.isnan(counts).any() else "t"
    raise ValueError(f"{name} must not hold NaN when selecting an arm, got nan")


def possible(sums: Floats, counts: Floats, family: Family) -> NDArray[np.bool_]:
    """Mark the totals that rewards of the family can give."""
    return np.asarray(~np.isnan(klucb_family_mean(sums, counts, *family._code)))


def means_of(sums: Floats, counts: Floats, family: Family) -> Floats:
    """Return each arm's mean, or NaN if it has no pulls. Impossible totals are refused."""
    means = klucb_family_mean(sums, counts, *family._code)
    wrong = np.isnan(means) & ~np.isnan(sums) & ~np.isnan(counts)
    if wrong.any():
        total, count = (float(np.broadcast_to(a, wrong.shape)[wrong][0]) for a in (sums, counts))
        raise bad_totals(total, count, *family._range)
    return np.where(counts > 0, means, np.nan)
