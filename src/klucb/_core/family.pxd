from libc.float cimport DBL_MAX
from libc.math cimport fabs, floor


cdef extern from "family.h" nogil:
    ctypedef enum Form:
        FORM_UNIT
        FORM_INTERVAL
        FORM_GAMMA
        FORM_PASCAL
        FORM_GAUSSIAN
        FORM_INVALID

    ctypedef struct Family:
        Form form
        double low
        double high
        double unit
        double per_unit
        double weight
        double trials
        double shape
        double sigma
        bint stretched


cdef class FamilyBase:
    cdef Family family
    cdef readonly tuple _code


cdef Family make_family(int kind, double first, double second) noexcept nogil
cdef Family rescaled(const Family* family, double low, double high) noexcept nogil
cdef const Family* bernoulli() noexcept nogil
cdef const Family* family_of(object family) except NULL
cdef double mean_of(const Family* family, double total, double count) noexcept nogil


cdef inline Family plain(Form form, double high) noexcept nogil:
    """A form on [0, high], not rescaled."""
    return Family(form, 0, high, 1, 1, 1, 1, 1, 1, False)


cdef inline bint holds(const Family* family, double mean) noexcept nogil:
    return family.low <= mean <= family.high and -DBL_MAX <= mean <= DBL_MAX


cdef inline bint is_ratio(const Family* family) noexcept nogil:
    """Whether the mean is a ratio of the solver's masses, and the variance grows as its square."""
    return family.form == FORM_GAMMA or family.form == FORM_PASCAL


cdef inline double clamp(const Family* family, double mean) noexcept nogil:
    """Undo the rounding that can carry an average of valid rewards out of their range."""
    return min(max(mean, family.low), family.high)


cdef inline double unrounded(
    const Family* family, double total, double count, double epsilon
) noexcept nogil:
    """Undo the rounding, in a narrow type with this epsilon, that has carried a sum of a bounded
    family's rewards out of its range: half an ulp for each, and at most 1% in all."""
    cdef double low = family.low * count, high = family.high * count
    cdef double room = min((count + 2) * epsilon / 2, 0.01)
    # The type holds each whole number up to 2 / epsilon, and rounding never crosses one it holds.
    if not family.stretched and high == floor(high) and high * epsilon < 2:
        return total
    if low - room * fabs(low) <= total < low:
        return low
    return high if high < total <= high + room * fabs(high) else total


cdef inline double variance_near(const Family* family, double q, double reach) noexcept nogil:
    """An upper bound on the variance V within `reach` of q: for a reach of 0, V(q) itself.

    d(p, q) has slope (q - p) / V(q) in q. V is concave or increasing, and 1 / V is convex.
    """
    if family.form == FORM_UNIT:
        return (q + reach) * (1 - q + reach)
    if family.form == FORM_GAUSSIAN:
        return family.sigma * family.sigma
    if is_ratio(family):
        return (q + reach) * ((q + reach) / family.shape + (family.form == FORM_PASCAL))
    if family.high > DBL_MAX:
        return q + reach
    return (q - family.low + reach) * (family.high - q + reach) / family.trials
