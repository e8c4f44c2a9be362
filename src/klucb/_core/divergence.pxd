from libc.math cimport fabs, log, log1p

from klucb._core.family cimport Family


cdef extern from "lanes_portable.h":
    pass

cdef extern from "formulas.h" nogil:
    double wide_tail(double z)


cdef double divergence(const Family* family, double p, double q) noexcept nogil
cdef double scaled(double value, double over, double under) noexcept nogil


cdef inline double log_ratio(double target, double base) noexcept nogil:
    """log(target / base) for positive numbers, without cancellation or overflow."""
    if fabs(target - base) < 0.5 * base:
        return log1p((target - base) / base)
    if 1e-300 * target < base and 1e-300 * base < target:
        return log(target / base)
    return log(target) - log(base)


cdef inline double excess_series(double base, double change, double s) noexcept nogil:
    """The excess for s = change / (2 base + change) within [-1/2, 1/2].

    log(target / base) = 2 atanh(s) = 2 s + 2 s^3 P(s^2), and 2 s base = change - s change, so
    nothing cancels.
    """
    cdef double z = s * s
    cdef double z2 = z * z
    cdef double tail
    if z < 0.0025:  # Taylor's series is already that close
        tail = (1 / 5.0 + z * (1 / 7.0)) + z2 * (1 / 9.0 + z * (1 / 11.0)) + z2 * z2 * (1 / 13.0)
        return s * (change - (2 * base * z) * (1 / 3.0 + z * tail))
    return s * (change - (2 * base * z) * (1 / 3.0 + z * wide_tail(z)))


cdef inline double excess(double base, double target, double change) noexcept nogil:
    """change - base log(target / base) >= 0, for positive masses with change = target - base.

    The caller passes `change` because it often knows it better than the difference does.
    """
    cdef double total = base + target
    if fabs(change) < 0.5 * total:
        return excess_series(base, change, change / total)
    return change - base * log_ratio(target, base)
