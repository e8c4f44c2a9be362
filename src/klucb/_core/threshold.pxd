# The exploration threshold and the index built on it, for one arm.

from libc.math cimport INFINITY, NAN, isinf, log, pow

from klucb._core.divergence cimport log_ratio
from klucb._core.family cimport Family, mean_of
from klucb._core.zeros cimport arm_bound


cdef extern from "threshold.h" nogil:
    ctypedef struct Threshold:
        double alpha
        double c
        double quota


cdef inline bint valid_threshold(const Threshold* threshold) noexcept nogil:
    return 0 <= threshold.alpha < INFINITY and 0 <= threshold.c < INFINITY


cdef inline double second_order(const Threshold* threshold, double t) noexcept nogil:
    return threshold.c * log(max(1.0, log(t))) if threshold.c != 0 else 0


cdef inline double first_order(const Threshold* threshold, double count, double t) noexcept nogil:
    """log t - alpha log N, as the log of a ratio because the difference cancels."""
    cdef double alpha = threshold.alpha, power, shortfall
    if threshold.quota:
        shortfall = max(0.0, log_ratio(threshold.quota, count))
        return shortfall + log(1 + shortfall * shortfall)
    power = 1 if alpha == 0 else count if alpha == 1 else pow(count, alpha)
    if 1e-300 < power < INFINITY:
        return log_ratio(t, power)
    return log(t) - alpha * log(count)


cdef inline double threshold_at(const Threshold* threshold, double count, double t) noexcept nogil:
    """The threshold of a pulled arm, before it is held at 0."""
    return first_order(threshold, count, t) + second_order(threshold, t)


cdef inline double arm_level(const Threshold* threshold, double count, double t) noexcept nogil:
    return max(0.0, threshold_at(threshold, count, t)) / count if count != 0 else INFINITY


cdef inline double arm_index(
    const Family* family, const Threshold* threshold, double total, double count, double t
) noexcept nogil:
    """The KL-UCB index of Garivier and Cappé 2011, or NaN for input outside the domain."""
    cdef double mean = mean_of(family, total, count)
    if not (mean == mean and 1 <= t < INFINITY and valid_threshold(threshold)):
        return NAN
    if count == 0:
        return INFINITY
    if isinf(mean):
        return mean
    return arm_bound(family, mean, arm_level(threshold, count, t))


cdef inline double heuristic_stop(double draws, double delta) noexcept nogil:
    """The unproven stopping threshold of the experiments in Garivier and Kaufmann 2016."""
    return log(log(max(draws, 1.0)) + 1) - log(delta)
