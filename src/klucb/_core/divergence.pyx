"""The KL divergence of each family, as a sum of non-negative terms."""

from libc.math cimport INFINITY, NAN, frexp, isfinite, ldexp

from klucb._core.family cimport (
    FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL, FORM_UNIT, holds,
)

# Masses beyond these are rescaled by a power of two, so that only the result can round
# to a subnormal number or overflow.
cdef double TINY = 1e-270
cdef double HUGE = 1e290
cdef double RESCALE = 2.0 ** 200


cdef inline double term(double base, double target, double change) noexcept nogil:
    """The excess for any masses, with 0 log 0 = 0."""
    if base == 0:
        return target
    if target == 0:
        return INFINITY
    if base + target < TINY:
        return excess(base * RESCALE, target * RESCALE, change * RESCALE) / RESCALE
    if base > HUGE or target > HUGE:
        if min(base, target) < 1:
            return change - base * log_ratio(target, base)
        return excess(base / RESCALE, target / RESCALE, change / RESCALE) * RESCALE
    return excess(base, target, change)


cdef double scaled(double value, double over, double under) noexcept nogil:
    """value * over / under, overflowing or underflowing only if the result does."""
    cdef int first = 0, second = 0, third = 0
    if 1e-100 < min(value, fabs(over), under) and max(value, fabs(over), under) < 1e100:
        return value * over / under
    cdef double fraction = frexp(value, &first) * frexp(over, &second) / frexp(under, &third)
    return ldexp(fraction, first + second - third)


cdef double interval(const Family* family, double p, double q) noexcept nogil:
    cdef double low = family.low * family.unit, high = family.high * family.unit
    cdef double total
    if (q == family.low or q == family.high) and p != q:
        return INFINITY
    p, q = p * family.unit, q * family.unit
    total = term(p - low, q - low, q - p)
    if high < INFINITY:
        total += term(high - p, high - q, p - q)
    return total / family.weight


cdef double gamma(double shape, double p, double q) noexcept nogil:
    """shape (p / q - 1 - log(p / q))."""
    if p == 0 or q == 0:
        return INFINITY
    if p < 3 * q and q < 3 * p:
        return shape * excess(1, p / q, (p - q) / q)
    return scaled(shape, p - q, q) - shape * log_ratio(p, q)


cdef double pascal(double shape, double p, double q) noexcept nogil:
    """The masses (shape, p) against (shape, q) brought to the same total."""
    cdef double before = shape + p, after = shape + q
    cdef double moved, left, grown, kept, total
    if q == 0:
        return INFINITY
    if p == 0:
        return shape * log1p(q / shape) if 1e-200 < q < 1e200 else (
            q if q < 1 else shape * log_ratio(after, shape)
        )
    moved = scaled(shape, q - p, after)
    if fabs(moved) < TINY and p < TINY:
        return term(p, q, q - p)  # both means are far below shape: the Poisson limit
    left, grown = scaled(shape, before, after), scaled(q, before, after)
    kept = log_ratio(before, after)
    total = term(shape, left, -moved) if TINY < left < HUGE else -moved - shape * kept
    if grown > TINY:
        return total + term(p, grown, moved)
    return total + moved - p * (log_ratio(q, p) + kept)


cdef double gaussian(double sigma, double p, double q) noexcept nogil:
    cdef double z = (p - q) / sigma if isfinite(p - q) else p / sigma - q / sigma
    return (0.5 * z) * z


cdef double divergence(const Family* family, double p, double q) noexcept nogil:
    """d(p, q), or NaN for means outside the family."""
    if not (holds(family, p) and holds(family, q)):
        return NAN
    if p == q:
        return 0
    if family.form == FORM_UNIT:
        return term(p, q, q - p) + term(1 - p, 1 - q, p - q)
    if family.form == FORM_GAMMA:
        return gamma(family.shape, p, q)
    if family.form == FORM_PASCAL:
        return pascal(family.shape, p, q)
    if family.form == FORM_GAUSSIAN:
        return gaussian(family.sigma, p, q)
    return interval(family, p, q)
