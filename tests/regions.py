"""Seeded inputs that cover each region of the domain, for tests, sweeps and benchmarks."""

import statistics

import numpy as np

import klucb

TEN_ARMS = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]

FAMILIES = [
    klucb.Bernoulli(),
    klucb.Bounded(low=-2.5, high=7.3),
    klucb.Binomial(trials=12),
    klucb.Poisson(),
    klucb.Exponential(),
    klucb.Gamma(shape=2.7),
    klucb.Gaussian(sigma=1.7),
    klucb.NegativeBinomial(successes=3),
]
EXTREME_FAMILIES = [
    klucb.Bounded(low=-1.7e308, high=1.7e308),
    klucb.Bounded(low=0, high=1e-310),
    klucb.Bounded(low=1e6, high=1e6 + 0.1),
    klucb.Binomial(trials=2**53),
    klucb.Gamma(shape=1e-100),
    klucb.Gamma(shape=1e100),
    klucb.Gaussian(sigma=1e-320),
    klucb.Gaussian(sigma=1e308),
    klucb.NegativeBinomial(successes=1e-100),
    klucb.NegativeBinomial(successes=1e100),
]


def bandit_totals(rng, n):
    """Sums, counts and rounds like those that bandits meet."""
    counts = np.round(10 ** rng.uniform(0, 6, n))
    mu = np.where(np.arange(n) % 2, rng.random(n), 10 ** rng.uniform(-3, 0, n))
    sums = rng.binomial(counts.astype(np.int64), rng.permutation(mu)).astype(float)
    return sums, counts, 1 + counts * 10 ** rng.uniform(0, 2, n)


def bandit_mix(rng, n):
    sums, counts, t = bandit_totals(rng, n)
    return sums / counts, np.log(t) / counts


def decades(rng, low, high, n):
    return 10 ** rng.uniform(low, high, n)


def _handover(rng, n):
    """Around each level and mean at which the solver changes its method."""
    p = np.where(rng.random(n) < 0.5, decades(rng, -25, 0, n), 1 - decades(rng, -16, 0, n))
    edges = [2.0**-57 * p, 2.0**-57 * (1 - p), 2.0**64 * p, 1e-240, 1e-280]
    edges += [factor * mass for factor in (0.69, 4.3, 40, 45, 650) for mass in (p, 1 - p)]
    edge = np.choose(rng.integers(len(edges), size=n), edges)
    return p, edge * (1 + rng.choice([-1, 1], n) * decades(rng, -16, -0.5, n))


REGIONS = {
    "bandit mix": bandit_mix,
    "middle": lambda r, n: (r.random(n), decades(r, -4, 0.7, n)),
    "rare events": lambda r, n: (decades(r, -15, -2, n), decades(r, -17, 0, n)),
    "near 1": lambda r, n: (1 - decades(r, -16, -1, n), decades(r, -18, 1, n)),
    "means 0 and 1": lambda r, n: (r.integers(2, size=n) * 1.0, decades(r, -20, 3, n)),
    "tiny levels": lambda r, n: (r.random(n), decades(r, -323, -12, n)),
    "large levels": lambda r, n: (r.random(n), decades(r, 0.5, 4, n)),
    "tiny means": lambda r, n: (decades(r, -323, -15, n), decades(r, -323, 3, n)),
    "subnormal": lambda r, n: (decades(r, -323.3, -300, n), decades(r, -323.3, -298, n)),
    "hand-over": _handover,
}


def family_means(family, rng, n):
    """Means of any size that the family allows, its ends included."""
    low, high = family.range
    if np.isfinite(high):
        shares = [rng.random(n), decades(rng, -30, 0, n), 1 - decades(rng, -16, 0, n), 0, 1]
        share = np.choose(rng.choice(5, n, p=[0.5, 0.2, 0.2, 0.05, 0.05]), shares)
        with np.errstate(over="ignore"):
            return np.clip(low * (1 - share) + high * share, low, high)
    sizes = [decades(rng, -3, 3, n), decades(rng, -323, 308, n), decades(rng, 305, 308.25, n), 0]
    means = np.choose(rng.choice(4, n, p=[0.55, 0.35, 0.05, 0.05]), sizes)
    return means * rng.choice([-1, 1], n) if low < 0 else means


def family_levels(means, rng, n):
    with np.errstate(over="ignore"):
        relative = np.abs(means) * decades(rng, -20, 3, n)
    sizes = [decades(rng, -6, 2, n), decades(rng, -323, 308, n), decades(rng, 1, 3.5, n), relative]
    return np.choose(rng.choice(4, n, p=[0.5, 0.15, 0.1, 0.25]), sizes)


def family_pairs(family, rng, n):
    """Pairs of means, close together and far apart."""
    p, low, high = family_means(family, rng, n), *family.range
    with np.errstate(over="ignore"):
        close = p * (1 + rng.choice([-1, 1], n) * decades(rng, -16, 0.7, n))
    close = np.nan_to_num(np.clip(close, low, high))
    return p, np.where(rng.random(n) < 0.5, close, family_means(family, rng, n))


def wide_totals(family, rng, n):
    """Sums, counts and rounds of every size, with thresholds near 0 and means near the ends."""
    counts = np.choose(
        rng.choice(3, n, p=[0.7, 0.2, 0.1]),
        [np.round(decades(rng, 0, 6, n)), decades(rng, -2, 16, n), decades(rng, -12, 20, n)],
    )
    with np.errstate(over="ignore"):
        sums = family_means(family, rng, n) * counts
    low, high = family.range
    sums = np.where(np.isfinite(sums), sums, min(max(0, low), high) * counts)
    close = np.maximum(counts, 1) ** rng.choice([0, 1, 2], n) * (1 + decades(rng, -9, 0, n))
    return sums, counts, np.where(rng.random(n) < 0.3, close, 1 + counts * decades(rng, 0, 6, n))


def _counts(rng, successes, failures, tails=None):
    """Successes, trials and tails: of one half, of the usual sizes, and down to 1e-20."""
    if tails is None:
        tails = 0.5 * decades(rng, -1, 0, len(successes)) ** rng.choice([0, 2, 20], len(successes))
    trials = np.minimum(successes + failures, 2.0**53)
    return np.minimum(successes, trials), trials, tails


def _sizes(successes, failures, rounded=np.floor):
    """The region of counts whose powers of ten lie in these ranges."""
    return lambda rng, size: _counts(
        rng, *(rounded(decades(rng, *powers, size)) for powers in (successes, failures))
    )


def _far_tails(rng, size):
    return _counts(rng, *(decades(rng, -0.5, 7, size) for _ in "ab"), decades(rng, -300, -20, size))


def _where_the_series_begins(rng, size):
    tails, rates = 0.5 * decades(rng, -10, 0, size) ** 2, rng.uniform(0.001, 0.999, size)
    z = np.array([statistics.NormalDist().inv_cdf(tail) for tail in tails])
    variances = (130 + 28 * z**2) * rng.uniform(0.97, 1.05, size)
    return _counts(rng, variances / (1 - rates), variances / rates, tails)


# For the exact interval.
COUNTS = {
    "small counts": _sizes((0, 1.7), (-0.3, 1.7)),
    "middling counts": _sizes((1, 3.7), (1, 3.7)),
    "counts up to 2^53": _sizes((0, 16), (0, 16)),
    "the largest counts": _sizes((15, 16), (15, 16)),
    "fractional counts": _sizes((0, 2), (-2, 2), np.abs),
    "few failures in very many": _sizes((6, 15), (-3, 1), np.abs),
    "under one success": _sizes((-0.93, 0), (-1, 12), np.abs),
    "under an eighth of a success": _sizes((-3.1, -0.88), (-1, 6), np.abs),
    "where the series begins": _where_the_series_begins,
    "tails from 1e-20 to 1e-300": _far_tails,
}
