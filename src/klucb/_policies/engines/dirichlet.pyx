"""Nonparametric Thompson sampling: Riou and Honda 2020. docs/leaping.md says how draws are spared.

It works in gaps, which run from 0 at the top of the range to 1 at the bottom.
"""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, log

from klucb._core.ball cimport Distribution
from klucb._core.divergence cimport divergence
from klucb._core.draws cimport random_standard_exponential, random_standard_gamma
from klucb._core.family cimport bernoulli
from klucb._core.solver cimport bernoulli_upper
from klucb._policies.engines.base cimport NO_GUESS, Awaited, Engine
from klucb._policies.engines.histograms cimport Histograms

# A mean from a sum may differ a little from its histogram's.
cdef double NEARLY = 0.999


@cython.final
cdef class DirichletEngine(Engine):
    """A score is minus a mean of the gaps of an arm's rewards, and of one more of 0, with weights
    from a flat Dirichlet law."""

    cdef Py_ssize_t* places  # each arm's among the histograms, which a stand-in borrows
    cdef double per_width

    def __init__(self, size, family, bit_generator, first, grid):
        Engine.__init__(self, size, family, bit_generator, first)
        self.histograms, self.guess = Histograms(size, self.low, self.high, grid), NO_GUESS
        self.places = <Py_ssize_t*>self.allocate(size, sizeof(Py_ssize_t))
        self.per_width = 1 / (self.high - self.low)
        for arm in range(self.size):
            self.places[arm] = arm

    cdef inline double usual_gap(self, Py_ssize_t arm) noexcept nogil:
        cdef double count = self.counts[arm]
        return (self.high - self.mean(arm)) * self.per_width * count / (count + 1) if count else 0

    cdef double draw(self, Py_ssize_t arm, double tilt, double edge, double* excess) noexcept nogil:
        """Draw a mean gap, with each weight divided by 1 + tilt (gap - edge). `excess` receives
        the weights' total of tilt (edge - gap)."""
        cdef Distribution f = self.histograms.view(self.places[arm])
        cdef double total = random_standard_exponential(self.rng) / (1 - tilt * edge)
        cdef double gaps = 0, gap, weight
        cdef Py_ssize_t i
        for i in range(f.size):
            gap = (self.high - f.values[i]) * self.per_width
            weight = random_standard_gamma(self.rng, f.weights[i]) / (1 + tilt * (gap - edge))
            total, gaps = total + weight, gaps + weight * gap
        excess[0] = tilt * (edge * total - gaps)
        return gaps / total

    cdef double cost_of(self, Py_ssize_t arm, double tilt, double edge) noexcept nogil:
        """The divergence of the tilted weights' law from the true one, less its linear part."""
        cdef Distribution f = self.histograms.view(self.places[arm])
        cdef double product = 1 - tilt * edge, cost = 0, factor
        cdef Py_ssize_t i
        for i in range(f.size):
            factor = 1 + tilt * ((self.high - f.values[i]) * self.per_width - edge)
            if f.weights[i] == 1 and 1e-100 < product < 1e100:
                product *= factor
            else:
                cost, product = cost + f.weights[i] * log(factor) + log(product), 1
        return cost + log(product)

    cdef inline double plain(self, Py_ssize_t arm) noexcept nogil:
        cdef double excess = 0
        return self.draw(arm, 0, 0, &excess)

    cdef double beyond(self, Py_ssize_t arm, double edge, double side) noexcept nogil:
        """The arm's draw if it lies on that side of the edge, and otherwise NaN."""
        cdef double usual = self.usual_gap(arm), spare, tilt, gap, excess = 0
        if not (side * (edge - usual) > 1e-6 * edge and 1e-9 < edge < 1 - 1e-9 and usual > 1e-9):
            gap = self.plain(arm)
            return gap if side * (gap - edge) > 0 else NAN
        spare = random_standard_exponential(self.rng)
        if spare < NEARLY * (self.counts[arm] + 1) * divergence(bernoulli(), usual, edge):
            return NAN
        tilt = (usual - edge) / (edge * (1 - edge))
        spare -= self.cost_of(arm, tilt, edge)
        if not spare > 0:
            return NAN
        gap = self.draw(arm, tilt, edge, &excess)
        return gap if 0 < excess < spare else NAN

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        if self.usual_gap(arm) == 0:
            return 0
        return -INFINITY if to_beat == 0 else -self.plain(arm)

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef Py_ssize_t arm, leader = 0, winner = -1, tied = 0
        cdef double level, best, gap, count
        for arm in range(self.size - 1, -1, -1):
            self.scores[arm] = self.usual_gap(arm) == 0
            winner, tied = arm if self.scores[arm] else winner, tied + (self.scores[arm] != 0)
            leader = arm if self.counts[arm] >= self.counts[leader] else leader
        if tied:  # their draws are the top, which no other reaches
            return self.pick(NULL, self.size, winner, tied)
        count = self.counts[leader] + 1
        best = level = bernoulli_upper(self.usual_gap(leader), max(log(count) - 2, 0.5) / count)
        for arm in range(self.size):
            if arm != leader and not isnan(gap := self.beyond(arm, best, -1)):
                best, winner = gap, arm
        if isnan(gap := self.beyond(leader, best, 1)):
            return leader
        if winner >= 0:
            return winner
        best, winner = gap, leader  # every draw is past the level
        for arm in range(self.size):
            gap = self.plain(arm) if arm != leader else INFINITY
            while gap < level:
                gap = self.plain(arm)
            if gap < best:
                best, winner = gap, arm
        return winner

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        with gil:
            self.histograms = original.histograms
        for arm in range(self.size):
            self.places[arm] = arms[arm].arm
        return Engine.suppose(self, original, arms, t, pending)
