"""Empirical KL-UCB (Cappé et al. 2013, Algorithm 3): the KL ball in place of the divergence."""

from libc.math cimport INFINITY, fabs

from klucb._core.ball cimport ball_max
from klucb._policies.engines.ceilings cimport Line, constant
from klucb._policies.engines.histograms cimport Histograms
from klucb._policies.index.engine cimport Anchor, IndexEngine

# Room for the ball's errors: 1e-12 of the range in its value, and 1e-8 in its slope.
cdef double VALUE_ERROR = 4e-12
cdef double SLOPE_ERROR = 1e-5


cdef class EmpiricalEngine(IndexEngine):
    """The largest mean is concave in the level, so its tangent bounds it too."""

    cdef readonly Histograms histograms

    def __init__(self, size, family, bit_generator, first, settings, grid):
        IndexEngine.__init__(self, size, family, bit_generator, first, settings)
        self.histograms = Histograms(size, self.family.low, self.family.high, grid)

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef double count = self.counts[arm], slope = 0, threshold, index, error
        cdef double* key = self.nodes[0][arm].key
        # Equal totals can come from different distributions, unless there is only one reward.
        key[0] = self.sums[arm] if count <= 1 else <double>arm
        key[1] = count if count <= 1 else -2
        if count == 0:
            line[0] = constant(INFINITY)
            return INFINITY
        threshold = self.threshold(count)
        index = ball_max(self.histograms.view(arm), max(threshold, 0.0) / count, NULL, &slope)
        error = VALUE_ERROR * max(fabs(self.family.low), fabs(self.family.high))
        slope = (slope * (1 + SLOPE_ERROR) + error) / count
        self.draw_line(arm, index, slope, Anchor(threshold, error, INFINITY))
        return index

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        self.histograms.add(arm, reward)
        return IndexEngine.learn(self, arm, reward)
