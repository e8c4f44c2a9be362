"""IMED (Honda and Takemura 2015) and DMED (Honda and Takemura 2010)."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, log

from klucb._core.ball cimport ball_distance
from klucb._core.family cimport Family, is_ratio
from klucb._core.threshold cimport Threshold
from klucb._core.zeros cimport arm_divergence, divergence_slope
from klucb._policies.engines.base cimport Awaited, Engine, Leap
from klucb._policies.engines.ceilings cimport NONE, CeilingEngine, Line, constant
from klucb._policies.engines.index cimport IndexEngine
from klucb._policies.engines.leap cimport as_leader, certify_leap

from klucb._policies.engines.empirical import EmpiricalEngine

cnp.import_array()


# Relative room for the rounding of a divergence, and of its slope.
cdef double ROOM = 1e-9


cdef class IMEDEngine(CeilingEngine):
    """Scores are minus N Kinf(F, best mean) + log N. A grid of -1 means within the family.

    The clock is minus the best mean, so it runs both ways. An arm's value passes log x when the
    best mean passes its KL-UCB+ index in round x. So leaps come from `bars`, an engine of KL-UCB+
    that shares our totals.
    """

    cdef double* means  # a tournament: arm a's is at size + a, and the best is at 1
    cdef IndexEngine bars

    def __init__(self, size, family, bit_generator, first, grid):
        CeilingEngine.__init__(self, size, family, bit_generator, first)
        arguments = size, family, bit_generator, True, Threshold(1, 0, 0)
        self.bars = IndexEngine(*arguments) if grid < 0 else EmpiricalEngine(*arguments, grid)
        self.bars.sums, self.bars.counts = self.sums, self.counts
        self.histograms = self.bars.histograms
        self.means = <double*>self.allocate(2 * size, sizeof(double))
        for place in range(2 * self.size):
            self.means[place] = -INFINITY

    cdef int prepare(self) except -1 nogil:
        self.clock = -self.means[1] if self.means[1] > -INFINITY else 0
        return 0

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef const Family* family = &self.family
        cdef double count = self.counts[arm], mean = self.means[self.size + arm]
        cdef double best = self.means[1], spent, slope, error = 0
        self.set_key(arm)
        if count == 0 or mean == best:
            line[0] = constant(-log(count))
            return line.value
        # The slope is the most that the divergence has between the two means.
        if self.histograms is None:
            spent = count * arm_divergence(family, mean, best)
            slope = count * divergence_slope(family, mean, best)
        else:
            spent = count * ball_distance(self.histograms.view(arm), best)
            slope = count / (family.high - best)
            error = slope * max(-family.low, family.high) * (1e-11 + 2e-16 * count)
        cdef double score = -(spent + log(count))
        if slope < 1e290 and spent < 1e290:
            error += ROOM * (2 * spent + fabs(score))
            line[0] = Line(score + error, slope * (1 + ROOM), self.clock, INFINITY)
        else:
            line[0] = Line(score * (1 - ROOM) + 1, 0, self.clock, self.clock)
        return score

    cdef double least_index(self, Py_ssize_t arm) noexcept nogil:
        return self.exact(arm)

    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil:
        return Engine.rank_top(self, slate, k)

    cdef void take_note(self, Py_ssize_t arm) noexcept nogil:
        cdef Py_ssize_t place = self.size + arm
        self.means[place] = self.mean(arm) if self.counts[arm] else -INFINITY
        while place > 1:
            self.means[place >> 1] = max(self.means[place], self.means[place ^ 1])
            place >>= 1
        self.bars.touch(arm)

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        CeilingEngine.absorb(self, arm, total, pulls)
        self.take_note(arm)

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        for arm in range(self.size):  # the round may be the same, with another best mean
            self.touch(arm)
        return Engine.suppose(self, original, arms, t, pending)

    cdef bint are_all_hopeless(self, Py_ssize_t leader) noexcept nogil:
        """Whether the leader's mean is the top, and so infinitely far from every other arm's."""
        cdef Py_ssize_t place = self.size + leader
        while place > 1 and self.means[place ^ 1] < self.family.high:
            place >>= 1
        return place == 1 and self.means[1] == self.family.high

    cdef int stays_best(self, Py_ssize_t arm, double x, double bottom, Leap* leap) except -1 nogil:
        """The leap while the others' values pass log x, where x grows by 1 with each pull."""
        if not (self.counts[arm] >= 1 and self.mean(arm) == self.means[1]):
            return False
        if bottom >= self.family.high and self.are_all_hopeless(arm):
            leap[0] = Leap(-INFINITY, -INFINITY, INFINITY)
            return True
        self.bars.searched, self.bars.exempt = self.searched, arm
        self.bars.t = max(self.bars.t, x)  # a later round only raises the bars
        self.bars.catch_up()
        return certify_leap(self.bars, arm, as_leader(self.bars, arm), bottom, NULL, leap)

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        return self.stays_best(arm, self.counts[arm], bottom, leap)

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        by_mean[0] = True
        if self.histograms is not None or is_ratio(&self.family):
            return NULL
        return &self.bars.settings

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        CeilingEngine.set_totals(self, sums, counts, t)
        for arm in range(self.size):
            self.take_note(arm)


# Where an arm stands in DMED's lists. These are also its scores.
cpdef enum:
    UNLISTED = 0
    NEXT = 1
    CURRENT = 2


cdef class DMEDEngine(IMEDEngine):
    """The lists advance when a reward arrives, so that choosing changes nothing."""

    cdef readonly cnp.ndarray lists
    cdef double* standing
    cdef Py_ssize_t listed, current, unpulled  # how many arms are

    def __init__(self, size, *arguments):
        IMEDEngine.__init__(self, size, *arguments)
        self.lists = np.full(size, <double>CURRENT)
        self.standing = <double*>cnp.PyArray_DATA(self.lists)
        self.listed = self.current = self.unpulled = size

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        """Only an unlisted arm is searched for."""
        if self.standing[arm] == UNLISTED:
            return IMEDEngine.solve(self, arm, line)
        self.nodes[0][arm].key[1], line[0] = -1, constant(-INFINITY)
        return -INFINITY

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        return self.standing[arm] if self.counts[arm] > 0 else INFINITY

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef Py_ssize_t arm = -1, rank
        if self.unpulled or not self.current:
            return Engine.choose(self)
        rank = self.break_tie(self.current)
        while rank >= 0:
            arm += 1
            rank -= self.standing[arm] == CURRENT
        return arm

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        self.unpulled -= self.counts[arm] == 0
        IMEDEngine.absorb(self, arm, total, pulls)
        if self.standing[arm] == CURRENT:
            self.standing[arm] = UNLISTED
            self.listed, self.current = self.listed - 1, self.current - 1
        self.advance()

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        if self.listed > (self.standing[arm] != UNLISTED):
            return False
        return self.stays_best(arm, self.t, bottom, leap)

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        return NULL  # a listed arm waits its turn, so the order of the pulls matters

    cdef void advance(self) noexcept nogil:
        cdef double limit = -log(self.t)
        cdef Py_ssize_t arm
        while (arm := self.any_best(limit)) != NONE:
            self.standing[arm], self.listed = NEXT, self.listed + 1
            self.touch(arm)
        if not self.current:
            self.current = self.listed
            for arm in range(self.size):
                self.standing[arm] = CURRENT if self.standing[arm] else UNLISTED

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        IMEDEngine.set_totals(self, sums, counts, t)
        self.unpulled = self.size - np.count_nonzero(self.count_array)

    def set_lists(self, lists):
        """Replace the lists, and start the next if the current one has no arm."""
        self.lists[:] = lists
        self.listed, self.current = np.count_nonzero(lists), np.count_nonzero(lists == CURRENT)
        for arm in range(self.size):
            self.touch(arm)
        if not self.current:
            self.advance()
