"""A run's rewards on their way to its engine: late, in batches, or several in a round."""

import numpy as np

cimport cython
cimport numpy as cnp

cnp.import_array()


@cython.final
cdef class Feedback:
    """In each round: `catch_up` until there is nothing to do, `choose`, and `hold` each reward."""

    def __init__(self, Engine engine not None, Planner planner, delay, batch, plays, horizon):
        self.engine, self.planner = engine, planner
        self.delay, self.batch, self.plays, self.horizon = delay, batch, plays, horizon
        self.capacity = min(delay + batch, horizon) * plays
        self.buffers = (
            np.empty(self.capacity, np.intp),
            np.empty(self.capacity),
            np.empty(0 if planner is None else min(batch, horizon), np.intp),
        )
        self.arms = <cnp.npy_intp*>cnp.PyArray_DATA(self.buffers[0])
        self.rewards = <double*>cnp.PyArray_DATA(self.buffers[1])
        self.assigned = <cnp.npy_intp*>cnp.PyArray_DATA(self.buffers[2])
        self.pending = NULL if planner is None else planner.pending
        self.place = batch

    cdef int catch_up(self, int64_t played) except -1 nogil:
        """Do a little of what comes before the next round, or return False if nothing does."""
        if self.planning:
            self.planning = self.planner.go_on()
            return True
        if self.place < self.batch:
            return False
        if self.delivered >= played - self.delay:
            self.place, self.planning = 0, self.planner is not None
            if self.planning:
                self.planner.begin(self.assigned, min(self.batch, self.horizon - played), True)
            return self.planning
        for _ in range(self.plays):
            self.engine.learn(self.arms[self.oldest], self.rewards[self.oldest])
            if self.planner is not None:
                self.pending[self.arms[self.oldest]] -= 1
            self.oldest = self.oldest + 1 if self.oldest + 1 < self.capacity else 0
        self.delivered += 1
        return True

    cdef const cnp.npy_intp* choose(self) except NULL nogil:
        """Return the round's arms."""
        cdef cnp.npy_intp* slate = self.arms + self.newest
        if self.planner is not None:
            slate[0] = self.assigned[self.place]
            self.pending[slate[0]] += 1
        elif self.plays == 1:
            slate[0] = self.engine.choose()
        else:
            self.engine.rank_top(slate, self.plays)
        self.place += 1
        return slate

    cdef void hold(self, double reward) noexcept nogil:
        """Keep the reward of the next of those arms."""
        self.rewards[self.newest] = reward
        self.newest = self.newest + 1 if self.newest + 1 < self.capacity else 0
