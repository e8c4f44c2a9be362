"""The KL ball around a finite distribution: its largest mean, and the inverse of that.

Write g for a state's gap below the top value, in units of the mean gap. The optimum of both
problems is q proportional to w / (nu + g) for one nu >= 0, and at nu = 0 the top state takes
what is left. Both results are stationary in nu, so an error in nu enters only squared.

The largest mean is MaxKL of Filippi, Cappé and Garivier 2010, and the inverse is the dual form of
Honda and Takemura 2010.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, frexp, isfinite, ldexp, log, log1p, sqrt

from klucb._core.bandits cimport View
from klucb._core.batch cimport raised_flags, restore_flags
from klucb._core.columns cimport BLOCK, FLOAT64, Column, advanced, read_column
from klucb._core.divergence cimport excess, log_ratio
from klucb._core.operands cimport Room, check_signals, plain_view

cnp.import_array()

# nu below this, relative to the gap sought, changes no digit of a result.
cdef double LEAST_NU = 2.0 ** -60
# A level or a mean gap below this moves the mean by less than 1e-14 of the largest value.
cdef double INVISIBLE = 1e-30
# Newton's next step would be the square of this one.
cdef double CONVERGED = 1e-8
# log nu spans under 2000, so bisection alone converges well within this.
cdef int MAX_STEPS = 100
# Signals are checked after the solves, or passes, of so many states.
cdef Py_ssize_t PATIENCE = 1 << 17


cdef struct Frame:
    Distribution f
    double weight_unit, per_weight  # their product takes a weight to a probability, or is 0
    double unit  # a power of two that brings the largest |value| near 1
    double mean_gap, per_gap  # of the values times `unit`
    double variance  # of g


cdef bint signalled(bint* interrupted) noexcept with gil:
    interrupted[0] = interrupted[0] or check_signals() < 0
    return interrupted[0]


cdef inline bint must_stop(const Distribution* f) noexcept nogil:
    return f.size >= PATIENCE and f.interrupted != NULL and signalled(f.interrupted)


cdef inline double unit_for(double magnitude) noexcept nogil:
    cdef int exponent = 0
    if 1e-3 < magnitude < 4:
        return 1
    frexp(magnitude, &exponent)
    return ldexp(1, -min(max(exponent, -1000), 1000))


cdef inline double weight(const Frame* frame, Py_ssize_t i) noexcept nogil:
    return frame.f.weights[i] * frame.weight_unit * frame.per_weight


cdef inline double gap(const Frame* frame, double value) noexcept nogil:
    return (frame.f.top * frame.unit - value * frame.unit) * frame.per_gap


cdef bint normalise(Distribution f, Frame* frame) noexcept nogil:
    """Fill `frame`, or return False if `f` is invalid.

    Weights that are all 0 rule out no distribution, so their ball is the whole simplex.
    """
    cdef double heaviest = 0, magnitude = 0, total = 0, z
    cdef Py_ssize_t i
    for i in range(f.size):
        if not (0 <= f.weights[i] < INFINITY and isfinite(f.values[i])):
            return False
        heaviest = max(heaviest, f.weights[i])
        magnitude = max(magnitude, fabs(f.values[i]))
        f.top = max(f.top, f.values[i])
    if f.size <= 0 or must_stop(&f):
        return False
    frame[0] = Frame(f, unit_for(heaviest), 1, unit_for(max(magnitude, fabs(f.top))), 0, 1, 0)
    for i in range(f.size):
        total += weight(frame, i)
    frame.per_weight = 1 / total if total else 0
    for i in range(f.size):
        frame.mean_gap += weight(frame, i) * gap(frame, f.values[i])
    frame.per_gap = 1 / max(frame.mean_gap, 1e-290)
    for i in range(f.size):
        z = gap(frame, f.values[i]) - 1
        frame.variance += weight(frame, i) * z * z
    return not must_stop(&f)


cdef struct Bracket:
    double low, high
    bint low_tried


cdef inline double safeguard(Bracket* bracket, double nu, bint below, double guess) noexcept nogil:
    """Narrow the bracket by `nu`, and return Newton's guess if it lies inside."""
    if below:
        bracket.low, bracket.low_tried = nu, True
    else:
        bracket.high = nu
    if bracket.low < guess < bracket.high:
        return guess
    if not bracket.low_tried and not guess >= bracket.high:
        return bracket.low
    return sqrt(bracket.low) * sqrt(bracket.high)


cdef double tilt(const Frame* frame, double nu, double* mean_log, double* rate) noexcept nogil:
    """Return KL(w, q). Set E log((nu + g) / (nu + 1)), and -d KL / d log nu."""
    cdef double base = nu + 1, lost = 0, spread = 0, curvature = 0, w, g, ratio
    cdef Py_ssize_t i
    for i in range(frame.f.size):
        w = weight(frame, i)
        if w > 0:
            g = gap(frame, frame.f.values[i])
            ratio = (g - 1) / (nu + g)
            lost += w * excess(base, nu + g, g - 1)
            spread += w * ratio * (g - 1)
            curvature += w * ratio * ratio
    spread /= base
    mean_log[0] = -lost / base
    rate[0] = nu * (curvature - spread * spread) / (base * (1 + spread))
    return log1p(spread) + mean_log[0]


cdef double solve_level(
    const Frame* frame, double level, bint polish, double* mean_log
) noexcept nogil:
    """Find nu with KL(w, q) = level, by Newton's method on log KL against log nu."""
    # KL <= variance / nu^2, and is half that for large nu.
    cdef Bracket bracket = Bracket(LEAST_NU, max(LEAST_NU, sqrt(frame.variance / level)), False)
    cdef double nu = max(LEAST_NU, bracket.high * bracket.high / (1.4 * bracket.high + 2))
    cdef double reached, step, rate = 0
    cdef int steps = 0
    while True:
        reached = tilt(frame, nu, mean_log, &rate)
        steps += 1
        if steps == MAX_STEPS or (reached <= level and nu == LEAST_NU) or must_stop(&frame.f):
            return nu
        step = log(reached / level) * reached / rate if reached > 0 and rate > 0 else NAN
        if fabs(step) < CONVERGED:
            if polish:
                nu *= 1 + step
                tilt(frame, nu, mean_log, &rate)
            return nu
        if bracket.high < bracket.low * (1 + 1e-15):
            return nu
        nu = safeguard(&bracket, nu, reached > level, nu * exp(step))


cdef void fill_optimum(const Frame* frame, double nu, double scale, double* q) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i, best = 0
    for i in range(frame.f.size):
        q[i] = weight(frame, i)
        if nu < INFINITY:
            q[i] *= scale / (nu + gap(frame, frame.f.values[i]))
        total += q[i]
        if frame.f.values[i] > frame.f.values[best]:
            best = i
    if nu <= LEAST_NU and total < 1:
        q[best] += 1 - total
    else:
        for i in range(frame.f.size):
            q[i] /= total


cdef double ball_max(Distribution f, double level, double* q, double* slope) noexcept nogil:
    """The largest mean within `level` of f, or NaN for invalid input.

    Unless NULL, `q` receives the distribution and `slope` the derivative in the level.
    """
    cdef Frame frame
    cdef double nu = INFINITY, scale = INFINITY, remaining = 1, mean_log = 0
    if not (level >= 0 and normalise(f, &frame)):
        return NAN
    if level == INFINITY or frame.per_weight == 0:
        nu, scale, remaining = LEAST_NU, 0, 0
    elif level > INVISIBLE and frame.mean_gap > INVISIBLE:
        nu = solve_level(&frame, level, q != NULL, &mean_log)
        scale = (nu + 1) * exp(mean_log - level)
        # The dual's value is scale - nu, which cancels when nu is large.
        remaining = scale - nu if nu < 1 else 1 + (nu + 1) * expm1(mean_log - level)
        remaining = min(max(remaining, 0.0), 1.0)
    if q != NULL:
        fill_optimum(&frame, nu, scale, q)
    if slope != NULL:
        slope[0] = scale * frame.mean_gap / frame.unit if frame.mean_gap > 0 else 0
    if remaining * frame.mean_gap == 0:
        return frame.f.top
    return (frame.f.top * frame.unit - remaining * frame.mean_gap) / frame.unit


cdef double solve_gap(const Frame* frame, double target) noexcept nogil:
    """Find nu at which q's mean gap G is `target`.

    G / (1 - G) is linear in nu for two states and nearly so for more: Newton's method uses it.
    """
    cdef double least = max(LEAST_NU * target, 5e-324), odds = target / (1 - target)
    cdef Bracket bracket = Bracket(least, max(least, min(1e300, frame.variance / (1 - target))), 0)
    cdef double nu = min(max(least, odds * frame.variance / (1 + frame.variance)), bracket.high)
    cdef double first, second, first_rate, second_rate, g, inverse, w, reached, step
    cdef Py_ssize_t i
    for _ in range(MAX_STEPS):
        first = second = first_rate = second_rate = 0
        for i in range(frame.f.size):
            g = gap(frame, frame.f.values[i])
            inverse = (nu + target) / (nu + g)
            w = weight(frame, i) * inverse
            first += w * g
            first_rate += w * g * inverse
            second += w * (g - 1) * (g - 1)
            second_rate += w * (g - 1) * (g - 1) * inverse
        reached = (nu + 1) * first / second
        if (not reached < odds and nu == least) or must_stop(&frame.f):
            break
        step = (odds / reached - 1) / (
            nu / (nu + 1) + (second_rate / second - first_rate / first) * (nu / (nu + target))
        )
        if fabs(step) < CONVERGED or bracket.high < bracket.low * (1 + 1e-15):
            break
        nu = safeguard(&bracket, nu, reached < odds, nu * (1 + step))
    return nu


cdef double ball_distance(Distribution f, double mean) noexcept nogil:
    """Kinf: the least level at which the ball reaches `mean`, or NaN for invalid input."""
    cdef Frame frame
    cdef double target, nu, base, g, total = 0
    cdef Py_ssize_t i
    if not (isfinite(mean) and normalise(f, &frame)):
        return NAN
    if mean > frame.f.top:
        return INFINITY
    if mean == frame.f.top:
        for i in range(f.size):
            if f.weights[i] > 0 and f.values[i] < mean:
                return INFINITY
        return 0
    target = max(gap(&frame, mean), 5e-324)
    if target >= frame.mean_gap * frame.per_gap:
        return 0
    nu = solve_gap(&frame, target)
    if must_stop(&f):
        return NAN
    base = nu + target
    for i in range(f.size):
        if f.weights[i] > 0:
            g = gap(&frame, f.values[i])
            total += weight(&frame, i) * (
                log1p((g - target) / base) if fabs(g - target) < 0.5 * base
                else log_ratio(nu + g, base)
            )
    return max(total, 0.0)


cdef inline int raise_if(bint interrupted) except -1:
    return -interrupted  # the signal's handler has set the exception


cdef inline bint is_packed(const View* view) noexcept:
    return view.number == FLOAT64 and view.strides[view.axes - 1] == sizeof(double) and not (
        (<size_t>view.data | <size_t>view.strides[0]) % sizeof(double)
    )


cdef inline const double* row_of(
    const View* view, bint packed, Py_ssize_t row, double* buffer
) noexcept nogil:
    cdef char* data = view.data + (row * view.strides[0] if view.axes == 2 else 0)
    cdef int last = view.axes - 1
    if not packed:
        read_column(Column(data, view.strides[last], view.number), view.shape[last], buffer)
    return <const double*>data if packed else buffer


cdef bint solve_views(
    bint inverse, const View* views, const bint* packed, Py_ssize_t rows, double* results,
    double* q,
) noexcept nogil:
    """Solve for each row of weights, values and a target. Say whether a signal stopped that."""
    cdef double buffers[2][BLOCK]
    cdef bint interrupted = False
    cdef Py_ssize_t row, states = views[0].shape[views[0].axes - 1], due = PATIENCE // states
    cdef Distribution f = Distribution(NULL, NULL, states, -INFINITY, &interrupted)
    cdef Column targets = Column(
        views[2].data, views[2].strides[0] if views[2].axes else 0, views[2].number
    )
    cdef double target = 0
    cdef int flags = raised_flags()
    for row in range(rows):
        f.weights = row_of(views, packed[0], row, buffers[0])
        f.values = row_of(views + 1, packed[1], row, buffers[1])
        read_column(advanced(targets, row), 1, &target)
        if inverse:
            results[row] = ball_distance(f, target)
        else:
            results[row] = ball_max(f, target, q + row * states if q else NULL, NULL)
        if row == due:
            due += 1 + PATIENCE // states
            if signalled(&interrupted):
                break
    restore_flags(flags)
    return interrupted


def solve_plain(bint inverse, weights, values, target, bint with_optimum, bint allows_nan=False):
    """Return the results and the optima for plain arguments with at most one leading axis. For any
    others, or a result of NaN that is not allowed, return None."""
    cdef View views[3]
    cdef Room rooms[3]
    cdef bint packed[2]
    cdef cnp.npy_intp shape[2]
    cdef int i, batched = False
    cdef double single = 0
    cdef double* results = &single
    cdef double* q = NULL
    cdef bint interrupted
    weights, values = plain_view(weights, views, rooms), plain_view(values, views + 1, rooms + 1)
    target = plain_view(target, views + 2, rooms + 2)
    if weights is None or values is None or target is None:
        return None
    if not (1 <= views[0].axes <= 2 and 1 <= views[1].axes <= 2 and views[2].axes <= 1):
        return None
    shape[0], shape[1] = 1, views[0].shape[views[0].axes - 1]
    for i in range(3):
        if views[i].axes == (2 if i < 2 else 1):
            if batched and views[i].shape[0] != shape[0]:
                return None
            shape[0], batched = views[i].shape[0], True
    for i in range(2):
        packed[i] = is_packed(views + i)
        if not 0 < shape[1] == views[i].shape[views[i].axes - 1]:
            return None
        if shape[1] > BLOCK and not packed[i]:
            return None
    out = optimum = None
    if batched:
        out = cnp.PyArray_EMPTY(1, shape, cnp.NPY_DOUBLE, False)
        results = <double*>cnp.PyArray_DATA(out)
    if with_optimum:
        optimum = cnp.PyArray_EMPTY(1 + batched, shape + 1 - batched, cnp.NPY_DOUBLE, False)
        q = <double*>cnp.PyArray_DATA(optimum)
        cnp.PyArray_FillWithScalar(optimum, NAN)
    if shape[0] * shape[1] <= BLOCK:
        interrupted = solve_views(inverse, views, packed, shape[0], results, q)
    else:
        with nogil:
            interrupted = solve_views(inverse, views, packed, shape[0], results, q)
    raise_if(interrupted)
    for row in range(0 if allows_nan else shape[0]):
        if results[row] != results[row]:
            return None
    return out if batched else single, optimum
