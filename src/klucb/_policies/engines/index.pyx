"""KL-UCB's index and the line that bounds it.

The clock is the part of the threshold that all arms share, log t + c log max(1, log t), so an
idle arm's threshold is the clock less a constant.
"""

from libc.math cimport INFINITY, NAN, log

from klucb._core.family cimport Family, is_ratio
from klucb._core.threshold cimport first_order, second_order
from klucb._core.zeros cimport ZEROS_DIVERGENCE, arm_bound, only_zeros
from klucb._policies.engines.ceilings cimport Node, constant, same_key


cdef class IndexEngine(CeilingEngine):
    """KL-UCB or kl-UCB++. `settings` maps the fields of a Threshold to their values."""

    def __init__(self, size, family, bit_generator, first, Threshold settings):
        CeilingEngine.__init__(self, size, family, bit_generator, first)
        self.settings, self.exempt = settings, -1
        self.anchors = <Anchor*>self.allocate(size, sizeof(Anchor))

    cdef int prepare(self) except -1 nogil:
        if self.prepared != self.t and not self.settings.quota:
            self.prepared, self.log_t = self.t, log(self.t)
            self.extra = second_order(&self.settings, self.t)
            self.clock = max(self.clock, min(self.log_t + self.extra, 1e300) * (1 + SLACK))
        return 0

    cdef double threshold(self, double count) noexcept nogil:
        """The threshold before it is held at 0."""
        if not (self.settings.alpha or self.settings.quota):
            return self.log_t + self.extra
        return first_order(&self.settings, count, self.t) + self.extra

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef const Family* family = &self.family
        cdef Node* node = &self.nodes[0][arm]
        cdef const Node* twin = &self.nodes[0][self.latest]
        cdef double count = self.counts[arm], mean = self.mean(arm) if count else NAN
        cdef double threshold, index, error, slope, bend = INFINITY
        node.key[0], node.key[1] = self.sums[arm], count
        if mean == family.high:
            node.key[0], node.key[1] = 0, INFINITY  # at the top, the count makes no difference
        if twin.solved == self.t and not twin.dirty and same_key(twin, node):
            self.anchors[arm], line[0] = self.anchors[self.latest], self.lines[0][self.latest]
            return twin.index
        self.latest = arm
        if count == 0:
            line[0] = constant(INFINITY)
            return INFINITY
        threshold = IndexEngine.threshold(self, count)
        index = arm_bound(family, mean, max(threshold, 0.0) / count)
        if only_zeros(family, mean):  # its index is its mean until this turns positive
            threshold -= ZEROS_DIVERGENCE * count

        error = index_error(family, mean, index)
        slope = index_slope(family, mean, index, error, count)
        if slope < INFINITY and not is_ratio(family):
            bend = 2 / min(index - mean - error, max(family.high - index - error, 0.0))
        self.draw_line(arm, index, slope, Anchor(threshold, error, bend))
        if is_ratio(family) and line.slope:
            line.until = line.since + REACH * index / slope
        return index

    cdef double least_index(self, Py_ssize_t arm) noexcept nogil:
        cdef const Anchor* anchor = &self.anchors[arm]
        cdef const Line* line = &self.lines[0][arm]
        cdef double growth, error, least = self.nodes[0][arm].index
        if self.nodes[0][arm].solved == self.t or least == INFINITY:
            return least
        error = anchor.error + 4 * SLACK * line.slope * self.clock
        least -= error
        growth = line.slope * (self.clock - line.since)
        if growth > 0 and anchor.bend < INFINITY:
            least += max(0.0, growth * (1 - anchor.bend * (growth + 4 * anchor.error)))
        return least
