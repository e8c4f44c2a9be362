"""KL-LUCB: sample the two arms that most blur the line between the best and the rest.

Kaufmann and Kalyanakrishnan 2013, with the threshold that they prove correct.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, log
from libc.stdlib cimport qsort
from libc.string cimport memset

from klucb._core.family cimport FORM_GAMMA
from klucb._core.pairs cimport share_of_delta
from klucb._core.solver cimport bound
from klucb._core.threshold cimport heuristic_stop
from klucb._policies.engines.base cimport MEAN, Awaited, Engine, Ranked, best_first
from klucb._policies.engines.solved cimport Solved, index_over

cnp.import_array()

cdef Py_ssize_t FEW_MOVED = 8


# What an arm is to the current round. These are also its scores.
cpdef enum:
    IDLE = 0
    WANTED = 1
    ANSWER = 2


cdef class LUCBEngine(Engine):
    """A round ends after two rewards, whichever arms they came from."""

    cdef readonly cnp.ndarray roles
    cdef public double rounds
    cdef public int owed  # rewards until the next round
    cdef double* role
    cdef Ranked* ranking
    cdef Solved* solved
    cdef Solved latest
    cdef Py_ssize_t top
    cdef double delta, epsilon
    cdef bint proven

    def __init__(self, size, family, bit_generator, first, top, delta, epsilon, proven):
        Engine.__init__(self, size, family, bit_generator, first)
        if not 1 <= top <= size:
            raise ValueError(f"top must be between 1 and the {size} arms, got {top}")
        self.top, self.delta, self.epsilon, self.proven = top, delta, epsilon, proven
        self.roles, self.guess = np.zeros(size), MEAN
        self.role = <double*>cnp.PyArray_DATA(self.roles)
        self.ranking = <Ranked*>self.allocate(size, sizeof(Ranked))
        self.solved, self.latest.mean = <Solved*>self.allocate(size, sizeof(Solved)), NAN
        for arm in range(self.size):
            self.ranking[arm].place, self.solved[arm].mean = arm, NAN

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        return self.role[arm] if self.counts[arm] > 0 else INFINITY

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        Engine.learn(self, arm, reward)
        if not self.done:
            self.role[arm] = IDLE
            self.owed = max(self.owed - 1, 0)
            if not self.owed:
                self.begin_round()
        return 0

    cdef double threshold(self) noexcept nogil:
        cdef double log_z
        if not self.proven:
            return heuristic_stop(self.t - 1, self.delta)
        log_z = log(405.5 * (self.size + self.removed)) + 1.1 * log(self.rounds) - log(self.delta)
        if self.added:  # until then its union bound comes to 0.88 delta, which is within its share
            log_z -= log(share_of_delta(self.added))
        return log_z + log(log_z)

    cdef void rank(self) noexcept nogil:
        """Order the arms by their means. Usually only two have moved."""
        cdef Ranked* ranking = self.ranking
        cdef Py_ssize_t i, j, moved = 0
        cdef double mean
        for i in range(self.size):
            mean = self.mean(ranking[i].place)
            moved, ranking[i].score = moved + (mean != ranking[i].score), mean
        if moved > FEW_MOVED:
            qsort(ranking, self.size, sizeof(Ranked), best_first)
        for i in range(1, self.size):
            j = i
            while j and best_first(&ranking[j], &ranking[j - 1]) < 0:
                ranking[j], ranking[j - 1] = ranking[j - 1], ranking[j]
                j -= 1

    cdef inline double level_of(self, Ranked arm, double threshold) noexcept nogil:
        if self.family.form == FORM_GAMMA and arm.score == 0:
            return INFINITY  # no member pays 0, so zeros say nothing of the mean
        return threshold / self.counts[arm.place]

    cdef inline double upper(self, Ranked arm, double threshold, double to_beat) noexcept nogil:
        return index_over(
            &self.family, &self.solved[arm.place], &self.latest, arm.score,
            self.level_of(arm, threshold), to_beat,
        )

    cdef void begin_round(self) noexcept nogil:
        cdef double lowest = INFINITY, highest = -INFINITY, busiest = 0, threshold, limit
        cdef double floor = -INFINITY
        cdef Py_ssize_t i, arm, weakest = -1, strongest = -1
        cdef Ranked* ranking = self.ranking
        for arm in range(self.size - 1, -1, -1):
            if self.counts[arm] == 0:
                return
            busiest = max(busiest, self.counts[arm])
        memset(self.role, IDLE, self.size * sizeof(double))
        # The proof needs no arm to have more pulls than there were rounds.
        self.rounds = max(self.rounds + 1, busiest)
        threshold = max(self.threshold(), 0.0)
        self.rank()
        for i in range(self.top):
            limit = self.level_of(ranking[i], threshold)
            limit = bound(&self.family, False, ranking[i].score, limit)
            if limit < lowest or weakest < 0:
                lowest, weakest = limit, ranking[i].place
        for i in range(self.top, self.size):  # the bounds as they were tell which is about highest
            if self.solved[ranking[i].place].mean != ranking[i].score:
                self.upper(ranking[i], threshold, -INFINITY)
            if self.solved[ranking[i].place].index > floor:
                floor, arm = self.solved[ranking[i].place].index, i
        if floor > -INFINITY:
            floor = self.upper(ranking[arm], threshold, -INFINITY)
        for i in range(self.top, self.size):
            limit = self.upper(ranking[i], threshold, max(floor, highest))
            if limit > highest or strongest < 0:
                highest, strongest = limit, ranking[i].place
        self.done = strongest < 0 or highest - lowest <= self.epsilon
        if self.done:
            for i in range(self.top):
                self.role[self.ranking[i].place] = ANSWER
        else:
            self.role[weakest] = self.role[strongest] = WANTED
            self.owed = 2

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        Engine.suppose(self, original, arms, t, pending)
        self.rounds, self.owed, self.done = 0, 0, False
        self.begin_round()
        return 0

    def set_totals(self, sums, counts, double t):
        """Replace the totals. An answer stands."""
        Engine.set_totals(self, sums, counts, t)
        if not self.done:
            self.restart()

    def restart(self):
        """Begin a round afresh, after the totals or the arms changed."""
        self.roles[:], self.owed, self.done = IDLE, 0, False
        self.begin_round()
