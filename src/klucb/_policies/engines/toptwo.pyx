"""EB-TCI: Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022."""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, log

from klucb._core.pairs cimport separation
from klucb._core.selection cimport draw_rank
from klucb._core.zeros cimport ZEROS_DIVERGENCE, only_zeros
from klucb._policies.engines.stopping cimport StoppingEngine


@cython.final
cdef class TopTwoEngine(StoppingEngine):
    cdef double beta
    cdef Py_ssize_t front  # an arm with the best mean, or -1 while some have none
    cdef bint its_turn

    def __init__(self, size, family, bit_generator, first, delta, proven, beta):
        StoppingEngine.__init__(self, size, family, bit_generator, first, delta, proven)
        self.beta = beta

    cdef int prepare(self) except -1 nogil:
        cdef Py_ssize_t arm, rank, tied = 0
        self.front = -1
        for arm in range(self.size):
            if self.done or self.counts[arm] == 0:
                return 0
            tied += self.means[arm] == self.means[self.leader]
        rank = draw_rank(self.rng, tied)
        while rank >= 0:
            self.front += 1
            rank -= self.means[self.front] == self.means[self.leader]
        self.its_turn = self.rng.next_double(self.rng.state) < self.beta
        return 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef double count = self.counts[arm], mean = self.means[arm], best, cost
        if self.front < 0:
            return arm == self.leader if self.done else count == 0
        if arm == self.front:
            return INFINITY if self.its_turn else -INFINITY
        best, cost = self.means[self.front], log(count)
        if -cost < to_beat or mean == best:
            return -cost
        if only_zeros(&self.family, mean):
            return -(cost + count * ZEROS_DIVERGENCE)
        cost += separation(&self.family, best, self.counts[self.front], mean, count)
        return -min(cost, DBL_MAX)

    cdef Py_ssize_t choose(self) except -1 nogil:
        self.prepare()
        if self.front >= 0 and self.its_turn:
            return self.front
        return self.best_among(NULL, self.size)
