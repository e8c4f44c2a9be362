"""IMED (Honda and Takemura 2015, Algorithm 1) and DMED (Honda and Takemura 2010)."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, log

from klucb._core.ball cimport ball_distance
from klucb._core.divergence cimport divergence
from klucb._policies.engines.base cimport Engine
from klucb._policies.engines.histograms cimport Histograms

cnp.import_array()


cdef class IMEDEngine(Engine):
    """Scores are minus N Kinf(F, best mean) + log N. A grid of -1 means within the family."""

    cdef readonly Histograms histograms
    cdef double best_mean

    def __init__(self, size, family, bit_generator, first, grid):
        Engine.__init__(self, size, family, bit_generator, first)
        if grid >= 0:
            self.histograms = Histograms(size, self.family.low, self.family.high, grid)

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
            distance = divergence(&self.family, self.mean(arm), self.best_mean)
        else:
            distance = ball_distance(self.histograms.view(arm), self.best_mean)
        return -(count * distance + log(count))

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        if self.histograms is not None:
            self.histograms.add(arm, reward)
        return Engine.learn(self, arm, reward)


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

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        IMEDEngine.learn(self, arm, reward)
        if self.standing[arm] == CURRENT:
            self.standing[arm] = UNLISTED
        self.advance()
        return 0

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
