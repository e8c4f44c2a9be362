"""What a user would write in place of a function or a policy. Loops are compiled by numba."""

import functools
import math
from typing import Any

import numpy as np

import klucb


def kl(p: Any, q: Any) -> Any:
    """The Bernoulli formula."""
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


def bound(p: Any, level: Any) -> Any:
    """Three Newton steps from Pinsker's bound, which give a few digits."""
    q = np.minimum(p + np.sqrt(level / 2), 0.999999)
    for _ in range(3):
        q = q - (kl(p, q) - level) * q * (1 - q) / (q - p)
    return q


def index(sums: Any, counts: Any, t: float) -> Any:
    """KL-UCB's, by those steps."""
    return bound(sums / counts, math.log(t) / counts)


def select(sums: Any, counts: Any, t: float) -> Any:
    """UCB1, which does less."""
    return (sums / counts + np.sqrt(2 * math.log(t) / counts)).argmax(-1)


def sequence(sums: Any, counts: Any) -> Any:
    """Two bounds."""
    mean, level = sums / counts, np.log(40 * np.sqrt(counts + 1)) / counts
    return 1 - bound(1 - mean, level), bound(mean, level)


def ball(weights: Any, values: Any, target: Any) -> Any:
    """As many passes as five Newton steps on the dual problem make."""
    gaps, shift = values.max() - values, 1.0
    for _ in range(5):
        inverse = (weights / (gaps + shift)).sum()
        shift *= np.exp(0.01 * ((weights * np.log(gaps + shift)).sum() + np.log(inverse) - target))
    return shift


def _by_select(means: Any, horizon: int, rng: Any, discount: float) -> Any:
    sums, counts = np.zeros(means.size), np.zeros(means.size)
    for t in range(1, horizon + 1):
        arm = klucb.select(sums, counts, float(t))
        for other in range(means.size if discount < 1 else 0):
            sums[other] *= discount
            counts[other] *= discount
        sums[arm] += rng.random() < means[arm]
        counts[arm] += 1
    return counts


def _by_bounds(means: Any, horizon: int, rng: Any, runs: int) -> Any:
    regret, best = np.zeros((runs, horizon)), means.max()
    for run in range(runs):
        sums, counts, lost = np.zeros(means.size), np.zeros(means.size), 0.0
        for t in range(horizon):
            arm, highest, threshold = t, -1.0, math.log(t + 1)
            for other in range(means.size if t >= means.size else 0):
                value = klucb.upper_bound(sums[other] / counts[other], threshold / counts[other])
                if value > highest:
                    arm, highest = other, value
            sums[arm] += rng.random() < means[arm]
            counts[arm] += 1
            regret[run, t] = lost = lost + best - means[arm]
    return regret


def _imed(means: Any, horizon: int, rng: Any) -> Any:
    sums, counts, observed = np.zeros(means.size), np.zeros(means.size), np.zeros(means.size)
    values, best = np.full(means.size, -math.inf), 0.0
    for _ in range(horizon):
        arm = values.argmin()
        sums[arm] += rng.random() < means[arm]
        counts[arm] += 1
        before, observed[arm], earlier = observed[arm], sums[arm] / counts[arm], best
        best = observed.max() if before == best else max(best, observed[arm])
        first, last = (arm, arm + 1) if best == earlier else (0, means.size)
        for other in range(first, last):
            if counts[other]:
                values[other] = counts[other] * klucb.kl(observed[other], best)
                values[other] += math.log(counts[other])
    return counts


def _thompson(means: Any, horizon: int, rng: Any) -> Any:
    wins, losses = np.ones(means.size), np.ones(means.size)
    for _ in range(horizon):
        arm, highest = 0, -1.0
        for other in range(means.size):
            value = rng.beta(wins[other], losses[other])
            if value > highest:
                arm, highest = other, value
        won = 1 if rng.random() < means[arm] else 0
        wins[arm] += won
        losses[arm] += 1 - won
    return wins


@functools.cache
def loop(name: str) -> Any:
    """Return a function of the means, the horizon, a generator and any setting."""
    import numba

    return numba.njit(globals()[f"_{name}"])
