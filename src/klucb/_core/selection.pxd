from numpy.random cimport bitgen_t

from klucb._core.bandits cimport Bandits


cdef enum Outcome:
    SELECTED
    NAN_INDEX
    INTERRUPTED


cdef Py_ssize_t draw_rank(bitgen_t* rng, Py_ssize_t tied) noexcept nogil
cdef Outcome select_arms(Bandits* bandits, bitgen_t* rng, Py_ssize_t* winners) noexcept nogil
