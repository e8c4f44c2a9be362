"""One arm of a `Distributions`: how to draw from it, and its mean and range after clipping."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import shown
from klucb._simulation.problem.base import frozen

Sampler = tuple[Callable[..., Any], float, float]  # as a `BlockSource` takes them
# An integral is first cut where these chances lie below, and above.
_TAILS = np.array([1e-15, 1e-11, 1e-7, 1e-4, 0.003, 0.03, 0.2])
_CIRCULAR = ("vonmises", "wrapcauchy")  # SciPy wraps their draws, but not their means
_MOST_POINTS = 10**7
_TOLERANCE = 1e-13  # of a piece of an integral, relative to the size of usual rewards


class Law(NamedTuple):
    """`given` makes it again."""

    given: Any
    sampler: Sampler
    mean: float
    low: float
    high: float


def law_of(name: str, arm: Any, clip: tuple[float, float] | None) -> Law:
    """Return the law of a SciPy distribution, or of an array of rewards."""
    low, high = clip or (-math.inf, math.inf)
    if not hasattr(arm, "support") or hasattr(arm, "__len__"):
        if hasattr(arm, "rvs") or callable(arm) or isinstance(arm, Mapping):
            raise TypeError(
                f"{name} must be a SciPy distribution of one number, or an array of rewards, got "
                f"{shown(arm)}: for a function, use klucb.Sampler, and for chances, klucb.Empirical"
            )
        values = frozen(name, arm, 1, "one axis of rewards")
        paid = np.clip(values, low, high)
        least, most = float(paid.min()), float(paid.max())
        mean = min(max(float(paid.mean()), least), most)
        return Law(values, (functools.partial(_resample, values), 1, 0), mean, least, most)
    if isinstance(arm, type) or not (hasattr(arm, "dist") or hasattr(arm, "icdf")):
        arm = _with_parameters(name, arm)
    if getattr(getattr(arm, "dist", None), "name", "") in _CIRCULAR:
        raise ValueError(f"{name} must not be a distribution on a circle, got {_named(arm)}")
    ends = np.array(arm.support(), float)
    if ends.shape != (2,) or np.isnan(ends).any():
        raise ValueError(f"{name} must have one valid value of each parameter, got {_named(arm)}")
    least, most = np.clip(ends, low, high).tolist()
    with np.errstate(all="ignore"):
        clipped = (least, most) != tuple(ends)
        mean = _clipped_mean(name, arm, least, most) if clipped else _mean(arm, least, most)
    if not math.isfinite(mean):
        raise ValueError(f"{name} must have a finite mean, got {_named(arm)}: give clip=")
    return Law(arm, _sampler(name, arm), min(max(mean, least), most), least, most)


def _is_frozen_discrete(arm: Any) -> bool:
    """SciPy's newer distributions have a `pmf` even if they are continuous."""
    return hasattr(arm, "dist") and hasattr(arm, "pmf")


def _named(arm: Any) -> str:
    if not hasattr(arm, "dist"):
        return str(arm)
    given = [*map(repr, arm.args), *(f"{name}={x!r}" for name, x in arm.kwds.items())]
    return f"{arm.dist.name}({', '.join(given)})"


def _with_parameters(name: str, arm: Any) -> Any:
    """Freeze a distribution that has no shapes, such as a histogram's."""
    if isinstance(arm, type) or getattr(arm, "numargs", True):
        raise TypeError(
            f"{name} must be given its parameters, as in scipy.stats.beta(2, 5), got {shown(arm)}"
        )
    return arm()


def _resample(values: Floats, size: int, random_state: np.random.Generator) -> Floats:
    return values[random_state.integers(values.size, size=size)]


def _sample(arm: Any, size: int, random_state: np.random.Generator) -> Any:
    return arm.sample(size, rng=random_state)


def _sampler(name: str, arm: Any) -> Sampler:
    """`rvs` takes as long as 500 draws. So call what it calls, if that gives the same rewards."""
    public: Sampler = (arm.rvs if hasattr(arm, "rvs") else functools.partial(_sample, arm), 1, 0)

    def tried(sampler: Sampler) -> Any:
        drawn = sampler[0](size=8, random_state=np.random.default_rng(0))
        return (drawn * sampler[1] + sampler[2]).tolist()

    usual = tried(public)
    if _is_frozen_discrete(arm) and not arm.pmf(usual).any():
        raise ValueError(f"{name} must have a whole loc, as SciPy rounds draws, got {_named(arm)}")
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        shapes, shift, scale, _ = arm.dist._parse_args_rvs(*arm.args, **arm.kwds)
        short = functools.partial(_in_a_tuple, arm.dist._rvs, shapes), float(scale), float(shift)
        if tried(short) == usual:
            return short
    if tried(public) != usual:
        raise ValueError(
            f"{name} must draw from the generator that it is given, got {_named(arm)}, which gave "
            "other rewards from the same one"
        )
    return public


def _in_a_tuple(draw: Any, shapes: Any, size: int, random_state: np.random.Generator) -> Any:
    return draw(*shapes, size=(size,), random_state=random_state)


def _functions(arm: Any) -> tuple[Any, ...]:
    """Return the chances below and above a point, and their inverses."""
    if hasattr(arm, "dist"):
        return arm.cdf, arm.sf, arm.ppf, arm.isf
    return arm.cdf, arm.ccdf, arm.icdf, arm.iccdf


def _mean(arm: Any, low: float, high: float) -> float:
    """SciPy may give a number for a mean that is infinite. Such a tail's reach grows as fast as
    its chance falls."""
    for end, inverse in zip((low, high), _functions(arm)[2:], strict=True):
        if math.isinf(end) and not _is_frozen_discrete(arm):  # those are too slow to invert
            middle, near, far = inverse(np.array([0.5, 1e-6, 1e-9]))
            if math.isinf(near) or abs(far - middle) > 980 * abs(near - middle) > 0:
                return math.inf
    return float(arm.mean())


def _clipped_mean(name: str, arm: Any, low: float, high: float) -> float:
    below, above, rising, falling = _functions(arm)
    if low == high:
        return low
    if (listed := getattr(getattr(arm, "dist", None), "xk", None)) is not None:
        return float(np.clip(listed - listed[0] + arm.support()[0], low, high) @ arm.dist.pk)
    median = float(rising(0.5))
    has_atoms = _is_frozen_discrete(arm) or (hasattr(arm, "pmf") and np.isinf(arm.pdf(median)))
    if has_atoms and arm.pmf(median) > 0:
        points = _atoms(name, arm, low, high)
        # Between whole numbers, some of these functions interpolate.
        ends = low * below(math.floor(low)) + high * above(math.ceil(high) - 1)
        return float(ends + points @ arm.pmf(points))
    median = min(max(median, low), high)
    cuts = np.unique(np.clip(np.nan_to_num([*rising(_TAILS), *falling(_TAILS), median]), low, high))
    size = abs(median) + float(falling(0.2) - rising(0.2))
    tolerance = _TOLERANCE * min(size, max(-low, high))
    upper = _integral(above, np.array([*cuts[cuts >= median], high]), tolerance)
    return median + upper - _integral(below, np.array([low, *cuts[cuts <= median]]), tolerance)


def _atoms(name: str, arm: Any, low: float, high: float) -> Floats:
    """Return the values that a discrete distribution takes, strictly inside a range."""
    (rising, falling), first, last = _functions(arm)[2:], low, high
    if high - low > 1e4:
        first = max(low, rising(1e-15))
        last = high if high - first < _MOST_POINTS else min(high, falling(1e-15))
    if not last - first <= _MOST_POINTS:
        raise ValueError(
            f"{name} must take at most {_MOST_POINTS} values within clip, got {_named(arm)}"
        )
    points = np.arange(math.floor(first), math.ceil(last) + 1.0)
    return points[(low < points) & (points < high)]


def _integral(function: Callable[[Floats], Floats], cuts: Floats, tolerance: float) -> float:
    """Integrate a monotone function by Lobatto's rule, halving each piece until that changes
    nothing. SciPy's `quad` would ask for one point at a time, which takes 100 times as long."""
    nodes, weights = _lobatto()
    starts, widths, total = cuts[:-1], np.diff(cuts), 0.0
    wholes = function(starts[:, np.newaxis] + widths[:, np.newaxis] * nodes) @ weights * widths
    while starts.size:
        starts, widths = np.append(starts, starts + widths / 2), np.tile(widths / 2, 2)
        halves = function(starts[:, np.newaxis] + widths[:, np.newaxis] * nodes) @ weights * widths
        error = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - wholes), 2)
        # Past so many pieces, the error is the function's own noise.
        unsettled = (error > tolerance) & (starts + widths > starts) & (starts.size < 10**4)
        total += float(halves[~unsettled].sum())
        starts, widths, wholes = starts[unsettled], widths[unsettled], halves[unsettled]
    return total


@functools.cache
def _lobatto() -> tuple[Floats, Floats]:
    """Return the rule of ten points on [0, 1]."""
    legendre = np.polynomial.Legendre.basis(9)
    nodes = np.array([-1, *legendre.deriv().roots().real, 1])
    return (nodes + 1) / 2, 1 / (90 * legendre(nodes) ** 2)
