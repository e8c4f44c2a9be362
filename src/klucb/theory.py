"""Bounds on regret, and on the draws that find the best arm. docs/theory.md states each result."""

from __future__ import annotations

import math
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import outside, shown
from klucb._arguments.labelled import ByArm
from klucb._arguments.numbers import non_negative, real
from klucb._ball import kinf
from klucb._core.allocation import optimal_weights
from klucb._core.ufuncs import kl
from klucb.families import Family, _arm_means, _resolve

__all__ = [
    "asymptotic_pulls",
    "burnetas_katehakis_constant",
    "characteristic_time",
    "honda_bound",
    "honda_pulls",
    "lai_robbins_constant",
]


@runtime_checkable
class _OnValues(Protocol):
    """Arms on shared values, such as a `klucb.Empirical`."""

    @property
    def values(self) -> Floats: ...
    @property
    def weights(self) -> Floats: ...
    @property
    def means(self) -> Floats: ...


def lai_robbins_constant(means: ByArm, *, family: Family | None = None) -> float:
    """Return C, where the regret of every consistent policy grows at least as C log T.

    Parameters
    ----------
    means : array_like
        Each arm's mean.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    float
        The sum over the worse arms of gap / kl(mean, best mean): Lai and Robbins 1985, Theorem 1.

    Examples
    --------
    >>> from klucb import theory
    >>> round(theory.lai_robbins_constant([0.9, 0.8]), 4)
    2.2521
    """
    means = _arm_means(means, _resolve(family))
    return _rate(means, kl(means, means.max(), family=family))


def burnetas_katehakis_constant(problem: _OnValues) -> float:
    """Return Lai and Robbins' constant for the model of all distributions on a problem's values.

    Parameters
    ----------
    problem : Empirical
        To allow rewards up to a higher top, give it that value with zero weight.

    Returns
    -------
    float
        The sum over the worse arms of gap / kinf: Burnetas and Katehakis 1996.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.Empirical([0, 1], [[1, 9], [2, 8]])
    >>> round(klucb.theory.burnetas_katehakis_constant(problem), 4)
    2.2521
    """
    if not isinstance(problem, _OnValues):
        raise TypeError(f"problem must be a klucb.Empirical, got {problem!r}")
    distances = kinf(problem.weights, problem.values, problem.means.max())
    return _rate(problem.means, np.asarray(distances))


def asymptotic_pulls(means: ByArm, horizon: float, *, family: Family | None = None) -> Floats:
    """Return the pulls of each worse arm that a consistent policy needs, to first order.

    Parameters
    ----------
    means : array_like
        Each arm's mean.
    horizon : float
        The rounds played, T.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    ndarray
        log(horizon) / kl(mean, best mean), and NaN for the best: Lai and Robbins 1985, Theorem 2.

    Examples
    --------
    >>> from klucb import theory
    >>> theory.asymptotic_pulls([0.9, 0.8], 1e6).round()
    array([ nan, 311.])
    """
    means = _arm_means(means, _resolve(family))
    distances = np.where(means < means.max(), kl(means, means.max(), family=family), np.nan)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return _log_horizon(horizon) / distances


def characteristic_time(means: ByArm, family: Family | None = None) -> tuple[float, Floats]:
    """Return T*: to name the best arm with error delta takes about T* log(1 / delta) draws.

    Parameters
    ----------
    means : array_like
        Each arm's mean. The best must be unique.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].

    Returns
    -------
    time : float
        T*, of Garivier and Kaufmann 2016, Theorem 1.
    weights : ndarray
        The share of the draws that each arm should get.

    Examples
    --------
    >>> from klucb import theory
    >>> time, weights = theory.characteristic_time([0.5, 0.45, 0.43, 0.4])
    >>> round(time, 2), weights.round(3)
    (989.79, array([0.417, 0.39 , 0.136, 0.057]))
    """
    family = _resolve(family)
    means = _arm_means(means, family)
    if (means == means.max()).sum() > 1:
        raise ValueError(f"means must have a unique best arm, got {float(means.max())!r} twice")
    time, weights = optimal_weights(means, family)
    if math.isnan(time):
        raise ValueError(
            f"means must have divergences that doubles can hold in {family!r}, "
            f"got {shown(means.tolist())}"
        )
    return time, weights


def honda_pulls(means: ByArm, horizon: float, *, alpha: float = 0.0, epsilon: float) -> Floats:
    """Return each arm's n_a in Theorem 1 of Honda 2019.

    Parameters
    ----------
    means : array_like
        Each arm's mean.
    horizon : float
        The rounds played, T.
    alpha : float, default 0
        The weight of log N in the policy's threshold.
    epsilon : float
        Between 0 and half the gap of the two best means.

    Returns
    -------
    ndarray
        The n with n**alpha exp(n D) = horizon, where D = kl(mean + epsilon, best - epsilon),
        and NaN for the best arm.

    Examples
    --------
    >>> from klucb import theory
    >>> theory.honda_pulls([0.9, 0.8], 1e6, epsilon=0.01).round()
    array([ nan, 501.])
    """
    means, widest = _theorem_means(means)
    epsilon, worse = _epsilon(epsilon, widest), means < means.max()
    pulls = np.full(means.shape, np.nan)
    pulls[worse] = _pulls(
        means[worse], means.max(), _log_horizon(horizon), non_negative("alpha", alpha), epsilon
    )
    return pulls


def honda_bound(
    means: ByArm,
    horizon: float,
    *,
    alpha: float = 0.0,
    epsilon: float | None = None,
    constant: Literal["stated", "proved"] = "stated",
) -> float:
    """Return the bound of Honda 2019, Theorem 1, on the expected regret of KL-UCB(alpha).

    Parameters
    ----------
    means : array_like
        Each arm's mean.
    horizon : float
        The rounds played, T.
    alpha : float, default 0
        The weight of log N in the policy's threshold.
    epsilon : float, optional
        Between 0 and half the gap of the two best means: by default, that of the least bound.
    constant : {"stated", "proved"}, default "stated"
        The proof's last term is 2**(alpha + 2) times the one that the theorem states.

    Returns
    -------
    float
        The bound, which holds for any rewards in [0, 1].

    Examples
    --------
    >>> from klucb import theory
    >>> theory.honda_bound([0.9, 0.8], 1e6) > theory.lai_robbins_constant([0.9, 0.8]) * 13.8
    True
    """
    if constant not in ("stated", "proved"):
        raise ValueError(f"constant must be 'stated' or 'proved', got {constant!r}")
    means, widest = _theorem_means(means)
    alpha, log_horizon, best = non_negative("alpha", alpha), _log_horizon(horizon), means.max()
    worse = means[means < best]
    log_factor = 1 + math.lgamma(min(alpha, 1e300) + 2) + math.log(1 - math.log1p(-best))
    doubling = math.log(2) if constant == "proved" else 0

    def log_bound(widths: Floats) -> Floats:
        column = widths[:, np.newaxis]
        pulls = _pulls(worse, best, log_horizon, alpha, column) + 0.5 / column**2
        base = math.log(best) + np.log(1 - best + widths) - 2 * np.log(widths) + doubling
        logs: Floats = np.logaddexp(np.log(pulls @ (best - worse)), log_factor + (alpha + 2) * base)
        return logs

    with np.errstate(divide="ignore", over="ignore"):
        if epsilon is not None:
            return float(np.exp(log_bound(np.array([_epsilon(epsilon, widest)]))[0]))
        # The bound has one minimum in epsilon: zoom in on it, an eighth at a time.
        low, high = 0.0, widest
        for _ in range(16):
            grid = np.linspace(low, high, 17)
            logs = log_bound(grid[1:-1])
            low, high = grid[logs.argmin()], grid[logs.argmin() + 2]
        return float(np.exp(logs.min()))


def _rate(means: Floats, distances: Floats) -> float:
    worse = means < means.max()
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.sum((means.max() - means[worse]) / distances[worse]))


def _log_horizon(horizon: float) -> float:
    horizon = real("horizon", horizon)
    if not 1 <= horizon < math.inf:
        raise outside("horizon", horizon, 1, math.inf)
    return math.log(horizon)


def _theorem_means(means: ByArm) -> tuple[Floats, float]:
    """Return the means, and the bound on epsilon."""
    means = _arm_means(means, _resolve(None))
    if means.size < 2:
        raise ValueError(f"Honda's theorem needs at least two arms, got means={means.tolist()}")
    second, best = np.sort(means)[-2:].tolist()
    if best == 1:
        raise ValueError("Honda's theorem needs the best mean to be below 1, got means with 1.0")
    if second == best:
        raise ValueError(f"Honda's theorem needs a unique best arm, got means with {best!r} twice")
    return means, (best - second) / 2


def _epsilon(epsilon: float, widest: float) -> float:
    epsilon = real("epsilon", epsilon)
    if not 0 < epsilon < widest:
        raise ValueError(
            f"Honda's theorem needs 0 < epsilon < (best mean - second best) / 2 = {widest:.15g}, "
            f"got epsilon={epsilon!r}"
        )
    return epsilon


def _pulls(
    worse: Floats, best: float, log_horizon: float, alpha: float, epsilon: float | Floats
) -> Floats:
    """Solve alpha log n + n D = log T, whose Lambert form overflows for small alpha."""
    distance = np.maximum(kl(worse + epsilon, best - epsilon), 1e-300)
    pulls: Floats = log_horizon / distance
    if alpha == 0:
        return pulls
    # The equation is convex in log n, so Newton's method falls to the root from above it.
    u = np.minimum(np.log(np.maximum(pulls, 1)), log_horizon / alpha)
    for _ in range(1000):
        step = (alpha * u + distance * np.exp(u) - log_horizon) / (alpha + distance * np.exp(u))
        u -= step
        if step.max() < 1e-9:
            break
    pulls = np.exp(u)
    correction: Floats = (alpha * np.log(pulls) + pulls * distance - log_horizon) / (
        alpha + pulls * distance
    )
    return pulls - pulls * correction
