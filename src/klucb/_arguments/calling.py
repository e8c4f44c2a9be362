"""What surrounds a ufunc call: argument errors, masks, other array types and threads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import apart_from, check_out, common_shape, is_masked, numeric
from klucb._arguments.foreign import call_foreign, call_lazily, is_foreign, is_lazy
from klucb._arguments.numbers import whole

# A thread costs about as much to start as this many elements do to solve.
_PER_THREAD = 1 << 15
_MOST_THREADS = 256
# Ctrl-C waits for the pieces that have begun.
_LARGEST_PIECE = 1 << 20


def apply(
    ufunc: Callable[..., Any],
    names: Sequence[str],
    values: Sequence[Any],
    constants: Sequence[float],
    out: Any,
    threads: Any,
    dtype: type = np.float64,
) -> Any:
    """Call `ufunc(*values, *constants, out=out)`, whose results are of this dtype."""
    if type(threads) is not int or threads < 1:
        threads = whole("threads", threads, 1)
    if any(map(is_foreign, values)):
        if is_lazy(values):
            piecewise = _Piecewise(ufunc, names, constants, dtype)
            return call_lazily(piecewise, names, values, out, dtype)
        # An xarray that holds a Dask array would otherwise find the dtype from made-up values.
        options = {"dtype": dtype} | ({} if out is None else {"out": out})
        return call_foreign(lambda *x: ufunc(*x, *constants, **options), names, values, dtype)
    arrays = [numeric(name, value) for name, value in zip(names, values, strict=True)]
    shape = arrays[0].shape
    if any(array.shape != shape and array.ndim for array in arrays):
        shape = common_shape(names, [array.shape for array in arrays])
    if out is not None:
        check_out(out, shape)
    target = out.data if is_masked(out) else out
    if threads == 1:
        result = ufunc(*arrays, *constants, out=target)
    else:
        result = _threaded(
            ufunc, arrays, constants, np.empty(shape, dtype) if out is None else target, threads
        )
    masks = [np.ma.getmaskarray(value) for value in values if is_masked(value)]
    if is_masked(out) or (masks and out is None):
        result = np.ma.asarray(result) if out is None else out
        result.mask = np.any([np.broadcast_to(mask, result.shape) for mask in masks], axis=0)
    return result


@dataclass(frozen=True)
class _Piecewise:
    """What a lazy library calls in a ufunc's place, so that each piece is treated as a whole is."""

    ufunc: Callable[..., Any]
    names: Sequence[str]
    constants: Sequence[float]
    dtype: type

    __name__, signature, nout = "klucb", None, 1  # what Dask asks of a ufunc

    def __call__(self, *values: Any) -> Any:
        return apply(self.ufunc, self.names, values, self.constants, None, 1, self.dtype)


def _threaded(
    ufunc: Callable[..., Any],
    arrays: Sequence[NDArray[Any]],
    constants: Sequence[float],
    out: NDArray[Any],
    threads: int,
) -> Any:
    threads = min(threads, out.size // _PER_THREAD, _MOST_THREADS)
    if threads <= 1:
        return ufunc(*arrays, *constants, out=out)
    from concurrent.futures import ThreadPoolExecutor

    spread = [np.broadcast_to(apart_from(out, array), out.shape) for array in arrays]

    def solve(piece: tuple[Any, ...]) -> None:
        ufunc(*(array[piece] for array in spread), *constants, out=out[piece])

    size = min(max(_PER_THREAD, out.size // (8 * threads)), _LARGEST_PIECE)
    # A pool per call: one that outlived the call would hang in a forked child.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(solve, pieces(out.shape, size)))
    return out


def pieces(shape: tuple[int, ...], size: int) -> Iterator[tuple[Any, ...]]:
    """Yield indices that cut an array of this shape into pieces of at most `size` elements."""
    axis, inner = len(shape), 1
    while axis and inner * shape[axis - 1] <= size:
        axis -= 1
        inner *= shape[axis]
    if not axis:
        yield (...,)
        return
    step = size // inner
    for outer in np.ndindex(*shape[: axis - 1]):
        for start in range(0, shape[axis - 1], step):
            yield (*outer, slice(start, start + step))
