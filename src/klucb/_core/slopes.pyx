"""The derivatives of the divergence and of the bounds.

With V the variance and theta the natural parameter, d(p, q) has slopes theta(p) - theta(q) and
(q - p) / V(q). So a bound q has dq/dlevel = V(q) / (q - p), and dq/dp is theta(q) - theta(p) times
that. Each is written in the solver's masses, where nothing cancels and the ends are limits.
"""

import numpy as np

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, ilogb, isinf, isnan, ldexp, log, log1p, nextafter, sqrt
from libc.string cimport memcpy

from klucb._core.batch cimport (
    DIVERGENCE, LOWER, UPPER, Operation, describe, evaluate, keep_subnormals, raised_flags,
    restore_flags, restore_mode, slopes_block,
)
from klucb._core.columns cimport BLOCK, contiguous, gather
from klucb._core.divergence cimport log_ratio, scaled
from klucb._core.family cimport (
    FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL, FORM_UNIT, Family, family_of, is_ratio,
)
from klucb._core.solver cimport bound, movement

cnp.import_array()

OPERATIONS = {"kl": DIVERGENCE, "upper_bound": UPPER, "lower_bound": LOWER}


cdef extern from "dispatch.h" nogil:
    const double RESOLVED


cdef struct Slopes:
    double first, second


# From p to q in a family on an interval, one end of which may be infinite.
cdef struct Move:
    double behind  # from p back to the end that it leaves
    double size
    double ahead  # from q on to the other end


cdef inline Move move_between(const Family* family, bint up, double p, double q) noexcept nogil:
    if up:
        return Move(p - family.low, q - p, family.high - q if family.high < INFINITY else INFINITY)
    return Move(family.high - p, p - q, q - family.low)


cdef inline double log_grown(double base, double change) noexcept nogil:
    """log(1 + change / base), for a positive change."""
    if change < 1e300 * base or base == INFINITY:
        return log1p(change / base)
    return log(change) - log(base)


cdef inline double tilt(const Family* family, Move move) noexcept nogil:
    """|theta(q) - theta(p)|."""
    cdef double first = move.size / move.behind, second = move.size / move.ahead
    cdef double growth = first + second + first * second, width = family.high - family.low
    if RESOLVED < growth < 1e300:
        growth = log(1 + growth)
    else:
        growth = log_grown(move.behind, move.size) + log_grown(move.ahead, move.size)
    return growth * (family.trials / width) if width < INFINITY else growth


cdef inline double stretch(const Family* family, Move move) noexcept nogil:
    """V(q) / |q - p|."""
    cdef double ahead = move.ahead if move.ahead < INFINITY else 1
    if move.behind == INFINITY or ahead == 0:
        return ahead / move.size
    return ahead * (1 + move.behind / move.size if move.behind else 1) / family.trials


cdef inline double pascal_tilt(double shape, double p, double q, double moved) noexcept nogil:
    """|theta(q) - theta(p)|, given moved = |q - p| / (1 + q / shape)."""
    if q >= p:
        return log_grown(p, moved)
    if moved < 0.5 * p:
        return -log1p(-moved / p)
    return log_ratio(p, q) - log_ratio(p + shape, q + shape)


cdef Slopes of_divergence(const Family* family, double p, double q) noexcept nogil:
    cdef double sign = 1 if q > p else -1, moved
    cdef Move move
    if p == q:
        return Slopes(0, 0)
    if family.form == FORM_GAUSSIAN:
        moved = (q - p) / family.sigma / family.sigma
        return Slopes(-moved, moved)
    if not is_ratio(family):
        move = move_between(family, q > p, p, q)
        return Slopes(-sign * tilt(family, move), sign / stretch(family, move))
    if q == 0:
        return Slopes(INFINITY, -INFINITY)
    if family.form == FORM_GAMMA:
        moved = family.shape * ((q - p) / q)
        return Slopes(-moved / p, moved / q)
    moved = scaled(family.shape, fabs(q - p), q + family.shape)
    return Slopes(-sign * pascal_tilt(family.shape, p, q, moved), sign * moved / q)


cdef inline Slopes of_interval_bound(
    const Family* family, bint upper, double p, double level, double q
) noexcept nogil:
    """The second slope is unsigned, as in the next function."""
    cdef Move move = move_between(family, upper, p, q)
    cdef double end = family.high if upper else family.low, rate, left = 0
    cdef double scale = max(fabs(family.low), fabs(family.high)) if family.stretched else 0
    if p == end:
        return Slopes(level == 0, 0)
    if level == 0:
        return Slopes(1, stretch(family, move))
    if q == INFINITY:
        return Slopes(INFINITY, 1)
    if not (move.size > RESOLVED * max(scale, p, q) and move.ahead >= RESOLVED * max(scale, end)):
        move.size = movement(family, upper, p, level, &left)
        move.ahead = left if end < INFINITY else end
    if move.ahead == 0:
        return Slopes(INFINITY if move.behind == 0 and level < INFINITY else 0, 0)
    if move.size == 0:
        return Slopes(1, INFINITY)
    rate = stretch(family, move)
    return Slopes(tilt(family, move) * rate, rate)


cdef Slopes of_ratio_bound(
    const Family* family, bint upper, double p, double level, double q
) noexcept nogil:
    cdef bint pascal = family.form == FORM_PASCAL
    cdef double moved = family.shape * (fabs(q - p) / (q + pascal * family.shape)), left = 0
    if q == INFINITY:
        return Slopes(INFINITY if pascal else bound(family, upper, 1, level), INFINITY)
    if q == 0:
        if pascal:
            return Slopes(level == 0, upper)
        return Slopes(bound(family, upper, 1, level), 0)
    if level == 0:
        return Slopes(1, INFINITY)
    if not fabs(q - p) > RESOLVED * q:
        moved = movement(family, upper, p, level, &left)
    if not pascal:
        return Slopes(q / p, q / moved)
    return Slopes(pascal_tilt(family.shape, p, q, moved) / moved * q if moved else 1, q / moved)


cdef inline Slopes of_bound(
    const Family* family, bint upper, double p, double level, double q
) noexcept nogil:
    cdef Slopes found
    if family.form == FORM_GAUSSIAN:
        found = Slopes(1, family.sigma * sqrt(0.5) / sqrt(level))
    elif is_ratio(family):
        found = of_ratio_bound(family, upper, p, level, q)
    else:
        found = of_interval_bound(family, upper, p, level, q)
    return Slopes(found.first, found.second if upper else -found.second)


cdef Slopes of_element(
    const Family* family, int operation, double first, double second, double value
) noexcept nogil:
    if isnan(value):
        return Slopes(NAN, NAN)
    first, second = first + 0.0, second + 0.0  # -0.0 would have an inverse of -inf
    if operation == DIVERGENCE:
        return of_divergence(family, first, second)
    return of_bound(family, operation == UPPER, first, second, value + 0.0)


cdef double next_inside(const Family* family, Grain grain, double end) noexcept nogil:
    """The number of this grain that is nearest to an end of the range, and inside it."""
    cdef double toward = INFINITY if end == family.low else -INFINITY
    cdef double gap = grain.epsilon * ldexp(1, ilogb(max(fabs(nextafter(end, toward)), grain.tiny)))
    return min(end + gap, family.high) if toward > 0 else max(end - gap, family.low)


cdef void slopes_of(
    const Formula* formula, Grain grain, const double* first, const double* second,
    const double* value, double* by_first, double* by_second, int n,
) noexcept nogil:
    """Find both slopes for n <= BLOCK elements of padded arrays.

    The first grows only as a logarithm toward an end of the range, so there it is taken at the next
    number inside. An infinite one would give NaN when it met the 0 of a saturated sigmoid.
    """
    cdef const Family* family = &formula.family
    cdef int i, operation = formula.operation
    cdef bint vector = family.form == FORM_UNIT and operation != DIVERGENCE
    cdef Slopes found
    cdef double p
    if vector:
        slopes_block(operation == UPPER, first, second, value, by_first, by_second, n)
    for i in range(n):
        if vector and not isnan(by_first[i]):
            continue
        p = first[i]
        found = of_element(family, operation, p, second[i], value[i])
        by_second[i] = found.second
        if isinf(found.first) and not isinf(value[i]) and (p == family.low or p == family.high):
            p = next_inside(family, grain, p)
            found = of_element(family, operation, p, second[i], evaluate(formula, p, second[i], 0))
        by_first[i] = found.first


cdef inline void weigh(
    const double* found, const double* weights, double* out, int n
) noexcept nogil:
    """NULL weights are all 1."""
    cdef double product
    cdef int i
    if not weights:
        memcpy(out, found, n * sizeof(double))
        return
    for i in range(n):
        product = weights[i] * found[i]
        out[i] = product if weights[i] != 0 else 0


def slopes(name, family, first, second, value, weight=None, grain=(DBL_EPSILON, DBL_MIN)):
    """Return a function's derivatives in its two arguments, given its value. All have one shape.

    Each is multiplied by `weight`, if that is given; 0 times an infinite one is 0. `grain` is the
    `eps` and the `tiny` of the type that the first argument came in.
    """
    cdef Formula formula
    cdef Grain spacing = Grain(grain[0], grain[1])
    cdef int flags = raised_flags(), i, size
    cdef unsigned mode
    describe(&formula, <Operation>OPERATIONS[name], family_of(family)[0], 0, 0)
    given = (first, second, value) if weight is None else (first, second, value, weight)
    arrays = [np.require(x, np.float64, ("C", "A")) for x in given]
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"expected one shape, got {[array.shape for array in arrays]}")
    by_first, by_second = np.empty(arrays[0].shape), np.empty(arrays[0].shape)
    cdef double* firsts = <double*>cnp.PyArray_DATA(by_first)
    cdef double* seconds = <double*>cnp.PyArray_DATA(by_second)
    cdef const double* weights = NULL if weight is None else <double*>cnp.PyArray_DATA(arrays[3])
    cdef const double* data[3]
    cdef const double* block[3]
    cdef double buffers[3][BLOCK]
    cdef double in_first[BLOCK]
    cdef double in_second[BLOCK]
    cdef Py_ssize_t start = 0, n = by_first.size
    for i in range(3):
        data[i] = <double*>cnp.PyArray_DATA(arrays[i])
    with nogil:
        mode = keep_subnormals()  # the number next to an end may be one
        while start < n:
            size = <int>min(n - start, BLOCK)
            for i in range(3):
                block[i] = gather(contiguous(data[i] + start), size, n - start, buffers[i])
            slopes_of(&formula, spacing, block[0], block[1], block[2], in_first, in_second, size)
            weigh(in_first, weights, firsts + start, size)
            weigh(in_second, weights, seconds + start, size)
            start += size
            if weights:
                weights += size
        restore_mode(mode)
    restore_flags(flags)
    return by_first, by_second
