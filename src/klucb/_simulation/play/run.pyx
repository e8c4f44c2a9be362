"""The simulation loop: one run of one engine, in stretches that Python can interrupt."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.time cimport monotonic
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from klucb._policies.engines.base cimport Engine, Leap, checked
from klucb._simulation.play.coast cimport MOST_COASTING, Coast, coast_on
from klucb._simulation.play.course cimport Course
from klucb._simulation.play.feedback cimport Feedback
from klucb._simulation.play.pace cimport (
    MOST_WORK, STEP_WORK, Pace, end_steps, first_pace, steps_after,
)
from klucb._simulation.rewards.paths cimport RARE, Path, totals_of
from klucb._simulation.rewards.sources cimport PathSource, Source, Streak
from klucb._simulation.play.sweeps cimport Sweeper, can_sweep

from klucb._arguments.errors import outside

cnp.import_array()

cdef enum:
    # A leap stops after so many draws, and the time is read after about so much work.
    MOST_DRAWS = 4096
    # A sum that is drawn reward by reward counts as one more draw for each 2^8 of them.
    SINGLES_SHIFT = 8
    # A step that solves on histograms, which may be long, counts as at least this much work.
    HISTOGRAM_STEP = 1024
    # Below so many certain pulls, a new barrier would cost more than it saves.
    WIDE_LEAP = 300
    # An arm may take so many single draws, and so many more for each step. That is time enough to
    # share the luck of every arm that is in the race, and adds little to a run's.
    FIRST_ALLOWANCE = 2048
    ALLOWANCE = 4
    # So many steps cost about as much as a coast.
    STEPS_BEFORE_COASTING = 24
    # Coasting through so many rare successes is sooner than sweeping to each checkpoint.
    FEW_TO_COAST = 150


cdef class ForeignEngine(Engine):
    """A policy in Python, by position. `update(position, reward)` says whether it is done."""

    cdef object select, select_top, update

    def __init__(self, size, bit_generator, select, select_top, update):
        Engine.__init__(self, size, None, bit_generator, True)
        self.low, self.high = -np.finfo(float).max, np.finfo(float).max
        self.select, self.select_top, self.update = select, select_top, update
        self.calls_python = True

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef Py_ssize_t arm
        with gil:
            arm = self.select()
            if not 0 <= arm < self.size:
                raise ValueError(f"select() must return an arm below {self.size}, got {arm}")
        return arm

    cdef int rank_top(self, cnp.npy_intp* slate, Py_ssize_t k) except -1 nogil:
        with gil:
            arms = self.select_top(k)
            for rank in range(k):
                slate[rank] = arms[rank]
        return 0

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        with gil:
            self.done = self.update(arm, reward)
        return 0


cdef inline double pulls_per_margin(const Leap* leap, double bottom) noexcept nogil:
    """Each pull uses up at most slope - bottom of the margin over the barrier."""
    return (1 - 1e-15) / (leap.slope - bottom) if leap.slope > bottom else INFINITY


@cython.final
cdef class Run:
    """The path depends neither on the checkpoints nor on where `advance` pauses.

    `history` and `regret`, if given, receive the pulls and the regret at each checkpoint. If
    `stops`, the run ends once the engine is done. With `feedback`, every round is played singly.
    """

    cdef Engine engine
    cdef Source source
    cdef Feedback feedback  # or None
    cdef readonly cnp.ndarray regret, pulls
    cdef readonly int64_t played
    cdef readonly int64_t draws  # choices, and rewards or sums of them: what the run has cost
    cdef cnp.ndarray time_array, gap_array, history
    cdef int64_t* counts
    cdef int64_t* earlier  # the counts when the phase began
    cdef const double* gaps
    cdef Course course  # or None
    cdef Py_ssize_t phase
    cdef int64_t last  # round
    cdef double allowance  # of single draws, at the start
    cdef const int64_t* times
    cdef Py_ssize_t reached, checkpoints
    cdef int64_t start, end  # of the current phase
    cdef double earlier_regret
    cdef int calm  # steps since any arm paid other than its bottom
    cdef bint coasting, sweeping, stops
    cdef Coast coast
    cdef PathSource paths  # the source, if it is one of these
    cdef Sweeper sweeper  # or None
    cdef readonly int64_t swept  # the rounds that it has played
    cdef Pace pace

    def __init__(
        self, Engine engine not None, times, history=None, stops=False, feedback=None, regret=None
    ):
        cdef cnp.npy_intp size = engine.size
        self.engine, self.stops, self.feedback = engine, stops, feedback
        if feedback is None:  # otherwise the engine may choose many times at one t
            engine.tie_key = engine.rng.next_uint64(engine.rng.state) | 1
        self.time_array = checked(times, cnp.NPY_INT64, -1)
        self.times = <int64_t*>cnp.PyArray_DATA(self.time_array)
        self.checkpoints = cnp.PyArray_SIZE(self.time_array)
        if regret is None:
            regret = np.zeros(self.checkpoints)
        self.regret = checked(regret, cnp.NPY_DOUBLE, self.checkpoints)
        self.pulls = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INT64, False)
        self.counts = <int64_t*>cnp.PyArray_DATA(self.pulls)
        self.earlier = <int64_t*>engine.allocate(size, sizeof(int64_t))
        if history is not None:
            self.history = checked(history, cnp.NPY_INT64, self.checkpoints * engine.size)

    def follow(self, Course course not None):
        """Go through the phases of a course, whose rewards have been drawn."""
        self.course, self.phase, self.last = course, -1, course.ends[course.phases - 1]
        self.allowance = FIRST_ALLOWANCE
        if course.source is not None:
            self.take_source(course.source)
        self.next_phase()

    def begin_phase(self, Source source not None, gaps, int64_t end, allowance=FIRST_ALLOWANCE):
        """In place of a course, draw from `source` until `end` rounds are played."""
        self.gap_array = checked(gaps, cnp.NPY_DOUBLE, source.size)
        self.allowance, self.last = allowance, end
        self.take_source(source)
        self.enter(<double*>cnp.PyArray_DATA(self.gap_array), end)

    cdef int take_source(self, Source source) except -1:
        if source.size != self.engine.size:
            raise ValueError(f"expected {self.engine.size} arms, got {source.size}")
        source.allowance = self.allowance if self.source is None else self.source.allowance
        if self.engine.histograms is not None:
            source.expect_tally()
        self.source, self.paths, self.sweeper = source, None, None
        if self.feedback is None and isinstance(source, PathSource):
            self.paths = source
            if not self.stops and can_sweep(self.engine, self.paths):
                self.sweeper = Sweeper(self.engine, self.paths, self.pulls)
        self.engine.searched = self.paths is not None or source.walked
        return 0

    cdef int next_phase(self) except -1 nogil:
        self.phase += 1
        cdef Py_ssize_t place = (self.course.row + self.phase) * self.course.size
        if self.course.source is None:
            with gil:
                self.take_source(self.course.makers[self.phase](self.course.keys[self.phase]))
        else:
            self.source.aim(self.course.means + place, self.course.keys[self.phase])
        self.enter(self.course.gaps + place, self.course.ends[self.phase])
        return 0

    cdef void enter(self, const double* gaps, int64_t end) noexcept nogil:
        """A gap is how far an arm's mean is under the least that a round should include. If it is
        negative, the arm adds to the regret in each round that leaves it out."""
        cdef Py_ssize_t size = self.engine.size
        if self.gaps:
            self.earlier_regret = self.regret_before(0, 0)
        memcpy(self.earlier, self.counts, size * sizeof(int64_t))
        self.gaps, self.start, self.end = gaps, self.played, end
        self.source.begin(self.counts)
        self.sweeping = self.sweeper is not None and self.sweeper.begin()
        if not self.sweeping:
            return
        self.pace = first_pace(size)
        # Then every arm has been pulled, the clock is concave, and the widest ties are over.
        self.take_steps(max(size, 6 * size - self.played) + 3)
        if size <= MOST_COASTING and 0 < self.paths.highest <= RARE and not self.paths.low:
            self.pace.target = <int64_t>min(self.played + FEW_TO_COAST / self.paths.highest, 1e18)
            self.take_steps(self.pace.target)

    def advance(self, double seconds):
        """Play for about so long, and say whether the run is over."""
        cdef double deadline = monotonic() + seconds
        cdef int64_t steps = 0, each = self.engine.size, due = self.draws + MOST_DRAWS
        if self.engine.calls_python:
            each = MOST_DRAWS
        elif self.engine.histograms is not None:
            each = max(each, HISTOGRAM_STEP)
        with nogil:
            while not self.over():
                steps += MOST_DRAWS if self.source.calls_python else each
                if self.played == self.end:
                    self.next_phase()
                elif self.feedback is not None:
                    if not self.feedback.catch_up(self.played):
                        self.play_round()
                elif self.coasting:
                    self.go_on_coasting()
                elif not self.sweeping:
                    self.step()
                elif self.pace.steps:
                    self.step()
                    self.count_step()
                else:
                    self.sweep()
                if steps + self.draws >= due:
                    if monotonic() > deadline:
                        break
                    due = steps + self.draws + MOST_DRAWS
        return self.over()

    cdef inline bint over(self) noexcept nogil:
        return self.played == self.last or (self.stops and self.engine.done)

    cdef double regret_before(self, Py_ssize_t last, int64_t undone) noexcept nogil:
        """The regret before one arm's last `undone` pulls. Its rounding is always the same."""
        cdef const double* gaps = self.gaps
        cdef double total = self.earlier_regret
        cdef int64_t pulls
        cdef Py_ssize_t arm
        for arm in range(self.engine.size):
            pulls = self.counts[arm] - self.earlier[arm] - (undone if arm == last else 0)
            total += gaps[arm] * (pulls if gaps[arm] >= 0 else pulls - (self.played - self.start))
        return total

    cdef inline bint at_checkpoint(self) noexcept nogil:
        return self.reached < self.checkpoints and self.times[self.reached] <= self.played

    cdef inline void count(self, Py_ssize_t arm, int64_t pulls) noexcept nogil:
        """Count pulls of one arm, and record the checkpoints among them."""
        cdef double regret = -1
        cdef int64_t undone
        cdef int64_t* row
        self.counts[arm] += pulls
        self.played += pulls
        while self.at_checkpoint():
            undone = self.played - self.times[self.reached]
            if regret < 0 or self.gaps[arm]:
                regret = self.regret_before(arm, undone)
            (<double*>cnp.PyArray_DATA(self.regret))[self.reached] = regret
            if self.history is not None:
                row = <int64_t*>cnp.PyArray_DATA(self.history) + self.reached * self.engine.size
                memcpy(row, self.counts, self.engine.size * sizeof(int64_t))
                row[arm] -= undone
            self.reached += 1

    cdef inline void take_steps(self, int64_t steps) noexcept nogil:
        self.pace.steps, self.pace.played_then = steps, self.played
        self.pace.draws_then = self.draws

    cdef inline void count_step(self) noexcept nogil:
        self.pace.steps -= 1
        if not self.pace.steps or self.pace.played_then < self.pace.target <= self.played:
            end_steps(&self.pace, self.played, self.draws)
            self.sweeper.forget()

    cdef void sweep(self) noexcept nogil:
        """Make one attempt on the next checkpoint, unless steps would get there sooner."""
        cdef Pace* pace = &self.pace
        cdef int64_t stop = self.end, rounds = 0, work = self.sweeper.rule.work
        cdef double least = 100 + 1.5 * self.sweeper.active  # the work of an attempt
        cdef int64_t most = MOST_WORK + 100 * self.engine.size
        cdef bint hopeful
        if pace.target <= self.played:
            if self.reached < self.checkpoints:
                stop = min(stop, self.times[self.reached])
            pace.span = min(2 * pace.span, <int64_t>self.engine.t)
            pace.target = min(stop, self.played + pace.span)
            self.sweeper.set_target(pace.target - self.played)
            least = 500 + 10 * self.sweeper.active  # and of the several that a target takes
        if (pace.target - self.played) * pace.price <= least and self.sweeper.active > 1:
            self.take_steps(pace.target - self.played)
            return
        hopeful = self.sweeper.attempt(most, &rounds)
        work = self.sweeper.rule.work - work
        if 2 * work > most:
            pace.span, pace.target = max((pace.target - self.played) // 4, 1), 0
        self.played += rounds
        self.swept += rounds
        self.draws += 1 + work // STEP_WORK
        self.count(0, 0)
        self.take_steps(steps_after(pace, rounds, work, hopeful))

    cdef inline int step(self) except -1 nogil:
        """Choose an arm, and pull it for as long as it is certain to lead."""
        cdef Py_ssize_t arm = self.engine.choose()
        cdef double bottom = self.source.bottoms[arm]
        cdef int64_t pulls = 1
        cdef Leap leap
        cdef Streak streak = Streak(0, -INFINITY)
        cdef bint leaps = bottom > -INFINITY and self.engine.certify(arm, bottom, &leap)
        self.source.allowance += ALLOWANCE
        self.draws += 1
        if self.source.has_streaks:
            streak = self.source.streak(arm, self.counts[arm])
            if streak.reward > bottom and self.streak_is_longer(arm, streak, leaps, &leap):
                bottom, leaps = streak.reward, True
        if leaps and self.paths is not None:
            pulls = self.leap_on_path(arm, &leap)
        elif leaps:
            pulls = self.walk(arm, &leap) if self.source.walked else self.leap(arm, bottom, &leap)
        else:
            self.pull(arm)
        self.count(arm, pulls)
        if self.source.has_streaks:
            self.calm = self.calm + 1 if pulls <= streak.pulls else 0
            if self.calm == STEPS_BEFORE_COASTING:
                self.calm, self.coasting = 0, self.played < self.end and self.start_coasting()
        return 0

    cdef inline double draw(self, Py_ssize_t arm, int64_t pulled) except? -1e300 nogil:
        cdef double reward = self.source.add(arm, pulled, 1, 0, None)
        cdef double* bottom = &self.source.bottoms[arm]
        if self.source.walked and not -INFINITY < bottom[0] <= reward:
            bottom[0] = reward
        if not self.engine.low <= reward <= self.engine.high:
            with gil:
                raise outside(f"a reward of arm {arm}", reward, self.engine.low, self.engine.high)
        return reward

    cdef inline int pull(self, Py_ssize_t arm) except -1 nogil:
        if self.sweeping:
            return self.take(arm, self.counts[arm], 1)
        return self.engine.learn(arm, self.draw(arm, self.counts[arm]))

    cdef inline int take(self, Py_ssize_t arm, int64_t pulled, int64_t pulls) except -1 nogil:
        """Give the engine the sum of an arm's next rewards."""
        cdef double total = self.engine.sums[arm]
        total = self.source.add(arm, pulled, pulls, total, self.engine.histograms)
        if self.sweeping:  # so that it rounds alike, however it was reached
            total = self.paths.paid(totals_of(&self.paths.paths[arm]))
        self.engine.absorb(arm, total, <double>pulls)
        return 0

    cdef int play_round(self) except -1 nogil:
        """Pull the round's arms, and leave their rewards with the feedback."""
        cdef const cnp.npy_intp* slate = self.feedback.choose()
        cdef Py_ssize_t rank
        for rank in range(self.feedback.plays):
            self.source.allowance += ALLOWANCE
            self.feedback.hold(self.draw(slate[rank], self.counts[slate[rank]]))
            self.counts[slate[rank]] += 1
        self.played += 1
        self.draws += self.feedback.plays
        self.count(0, 0)
        return 0

    cdef int streak_is_longer(
        self, Py_ssize_t arm, Streak streak, bint leaps, Leap* leap
    ) except -1 nogil:
        """Replace a leap with one that counts on an arm's streak, if that is certain of more."""
        cdef Leap other
        cdef double certain = 1
        if leaps:
            certain = self.engine.sums[arm] - leap.base
            certain *= pulls_per_margin(leap, self.source.bottoms[arm])
        if streak.pulls <= max(certain, 1.0) or not self.engine.certify(arm, streak.reward, &other):
            return False
        other.window = min(other.window, streak.pulls - 1)
        leap[0] = other
        return True

    cdef inline int64_t leap_on_path(self, Py_ssize_t arm, const Leap* leap) except -1 nogil:
        """Search the arm's path for where it meets the barrier. Return the pulls up to there."""
        cdef const Path* path = &self.paths.paths[arm]
        cdef int64_t start = path.played.pulls, work = 0, grain = 1
        cdef int64_t pulls = <int64_t>min(leap.window + 1, <double>(self.end - self.played))
        if start >= path.flat and pulls < self.end - self.played and not self.engine.firm_windows:
            # The sum at a round number of pulls takes fewer draws.
            while 16 * grain <= pulls or (grain < 64 and pulls > 400):
                grain *= 2
            pulls = ((start + pulls) & -grain) - start if grain >= 64 else pulls
        pulls = min(pulls, max(self.paths.length - start, 1), <int64_t>self.paths.longest)
        pulls = self.paths.clearance(
            arm, self.engine.sums[arm] - leap.base, leap.slope, pulls, &work
        )
        self.take(arm, 0, pulls)
        self.draws += 1 + work // 8 + (min(pulls, self.paths.costliest) >> 2)
        return pulls

    cdef inline int64_t leap(self, Py_ssize_t arm, double bottom, const Leap* leap) except -1 nogil:
        """Draw sums that are certain to stay above the barrier. Return their pulls."""
        cdef double total = self.engine.sums[arm], longest = self.source.longest
        cdef double per_margin = pulls_per_margin(leap, bottom), margin = total - leap.base
        cdef int64_t most = <int64_t>min(leap.window + 1, <double>(self.end - self.played))
        cdef int64_t pulled = self.counts[arm], done = 0, certain
        cdef int64_t draws = 0, costliest = self.source.costliest
        # The true margin is wider than ours. Rather than creep up to a loose barrier in ever
        # shorter draws, stop for a new one.
        cdef double least = 0.5 * margin if WIDE_LEAP < margin * per_margin < INFINITY else 0
        while True:
            certain = 1  # without a margin, only ever the pull that was chosen
            if margin > 0 and not self.source.brownian:
                certain = min(<int64_t>min(1 + margin * per_margin, longest), most - done)
            if margin > 0 and self.source.brownian and pulled + done >= self.source.allowance:
                certain = most - done
                total += self.source.glide(arm, &certain, margin, leap.slope)
            else:
                total = self.source.add(arm, pulled + done, certain, total, self.engine.histograms)
            done += certain
            draws += 1 + (min(certain, costliest) >> SINGLES_SHIFT)
            margin = total - leap.base - leap.slope * done
            if not margin > least or done == most or draws >= MOST_DRAWS:
                break
        self.draws += draws
        return self.land(arm, total, done, bottom)

    cdef inline int64_t walk(self, Py_ssize_t arm, const Leap* leap) except -1 nogil:
        """Read rewards until the sum meets the barrier, or one is the least yet. Count them."""
        cdef double total = self.engine.sums[arm], bottom = self.source.bottoms[arm], reward
        cdef int64_t most = <int64_t>min(leap.window + 1, <double>(self.end - self.played))
        cdef int64_t done = 0
        while done < min(most, MOST_DRAWS):
            reward = self.draw(arm, self.counts[arm] + done)
            total, done = total + reward, done + 1
            if self.engine.histograms is not None:
                self.engine.histograms.add(arm, reward, 1)
            if reward < bottom or not total > leap.base + leap.slope * done:
                break
        self.draws += 1 + (done >> 4)
        return self.land(arm, total, done, self.source.bottoms[arm])

    cdef inline int64_t land(
        self, Py_ssize_t arm, double total, int64_t pulls, double least
    ) noexcept nogil:
        """End a leap, none of whose rewards was under `least`."""
        if least >= self.engine.family.high and self.engine.at_top(arm):
            total = (self.engine.counts[arm] + pulls) * least  # as single pulls would keep it
        self.engine.absorb(arm, total, <double>pulls)
        return pulls

    cdef bint start_coasting(self) noexcept nogil:
        cdef Py_ssize_t arm
        cdef Streak streak
        if self.engine.size > MOST_COASTING or (self.sweeping and self.paths.low):
            return False  # a coast would round such sums in its own way
        for arm in range(self.engine.size):
            streak = self.source.streak(arm, self.counts[arm])
            if streak.reward != self.source.bottoms[arm]:
                return False
            if not self.engine.fades(arm, streak.reward):
                return False
            self.coast.pulls[arm], self.coast.limits[arm] = 0, streak.pulls
            self.coast.rewards[arm] = streak.reward
        self.coast.rounds, self.coast.span = 0, INFINITY
        return True

    cdef int go_on_coasting(self) except -1 nogil:
        """Coast as far as the next checkpoint at most, and stop with the next rare outcome."""
        cdef int64_t before[MOST_COASTING]
        cdef int64_t stop = self.end, pulls
        cdef Py_ssize_t arm, chosen
        if self.reached < self.checkpoints:
            stop = min(stop, self.times[self.reached])
        for arm in range(self.engine.size):
            before[arm] = self.counts[arm] - <int64_t>self.coast.pulls[arm]
        self.played -= <int64_t>self.coast.rounds
        chosen = coast_on(self.engine, &self.coast, stop - self.played - self.coast.rounds)
        self.played += <int64_t>self.coast.rounds
        self.draws += 1
        for arm in range(self.engine.size):
            self.counts[arm] = before[arm] + <int64_t>self.coast.pulls[arm]
        self.count(0, 0)
        self.coasting = chosen < 0 and self.played < self.end
        for arm in range(0 if self.coasting else self.engine.size):
            pulls = self.counts[arm] - before[arm]
            if pulls:
                self.take(arm, before[arm], pulls)
        if chosen >= 0:
            self.pull(chosen)
            self.count(chosen, 1)
        return 0
