"""Track-and-Stop: Garivier and Kaufmann 2016, with D-Tracking and Chernoff's stopping rule."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, floor, log, log1p, sqrt

from klucb._core.allocation cimport share_out
from klucb._core.family cimport FORM_GAMMA
from klucb._core.pairs cimport pair_cost, separation, toll
from klucb._core.threshold cimport heuristic_stop
from klucb._policies.engines.base cimport MEAN, Awaited, Engine

cnp.import_array()

# The proof for unbounded families slices each arm's counts at the powers of this.
cdef double SLICE = 1.25


cdef inline double slice_cost(double count) noexcept nogil:
    cdef double k = floor(log(max(count, 1.0)) / log(SLICE))
    return log((k + 1) * (k + 2))


cdef class TrackingEngine(Engine):
    """The weights and the answer change when a reward arrives, so that choosing changes nothing.

    With a delta of 0 it never stops.
    """

    cdef readonly cnp.ndarray weights
    cdef public Py_ssize_t leader  # the answer, once done
    cdef double* shares
    cdef double* means
    cdef double delta
    cdef bint proven

    def __init__(self, size, family, bit_generator, first, delta, proven):
        Engine.__init__(self, size, family, bit_generator, first)
        self.delta, self.proven, self.guess = delta, proven, MEAN
        self.weights = np.full(size, 1 / <double>size)
        self.shares = <double*>cnp.PyArray_DATA(self.weights)
        self.means = <double*>self.allocate(size, sizeof(double))

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef double draws = self.t - 1, count = self.counts[arm]
        cdef double starved = sqrt(draws) - 0.5 * self.size - count
        if self.done:
            return arm == self.leader
        if count == 0:
            return INFINITY
        return self.t + starved if starved > 0 else draws * self.shares[arm] - count

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        Engine.learn(self, arm, reward)
        self.review()
        return 0

    cdef void review(self) noexcept nogil:
        cdef Py_ssize_t arm
        if self.done:
            return
        self.leader = 0
        for arm in range(self.size):
            if self.counts[arm] == 0:
                return
            self.means[arm] = self.mean(arm)
            self.leader = arm if self.means[arm] > self.means[self.leader] else self.leader
        share_out(&self.family, self.means, self.size, self.shares)
        for arm in range(self.size):
            if arm != self.leader and not self.beats(arm):
                return
        self.done = self.delta > 0

    cdef bint beats(self, Py_ssize_t rival) noexcept nogil:
        cdef double best = self.means[self.leader], n = self.counts[self.leader]
        cdef double mean = self.means[rival], count = self.counts[rival], evidence, level
        if mean == best or (self.family.form == FORM_GAMMA and mean == 0):
            return False  # no member pays 0, so zeros say nothing of the mean
        evidence = separation(&self.family, best, n, mean, count)
        if not self.proven:
            return evidence > heuristic_stop(self.t - 1, self.delta)
        level = pair_cost(self.size, self.added, self.removed) - log(self.delta)
        if not evidence > level:
            return False
        if self.family.high < INFINITY:
            return evidence > level + toll(&self.family, best, n) + toll(&self.family, mean, count)
        level += slice_cost(n) + slice_cost(count)
        return evidence > SLICE * (level + log1p(level + sqrt(2 * level)))

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        Engine.suppose(self, original, arms, t, pending)
        self.done = self.done and original.size == self.size
        self.leader = (<TrackingEngine>original).leader
        for arm in range(self.size):
            self.shares[arm] = 1 / <double>self.size
        self.review()
        return 0

    def set_totals(self, sums, counts, double t):
        """Replace the totals. An answer stands."""
        Engine.set_totals(self, sums, counts, t)
        self.review()

    def restart(self):
        """Drop the answer, and solve afresh."""
        self.weights[:], self.done = 1 / <double>self.size, False
        self.review()
