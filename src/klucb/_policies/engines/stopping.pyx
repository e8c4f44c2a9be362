"""Chernoff's stopping rule for the best arm, as in Garivier and Kaufmann 2016."""

cimport cython
from libc.math cimport INFINITY, floor, log, log1p, sqrt

from klucb._core.family cimport FORM_GAMMA, variance_near
from klucb._core.pairs cimport pair_cost, separation, toll
from klucb._core.threshold cimport heuristic_stop
from klucb._policies.engines.base cimport MEAN, Awaited

# The proof for unbounded families slices each arm's counts at the powers of this.
cdef double SLICE = 1.25


cdef inline double slice_cost(double count) noexcept nogil:
    cdef double k = floor(log(max(count, 1.0)) / log(SLICE))
    return log((k + 1) * (k + 2))


cdef class StoppingEngine(Engine):
    """The answer changes when a reward arrives, so that choosing changes nothing.

    With a delta of 0 it never stops.
    """

    def __init__(self, size, family, bit_generator, first, delta, proven):
        Engine.__init__(self, size, family, bit_generator, first)
        self.delta, self.proven, self.guess = delta, proven, MEAN
        self.means = <double*>self.allocate(size, sizeof(double))

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        Engine.learn(self, arm, reward)
        self.review()
        return 0

    cdef void review(self) noexcept nogil:
        cdef Py_ssize_t arm
        if self.done:
            return
        self.leader = 0
        for arm in range(self.size):
            if self.counts[arm] == 0:
                return
            self.means[arm] = self.mean(arm)
            self.leader = arm if self.means[arm] > self.means[self.leader] else self.leader
        self.adjust()
        if not self.delta or (self.unbeaten != self.leader and not self.beats(self.unbeaten)):
            return
        for arm in range(self.size):
            if arm != self.leader and not self.beats(arm):
                self.unbeaten = arm
                return
        self.done = True

    cdef void adjust(self) noexcept nogil:
        """Take note of new means."""

    cdef bint beats(self, Py_ssize_t rival) noexcept nogil:
        cdef double best = self.means[self.leader], n = self.counts[self.leader]
        cdef double mean = self.means[rival], count = self.counts[rival], evidence, level, least
        if mean == best or (self.family.form == FORM_GAMMA and mean == 0):
            return False  # no member pays 0, so zeros say nothing of the mean
        # The evidence is at most what it would be at the least variance between the two means.
        least = min(variance_near(&self.family, best, 0), variance_near(&self.family, mean, 0))
        if (best - mean) ** 2 * n * count < 1.999 * (n + count) * least * self.level:
            if 1e-200 < least < 1e200:
                return False
        evidence = separation(&self.family, best, n, mean, count)
        if not self.proven:
            self.level = heuristic_stop(self.t - 1, self.delta)
            return evidence > self.level
        self.level = level = pair_cost(self.size, self.added, self.removed) - log(self.delta)
        if not evidence > level:
            return False
        if self.family.high < INFINITY:
            return evidence > level + toll(&self.family, best, n) + toll(&self.family, mean, count)
        level += slice_cost(n) + slice_cost(count)
        return evidence > SLICE * (level + log1p(level + sqrt(2 * level)))

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        Engine.suppose(self, original, arms, t, pending)
        self.done = self.done and original.size == self.size
        self.leader = (<StoppingEngine>original).leader
        self.review()
        return 0

    def set_totals(self, sums, counts, double t):
        """Replace the totals. An answer stands."""
        Engine.set_totals(self, sums, counts, t)
        self.review()

    def restart(self):
        """Drop the answer, and look afresh."""
        self.done = False
        self.review()


@cython.final
cdef class Referee(StoppingEngine):
    """Lets another engine choose the arms."""

    cdef Engine player

    def __init__(self, Engine player not None, family, delta, proven):
        generator = player.bit_generator
        StoppingEngine.__init__(self, player.size, family, generator, True, delta, proven)
        self.player, self.calls_python = player, player.calls_python

    cdef Py_ssize_t choose(self) except -1 nogil:
        return self.player.choose()

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        self.player.learn(arm, reward)
        return StoppingEngine.learn(self, arm, reward)
