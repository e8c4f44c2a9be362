"""Worst errors against mpmath: small samples in the tests, large ones in scripts/accuracy.py."""

import sys

import numpy as np

import klucb
from tests import oracles


def both_paths(function, first, second, family):
    """Each distinct (result, first, second) from the array path and from the scalar path."""
    pairs = list(zip(first.tolist(), second.tolist(), strict=True))
    vector = function(first, second, family=family).tolist()
    scalar = [function(*pair, family=family) for pair in pairs]
    return {
        (found, *pair) for path in (vector, scalar) for found, pair in zip(path, pairs, strict=True)
    }


def worst_bound(upper, means, levels, family=oracles.BERNOULLI):
    function = klucb.upper_bound if upper else klucb.lower_bound
    return max(
        (oracles.bound_error(found, mean, level, upper, family), mean, level)
        for found, mean, level in both_paths(function, means, levels, family)
    )


def worst_kl(p, q, family=oracles.BERNOULLI):
    def error(found, p, q):
        true = oracles.kl(p, q, family)
        wrongly_signed = found < 0 or (found == 0 and true > 5e-324)
        return np.inf if wrongly_signed else oracles.ulps(found, true)

    return max((error(*case), *case[1:]) for case in both_paths(klucb.kl, p, q, family))


def worst_index(sums, counts, t, alpha, c):
    vector = klucb.index(sums[:, None], counts[:, None], t, alpha=alpha, c=c)[:, 0]
    worst = (0,)
    for found, *case in zip(*(a.tolist() for a in (vector, sums, counts, t)), strict=True):
        total, count, now = case
        results = {found}
        if now >= count + 1:
            policy = klucb.KLUCB(2, alpha=alpha, c=c)
            policy.add_counts([total, 0], [count, now - 1 - count])
            if policy.t == now:
                results.add(policy.indices()[0])
        worst = max(worst, *((oracles.index_error(x, *case, alpha, c), *case) for x in results))
    return worst


def worst_end(successes, trials, tails):
    """The relative error of the lower end, and of the upper end for the failures."""
    worst = (0,)
    for upper, counts in enumerate((successes, trials - successes)):
        ends = klucb.binomial_interval(counts, trials, tails, side=("lower", "upper")[upper])[upper]
        for found, *case in zip(*(a.tolist() for a in (ends, counts, trials, tails)), strict=True):
            true = oracles.exact_end(*case, upper, near=found)
            error = float(abs(found - true) / max(true, sys.float_info.min))
            worst = max(worst, (error if found == found else np.inf, *case))
    return worst
