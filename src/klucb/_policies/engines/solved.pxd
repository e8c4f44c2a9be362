# An arm's last upper bound, kept to spare solves where the arms share no clock.

from libc.math cimport INFINITY

from klucb._core.family cimport Family, is_ratio
from klucb._core.zeros cimport arm_bound
from klucb._policies.engines.ceilings cimport Line, line_at
from klucb._policies.engines.index cimport REACH, SLACK, index_error, index_slope


cdef struct Solved:
    double mean  # NaN before the first solve
    double index  # at the level `line.since`
    Line line  # in the level: it bounds the index for as long as the mean stays


cdef inline double ceiling(const Solved* solved, double mean, double level) noexcept nogil:
    return line_at(&solved.line, level) if solved.mean == mean else INFINITY


cdef inline bint is_known(
    const Family* family, const Solved* solved, double mean, double level
) noexcept nogil:
    """Whether the index is as it was. One at the top of the range stays there."""
    return solved.mean == mean and (
        level == solved.line.since
        or (solved.index == family.high and level > 1.000001 * solved.line.since)
    )


cdef inline double index_over(
    const Family* family, Solved* solved, Solved* latest, double mean, double level, double to_beat
) noexcept nogil:
    """The index, or -inf if it is under `to_beat`. `latest` is the last solve for any arm."""
    cdef double error, slope
    if is_known(family, solved, mean, level):
        return solved.index
    if ceiling(solved, mean, level) < to_beat:
        return -INFINITY
    if not (latest.mean == mean and latest.line.since == level):
        latest.mean, latest.index = mean, arm_bound(family, mean, level)
        error = index_error(family, mean, latest.index)
        slope = index_slope(family, mean, latest.index, error, 1)
        latest.line = Line(latest.index + error + SLACK * slope * level, slope, level, 1e290)
        if not latest.line.value < 1e290:
            latest.line = Line(family.high, 0, level, 1e290)
        elif is_ratio(family):
            latest.line.until = level + REACH * latest.index / slope
    solved[0] = latest[0]
    return solved.index
