"""NumPy's arrays handed to the loops over bandits."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from numpy.random cimport bitgen_t

from klucb._core.bandits cimport MOST_AXES, Bandits, Chunk, View, arrange, begin, read_chunk
from klucb._core.batch cimport INDEX, describe
from klucb._core.columns cimport FLOAT64, UNREADABLE, number_of
from klucb._core.family cimport family_of
from klucb._core.selection cimport INTERRUPTED, SELECTED, Outcome, select_arms

cnp.import_array()


cdef extern from *:
    """
    #define check_signals PyErr_CheckSignals /* leaves the exception set */
    static int raise_pending(void) { return -1; }
    """
    int check_signals()
    int raise_pending() except -1

cdef View NO_VIEW = View(NULL, FLOAT64, 0, NULL, NULL)


cdef bint interrupted() noexcept with gil:
    return check_signals() < 0


cdef inline View view_of(cnp.ndarray array) noexcept:
    cdef View view = View(
        cnp.PyArray_BYTES(array), number_of(array.descr.kind, cnp.PyArray_ITEMSIZE(array)),
        cnp.PyArray_NDIM(array), <Py_ssize_t*>cnp.PyArray_DIMS(array),
        <Py_ssize_t*>cnp.PyArray_STRIDES(array),
    )
    if not cnp.PyArray_ISNOTSWAPPED(array):
        view.number = UNREADABLE
    return view


cdef cnp.ndarray readable(cnp.ndarray array):
    return array.astype(float) if view_of(array).number == UNREADABLE else array


def next_rounds(cnp.ndarray counts):
    """Return each bandit's total count + 1. The arms, at least one, are on the last axis."""
    cdef Bandits bandits
    cdef Chunk chunk
    cdef int i
    counts = readable(counts)
    cdef View view = view_of(counts)
    cdef cnp.ndarray rounds = cnp.PyArray_EMPTY(
        view.axes - 1, cnp.PyArray_DIMS(counts), cnp.NPY_DOUBLE, False
    )
    arrange(&bandits, view.axes, view.shape, view, view, NO_VIEW)
    begin(&chunk)
    with nogil:
        while read_chunk(&bandits, &chunk):
            for i in range(chunk.bandits):
                (<double*>cnp.PyArray_DATA(rounds))[chunk.bandit + i] = chunk.t[i]
            chunk.arms, chunk.arm = 0, bandits.arms  # the rest of a long row is not needed
    return rounds


cdef int run_select(Bandits* bandits, bitgen_t* rng, cnp.ndarray winners) except -1:
    cdef Outcome outcome
    with nogil:
        outcome = select_arms(bandits, rng, <Py_ssize_t*>cnp.PyArray_DATA(winners))
    if outcome == INTERRUPTED:
        raise_pending()
    return outcome == SELECTED


def select_arrays(sums, counts, t, tuple shape, double alpha, double c, family, bit_generator):
    """Return the winners for arrays that broadcast to `shape`, or None if an index is NaN.

    If there are none, the generator is left as it was.
    """
    cdef Bandits bandits
    cdef Py_ssize_t sizes[MOST_AXES]
    cdef bitgen_t* rng = NULL
    cdef bint done = False
    cdef int axis
    for axis in range(len(shape)):
        sizes[axis] = shape[axis]
    sums, counts, t = readable(sums), readable(counts), None if t is None else readable(t)
    describe(&bandits.formula, INDEX, family_of(family)[0], alpha, c)
    if not arrange(
        &bandits, len(shape), sizes, view_of(sums), view_of(counts),
        NO_VIEW if t is None else view_of(t),
    ):
        raise ValueError(f"shapes do not broadcast to {shape}")
    bandits.interrupted = interrupted
    cdef cnp.ndarray winners = cnp.PyArray_EMPTY(
        len(shape) - 1, <cnp.npy_intp*>sizes, cnp.NPY_INTP, False
    )
    if bit_generator is None:
        done = run_select(&bandits, NULL, winners)
    else:
        rng = <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")
        with bit_generator.lock:
            before = bit_generator.state if bandits.size > 1 else None
            done = run_select(&bandits, rng, winners)
        if not done and before is not None:
            bit_generator.state = before
    return (winners if len(shape) > 1 else winners[()]) if done else None
