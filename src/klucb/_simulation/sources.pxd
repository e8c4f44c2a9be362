cimport numpy as cnp
from libc.stdint cimport int64_t

from klucb._core.draws cimport bitgen_t


cdef class Source:
    cdef readonly Py_ssize_t size
    cdef bitgen_t* rng
    cdef object bit_generator
    cdef cnp.ndarray floor_array
    cdef const double* floors  # each arm's least reward, or -inf where it cannot leap
    cdef double longest  # the most pulls that `add` takes at once

    cdef double draw(self, Py_ssize_t arm, int64_t pulled) except? -1 nogil
    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil
