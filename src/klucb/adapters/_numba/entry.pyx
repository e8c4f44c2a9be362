"""What jitted code calls. Broadcasting is done here because numba is slow to compile it.

Cached code holds the names in SYMBOLS, so a changed signature needs a new name.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from klucb cimport capi
from klucb._core.bandits cimport Bandits, View, arrange, total_count
from klucb._core.batch cimport (
    DIVERGENCE, EXACT_LOWER, EXACT_UPPER, INDEX, LOWER, UPPER, Formula, Operation, Side, describe,
    describe_end, evaluate, is_exact, solve_columns,
)
from klucb._core.columns cimport (
    FLOAT64, UNREADABLE, Column, Number, advanced, contiguous, number_of, positions,
)
from klucb._core.draws cimport bitgen_t
from klucb._core.family cimport make_family
from klucb._core.selection cimport SELECTED, Dice, select_arms

cdef enum:
    MOST_AXES = 32
    CHUNK = 256
    OUT = 3  # the operands are two or three inputs, then the output


cpdef enum:
    MISMATCH = 1
    NO_MEMORY = 2
    NO_ARMS = 3
    OUTSIDE = 4


cdef struct Walk:
    int axes
    Py_ssize_t size
    Py_ssize_t shape[MOST_AXES]
    char* data[4]
    Py_ssize_t strides[4][MOST_AXES]


cdef bint align(Walk* walk, int operand, const Py_ssize_t* view, int trailing) noexcept nogil:
    """Broadcast a view, which is [data, axes, shape..., strides...], with axes added after it."""
    cdef int axis, own, axes = <int>view[1]
    walk.data[operand] = <char*>view[0]
    if axes and axes + trailing > walk.axes:
        return False
    for axis in range(walk.axes):
        own = axis - (walk.axes - trailing - axes)
        walk.strides[operand][axis] = 0
        if 0 <= own < axes and view[2 + own] != 1:
            if view[2 + own] != walk.shape[axis]:
                return False
            walk.strides[operand][axis] = view[2 + axes + own]
    return True


cdef bint is_flat(const Walk* walk, int operand, Column* column) noexcept nogil:
    """Set `column` if one stride takes the operand through every element in order."""
    cdef Py_ssize_t span = 1
    cdef int axis
    column[0] = Column(walk.data[operand], 0, FLOAT64)
    for axis in range(walk.axes - 1, -1, -1):
        if walk.shape[axis] > 1:
            if span == 1:
                column.stride = walk.strides[operand][axis]
            if walk.strides[operand][axis] != span * column.stride:
                return False
            span *= walk.shape[axis]
    return True


cdef bint clobbered(const Walk* walk, int operand) noexcept nogil:
    """Whether writing one element of the output could change another of this input."""
    cdef char* first[2]
    cdef char* last[2]
    cdef bint same = walk.data[operand] == walk.data[OUT]
    cdef Py_ssize_t reach
    cdef int side, axis, which
    for side in range(2):
        which = OUT if side else operand
        first[side] = last[side] = walk.data[which]
        for axis in range(walk.axes):
            reach = walk.strides[which][axis] * (walk.shape[axis] - 1)
            first[side] += min(reach, 0)
            last[side] += max(reach, 0)
            same = same and walk.strides[operand][axis] == walk.strides[OUT][axis]
    return not same and first[0] <= last[1] and first[1] <= last[0]


cdef void transfer(
    const Walk* walk, int operand, Py_ssize_t start, Py_ssize_t n, double* buffer
) noexcept nogil:
    """Copy n elements, in order from `start`, from an input or to the output."""
    cdef Py_ssize_t place[MOST_AXES]
    cdef char* item = walk.data[operand]
    cdef const Py_ssize_t* strides = walk.strides[operand]
    cdef Py_ssize_t i
    cdef int axis
    for axis in range(walk.axes - 1, -1, -1):
        place[axis], start = start % walk.shape[axis], start // walk.shape[axis]
        item += place[axis] * strides[axis]
    for i in range(n):
        if operand == OUT:
            memcpy(item, buffer + i, sizeof(double))
        else:
            memcpy(buffer + i, item, sizeof(double))
        for axis in range(walk.axes - 1, -1, -1):
            if place[axis] + 1 < walk.shape[axis]:
                place[axis] += 1
                item += strides[axis]
                break
            item -= place[axis] * strides[axis]
            place[axis] = 0


cdef void run_walk(Formula* formula, const Walk* walk, double* result) noexcept nogil:
    """Solve for each element, writing to `result` in place of the output unless that is NULL."""
    cdef double buffers[4][CHUNK]
    cdef Column columns[4]
    cdef Column parts[4]
    cdef bint flat[4]
    cdef Py_ssize_t n, start = 0, chunk = walk.size
    cdef int i
    for i in range(4):
        flat[i] = is_flat(walk, i, &columns[i])
        if not flat[i]:
            chunk = CHUNK
    if result:
        flat[OUT], columns[OUT] = True, contiguous(result)
    while start < walk.size:
        n = min(chunk, walk.size - start)
        for i in range(4):
            parts[i] = advanced(columns[i], start) if flat[i] else contiguous(buffers[i])
            if i != OUT and not flat[i]:
                transfer(walk, i, start, n, buffers[i])
        solve_columns(formula, parts, parts[OUT], n)
        if not flat[OUT]:
            transfer(walk, OUT, start, n, buffers[OUT])
        start += n


cdef inline void read_formula(
    Formula* formula, Operation operation, int kind, double first, double second, double alpha,
    double c,
) noexcept nogil:
    """`kind` is a family's, or the side of an exact interval."""
    if is_exact(operation):
        describe_end(formula, operation, <Side>kind)
    else:
        describe(formula, operation, make_family(kind, first, second), alpha, c)


cdef double one_value(
    Py_ssize_t operation, Py_ssize_t kind, double first, double second, double alpha, double c,
    double a, double b, double t,
) noexcept nogil:
    cdef Formula formula
    read_formula(&formula, <Operation>operation, <int>kind, first, second, alpha, c)
    return evaluate(&formula, a, b, t)


cdef Py_ssize_t many_values(
    Py_ssize_t operation, Py_ssize_t kind, double first, double second, double alpha, double c,
    const Py_ssize_t* a, const Py_ssize_t* b, const Py_ssize_t* t, const Py_ssize_t* out,
) noexcept nogil:
    """Fill `out` and return 0, or return why not. An index's `t` has no axis for the arms."""
    cdef Formula formula
    cdef Walk walk
    cdef double* result = NULL
    cdef int axis
    if out[1] > MOST_AXES:
        return MISMATCH
    walk.axes, walk.size = <int>out[1], 1
    for axis in range(walk.axes):
        walk.shape[axis] = out[2 + axis]
        walk.size *= walk.shape[axis]
    if not (
        align(&walk, 0, a, 0) and align(&walk, 1, b, 0) and align(&walk, 2, t, operation == INDEX)
    ):
        return MISMATCH
    align(&walk, OUT, out, 0)
    if walk.size and (clobbered(&walk, 0) or clobbered(&walk, 1) or clobbered(&walk, 2)):
        result = <double*>malloc(walk.size * sizeof(double))
        if result == NULL:
            return NO_MEMORY
    read_formula(&formula, <Operation>operation, <int>kind, first, second, alpha, c)
    run_walk(&formula, &walk, result)
    if result:
        transfer(&walk, OUT, 0, walk.size, result)
        free(result)
    return 0


cdef inline View view_of(const Py_ssize_t* view, Py_ssize_t number) noexcept nogil:
    return View(<char*>view[0], <Number>number, <int>view[1], view + 2, view + 2 + view[1])


cdef Py_ssize_t many_winners(
    Py_ssize_t kind, double first, double second, double alpha, double c, bitgen_t* rng,
    Py_ssize_t sums_number, Py_ssize_t counts_number, Py_ssize_t t_number, const Py_ssize_t* sums,
    const Py_ssize_t* counts, const Py_ssize_t* t, const Py_ssize_t* winners,
) noexcept nogil:
    """Fill `winners`, which is contiguous, and return 0, or return why not.

    Each array comes with its Number. A t whose Number is UNREADABLE was not given.
    """
    cdef Bandits bandits
    cdef Py_ssize_t shape[MOST_AXES + 1]
    cdef Py_ssize_t arms = sums[1 + sums[1]] if sums[1] else 1
    cdef View rounds = view_of(t, t_number)
    cdef Dice dice = Dice(rng, NULL, NULL, False)
    cdef int axes = <int>winners[1]
    if axes > MOST_AXES:
        return MISMATCH
    memcpy(shape, winners + 2, axes * sizeof(Py_ssize_t))
    shape[axes] = counts[1 + counts[1]] if arms == 1 and counts[1] else arms
    describe(&bandits.formula, INDEX, make_family(<int>kind, first, second), alpha, c)
    if t_number == UNREADABLE:
        rounds.data = NULL
    if not arrange(
        &bandits, axes + 1, shape, view_of(sums, sums_number), view_of(counts, counts_number),
        rounds,
    ):
        return MISMATCH
    if not bandits.arms:
        return NO_ARMS
    cdef Column found = positions(<Py_ssize_t*>winners[0])
    return 0 if select_arms(&bandits, &dice, found) == SELECTED else OUTSIDE


def number(str kind, Py_ssize_t size):
    """Return the Number for a NumPy dtype's kind and size."""
    return number_of(ord(kind), size)


OPERATIONS = {"lower_bound": LOWER, "upper_bound": UPPER, "kl": DIVERGENCE, "index": INDEX}
ENDS = EXACT_LOWER, EXACT_UPPER
SYMBOLS = {
    "klucb_v1_kl": <size_t>capi.kl,
    "klucb_v1_upper_bound": <size_t>capi.upper_bound,
    "klucb_v1_lower_bound": <size_t>capi.lower_bound,
    "klucb_v1_max_expectation": <size_t>capi.max_expectation,
    "klucb_v1_kinf": <size_t>capi.kinf,
    "klucb_v1_one_value": <size_t>one_value,
    "klucb_v1_many_values": <size_t>many_values,
    "klucb_v1_many_winners": <size_t>many_winners,
    "klucb_v1_total": <size_t>total_count,
}
