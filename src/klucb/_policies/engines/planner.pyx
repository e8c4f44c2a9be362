"""How a batch is shared among the arms while rewards are pending, live or in a simulation.

An arm with no reward yet gets an equal share, and one whose pulls may be lost gets a few. A
stand-in plays out the rest, with a guess in place of each pending reward.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, ceil, log, sqrt

from klucb._core.batch cimport LOWER, Formula, describe, solve_columns
from klucb._core.columns cimport Column, contiguous
from klucb._policies.engines.base cimport LOWER_BOUND, NO_GUESS, Awaited, Engine

cnp.import_array()

# What a drift policy has all but forgotten says no more than having seen nothing.
cdef double FORGOTTEN = 1e-9


cdef void* reserve(Planner self, size_t item_size) except NULL:
    self.buffers.append(np.zeros(self.engine.size * item_size // 8 + 1))
    return cnp.PyArray_DATA(self.buffers[-1])


cdef void top_up(Planner self, double share) noexcept nogil:
    """Raise the arms with no reward to `share` pending, emptiest first."""
    cdef Py_ssize_t arm, i, due = 0
    cdef double height = INFINITY
    for arm in range(self.engine.size):
        if self.arms[arm].count <= FORGOTTEN and self.pending[arm] < share:
            self.unseen[due], due, height = arm, due + 1, min(height, self.pending[arm])
    self.engine.shuffle(self.unseen, due)
    while height < share and self.planned < self.size:
        for i in range(due):
            if self.pending[self.unseen[i]] <= height and self.planned < self.size:
                self.batch[self.planned] = self.unseen[i]
                self.planned += 1
        height += 1


cdef void retry(Planner self, double assigned) noexcept nogil:
    """Give each pull whose number is a square to an arm with more pending pulls than rewards.

    Those pulls may never report, and the arm would otherwise wait on them for ever.
    """
    cdef long long root = <long long>sqrt(assigned), last = <long long>sqrt(assigned + self.size)
    cdef Py_ssize_t arm, overdue = 0
    for arm in range(self.engine.size if root < last else 0):
        if self.pending[arm] > self.arms[arm].count:
            self.unseen[overdue], overdue = arm, overdue + 1
    while overdue and root < last and self.planned < self.size:
        self.batch[self.planned] = self.unseen[root % overdue]
        self.planned, root = self.planned + 1, root + 1


cdef void guess(Planner self, Py_ssize_t size, double t, bint for_all) noexcept nogil:
    """Set the guesses of these first arms in round t: unless `for_all`, only those that are used
    at once. An arm with no reward gets the least."""
    cdef double* means = self.numbers
    cdef double* levels = self.numbers + size
    cdef double floor = INFINITY, least = INFINITY
    cdef Awaited* arm
    cdef Py_ssize_t i, n = 0
    cdef Formula formula
    cdef Column inputs[2]
    for i in range(size):
        arm = &self.arms[i]
        if arm.count > FORGOTTEN:
            arm.guess = min(max(arm.total / arm.count, self.engine.low), self.engine.high)
            floor = min(floor, arm.guess)
            if self.engine.guess == LOWER_BOUND and (for_all or arm.pending):
                means[n], levels[n] = arm.guess, log(max(1.0, t / arm.count)) / arm.count
                self.unseen[n], n = i, n + 1
    # With no bottom, wide intervals would keep the means' differences instead of hiding them.
    if self.engine.family.low > -INFINITY:
        floor = self.engine.low
    inputs[0], inputs[1] = contiguous(means), contiguous(levels)
    describe(&formula, LOWER, self.engine.family, 0, 0)
    solve_columns(&formula, inputs, inputs[0], n)
    for i in range(n):
        self.arms[self.unseen[i]].guess = max(means[i], floor)
    if not self.positional:
        return
    for i in range(size):
        least = min(least, self.arms[i].guess if self.arms[i].count > FORGOTTEN else INFINITY)
    if least == INFINITY:
        least = max(self.engine.low, min(0.0, self.engine.high))
    for i in range(size):
        if self.arms[i].count <= FORGOTTEN:
            self.arms[i].guess = least


@cython.final
cdef class Planner:
    """Plans for an engine, and leaves its totals alone. `build(engine, size)` returns a stand-in.

    One that is `positional` gets every arm, and so there are no equal shares.
    """

    def __init__(self, Engine engine not None, build, bint positional=False):
        self.engine, self.build, self.buffers = engine, build, []
        self.positional = positional or engine.positional
        self.pending = <double*>reserve(self, sizeof(double))
        self.arms = <Awaited*>reserve(self, sizeof(Awaited))
        self.unseen = <cnp.npy_intp*>reserve(self, sizeof(cnp.npy_intp))
        self.numbers = <double*>reserve(self, 2 * sizeof(double))

    cdef int begin(self, cnp.npy_intp* batch, Py_ssize_t n, bint may_build) except -1 nogil:
        """Start on n more pulls. Return False if that needs a new stand-in, and it may not."""
        cdef Py_ssize_t arm, seen = 0
        cdef double waiting = 0, t
        cdef bint done = self.engine.done and not self.searching
        self.batch, self.planned, self.size = batch, 0, n
        for arm in range(self.engine.size):
            waiting += self.pending[arm]
        if n == 1 and not waiting and not self.positional and done == self.engine.done:
            batch[0], self.planned = self.engine.choose(), 1
            return True
        t = self.engine.remembered(self.arms)
        if not self.positional:
            top_up(self, ceil((waiting + n) / self.engine.size))
            retry(self, self.engine.t - 1 + waiting)
        if self.planned == n:
            return True
        for arm in range(self.engine.size):
            if self.positional or self.arms[arm].count > FORGOTTEN:
                self.arms[seen] = self.arms[arm]
                self.arms[seen].arm = arm
                self.arms[seen].pending = 0 if self.engine.guess == NO_GUESS else self.pending[arm]
                seen += 1
        if self.stand_in is None or self.stand_in.size != seen or self.was_done != done:
            if not may_build:
                return False
            with gil:
                self.stand_in, self.was_done = self.build(self.engine, seen), done
        if self.engine.guess != NO_GUESS:
            guess(self, seen, t + waiting + n, self.positional or self.planned + 1 < n)
        waiting += self.planned
        self.stand_in.done = done
        self.stand_in.suppose(self.engine, self.arms, t + waiting, waiting)
        return True

    cdef int go_on(self) except -1 nogil:
        """Plan one more pull, or if all are planned, finish and return False."""
        cdef Py_ssize_t place
        if self.planned == self.size:
            if not self.positional:  # or the arm shown would follow the time of day
                self.engine.shuffle(self.batch, self.size)
            return False
        place = self.stand_in.choose()
        self.batch[self.planned] = self.arms[place].arm
        self.planned += 1
        if self.planned < self.size and self.engine.guess != NO_GUESS:
            self.stand_in.learn(place, self.arms[place].guess)
        return True
