"""The divergence, the bounds and the index on JAX arrays.

These functions work under `jit`, `vmap`, `grad` and `scan`. On the CPU, XLA calls klucb's compiled
code directly, with no Python in between. A value outside its domain raises ValueError. In traced
code it gives NaN instead, but `select` still raises.
"""

import functools
import importlib
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from klucb._arguments.numbers import non_negative
from klucb._support.extras import require
from klucb.adapters import _xla
from klucb.adapters._host import FUNCTIONS, check_bandits, names_of
from klucb.families import Family, _resolve

if TYPE_CHECKING:
    import jax
    import jax.numpy as jnp
    from jax import Array
else:
    jax, jnp = require("jax", "jax"), require("jax.numpy", "jax")
    Array = jax.Array

__all__ = ["index", "kl", "lower_bound", "select", "upper_bound"]

_ffi = jax.ffi if hasattr(jax, "ffi") else importlib.import_module("jax.extend.ffi")
_TARGET = "klucb"


class _Work(NamedTuple):
    """One of the five functions, with all but its arrays."""

    name: str
    family: Family
    alpha: float = 0.0
    c: float = 0.0
    grain: Any = np.float64  # the type that the first argument came in
    epsilon: float = 0.0  # of the narrowest type that means or totals came in

    def settings(self) -> Any:
        """Return what `Settings` in _xla.pyx reads."""
        info, operation = jnp.finfo(self.grain), _xla.OPERATIONS[self.name]
        numbers = operation, *self.family._code, self.alpha, self.c, self.epsilon
        return np.array([float(number) for number in (*numbers, info.eps, info.tiny)])

    def run(self, dtypes: list[Any], *arrays: Any, strict: bool = False) -> list[Any]:
        """Do the work from Python. If `strict`, a bad value raises."""
        given = [np.asarray(x, order="C") for x in arrays]
        results = [np.empty(self.shape(given[0]), dtype) for dtype in dtypes]
        if not _xla.run(self.settings(), given, results) and strict:
            FUNCTIONS[self.name](*given, family=self.family)
        return results

    def shape(self, first: Any) -> Any:
        """Return the shape of a result."""
        return first.shape[:-1] if self.name == "select" else first.shape


@functools.cache
def _has_handler() -> bool:
    """Offer XLA the handler, and say whether it was taken."""
    try:
        jax.devices("cpu")  # a refusal before the backend has started would break it for good
    except RuntimeError:  # the user has turned that backend off
        return False
    try:
        _ffi.register_ffi_target(_TARGET, _xla.handler(), platform="cpu")
    except RuntimeError as error:
        message = f"JAX {jax.__version__} refused klucb's handler, so small calls are slow: {error}"
        warnings.warn(message, stacklevel=2)
        return False
    return True


def _is_traced(*arrays: Any) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in arrays)


def _never(array: Any) -> Any:
    """Return False, spread as an array is. XLA drops this, and the adding of it.

    An array's type says how it is sharded over a mesh and, under `shard_map`, along what it varies.
    In some versions `zeros_like` forgets that.
    """
    return (array == 0) & False


def _spread_alike(arrays: list[Any]) -> list[Any]:
    """Spread traced arrays as their sum would be. A third, of rounds, keeps its sharding."""
    if not _is_traced(*arrays):
        return arrays
    zero = functools.reduce(jnp.logical_or, [_never(x).any() for x in arrays])
    zeros = zero | _never(arrays[0]) | _never(arrays[1])
    return [x + z.astype(x.dtype) for x, z in zip(arrays, (zeros, zeros, zero), strict=False)]


def _blank(work: _Work, first: Any) -> Any:
    """Return False, shaped and spread as a result must be."""
    return _never(first).any(-1) if work.name == "select" else _never(first)


def _spread_like(work: _Work, first: Any, results: Any) -> list[Any]:
    """Give back to results the spread of the arguments, which a call out of JAX loses."""
    return [jax.lax.add(_blank(work, first).astype(x.dtype), x) for x in results]


def _home(work: _Work, arrays: Any) -> Any:
    """Return the device or the sharding for the results of an eager call."""
    placed = [x for x in arrays if x.committed]
    if all(len(x.devices()) == 1 for x in placed):
        devices = {device for x in placed for device in x.devices()}
        return devices.pop() if len(devices) == 1 else None
    return _blank(work, jnp.logical_or(*arrays[:2])).sharding


def _results(work: _Work, dtypes: list[Any], *arrays: Any) -> Any:
    """Return a result of each dtype, for arrays as _xla.pyx describes them."""
    if not _is_traced(*arrays):
        found = work.run(dtypes, *arrays, strict=True)
        return jax.device_put(found, _home(work, arrays))
    like = [jax.ShapeDtypeStruct(work.shape(arrays[0]), dtype) for dtype in dtypes]

    def native(*given: Any) -> Any:
        call = _ffi.ffi_call(_TARGET, like, vmap_method="broadcast_all")
        return _spread_like(work, given[0], call(*given, settings=work.settings()))

    def callback(*given: Any) -> Any:
        run = functools.partial(work.run, dtypes, strict=work.name == "select")
        found = jax.pure_callback(run, like, *given, vmap_method="broadcast_all")
        return _spread_like(work, given[0], found)

    if not _has_handler():
        return callback(*arrays)
    return jax.lax.platform_dependent(*arrays, cpu=native, default=callback)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _function(work: _Work, dtype: Any, a: Any, b: Any) -> Any:
    return _results(work, [dtype], a, b)[0]


def _forward(work: _Work, dtype: Any, a: Any, b: Any) -> Any:
    value, *slopes = _results(work, [dtype, a.dtype, b.dtype], a, b)
    return value, slopes


def _backward(work: _Work, dtype: Any, slopes: Any, gradient: Any) -> Any:
    # 0 times an infinite slope is 0.
    return tuple(jnp.where(gradient == 0, 0, gradient * x).astype(x.dtype) for x in slopes)


_function.defvjp(_forward, _backward)


def _fitted(value: Any) -> Any:
    """Make floats of integers that JAX's are too narrow for: it would wrap or refuse them."""
    if isinstance(value, int | np.integer | np.ndarray) and np.asarray(value).dtype.kind in "iuO":
        most = jnp.iinfo(jnp.result_type(int)).max
        if np.any(value > most) or np.any(value < -most):
            return float(value) if isinstance(value, int) else value.astype(float)
    return value


def _array(name: str, value: Any) -> Any:
    array = jnp.asarray(jax.tree.map(_fitted, value))
    if jnp.iscomplexobj(array):
        raise TypeError(f"{name} must be real numbers, got {array.dtype}")
    return array


def _pair(names: tuple[str, str], a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Return two arguments in one shape, and the result's dtype."""
    a, b = map(_array, names, (a, b))
    return *jnp.broadcast_arrays(a, b), jnp.result_type(a, b, float)


def _readable(dtype: Any) -> Any:
    """Return the type in which the handler reads or writes numbers of this one."""
    return dtype if dtype.kind in "iu" or dtype == np.float64 else np.dtype(np.float32)


def _epsilon(*arrays: Any) -> float:
    """Return the epsilon of the narrowest array of floats, or 0 if none is under float64."""
    dtypes = [x.dtype for x in arrays if jnp.issubdtype(x.dtype, jnp.floating)]
    return max((float(jnp.finfo(x).eps) for x in dtypes if x != np.float64), default=0.0)


def _check_unrounded(q: Any, family: Family) -> None:
    """Refuse a `q` that JAX would round onto an end of the range, where `kl` is infinite."""
    if jax.config.jax_enable_x64 or any(isinstance(x, Array) for x in jax.tree.leaves(q)):
        return
    given, (low, high) = np.asarray(q, float), family.range
    with np.errstate(over="ignore"):
        rounded = given.astype(np.float32).astype(float)
    lost = (low < given) & (given < high) & ((rounded <= low) | (rounded >= high))
    if lost.any():
        value = float(given[lost][0])
        raise ValueError(
            f"q is too near an end of the family's range for float32, got {value!r}: "
            'call `jax.config.update("jax_enable_x64", True)` first'
        )


def _differentiable(name: str, a: Any, b: Any, family: Family | None) -> Array:
    given = b
    a, b, dtype = _pair(names_of(name), a, b)
    if name == "kl":
        _check_unrounded(given, _resolve(family))
    a, b = (x.astype(jnp.result_type(x, float)) for x in (a, b))
    epsilon = _epsilon(a, b) if name == "kl" else _epsilon(a)
    work = _Work(name, _resolve(family), grain=a.dtype, epsilon=epsilon)
    arrays = [x.astype(_readable(x.dtype)) for x in (a, b)]
    value: Array = _function(work, _readable(dtype), *_spread_alike(arrays)).astype(dtype)
    return value


def _of_bandits(
    name: str, sums: Any, counts: Any, t: Any, alpha: float, c: float, family: Family | None
) -> Array:
    work = _Work(name, _resolve(family), non_negative("alpha", alpha), non_negative("c", c))
    *arrays, dtype = _pair(("sums", "counts"), sums, counts)
    work = work._replace(epsilon=_epsilon(*arrays))
    t, shape = t if t is None else _array("t", t), arrays[0].shape
    check_bandits(shape, () if t is None else t.shape)
    if t is not None:
        arrays.append(jnp.broadcast_to(t, shape[:-1]) if t.ndim else t)
    arrays = [jax.lax.stop_gradient(x).astype(_readable(x.dtype)) for x in arrays]
    dtype = dtype if name == "index" else jnp.result_type(int)
    result: Array = _results(work, [_readable(dtype)], *_spread_alike(arrays))[0].astype(dtype)
    return result


def kl(p: Any, q: Any, *, family: Family | None = None) -> Array:
    """Return `klucb.kl`, with gradients in both arguments.

    Parameters
    ----------
    p, q : Array or float
        Means in the family's range. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Array
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.kl : The same for NumPy arrays and Python numbers.
    klucb.adapters.jax.upper_bound : The largest mean within a given divergence.

    Examples
    --------
    >>> import jax
    >>> from klucb.adapters import jax as ours
    >>> round(float(ours.kl(jax.numpy.array(0.5), 0.25)), 4)
    0.1438
    """
    return _differentiable("kl", p, q, family)


def upper_bound(mean: Any, level: Any, *, family: Family | None = None) -> Array:
    """Return `klucb.upper_bound`, with gradients in both arguments.

    Parameters
    ----------
    mean, level : Array or float
        The observed mean, and the largest divergence allowed. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Array
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.upper_bound : The same for NumPy arrays and Python numbers.
    klucb.adapters.jax.lower_bound : The other end of the interval.
    klucb.adapters.jax.index : This bound at KL-UCB's level, from sums and counts.

    Examples
    --------
    >>> import jax
    >>> from klucb.adapters import jax as ours
    >>> round(float(ours.upper_bound(jax.numpy.array(0.5), 0.1)), 4)
    0.7129
    """
    return _differentiable("upper_bound", mean, level, family)


def lower_bound(mean: Any, level: Any, *, family: Family | None = None) -> Array:
    """Return `klucb.lower_bound`, with gradients in both arguments.

    Parameters
    ----------
    mean, level : Array or float
        The observed mean, and the largest divergence allowed. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Array
        The result, with the arguments' dtype and on their device.

    See Also
    --------
    klucb.lower_bound : The same for NumPy arrays and Python numbers.
    klucb.adapters.jax.upper_bound : The other end of the interval.

    Examples
    --------
    >>> import jax
    >>> from klucb.adapters import jax as ours
    >>> round(float(ours.lower_bound(jax.numpy.array(0.5), 0.1)), 4)
    0.2871
    """
    return _differentiable("lower_bound", mean, level, family)


def index(
    sums: Any,
    counts: Any,
    t: Any = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
) -> Array:
    """Return `klucb.index`, with no gradient.

    Parameters
    ----------
    sums, counts : Array
        Each arm's total reward and pulls, with the arms on the last axis.
    t : Array or float, optional
        Each bandit's round: by default its total count + 1.
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Array
        Each arm's index, on the arguments' device.

    See Also
    --------
    klucb.index : The same for NumPy arrays, with the formula and its sources.
    klucb.adapters.jax.select : If you need only the best arm.
    klucb.adapters.jax.upper_bound : If you need gradients.

    Examples
    --------
    >>> import jax
    >>> from klucb.adapters import jax as ours
    >>> sums = jax.numpy.array([5, 9])
    >>> round(float(ours.index(sums, 10, 100)[0]), 4)
    0.8879
    """
    return _of_bandits("index", sums, counts, t, alpha, c, family)


def select(
    sums: Any,
    counts: Any,
    t: Any = None,
    *,
    alpha: float = 0.0,
    c: float = 0.0,
    family: Family | None = None,
) -> Array:
    """Return `klucb.select`, with no gradient.

    Parameters
    ----------
    sums, counts : Array
        Each arm's total reward and pulls, with the arms on the last axis.
    t : Array or float, optional
        Each bandit's round: by default its total count + 1.
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    Array
        The position of each bandit's best arm. A tie goes to the first of the tied arms.

    See Also
    --------
    klucb.select : The same for NumPy arrays, which can also break ties at random.
    klucb.adapters.jax.index : Every arm's index.

    Examples
    --------
    >>> import jax
    >>> from klucb.adapters import jax as ours
    >>> sums = jax.numpy.array([5, 9])
    >>> int(ours.select(sums, 10))
    1
    """
    return _of_bandits("select", sums, counts, t, alpha, c, family)
