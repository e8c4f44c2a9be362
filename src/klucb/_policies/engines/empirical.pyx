"""Empirical KL-UCB (Cappé et al. 2013): the KL ball in place of the divergence."""

from libc.math cimport INFINITY, fabs

from klucb._core.ball cimport Distribution, ball_max
from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.ceilings cimport Line, constant
from klucb._policies.engines.histograms cimport Histograms
from klucb._policies.engines.index cimport Anchor, IndexEngine
from klucb._policies.engines.leap cimport Leader, as_leader, certify_leap, fading, rivals_at

# Room for the ball's errors: 1e-12 of the range in its value, and 1e-8 in its slope.
cdef double VALUE_ERROR = 4e-12
cdef double SLOPE_ERROR = 1e-5

cdef enum:
    BINS = 128
    LONG = 5 * BINS  # a histogram with more values is worth putting into bins


cdef double bracket(Distribution f, double level, double* slope, double* width) noexcept nogil:
    """Bound the largest mean of sorted values from above. Moving each bin's weight to its ends
    can only raise it, and moving that weight to its mean lowers it by `width`."""
    cdef double means[BINS]
    cdef double weights[BINS]
    cdef double ends[2 * BINS]
    cdef double shares[2 * BINS]
    cdef double step = (f.values[f.size - 1] - f.values[0]) / (BINS - 1), first, total, rise, upper
    cdef Py_ssize_t i = 0, n = 0
    while i < f.size:
        first, total, rise = f.values[i], 0, 0
        while i < f.size and (f.values[i] - first <= step or n == BINS - 1):
            total, rise = total + f.weights[i], rise + f.weights[i] * (f.values[i] - first)
            i += 1
        ends[2 * n], ends[2 * n + 1] = first, f.values[i - 1]
        means[n], weights[n] = min(first + rise / total, f.values[i - 1]), total
        shares[2 * n + 1] = min(rise / (f.values[i - 1] - first), total) if rise else 0
        shares[2 * n] = total - shares[2 * n + 1]
        n += 1
    upper = ball_max(Distribution(&shares[0], &ends[0], 2 * n, f.top, NULL), level, NULL, slope)
    f.weights, f.values, f.size = &weights[0], &means[0], n
    width[0] = upper - ball_max(f, level, NULL, NULL)
    return upper


cdef bint spend_bonus(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bar, double end, Leap* leap
) noexcept nogil:
    """The index stays above z while the new rewards fall short of z by less than `weight` times
    the old index's lead over z. docs/leaping.md gives the argument."""
    cdef const Anchor* anchor = &engine.anchors[arm]
    cdef double count = leader.count, mean = leader.mean, index = leader.index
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
    """The largest mean is concave in the level, so its tangent bounds it too.

    An arm with many values gets an upper bound for its index, until a choice depends on more.
    """

    cdef double* doubts  # how far each index may be over the true one
    cdef bint exactly

    def __init__(self, size, family, bit_generator, first, settings, grid):
        IndexEngine.__init__(self, size, family, bit_generator, first, settings)
        self.histograms = Histograms(size, self.family.low, self.family.high, grid)
        self.doubts = <double*>self.allocate(size, sizeof(double))

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef double count = self.counts[arm], slope = 0, threshold, index, error
        error = VALUE_ERROR * max(fabs(self.family.low), fabs(self.family.high))
        self.doubts[arm] = 0
        if arm == self.exempt:
            self.nodes[0][arm].key[0], self.nodes[0][arm].key[1] = arm, -2
            self.anchors[arm].error, line[0] = error, constant(self.family.high)
            return self.family.high
        cdef Distribution f = self.histograms.view(arm)
        self.set_key(arm)
        if count == 0:
            line[0] = constant(INFINITY)
            return INFINITY
        if f.size == 1 and f.values[0] == f.top:  # the count makes no difference
            self.nodes[0][arm].key[0], self.nodes[0][arm].key[1] = 0, INFINITY
        threshold = self.threshold(count)
        if f.size > LONG and threshold > 0 and not self.exactly:
            index = bracket(f, threshold / count, &slope, &self.doubts[arm]) + 2 * error
            self.doubts[arm] = max(self.doubts[arm], 0.0) + 4 * error
        else:
            index = ball_max(f, max(threshold, 0.0) / count, NULL, &slope)
        slope = (slope * (1 + SLOPE_ERROR) + error) / count
        self.draw_line(arm, index, slope, Anchor(threshold, error + self.doubts[arm], INFINITY))
        return index

    cdef double least_index(self, Py_ssize_t arm) noexcept nogil:
        return IndexEngine.least_index(self, arm) - self.doubts[arm]

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        if self.doubts[arm]:
            self.touch(arm)
        self.exactly = True
        cdef double index = IndexEngine.score(self, arm, to_beat)
        self.exactly = False
        return index

    cdef bint sharpen(self) noexcept nogil:
        cdef Py_ssize_t i, arm
        for i in range(self.leader_count):
            arm = self.leaders[i].place
            if not self.leaders[i].depth and self.doubts[arm]:
                if self.best - self.doubts[arm] <= rivals_at(self, arm, self.clock):
                    self.score(arm, -INFINITY)
                    return True
        return False

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        return certify_leap(self, arm, as_leader(self, arm), bottom, spend_bonus, leap)
