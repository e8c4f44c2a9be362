"""The one array loop: blocks go to the vector kernel, and what it leaves to the scalar code."""

import os

from libc.math cimport isnan

from klucb._core.columns cimport BLOCK, advanced, gather, padded, scatter
from klucb._core.divergence cimport divergence
from klucb._core.family cimport FORM_GAUSSIAN, FORM_INVALID, mean_of
from klucb._core.solver cimport bound
from klucb._core.threshold cimport arm_index, arm_level, count_power, valid_threshold


cdef extern from "dispatch.h" nogil:
    ctypedef struct Kernel:
        const char* name
        bint (*bounds)(
            const Family*, int, const double*, const double*, double*, int
        ) noexcept nogil
        void (*levels)(
            const Family*, const Threshold*, const double*, const double*, const double*,
            const double*, double*, double*, int,
        ) noexcept nogil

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


cdef double evaluate(const Formula* formula, double first, double second, double t) noexcept nogil:
    """One element by the scalar code."""
    if formula.operation == DIVERGENCE:
        return divergence(&formula.family, first, second)
    if formula.operation == INDEX:
        return arm_index(&formula.family, &formula.threshold, first, second, t)
    if formula.operation == MEAN:
        return mean_of(&formula.family, first, second)
    if formula.operation == LEVEL:
        return arm_level(&formula.threshold, first, second)
    return bound(&formula.family, formula.operation == UPPER, first, second)


cdef inline bint has_kernel(const Formula* formula) noexcept nogil:
    return (
        formula.operation in (LOWER, UPPER, INDEX)
        and formula.family.form not in (FORM_GAUSSIAN, FORM_INVALID)
        and valid_threshold(&formula.threshold)
    )


cdef inline bint by_kernel(
    const Formula* formula, const double* first, const double* second, const double* t,
    double* out, int n,
) noexcept nogil:
    """Say whether the kernel finished every element. It leaves NaN in the others."""
    cdef double power[BLOCK]
    cdef double mean[BLOCK]
    cdef double level[BLOCK]
    cdef double alpha = formula.threshold.alpha
    cdef int i
    if formula.operation != INDEX:
        return kernel.bounds(&formula.family, formula.operation == UPPER, first, second, out, n)
    for i in range(n):
        power[i] = count_power(second[i], alpha)
    kernel.levels(&formula.family, &formula.threshold, first, second, t, power, mean, level, n)
    return kernel.bounds(&formula.family, True, mean, level, out, n)


cdef bint solve_block(
    Formula* formula, const double* first, const double* second, const double* t, double* out, int n
) noexcept nogil:
    """Solve n <= BLOCK elements of padded arrays, and say whether no result is NaN."""
    cdef bint vector = has_kernel(formula), numbers = True
    cdef int i
    if vector and by_kernel(formula, first, second, t, out, padded(n)):
        return True
    for i in range(n):
        if not vector or isnan(out[i]):
            out[i] = evaluate(formula, first[i], second[i], t[i])
        if isnan(out[i]):
            numbers = False
            if not (formula.refused or isnan(first[i]) or isnan(second[i]) or isnan(t[i])):
                formula.refused = formula.operation != MEAN
                formula.culprit[:] = [first[i], second[i], t[i]]
    return numbers


cdef void solve_columns(
    Formula* formula, const Column* inputs, Column out, Py_ssize_t n
) noexcept nogil:
    """Fill `out`, which may be an input, from two columns, or three for an index."""
    cdef double buffers[4][BLOCK]
    cdef const double* first
    cdef const double* second
    cdef const double* t
    cdef Py_ssize_t start = 0
    cdef int size, flags = raised_flags()
    while start < n:
        size = <int>min(n - start, BLOCK)
        first = gather(advanced(inputs[0], start), size, buffers[0])
        second = t = gather(advanced(inputs[1], start), size, buffers[1])
        if formula.operation == INDEX:
            t = gather(advanced(inputs[2], start), size, buffers[2])
        solve_block(formula, first, second, t, buffers[3], size)
        scatter(buffers[3], size, advanced(out, start))
        start += size
    restore_flags(flags)
