# The likeliest change in a run of rewards.
#
# The log likelihood of a split is convex in the point (s, S_s), so the best one is a vertex of the
# convex hull of those points (Romano, Eckley, Fearnhead and Rigaill 2023). Each side of the hull
# is kept as its edges: stretches of rewards whose means rise, or fall. Their own sums, unlike
# differences of running ones, do not cancel.

from libc.stdlib cimport realloc

from klucb._core.family cimport Family, clamp
from klucb._core.zeros cimport arm_divergence


cdef struct Stretch:
    double count, total
    double later  # the total of the stretches after it, while `best_split` runs


cdef struct Side:
    Stretch* stretches
    Py_ssize_t size, room


cdef inline int make_room(Side* side) except -1 nogil:
    """Allow for one more stretch."""
    cdef void* wider
    if side.size == side.room:
        wider = realloc(side.stretches, (2 * side.room + 4) * sizeof(Stretch))
        if wider == NULL:
            with gil:
                raise MemoryError("no memory for another reward's place in the test for changes")
        side.stretches, side.room = <Stretch*>wider, 2 * side.room + 4
    return 0


cdef inline void extend(Side* side, double sign, double reward) noexcept nogil:
    """Add a reward to a side whose means rise if `sign` is 1, or fall if it is -1."""
    cdef double count = 1, total = reward
    cdef const Stretch* last
    while side.size:
        last = &side.stretches[side.size - 1]
        if sign * last.total * count < sign * total * last.count:
            break
        count, total, side.size = count + last.count, total + last.total, side.size - 1
    side.stretches[side.size] = Stretch(count, total, 0)
    side.size += 1


cdef inline double best_split(const Family* family, Side* side, double n) noexcept nogil:
    """The largest s d(first mean, mean) + (n - s) d(second mean, mean) at a side's vertices."""
    cdef double best = 0, count = 0, total = 0, later = 0, mean
    cdef Py_ssize_t i
    for i in range(side.size - 1, -1, -1):
        side.stretches[i].later = later
        later += side.stretches[i].total
    mean = later / n
    if not family.low < mean < family.high:  # only rounding could make a part differ, infinitely
        return 0
    for i in range(side.size - 1):
        count, total = count + side.stretches[i].count, total + side.stretches[i].total
        later = clamp(family, side.stretches[i].later / (n - count))
        best = max(best, (
            count * arm_divergence(family, clamp(family, total / count), mean)
            + (n - count) * arm_divergence(family, later, mean)
        ))
    return best
