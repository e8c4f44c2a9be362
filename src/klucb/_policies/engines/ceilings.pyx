"""Finding the largest index without solving for every arm.

Each arm keeps a line in a clock that bounds its index until it is next pulled. A tree holds a
line for each run of arms, and the search opens only those that reach the best index so far. A
node also counts the arms that are in its champion's very state, so that a tie among thousands
costs one solve and one descent.
"""

cimport numpy as cnp
from libc.math cimport floor
from libc.stdint cimport INT64_MIN, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from klucb._policies.engines.base cimport Awaited

# So many times in each unit of the clock, the nodes' chords all expire and are drawn again.
cdef double CHORDS = 16


cdef int by_start(const void* first, const void* second) noexcept nogil:
    return 1 if (<const Entry*>first).start > (<const Entry*>second).start else -1


cdef inline Py_ssize_t end_of(CeilingEngine self, int depth, Py_ssize_t start) noexcept nogil:
    return min(start + FAN, self.widths[depth])


cdef inline void gather(Line* bound, double* far, const Line* line, double horizon) noexcept nogil:
    widen(bound, line)
    far[0] = max(far[0], extended(line, horizon))


cdef inline void flatten(Line* bound, double far, double horizon) noexcept nogil:
    """The highest of some lines is convex, so it lies under its chord to their height `far`.

    Otherwise a high, level line and a low, steep one would make one that is high and steep.
    """
    if 0 <= far - bound.value < 0.5 * bound.slope * (horizon - bound.since):
        bound.slope = (far - bound.value) / (horizon - bound.since)
        bound.until = min(bound.until, horizon)


cdef void merge(CeilingEngine self, int depth, Py_ssize_t place) noexcept nogil:
    """Rebuild a node from its children."""
    cdef Node* node = &self.nodes[depth][place]
    cdef const Node* children = self.nodes[depth - 1]
    cdef const Line* lines = self.lines[depth - 1]
    cdef Line whole, others = Line(-INFINITY, 0, self.clock, INFINITY)
    cdef Py_ssize_t i, start = place * FAN, end = end_of(self, depth - 1, start), leader = start
    cdef Py_ssize_t twins = 0
    cdef double highest = -INFINITY, horizon = (floor(CHORDS * self.clock) + 1) / CHORDS
    cdef double far, others_far = -INFINITY, height
    cdef bint twin
    for i in range(start, end):
        height = extended(&lines[i], others.since)
        leader, highest = i if height > highest else leader, max(highest, height)
    for i in range(start, end):
        twin = same_key(&children[i], &children[leader])
        twins += twin * children[i].twins
        gather(&others, &others_far, &children[i].others if twin else &lines[i], horizon)
    whole, far = others, others_far
    gather(&whole, &far, &lines[leader], horizon)  # which serves for its twins too
    flatten(&whole, far, horizon)
    flatten(&others, others_far, horizon)
    node.key[0], node.key[1] = children[leader].key[0], children[leader].key[1]
    node.champion, node.twins, node.others = children[leader].champion, twins, others
    node.dirty = False
    self.lines[depth][place] = whole


cdef void repair(CeilingEngine self, int depth, Py_ssize_t start) noexcept nogil:
    """Bring up to date the changed nodes among these siblings, and all under them."""
    cdef Py_ssize_t place
    for place in range(start, end_of(self, depth, start)):
        if not self.nodes[depth][place].dirty:
            continue
        if depth:
            repair(self, depth - 1, place * FAN)
            merge(self, depth, place)
        else:
            self.exact(place)


cdef void search(CeilingEngine self, int depth, Py_ssize_t start) noexcept nogil:
    """Visit those of these siblings that reach the best index, the highest line first."""
    cdef double heights[FAN]
    cdef Py_ssize_t i, highest = 0, n = end_of(self, depth, start) - start
    heights[0] = -INFINITY
    for i in range(n):
        heights[i] = line_at(&self.lines[depth][start + i], self.clock)
        highest = i if heights[i] > heights[highest] else highest
    if heights[highest] >= self.best:
        self.visit(depth, start + highest, False)
    for i in range(n):
        if heights[i] >= self.best and i != highest:
            self.visit(depth, start + i, False)


cdef inline void record(
    CeilingEngine self, int depth, Py_ssize_t place, double index
) noexcept nogil:
    cdef Entry entry = Entry(depth, place, place << (4 * depth))  # FAN = 2^4
    if not self.leader_count:
        self.found_first = entry
    if index > self.best:
        self.best, self.leader_count = index, 0
    if index == self.best:
        self.leaders[self.leader_count] = entry
        self.leader_count += 1


cdef Py_ssize_t pick(CeilingEngine self) noexcept nogil:
    """Break the tie among the twins of the recorded nodes."""
    cdef Py_ssize_t i, rank, place
    cdef const Node* node
    cdef int depth
    cdef bint ascending = True
    self.tied = 0
    for i in range(self.leader_count):
        ascending = ascending and (i == 0 or self.leaders[i - 1].start < self.leaders[i].start)
        self.tied += self.nodes[self.leaders[i].depth][self.leaders[i].place].twins
    if not ascending:
        qsort(self.leaders, self.leader_count, sizeof(Entry), by_start)
    rank = self.break_tie(self.tied)
    i = 0
    while True:
        depth, place = self.leaders[i].depth, self.leaders[i].place
        node = &self.nodes[depth][place]
        if rank < node.twins:
            break
        rank -= node.twins
        i += 1
    while depth:
        depth -= 1
        place *= FAN
        while not (same_key(&self.nodes[depth][place], node) and
                   rank < self.nodes[depth][place].twins):
            if same_key(&self.nodes[depth][place], node):
                rank -= self.nodes[depth][place].twins
            place += 1
    return place


cdef inline Py_ssize_t best_arm(CeilingEngine self) noexcept nogil:
    """Search lines that are up to date."""
    cdef Py_ssize_t place
    cdef int depth
    while True:
        self.best, self.leader_count = -INFINITY, 0
        search(self, self.top, 0)
        if self.histograms is None or not self.sharpen():
            break
        repair(self, self.top, 0)
    # `visit` left the highest lines for the winner's pull to rebuild. If that is elsewhere they are
    # loose, and would mislead every later search and leap.
    for depth in range(self.found_first.depth + 1, self.top + 1):
        place = self.found_first.start >> (4 * depth)
        if place != self.leaders[0].start >> (4 * depth):
            merge(self, depth, place)
    return pick(self)


cdef inline int64_t ordinal(double value) noexcept nogil:
    """An integer in the same order as the doubles."""
    cdef int64_t bits = 0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ <int64_t>(<uint64_t>(bits >> 63) >> 1)


cdef Py_ssize_t clear_leader(CeilingEngine self) noexcept nogil:
    """With no tree above the arms: one that leads by more than its line's slack, or -1."""
    cdef const Line* lines = self.lines[0]
    cdef double clock = self.clock
    cdef int64_t highest = INT64_MIN, second = INT64_MIN, height
    cdef Py_ssize_t arm, leader
    # Each height carries its arm in its low bits, so that integer maxima do it all, unbranched.
    for arm in range(self.size):
        height = ordinal(line_at(&lines[arm], clock)) & -FAN | arm
        second = max(second, min(height, highest))
        highest = max(highest, height)
    leader = highest & (FAN - 1)
    if self.size == 1 or ordinal(self.least_index(leader)) <= second | (FAN - 1):
        return -1
    self.tied, self.runner_up = 1, second & (FAN - 1)
    return leader


cdef class CeilingEngine(Engine):
    """Subclasses give `solve`, and a `prepare` that sets the clock."""

    def __init__(self, *arguments):
        cdef Py_ssize_t arm, width
        Engine.__init__(self, *arguments)
        width = self.size
        while True:
            self.widths[self.top] = width
            self.lines[self.top] = <Line*>self.allocate(width, sizeof(Line))
            self.nodes[self.top] = <Node*>self.allocate(width, sizeof(Node))
            if width <= FAN:
                break
            width = (width + FAN - 1) // FAN
            self.top += 1
        self.leaders = <Entry*>self.allocate(self.size, sizeof(Entry))
        for arm in range(self.size):
            self.nodes[0][arm].champion, self.nodes[0][arm].twins = arm, 1
            self.nodes[0][arm].others = constant(-INFINITY)
            self.touch(arm)

    cdef double solve(self, Py_ssize_t arm, Line* line) noexcept nogil:
        """Return the arm's index, and set its line and its key. It is never NaN, and `rank_top`
        needs it to be over -inf."""
        line[0] = constant(INFINITY)
        return INFINITY

    cdef double least_index(self, Py_ssize_t arm) noexcept nogil:
        """A lower bound on an unchanged arm's index now."""
        return -INFINITY

    cdef bint sharpen(self) noexcept nogil:
        """If `solve` has given a recorded leader only an upper bound, which leaves the choice in
        doubt, solve for it exactly and say so."""
        return False

    cdef void touch(self, Py_ssize_t arm) noexcept nogil:
        cdef int depth
        self.changed = arm if self.changed == NONE or self.changed == arm else SEVERAL
        for depth in range(self.top + 1):
            self.nodes[depth][arm].dirty = True
            arm = <size_t>arm // FAN

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        Engine.absorb(self, arm, total, pulls)
        self.touch(arm)

    cdef double exact(self, Py_ssize_t arm) noexcept nogil:
        """The arm's index, solved for at most once in a round."""
        cdef Node* node = &self.nodes[0][arm]
        if node.dirty or node.solved != self.t:
            node.index = self.solve(arm, &self.lines[0][arm])
            node.solved, node.dirty = self.t, False
        return node.index

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        if not self.nodes[0][arm].dirty and line_at(&self.lines[0][arm], self.clock) < to_beat:
            return -INFINITY
        return self.exact(arm)

    cdef void visit(self, int depth, Py_ssize_t place, bint tighten) noexcept nogil:
        """Record the arms under a node that reach the best index, and tighten its line."""
        cdef Node* node = &self.nodes[depth][place]
        cdef Line* line = &self.lines[depth][place]
        cdef double index, before = self.best
        if not depth:
            record(self, 0, place, self.exact(place))
            return
        node.solved = self.t
        if node.twins > 1:
            index = self.exact(node.champion)
            if line_at(&node.others, self.clock) < index:
                line[0] = Line(-INFINITY, 0, self.clock, INFINITY)
                widen(line, &self.lines[0][node.champion])
                widen(line, &node.others)
                record(self, depth, place, index)
                return
        search(self, depth - 1, place * FAN)
        if tighten or self.best == before:  # the node of the arm that is pulled will be rebuilt
            merge(self, depth, place)

    cdef int catch_up(self) except -1 nogil:
        """Set the clock, and give each arm that has changed a new line."""
        self.prepare()
        if self.top or self.changed == SEVERAL:
            repair(self, self.top, 0)
        elif self.changed != NONE:
            self.exact(self.changed)
        self.changed = self.runner_up = NONE
        return 0

    cdef Py_ssize_t any_best(self, double least) noexcept nogil:
        """An arm with the largest index if that is at least so much, or else NONE."""
        CeilingEngine.catch_up(self)
        self.best, self.leader_count = least, 0
        search(self, self.top, 0)
        if not self.leader_count:
            return NONE
        return self.nodes[self.leaders[0].depth][self.leaders[0].place].champion

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef Py_ssize_t arm = self.holder
        cdef double pulls = self.t - self.held_from
        if self.changed == arm and 0 < pulls <= self.held.window:
            if self.sums[arm] > self.held.base + self.held.slope * pulls:
                return arm
        CeilingEngine.catch_up(self)
        arm = -1 if self.top else clear_leader(self)
        if arm < 0:
            arm = best_arm(self)
        if (self.dear or self.histograms is not None) and not self.tie_key:  # or a run leaps for it
            self.holder, self.held_from = arm, self.t
            if not self.certify(arm, self.family.low, &self.held):
                self.held.window = 0
        return arm

    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil:
        cdef Py_ssize_t arm, rank
        if k > FAN + self.size // 64:  # each search may have to count a tie among all the arms
            return Engine.rank_top(self, slate, k)
        self.prepare()
        for rank in range(k):
            repair(self, self.top, 0)
            arm = slate[rank] = best_arm(self)
            # Hide it from the next search, under a key that no arm has.
            self.touch(arm)
            self.nodes[0][arm].dirty = False
            self.nodes[0][arm].key[1] = -1
            self.nodes[0][arm].twins = 0
            self.lines[0][arm] = constant(-INFINITY)
        for rank in range(k):
            self.nodes[0][slate[rank]].twins = 1
            self.touch(slate[rank])
        return 0

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        self.held.window = 0  # the round may have moved by more or less than the holder's count
        if t < self.t:  # a line holds only for later clocks
            self.clock = self.prepared = 0
            for arm in range(self.size):
                self.touch(arm)
        return Engine.suppose(self, original, arms, t, pending)

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        Engine.set_totals(self, sums, counts, t)
        for arm in range(self.size):
            self.touch(arm)
