cimport cython
from libc.stdint cimport int64_t

from klucb._policies.engines.base cimport Engine
from klucb._simulation.play.levels cimport Race, Rule
from klucb._simulation.rewards.paths cimport Path, Point
from klucb._simulation.rewards.sources cimport PathSource


cdef enum:
    MOST_DIPS = 6


@cython.final
cdef class Sweeper:
    cdef Engine engine
    cdef PathSource source
    cdef list buffers
    cdef int64_t* pulls  # the run's
    cdef Rule rule
    cdef Race race
    cdef Path** arms  # those that may be pulled before `target` come first
    cdef Py_ssize_t active
    cdef Point* states  # for each of MOST_DIPS + 1 tries, a point for each active arm
    cdef int64_t t, target  # rounds: the next to be played, and the one to reach
    cdef int64_t most_work  # at which the attempt gives up
    cdef double level  # about the top index, or NaN if that is not known
    cdef double floor  # the top index stays above this until `target`
    cdef double aim  # the share of the rounds left that the next sweep aims at
    cdef int stalls  # sweeps since one last played a round
    cdef Path* runner  # the arm that carried the last sweep past `target`
    cdef int64_t reach  # the most pulls that the next block gives its leader
    cdef double appetite  # the rivals' pulls in the last block, for each doubling of its own

    cdef bint begin(self) noexcept nogil
    cdef void set_target(self, int64_t rounds) noexcept nogil
    cdef bint attempt(self, int64_t work, int64_t* rounds) noexcept nogil
    cdef void forget(self) noexcept nogil


cdef bint can_sweep(Engine engine, PathSource source) noexcept
