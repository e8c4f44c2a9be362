"""The work behind the JAX adapter: a handler that XLA calls, and the same from Python.

A call has two arrays of one shape. Bandits may have a third, of rounds for some leading axes. Its
results are a value, or a value and its two slopes. What is outside the domain gives NaN, and from
`select`, whose result cannot be NaN, an error.
"""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport isnan
from libc.stdint cimport int64_t
from libc.stdio cimport snprintf

from klucb._core.bandits cimport Bandits, Chunk, View, arrange, begin, read_chunk, solve_chunk
from klucb._core.batch cimport (
    DIVERGENCE, INDEX, LOWER, UPPER, Formula, Operation, describe, keep_subnormals, raised_flags,
    restore_flags, restore_mode, solve_block,
)
from klucb._core.columns cimport (
    BLOCK, FLOAT32, FLOAT64, Column, advanced, gather, number_of, packed, pad, scatter,
    write_column,
)
from klucb._core.family cimport FORM_INTERVAL, make_family, unrounded
from klucb._core.operands cimport view_of
from klucb._core.selection cimport SELECTED, Dice, select_arms
from klucb._core.slopes cimport Grain, slopes_of

cnp.import_array()


cdef extern from "xla.h" nogil:
    enum:
        XLA_MAJOR, XLA_MINOR, XLA_METADATA, XLA_INVALID_ARGUMENT, XLA_S8, XLA_U8, XLA_F16

    ctypedef struct XlaBuffer:
        int dtype
        void* data
        int64_t rank
        int64_t* dims

    ctypedef struct XlaArray:
        void* data

    ctypedef struct XlaBuffers:
        int64_t size
        XlaBuffer** buffers

    ctypedef struct XlaAttributes:
        XlaArray** attrs

    ctypedef struct XlaMetadata:
        int major "api_version.major_version"
        int minor "api_version.minor_version"
        unsigned traits

    ctypedef struct XlaExtension:
        int type
        XlaMetadata* metadata

    ctypedef struct XlaError:
        size_t struct_size
        void* extension_start
        const char* message
        int errc

    ctypedef struct XlaApi:
        void* (*create_error)(XlaError*) noexcept nogil

    ctypedef struct XlaFrame:
        XlaExtension* extension_start
        const XlaApi* api
        XlaBuffers args, rets
        XlaAttributes attrs


cdef enum:
    SELECT = -1
    LONGEST_REFUSAL = 400

OPERATIONS = {
    "lower_bound": LOWER, "upper_bound": UPPER, "kl": DIVERGENCE, "index": INDEX, "select": SELECT
}


# An array of doubles, in this order.
cdef struct Settings:
    double operation, kind, first, second, alpha, c
    double epsilon  # of the narrowest type that means or totals came in, or 0 for none
    Grain grain


cdef struct Call:
    const Settings* settings
    Column arguments[3]
    Column results[3]
    bint has_rounds, has_slopes
    Py_ssize_t size, arms, rounds
    char refusal[LONGEST_REFUSAL]  # empty, unless `select` met an index of NaN


cdef inline const double* read_means(
    const Formula* formula, Column column, int n, Py_ssize_t length, double* buffer
) noexcept nogil:
    """`gather`, but that an end of the range, rounded to a narrow type, is that end."""
    cdef const double* means = gather(column, n, length, buffer)
    cdef int i
    if not formula.epsilon or formula.family.form != FORM_INTERVAL:
        return means
    for i in range(n):
        buffer[i] = unrounded(&formula.family, means[i], 1, formula.epsilon)
    return pad(buffer, n)


cdef bint fill_values(const Call* call, Formula* formula) noexcept nogil:
    """A float32 value is the same with slopes or without, though slopes need it as a double."""
    cdef double buffers[2][BLOCK]
    cdef double found[3][BLOCK]
    cdef const double* first
    cdef const double* second
    cdef Py_ssize_t start = 0, left
    cdef Column other
    cdef bint numbers = True
    cdef int i, n
    while start < call.size:
        n = <int>min(call.size - start, BLOCK)
        left, other = call.size - start, advanced(call.arguments[1], start)
        first = read_means(formula, advanced(call.arguments[0], start), n, left, buffers[0])
        if formula.operation == DIVERGENCE:
            second = read_means(formula, other, n, left, buffers[1])
        else:
            second = gather(other, n, left, buffers[1])
        formula.single = call.results[0].number == FLOAT32
        numbers &= solve_block(formula, first, second, second, False, found[0], n)
        scatter(found[0], n, advanced(call.results[0], start))
        if call.has_slopes:
            if formula.single:
                formula.single = False
                solve_block(formula, first, second, second, False, found[0], n)
            slopes_of(formula, call.settings.grain, first, second, found[0], found[1], found[2], n)
            for i in range(1, 3):
                write_column(found[i], n, advanced(call.results[i], start))
        start += n
    return numbers


cdef void lay_out(const Call* call, Bandits* bandits) noexcept nogil:
    """Arrange the totals as (rounds, bandits in a round, arms)."""
    cdef Py_ssize_t shape[3]
    cdef Py_ssize_t strides[3][3]
    cdef View views[3]
    cdef Column column
    cdef int i
    shape[:] = [call.rounds, call.size // (call.rounds * call.arms), call.arms]
    for i in range(2):
        column = call.arguments[i]
        strides[i][2], strides[i][1] = column.stride, column.stride * shape[2]
        strides[i][0] = strides[i][1] * shape[1]
        views[i] = View(column.data, column.number, 3, &shape[0], &strides[i][0])
    column = call.arguments[2] if call.has_rounds else Column(NULL, 0, FLOAT64)
    strides[2][0], strides[2][1] = column.stride, 0
    views[2] = View(column.data, column.number, 2, &shape[0], &strides[2][0])
    arrange(bandits, 3, shape, views[0], views[1], views[2])


cdef bint fill_indices(Bandits* bandits, Column out) noexcept nogil:
    cdef Chunk chunk
    cdef double indices[BLOCK]
    cdef bint numbers = True
    bandits.formula.single = out.number == FLOAT32
    begin(&chunk)
    while read_chunk(bandits, &chunk):
        numbers &= solve_chunk(bandits, &chunk, indices)
        scatter(indices, chunk.size, out)
        out = advanced(out, chunk.size)
    return numbers


cdef void explain_nan(Bandits* bandits, char* refusal) noexcept nogil:
    """Describe the first arm whose index is NaN."""
    cdef Chunk chunk
    cdef double indices[BLOCK]
    cdef int i
    begin(&chunk)
    while read_chunk(bandits, &chunk):
        solve_chunk(bandits, &chunk, indices)
        for i in range(chunk.size):
            if isnan(indices[i]):
                snprintf(
                    refusal, LONGEST_REFUSAL,
                    "klucb's select needs sums that are totals of `counts` rewards in [%g, %g], "
                    "counts of at least 0 and t of at least 1, got sums=%.15g, counts=%.15g and "
                    "t=%.15g",
                    bandits.formula.family.low, bandits.formula.family.high, chunk.sums[i],
                    chunk.counts[i], chunk.t[0 if chunk.same_t else i // chunk.arms],
                )
                return


cdef bint perform(Call* call) noexcept nogil:
    """Fill the results, and say whether all are numbers."""
    cdef const Settings* settings = call.settings
    cdef int operation = <int>settings.operation
    cdef Bandits bandits
    cdef Dice dice = Dice(NULL, NULL, NULL, False)
    cdef bint numbers
    call.refusal[0] = 0
    if not call.size:
        return True
    # XLA's threads flush subnormal numbers to 0, and the solver needs them.
    cdef unsigned mode = keep_subnormals()
    cdef int flags = raised_flags()
    describe(
        &bandits.formula, INDEX if operation == SELECT else <Operation>operation,
        make_family(<int>settings.kind, settings.first, settings.second),
        settings.alpha, settings.c,
    )
    bandits.formula.epsilon = settings.epsilon
    if bandits.formula.operation != INDEX:
        numbers = fill_values(call, &bandits.formula)
    else:
        lay_out(call, &bandits)
        if operation == INDEX:
            numbers = fill_indices(&bandits, call.results[0])
        else:
            numbers = select_arms(&bandits, &dice, call.results[0]) == SELECTED
            if not numbers:
                explain_nan(&bandits, call.refusal)
    restore_flags(flags)
    restore_mode(mode)
    return numbers


cdef inline Column column_of(const XlaBuffer* buffer) noexcept nogil:
    cdef int dtype = buffer.dtype
    if dtype >= XLA_F16:
        return packed(buffer.data, number_of(c"f", 2 << (dtype - XLA_F16)))
    if dtype >= XLA_U8:
        return packed(buffer.data, number_of(c"u", 1 << (dtype - XLA_U8)))
    return packed(buffer.data, number_of(c"i", 1 << (dtype - XLA_S8)))


cdef inline Py_ssize_t size_of(const XlaBuffer* buffer) noexcept nogil:
    cdef Py_ssize_t axis, size = 1
    for axis in range(buffer.rank):
        size *= buffer.dims[axis]
    return size


cdef int declared_major = XLA_MAJOR


cdef void* handle(XlaFrame* frame) noexcept nogil:
    """Returns XLA's error, or NULL."""
    cdef XlaMetadata* metadata
    cdef const XlaBuffer* first
    cdef Call call
    cdef XlaError error
    cdef int i
    if frame.extension_start and frame.extension_start.type == XLA_METADATA:
        metadata = frame.extension_start.metadata
        metadata.major, metadata.minor, metadata.traits = declared_major, XLA_MINOR, 0
        return NULL
    for i in range(frame.args.size):
        call.arguments[i] = column_of(frame.args.buffers[i])
    for i in range(frame.rets.size):
        call.results[i] = column_of(frame.rets.buffers[i])
    first, call.settings = frame.args.buffers[0], <Settings*>frame.attrs.attrs[0].data
    call.has_rounds, call.has_slopes = frame.args.size == 3, frame.rets.size == 3
    call.size, call.arms = size_of(first), first.dims[first.rank - 1] if first.rank else 1
    call.rounds = size_of(frame.args.buffers[2]) if call.has_rounds else 1
    perform(&call)
    if not call.refusal[0]:
        return NULL
    error = XlaError(sizeof(XlaError), NULL, &call.refusal[0], XLA_INVALID_ARGUMENT)
    return frame.api.create_error(&error)


def handler(int major=XLA_MAJOR):
    """Return the handler's capsule. A test declares another version, to see it refused."""
    global declared_major
    declared_major = major
    return PyCapsule_New(<void*>handle, NULL, NULL)


def run(const double[::1] settings, list arguments, list results):
    """Do the handler's work on C-contiguous NumPy arrays, and say whether all are numbers."""
    cdef Call call
    cdef View view
    cdef bint numbers
    for i, array in enumerate(arguments):
        view = view_of(array)
        call.arguments[i] = packed(view.data, view.number)
    for i, array in enumerate(results):
        view = view_of(array)
        call.results[i] = packed(view.data, view.number)
    first, call.settings = arguments[0], <Settings*>&settings[0]
    call.has_rounds, call.has_slopes = len(arguments) == 3, len(results) == 3
    call.size, call.arms = first.size, first.shape[-1] if first.ndim else 1
    call.rounds = arguments[2].size if call.has_rounds else 1
    with nogil:
        numbers = perform(&call)
    return numbers
