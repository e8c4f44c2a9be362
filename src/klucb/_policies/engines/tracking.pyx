"""Track-and-Stop: Garivier and Kaufmann 2016, with D-Tracking."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt

from klucb._core.allocation cimport share_out
from klucb._policies.engines.base cimport Awaited, Engine
from klucb._policies.engines.stopping cimport StoppingEngine

cnp.import_array()


cdef class TrackingEngine(StoppingEngine):
    """Each solve for the weights starts from the last."""

    cdef readonly cnp.ndarray weights
    cdef double* shares

    def __init__(self, size, *arguments):
        StoppingEngine.__init__(self, size, *arguments)
        self.weights = np.full(size, 1 / <double>size)
        self.shares = <double*>cnp.PyArray_DATA(self.weights)

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef double draws = self.t - 1, count = self.counts[arm]
        cdef double starved = sqrt(draws) - 0.5 * self.size - count
        if self.done:
            return arm == self.leader
        if count == 0:
            return INFINITY
        return self.t + starved if starved > 0 else draws * self.shares[arm] - count

    cdef void adjust(self) noexcept nogil:
        share_out(&self.family, self.means, self.size, self.shares)

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        for arm in range(self.size):
            self.shares[arm] = 1 / <double>self.size
        return StoppingEngine.suppose(self, original, arms, t, pending)

    def restart(self):
        """Drop the answer, and solve afresh."""
        self.weights[:] = 1 / <double>self.size
        StoppingEngine.restart(self)
