"""Comparing two arms only within stretches of time, as Mantel and Haenszel do within strata."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, hypot, sqrt

from klucb._core.family cimport FORM_GAUSSIAN, FORM_PASCAL, Family, clamp, family_of, is_ratio

cnp.import_array()


# An arm against another, over some stretches. In each, n and m are their counts.
cdef struct Tally:
    double weight  # the sum of n m / (n + m)
    double excess  # the sum of the gap between their means, times that weight
    double noise  # the standard deviation of `excess`, if the arms are alike


cdef inline double deviation(const Family* family, double mean) noexcept nogil:
    """The root of `variance_near`, taken in factors so that it cannot overflow."""
    if family.form == FORM_GAUSSIAN:
        return family.sigma
    if is_ratio(family):
        return sqrt(mean) * sqrt(mean / family.shape + (family.form == FORM_PASCAL))
    if family.high == INFINITY:
        return sqrt(mean)
    return sqrt(mean - family.low) * sqrt((family.high - mean) / family.trials)


cdef inline cnp.ndarray plain(values, int dtype):
    return cnp.PyArray_FROM_OTF(values, dtype, cnp.NPY_ARRAY_IN_ARRAY)


def deviations(means, family):
    """Return the standard deviation of a reward with each of these means."""
    cdef const Family* form = family_of(family)
    cdef cnp.ndarray out = np.array(means, float, order="C")
    cdef double* values = <double*>cnp.PyArray_DATA(out)
    cdef Py_ssize_t i
    for i in range(out.size):
        values[i] = deviation(form, values[i])
    return out


def tallied(sums, counts, others, family, earlier=None):
    """Return each arm's `Tally` against the arm at its place in each row of `others`.

    `sums` and `counts` have a row for each stretch. The result goes on from any `earlier` one.
    """
    cdef const Family* form = family_of(family)
    cdef cnp.ndarray paid = plain(sums, cnp.NPY_DOUBLE), pulls = plain(counts, cnp.NPY_DOUBLE)
    cdef cnp.ndarray places = plain(others, cnp.NPY_INTP)
    cdef Py_ssize_t rows = places.shape[0], arms = places.shape[1], row, a, b
    cdef cnp.ndarray out = np.zeros((rows, arms, 3)) if earlier is None else earlier.copy("C")
    assert out.size == 3 * places.size and paid.size == pulls.size
    cdef const double* s = <double*>cnp.PyArray_DATA(paid)
    cdef const double* n = <double*>cnp.PyArray_DATA(pulls)
    cdef Tally* tally
    cdef double both, weight, spread
    for _ in range(cnp.PyArray_SIZE(pulls) // arms):
        for row in range(rows):
            for a in range(arms):
                b = (<cnp.npy_intp*>cnp.PyArray_DATA(places))[row * arms + a]
                both = n[a] + n[b]
                if a == b or both <= 0:
                    continue
                # An arm may have a sum but no count, if its pulls were counted in another stretch.
                tally = <Tally*>cnp.PyArray_DATA(out) + row * arms + a
                weight = n[a] * (n[b] / both)
                tally.weight += weight
                tally.excess += s[a] * (n[b] / both) - s[b] * (n[a] / both)
                if weight > 0:
                    spread = deviation(form, clamp(form, (s[a] + s[b]) / both))
                    both = max(both, 2.0)  # the hypergeometric variance has a factor n / (n - 1)
                    tally.noise = hypot(tally.noise, spread * sqrt(weight * both / (both - 1)))
        s, n = s + arms, n + arms
    return out
