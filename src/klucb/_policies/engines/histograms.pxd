from klucb._core.ball cimport Distribution


cdef struct Histogram:
    double* values
    double* weights
    Py_ssize_t size
    Py_ssize_t settled  # so many come first, ascending and distinct
    Py_ssize_t capacity


cdef class Histograms:
    cdef Histogram* arms
    cdef Py_ssize_t size, grid
    cdef double low, high

    cdef int add(self, Py_ssize_t arm, double reward, double times) except -1 nogil
    cdef Distribution view(self, Py_ssize_t arm) noexcept nogil
    cdef bint has_only_ends(self, Py_ssize_t arm) noexcept nogil
