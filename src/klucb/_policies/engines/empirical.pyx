"""Empirical KL-UCB (Cappé et al. 2013): the KL ball in place of the divergence."""

from libc.math cimport INFINITY, fabs

from klucb._core.ball cimport Distribution, ball_max
from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.ceilings cimport Line, constant
from klucb._policies.engines.histograms cimport Histograms
from klucb._policies.engines.index cimport Anchor, IndexEngine
from klucb._policies.engines.leap cimport certify_leap, fading

# Room for the ball's errors: 1e-12 of the range in its value, and 1e-8 in its slope.
cdef double VALUE_ERROR = 4e-12
cdef double SLOPE_ERROR = 1e-5


cdef bint spend_bonus(
    IndexEngine engine, Py_ssize_t arm, double mean, double bar, double end, Leap* leap
) noexcept nogil:
    """The index stays above z while the new rewards fall short of z by less than `weight` times
    the old index's lead over z. docs/leaping.md gives the argument."""
    cdef const Anchor* anchor = &engine.anchors[arm]
    cdef double count = engine.counts[arm], index = engine.nodes[0][arm].index
    cdef double rise = (end - bar) / leap.window
    cdef double bonus = index + anchor.error - mean, lead = index - anchor.error - bar, sag, weight
    if not (anchor.threshold > 0 and lead > 0):
        return False
    sag = bonus * fading(engine, count) / anchor.threshold  # the index is concave in the threshold
    leap.window = min(leap.window, 0.5 * lead / (rise + sag), 0.5 * bonus / sag)
    end = bar + rise * leap.window
    weight = count / (1 + bonus / (engine.family.high - end))
    leap.base, leap.slope = count * mean - weight * lead, end + weight * (rise + sag)
    return leap.window >= 1


cdef class EmpiricalEngine(IndexEngine):
    """The largest mean is concave in the level, so its tangent bounds it too."""

    def __init__(self, size, family, bit_generator, first, settings, grid):
        IndexEngine.__init__(self, size, family, bit_generator, first, settings)
        self.histograms = Histograms(size, self.family.low, self.family.high, grid)

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef double count = self.counts[arm], slope = 0, threshold, index, error
        cdef Distribution f = self.histograms.view(arm)
        self.set_key(arm)
        if count == 0:
            line[0] = constant(INFINITY)
            return INFINITY
        if f.size == 1 and f.values[0] == f.top:  # the count makes no difference
            self.nodes[0][arm].key[0], self.nodes[0][arm].key[1] = 0, INFINITY
        threshold = self.threshold(count)
        index = ball_max(f, max(threshold, 0.0) / count, NULL, &slope)
        error = VALUE_ERROR * max(fabs(self.family.low), fabs(self.family.high))
        slope = (slope * (1 + SLOPE_ERROR) + error) / count
        self.draw_line(arm, index, slope, Anchor(threshold, error, INFINITY))
        return index

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        return certify_leap(self, arm, bottom, spend_bonus, leap)
