from klucb._core.family cimport Family


cdef double bound(const Family* family, bint upper, double mean, double level) noexcept nogil
cdef double bernoulli_upper(double mean, double level) noexcept nogil
cdef double bernoulli_lower(double mean, double level) noexcept nogil
cdef double movement(
    const Family* family, bint upper, double mean, double level, double* left
) noexcept nogil
