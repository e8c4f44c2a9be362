"""`kl`, the bounds, `binomial_interval`, `index` and `select` in jitted code.

As in the C interface, a value outside its domain gives NaN: numba loses an exception that is
raised inside `prange`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

import klucb
from klucb._core.binomial import SIDES, side_number
from klucb.adapters._numba.entry import ENDS, MISMATCH, NO_ARMS, OPERATIONS, OUTSIDE
from klucb.adapters._numba.native import (
    FORMULA,
    absent,
    bitgen_of,
    code_of,
    external,
    is_real,
    many_values,
    many_winners,
    number_in,
    spread,
)

_REAL, _INDEX = types.float64, OPERATIONS["index"]
_one_value = external("one_value", _REAL, *FORMULA, _REAL, _REAL, _REAL)
_total = external("total", _REAL, types.voidptr, types.intp)


def _doubles(values: Any) -> Any:
    """In jitted code, return a number as it is and an array as float64."""


@overload(_doubles, strict=False)
def _doubles_types(values: Any) -> Any:
    if isinstance(values, types.Array) and values.dtype != _REAL:
        return lambda values: values.astype(np.float64)
    return lambda values: values


def _destination(out: Any, a: Any, b: Any) -> Any:
    """In jitted code, return `out`, or if it is None a new array of the broadcast shape."""


@overload(_destination, strict=False)
def _destination_types(out: Any, a: Any, b: Any) -> Any:
    if not absent(out):
        usable = isinstance(out, types.Array) and out.dtype == _REAL and out.mutable
        return (lambda out, a, b: out) if usable else None
    if not isinstance(b, types.Array):
        return lambda out, a, b: np.empty(a.shape)
    if not isinstance(a, types.Array):
        return lambda out, a, b: np.empty(b.shape)
    if a.ndim == b.ndim == 1:
        return lambda out, a, b: np.empty(b.size if a.size == 1 else a.size)
    return lambda out, a, b: np.empty(np.broadcast_shapes(a.shape, b.shape))


@register_jitable
def _fill(operation: int, family: Any, a: Any, b: Any, t: Any, alpha: Any, c: Any, out: Any) -> Any:
    kind, first, second = code_of(family)
    formula = operation, kind, first, second, float(alpha), float(c)
    _check(many_values(formula, _doubles(a), _doubles(b), _doubles(t), out))
    return out


@register_jitable
def _check(failure: int) -> None:
    if failure == MISMATCH:
        raise ValueError("the arguments' shapes do not broadcast to the result's")
    if failure == NO_ARMS:
        raise ValueError("sums and counts must have at least one arm")
    if failure == OUTSIDE:
        raise ValueError("sums, counts, t, alpha and c must be in their domains, and not NaN")
    if failure:
        raise MemoryError("no room for a copy of the result")


def _pairwise(name: str, a: Any, b: Any, family: Any, out: Any) -> Any:
    """Return a jitted function of (a, b, family, out) for these types, or None."""
    operation, bernoulli = OPERATIONS[name], external(name, _REAL, _REAL, _REAL)

    def plain(a: Any, b: Any, family: Any, out: Any) -> Any:
        return bernoulli(a, b)

    def scalar(a: Any, b: Any, family: Any, out: Any) -> Any:
        kind, first, second = code_of(family)
        return _one_value(operation, kind, first, second, 0, 0, a, b, 0)

    def array(a: Any, b: Any, family: Any, out: Any) -> Any:
        return _fill(operation, family, a, b, 0.0, 0.0, 0.0, _destination(out, a, b))

    if not (is_real(a) and is_real(b)):
        return None
    if isinstance(a, types.Array) or isinstance(b, types.Array) or not absent(out):
        return register_jitable(array)
    return register_jitable(plain if absent(family) else scalar)


@overload(klucb.kl, strict=False)
def _kl(p: Any, q: Any, family: Any = None, out: Any = None) -> Any:
    solve = _pairwise("kl", p, q, family, out)
    return solve and (lambda p, q, family=None, out=None: solve(p, q, family, out))


def _overload_bound(name: str) -> None:
    # `threads` is accepted and ignored: prange is how jitted code uses threads.
    def choose(mean: Any, level: Any, family: Any = None, out: Any = None, threads: Any = 1) -> Any:
        solve = _pairwise(name, mean, level, family, out)
        return solve and (
            lambda mean, level, family=None, out=None, threads=1: solve(mean, level, family, out)
        )

    overload(getattr(klucb, name), strict=False)(choose)


_overload_bound("upper_bound")
_overload_bound("lower_bound")


def _side_number(side: Any) -> Any:
    """In jitted code, return the number of a side's name."""


@overload(_side_number, strict=False, prefer_literal=True)
def _side_number_types(side: Any) -> Any:
    both, lower, upper = SIDES["both"], SIDES["lower"], SIDES["upper"]

    def by_text(side: Any) -> Any:
        if side not in ("both", "lower", "upper"):
            raise ValueError("side must be 'both', 'lower' or 'upper'")
        return both if side == "both" else lower if side == "lower" else upper

    if isinstance(side, types.StringLiteral):
        number = side_number(side.literal_value)
        return lambda side: number
    return by_text if isinstance(side, types.UnicodeType) else None


@overload(klucb.binomial_interval, strict=False, prefer_literal=True)
def _binomial_interval(successes: Any, trials: Any, delta: Any = 0.05, side: Any = "both") -> Any:
    low, high = ENDS

    def scalar(successes: Any, trials: Any, delta: Any = 0.05, side: Any = "both") -> Any:
        rest = _side_number(side), 0, 0, 0, 0, successes, trials, delta
        return _one_value(low, *rest), _one_value(high, *rest)

    def array(successes: Any, trials: Any, delta: Any = 0.05, side: Any = "both") -> Any:
        shape = np.broadcast_shapes(np.shape(successes), np.shape(trials), np.shape(delta))
        lower, upper, number = np.empty(shape), np.empty(shape), _side_number(side)
        k, n, risk = _doubles(successes), _doubles(trials), _doubles(delta)
        _check(many_values((low, number, 0.0, 0.0, 0.0, 0.0), k, n, risk, lower))
        _check(many_values((high, number, 0.0, 0.0, 0.0, 0.0), k, n, risk, upper))
        return lower, upper

    given = [x for x in (successes, trials, delta) if not isinstance(x, float | types.Omitted)]
    if not all(map(is_real, given)):
        return None
    return array if any(isinstance(x, types.Array) for x in given) else scalar


def _rounds(t: Any, counts: Any, shape: Any) -> Any:
    """In jitted code, return each bandit's round."""


@overload(_rounds, strict=False)
def _rounds_types(t: Any, counts: Any, shape: Any) -> Any:
    def totals(t: Any, counts: Any, shape: Any) -> Any:
        flat, arms = spread(counts, shape), shape[-1]
        rounds = np.ones(shape[:-1])
        for bandit, start in enumerate(range(0, flat.size, max(arms, 1))):
            rounds.flat[bandit] += _total(flat[start:].ctypes, arms)
        return rounds

    if not absent(t):
        return lambda t, counts, shape: t
    if len(shape) > 1:
        return totals
    if len(shape):
        return lambda t, counts, shape: _total(spread(counts, shape).ctypes, shape[0]) + 1
    return lambda t, counts, shape: counts + 1


@overload(klucb.index, strict=False)
def _index(
    sums: Any, counts: Any, t: Any = None, alpha: Any = 0.0, c: Any = 0.0, family: Any = None,
    out: Any = None, threads: Any = 1,
) -> Any:  # fmt: skip
    def scalar(
        sums: Any, counts: Any, t: Any = None, alpha: Any = 0.0, c: Any = 0.0, family: Any = None,
        out: Any = None, threads: Any = 1,
    ) -> Any:  # fmt: skip
        kind, first, second = code_of(family)
        now = _rounds(t, counts, ())
        return _one_value(_INDEX, kind, first, second, alpha, c, sums, counts, now)

    def array(
        sums: Any, counts: Any, t: Any = None, alpha: Any = 0.0, c: Any = 0.0, family: Any = None,
        out: Any = None, threads: Any = 1,
    ) -> Any:  # fmt: skip
        result = _destination(out, sums, counts)
        now = _rounds(t, counts, result.shape)
        return _fill(_INDEX, family, sums, counts, now, alpha, c, result)

    if not (is_real(sums) and is_real(counts)):
        return None
    return array if isinstance(sums, types.Array) or isinstance(counts, types.Array) else scalar


def _or_zero(t: Any) -> Any:
    """In jitted code, return 0 for None."""


@overload(_or_zero, strict=False)
def _or_zero_types(t: Any) -> Any:
    return (lambda t: 0.0) if absent(t) else (lambda t: t)


def _winners(settings: Any, sums: Any, counts: Any, t: Any) -> Any:
    """In jitted code, return each bandit's best arm: an integer if there is one bandit."""


@overload(_winners, strict=False)
def _winners_types(settings: Any, sums: Any, counts: Any, t: Any) -> Any:
    def one(settings: Any, sums: Any, counts: Any, t: Any) -> Any:
        winner = np.empty((), np.intp)
        _check(many_winners(settings, sums, counts, t, winner))
        return winner[()]

    def many(settings: Any, sums: Any, counts: Any, t: Any) -> Any:
        winners = np.empty(np.broadcast_shapes(np.shape(sums)[:-1], np.shape(counts)[:-1]), np.intp)
        _check(many_winners(settings, sums, counts, t, winners))
        return winners

    axes = max(getattr(array, "ndim", 0) for array in (sums, counts))
    return many if axes > 1 else one if axes else None


@overload(klucb.select, strict=False)
def _select(
    sums: Any, counts: Any, t: Any = None, alpha: Any = 0.0, c: Any = 0.0, family: Any = None,
    rng: Any = None,
) -> Any:  # fmt: skip
    numbers = number_in(sums), number_in(counts), number_in(t)

    def select(
        sums: Any, counts: Any, t: Any = None, alpha: Any = 0.0, c: Any = 0.0, family: Any = None,
        rng: Any = None,
    ) -> Any:  # fmt: skip
        kind, first, second = code_of(family)
        settings = kind, first, second, float(alpha), float(c), bitgen_of(rng)
        return _winners(settings + numbers, sums, counts, _or_zero(t))

    return select if is_real(sums) and is_real(counts) else None
