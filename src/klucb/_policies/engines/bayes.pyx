"""Bayes-UCB's index, its line and its leap. docs/leaping.md gives the argument.

The clock is log t.
"""

from libc.math cimport INFINITY

from klucb._core.batch cimport portable_end
from klucb._core.solver cimport bernoulli_upper
from klucb._core.threshold cimport Threshold
from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.ceilings cimport Line
from klucb._policies.engines.index cimport SLACK, Anchor, IndexEngine, index_error, index_slope
from klucb._policies.engines.leap cimport (
    Leader, as_leader, certify_at_top, certify_leap, pays_the_top, spend_threshold,
)


cdef extern from "lanes_portable.h":
    pass

cdef extern from "beta.h" nogil:
    ctypedef struct Tail:
        double z

    Tail read_tail(double delta, int shift)


# A change of the round by this fraction moves an index near 1 by more than its rounding.
cdef double LEAN = 1e-8


cdef inline double quantile(double total, double count, double t) noexcept nogil:
    """Of order 1 - 1 / t in Beta(1 + S, 1 + N - S): an end of the exact interval for N + 1."""
    if count == 0 or t <= 1:
        return max((t - 1) / t, 0.0)
    total = min(total, count)
    if t < 2:
        return portable_end(False, total + 1, count + 1, (t - 1) / t)
    return portable_end(True, total, count + 1, 1 / t)


cdef double leaning(
    IndexEngine engine, Py_ssize_t arm, double count, double t, double side
) noexcept nogil:
    """The arm's own totals serve for any count, since further successes only raise its index."""
    return quantile(engine.sums[arm], engine.counts[arm], t * (1 + side * LEAN))


cdef bint spend_nothing(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bar, double end, Leap* leap
) noexcept nogil:
    """While the leader only succeeds, it leads until the rivals reach its present index."""
    cdef double lead = leader.index - engine.anchors[arm].error - bar
    leap[0] = Leap(-1, 0, leap.window * min(1.0, lead / (end - bar)))
    return lead > 0 and leap.window >= 1


cdef class BayesEngine(IndexEngine):
    def __init__(self, size, family, bit_generator, first):
        IndexEngine.__init__(self, size, family, bit_generator, first, Threshold(0, 0, 0))
        self.dear = True

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        cdef double total = self.sums[arm], count = self.counts[arm]
        cdef double index = quantile(total, count, self.t), mean = (total + 1) / (count + 2)
        cdef double error = 2 * index_error(&self.family, mean, index)
        self.set_key(arm)
        self.draw_line(
            arm, index, index_slope(&self.family, mean, index, error, count + 2),
            Anchor(self.log_t, error, INFINITY),
        )
        return index

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        """The index is at least KL-UCB's after one more failure, at the threshold z^2 / 2."""
        cdef Leader leader = as_leader(self, arm)
        cdef double z
        if self.t < 3:
            return False
        if pays_the_top(self, arm, bottom):
            return certify_at_top(self, arm, leaning, leap)
        leader.count += 1
        leader.mean = self.sums[arm] / leader.count
        if bottom >= 1:
            return certify_leap(self, arm, leader, bottom, spend_nothing, leap)
        z = read_tail(1 / self.t, 0).z * (1 - SLACK)
        leader.threshold = 0.5 * z * z
        leader.index = bernoulli_upper(leader.mean, leader.threshold / leader.count)
        return certify_leap(self, arm, leader, bottom, spend_threshold, leap)

    cdef bint fades(self, Py_ssize_t arm, double reward) noexcept nogil:
        return reward == 0

    cdef double index_at(
        self, Py_ssize_t arm, double total, double count, double t
    ) except? -1 nogil:
        return quantile(total, count, t)
