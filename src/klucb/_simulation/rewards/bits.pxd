# Sixty-four trials in a word, the first in its lowest bit.

from libc.stdint cimport int64_t, uint64_t


cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static __inline int first_one(unsigned __int64 word) {
        unsigned long place;
        _BitScanForward64(&place, word);
        return (int)place;
    }
    #else
    #define first_one __builtin_ctzll
    #endif
    """
    int first_one(uint64_t word)  # the place of the lowest 1, in a word that has one


cdef inline int64_t ones(uint64_t word) noexcept nogil:
    """Count by pairs, fours and bytes, since not every x86 processor has the instruction."""
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL) >> 56


cdef inline uint64_t lowest(int64_t places) noexcept nogil:
    """A word of so many ones, from 0 to 64."""
    return (<uint64_t>1 << places) - 1 if places < 64 else ~<uint64_t>0
