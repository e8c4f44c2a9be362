cimport numpy as cnp

from klucb._core.draws cimport bitgen_t
from klucb._core.family cimport Family, clamp


# Pull number j after the chosen one goes to the same arm for certain if j <= window, all the
# pulls between did, and the arm's reward sum then exceeds base + slope * j.
cdef struct Leap:
    double base
    double slope
    double window


cdef class Engine:
    cdef Family family
    cdef readonly Py_ssize_t size
    cdef readonly double t
    cdef readonly double low, high  # the rewards that it accepts
    cdef readonly cnp.ndarray sum_array, count_array
    cdef double* sums
    cdef double* counts
    cdef double* scores
    cdef list buffers
    cdef object bit_generator
    cdef bitgen_t* rng
    cdef bint calls_python
    cdef bint first  # ties go to the lowest position

    cdef void* allocate(self, Py_ssize_t items, size_t item_size) except NULL
    cdef Py_ssize_t break_tie(self, Py_ssize_t tied) noexcept nogil
    cdef int prepare(self) except -1 nogil
    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil
    cdef Py_ssize_t choose(self) except -1 nogil
    cdef Py_ssize_t choose_among(self, const cnp.npy_intp* arms, Py_ssize_t n) except -1 nogil
    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil
    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil
    cdef bint certify(self, Py_ssize_t arm, double floor, Leap* leap) noexcept nogil

    cdef inline double mean(self, Py_ssize_t arm) noexcept nogil:
        return clamp(&self.family, self.sums[arm] / self.counts[arm])


cdef bitgen_t* bitgen_of(object bit_generator) except NULL
cdef cnp.ndarray checked(object values, int dtype, Py_ssize_t size)
