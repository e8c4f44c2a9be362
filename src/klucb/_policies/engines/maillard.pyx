"""KL Maillard sampling: Qin, Jun and Zhang 2023.

A choice is the inverse of the chances' running total at one uniform draw, with the leader first.
Often a bound on the rivals' weights shows that the draw is the leader's, and none is worked out.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, exp, log

from klucb._core.draws cimport random_standard_exponential
from klucb._core.zeros cimport arm_divergence, divergence_slope
from klucb._policies.engines.base cimport NO_GUESS, Engine

# Covers the rounding of a total of weights.
cdef double ROOM = 1 + 1e-6


@cython.final
cdef class MaillardEngine(Engine):
    """An arm's weight is exp(-N d(mean, best mean))."""

    cdef double* means  # -inf for an arm with no pulls
    cdef double* weights  # at the mean `best`; NaN for an arm that has changed
    cdef Py_ssize_t leader  # the first arm with that mean
    cdef double best, second  # means
    cdef double rest  # the others' total weight; NaN once any of them has changed
    cdef double steepest  # the most that the log of their weights gains as `best` falls
    cdef Py_ssize_t unpulled

    def __init__(self, size, *arguments):
        Engine.__init__(self, size, *arguments)
        self.means = <double*>self.allocate(size, sizeof(double))
        self.weights = <double*>self.allocate(size, sizeof(double))
        self.guess = NO_GUESS
        for arm in range(self.size):
            self.take_note(arm)

    cdef void take_note(self, Py_ssize_t arm) noexcept nogil:
        self.unpulled += (self.counts[arm] == 0) - (self.means[arm] == -INFINITY)
        self.means[arm], self.weights[arm] = self.mean(arm) if self.counts[arm] else -INFINITY, NAN
        if arm != self.leader or self.unpulled:
            self.rest = NAN

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        Engine.absorb(self, arm, total, pulls)
        self.take_note(arm)

    cdef inline double cost(self, Py_ssize_t arm) noexcept nogil:
        return self.counts[arm] * arm_divergence(&self.family, self.means[arm], self.best)

    cdef int prepare(self) except -1 nogil:
        cdef double before = self.best, nearest = -INFINITY, rest = 0, slope
        cdef Py_ssize_t arm, leader = 0
        for arm in range(1, self.size):
            nearest = max(nearest, min(self.means[arm], self.means[leader]))
            leader = arm if self.means[arm] > self.means[leader] else leader
        self.leader, self.best, self.second = leader, self.means[leader], nearest
        self.steepest = self.steepest if self.best == before else 0
        for arm in range(self.size):
            if not self.counts[arm]:
                continue
            if self.best != before or self.weights[arm] != self.weights[arm]:
                self.weights[arm] = exp(-self.cost(arm))
                slope = divergence_slope(&self.family, self.means[arm], self.best)
                self.steepest = max(self.steepest, self.counts[arm] * slope)
            rest += self.weights[arm] if arm != leader else 0
        self.rest = rest
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        """A log weight and a Gumbel draw. So any arms win in proportion to their weights."""
        if not self.counts[arm]:
            return INFINITY
        return -self.cost(arm) - log(random_standard_exponential(self.rng))

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef double mean = self.means[self.leader], most = self.rest + 1e-300, draw
        cdef Py_ssize_t arm, last
        if self.unpulled:
            last, arm = self.break_tie(self.unpulled), -1
            while last >= 0:
                arm += 1
                last -= self.counts[arm] == 0
            return arm
        draw = self.rng.next_double(self.rng.state)
        if mean < self.best:
            most *= exp(self.steepest * (self.best - mean))
        if mean > self.second and draw * (1 + most * ROOM) * ROOM < 1:
            return self.leader
        self.prepare()
        draw, last = draw * (1 + self.rest) - 1, self.leader
        for arm in range(self.size):
            if draw >= 0 and arm != self.leader and self.weights[arm]:
                draw, last = draw - self.weights[arm], arm
        return last

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        Engine.set_totals(self, sums, counts, t)
        for arm in range(self.size):
            self.take_note(arm)

    def probabilities(self):
        """Return each arm's chance of the next pull."""
        if self.unpulled:
            return (self.count_array == 0) / self.unpulled
        self.prepare()
        return np.array([self.weights[arm] for arm in range(self.size)]) / (1 + self.rest)
