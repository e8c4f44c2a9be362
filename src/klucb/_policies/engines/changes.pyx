"""GLR-klUCB (Besson, Kaufmann, Maillard and Seznec 2022), with the exact test in every round."""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, floor, log, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free

from klucb._core.divergence cimport divergence
from klucb._core.family cimport clamp
from klucb._core.zeros cimport only_zeros
from klucb._policies.engines.hulls cimport Side, Stretch, best_split, extend, make_room
from klucb._policies.engines.drift cimport RecentEngine
from klucb._policies.engines.base cimport Awaited, Engine

# Room for the rounding of a ceiling's terms.
cdef double NEARLY = 1 - 1e-6


# An arm since its restart.
cdef struct Watch:
    Py_ssize_t position  # among the original's arms, if this engine stands in for one
    double start  # the rounds that had been played by then
    double total
    double ceiling  # the statistic is at most this
    double bar  # and the threshold at least this
    Side sides[2]  # rising, and falling


@cython.final
cdef class ChangeEngine(RecentEngine):
    """One that is not `watchful` never restarts, so that guessed rewards cannot make it."""

    cdef readonly list changes
    cdef Watch* watches
    cdef double horizon, exploration
    cdef bint local, watchful
    cdef int64_t period  # of the forced pulls, or 0 if there are none
    cdef int64_t phase  # this round's number, modulo the period
    cdef Py_ssize_t further  # the pulls after the first, while it ranks a slate
    cdef bint forcing  # one of those pulls is some arm's forced turn
    cdef double earliest  # of the arms' starts

    def __init__(self, size, family, bit_generator, first, horizon, local, exploration, watchful):
        RecentEngine.__init__(self, size, family, bit_generator, first)
        self.horizon, self.local, self.exploration = horizon, local, exploration
        self.watchful, self.changes = watchful, []
        self.watches = <Watch*>calloc(size, sizeof(Watch))
        if self.watches == NULL:
            raise MemoryError(f"no memory to watch {size} arms for changes")
        for arm in range(self.size):
            self.watches[arm].position = arm
        self.set_period()

    def __dealloc__(self):
        for arm in range(self.size if self.watches else 0):
            free(self.watches[arm].sides[0].stretches)
            free(self.watches[arm].sides[1].stretches)
        free(self.watches)

    cdef int set_period(self) except -1:
        cdef double episodes = len(self.changes) + 1
        cdef double share = sqrt(episodes * self.size * log(self.horizon) / self.horizon)
        share *= self.exploration
        self.period = 0
        if share:  # a shorter period would never reach the last arms
            self.period = <int64_t>min(max(floor(self.size / share), self.size + 1.0), 2.0 ** 62)
        return 0

    cdef int prepare(self) except -1 nogil:
        self.set_clock(self.t - self.earliest)
        self.phase = (<int64_t>self.t - 1) % self.period if self.period else 0
        self.forcing = self.period and (
            0 < self.phase + self.further and self.phase <= self.size
            or self.phase + self.further > self.period
        )
        return 0

    cdef void find_earliest(self) noexcept nogil:
        cdef Py_ssize_t arm
        self.earliest = self.t
        for arm in range(self.size):
            self.earliest = min(self.earliest, self.watches[arm].start)

    cdef double threshold_of(self, Py_ssize_t arm) noexcept nogil:
        cdef double start = self.watches[arm].start
        return self.threshold if start == self.earliest else log(self.t - start)

    cdef Py_ssize_t choose(self) except -1 nogil:
        self.prepare()
        if not 0 < self.phase <= self.watches[self.size - 1].position + 1:
            return RecentEngine.choose(self)
        if self.forcing and self.watches[self.phase - 1].position == self.phase - 1:
            return self.phase - 1
        return self.best_among(NULL, self.size)

    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil:
        """A slate takes the forced turns of all its pulls, or some arms might never get theirs."""
        self.further = k - 1
        try:
            return Engine.rank_top(self, slate, k)
        finally:
            self.further = 0

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        """Only a forced arm scores inf in its round."""
        cdef double index
        cdef int64_t wait = self.watches[arm].position + 1 - self.phase
        if self.period and (wait + self.period if wait < 0 else wait) <= self.further:
            return INFINITY
        index = RecentEngine.score(self, arm, to_beat)
        return min(index, DBL_MAX) if self.forcing else index

    cdef double recent_sum(self, Py_ssize_t arm) noexcept nogil:
        return self.watches[arm].total

    cdef void set_recent(self, Py_ssize_t arm, double total, double count) noexcept nogil:
        self.watches[arm].total, self.weights[arm] = total, count
        self.means[arm] = clamp(&self.family, total / count) if count else 0

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        cdef Watch* watch = &self.watches[arm]
        if self.watchful:
            make_room(&watch.sides[0])
            make_room(&watch.sides[1])
            extend(&watch.sides[0], 1, reward)
            extend(&watch.sides[1], -1, reward)
            # No split's likelihood can rise, and the unsplit one falls by at most this.
            if self.weights[arm]:
                watch.ceiling += divergence(&self.family, reward, self.means[arm])
        self.set_recent(arm, watch.total + reward, self.weights[arm] + 1)
        Engine.learn(self, arm, reward)
        if watch.ceiling > NEARLY * watch.bar and self.has_changed(arm):
            self.restart(arm)
        return 0

    cdef bint has_changed(self, Py_ssize_t arm) noexcept nogil:
        cdef Watch* watch = &self.watches[arm]
        cdef double n = self.weights[arm]
        cdef double first = watch.sides[0].stretches[0].total
        cdef double last = watch.sides[1].stretches[watch.sides[1].size - 1].total
        watch.bar = 1.5 * log(n) + 0.5 * log(self.horizon)
        watch.ceiling = max(
            best_split(&self.family, &watch.sides[0], n),
            best_split(&self.family, &watch.sides[1], n),
        )
        if watch.ceiling > watch.bar:
            return True
        if only_zeros(&self.family, min(first, last)):
            watch.ceiling = INFINITY  # a part that is all zeros has no bound on its likelihood
        return False

    cdef int restart(self, Py_ssize_t changed) except -1 with gil:
        cdef Watch* watch
        cdef Py_ssize_t arm
        self.changes.append(<int64_t>self.t - 1)
        for arm in range(changed if self.local else 0, changed + 1 if self.local else self.size):
            watch = &self.watches[arm]
            watch.start, watch.ceiling, watch.bar = self.t - 1, 0, 0
            watch.sides[0].size = watch.sides[1].size = 0
            self.set_recent(arm, 0, 0)
        self.find_earliest()
        return self.set_period()

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef const Awaited* given
        cdef Py_ssize_t arm
        self.t, self.period = original.t + pending, (<ChangeEngine>original).period
        for arm in range(self.size):
            given = &arms[arm]
            self.watches[arm].position = given.arm
            self.watches[arm].start = (<ChangeEngine>original).watches[given.arm].start
            self.set_recent(
                arm, given.total + given.pending * given.guess, given.count + given.pending
            )
        self.find_earliest()
        return 0

    def export_arm(self, Py_ssize_t arm):
        """Return an arm's start, its total, and each side's counts and totals."""
        cdef Side* side
        sides = []
        for k in range(2):
            side = &self.watches[arm].sides[k]
            sides.append((
                [side.stretches[i].count for i in range(side.size)],
                [side.stretches[i].total for i in range(side.size)],
            ))
        return <int64_t>self.watches[arm].start, self.watches[arm].total, sides

    def import_arms(self, starts, totals, weights, sides):
        """Give unplayed arms their restarts, their recent totals, and for each side, the arm, the
        count and the total of every stretch."""
        cdef Side* side
        cdef Py_ssize_t arm
        for k, columns in enumerate(sides):
            for arm, count, part in zip(*(column.tolist() for column in columns)):
                side = &self.watches[arm].sides[<int>k]
                make_room(side)
                side.stretches[side.size] = Stretch(count, part, 0)
                side.size += 1
        for arm in range(self.size):
            self.watches[arm].start, self.watches[arm].ceiling = starts[arm], INFINITY
            self.set_recent(arm, totals[arm], weights[arm])
        self.find_earliest()

    def import_changes(self, changes):
        """Take these for the rounds in which it has restarted."""
        self.changes = list(changes)
        self.set_period()
