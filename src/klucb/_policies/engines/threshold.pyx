"""The index for a threshold that Python supplies."""

cimport numpy as cnp
from libc.math cimport INFINITY

from klucb._core.zeros cimport arm_bound
from klucb._policies.engines.base cimport Engine, checked

cnp.import_array()


cdef class CallbackEngine(Engine):
    """KL-UCB with thresholds(t, counts) from Python, which returns one for each arm."""

    cdef object thresholds
    cdef double* levels

    def __init__(self, size, family, bit_generator, first, thresholds):
        Engine.__init__(self, size, family, bit_generator, first)
        self.thresholds, self.calls_python = thresholds, True
        self.levels = <double*>self.allocate(size, sizeof(double))

    cdef int prepare(self) except -1 nogil:
        with gil:
            values = checked(self.thresholds(self.t, self.count_array), cnp.NPY_DOUBLE, self.size)
            for arm in range(self.size):
                self.levels[arm] = (<double*>cnp.PyArray_DATA(values))[arm] / self.counts[arm]
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        if self.counts[arm] == 0:
            return INFINITY
        return arm_bound(&self.family, self.mean(arm), self.levels[arm])
