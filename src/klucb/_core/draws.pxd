# NumPy's samplers. Its own declarations would import numpy.random, which is slow.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from "numpy/random/distributions.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        uint64_t (*next_uint64)(void*) noexcept nogil
        uint32_t (*next_uint32)(void*) noexcept nogil
        double (*next_double)(void*) noexcept nogil
        uint64_t (*next_raw)(void*) noexcept nogil

    uint64_t random_bounded_uint64(bitgen_t*, uint64_t low, uint64_t span, uint64_t, bint)
    double random_beta(bitgen_t*, double a, double b)
    double random_standard_exponential(bitgen_t*)
    double random_standard_gamma(bitgen_t*, double shape)
    double random_standard_normal(bitgen_t*)
