"""KL-UCB on recent rewards only. The base class's totals still cover every round.

The discount and the window are those of Garivier and Moulines 2011, with KL-UCB's index.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, log
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memset

from klucb._policies.engines.base cimport Awaited, Engine
from klucb._policies.engines.index cimport index_error
from klucb._policies.engines.solved cimport ceiling, index_over
from klucb._core.family cimport Family, clamp, variance_near

cnp.import_array()

# A discounted count below this is 0: its index is long since the top of the range, and
# subnormal arithmetic is slow.
cdef double NEGLIGIBLE = 1e-300


cdef inline bint is_over(RecentEngine engine, Py_ssize_t arm, double z) noexcept nogil:
    """Whether an index is surely over z. As 1 / V is convex, its chord bounds d(p, z)."""
    cdef const Family* family = &engine.family
    cdef double mean = engine.means[arm], near = variance_near(family, mean, 0), far, gap
    z += index_error(family, mean, z)
    far, gap = variance_near(family, z, 0), z - mean
    if gap < 0:
        return True
    return 1e-100 < min(near, far) and max(near, far) < 1e100 and gap > 1e-100 and (
        engine.weights[arm] * (gap * gap * (far + 2 * near))
        < 5.999999 * engine.threshold_of(arm) * near * far
    )


cdef class RecentEngine(Engine):
    """Keeps means, not sums: a mean survives any discount unchanged."""

    def __init__(self, size, *arguments):
        Engine.__init__(self, size, *arguments)
        self.recent_means, self.recent_counts = np.zeros(size), np.zeros(size)
        self.means = <double*>cnp.PyArray_DATA(self.recent_means)
        self.weights = <double*>cnp.PyArray_DATA(self.recent_counts)
        self.solved, self.latest.mean = <Solved*>self.allocate(size, sizeof(Solved)), NAN
        for arm in range(self.size):
            self.solved[arm].mean = NAN

    cdef void set_clock(self, double clock) noexcept nogil:
        if clock != self.clock:
            self.clock, self.threshold = clock, log(clock)

    cdef double threshold_of(self, Py_ssize_t arm) noexcept nogil:
        return self.threshold

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        if self.weights[arm] == 0:
            return INFINITY
        return index_over(
            &self.family, &self.solved[arm], &self.latest, self.means[arm],
            self.threshold_of(arm) / self.weights[arm], to_beat,
        )

    cdef Py_ssize_t choose(self) except -1 nogil:
        """Most often the leader is over every other ceiling, and nothing need be solved for."""
        cdef double* scores = self.scores
        cdef double best = -INFINITY, level
        cdef Py_ssize_t arm, leader = self.leader, nearest = leader, tied = 0
        self.prepare()
        for arm in range(self.size):  # with no weight, the level is inf or NaN, and this is inf
            level = self.threshold / self.weights[arm]
            scores[arm] = ceiling(&self.solved[arm], self.means[arm], level)
        scores[leader] = -INFINITY
        for arm in range(self.size):
            if scores[arm] > best:
                if scores[arm] == INFINITY:
                    scores[arm] = RecentEngine.score(self, arm, -INFINITY)
                best, nearest = max(best, scores[arm]), arm if scores[arm] > best else nearest
        if is_over(self, leader, best):
            return leader
        scores[leader] = RecentEngine.score(self, leader, -INFINITY)
        if scores[leader] > best:
            return leader
        best = max(scores[leader], RecentEngine.score(self, nearest, scores[leader]))
        for arm in range(self.size):
            if scores[arm] >= best:
                scores[arm] = RecentEngine.score(self, arm, best)
                if scores[arm] > best:
                    best, tied = scores[arm], 0
                if scores[arm] == best:
                    leader, tied = leader if tied else arm, tied + 1
        self.leader = Engine.pick(self, NULL, self.size, leader, tied)
        return self.leader

    cdef double recent_sum(self, Py_ssize_t arm) noexcept nogil:
        return self.means[arm] * self.weights[arm]

    cdef double remembered(self, Awaited* arms) noexcept nogil:
        cdef double rounds = 0
        cdef Py_ssize_t arm
        for arm in range(self.size):
            arms[arm].total, arms[arm].count = self.recent_sum(arm), self.weights[arm]
            rounds += self.weights[arm]
        return rounds + 1

    def recent_sums(self):
        """Return each arm's total of the rewards that it remembers."""
        return np.array([self.recent_sum(arm) for arm in range(self.size)])


cdef class DiscountedEngine(RecentEngine):
    cdef double discount

    def __init__(self, size, family, bit_generator, first, discount):
        RecentEngine.__init__(self, size, family, bit_generator, first)
        self.discount = discount

    cdef int prepare(self) except -1 nogil:
        cdef double total = 0
        cdef Py_ssize_t arm
        for arm in range(self.size):
            total += self.weights[arm]
        self.set_clock(max(total, 1.0))
        return 0

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        cdef Py_ssize_t other
        cdef double total
        for other in range(self.size):
            self.weights[other] *= self.discount
            if self.weights[other] < NEGLIGIBLE:
                self.weights[other] = 0
        total = self.means[arm] * self.weights[arm] + reward
        self.weights[arm] += 1
        self.means[arm] = clamp(&self.family, total / self.weights[arm])
        return Engine.learn(self, arm, reward)


cdef struct Slot:
    Py_ssize_t arm
    double reward
    double later  # in the last lap, its arm's sum over the slots after it


cdef class WindowEngine(RecentEngine):
    """Round r's arm and reward lie in slot (r - 1) % window; an arm of -1 was removed.

    Subtracting a departing reward would leave its rounding behind. Instead each lap begins by
    summing the slots backwards, so an arm's sum is what remains of the last lap plus this one's.
    """

    cdef Py_ssize_t window
    cdef Slot* slots
    cdef Py_ssize_t room  # the slots so far, which grow to a window of them
    cdef double* last_lap
    cdef double* this_lap

    def __init__(self, size, family, bit_generator, first, window):
        RecentEngine.__init__(self, size, family, bit_generator, first)
        self.window = window
        self.last_lap = <double*>self.allocate(size, sizeof(double))
        self.this_lap = <double*>self.allocate(size, sizeof(double))

    def __dealloc__(self):
        free(self.slots)

    cdef int make_room(self, double rounds) except -1 nogil:
        """Allow for so many rounds in all."""
        cdef Py_ssize_t room
        cdef void* wider
        if self.room >= rounds or self.room == self.window:
            return 0
        room = <Py_ssize_t>min(2 * rounds, <double>self.window)
        wider = realloc(self.slots, room * sizeof(Slot))
        if wider == NULL:
            with gil:
                raise MemoryError(f"no memory for {room} rounds of the window")
        memset(<Slot*>wider + self.room, 0, (room - self.room) * sizeof(Slot))
        self.slots, self.room = <Slot*>wider, room
        return 0

    cdef int prepare(self) except -1 nogil:
        self.set_clock(min(self.t, <double>self.window))
        return 0

    cdef Py_ssize_t next_slot(self) noexcept nogil:
        return <Py_ssize_t>((<int64_t>self.t - 1) % self.window)

    cdef double recent_sum(self, Py_ssize_t arm) noexcept nogil:
        return self.last_lap[arm] + self.this_lap[arm]

    cdef void average(self, Py_ssize_t arm) noexcept nogil:
        cdef double total = WindowEngine.recent_sum(self, arm)
        self.means[arm] = clamp(&self.family, total / self.weights[arm]) if self.weights[arm] else 0

    cdef void resum(self) noexcept nogil:
        cdef Py_ssize_t slot, arm, boundary = self.next_slot()
        for arm in range(self.size):
            self.last_lap[arm] = self.this_lap[arm] = self.weights[arm] = 0
        for slot in range(self.window - 1 if self.t > self.window else -1, boundary - 1, -1):
            arm = self.slots[slot].arm
            if arm >= 0:
                self.slots[slot].later = self.last_lap[arm]
                self.last_lap[arm] += self.slots[slot].reward
                self.weights[arm] += 1
        for slot in range(boundary):
            arm = self.slots[slot].arm
            if arm >= 0:
                self.this_lap[arm] += self.slots[slot].reward
                self.weights[arm] += 1
        for arm in range(self.size):
            self.average(arm)

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        cdef Py_ssize_t slot = self.next_slot(), departing
        self.make_room(self.t)
        departing = self.slots[slot].arm
        if self.t > self.window and departing >= 0:
            self.last_lap[departing] = self.slots[slot].later
            self.weights[departing] -= 1
            self.average(departing)
        self.slots[slot] = Slot(arm, reward, 0)
        self.this_lap[arm] += reward
        self.weights[arm] += 1
        self.average(arm)
        Engine.learn(self, arm, reward)
        if slot == self.window - 1:
            self.resum()
        return 0

    def rounds(self):
        """Return the numbers, from 0, of the rounds in the window."""
        return range(max(0, <int64_t>self.t - 1 - self.window), <int64_t>self.t - 1)

    def export_window(self):
        """Return the arms and the rewards of those rounds."""
        cdef int64_t number
        self.make_room(self.t - 1)
        arms, rewards = [], []
        for number in self.rounds():
            arms.append(self.slots[number % self.window].arm)
            rewards.append(self.slots[number % self.window].reward)
        return arms, rewards

    def import_window(self, arms, rewards):
        """Give an engine that has just got its totals what `export_window` returned."""
        cdef int64_t number
        self.make_room(self.t - 1)
        for number, arm, reward in zip(self.rounds(), arms, rewards, strict=True):
            self.slots[number % self.window] = Slot(int(arm), reward, 0)
        self.resum()
