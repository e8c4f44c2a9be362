cimport numpy as cnp

from klucb._policies.engines.base cimport Engine


cdef class RecentEngine(Engine):
    cdef readonly cnp.ndarray recent_means, recent_counts
    cdef double* means
    cdef double* weights
    cdef double threshold

    cdef double recent_sum(self, Py_ssize_t arm) noexcept nogil
