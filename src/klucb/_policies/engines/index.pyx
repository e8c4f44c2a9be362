"""KL-UCB's index and the line that bounds it.

The clock is the part of the threshold that all arms share, log t + c log max(1, log t), so an
idle arm's threshold is the clock less a constant.
"""

from libc.math cimport INFINITY, NAN, fabs, log

from klucb._core.family cimport Family, is_ratio, variance_near
from klucb._core.threshold cimport first_order, second_order
from klucb._core.zeros cimport ZEROS_DIVERGENCE, arm_bound, only_zeros
from klucb._policies.engines.ceilings cimport Node, constant, same_key

# Where the index is convex in the clock, a line holds until it has grown by this fraction.
cdef double REACH = 1.0 / 64


cdef class IndexEngine(CeilingEngine):
    """KL-UCB or kl-UCB++. `settings` maps the fields of a Threshold to their values."""

    def __init__(self, size, family, bit_generator, first, Threshold settings):
        CeilingEngine.__init__(self, size, family, bit_generator, first)
        self.settings = settings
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
        cdef double threshold, index, error, bonus, spread, slope = INFINITY, bend = INFINITY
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

        # The bounded family's accuracy is relative to its ends.
        if not family.stretched:
            error = SLACK * (fabs(index) + fabs(mean)) + 1e-300
        else:
            error = SLACK * max(fabs(family.low), fabs(family.high)) + 1e-300
        bonus = index - mean - error
        spread = variance_near(family, index, error + REACH * index if is_ratio(family) else error)
        if bonus > error and spread > 1e-300:
            slope = spread * (1 + SLACK) / (count * bonus)
            if not is_ratio(family):
                bend = 2 / min(bonus, max(family.high - index - error, 0.0))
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
