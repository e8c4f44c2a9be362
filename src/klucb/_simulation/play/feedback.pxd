cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from klucb._policies.engines.base cimport Engine
from klucb._policies.engines.planner cimport Planner


@cython.final
cdef class Feedback:
    cdef Engine engine
    cdef Planner planner  # or None, if the engine chooses for itself
    cdef int64_t delay, batch, plays, horizon
    cdef tuple buffers
    cdef cnp.npy_intp* arms  # a ring of the pulls whose rewards the engine has yet to get
    cdef double* rewards
    cdef Py_ssize_t capacity, oldest, newest  # in pulls
    cdef int64_t delivered  # rounds
    cdef cnp.npy_intp* assigned
    cdef double* pending  # the planner's
    cdef int64_t place  # of the next round within its batch
    cdef bint planning

    cdef int catch_up(self, int64_t played) except -1 nogil
    cdef const cnp.npy_intp* choose(self) except NULL nogil
    cdef void hold(self, double reward) noexcept nogil
