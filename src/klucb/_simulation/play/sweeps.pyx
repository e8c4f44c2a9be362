"""KL-UCB's exact state in a later round, without the changes of lead that come before it.

A *sweep* pulls every arm down to one level. A *block* carries one arm on, and sweeps its rivals
only at the dips of its path. docs/leaping.md proves that each ends in the policy's own state. Any
attempt may fail, and then changes nothing. So the choice of an attempt is only a matter of speed.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, isnan, log, rint
from libc.string cimport memcpy

from klucb._core.family cimport FORM_INVALID, FORM_UNIT, Family, rescaled, variance_near
from klucb._core.threshold cimport Threshold
from klucb._simulation.rewards.barriers cimport DEEPEST, FIRST, Goal, Search
from klucb._simulation.rewards.paths cimport totals_of
from klucb._simulation.play.levels cimport (
    ROOM, TABLED, Level, Logs, Tangent, clock_at, cost, index_of, is_above, is_below, pull_down,
    room_at, search_race, set_level, threshold_of, totals_at,
)

cnp.import_array()

cdef Logs LOGS
cdef Py_ssize_t x
for x in range(1, TABLED):
    LOGS.log_x[x] = log(x)
    LOGS.x_log_x[x] = x * LOGS.log_x[x]


cdef enum:
    MOST_STALLS = 8


cdef enum Outcome:
    SETTLED
    OVERSHOT
    UNSURE


cdef void* allocate(Sweeper self, Py_ssize_t items, size_t item_size) except NULL:
    cdef cnp.npy_intp size = items * item_size // 8 + 1
    self.buffers.append(cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, False))
    return cnp.PyArray_DATA(self.buffers[-1])


cdef inline Point* state(Sweeper self, Py_ssize_t number) noexcept nogil:
    return self.states + number * self.active


cdef inline int64_t most_pulls(Sweeper self, Path* arm) noexcept nogil:
    return arm.before.pulls + self.source.length


cdef inline void swap(Sweeper self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    self.arms[i], self.arms[j] = self.arms[j], self.arms[i]


cdef inline void commit(Sweeper self, Path* arm, Point totals) noexcept nogil:
    cdef int64_t more = totals.pulls - totals_of(arm).pulls, position = arm - self.source.paths
    if more:
        arm.played = Point(totals.pulls - arm.before.pulls, totals.wins - arm.before.wins)
        self.engine.absorb(position, self.source.paid(totals), <double>more)
        self.pulls[position] += more
        self.t += more


cdef double top_index(Sweeper self, Py_ssize_t first, double clock) noexcept nogil:
    """About the highest index of the active arms from `first` on."""
    cdef double top = -INFINITY, index
    cdef Point totals, best = Point(0, 0)
    cdef Level level
    cdef bint usable = False
    cdef Py_ssize_t i
    for i in range(first, self.active):
        totals = totals_of(self.arms[i])
        if totals.pulls == best.pulls and totals.wins == best.wins:
            continue
        if not (usable and is_below(&self.rule, &level, totals, clock)):
            index = index_of(&self.rule, totals, clock)
            if index > top:
                top, best, usable = index, totals, set_level(&self.rule, &level, index)
    return top


cdef Outcome sweep(Sweeper self, const Level* level) noexcept nogil:
    """Pull the active arms until all are below the level, unless that would pass the target."""
    cdef Point* points = self.states
    cdef int64_t t = self.t, earlier = 0, pulls
    cdef double clock
    cdef Path* arm
    cdef Py_ssize_t i
    for i in range(self.active):
        points[i] = totals_of(self.arms[i])
    while t > earlier:
        earlier, clock = t, clock_at(&self.rule, t)
        for i in range(self.active):
            if is_below(&self.rule, level, points[i], clock):
                continue
            arm, pulls = self.arms[i], points[i].pulls
            points[i] = pull_down(
                &self.rule, level, arm, points[i], clock,
                min(pulls + self.target - t + 1, most_pulls(self, arm)),
            )
            if points[i].pulls == pulls or self.rule.work > self.most_work:
                return UNSURE
            t += points[i].pulls - pulls
            if t > self.target:
                if 2 * (points[i].pulls - totals_of(arm).pulls) > t - self.t:
                    self.runner = arm
                return OVERSHOT
    for i in range(self.active):
        commit(self, self.arms[i], points[i])
    return SETTLED


cdef bint sweep_to(Sweeper self, double z) noexcept nogil:
    """Say whether a sweep played any round, or showed that some arm plays none of those left."""
    cdef int64_t t = self.t, active = self.active
    cdef double clock
    cdef Level level
    cdef Py_ssize_t i
    cdef Outcome outcome = sweep(self, &level) if set_level(&self.rule, &level, z) else UNSURE
    if outcome == SETTLED:
        self.level = z if self.t > t else NAN
        self.aim = 0.9 if 3 * (self.t - t) > self.target - t else min(2 * self.aim, 1e6)
    elif outcome == OVERSHOT:
        self.floor, self.aim, clock = z, 0.5 * self.aim, clock_at(&self.rule, self.target)
        for i in range(self.active - 1, -1, -1):
            if is_below(&self.rule, &level, totals_of(self.arms[i]), clock):
                self.active -= 1
                swap(self, i, self.active)
    else:
        self.aim *= 0.7
    return self.t > t or self.active < active


cdef double next_level(Sweeper self) noexcept nogil:
    """A level that would take the share `aim` of the rounds left, if no mean moved."""
    cdef double clock = clock_at(&self.rule, self.t), rate = 0, deficit, step, alpha
    cdef Point totals
    cdef Py_ssize_t i
    if isnan(self.level):
        self.level = top_index(self, 0, clock)
    alpha = 1.5 if self.rule.settings.quota else self.rule.settings.alpha
    for i in range(self.active):
        totals = totals_of(self.arms[i])
        deficit = totals.pulls * max(totals.pulls * self.level - totals.wins, 0.0)
        if alpha:
            deficit /= max(threshold_of(&self.rule, totals.pulls, clock), 0.0) + alpha
        rate += deficit
    step = self.aim * (self.target - self.t) * variance_near(&self.rule.family, self.level, 0)
    step *= (1 if alpha else max(clock - 1, 1.0)) / rate
    step /= 1 + step / self.level  # the rate grows as the level falls
    step = min(step, 0.5 * (self.level - self.floor)) if rate else 0.5 * (self.level - self.floor)
    return self.level - max(step, 4 * room_at(&self.rule, self.level))


# A block's leader is active arm 0. Its rivals are swept at each of these points of its path.
cdef struct Block:
    Point dips[MOST_DIPS + 1]  # from 1 on, in order
    int64_t rounds[MOST_DIPS + 1]  # the round less the leader's pulls, at the start and each dip
    Py_ssize_t count
    int64_t start  # the leader's pulls
    int64_t length  # the most that it will add
    int64_t spare  # rounds that are kept for the rivals, until their first sweep
    int misses  # dips that could not be settled
    int64_t most  # pulls that a rival may have
    bint one_clock  # a rival that is ahead of the idle leader stays ahead
    double anchor  # a level near the rivals' indices


cdef int64_t sweep_rivals(
    Sweeper self, Block* block, Point* points, Point dip, int64_t round, int64_t own_round
) noexcept nogil:
    """Pull the rivals down to the leader's index at a dip, and return the new `round`, or -1.

    The leader's clock is that of `own_round`, or if that is 0, the rivals' own.
    """
    cdef int64_t earlier = 0, pulls, most
    cdef double clock, z
    cdef Level level
    cdef Py_ssize_t i
    while round > earlier:
        clock = clock_at(&self.rule, dip.pulls + (0 if self.rule.by_mean else round))
        if not (earlier and own_round):
            z = clock_at(&self.rule, dip.pulls + own_round) if own_round else clock
            z = index_of(&self.rule, dip, -INFINITY if self.rule.by_mean else z + self.rule.doubt)
            if not set_level(&self.rule, &level, z + room_at(&self.rule, z)):
                return -1
            block.anchor = level.z
        earlier = round
        for i in range(1, self.active):
            if not is_above(&self.rule, &level, points[i], clock):
                continue
            pulls = points[i].pulls
            most = pulls + self.target - block.start - round + 1
            most = min(most, block.most, most_pulls(self, self.arms[i]))
            points[i] = pull_down(&self.rule, &level, self.arms[i], points[i], clock, most)
            if points[i].pulls >= most or self.rule.work > self.most_work:
                return -1
            round += points[i].pulls - pulls
        if self.rule.by_mean or self.rule.settings.quota:  # no clock has moved
            break
    return round


cdef Point find_dip(Sweeper self, const Block* block, int64_t end, Goal goal) noexcept nogil:
    """Return where, before `end` pulls, the leader may not be ahead of its rivals' last state."""
    cdef Race* race = &self.race
    cdef Rule* rule = &self.rule
    cdef const Point* points = state(self, block.count)
    cdef int64_t round = 0 if rule.by_mean else block.rounds[block.count]
    cdef double early = clock_at(rule, block.start + round), late = clock_at(rule, end + round)
    cdef double z = block.anchor, spread = variance_near(&rule.family, z, 0), deficit, lowest = 0
    cdef Tangent* tangent
    cdef Search search
    cdef Py_ssize_t i
    race.before, race.least, race.rivals = self.arms[0].before, 0, 0
    race.own_round, race.rivals_round = round if block.one_clock else block.rounds[0], round
    for i in range(1, self.active):
        deficit = points[i].pulls * z - points[i].wins
        if not (deficit > 1e-6 * points[i].wins and spread > 0):
            race.least = max(race.least, index_of(rule, points[i], late + rule.doubt))
            continue
        # An index is concave in its threshold. This is the tangent where it reaches the anchor.
        race.least = max(race.least, <double>points[i].wins / points[i].pulls)
        tangent = &race.tangents[race.rivals]
        tangent.slope = spread / deficit
        tangent.value = z + tangent.slope * (
            threshold_of(rule, points[i].pulls, 0) + rule.doubt
            - cost(rule, points[i].pulls, points[i].wins, z)
        )
        lowest = max(lowest, tangent.value + tangent.slope * early)
        race.rivals += tangent.value + tangent.slope * late >= lowest
        rule.work += 3
    search.path, search.goal = self.arms[0], goal
    search.first, search.last = block.start, end - 1
    return search_race(race, &search)


cdef bint is_reached(Sweeper self, Block* block) noexcept nogil:
    """Whether the same dips give the rivals as many pulls with the leader's clock at its latest."""
    cdef Point* points = state(self, MOST_DIPS + 1)
    cdef int64_t round = block.rounds[0], last = block.rounds[block.count]
    cdef Py_ssize_t i
    memcpy(points, self.states, self.active * sizeof(Point))
    for i in range(1, block.count + 1):
        round = sweep_rivals(self, block, points, block.dips[i], round, last)
        if round < 0:
            return False
    for i in range(1, self.active):
        if points[i].pulls != state(self, block.count)[i].pulls:
            return False
    return True


cdef void shorten(Block* block, int64_t length) noexcept nogil:
    block.length = length
    while block.count and block.dips[block.count].pulls >= block.start + length:
        block.count -= 1


cdef void add_dip(Sweeper self, Block* block, Point dip) noexcept nogil:
    """Sweep the rivals at a dip, and again at the later ones; or else shorten the block."""
    cdef Py_ssize_t i, place = block.count + 1, count = block.count + 1
    cdef int64_t round, length
    while place > 1 and block.dips[place - 1].pulls >= dip.pulls:
        place -= 1
    if count > MOST_DIPS or (place < count and block.dips[place].pulls == dip.pulls):
        shorten(block, dip.pulls - block.start)  # no sweep settles it
        return
    for i in range(count, place, -1):
        block.dips[i] = block.dips[i - 1]
    block.dips[place], block.count = dip, place - 1
    for i in range(place, count + 1):
        memcpy(state(self, i), state(self, i - 1), self.active * sizeof(Point))
        round = sweep_rivals(
            self, block, state(self, i), block.dips[i], block.rounds[i - 1],
            0 if block.one_clock else block.rounds[0],
        )
        if round < 0 or block.dips[i].pulls + round >= self.target:  # their pulls do not fit
            length, block.misses = block.dips[i].pulls - block.start, block.misses + (round < 0)
            round = 0 if round < 0 else self.target - round - 1 - block.start
            shorten(block, min(length, max((length + 1) // 2, round)))
            return
        block.count, block.rounds[i], block.spare = i, round, 0


cdef void start_block(Sweeper self, Block* block, int64_t second) noexcept nogil:
    cdef const Threshold* settings = &self.rule.settings
    cdef int64_t start = totals_of(self.arms[0]).pulls, left = self.target - self.t
    cdef Py_ssize_t i
    for i in range(self.active):
        self.states[i] = totals_of(self.arms[i])
    block.start, block.count, block.misses, block.rounds[0] = start, 0, 0, self.t - start
    block.length = min(self.reach + 16, start, most_pulls(self, self.arms[0]) - start)
    block.spare = <int64_t>min(self.appetite * min(block.length, left) / start, 0.5 * left)
    block.one_clock, block.most = settings.quota > 0, self.target
    if self.rule.by_mean or (
        not (settings.quota or settings.alpha) and settings.c <= 10 and second < 0.8 * start
    ):
        block.one_clock, block.most = True, <int64_t>(0.9 * start)
    block.anchor = self.level
    if isnan(self.level):
        block.anchor = top_index(self, 1, clock_at(&self.rule, self.t))


cdef int64_t block_end(Sweeper self, Block* block) noexcept nogil:
    """Return the leader's pulls at which its rivals are in their last state, or else 0."""
    cdef int64_t round, end
    cdef Point dip
    for _ in range(3 * MOST_DIPS):
        round = block.rounds[block.count]
        end = min(block.start + block.length, self.target - round - block.spare)
        if end <= block.start:
            return 0
        if block.misses >= 2 and not block.count:  # settle for getting to the first dip
            dip = find_dip(self, block, end, FIRST)
            return end if dip.pulls < 0 else dip.pulls
        dip = find_dip(self, block, end, DEEPEST)
        if dip.pulls >= 0:
            add_dip(self, block, dip)
        elif block.one_clock or round == block.rounds[0] or is_reached(self, block):
            return end
        else:
            shorten(block, (block.dips[block.count].pulls - block.start + 1) // 2)
            self.reach, block.misses = block.length // 2, block.misses + (block.length < 64)
    self.reach = block.length // 4
    return 0


cdef bint run_block(Sweeper self, int64_t second) noexcept nogil:
    """Carry the leader on, whose rivals have at most `second` pulls. Say whether it moved."""
    cdef Block block
    cdef Py_ssize_t i
    start_block(self, &block, second)
    cdef int64_t end = block_end(self, &block), more = block.rounds[block.count] - block.rounds[0]
    if end <= block.start:
        return False
    for i in range(1, self.active):
        commit(self, self.arms[i], state(self, block.count)[i])
    commit(self, self.arms[0], totals_at(self.arms[0], end))
    self.appetite = <double>more * block.start / (end - 0.99 * block.start)
    self.level, self.reach = block.anchor, min((2 if more else 8) * block.length, block.start)
    self.stalls = 0 if more else 2  # if no rival moved, the same arm may well run on
    return True


cdef int64_t choose_leader(Sweeper self) noexcept nogil:
    """Put first an arm that is worth a block, and return its rivals' most pulls; or return 0."""
    cdef Py_ssize_t i, leader = 0, runner = -1
    cdef int64_t first = 0, second = 0, pulls
    for i in range(self.active):
        pulls = totals_of(self.arms[i]).pulls
        leader, second = i if pulls > first else leader, max(second, min(first, pulls))
        first = max(first, pulls)
        runner = i if self.arms[i] == self.runner else runner
    if first <= 2 * second and self.stalls >= 2 and runner >= 0:
        leader, second = runner, second if runner == leader else first
    elif first <= 2 * second or (self.active > 64 and 2 * first <= self.t):
        return 0
    if totals_of(self.arms[leader]).pulls <= 200:
        return 0
    swap(self, 0, leader)
    return second


cdef bint are_alike(Sweeper self) noexcept nogil:
    cdef Point first = totals_of(self.arms[0]), other
    cdef Py_ssize_t i
    for i in range(1, self.active):
        other = totals_of(self.arms[i])
        if other.pulls != first.pulls or other.wins != first.wins:
            return False
    return True


cdef bint go_on(Sweeper self) noexcept nogil:
    cdef int64_t second, t = self.t, end
    cdef double z
    cdef Path* arm = self.arms[0]
    if self.active == 1:
        end = min(totals_of(arm).pulls + self.target - t, most_pulls(self, arm))
        commit(self, arm, totals_at(arm, end))
        return self.t == self.target
    second = choose_leader(self)
    if second and run_block(self, second):
        return True
    if self.rule.by_mean:
        return False
    if second:  # the leader may be idle for some time, and then its rivals can be swept alone
        z = index_of(&self.rule, totals_of(self.arms[0]), clock_at(&self.rule, self.target) + 1e-6)
        self.stalls = 0 if sweep_to(self, z + 4 * room_at(&self.rule, z)) else self.stalls + 2
        self.level = NAN
        if not self.stalls:
            return True
    if not sweep_to(self, next_level(self)):
        self.stalls += 1
    elif self.t > t:
        self.stalls = 0
    return self.stalls < MOST_STALLS and not (self.stalls >= 2 and are_alike(self))


cdef Point totals_in(Engine engine, PathSource source, Py_ssize_t arm) noexcept nogil:
    """Return the pulls and successes that give an arm's totals, or -1 pulls if none do."""
    cdef double pulls = engine.counts[arm], trials = pulls * source.paths[arm].trials
    cdef double wins = rint((engine.sums[arm] - pulls * source.low) / (source.high - source.low))
    cdef Point totals
    if pulls == rint(pulls) and 0 <= wins <= trials <= 2.0 ** 61:
        totals = Point(<int64_t>pulls, <int64_t>wins)
        if source.paid(totals) == engine.sums[arm]:
            return totals
    return Point(-1, 0)


cdef bint can_sweep(Engine engine, PathSource source) noexcept:
    """Whether the engine's policy suits a sweeper."""
    cdef Family family = rescaled(&engine.family, source.low, source.high)
    cdef bint by_mean = False
    if engine.sweeps_by(&by_mean) == NULL or family.form == FORM_INVALID:
        return False
    return family.low <= 0 < source.paths.trials <= family.high and 1e-100 < family.sigma < 1e100


@cython.final
cdef class Sweeper:
    """Plays for an engine that `can_sweep`, and adds to the run's `pulls`."""

    def __init__(self, Engine engine not None, PathSource source not None, cnp.ndarray pulls):
        cdef Rule* rule = &self.rule
        cdef double ends = 0  # to which the engine's accuracy is relative
        self.engine, self.source, self.buffers = engine, source, [pulls]
        self.pulls = <int64_t*>cnp.PyArray_DATA(pulls)
        rule.family, rule.logs = rescaled(&engine.family, source.low, source.high), &LOGS
        rule.settings, rule.trials = engine.sweeps_by(&rule.by_mean)[0], source.paths.trials
        rule.tabled = TABLED if rule.family.form == FORM_UNIT else 0
        if engine.family.stretched:
            ends = max(fabs(engine.family.low), fabs(engine.family.high))
        if source.low != 0 or source.high != 1:  # an index can magnify its sum's rounding
            ends = 4 * max(ends, fabs(source.low), fabs(source.high))
        rule.least_room = (ROOM * ends + 1e-290) / (source.high - source.low)
        self.arms = <Path**>allocate(self, engine.size, sizeof(Path*))
        self.states = <Point*>allocate(self, (MOST_DIPS + 2) * engine.size, sizeof(Point))
        self.race.tangents = <Tangent*>allocate(self, engine.size, sizeof(Tangent))
        self.race.rule, self.race.running = rule, True

    cdef bint begin(self) noexcept nogil:
        """Start on a phase, and say whether the engine's totals so far allow that."""
        cdef Py_ssize_t i
        cdef Path* arm
        cdef Point totals
        for i in range(self.engine.size):
            arm = self.arms[i] = &self.source.paths[i]
            totals = totals_in(self.engine, self.source, i)
            if totals.pulls < 0:
                return False
            arm.before = Point(totals.pulls - arm.played.pulls, totals.wins - arm.played.wins)
        self.level, self.aim, self.reach, self.appetite = NAN, 0.9, 1000, 0
        return self.engine.t == rint(self.engine.t)

    cdef void set_target(self, int64_t rounds) noexcept nogil:
        """Aim to play so many more rounds. Every arm has been pulled."""
        self.t = <int64_t>self.engine.t
        self.target, self.active = self.t + rounds, self.engine.size
        self.floor, self.aim, self.stalls, self.runner = 0, 0.9, 0, NULL
        self.rule.doubt = ROOM * (1 + self.rule.settings.alpha) * (
            64 if self.rule.settings.quota else 1 + clock_at(&self.rule, self.target)
        )

    cdef void forget(self) noexcept nogil:
        """Take note that the engine has played some rounds itself."""
        self.level, self.stalls = NAN, 0

    cdef bint attempt(self, int64_t work, int64_t* rounds) noexcept nogil:
        """Try a sweep or a block within about so much work, and set the rounds that it played.

        Say whether another is worth trying.
        """
        cdef int64_t t = <int64_t>self.engine.t
        self.t, self.rule.work = t, self.rule.work + 5 + self.active
        self.most_work = self.rule.work + work
        cdef bint hopeful = go_on(self)
        rounds[0] = self.t - t
        return hopeful
