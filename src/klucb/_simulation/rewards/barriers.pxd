from libc.stdint cimport int64_t

from klucb._simulation.rewards.paths cimport Path, Point


cdef enum Goal:
    FIRST  # the first point that is not clear of the barrier, or after a long search one before it
    ROUGHLY_FIRST  # that, or any point not long before it
    DEEPEST  # any such point, and for choice the one that is furthest under


# Every point that is above it, from `start` pulls to `end`, is clear of the barrier.
cdef struct Line:
    int64_t start
    int64_t end
    double height
    double slope  # not negative
    double slack  # about how far above the barrier it lies


cdef struct Search:
    Path* path
    Goal goal
    int64_t first  # the range of pulls
    int64_t last
    # A curved barrier gives a line for any range, and a test for one point. A line needs neither.
    void* curve
    Line (*draw)(void* curve, int64_t start, int64_t end) noexcept nogil
    bint (*clears)(void* curve, Point point) noexcept nogil
    Point found  # its pulls are -1 if there is none
    double depth  # only a point that is so far under the line can improve on it
    int64_t work


cdef void search_path(Search* search, Line line) noexcept nogil
