from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.index cimport IndexEngine

# Sets the barrier when the rivals, rising from `bar` to `end` over the leap's window, are above
# the leader's mean. It may shorten the window.
ctypedef bint (*Spender)(
    IndexEngine engine, Py_ssize_t arm, double mean, double bar, double end, Leap* leap
) noexcept nogil


cdef double rivals_at(IndexEngine engine, Py_ssize_t arm, double clock) noexcept nogil
cdef double fading(IndexEngine engine, double count) noexcept nogil
cdef bint certify_leap(
    IndexEngine engine, Py_ssize_t arm, double bottom, Spender spend, Leap* leap
) noexcept nogil
