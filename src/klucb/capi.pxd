# klucb for Cython: `from klucb.capi cimport upper_bound`. See "Embedding klucb" in the manual.
#
# Nothing here needs the GIL. Input outside the domain gives NaN, -1 or NULL, never an exception.
# A NULL family is Bernoulli. Arrays are contiguous, and `out` may be one of the inputs.
# Released declarations never change: Cython compares their text on import.

from libc.stdint cimport uint64_t


cdef enum:
    BERNOULLI = 0
    BOUNDED = 1  # first = low, second = high
    BINOMIAL = 2  # first = trials
    POISSON = 3
    EXPONENTIAL = 4
    GAMMA = 5  # first = shape
    GAUSSIAN = 6  # first = sigma
    NEGATIVE_BINOMIAL = 7  # first = successes


cdef enum:
    BOTH_SIDES = 0
    LOWER_SIDE = 1
    UPPER_SIDE = 2


cdef struct Family:
    int kind
    double first
    double second


cdef struct Bandit


cdef double kl(double p, double q) noexcept nogil
cdef double upper_bound(double mean, double level) noexcept nogil
cdef double lower_bound(double mean, double level) noexcept nogil
cdef double index(double total, double count, double t, double alpha, double c) noexcept nogil

cdef double family_kl(const Family* family, double p, double q) noexcept nogil
cdef double family_upper_bound(const Family* family, double mean, double level) noexcept nogil
cdef double family_lower_bound(const Family* family, double mean, double level) noexcept nogil
cdef double family_index(
    const Family* family, double total, double count, double t, double alpha, double c
) noexcept nogil

cdef void kl_array(
    const Family* family, const double* p, const double* q, double* out, Py_ssize_t n
) noexcept nogil
cdef void upper_bound_array(
    const Family* family, const double* mean, const double* level, double* out, Py_ssize_t n
) noexcept nogil
cdef void lower_bound_array(
    const Family* family, const double* mean, const double* level, double* out, Py_ssize_t n
) noexcept nogil
cdef void index_array(
    const Family* family, const double* sums, const double* counts, double t, double alpha,
    double c, double* out, Py_ssize_t n,
) noexcept nogil
cdef Py_ssize_t select(
    const Family* family, const double* sums, const double* counts, double t, double alpha,
    double c, Py_ssize_t n,
) noexcept nogil

cdef double max_expectation(
    const double* weights, const double* values, Py_ssize_t n, double level, double* distribution
) noexcept nogil
cdef double kinf(
    const double* weights, const double* values, Py_ssize_t n, double mean
) noexcept nogil

# `bandit_new` and `bandit_free` take the GIL for a moment. One thread at a time may use a bandit.
cdef Bandit* bandit_new(
    const Family* family, Py_ssize_t arms, double alpha, double c, bint random_ties, uint64_t seed
) noexcept nogil
cdef Py_ssize_t bandit_select(Bandit* bandit) noexcept nogil
cdef int bandit_update(Bandit* bandit, Py_ssize_t arm, double reward) noexcept nogil
cdef void bandit_free(Bandit* bandit) noexcept nogil

# `side` is BOTH_SIDES, LOWER_SIDE or UPPER_SIDE. `lower` and `upper` may each be an input.
cdef void binomial_interval(
    double successes, double trials, double delta, int side, double* lower, double* upper
) noexcept nogil
cdef void binomial_interval_array(
    const double* successes, const double* trials, double delta, int side, double* lower,
    double* upper, Py_ssize_t n,
) noexcept nogil
