cimport cython
from libc.stdint cimport int64_t, uint64_t

from klucb._simulation.rewards.sources cimport Source


@cython.final
cdef class Course:
    cdef Py_ssize_t phases, size
    cdef Py_ssize_t row  # of this run's first phase
    cdef bint by_run
    cdef const int64_t* ends
    cdef const double* means
    cdef const double* gaps
    cdef uint64_t* keys
    cdef Source source  # that serves every row, or None
    cdef list makers  # otherwise a function of a key for each phase, which makes its source
    cdef tuple arrays
