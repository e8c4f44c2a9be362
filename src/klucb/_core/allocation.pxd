from klucb._core.family cimport Family


cdef double share_out(
    const Family* family, const double* means, Py_ssize_t size, double* weights
) noexcept nogil
