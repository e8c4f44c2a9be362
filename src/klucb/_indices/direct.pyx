# cython: embedsignature=True, embedsignature.format=clinic
"""`index` and `select`. Plain arguments go straight to the loops, and the rest to general.py."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer

from klucb._core.bandits cimport (
    Bandits, Chunk, View, arrange, begin, must_stop, read_chunk, solve_chunk,
)
from klucb._core.batch cimport INDEX, describe, raised_flags, restore_flags
from klucb._core.columns cimport BLOCK, FLOAT64, Column, advanced, positions, scatter
from klucb._core.draws cimport bitgen_t
from klucb._core.family cimport Family
from klucb._core.operands cimport (
    BRIEF, Room, check_signals, column_of, plain_family, plain_number, plain_result, plain_view,
    raise_pending,
)
from klucb._core.selection cimport INTERRUPTED, NAN_INDEX, SELECTED, Dice, Outcome, select_arms
from klucb._core.threshold cimport valid_threshold

import numpy as np

from klucb._arguments.arrays import is_single
from klucb._arguments.labelled import without_labels
from klucb._indices import general

cnp.import_array()

cdef View NO_VIEW = View(NULL, FLOAT64, 0, NULL, NULL)
cdef Py_ssize_t ONE_ARM = 1
cdef object ONE = 1, FLOAT = np.float32
cdef tuple POSITIONS = tuple(np.arange(BLOCK, dtype=np.intp))
cdef object Generator = None  # numpy.random is slow to import, so this waits for an `rng`


cdef bint interrupted() noexcept with gil:
    return check_signals() < 0


cdef struct Call:
    Bandits bandits
    View views[3]
    Room rooms[3]
    const View* widest  # the one that has the result's shape


cdef inline tuple prepare(Call* call, sums, counts, t, alpha, c, family):
    """Arrange plain arguments, and return what must be kept alive; or else return None."""
    cdef const Family* form = plain_family(family)
    cdef double weights[2]
    if not (form and plain_number(alpha, &weights[0]) and plain_number(c, &weights[1])):
        return None
    describe(&call.bandits.formula, INDEX, form[0], weights[0], weights[1])
    sums = plain_view(sums, &call.views[0], &call.rooms[0])
    counts = plain_view(counts, &call.views[1], &call.rooms[1])
    call.views[2] = NO_VIEW
    t = True if t is None else plain_view(t, &call.views[2], &call.rooms[2])
    if sums is None or counts is None or t is None:
        return None
    call.widest = &call.views[call.views[1].axes > call.views[0].axes]
    if not (
        valid_threshold(&call.bandits.formula.threshold)
        and arrange(
            &call.bandits, max(call.widest.axes, 1),
            call.widest.shape if call.widest.axes else &ONE_ARM,
            call.views[0], call.views[1], call.views[2],
        )
        and call.bandits.arms
    ):
        return None
    call.bandits.interrupted = interrupted
    return sums, counts, t


cdef Outcome fill_indices(Bandits* bandits, Column out) noexcept nogil:
    cdef Chunk chunk
    cdef double indices[BLOCK]
    cdef Outcome outcome = SELECTED
    cdef int flags = raised_flags()
    begin(&chunk)
    while outcome == SELECTED and read_chunk(bandits, &chunk):
        if must_stop(bandits, chunk.size):
            outcome = INTERRUPTED
        elif solve_chunk(bandits, &chunk, indices):
            scatter(indices, chunk.size, out)
            out = advanced(out, chunk.size)
        else:
            outcome = NAN_INDEX
    restore_flags(flags)
    return outcome


cdef object plain_index(sums, counts, t, alpha, c, family, out, bint single):
    """Return the indices; or None, with the inputs unchanged, if an argument or a result is odd."""
    cdef Call call
    cdef Outcome outcome
    kept = prepare(&call, sums, counts, t, alpha, c, family)
    if kept is None:
        return None
    cdef bint one_chunk = call.bandits.axes == 1 and call.bandits.size * call.bandits.arms <= BLOCK
    out = plain_result(out, single, call.widest, call.views, 3, one_chunk)
    if out is None:
        return None
    cdef Column data = column_of(<cnp.ndarray>out)
    call.bandits.formula.single = single
    if call.bandits.size * call.bandits.arms <= BRIEF:
        outcome = fill_indices(&call.bandits, data)
    else:
        with nogil:
            outcome = fill_indices(&call.bandits, data)
        raise_pending()
    return out if outcome == SELECTED else None


@cython.internal
cdef class Loan:
    """A generator, taken and locked only once a tie needs it."""

    cdef object seed, bit_generator, lock, before, error

    cdef int take(self, Dice* dice) except -1:
        generator = self.seed if type(self.seed) is Generator else np.random.default_rng(self.seed)
        self.bit_generator = generator.bit_generator
        lock = self.bit_generator.lock
        lock.acquire()
        self.lock = lock
        if not dice.checked:
            self.before = self.bit_generator.state
        dice.rng = <bitgen_t*>PyCapsule_GetPointer(self.bit_generator.capsule, "BitGenerator")
        return 0

    cdef int give_back(self, bint undo) except -1:
        if self.lock is not None:
            self.lock.release()
        if undo and self.before is not None:
            self.bit_generator.state = self.before
        if self.error is not None:
            raise self.error
        return 0


cdef bint fetch(Dice* dice) noexcept with gil:
    try:
        (<Loan>dice.owner).take(dice)
    except BaseException as error:
        (<Loan>dice.owner).error = error
    return dice.rng != NULL


cdef inline bint plain_rng(rng) except -1:
    global Generator
    if Generator is None:
        Generator = np.random.Generator
    return isinstance(rng, Generator) or (PyLong_CheckExact(rng) and rng >= 0)


cdef object plain_select(sums, counts, t, alpha, c, family, rng):
    """Return the winners; or None, with `rng` unchanged, if an argument or an index is odd."""
    cdef Call call
    cdef Dice dice = Dice(NULL, NULL, NULL, False)
    cdef Outcome outcome = INTERRUPTED
    cdef Py_ssize_t winner = 0
    cdef Py_ssize_t* data = &winner
    cdef Loan loan = None
    cdef cnp.ndarray winners = None
    if rng is not None:
        if not plain_rng(rng):
            return None
        loan = Loan.__new__(Loan)
        loan.seed, dice.fetch, dice.owner = rng, fetch, <PyObject*>loan
    kept = prepare(&call, sums, counts, t, alpha, c, family)
    if kept is None or not call.widest.axes:
        return None
    if call.widest.axes > 1:
        winners = cnp.PyArray_EMPTY(
            call.widest.axes - 1, <cnp.npy_intp*>call.widest.shape, cnp.NPY_INTP, False
        )
        data = <Py_ssize_t*>cnp.PyArray_DATA(winners)
    try:
        if call.bandits.size * call.bandits.arms <= BRIEF:
            outcome = select_arms(&call.bandits, &dice, positions(data))
        else:
            with nogil:
                outcome = select_arms(&call.bandits, &dice, positions(data))
            raise_pending()
    finally:
        if loan is not None:
            loan.give_back(outcome != SELECTED)
    if outcome != SELECTED:
        return None
    if winners is not None:
        return winners
    return POSITIONS[winner] if winner < BLOCK else np.intp(winner)


def index(sums, counts, t=None, *, alpha=0.0, c=0.0, family=None, out=None, threads=1, dtype=None):
    """Return each arm's KL-UCB index, upper_bound(sums / counts, threshold / counts).

    Parameters
    ----------
    sums, counts : array_like
        Each arm's total reward and pulls. Arms lie on the last axis, and leading axes are
        independent bandits.
    t : float or array_like, optional
        The round about to be played: one number, or one for each bandit. By default it is the
        bandit's total count + 1.
    alpha, c : float, default 0
        The threshold is max(0, log t - alpha log counts + c log max(1, log t)). Use alpha = 0 for
        KL-UCB [1]_, and alpha = 1 for KL-UCB+ [2]_.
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
    ndarray
        The indices: inf for an arm with no pulls. NaN gives NaN. An exponential or gamma arm that
        has paid only zeros has inf while its count is at most twice the threshold, and then 0.

    Raises
    ------
    ValueError
        If a sum is impossible for its count in this family, or t is under 1.

    See Also
    --------
    klucb.select : Faster, if you need only the best arm.
    klucb.upper_bound : The bound at a level of your own.
    klucb.KLUCB : A policy that keeps the sums and counts for you.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.
    .. [2] Junya Honda, "A Note on KL-UCB+ Policy for the Stochastic Bandit", arXiv 2019.

    Examples
    --------
    >>> import klucb
    >>> klucb.index([5, 0], [10, 0], t=100).round(6)
    array([0.887909,      inf])
    """
    cdef bint single = dtype is not None and (dtype is FLOAT or is_single(dtype))
    indices = None
    if threads is ONE:
        indices = plain_index(sums, counts, t, alpha, c, family, out, single)
        if indices is None:
            bare = without_labels(sums, counts)
            indices = plain_index(bare[0], bare[1], t, alpha, c, family, out, single)
    if indices is None:
        indices = general.index(sums, counts, t, alpha, c, family, out, threads, single)
    return indices


def select(sums, counts, t=None, *, alpha=0.0, c=0.0, family=None, rng=None):
    """Return the position of each bandit's largest `index`.

    Parameters
    ----------
    sums, counts : array_like
        Each arm's total reward and pulls. Arms lie on the last axis, and leading axes are
        independent bandits.
    t : float or array_like, optional
        The round about to be played: one number, or one for each bandit. By default it is the
        bandit's total count + 1.
    alpha, c : float, default 0
        The threshold is max(0, log t - alpha log counts + c log max(1, log t)). Use alpha = 0 for
        KL-UCB [1]_, and alpha = 1 for KL-UCB+ [2]_.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    rng : Generator or seed, optional
        Breaks ties uniformly at random. Without it, a tie goes to the first of the tied arms.

    Returns
    -------
    numpy.intp or ndarray
        An integer for one bandit, and otherwise an array over the leading axes.

    Raises
    ------
    ValueError
        If `index` would raise it, or if an index is NaN.

    See Also
    --------
    klucb.index : Every arm's index.
    klucb.KLUCB : A policy that keeps the sums and counts for you.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.
    .. [2] Junya Honda, "A Note on KL-UCB+ Policy for the Stochastic Bandit", arXiv 2019.

    Examples
    --------
    >>> import klucb
    >>> klucb.select([[5, 9], [5, 1]], [[10, 10], [10, 10]])
    array([1, 0])
    """
    winners = plain_select(sums, counts, t, alpha, c, family, rng)
    if winners is None:
        bare = without_labels(sums, counts)
        winners = plain_select(bare[0], bare[1], t, alpha, c, family, rng)
    if winners is None:
        sums, counts, t, alpha, c, family, rng = general.plain_arguments(
            sums, counts, t, alpha, c, family, rng
        )
        winners = plain_select(sums, counts, t, alpha, c, family, rng)
    if winners is None:
        general.refuse_nan(sums, counts, t, alpha, c, family)
    return winners
