cimport cython
from libc.stdint cimport int64_t

from klucb._policies.engines.histograms cimport Histograms
from klucb._simulation.rewards.paths cimport Path, Point
from klucb._core.family cimport Family
from klucb._core.streams cimport Stream


# An arm's next so many pulls all pay this.
cdef struct Streak:
    double pulls
    double reward


cdef class Source:
    cdef readonly Py_ssize_t size
    cdef Stream* streams
    cdef double* bottoms  # each arm's least reward, or -inf where it cannot leap
    cdef double longest  # the most pulls that `add` takes at once
    cdef int64_t costliest  # the most rewards of a leap that one `add` may draw singly
    cdef double allowance  # each arm's first so many draws are made one by one
    cdef bint brownian  # it leaps by `glide`; its bottoms only say what a poor reward is
    cdef bint walked  # a leap reads each reward. Its bottoms are only the least so far
    cdef bint has_streaks
    cdef bint calls_python
    cdef bint counts_values  # it can tally the values in a sum without drawing them singly

    cdef void aim(self, const double* means, Stream key) noexcept nogil
    cdef void begin(self, const int64_t* pulled) noexcept nogil
    cdef void expect_tally(self) noexcept
    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1e300 nogil
    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil
    cdef double add_singly(
        self, Py_ssize_t arm, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil
    cdef double glide(
        self, Py_ssize_t arm, int64_t* pulls, double margin, double slope
    ) noexcept nogil
    cdef Streak streak(self, Py_ssize_t arm, int64_t pulled) noexcept nogil


cdef object ran_out(Py_ssize_t arm, int64_t length)


@cython.final
cdef class PathSource(Source):
    cdef Path* paths
    cdef Family family
    cdef int64_t length  # of each path
    cdef double low, high  # what a failure and a success pay
    cdef double highest  # expected successes in a pull
    cdef int64_t* streak_ends
    cdef list buffers

    cdef int64_t clearance(
        self, Py_ssize_t arm, double margin, double slope, int64_t most, int64_t* work
    ) noexcept nogil

    cdef inline double paid(self, Point point) noexcept nogil:
        return point.wins * self.high + (point.pulls - point.wins) * self.low
