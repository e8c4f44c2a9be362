"""Where a simulation's rewards come from, one at a time or summed over a leap.

Two policies that are given the same key meet the same luck. Trials with two outcomes are fixed
paths, which they share whole. Otherwise each arm has its own stream, and its early rewards are
drawn one by one however they are asked for.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, ceil, exp, fabs, sqrt
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free

from klucb._core.draws cimport bitgen_t, random_standard_gamma, random_standard_normal
from klucb._core.family cimport (
    FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL, family_of, is_ratio,
)
from klucb._policies.engines.base cimport checked
from klucb._simulation.rewards.barriers cimport ROUGHLY_FIRST, Line, Search, search_path
from klucb._simulation.rewards.bits cimport ones
from klucb._simulation.rewards.counts cimport draw_binomial, draw_half, draw_poisson
from klucb._simulation.rewards.paths cimport (
    FLAT, MEMO_POWER, RARE, Memo, Word, next_change, wins_at,
)
from klucb._core.streams cimport for_numpy, next_word, uniform

cnp.import_array()

cdef enum:
    # Up to this many rewards for each state are cheaper to draw singly than as a multinomial.
    FEW_TRIALS = 4
    # No more than these are drawn singly in one call, so that a call is short.
    MOST_SINGLES = 1 << 16
    MOST_TALLIED = 1 << 12
    # The drawn paths keep about so many words in all, and each at least two.
    KEPT_WORDS = 1 << 13

# NumPy's gamma sampler loses digits in its acceptance test beyond this.
cdef double LONGEST_GAMMA = 2.0 ** 32
# A path's last octave may reach twice as far, and is counted in 64 bits.
MOST_TRIALS = 2**61


cdef void* zeroed(Py_ssize_t items, size_t item_size) except NULL:
    cdef void* memory = calloc(items, item_size)
    if memory == NULL:
        raise MemoryError(f"no memory to draw the rewards of {items} arms")
    return memory


cdef class Source:
    """Subclasses give `sum_of`, or else `add`."""

    def __init__(self, means, Stream key, bottoms=None):
        cdef cnp.ndarray given = checked(means, cnp.NPY_DOUBLE, -1)
        self.size, self.longest = given.size, 2.0 ** 53
        self.streams = <Stream*>zeroed(self.size, sizeof(Stream))
        self.bottoms = <double*>zeroed(self.size, sizeof(double))
        self.aim(<double*>cnp.PyArray_DATA(given), key)
        for arm in range(0 if bottoms is None else self.size):
            self.bottoms[arm] = bottoms[arm]

    def __dealloc__(self):
        free(self.streams)
        free(self.bottoms)

    cdef void aim(self, const double* means, Stream key) noexcept nogil:
        """Start afresh with this key: and with these means, if the rewards are a family's."""
        cdef Py_ssize_t arm
        for arm in range(self.size):
            self.streams[arm] = next_word(&key)

    cdef void begin(self, const int64_t* pulled) noexcept nogil:
        """Take note of each arm's pulls in earlier phases."""

    cdef void expect_tally(self) noexcept:
        """Set `longest` and `costliest` for an engine that counts each value."""
        if not self.counts_values:
            self.longest = self.costliest = MOST_TALLIED

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1e300 nogil:
        """Draw the sum of some rewards at once. Unless `tally` is None, count them in it."""
        with gil:
            raise NotImplementedError

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        """Add to `total` the next rewards of an arm that has been pulled so often."""
        cdef bint early = pulled + pulls <= self.allowance and pulls <= MOST_SINGLES
        if pulls > max(self.costliest, 1) and not early:
            return total + self.sum_of(arm, pulls, tally)
        return self.add_singly(arm, pulls, total, tally)

    cdef double add_singly(
        self, Py_ssize_t arm, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        cdef double reward
        for _ in range(pulls):
            reward = self.sum_of(arm, 1, None)
            total += reward
            if tally is not None:
                tally.add(arm, reward, 1)
        return total

    cdef double glide(
        self, Py_ssize_t arm, int64_t* pulls, double margin, double slope
    ) noexcept nogil:
        """Return the sum of the next rewards, lowering `pulls` so that all but the last leave it
        above a barrier. That starts `margin` below, and rises by `slope` with each pull."""
        return 0

    cdef Streak streak(self, Py_ssize_t arm, int64_t pulled) noexcept nogil:
        return Streak(0, -INFINITY)

    def sums(self, Py_ssize_t arm, int64_t pulls, Py_ssize_t n):
        """Return n sums of so many rewards each, as a long leap draws them. For the tests."""
        return np.array([self.add(arm, 0, pulls, 0, None) for _ in range(n)])


def halves(int64_t half, int64_t wins, Py_ssize_t n):
    """Return n draws of the successes in the first half of a stretch. For the tests."""
    cdef Stream stream = half + wins
    return np.array([draw_half(&stream, half, wins, 0.5 * wins / half) for _ in range(n)])


def packed(table):
    """Return a table of 0 and 1 as the words of its paths."""
    cdef Py_ssize_t size = table.shape[1] // 64 + 1
    rewards = np.zeros((len(table), 64 * size), np.uint8)
    rewards[:, : table.shape[1]] = table
    words = np.empty((len(table), size, 2), np.uint64)
    words[..., 0] = np.packbits(rewards, axis=1, bitorder="little").view("<u8")
    wins = rewards.reshape(len(table), size, 64).sum(axis=2)
    words[..., 1] = wins.cumsum(axis=1) - wins
    return words


cdef inline double rare_outcomes(const Path* path) noexcept nogil:
    """How many trials of a pull are expected to have the rarer outcome."""
    return min(path.chance, 1 - path.chance) * path.trials


@cython.final
cdef class PathSource(Source):
    """A bounded family's trials: drawn with these means, or else the first of some `words`."""

    def __init__(self, means, family, key, words=None, length=None):
        self.family = family_of(family)[0]
        cdef cnp.ndarray memo = None, kept
        cdef int64_t width = 2, trials = <int64_t>self.family.trials
        cdef Py_ssize_t arm, size = len(means)
        cdef Path* path
        if words is None:
            length = min(2**53, MOST_TRIALS // trials)
            while trials == 1 and 2 * width * size <= KEPT_WORDS:
                width *= 2
            kept = np.empty(2 * width * size, np.uint64)
            memo = np.empty(2 + (2 << MEMO_POWER), np.uint64)
            (<Memo*>cnp.PyArray_DATA(memo)).value = False  # it has not been cleared
        else:
            width = length // 64 + 1
            kept = checked(words, cnp.NPY_UINT64, 2 * width * size)
        self.length, self.buffers, self.counts_values = length, [kept, memo], trials == 1
        self.low, self.high = self.family.low, self.family.high / trials
        self.paths = <Path*>zeroed(size, sizeof(Path))
        self.streak_ends = <int64_t*>zeroed(size, sizeof(int64_t))
        for arm in range(size):
            path = &self.paths[arm]
            path.words, path.mask = <Word*>cnp.PyArray_DATA(kept) + arm * width, width - 1
            path.trials = trials
            path.flat, path.grain = FLAT if trials == 1 else 0, 64 if trials == 1 else 1
            if words is None:
                path.memo = <Memo*>cnp.PyArray_DATA(memo)
            else:
                path.mask, path.made = -1, width
                path.total = path.words[width - 1].before + ones(path.words[width - 1].bits)
        Source.__init__(self, means, key)

    def __dealloc__(self):
        free(self.paths)
        free(self.streak_ends)

    cdef void aim(self, const double* means, Stream key) noexcept nogil:
        cdef double low = self.family.low, high = self.family.high
        cdef Py_ssize_t arm
        cdef Path* path
        Source.aim(self, means, key)
        self.highest, self.has_streaks = 0, False
        for arm in range(self.size):
            path = &self.paths[arm]
            path.key, path.chance = self.streams[arm], (means[arm] - low) / (high - low)
            path.played = path.near = path.far = Point(0, 0)
            path.flat_total, path.leaf_start, self.streak_ends[arm] = -1, -1, 0
            if path.memo != NULL:
                path.first = path.made = path.total = 0
            self.bottoms[arm] = high if means[arm] == high else low
            self.highest = max(self.highest, path.chance * path.trials)
            self.has_streaks |= 0 < rare_outcomes(path) <= RARE
        self.has_streaks |= self.highest == 0

    cdef void begin(self, const int64_t* pulled) noexcept nogil:
        """A table goes by the pull's number in the whole run. A drawn path starts afresh."""
        cdef Py_ssize_t arm
        for arm in range(self.size if self.paths[0].memo == NULL else 0):
            self.paths[arm].played = Point(pulled[arm], wins_at(&self.paths[arm], pulled[arm]))

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        cdef Path* path = &self.paths[arm]
        cdef int64_t end = path.played.pulls + pulls, wins
        if end > self.length:
            with gil:
                raise ran_out(arm, self.length)
        if tally is not None and not self.counts_values:
            for _ in range(pulls):
                wins = <int64_t>self.add(arm, 0, 1, 0, None)
                tally.add(arm, <double>wins, 1)
                total += wins
            return total
        wins = wins_at(path, end) - path.played.wins
        path.played = Point(end, path.played.wins + wins)
        if tally is not None:
            tally.add(arm, self.low, <double>(pulls - wins))
            tally.add(arm, self.high, <double>wins)
        return total + self.paid(Point(pulls, wins))

    cdef int64_t clearance(
        self, Py_ssize_t arm, double margin, double slope, int64_t most, int64_t* work
    ) noexcept nogil:
        """Return a number of pulls, up to `most`, such that all but the last leave the sum above a
        barrier. That starts `margin` below, and rises by `slope` with each pull."""
        cdef Path* path = &self.paths[arm]
        cdef Point start = path.played
        cdef Search search
        margin, slope = margin / (self.high - self.low), (slope - self.low) / (self.high - self.low)
        cdef double safe = margin * (1 - 1e-15) / slope if slope > 0 else INFINITY
        if margin > 0 and safe >= most - 1:
            return most
        search.path, search.goal, search.curve, search.work = path, ROUGHLY_FIRST, NULL, 0
        search.first = start.pulls + 1 + (<int64_t>safe if margin > 0 else 0)
        search.last, slope = start.pulls + most - 1, max(slope, 0.0)
        search_path(&search, Line(
            search.first, search.last, start.wins - margin + slope * (search.first - start.pulls),
            slope, 0,
        ))
        work[0] += search.work
        return most if search.found.pulls < 0 else search.found.pulls - start.pulls

    cdef Streak streak(self, Py_ssize_t arm, int64_t pulled) noexcept nogil:
        cdef Path* path = &self.paths[arm]
        cdef int64_t most
        if rare_outcomes(path) > RARE:
            return Source.streak(self, arm, pulled)
        if self.streak_ends[arm] <= path.played.pulls:
            most = min(4 * path.played.pulls + 1024, self.length)  # to look costs time
            self.streak_ends[arm] = next_change(path, path.played.pulls, path.chance > 0.5, most)
        return Streak(
            <double>(self.streak_ends[arm] - path.played.pulls),
            self.high * path.trials if path.chance > 0.5 else self.low,
        )

    def rewards(self, Py_ssize_t arm, int64_t start, int64_t n):
        """Return an unplayed arm's successes in n pulls, from number `start`. For the tests."""
        return np.diff([wins_at(&self.paths[arm], start + i) for i in range(n + 1)])


cdef object ran_out(Py_ssize_t arm, int64_t length):
    return ValueError(f"table ran out: arm {arm} needs more than its {length} rewards")


@cython.final
cdef class FamilySource(Source):
    """Rewards that have no path. A sum of them is one draw from a related member."""

    cdef Family family
    cdef double* means

    def __init__(self, means, family, key):
        self.family, self.means = family_of(family)[0], <double*>zeroed(len(means), sizeof(double))
        self.brownian = self.family.form == FORM_GAUSSIAN
        Source.__init__(self, means, key)
        if is_ratio(&self.family):
            self.longest = LONGEST_GAMMA

    def __dealloc__(self):
        free(self.means)

    cdef void aim(self, const double* means, Stream key) noexcept nogil:
        cdef Py_ssize_t arm
        Source.aim(self, means, key)
        for arm in range(self.size):
            self.means[arm] = self.bottoms[arm] = means[arm]
            if means[arm] < self.family.high:
                self.bottoms[arm] = means[arm] - self.family.sigma if self.brownian else 0

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1e300 nogil:
        cdef bitgen_t rng = for_numpy(&self.streams[arm])
        cdef double mean = self.means[arm], shape = self.family.shape, n = <double>pulls
        if self.brownian:
            return n * mean + self.family.sigma * sqrt(n) * random_standard_normal(&rng)
        if self.family.trials > 1:
            return draw_binomial(&self.streams[arm], n * self.family.high, mean / self.family.high)
        if self.family.form == FORM_GAMMA:
            return mean * (random_standard_gamma(&rng, n * shape) / shape)
        if self.family.form == FORM_PASCAL:
            n = random_standard_gamma(&rng, n * shape) / shape
        return draw_poisson(&self.streams[arm], n * mean)

    cdef double glide(
        self, Py_ssize_t arm, int64_t* pulls, double margin, double slope
    ) noexcept nogil:
        """The sums are a Brownian motion at whole times. docs/leaping.md gives the formulas."""
        cdef bitgen_t rng = for_numpy(&self.streams[arm])
        cdef double sigma = self.family.sigma, window = <double>pulls[0]
        cdef double gain = window * self.means[arm], start, end, ratio, half, root, hit
        gain += sigma * sqrt(window) * random_standard_normal(&rng)
        start, end = margin / sigma, (margin + gain - slope * window) / sigma
        if margin == INFINITY or (
            end > 0 and uniform(rng.state) >= exp(-2 * start * end / window)
        ):
            return gain
        # The inverse of an inverse Gaussian draw, by Michael, Schucany and Haas 1976.
        ratio, half = fabs(end) / start, 0.5 * window * (random_standard_normal(&rng) / start) ** 2
        root = ratio + half + sqrt(half * (half + 2 * ratio))
        if uniform(rng.state) * (root + ratio) > root:
            root = ratio * ratio / root
        hit = window / (1 + root) if root < INFINITY else 0
        window = max(ceil(hit), 1.0)
        pulls[0] = <int64_t>window
        gain = slope * hit - margin + (window - hit) * self.means[arm]
        return gain + sigma * sqrt(window - hit) * random_standard_normal(&rng)


def guide_to(cnp.ndarray tails):
    """Cut each arm's chances into equal cells, and return how many tails lie over each edge."""
    cdef Py_ssize_t arm, cell, over, states = tails.shape[1], cells = 1
    cdef const double* row
    while cells < 2 * states:
        cells *= 2
    cdef cnp.ndarray guide = np.empty((len(tails), cells + 1), np.uint32)
    for arm in range(len(tails)):
        row, over = <double*>cnp.PyArray_GETPTR1(tails, arm), states
        for cell in range(cells + 1):
            while over > 1 and row[over - 1] * cells <= cell:
                over -= 1
            (<uint32_t*>cnp.PyArray_GETPTR2(guide, arm, cell))[0] = over
    return guide


@cython.final
cdef class EmpiricalSource(Source):
    """`tails[a, i]` is arm a's chance of value i or a later one."""

    cdef cnp.ndarray value_array, tail_array, guide
    cdef Py_ssize_t states, cells

    def __init__(self, values, tails, guide, bottoms, key):
        Source.__init__(self, bottoms, key, bottoms)
        self.value_array = checked(values, cnp.NPY_DOUBLE, -1)
        self.states, self.cells = self.value_array.size, guide.shape[1] - 1
        self.tail_array = checked(tails, cnp.NPY_DOUBLE, self.size * self.states)
        self.guide = checked(guide, cnp.NPY_UINT32, self.size * (self.cells + 1))
        self.costliest, self.counts_values = FEW_TRIALS * self.states, True

    cdef double add_singly(
        self, Py_ssize_t arm, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        cdef const double* values = <double*>cnp.PyArray_DATA(self.value_array)
        cdef const double* tails = <double*>cnp.PyArray_DATA(self.tail_array) + arm * self.states
        cdef const uint32_t* guide = <uint32_t*>cnp.PyArray_GETPTR1(self.guide, arm)
        cdef Py_ssize_t cell, low, high, middle
        cdef double chance
        for _ in range(pulls):
            chance = uniform(&self.streams[arm])
            cell = <Py_ssize_t>(chance * self.cells)
            low, high = guide[cell + 1] - 1, guide[cell]
            while high - low > 2:
                middle = (low + high) >> 1
                if chance < tails[middle]:
                    low = middle
                else:
                    high = middle
            low = high - 1 - (chance >= tails[high - 1])
            total += values[low]
            if tally is not None:
                tally.add(arm, values[low], 1)
        return total

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1e300 nogil:
        cdef const double* values = <double*>cnp.PyArray_DATA(self.value_array)
        cdef const double* tails = <double*>cnp.PyArray_DATA(self.tail_array) + arm * self.states
        cdef Py_ssize_t low = 0
        cdef double remaining = <double>pulls, later, gained = 0
        while remaining:
            later = 0
            if low + 1 < self.states:
                later = draw_binomial(&self.streams[arm], remaining, tails[low + 1] / tails[low])
            gained += (remaining - later) * values[low]
            if tally is not None:
                tally.add(arm, values[low], remaining - later)
            remaining, low = later, low + 1
        return gained
