from libc.math cimport INFINITY, fabs

from klucb._core.family cimport Family, is_ratio, variance_near
from klucb._core.threshold cimport Threshold
from klucb._policies.engines.ceilings cimport CeilingEngine, Line, constant


cdef extern from *:
    """
    /* Relative room for rounding: 32 ulp, where an index is within 8 and a threshold 4. */
    #define SLACK 7.105427357601002e-15 /* 2^-47 */
    /* Where the index is convex in the clock, a line holds until it has grown by this fraction. */
    #define REACH (1.0 / 64)
    """
    const double SLACK
    const double REACH


cdef inline double index_error(const Family* family, double mean, double index) noexcept nogil:
    """Room for rounding. The bounded family's accuracy is relative to its ends."""
    if family.stretched:
        return SLACK * max(fabs(family.low), fabs(family.high)) + 1e-300
    return SLACK * (fabs(index) + fabs(mean)) + 1e-300


cdef inline double index_slope(
    const Family* family, double mean, double index, double error, double count
) noexcept nogil:
    """A bound on the index's slope in the threshold, or inf where rounding hides that."""
    cdef double bonus = index - mean - error
    cdef double reach = error + REACH * index if is_ratio(family) else error
    cdef double spread = variance_near(family, index, reach)
    if bonus > error and spread > 1e-300:
        return spread * (1 + SLACK) / (count * bonus)
    return INFINITY


# What an arm's last solve left for the lower bounds on its index.
cdef struct Anchor:
    double threshold  # before it is held at 0
    double error  # covers the rounding of this index and of later ones
    double bend  # the index falls short of its line by at most bend * growth^2


cdef class IndexEngine(CeilingEngine):
    cdef Threshold settings
    cdef double log_t, extra  # the threshold's two terms
    cdef Anchor* anchors
    cdef Py_ssize_t latest  # the arm last solved for
    cdef Py_ssize_t exempt  # an arm whose index is of no use for now, or -1

    cdef double threshold(self, double count) noexcept nogil

    cdef inline void draw_line(
        self, Py_ssize_t arm, double index, double slope, Anchor anchor
    ) noexcept nogil:
        """Set a solved arm's line and anchor. `slope` bounds the index's in the threshold, and
        is inf where rounding hides that."""
        cdef Line* line = &self.lines[0][arm]
        cdef double since = self.clock * (1 - 2 * SLACK)
        if anchor.threshold > 0 and slope < INFINITY:
            anchor.error += SLACK * slope * anchor.threshold
        if self.settings.quota:
            line[0] = constant(index)
        elif anchor.threshold < 0:
            line[0] = Line(index, 0, 0, since - anchor.threshold * (1 - SLACK))
        elif slope < 1e290 and index < INFINITY and self.clock < 1e300:
            line[0] = Line(index + anchor.error, slope, since, INFINITY)
        else:
            line[0] = constant(self.family.high)
        self.anchors[arm] = anchor
