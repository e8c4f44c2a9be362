"""The evidence that one arm's mean is above another's. docs/verdicts.md gives the proofs."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, exp, fabs, log, nextafter, sqrt

from klucb._core.densities cimport stirling_rest
from klucb._core.divergence cimport divergence, excess
from klucb._core.family cimport family_of, variance_near

cnp.import_array()


cdef double apart(const Family* family, double mean, double step) noexcept nogil:
    """d(mean, mean + step), less the rounding of that sum, which matters if the step is tiny."""
    cdef double end = mean + step
    if step > 0 and end >= family.high:
        end = nextafter(family.high, mean)
    if end == mean:
        return 0.5 * step * (step / max(variance_near(family, mean, fabs(step)), 5e-324))
    return divergence(family, mean, end) * (step / (end - mean)) ** 2


cdef double separation(
    const Family* family, double mean, double count, double other, double other_count
) noexcept nogil:
    """The log likelihood that two arms lose if they must share one mean."""
    cdef double each = (other - mean) / (count + other_count)
    return count * apart(family, mean, each * other_count) + other_count * apart(
        family, other, -each * count
    )


# A bounded arm as n trials, with shares p of successes and q of failures.
cdef struct Coin:
    double n, p, q


cdef inline Coin as_coin(const Family* family, double mean, double count) noexcept nogil:
    cdef double width = 0.5 * family.high - 0.5 * family.low
    if count == 0:
        return Coin(0, 0.5, 0.5)
    return Coin(
        count * family.trials,
        (0.5 * mean - 0.5 * family.low) / width, (0.5 * family.high - 0.5 * mean) / width,
    )


cdef double toll(const Family* family, double mean, double count) noexcept nogil:
    """A bounded arm's greatest log likelihood, less the log of its average under Beta(1/2, 1/2).

    Legendre's duplication formula turns each Gamma(x + 1/2) into factorials.
    """
    cdef Coin coin = as_coin(family, mean, count)
    cdef double wins = coin.n * coin.p, losses = coin.n * coin.q
    return stirling_rest(coin.n) + (
        stirling_rest(wins) - stirling_rest(2 * wins)
        + stirling_rest(losses) - stirling_rest(2 * losses)
    )


cdef inline double raise_mean(Coin coin, double price, double* spent, double* rate) noexcept nogil:
    """Return the rise r that maximises price * r - n d(p, p + r). Add that n d to `spent`, and its
    slope in the price to `rate`."""
    cdef double b = coin.n - price * (coin.q - coin.p), spread = price * coin.p * coin.q
    cdef double root = sqrt(b * b + 4 * price * spread)
    cdef double rise = min(2 * spread / (b + root) if b > 0 else (root - b) / (2 * price), coin.q)
    if rise > 0:
        spent[0] += coin.n * (
            (excess(coin.p, coin.p + rise, rise) if coin.p else rise)
            + excess(coin.q, max(coin.q - rise, 1e-17 * coin.q), -rise)
        )
        rate[0] += price * (coin.p + rise) * (coin.q - rise) / root
    return rise


cdef double widest_rise(Coin first, Coin second, double budget) noexcept nogil:
    """The most that two means can rise in sum, while their n d sum to at most `budget`.

    By duality every price gives an upper bound, and the least is the one that spends the budget.
    """
    cdef double price = sqrt(2 * budget * (min(first.n, second.n) + 1)), low = 0, high = INFINITY
    cdef double least = first.q + second.q, rise, spent, rate, step
    for _ in range(100):
        spent = rate = 0
        rise = raise_mean(first, price, &spent, &rate) + raise_mean(second, price, &spent, &rate)
        least = min(least, rise + (budget - spent) / price)
        step = log(budget / spent) * spent / (rate * price)
        if fabs(step) < 1e-7 or high < low * (1 + 1e-12):
            break
        low, high = (price, high) if spent < budget else (low, price)
        price *= exp(min(max(step, -3.0), 3.0))
        if not low < price < high:
            price = min(0.5 * (low + high), 4 * low) if low else 0.5 * high
    return least


def compare_pairs(cnp.ndarray rows, family, bint gaps):
    """Each contiguous row has a bounded arm's mean and count, another's, and a level.

    Return two rows. The first is the evidence that the means differ; or if `gaps`, the greatest
    difference of the first from the second that the evidence leaves, as a share of the range.
    The second is the evidence that rules a pair of means out.
    """
    cdef const Family* form = family_of(family)
    cdef cnp.ndarray out = np.empty((2, len(rows)))
    cdef const double* row = <double*>cnp.PyArray_DATA(rows)
    cdef double* results = <double*>cnp.PyArray_DATA(out)
    cdef Py_ssize_t i, n = len(rows)
    cdef double* budgets = results + n
    cdef Coin first, second
    with nogil:
        for i in range(n):
            budgets[i] = row[4] + toll(form, row[0], row[1]) + toll(form, row[2], row[3])
            if gaps:
                first, second = as_coin(form, row[0], row[1]), as_coin(form, row[2], row[3])
                results[i] = first.p - second.p + widest_rise(
                    first, Coin(second.n, second.q, second.p), budgets[i]
                )
            else:
                results[i] = separation(form, row[0], row[1], row[2], row[3])
            row += 5
    return out


cpdef double share_of_delta(double changes) noexcept nogil:
    """Return the share of delta for the claims made after so many changes to a test's arms.

    A twentieth is kept back at the start, and 1 / (j (j + 1)) sums to 1, so the shares sum to 1.
    """
    return 0.05 / (changes * (changes + 1)) if changes else 0.95


cpdef double pair_cost(double arms, double added, double removed) noexcept nogil:
    """Return the log of what delta is divided by, for one pair of arms.

    A wrong verdict needs a pair that holds the best arm to fail. Once arms are removed, the data
    may have decided which is the best of those left, so every pair that there ever was counts.
    Those are new pairs only once, so all removals together are one change.
    """
    cdef double ever = arms + removed
    cdef double pairs = max(ever * (ever - 1) / 2 if removed else ever - 1, 1.0)
    return log(pairs / share_of_delta(added + (removed > 0)))
