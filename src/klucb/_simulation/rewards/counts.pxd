from libc.stdint cimport int64_t

from klucb._core.streams cimport Stream


cdef double draw_binomial(Stream* stream, double trials, double chance) noexcept nogil
cdef double draw_poisson(Stream* stream, double mean) noexcept nogil
cdef int64_t draw_half(
    Stream* stream, int64_t half, int64_t wins, double chance
) noexcept nogil
