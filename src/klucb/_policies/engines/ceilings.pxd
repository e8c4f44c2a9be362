from libc.math cimport INFINITY

from klucb._policies.engines.base cimport Engine, Leap


# An upper bound on an index while the clock is at most `until`. It is level before `since`.
cdef struct Line:
    double value
    double slope
    double since
    double until


# An arm, or a run of neighbouring arms. Arms with the same key have the same index; the
# champion is one arm, and its twins the arms under this node that share its key.
cdef struct Node:
    double key[2]
    Py_ssize_t champion
    Py_ssize_t twins
    Line others  # bounds every arm under this node but the twins
    double index  # the champion's, in round `solved`
    double solved
    bint dirty


cdef struct Entry:
    int depth  # 0 for an arm
    Py_ssize_t place  # within its depth
    Py_ssize_t start  # its first arm


cdef enum:
    FAN = 16
    MAX_DEPTH = 8
    NONE = -1
    SEVERAL = -2


cdef inline double extended(const Line* line, double clock) noexcept nogil:
    return line.value + line.slope * (max(clock, line.since) - line.since)


cdef inline double line_at(const Line* line, double clock) noexcept nogil:
    return extended(line, clock) if clock <= line.until else INFINITY


cdef inline bint same_key(const Node* first, const Node* second) noexcept nogil:
    return (first.key[0] == second.key[0]) & (first.key[1] == second.key[1])


cdef inline Line constant(double value) noexcept nogil:
    return Line(value, 0, 0, INFINITY)


cdef inline void widen(Line* bound, const Line* line) noexcept nogil:
    """Make `bound` cover `line` too, from bound.since on."""
    bound.value = max(bound.value, line_at(line, bound.since))
    bound.slope = max(bound.slope, line.slope)
    bound.until = min(bound.until, line.until)


cdef class CeilingEngine(Engine):
    cdef double clock  # set by `prepare`. An idle arm's index never falls as it grows
    cdef double prepared  # the round that it was set for
    cdef int top  # the depth that has no parent
    cdef Py_ssize_t widths[MAX_DEPTH]
    cdef Line* lines[MAX_DEPTH]
    cdef Node* nodes[MAX_DEPTH]
    cdef double best
    cdef Entry* leaders
    cdef Py_ssize_t leader_count
    cdef Entry found_first  # by the last search
    cdef Py_ssize_t tied  # arms that shared the last choice
    cdef Py_ssize_t changed  # the one arm touched since the last choice, or NONE or SEVERAL
    cdef Py_ssize_t runner_up  # if not -1, the arm with the next line below the last choice's
    cdef bint dear  # its solves are, as those on histograms always are
    cdef Leap held  # the leap of the last choice, where solves are dear. Its window may be 0
    cdef Py_ssize_t holder
    cdef double held_from  # the round

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil
    cdef double least_index(self, Py_ssize_t arm) noexcept nogil
    cdef bint sharpen(self) noexcept nogil
    cdef void touch(self, Py_ssize_t arm) noexcept nogil
    cdef double exact(self, Py_ssize_t arm) noexcept nogil
    cdef void visit(self, int depth, Py_ssize_t place, bint tighten) noexcept nogil
    cdef int catch_up(self) except -1 nogil
    cdef Py_ssize_t any_best(self, double least) noexcept nogil

    cdef inline void set_key(self, Py_ssize_t arm) noexcept nogil:
        """Equal totals can come from different histograms, if those hold more than the ends."""
        cdef bint alone = self.histograms is not None and self.counts[arm] > 1
        alone = alone and not self.histograms.has_only_ends(arm)
        self.nodes[0][arm].key[0] = <double>arm if alone else self.sums[arm]
        self.nodes[0][arm].key[1] = -2 if alone else self.counts[arm]
