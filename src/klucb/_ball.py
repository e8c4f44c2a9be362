"""The KL ball around finite distributions, batched over leading axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, common_shape, doubles
from klucb._arguments.errors import outside
from klucb._arguments.labelled import by_row, paired, without_labels
from klucb._core.ball import solve_plain
from klucb._support.naming import public


@overload
def max_expectation(
    weights: Sequence[float],
    values: Sequence[float],
    level: float,
    *,
    return_distribution: Literal[False] = False,
) -> float: ...
@overload
def max_expectation(
    weights: ArrayLike,
    values: ArrayLike,
    level: ArrayLike,
    *,
    return_distribution: Literal[False] = False,
) -> float | Floats: ...
@overload
def max_expectation(
    weights: ArrayLike, values: ArrayLike, level: ArrayLike, *, return_distribution: Literal[True]
) -> tuple[float | Floats, Floats]: ...
@public
def max_expectation(
    weights: ArrayLike, values: ArrayLike, level: ArrayLike, *, return_distribution: bool = False
) -> float | Floats | tuple[float | Floats, Floats]:
    """Return the largest mean of `values` over distributions q with KL(weights, q) <= level.

    Parameters
    ----------
    weights : array_like
        Probabilities or counts, with the states on the last axis. A state of zero weight may
        gain mass. If all are zero, every q is allowed, and the result is the largest value.
    values : array_like
        What each state pays.
    level : float or array_like
        The largest divergence allowed. It broadcasts with the leading axes.
    return_distribution : bool, default False
        Whether to return q too.

    Returns
    -------
    mean : float or ndarray
        The largest mean. It is a float if there are no leading axes.
    q : ndarray
        The distribution with that mean, only if `return_distribution` is true.

    See Also
    --------
    klucb.kinf : The inverse, which finds the level for a given mean.
    klucb.upper_bound : The bound when only the mean is known.
    klucb.EmpiricalKLUCB : The policy that uses this as its index.

    Notes
    -----
    The method is MaxKL, of Filippi, Cappé and Garivier [1]_.

    References
    ----------
    .. [1] S. Filippi, O. Cappé and A. Garivier, "Optimism in Reinforcement Learning and
       Kullback-Leibler Divergence", Allerton 2010.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.max_expectation([1, 1], [0, 1], 0.1), 12)
    0.712878631456
    """
    result, optimum = _solve("level", weights, values, level, return_distribution)
    return (result, optimum) if return_distribution else result


@overload
def kinf(weights: Sequence[float], values: Sequence[float], mean: float) -> float: ...
@overload
def kinf(weights: ArrayLike, values: ArrayLike, mean: ArrayLike) -> float | Floats: ...
@public
def kinf(weights: ArrayLike, values: ArrayLike, mean: ArrayLike) -> float | Floats:
    """Return the least KL(weights, q) over distributions q on `values` with at least this mean.

    Parameters
    ----------
    weights : array_like
        Probabilities or counts, with the states on the last axis. A state of zero weight may
        gain mass. If all are zero, every q is at a distance of 0.
    values : array_like
        What each state pays.
    mean : float or array_like
        The mean to reach. It broadcasts with the leading axes.

    Returns
    -------
    float or ndarray
        The least divergence. It is 0 if `mean` is at most the weights' own mean, and inf if no such
        q exists. It is a float if there are no leading axes.

    See Also
    --------
    klucb.max_expectation : The inverse, which finds the mean for a given level.
    klucb.kl : The divergence between two means within a family.
    klucb.theory.burnetas_katehakis_constant : The least rate of regret, which is built from this.

    Notes
    -----
    It is computed from the dual form of Honda and Takemura [1]_.

    References
    ----------
    .. [1] J. Honda and A. Takemura, "An Asymptotically Optimal Bandit Algorithm for Bounded Support
       Models", COLT 2010.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.kinf([1, 1], [0, 1], 0.75), 12)
    0.143841036226
    """
    return _solve("mean", weights, values, mean, False)[0]


def check_distribution(weights: Floats, values: Floats) -> None:
    """Refuse what is not weights on values. NaN passes."""
    wrong = weights[(weights < 0) | np.isinf(weights)]
    if wrong.size:
        raise outside("weights", float(wrong[0]), 0, math.inf)
    if np.isinf(values).any():
        raise outside("values", float(values[np.isinf(values)][0]), -math.inf, math.inf)


def _solve(
    name: str, weights: ArrayLike, values: ArrayLike, target: ArrayLike, with_optimum: bool
) -> tuple[float | Floats, Any]:
    bare = without_labels(weights, values)
    if solved := solve_plain(name == "mean", bare[0], bare[1], target, with_optimum):
        return solved
    weights, values = paired(weights, values, names=("weights", "values"))
    target = by_row(name, target, weights=weights, values=values)
    weights, values = doubles("weights", weights), doubles("values", values)
    target = doubles(name, target)
    if not (weights.ndim and values.ndim and weights.shape[-1] == values.shape[-1] > 0):
        raise ValueError(
            "weights and values must have the same states, at least one, on their last axis, "
            f"got shapes {weights.shape} and {values.shape}"
        )
    states = weights.shape[-1]
    shape = common_shape(
        ("weights' batch", "values' batch", name),
        (weights.shape[:-1], values.shape[:-1], target.shape),
    )
    rows = [np.broadcast_to(a, (*shape, states)).reshape(-1, states) for a in (weights, values)]
    rows = [a if a.strides[1] == 8 or states == 1 else np.ascontiguousarray(a) for a in rows]
    targets = np.broadcast_to(target, shape).reshape(-1)
    solved = solve_plain(name == "mean", rows[0], rows[1], targets, with_optimum, True)
    assert solved
    out, optimum = solved
    optimum = optimum.reshape(*shape, states) if with_optimum else None
    if np.isnan(out).any():
        check_distribution(weights, values)
        if name == "level" and (target < 0).any():
            raise ValueError(f"level must be in [0, inf], got {float(np.nanmin(target))!r}")
        if name == "mean" and np.isinf(target).any():
            raise outside(name, float(target[np.isinf(target)][0]), -math.inf, math.inf)
    return out.reshape(shape) if shape else float(out[0]), optimum
