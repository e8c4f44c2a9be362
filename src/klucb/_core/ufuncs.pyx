# cython: embedsignature=True, embedsignature.format=clinic
"""`kl` and the bounds: a direct path for Python numbers, and ufuncs for everything else."""

cimport numpy as cnp
from cpython.exc cimport PyErr_Occurred
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_Check
from libc.math cimport INFINITY, isnan
from libc.stdlib cimport malloc

from klucb._core.bandits cimport BETWEEN_ASKING, Bandits, Chunk, View, arrange, begin, read_chunk
from klucb._core.batch cimport (
    DIVERGENCE, EXACT_LOWER, EXACT_UPPER, INDEX, LEVEL, LOWER, MEAN, MOST_TRIALS, SIDE_BOTH, UPPER,
    Formula, Operation, Side, describe, is_exact, raised_flags, restore_flags, solve_columns,
)
from klucb._core.columns cimport BLOCK, FLOAT32, FLOAT64, Column, Number, advanced
from klucb._core.divergence cimport divergence
from klucb._core.family cimport Family, FamilyBase, family_of, holds, make_family
from klucb._core.operands cimport (
    BRIEF, Room, as_column, check_signals, column_of, plain_family, plain_result, plain_view,
    raise_pending, size_of, view_of,
)
from klucb._core.solver cimport bernoulli_lower, bernoulli_upper, bound

import numpy as np

from klucb._arguments.arrays import is_single
from klucb._arguments.calling import apply
from klucb._arguments.errors import bad_totals, outside
from klucb._arguments.labelled import on_series
from klucb._arguments.numbers import real

cnp.import_array()
cnp.import_umath()


cdef extern from *:
    # NumPy's own declaration of the loop type lacks the const that its header has.
    ctypedef const cnp.npy_intp* Sizes "const npy_intp *"


cdef object refusal(Operation operation, const Family* family, double a, double b, double t):
    if operation == INDEX:
        if not 1 <= t < INFINITY:
            return outside("t", t, 1, INFINITY)
        return bad_totals(a, b, family.low, family.high)
    if not holds(family, a):
        return outside("p" if operation == DIVERGENCE else "mean", a, family.low, family.high)
    if operation == DIVERGENCE:
        return outside("q", b, family.low, family.high)
    return ValueError(f"level must be in [0, inf], got {b!r}")


cdef object exact_refusal(Side side, double successes, double trials, double delta):
    if not 0 <= trials <= MOST_TRIALS:
        return ValueError(f"trials must be in [0, 2**53], got {trials!r}")
    if not 0 <= successes <= trials:
        return ValueError(
            f"successes must be in [0, trials], got successes={successes!r} with trials={trials!r}"
        )
    allowed = "(0, 1)" if side == SIDE_BOTH else "(0, 0.5] for one side"
    return ValueError(f"delta must be in {allowed}, got {delta!r}")


cdef int refuse(const Formula* formula) except -1 with gil:
    # NumPy may call the loop again before it looks for an error: keep the first.
    if PyErr_Occurred():
        return -1
    cdef double a = formula.culprit[0], b = formula.culprit[1], t = formula.culprit[2]
    if is_exact(formula.operation):
        raise exact_refusal(formula.side, a, b, t)
    raise refusal(formula.operation, &formula.family, a, b, t)


cdef extern from *:
    """
    /* Leaves the exception set for NumPy, which checks for one after its loops. */
    #define REFUSE(function, formula) ((void)(function)(formula))
    """
    void REFUSE(int (*)(const Formula*) except -1 nogil, const Formula*) noexcept nogil


cdef extern from *:
    """
    #ifdef _MSC_VER
    static __declspec(thread) Py_ssize_t unasked;
    #else
    static _Thread_local Py_ssize_t unasked;
    #endif
    """
    Py_ssize_t unasked  # elements since this thread last looked for Ctrl-C


cdef inline bint must_stop(Py_ssize_t size) noexcept nogil:
    """NumPy goes on calling a loop after an exception, so each later call must find it again."""
    global unasked
    unasked += size
    if unasked < BETWEEN_ASKING:
        return False
    with gil:
        if PyErr_Occurred() or check_signals() < 0:
            return True
    unasked = 0
    return False


# A ufunc's arguments are its operands, then alpha and c if it has a threshold, then the three
# numbers of a family's code if it has one, then its side if it is an exact end, then `out`.
cdef struct Variant:
    Operation operation
    int operands
    bint has_threshold
    bint has_family
    Number result


cdef void solve_or_raise(
    Formula* formula, Column* inputs, int operands, Column out, Py_ssize_t left
) noexcept nogil:
    """Fill `out`, or else stop at a refusal or at Ctrl-C with the exception set."""
    cdef Py_ssize_t size
    cdef int i
    while left:
        size = min(left, BETWEEN_ASKING)
        if must_stop(size):
            return
        solve_columns(formula, inputs, out, size)
        if formula.refused:
            REFUSE(refuse, formula)
            return
        for i in range(operands):
            inputs[i] = advanced(inputs[i], size)
        out, left = advanced(out, size), left - size


cdef void loop(char** args, Sizes sizes, Sizes steps, void* data) noexcept nogil:
    cdef const Variant* variant = <Variant*>data
    cdef Formula formula
    cdef Column inputs[3]
    cdef double constants[5]
    cdef int i, position = variant.operands
    if not sizes[0]:
        return
    for i in range(position):
        inputs[i] = Column(args[i], steps[i], FLOAT64)
    constants[:] = [0, 0, 0, 0, 0]
    for i in range(0 if variant.has_threshold else 2, 5 if variant.has_family else 2):
        constants[i] = (<double*>args[position])[0]
        position += 1
    describe(
        &formula, variant.operation, make_family(<int>constants[2], constants[3], constants[4]),
        constants[0], constants[1],
    )
    if is_exact(variant.operation):
        formula.side = <Side><int>(<double*>args[position])[0]
        position += 1
    cdef Column out = Column(args[position], steps[position], variant.result)
    solve_or_raise(&formula, inputs, variant.operands, out, sizes[0])


cdef cnp.PyUFuncGenericFunction LOOPS[1]
LOOPS[0] = <cnp.PyUFuncGenericFunction>loop


# What NumPy points into for as long as a ufunc lives, which is for ever.
cdef struct Record:
    Variant variant
    void* data
    char types[9]


cdef object make_ufunc(char* name, Variant variant):
    cdef Record* record = <Record*>malloc(sizeof(Record))
    if record == NULL:
        raise MemoryError(f"no memory for the ufunc {name.decode()}")
    record.variant, record.data = variant, &record.variant
    inputs = variant.operands + 2 * variant.has_threshold + 3 * variant.has_family
    inputs += is_exact(variant.operation)
    record.types[:] = [cnp.NPY_DOUBLE] * 9
    if variant.result == FLOAT32:
        record.types[inputs] = cnp.NPY_FLOAT
    ufunc = cnp.PyUFunc_FromFuncAndData(
        LOOPS, &record.data, record.types, 1, inputs, 1, cnp.PyUFunc_None, name, "", 0
    )
    try:
        ufunc.__module__ = __name__  # lets pickle find it without a search
    except AttributeError:  # before NumPy 2.2
        pass
    return ufunc


# Pickled Dask graphs hold these names.
klucb_kl = make_ufunc("klucb_kl", Variant(DIVERGENCE, 2, False, False, FLOAT64))
klucb_upper = make_ufunc("klucb_upper", Variant(UPPER, 2, False, False, FLOAT64))
klucb_lower = make_ufunc("klucb_lower", Variant(LOWER, 2, False, False, FLOAT64))
klucb_family_kl = make_ufunc("klucb_family_kl", Variant(DIVERGENCE, 2, False, True, FLOAT64))
klucb_family_upper = make_ufunc("klucb_family_upper", Variant(UPPER, 2, False, True, FLOAT64))
klucb_family_lower = make_ufunc("klucb_family_lower", Variant(LOWER, 2, False, True, FLOAT64))
klucb_family_index = make_ufunc("klucb_family_index", Variant(INDEX, 3, True, True, FLOAT64))
klucb_family_mean = make_ufunc("klucb_family_mean", Variant(MEAN, 2, False, True, FLOAT64))
klucb_level = make_ufunc("klucb_level", Variant(LEVEL, 2, True, False, FLOAT64))
klucb_single_upper = make_ufunc("klucb_single_upper", Variant(UPPER, 2, False, True, FLOAT32))
klucb_single_lower = make_ufunc("klucb_single_lower", Variant(LOWER, 2, False, True, FLOAT32))
klucb_single_index = make_ufunc("klucb_single_index", Variant(INDEX, 3, True, True, FLOAT32))
klucb_exact_lower = make_ufunc("klucb_exact_lower", Variant(EXACT_LOWER, 3, False, False, FLOAT64))
klucb_exact_upper = make_ufunc("klucb_exact_upper", Variant(EXACT_UPPER, 3, False, False, FLOAT64))

cdef tuple SINGLE = (klucb_single_lower, klucb_single_upper)
cdef tuple PLAIN = (klucb_lower, klucb_upper, klucb_kl)
cdef tuple WITH_FAMILY = (klucb_family_lower, klucb_family_upper, klucb_family_kl)
cdef tuple NAMES = (("mean", "level"), ("mean", "level"), ("p", "q"))
cdef object ONE = 1, FLOAT = np.float32


cdef inline object call(Operation operation, first, second, family, out, threads, dtype):
    cdef double a, b, result
    cdef int flags
    cdef bint single = dtype is not None and (dtype is FLOAT or is_single(dtype))
    if single or not (
        out is None
        and (PyFloat_Check(first) or PyLong_Check(first))
        and (PyFloat_Check(second) or PyLong_Check(second))
    ):
        values = None
        if threads is ONE:
            values = call_plain(operation, first, second, family, out, single)
            if values is None and out is None:
                values = call_on_series(operation, first, second, family, single)
        if values is None:
            values = call_ufunc(operation, first, second, family, out, threads, single)
        return values
    if threads is not ONE:
        call_ufunc(operation, (), (), family, None, threads, False)  # only to check `threads`
    a = PyFloat_AS_DOUBLE(first) if PyFloat_Check(first) else integer(first, operation, 0)
    b = PyFloat_AS_DOUBLE(second) if PyFloat_Check(second) else integer(second, operation, 1)
    if family is None and operation != DIVERGENCE:
        if isnan(a) or isnan(b):
            return a + b
        result = bernoulli_upper(a, b) if operation == UPPER else bernoulli_lower(a, b)
    else:
        flags = raised_flags()
        if operation == DIVERGENCE:
            result = divergence(family_of(family), a, b)
        else:
            result = bound(family_of(family), operation == UPPER, a, b)
        restore_flags(flags)
    if isnan(result) and not (isnan(a) or isnan(b)):
        raise refusal(operation, family_of(family), a, b, 0)
    return result


cdef double integer(value, Operation operation, int position) except? -1:
    try:
        return value
    except OverflowError:
        return real(NAMES[operation][position], value)


cdef object solve_plain(Formula* formula, first, second, third, out, bint single):
    """Solve for plain arrays without NumPy's machinery, or else return None."""
    cdef View views[3]
    cdef Room rooms[3]
    cdef Column inputs[3]
    cdef int operands = 2 + is_exact(formula.operation)
    first, second = plain_view(first, views, rooms), plain_view(second, views + 1, rooms + 1)
    if first is None or second is None:
        return None
    cdef const View* like = &views[views[1].axes > views[0].axes]
    if operands == 3:
        third = plain_view(third, views + 2, rooms + 2)
        if third is not None and views[2].axes > like.axes:
            like = views + 2
        if third is None or not as_column(third, views + 2, like, inputs + 2):
            return None
    if not (
        as_column(first, views, like, inputs) and as_column(second, views + 1, like, inputs + 1)
    ):
        return None
    cdef Py_ssize_t size = size_of(like)
    cdef bint scalar = out is None and not like.axes
    out = plain_result(out, single, like, views, operands, size <= BLOCK)
    if out is None:
        return None
    cdef Column result = column_of(<cnp.ndarray>out)
    if size <= BRIEF:
        solve_columns(formula, inputs, result, size)
        if formula.refused:
            refuse(formula)
    else:
        with nogil:
            solve_or_raise(formula, inputs, operands, result, size)
        raise_pending()
    return out[()] if scalar else out


cdef inline object call_plain(Operation operation, first, second, family, out, bint single):
    cdef const Family* form = plain_family(family)
    cdef Formula formula
    if not form:
        return None
    describe(&formula, operation, form[0], 0, 0)
    return solve_plain(&formula, first, second, None, out, single)


cdef object call_on_series(Operation operation, first, second, family, bint single):
    return on_series(lambda a, b: call_plain(operation, a, b, family, None, single), first, second)


cdef object call_ufunc(Operation operation, first, second, family, out, threads, bint single):
    family_of(family)
    code = (0, 0, 0) if family is None else (<FamilyBase>family)._code
    if single:
        ufunc, dtype = SINGLE[operation], np.float32
    elif family is None:
        ufunc, dtype, code = PLAIN[operation], np.float64, ()
    else:
        ufunc, dtype = WITH_FAMILY[operation], np.float64
    return apply(ufunc, NAMES[operation], (first, second), code, out, threads, dtype)


def kl(p, q, *, family=None, out=None):
    """Return the KL divergence d(p, q) between the family's members with means p and q.

    Parameters
    ----------
    p, q : float or array_like
        Means in the family's range. They broadcast.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    out : ndarray, optional
        Receives the result. It may be an input.

    Returns
    -------
    float or ndarray
        A float if both arguments are Python numbers. A pandas, xarray, Dask or masked array gives a
        result of the same kind. NaN gives NaN.

    Raises
    ------
    ValueError
        If a mean is outside the family's range.

    See Also
    --------
    klucb.upper_bound : The largest mean within a given divergence.
    klucb.lower_bound : The least such mean.
    klucb.kinf : The divergence from a whole distribution, when you know more than its mean.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.kl(0.5, 0.25), 12)
    0.143841036226
    """
    return call(DIVERGENCE, p, q, family, out, ONE, None)


def upper_bound(mean, level, *, family=None, out=None, threads=1, dtype=None):
    """Return the largest q >= mean with kl(mean, q) <= level.

    Parameters
    ----------
    mean : float or array_like
        The observed mean, in the family's range.
    level : float or array_like
        The largest divergence allowed, in [0, inf]. After N rewards, a usual choice is log(1 /
        delta) / N. It broadcasts with `mean`.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    out : ndarray, optional
        Receives the result. It may be an input.
    threads : int, default 1
        How many threads share a large array.
    dtype : {None, np.float64, np.float32}, optional
        The result's type: by default float64, whatever the arguments' types are.

    Returns
    -------
    float or ndarray
        A float if both arguments are Python numbers. A pandas, xarray, Dask or masked array gives a
        result of the same kind. NaN gives NaN.

    Raises
    ------
    ValueError
        If a mean or a level is outside its range.

    See Also
    --------
    klucb.lower_bound : The other end of the interval.
    klucb.index : This bound at KL-UCB's level, from sums and counts.
    klucb.binomial_interval : A narrower bound, for a fixed number of outcomes of 0 or 1.
    klucb.confidence_sequence : Intervals that hold however often you look.
    klucb.max_expectation : The bound from a whole distribution, when you know more than its mean.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(0.5, 0.1), 12)
    0.712878631456
    """
    return call(UPPER, mean, level, family, out, threads, dtype)


def lower_bound(mean, level, *, family=None, out=None, threads=1, dtype=None):
    """Return the least q <= mean with kl(mean, q) <= level.

    Parameters
    ----------
    mean : float or array_like
        The observed mean, in the family's range.
    level : float or array_like
        The largest divergence allowed, in [0, inf]. After N rewards, a usual choice is log(1 /
        delta) / N. It broadcasts with `mean`.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    out : ndarray, optional
        Receives the result. It may be an input.
    threads : int, default 1
        How many threads share a large array.
    dtype : {None, np.float64, np.float32}, optional
        The result's type: by default float64, whatever the arguments' types are.

    Returns
    -------
    float or ndarray
        A float if both arguments are Python numbers. A pandas, xarray, Dask or masked array gives a
        result of the same kind. NaN gives NaN.

    Raises
    ------
    ValueError
        If a mean or a level is outside its range.

    See Also
    --------
    klucb.upper_bound : The other end of the interval.
    klucb.kl : The divergence that this inverts.
    klucb.confidence_sequence : Intervals that hold however often you look.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.lower_bound(0.5, 0.1), 12)
    0.287121368544
    """
    return call(LOWER, mean, level, family, out, threads, dtype)


def next_rounds(cnp.ndarray counts):
    """Return each bandit's total count + 1. The arms, at least one, are on its last axis."""
    cdef Bandits bandits
    cdef Chunk chunk
    cdef int i
    cdef View view = view_of(counts)
    cdef cnp.ndarray rounds = cnp.PyArray_EMPTY(
        view.axes - 1, cnp.PyArray_DIMS(counts), cnp.NPY_DOUBLE, False
    )
    arrange(&bandits, view.axes, view.shape, view, view, View(NULL, FLOAT64, 0, NULL, NULL))
    begin(&chunk)
    with nogil:
        while read_chunk(&bandits, &chunk):
            for i in range(chunk.bandits):
                (<double*>cnp.PyArray_DATA(rounds))[chunk.bandit + i] = chunk.t[i]
            chunk.arms, chunk.arm = 0, bandits.arms  # the rest of a long row is not needed
    return rounds
