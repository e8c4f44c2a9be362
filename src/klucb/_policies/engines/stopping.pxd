from klucb._policies.engines.base cimport Engine


cdef class StoppingEngine(Engine):
    cdef public Py_ssize_t leader  # the answer, once done
    cdef double* means
    cdef double delta
    cdef bint proven
    cdef double level  # no later threshold is lower
    cdef Py_ssize_t unbeaten  # the rival that last kept the search going

    cdef void review(self) noexcept nogil
    cdef void adjust(self) noexcept nogil
    cdef bint beats(self, Py_ssize_t rival) noexcept nogil
