"""The one array loop: blocks go to the vector kernel, and what it leaves to the scalar code."""

import os

from libc.math cimport NAN, isnan

from klucb._core.columns cimport BLOCK, FLOAT32, advanced, gather, pad, scatter
from klucb._core.divergence cimport divergence
from klucb._core.family cimport (
    FORM_GAMMA, FORM_INTERVAL, FORM_INVALID, FORM_UNIT, Form, mean_of, unrounded,
)
from klucb._core.solver cimport bound
from klucb._core.threshold cimport arm_index, arm_level, valid_threshold
from klucb._core.zeros cimport only_zeros


cdef extern from "dispatch.h" nogil:
    ctypedef struct Single:
        bint (*bounds)(int, const double*, const double*, float*, int) noexcept nogil
        int (*screen)(
            const Family*, const Threshold*, const double*, const double*, const double*, bint,
            int, int, Screening*, int*,
        ) noexcept nogil

    ctypedef struct Kernel:
        const char* name
        bint (*bounds)(
            const Family*, int, const double*, const double*, double*, int
        ) noexcept nogil
        bint (*divergences)(
            const Family*, const double*, const double*, double*, int
        ) noexcept nogil
        void (*levels)(
            const Family*, const Threshold*, const double*, const double*, const double*, bint,
            double*, double*, int,
        ) noexcept nogil
        void (*slopes)(
            int, const double*, const double*, const double*, double*, double*, int
        ) noexcept nogil
        double (*exact_end)(int, Side, double, double, double) noexcept nogil
        bint (*exact_ends)(
            int, Side, const double*, const double*, const double*, bint, double*, int
        ) noexcept nogil
        const Single* single

    const Kernel* klucb_kernel(int rank)


cdef tuple kernel_names():
    names = []
    while klucb_kernel(len(names)):
        names.append(klucb_kernel(len(names)).name.decode("ascii"))
    return tuple(names)


AVAILABLE = kernel_names()
SIMD = os.environ.get("KLUCB_SIMD", "").strip().lower() or AVAILABLE[0]
if SIMD not in AVAILABLE:
    raise ImportError(f"KLUCB_SIMD must be one of {AVAILABLE} on this machine, got {SIMD!r}")
cdef const Kernel* kernel = klucb_kernel(AVAILABLE.index(SIMD))
cdef const Kernel* portable = klucb_kernel(AVAILABLE.index("portable"))


cdef double evaluate(const Formula* formula, double first, double second, double t) noexcept nogil:
    """One element alone."""
    if formula.operation == DIVERGENCE:
        return divergence(&formula.family, first, second)
    if formula.operation == INDEX:
        if formula.epsilon:
            first = unrounded(&formula.family, first, second, formula.epsilon)
        return arm_index(&formula.family, &formula.threshold, first, second, t)
    if formula.operation == MEAN:
        return mean_of(&formula.family, first, second)
    if formula.operation == LEVEL:
        return arm_level(&formula.threshold, first, second)
    if is_exact(formula.operation):
        return kernel.exact_end(formula.operation == EXACT_UPPER, formula.side, first, second, t)
    return bound(&formula.family, formula.operation == UPPER, first, second)


cdef double portable_end(bint upper, double successes, double trials, double delta) noexcept nogil:
    """A one-sided exact bound whose bits do not depend on the vector path, as a policy needs."""
    return portable.exact_end(upper, SIDE_UPPER if upper else SIDE_LOWER, successes, trials, delta)


cdef inline bint has_kernel(const Formula* formula) noexcept nogil:
    cdef Form form = formula.family.form
    if formula.operation == DIVERGENCE:
        return form in (FORM_UNIT, FORM_INTERVAL, FORM_GAMMA)
    if formula.operation == INDEX:
        return form != FORM_INVALID and valid_threshold(&formula.threshold)
    return formula.operation in (LOWER, UPPER, EXACT_LOWER, EXACT_UPPER) and form != FORM_INVALID


cdef bint solve_block(
    Formula* formula, const double* first, const double* second, const double* t, bint same_t,
    void* out, int n,
) noexcept nogil:
    """Solve n <= BLOCK elements of padded arrays, and say whether no result is NaN.

    If `same_t`, the first t stands for all.
    """
    if formula.single:
        return solve_singles(formula, first, second, t, same_t, <float*>out, n)
    return solve_doubles(formula, first, second, t, same_t, <double*>out, n)


cdef bint solve_doubles(
    Formula* formula, const double* first, const double* second, const double* t, bint same_t,
    double* out, int n,
) noexcept nogil:
    cdef double means[BLOCK]
    cdef double levels[BLOCK]
    cdef const Family* family = &formula.family
    cdef bint vector = has_kernel(formula), numbers = False
    cdef int i
    if vector and formula.operation == INDEX:
        kernel.levels(family, &formula.threshold, first, second, t, same_t, means, levels, n)
        if family.form == FORM_GAMMA:
            for i in range(n):
                if only_zeros(family, means[i]):
                    means[i] = NAN  # which leaves it to the scalar code
        numbers = kernel.bounds(family, True, means, levels, out, n)
    elif vector and formula.operation == DIVERGENCE:
        numbers = kernel.divergences(family, first, second, out, n)
    elif is_exact(formula.operation):
        numbers = kernel.exact_ends(
            formula.operation == EXACT_UPPER, formula.side, first, second, t, same_t, out, n
        )
    elif vector:
        numbers = kernel.bounds(family, formula.operation == UPPER, first, second, out, n)
    return numbers or finish_block(formula, vector, first, second, t, same_t, out, n)


cdef bint solve_singles(
    Formula* formula, const double* first, const double* second, const double* t, bint same_t,
    float* out, int n,
) noexcept nogil:
    """What floats cannot solve is solved in double precision, and rounded."""
    cdef double rest[4][BLOCK]
    cdef int places[BLOCK]
    cdef const Family* family = &formula.family
    cdef int i, left = 0
    cdef bint numbers, is_bound = formula.operation != DIVERGENCE and has_kernel(formula)
    if not (is_bound and family.form == FORM_UNIT and kernel.single.bounds):
        numbers = solve_doubles(formula, first, second, t, same_t, rest[3], n)
        for i in range(n):
            out[i] = <float>rest[3][i]
        return numbers
    if formula.operation == INDEX:
        kernel.levels(family, &formula.threshold, first, second, t, same_t, rest[0], rest[1], n)
        numbers = kernel.single.bounds(True, rest[0], rest[1], out, n)
    else:
        numbers = kernel.single.bounds(formula.operation == UPPER, first, second, out, n)
    if numbers:
        return True
    for i in range(n):
        places[left] = i
        left += isnan(out[i]) != 0
    for i in range(left):
        rest[0][i], rest[1][i] = first[places[i]], second[places[i]]
        rest[2][i] = t[0 if same_t else places[i]]
    for i in range(3 if left else 0):
        pad(rest[i], left)
    numbers = not left or solve_doubles(formula, rest[0], rest[1], rest[2], same_t, rest[3], left)
    for i in range(left):
        out[places[i]] = <float>rest[3][i]
    return numbers


cdef bint finish_block(
    Formula* formula, bint vector, const double* first, const double* second, const double* t,
    bint same_t, double* out, int n,
) noexcept nogil:
    """Give the scalar code what the kernel left as NaN, or unless `vector`, everything."""
    cdef bint numbers = True
    cdef double now
    cdef int i
    for i in range(n):
        if vector and not isnan(out[i]):
            continue
        now = t[0 if same_t else i]
        out[i] = evaluate(formula, first[i], second[i], now)
        if isnan(out[i]):
            numbers = False
            if not (formula.refused or isnan(first[i]) or isnan(second[i]) or isnan(now)):
                formula.refused = formula.operation != MEAN
                formula.culprit[:] = [first[i], second[i], now]
    return numbers


cdef int screen_block(
    const Formula* formula, const double* sums, const double* counts, const double* t, bint same_t,
    int bandits, int arms, Screening* so_far, int* places,
) noexcept nogil:
    """The screen of dispatch.h, or -1 if the formula is not valid."""
    if not has_kernel(formula):
        return -1
    return kernel.single.screen(
        &formula.family, &formula.threshold, sums, counts, t, same_t, bandits, arms, so_far, places
    )


cdef void slopes_block(
    bint upper, const double* mean, const double* level, const double* value, double* by_mean,
    double* by_level, int n,
) noexcept nogil:
    """The slopes of dispatch.h."""
    kernel.slopes(upper, mean, level, value, by_mean, by_level, n)


cdef void solve_columns(
    Formula* formula, const Column* inputs, Column out, Py_ssize_t n
) noexcept nogil:
    """Fill `out`, which may be an input, from the formula's two or three columns."""
    cdef double buffers[4][BLOCK]
    cdef const double* first
    cdef const double* second
    cdef const double* t
    cdef Py_ssize_t start = 0
    cdef bint three = formula.operation == INDEX or is_exact(formula.operation)
    cdef bint same_t = three and inputs[2].stride == 0
    cdef int size, flags = raised_flags()
    formula.single = out.number == FLOAT32
    while start < n:
        size = <int>min(n - start, BLOCK)
        first = gather(advanced(inputs[0], start), size, n - start, buffers[0])
        second = t = gather(advanced(inputs[1], start), size, n - start, buffers[1])
        if three:
            t = gather(advanced(inputs[2], start), 1 if same_t else size, n - start, buffers[2])
        solve_block(formula, first, second, t, same_t, buffers[3], size)
        scatter(buffers[3], size, advanced(out, start))
        start += size
    restore_flags(flags)
