"""IMED (Honda and Takemura 2015) and DMED (Honda and Takemura 2010)."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, log

from klucb._core.ball cimport ball_distance
from klucb._core.family cimport is_ratio
from klucb._core.threshold cimport Threshold
from klucb._core.zeros cimport arm_divergence
from klucb._policies.engines.base cimport Engine, Leap
from klucb._policies.engines.index cimport IndexEngine
from klucb._policies.engines.leap cimport certify_leap

from klucb._policies.engines.empirical import EmpiricalEngine

cnp.import_array()


cdef class IMEDEngine(Engine):
    """Scores are minus N Kinf(F, best mean) + log N. A grid of -1 means within the family.

    An arm's value passes log x when the best mean passes its KL-UCB+ index in round x. So leaps
    come from `bars`, an engine of KL-UCB+ that shares our totals.
    """

    cdef double best_mean
    cdef IndexEngine bars

    def __init__(self, size, family, bit_generator, first, grid):
        Engine.__init__(self, size, family, bit_generator, first)
        arguments = size, family, bit_generator, True, {"alpha": 1, "c": 0, "quota": 0}
        self.bars = IndexEngine(*arguments) if grid < 0 else EmpiricalEngine(*arguments, grid)
        self.bars.sums, self.bars.counts = self.sums, self.counts
        self.histograms = self.bars.histograms

    cdef int prepare(self) except -1 nogil:
        cdef Py_ssize_t arm
        self.best_mean = -INFINITY
        for arm in range(self.size):
            if self.counts[arm] > 0:
                self.best_mean = max(self.best_mean, self.mean(arm))
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef double count = self.counts[arm], distance
        if count == 0:
            return INFINITY
        if self.mean(arm) == self.best_mean:
            distance = 0
        elif self.histograms is None:
            distance = arm_divergence(&self.family, self.mean(arm), self.best_mean)
        else:
            distance = ball_distance(self.histograms.view(arm), self.best_mean)
        return -(count * distance + log(count))

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        Engine.absorb(self, arm, total, pulls)
        self.bars.touch(arm)

    cdef int stays_best(self, Py_ssize_t arm, double x, double bottom, Leap* leap) except -1 nogil:
        """The leap while the others' values pass log x, where x grows by 1 with each pull."""
        if not (self.counts[arm] >= 1 and self.mean(arm) == self.best_mean):
            return False
        self.bars.searched = self.searched
        self.bars.t = max(self.bars.t, x)  # a later round only raises the bars
        self.bars.catch_up()
        return certify_leap(self.bars, arm, bottom, NULL, leap)

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        return self.stays_best(arm, self.counts[arm], bottom, leap)

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        by_mean[0] = True
        if self.histograms is not None or is_ratio(&self.family):
            return NULL
        return &self.bars.settings

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        Engine.set_totals(self, sums, counts, t)
        for arm in range(self.size):
            self.bars.touch(arm)


# Where an arm stands in DMED's lists. These are also its scores.
cpdef enum:
    UNLISTED = 0
    NEXT = 1
    CURRENT = 2


cdef class DMEDEngine(IMEDEngine):
    """The lists advance when a reward arrives, so that choosing changes nothing."""

    cdef readonly cnp.ndarray lists
    cdef double* standing

    def __init__(self, size, *arguments):
        IMEDEngine.__init__(self, size, *arguments)
        self.lists = np.full(size, <double>CURRENT)
        self.standing = <double*>cnp.PyArray_DATA(self.lists)

    cdef int prepare(self) except -1 nogil:
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        return self.standing[arm] if self.counts[arm] > 0 else INFINITY

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        IMEDEngine.absorb(self, arm, total, pulls)
        if self.standing[arm] == CURRENT:
            self.standing[arm] = UNLISTED
        self.advance()

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        cdef Py_ssize_t other
        for other in range(self.size):
            if other != arm and self.standing[other] != UNLISTED:
                return False
        return self.stays_best(arm, self.t, bottom, leap)

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        return NULL  # a listed arm waits its turn, so the order of the pulls matters

    cdef void advance(self) noexcept nogil:
        cdef double limit = -log(self.t)
        cdef bint exhausted = True
        cdef Py_ssize_t arm
        IMEDEngine.prepare(self)
        for arm in range(self.size):
            if self.standing[arm] == UNLISTED and IMEDEngine.score(self, arm, limit) >= limit:
                self.standing[arm] = NEXT
            exhausted = exhausted and self.standing[arm] != CURRENT
        for arm in range(self.size if exhausted else 0):
            if self.standing[arm] == NEXT:
                self.standing[arm] = CURRENT

    def refill(self):
        """Start the next list if the current one lost its last arm."""
        if not (self.lists == CURRENT).any():
            self.advance()
