# Strided runs of numbers of any common type, and their blocks of doubles.

from libc.string cimport memcpy


cdef extern from "columns.h" nogil:
    ctypedef enum Number:
        FLOAT64 "NUMBER_FLOAT64"
        UNREADABLE "NUMBER_UNREADABLE"

    ctypedef struct Column:
        char* data
        Py_ssize_t stride  # in bytes
        Number number

    Number number_of(char kind, Py_ssize_t size)
    void read_column(Column column, int n, double* out)


cdef extern from "dispatch.h" nogil:
    enum:
        BLOCK
        PADDING


cdef inline Column contiguous(const double* values) noexcept nogil:
    return Column(<char*>values, sizeof(double), FLOAT64)


cdef inline Column advanced(Column column, Py_ssize_t steps) noexcept nogil:
    return Column(column.data + steps * column.stride, column.stride, column.number)


cdef inline int padded(int n) noexcept nogil:
    return (n + PADDING - 1) & -PADDING


cdef inline const double* pad(double* buffer, int n) noexcept nogil:
    """Repeat the last element up to a whole number of vectors."""
    cdef int i
    for i in range(n, padded(n)):
        buffer[i] = buffer[n - 1]
    return buffer


cdef inline const double* gather(
    Column column, int n, Py_ssize_t length, double* buffer
) noexcept nogil:
    """Return the first 1 <= n <= BLOCK of a column's `length` elements as padded doubles."""
    if column.number == FLOAT64 and column.stride == sizeof(double) and padded(n) <= length:
        if <size_t>column.data % sizeof(double) == 0:
            return <const double*>column.data
    read_column(column, n, buffer)
    return pad(buffer, n)


cdef inline void scatter(const double* values, int n, Column column) noexcept nogil:
    cdef int i
    if column.stride == sizeof(double):
        memcpy(column.data, values, n * sizeof(double))
    else:
        for i in range(n):
            memcpy(column.data + i * column.stride, values + i, sizeof(double))
