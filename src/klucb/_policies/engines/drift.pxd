cimport numpy as cnp

from klucb._policies.engines.base cimport Engine
from klucb._policies.engines.solved cimport Solved


cdef class RecentEngine(Engine):
    cdef readonly cnp.ndarray recent_means, recent_counts
    cdef double* means
    cdef double* weights
    cdef double threshold  # the highest that any arm has
    cdef double clock  # whose logarithm that is
    cdef Solved* solved
    cdef Solved latest
    cdef Py_ssize_t leader  # the arm last chosen

    cdef void set_clock(self, double clock) noexcept nogil
    cdef double threshold_of(self, Py_ssize_t arm) noexcept nogil
    cdef double recent_sum(self, Py_ssize_t arm) noexcept nogil
