"""The simulation loop: one run of one engine, in stretches that Python can interrupt."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from klucb._policies.engines.base cimport Engine, Leap, checked
from klucb._simulation.sources cimport Source

from klucb._arguments.errors import outside

cnp.import_array()

# A leap stops after so many draws, so that a unit of work stays short.
cdef int MOST_DRAWS = 4096
# Below so many certain pulls, a new barrier would cost more than it saves.
cdef double WIDE_LEAP = 300


cdef class ForeignEngine(Engine):
    """A policy in Python, as select() -> position and update(position, reward)."""

    cdef object select, update

    def __init__(self, size, bit_generator, select, update):
        Engine.__init__(self, size, None, bit_generator, True)
        self.low, self.high = -np.finfo(float).max, np.finfo(float).max
        self.select, self.update = select, update

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef Py_ssize_t arm
        with gil:
            arm = self.select()
            if not 0 <= arm < self.size:
                raise ValueError(f"select() must return an arm below {self.size}, got {arm}")
        return arm

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        with gil:
            self.update(arm, reward)
        return 0


@cython.final
cdef class Run:
    """The path depends neither on the checkpoints nor on where `advance` pauses."""

    cdef Engine engine
    cdef Source source
    cdef readonly cnp.ndarray regret, pulls
    cdef readonly int64_t played
    cdef cnp.ndarray time_array, gap_array, earlier_array
    cdef int64_t* counts
    cdef const int64_t* times
    cdef Py_ssize_t reached, checkpoints
    cdef int64_t end  # of the current phase
    cdef double earlier_regret

    def __init__(self, Engine engine not None, times):
        self.engine = engine
        self.time_array = checked(times, cnp.NPY_INT64, -1)
        self.times = <int64_t*>cnp.PyArray_DATA(self.time_array)
        self.checkpoints = self.time_array.size
        self.regret, self.pulls = np.zeros(self.checkpoints), np.zeros(engine.size, np.int64)
        self.counts = <int64_t*>cnp.PyArray_DATA(self.pulls)

    def begin_phase(self, Source source not None, gaps, int64_t end):
        """Draw from `source`, whose arms have these gaps, until `end` rounds are played."""
        if source.size != self.engine.size:
            raise ValueError(f"expected {self.engine.size} arms, got {source.size}")
        if self.source is not None:
            self.earlier_regret = self.regret_before(0, 0)
        self.gap_array = checked(gaps, cnp.NPY_DOUBLE, source.size)
        self.source, self.end, self.earlier_array = source, end, self.pulls.copy()

    def advance(self, int64_t work):
        """Play for about so many draws, and say whether the phase is over."""
        with nogil:
            while work > 0 and self.played < self.end:
                work -= self.step()
        return self.played == self.end

    cdef double regret_before(self, Py_ssize_t pulled, int64_t undone) noexcept nogil:
        """The regret as it stood before the last `undone` pulls, all of the arm `pulled`."""
        cdef const double* gaps = <double*>cnp.PyArray_DATA(self.gap_array)
        cdef const int64_t* earlier = <int64_t*>cnp.PyArray_DATA(self.earlier_array)
        cdef double total = self.earlier_regret
        cdef Py_ssize_t arm
        for arm in range(self.engine.size):
            total += gaps[arm] * (self.counts[arm] - earlier[arm] - undone * (arm == pulled))
        return total

    cdef inline int step(self) except -1 nogil:
        """Choose an arm, pull it for as long as it is certain to lead, and return the draws."""
        cdef Py_ssize_t arm = self.engine.choose()
        cdef double floor = self.source.floors[arm], reward
        cdef int64_t pulls = 1
        cdef int draws = 1
        cdef Leap leap
        if floor > -INFINITY and self.engine.certify(arm, floor, &leap):
            draws = self.leap(arm, floor, &leap, &pulls)
        else:
            reward = self.source.draw(arm, self.counts[arm])
            if not self.engine.low <= reward <= self.engine.high:
                with gil:
                    raise outside(
                        f"a reward of arm {arm}", reward, self.engine.low, self.engine.high
                    )
            self.engine.learn(arm, reward)
        self.counts[arm] += pulls
        self.played += pulls
        while self.reached < self.checkpoints and self.times[self.reached] <= self.played:
            (<double*>cnp.PyArray_DATA(self.regret))[self.reached] = self.regret_before(
                arm, self.played - self.times[self.reached]
            )
            self.reached += 1
        return draws

    cdef inline int leap(
        self, Py_ssize_t arm, double floor, const Leap* leap, int64_t* pulls
    ) except -1 nogil:
        cdef double total = self.engine.sums[arm], longest = self.source.longest
        # Each pull uses up at most slope - floor of the margin over the barrier.
        cdef double per_margin = (1 - 1e-15) / (leap.slope - floor) if leap.slope > floor else 0
        cdef double margin = total - leap.base
        cdef int64_t most = <int64_t>min(leap.window + 1, <double>(self.end - self.played))
        cdef int64_t done = 0, certain
        cdef int draws = 0
        # The true margin is wider than ours. Rather than creep up to a loose barrier in ever
        # shorter draws, stop for a new one.
        cdef double least = 0.5 * margin if margin * per_margin > WIDE_LEAP else 0
        while True:
            if not margin > 0:
                certain = 1  # only ever the pull that was chosen
            elif per_margin:
                certain = <int64_t>min(1 + margin * per_margin, longest)
            else:
                certain = <int64_t>longest
            certain = min(certain, most - done)
            total = self.source.add(arm, self.counts[arm] + done, &certain, total)
            done += certain
            draws += 1
            margin = total - leap.base - leap.slope * done
            if not margin > least or done == most or draws == MOST_DRAWS:
                break
        self.engine.absorb(arm, total, <double>done)
        pulls[0] = done
        return draws
