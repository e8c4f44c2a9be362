cimport cython
cimport numpy as cnp

from klucb._policies.engines.base cimport Awaited, Engine


@cython.final
cdef class Planner:
    cdef Engine engine, stand_in
    cdef object build
    cdef bint positional, was_done
    cdef bint searching  # a search goes on, though its engine is done
    cdef list buffers
    cdef double* pending  # each arm's: the caller's to keep
    cdef Awaited* arms
    cdef cnp.npy_intp* unseen
    cdef double* numbers  # two for each arm
    cdef cnp.npy_intp* batch
    cdef Py_ssize_t planned, size  # of the batch

    cdef int begin(self, cnp.npy_intp* batch, Py_ssize_t n, bint may_build) except -1 nogil
    cdef int go_on(self) except -1 nogil
