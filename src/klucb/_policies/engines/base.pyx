"""What every compiled policy shares: totals, tie-breaking, and choice by the largest score.

An engine knows arms by position, trusts its input and takes no lock: `calls.pyx` sees to that.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdlib cimport qsort

from klucb._core.family cimport family_of
from klucb._core.selection cimport draw_rank
from klucb._core.streams cimport word_at

cnp.import_array()

# 2^53 rewards of this size still have a finite sum.
LARGEST_REWARD = 1e290


cdef cnp.ndarray checked(object values, int dtype, Py_ssize_t size):
    """Return `values` as a contiguous array, of this size unless that is -1."""
    cdef cnp.ndarray array = cnp.PyArray_FROM_OTF(values, dtype, cnp.NPY_ARRAY_IN_ARRAY)
    if size >= 0 and cnp.PyArray_SIZE(array) != size:
        raise ValueError(f"expected {size} values, got {array.size}")
    return array


cdef cnp.ndarray zeros(cnp.npy_intp size):
    return cnp.PyArray_ZEROS(1, &size, cnp.NPY_DOUBLE, False)


cdef class Engine:
    """Subclasses give `score`, and `prepare` for what a round's scores share."""

    def __init__(self, Py_ssize_t size, family, bit_generator, bint first):
        self.family = family_of(family)[0]
        self.size, self.t, self.first = size, 1, first
        self.low = max(self.family.low, -LARGEST_REWARD)
        self.high = min(self.family.high, LARGEST_REWARD)
        self.bit_generator = bit_generator
        self.rng = <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")
        self.buffers = []
        self.sum_array, self.count_array = zeros(size), zeros(size)
        self.sums = <double*>cnp.PyArray_DATA(self.sum_array)
        self.counts = <double*>cnp.PyArray_DATA(self.count_array)
        self.scores = <double*>self.allocate(size, sizeof(double))

    cdef void* allocate(self, Py_ssize_t items, size_t item_size) except NULL:
        """Return zeroed memory that lives as long as the engine."""
        self.buffers.append(zeros(items * item_size // 8 + 1))
        return cnp.PyArray_DATA(self.buffers[-1])

    cdef Py_ssize_t break_tie(self, Py_ssize_t tied) noexcept nogil:
        """Return the winner's rank, by position, among the tied arms."""
        return self.tie_in(self.t, tied)

    cdef Py_ssize_t tie_in(self, double t, Py_ssize_t tied) noexcept nogil:
        if tied <= 1 or self.first:
            return 0
        if self.tie_key:  # so that it does not matter how the round was reached
            return word_at(self.tie_key, <uint64_t>t) % <uint64_t>tied
        return draw_rank(self.rng, tied)

    cdef int prepare(self) except -1 nogil:
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        """The arm's score, or any lesser value than `to_beat` if the score is less than that."""
        return self.scores[arm]

    cdef Py_ssize_t choose(self) except -1 nogil:
        return self.choose_among(NULL, self.size)

    cdef Py_ssize_t choose_among(self, const cnp.npy_intp* arms, Py_ssize_t n) except -1 nogil:
        """Choose among n >= 1 ascending positions; NULL stands for all."""
        self.prepare()
        return self.best_among(arms, n)

    cdef Py_ssize_t best_among(self, const cnp.npy_intp* arms, Py_ssize_t n) noexcept nogil:
        cdef double best = -INFINITY, value
        cdef Py_ssize_t i, arm, tied = 0, winner = arms[0] if arms else 0
        for i in range(n):
            arm = arms[i] if arms else i
            value = self.scores[arm] = self.score(arm, best)
            if value > best:
                best, tied, winner = value, 0, arm
            tied += value == best
        return Engine.pick(self, arms, n, winner, tied)

    cdef Py_ssize_t pick(
        self, const cnp.npy_intp* arms, Py_ssize_t n, Py_ssize_t first, Py_ssize_t tied
    ) noexcept nogil:
        """Break the tie among so many arms, whose `scores` equal that of the first of them."""
        cdef Py_ssize_t i, winner = first, rank = self.break_tie(tied)
        for i in range(n if rank else 0):
            winner = arms[i] if arms else i
            rank -= self.scores[winner] == self.scores[first]
            if rank < 0:
                break
        return winner

    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil:
        """Write the k best arms, best first."""
        cdef cnp.npy_intp* order
        cdef Py_ssize_t place
        if not self.ranked:
            with gil:
                self.ranked = <Ranked*>self.allocate(self.size, sizeof(Ranked) + sizeof(order[0]))
        order = <cnp.npy_intp*>(self.ranked + self.size)
        for place in range(self.size):
            order[place] = place
        self.shuffle(order, self.size)
        self.prepare()
        for place in range(self.size):
            self.ranked[place] = Ranked(self.score(order[place], -INFINITY), place)
        qsort(self.ranked, self.size, sizeof(Ranked), best_first)
        for place in range(k):
            slate[place] = order[self.ranked[place].place]
        return 0

    cdef void shuffle(self, cnp.npy_intp* items, Py_ssize_t n) noexcept nogil:
        """Put positions in a random order, unless ties go to the first."""
        cdef Py_ssize_t i, j
        for i in range(0 if self.first else n):
            j = i + draw_rank(self.rng, n - i)
            items[i], items[j] = items[j], items[i]

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        if self.histograms is not None:
            self.histograms.add(arm, reward, 1)
        self.absorb(arm, self.sums[arm] + reward, 1)
        return 0

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        """Count further pulls of an arm, whose rewards now sum to `total` in all."""
        self.sums[arm] = total
        self.counts[arm] += pulls
        self.t += pulls
        if self.at_top(arm):
            self.sums[arm] = self.counts[arm] * self.family.high

    cdef double remembered(self, Awaited* arms) noexcept nogil:
        """Write the totals that it plays by, and return the round as they would have it."""
        cdef Py_ssize_t arm
        for arm in range(self.size):
            arms[arm].total, arms[arm].count = self.sums[arm], self.counts[arm]
        return self.t

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        """Stand in for an engine that has so many rewards pending in all: take these of its arms
        with their guesses, in round t. Nothing from an earlier call may affect a choice."""
        cdef Py_ssize_t arm
        cdef double total, count
        for arm in range(self.size):
            total, count = arms[arm].total, arms[arm].count
            if arms[arm].pending:
                total += arms[arm].pending * arms[arm].guess
                count += arms[arm].pending
            if total != self.sums[arm] or count != self.counts[arm]:
                self.counts[arm] = count
                self.absorb(arm, total, 0)
        self.t = t
        return 0

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        """Say how long the arm just chosen keeps the lead, if no reward is below `bottom`."""
        return False

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        """The threshold, if a score is KL-UCB's index and that is concave in the threshold.

        `by_mean` is set if that holds only of the rivals, as it does under IMED.
        """
        return NULL

    cdef bint fades(self, Py_ssize_t arm, double reward) noexcept nogil:
        """Whether the arm's score is `index_at` its totals, which never falls as t grows, and
        never rises while it pays this reward."""
        return False

    cdef double index_at(
        self, Py_ssize_t arm, double total, double count, double t
    ) except? -1 nogil:
        return INFINITY

    def set_scores(self, scores):
        """Give an engine of this very class the scores that it is to choose by."""
        cdef cnp.ndarray values = checked(scores, cnp.NPY_DOUBLE, self.size)
        for arm in range(self.size):
            self.scores[arm] = (<double*>cnp.PyArray_DATA(values))[arm]

    def all_scores(self):
        """Return every arm's score."""
        self.prepare()
        return np.array([self.score(arm, -INFINITY) for arm in range(self.size)])

    def choose_top(self, cnp.npy_intp k):
        """Return the positions of the k best arms, best first."""
        cdef cnp.ndarray slate = cnp.PyArray_EMPTY(1, &k, cnp.NPY_INTP, False)
        self.rank_top(<cnp.npy_intp*>cnp.PyArray_DATA(slate), k)
        return slate.tolist()

    def learn_many(self, arms, rewards):
        """Learn each reward in turn."""
        cdef cnp.ndarray positions = checked(arms, cnp.NPY_INTP, -1)
        cdef cnp.ndarray values = checked(rewards, cnp.NPY_DOUBLE, positions.size)
        cdef Py_ssize_t n = positions.size
        with nogil:
            self.learn_all(<cnp.npy_intp*>positions.data, <double*>values.data, n)

    def follow(self, arms, rewards):
        """Choose for each row of a log, learn from those of the chosen arm, and mark them."""
        cdef cnp.ndarray positions = checked(arms, cnp.NPY_INTP, -1)
        cdef cnp.ndarray values = checked(rewards, cnp.NPY_DOUBLE, positions.size)
        cdef cnp.ndarray used = np.zeros(positions.size, bool)
        cdef Py_ssize_t i, arm
        for i in range(positions.size):
            if i % 64 == 63:
                PyErr_CheckSignals()
            arm = self.choose()
            if arm == (<cnp.npy_intp*>cnp.PyArray_DATA(positions))[i]:
                self.learn(arm, (<double*>cnp.PyArray_DATA(values))[i])
                (<cnp.npy_bool*>cnp.PyArray_DATA(used))[i] = True
        return used

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        self.sum_array[:], self.count_array[:], self.t = sums, counts, t
