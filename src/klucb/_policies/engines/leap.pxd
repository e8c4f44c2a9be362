from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.index cimport IndexEngine


# The arm just chosen, or any arm with the same sum whose index is never above that one's.
cdef struct Leader:
    double count, mean, threshold, index


# Sets the barrier when the rivals, rising from `bar` to `end` over the leap's window, are above
# the leader's mean. It may shorten the window.
ctypedef bint (*Spender)(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bar, double end, Leap* leap
) noexcept nogil
# An arm's index at its mean, moved to one side by more than any rounding.
ctypedef double (*Leaning)(
    IndexEngine engine, Py_ssize_t arm, double count, double t, double side
) noexcept nogil


cdef inline Leader as_leader(IndexEngine engine, Py_ssize_t arm) noexcept nogil:
    return Leader(
        engine.counts[arm], engine.mean(arm), engine.anchors[arm].threshold,
        engine.nodes[0][arm].index,
    )


cdef inline bint pays_the_top(IndexEngine engine, Py_ssize_t arm, double bottom) noexcept nogil:
    """Whether it does, and its index is so near the top that rounding decides the race."""
    if bottom < engine.family.high or engine.size == 1:
        return False
    return bottom - engine.nodes[0][arm].index <= 64 * engine.anchors[arm].error


cdef double rivals_at(IndexEngine engine, Py_ssize_t arm, double clock) noexcept nogil
cdef double fading(IndexEngine engine, double count) noexcept nogil
cdef bint spend_threshold(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bar, double end, Leap* leap
) noexcept nogil
cdef bint certify_at_top(
    IndexEngine engine, Py_ssize_t arm, Leaning lean, Leap* leap
) noexcept nogil
cdef bint certify_leap(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bottom, Spender spend, Leap* leap
) noexcept nogil
