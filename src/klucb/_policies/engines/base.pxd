cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport uint64_t

from klucb._core.draws cimport bitgen_t
from klucb._core.family cimport Family, clamp
from klucb._core.threshold cimport Threshold
from klucb._policies.engines.histograms cimport Histograms


# Pull number j after the chosen one goes to the same arm for certain if j <= window, all the
# pulls between did, and the arm's reward sum then exceeds base + slope * j.
cdef struct Leap:
    double base
    double slope
    double window


# What a pending reward is taken to be, so that a batch spreads.
cdef enum Guess:
    LOWER_BOUND
    MEAN
    NO_GUESS  # chance spreads it


# An arm while some of its rewards are pending.
cdef struct Awaited:
    Py_ssize_t arm
    double total, count  # what the policy remembers of it
    double pending, guess  # so many more rewards, each taken to be this


cdef struct Ranked:
    double score
    Py_ssize_t place


cdef class Engine:
    cdef Family family
    cdef readonly Py_ssize_t size
    cdef readonly double t
    cdef readonly double low, high  # the rewards that it accepts
    cdef readonly cnp.ndarray sum_array, count_array
    cdef readonly Histograms histograms  # None, unless it uses more of the rewards than their sum
    cdef double* sums
    cdef double* counts
    cdef double* scores
    cdef list buffers
    cdef readonly object bit_generator
    cdef bitgen_t* rng
    cdef public bint done  # it has found what it was looking for
    cdef bint calls_python
    cdef readonly bint may_fail  # `learn` runs a user's code
    cdef bint positional  # it knows arms by their positions, so it cannot play only some of them
    cdef Guess guess
    cdef Ranked* ranked
    cdef bint first  # ties go to the lowest position
    cdef uint64_t tie_key  # unless it is 0, a tie goes by a hash of this and the round
    cdef bint searched  # its barriers are searched for, so a window should outlast the margin
    cdef bint firm_windows  # a leap that stops short of its window only adds a step
    cdef public long long added, removed  # late and former arms, which a guarantee must cover

    cdef void* allocate(self, Py_ssize_t items, size_t item_size) except NULL
    cdef Py_ssize_t break_tie(self, Py_ssize_t tied) noexcept nogil
    cdef int prepare(self) except -1 nogil
    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil
    cdef Py_ssize_t choose(self) except -1 nogil
    cdef Py_ssize_t choose_among(self, const cnp.npy_intp* arms, Py_ssize_t n) except -1 nogil
    cdef Py_ssize_t best_among(self, const cnp.npy_intp* arms, Py_ssize_t n) noexcept nogil
    cdef Py_ssize_t pick(
        self, const cnp.npy_intp* arms, Py_ssize_t n, Py_ssize_t first, Py_ssize_t tied
    ) noexcept nogil
    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil
    cdef void shuffle(self, cnp.npy_intp* items, Py_ssize_t n) noexcept nogil
    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil
    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil
    cdef double remembered(self, Awaited* arms) noexcept nogil
    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil
    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil
    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept
    cdef Py_ssize_t tie_in(self, double t, Py_ssize_t tied) noexcept nogil
    cdef bint fades(self, Py_ssize_t arm, double reward) noexcept nogil
    cdef double index_at(
        self, Py_ssize_t arm, double total, double count, double t
    ) except? -1 nogil

    cdef inline int learn_all(
        self, const cnp.npy_intp* arms, const double* rewards, Py_ssize_t n
    ) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(n):
            self.learn(arms[i], rewards[i])
        return 0

    cdef inline bint at_top(self, Py_ssize_t arm) noexcept nogil:
        """Whether a sum is within one addition's rounding of all its rewards being the top. Any
        lesser mean is infinitely far from that, so with a top such as 0.1 the rounding matters."""
        cdef double top = self.counts[arm] * self.family.high
        return self.family.stretched and self.sums[arm] >= top - 4.5e-16 * fabs(top)

    cdef inline double mean(self, Py_ssize_t arm) noexcept nogil:
        if self.at_top(arm):
            return self.family.high
        return clamp(&self.family, self.sums[arm] / self.counts[arm])


cdef inline double room_for(double index) noexcept nogil:
    """How far rounding may take a monotone index the wrong way: 2^-42 of it."""
    return 2.2737367544323206e-13 * min(fabs(index), 1e300)


cdef inline int best_first(const void* first, const void* second) noexcept nogil:
    """For qsort: the highest score, and of equals the lowest place."""
    cdef const Ranked* a = <const Ranked*>first
    cdef const Ranked* b = <const Ranked*>second
    return -1 if a.score > b.score or (a.score == b.score and a.place < b.place) else 1


cdef cnp.ndarray checked(object values, int dtype, Py_ssize_t size)
