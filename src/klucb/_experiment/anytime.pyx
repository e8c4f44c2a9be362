"""The KL bounds of a confidence sequence, for plain arguments."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, isnan, log, log1p

from klucb._core.bandits cimport BETWEEN_ASKING, View
from klucb._core.batch cimport (
    LOWER, UPPER, Formula, describe, raised_flags, restore_flags, solve_block,
)
from klucb._core.columns cimport BLOCK, Column, advanced, gather, pad, scatter
from klucb._core.family cimport FORM_GAMMA, Family, mean_of
from klucb._core.operands cimport (
    BRIEF, Room, as_column, column_of, plain_family, plain_number, plain_result, plain_view,
    size_of,
)

cnp.import_array()


cdef bint fill(
    const Family* family, const Column* inputs, double delta, const Column* out, Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil:
    """From sums, counts and the arms that share delta, write lower and upper bounds and their
    levels. Say whether the totals are possible."""
    cdef double buffers[3][BLOCK]
    cdef double means[BLOCK]
    cdef double results[3][BLOCK]
    cdef const double* given[3]
    cdef double count, threshold, arms = 0, shared = 0
    cdef Formula formula
    cdef int i, side, n
    while start < end:
        n = <int>min(end - start, BLOCK)
        for i in range(3):
            given[i] = gather(advanced(inputs[i], start), n, end - start, buffers[i])
        for i in range(n):
            count, means[i] = given[1][i], mean_of(family, given[0][i], given[1][i])
            if isnan(means[i]) and not (isnan(given[0][i]) or isnan(count)):
                return False
            if given[2][i] != arms:
                arms, shared = given[2][i], log(2 * given[2][i]) - log(delta)
            if family.high < INFINITY:
                threshold = shared + 0.5 * log1p(count * family.trials)
            else:
                threshold = shared + log(max(count, 1.0)) + log1p(count)
            results[2][i] = threshold / count
            if count == 0:
                means[i] += max(family.low, min(family.high, 0.0))
        for side in range(2):
            describe(&formula, UPPER if side else LOWER, family[0], 0, 0)
            solve_block(&formula, pad(means, n), pad(results[2], n), means, True, results[side], n)
            if formula.refused:
                return False
        for i in range(n):  # zeros say nothing of the mean in a family that cannot pay them
            if given[0][i] == 0 and given[1][i] >= 0:
                if given[1][i] == 0 or family.form == FORM_GAMMA:
                    results[0][i], results[1][i] = family.low, family.high
        for i in range(3):
            scatter(results[i], n, advanced(out[i], start))
        start += n
    return True


def plain_intervals(sums, counts, arms, delta, family):
    """Return lower bounds, upper bounds and levels; or None if an argument is not plain, or not
    valid. So many `arms` share `delta`: if None, those on the last axis."""
    cdef const Family* form = plain_family(family)
    cdef View views[3]
    cdef Room rooms[3]
    cdef Column inputs[3]
    cdef Column out[3]
    cdef double risk = 0
    cdef bint valid = True
    cdef Py_ssize_t start = 0, end
    cdef int i, flags = raised_flags()
    sums, counts = plain_view(sums, views, rooms), plain_view(counts, views + 1, rooms + 1)
    if sums is None or counts is None or not (form and plain_number(delta, &risk) and 0 < risk < 1):
        return None
    cdef const View* like = &views[views[1].axes > views[0].axes]
    cdef Py_ssize_t size = size_of(like)
    if arms is None:
        arms = max(like.shape[like.axes - 1], 1) if like.axes else 1
    owners = sums, counts, plain_view(arms, views + 2, rooms + 2)
    results = [plain_result(None, False, like, NULL, 0, True) for _ in range(3)]
    for i in range(3):
        if owners[i] is None or not as_column(owners[i], views + i, like, inputs + i):
            return None
        out[i] = column_of(results[i])
    if size <= BRIEF:
        valid, start = fill(form, inputs, risk, out, 0, size), size
    while valid and start < size:
        end = min(start + BETWEEN_ASKING, size)
        with nogil:
            valid = fill(form, inputs, risk, out, start, end)
        start = end
        PyErr_CheckSignals()
    restore_flags(flags)
    return results if valid else None
