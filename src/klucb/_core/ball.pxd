cdef struct Distribution:
    const double* weights  # need not sum to 1
    const double* values
    Py_ssize_t size
    double top  # a further state of no weight, or -inf
    bint* interrupted  # unless NULL, signals are checked between passes, and this set by one


cdef double ball_max(Distribution f, double level, double* q, double* slope) noexcept nogil
cdef double ball_distance(Distribution f, double mean) noexcept nogil
