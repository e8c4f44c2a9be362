from klucb._core.family cimport Family


cdef double apart(const Family* family, double mean, double step) noexcept nogil
cdef double separation(
    const Family* family, double mean, double count, double other, double other_count
) noexcept nogil
cdef double toll(const Family* family, double mean, double count) noexcept nogil

cpdef double share_of_delta(double changes) noexcept nogil
cpdef double pair_cost(double arms, double added, double removed) noexcept nogil
