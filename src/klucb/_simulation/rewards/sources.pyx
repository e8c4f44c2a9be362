"""Where a simulation's rewards come from, one at a time or summed over a leap.

Two policies that are given the same key meet the same luck. Rewards of 0 and 1 are fixed paths,
which they share whole. Otherwise each arm has its own stream, and its early rewards are drawn one
by one however they are asked for.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, exp, fabs, floor, log1p, sqrt
from libc.stdlib cimport calloc, free

from klucb._core.draws cimport (
    bitgen_t, random_standard_exponential, random_standard_gamma, random_standard_normal,
)
from klucb._core.family cimport (
    FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL, Family, family_of, is_ratio,
)
from klucb._policies.engines.base cimport checked
from klucb._simulation.rewards.barriers cimport ROUGHLY_FIRST, Line, Search, search_path
from klucb._simulation.rewards.bits cimport ones
from klucb._simulation.rewards.counts cimport (
    Count, draw_binomial, draw_count, draw_half, draw_poisson
)
from klucb._simulation.rewards.paths cimport (
    MEMO_POWER, RARE, Memo, Point, Word, next_change, wins_at,
)
from klucb._core.streams cimport for_numpy, next_word, uniform

cnp.import_array()

cdef enum:
    # Up to this many rewards for each state are cheaper to draw singly than as a multinomial.
    FEW_TRIALS = 4
    # Up to this many rare outcomes are cheaper to skip between than to count at once.
    FEW_OUTCOMES = 10
    # No more than these are drawn singly in one call, so that a call is short.
    MOST_SINGLES = 1 << 16
    # The drawn paths keep about so many words in all, and each at least two.
    KEPT_WORDS = 1 << 13

# NumPy's gamma sampler loses digits in its acceptance test beyond this.
cdef double LONGEST_GAMMA = 2.0 ** 32


cdef void* zeroed(Py_ssize_t items, size_t item_size) except NULL:
    cdef void* memory = calloc(items, item_size)
    if memory == NULL:
        raise MemoryError(f"no memory to draw the rewards of {items} arms")
    return memory


cdef class Source:
    """Subclasses give `sum_of`, or else `add`."""

    def __init__(self, bottoms, Stream key):
        self.bottom_array = checked(bottoms, cnp.NPY_DOUBLE, -1)
        self.bottoms = <double*>cnp.PyArray_DATA(self.bottom_array)
        self.size, self.longest = self.bottom_array.size, 2.0 ** 53
        self.streams = <Stream*>zeroed(self.size, sizeof(Stream))
        for arm in range(self.size):
            self.streams[arm] = next_word(&key)

    def __dealloc__(self):
        free(self.streams)

    cdef void begin(self, const int64_t* pulled) noexcept:
        """Take note of each arm's pulls in earlier phases."""

    cdef void expect_tally(self) noexcept:
        """Set `longest` and `costliest` for an engine that counts each value."""

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1 nogil:
        """Draw the sum of some rewards at once. Unless `tally` is None, count them in it."""
        with gil:
            raise NotImplementedError

    cdef bint is_single(self, int64_t pulled, int64_t pulls) noexcept nogil:
        """Whether to draw these rewards one by one."""
        return pulls == 1 or (pulled + pulls <= self.allowance and pulls <= MOST_SINGLES)

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1 nogil:
        """Add to `total` the next rewards of an arm that has been pulled so often."""
        cdef double reward
        if not self.is_single(pulled, pulls):
            return total + self.sum_of(arm, pulls, tally)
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


@cython.final
cdef class PathSource(Source):
    """Rewards of 0 and 1: drawn with these chances, or else the `length` first of some `words`."""

    def __init__(self, chances, bottoms, key, words=None, length=2**53):
        Source.__init__(self, bottoms, key)
        cdef cnp.ndarray array = checked(chances, cnp.NPY_DOUBLE, self.size), memo = None, kept
        cdef int64_t width = 2
        cdef Path* path
        cdef Py_ssize_t arm
        if words is None:
            while 2 * width * self.size <= KEPT_WORDS:
                width *= 2
            kept = np.empty(2 * width * self.size, np.uint64)
            memo = np.empty(2 + (2 << MEMO_POWER), np.uint64)
            (<Memo*>cnp.PyArray_DATA(memo)).value = False  # it has not been cleared
        else:
            width = length // 64 + 1
            kept = checked(words, cnp.NPY_UINT64, 2 * width * self.size)
        self.length, self.buffers = length, [kept, memo]
        self.paths = <Path*>zeroed(self.size, sizeof(Path))
        self.streak_ends = <int64_t*>zeroed(self.size, sizeof(int64_t))
        for arm in range(self.size):
            path = &self.paths[arm]
            path.words = <Word*>cnp.PyArray_DATA(kept) + arm * width
            path.key, path.chance = self.streams[arm], (<double*>cnp.PyArray_DATA(array))[arm]
            path.mask, path.flat_total = width - 1, -1
            if words is None:
                path.memo = <Memo*>cnp.PyArray_DATA(memo)
            else:
                path.mask, path.made = -1, width
                path.total = path.words[width - 1].before + ones(path.words[width - 1].bits)
            self.highest = max(self.highest, path.chance)
            self.has_streaks |= 0 < min(path.chance, 1 - path.chance) <= RARE

    def __dealloc__(self):
        free(self.paths)
        free(self.streak_ends)

    cdef void begin(self, const int64_t* pulled) noexcept:
        """A table goes by the pull's number in the whole run. A drawn path starts afresh."""
        cdef Py_ssize_t arm
        for arm in range(self.size if self.paths[0].memo == NULL else 0):
            self.paths[arm].played = Point(pulled[arm], wins_at(&self.paths[arm], pulled[arm]))

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1 nogil:
        cdef Path* path = &self.paths[arm]
        cdef int64_t end = path.played.pulls + pulls, wins
        if end > self.length:
            with gil:
                raise ran_out(arm, self.length)
        wins = wins_at(path, end) - path.played.wins
        path.played = Point(end, path.played.wins + wins)
        if tally is not None:
            tally.add(arm, 0, <double>(pulls - wins))
            tally.add(arm, 1, <double>wins)
        return total + wins

    cdef int64_t clearance(
        self, Py_ssize_t arm, double margin, double slope, int64_t most, int64_t* work
    ) noexcept nogil:
        """Return a number of pulls, up to `most`, such that all but the last leave the sum above a
        barrier. That starts `margin` below, and rises by `slope` with each pull."""
        cdef Path* path = &self.paths[arm]
        cdef Point start = path.played
        cdef Search search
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
        if min(path.chance, 1 - path.chance) > RARE:
            return Source.streak(self, arm, pulled)
        if self.streak_ends[arm] <= path.played.pulls:
            most = min(4 * path.played.pulls + 1024, self.length)  # to look costs time
            self.streak_ends[arm] = next_change(path, path.played.pulls, path.chance > 0.5, most)
        return Streak(<double>(self.streak_ends[arm] - path.played.pulls), path.chance > 0.5)

    def rewards(self, Py_ssize_t arm, int64_t start, int64_t n):
        """Return n rewards of an unplayed arm, from the pull numbered `start`. For the tests."""
        return np.diff([wins_at(&self.paths[arm], start + i) for i in range(n + 1)])


cdef object ran_out(Py_ssize_t arm, int64_t length):
    return ValueError(f"table ran out: arm {arm} needs more than its {length} rewards")


cdef struct Coin:
    double chance  # of the rarer outcome
    double spacing  # 1 / -log(1 - chance)
    double wait  # trials before the next rare outcome
    bint rare_success


@cython.final
cdef class CoinSource(Source):
    """Binomial and two-point rewards. Short runs of trials skip from one rare
    outcome to the next, whose waiting time has no memory; long ones are one binomial draw."""

    cdef Family family
    cdef Coin* coins

    def __init__(self, chances, bottoms, family, key):
        Source.__init__(self, bottoms, key)
        cdef cnp.ndarray array = checked(chances, cnp.NPY_DOUBLE, self.size)
        cdef const double* given = <double*>cnp.PyArray_DATA(array)
        cdef Coin* coin
        self.family = family_of(family)[0]
        self.coins = <Coin*>zeroed(self.size, sizeof(Coin))
        for arm in range(self.size):
            coin = &self.coins[arm]
            coin.chance, coin.rare_success = min(given[arm], 1 - given[arm]), given[arm] <= 0.5
            coin.spacing = -1 / log1p(-coin.chance) if coin.chance > 1e-300 else INFINITY
            coin.wait = self.next_wait(arm) if coin.spacing < INFINITY else INFINITY
            self.has_streaks |= 0 < coin.chance * self.family.trials <= RARE

    def __dealloc__(self):
        free(self.coins)

    cdef void expect_tally(self) noexcept:
        if self.family.trials > 1:
            self.longest = self.costliest = MOST_SINGLES

    cdef inline double next_wait(self, Py_ssize_t arm) noexcept nogil:
        cdef bitgen_t rng = for_numpy(&self.streams[arm])
        return floor(random_standard_exponential(&rng) * self.coins[arm].spacing)

    cdef inline double skip(self, Py_ssize_t arm, double trials) noexcept nogil:
        cdef Coin* coin = &self.coins[arm]
        cdef double rare = 0
        while coin.wait < trials:
            rare += 1
            coin.wait += 1 + self.next_wait(arm)
        coin.wait -= trials
        return rare

    cdef inline double count(self, Py_ssize_t arm, double trials) noexcept nogil:
        cdef Coin* coin = &self.coins[arm]
        cdef double rare = 0
        if coin.chance <= RARE:  # `streak` may have told the wait, which must then come true
            if coin.wait >= trials:
                return self.skip(arm, trials)
            rare, trials, coin.wait = 1, trials - coin.wait - 1, self.next_wait(arm)
        trials = draw_count(&self.streams[arm], Count(trials * coin.chance, trials, coin.chance))
        return rare + trials

    cdef inline double paid(
        self, Py_ssize_t arm, double trials, double rare, Histograms tally
    ) except? -1 nogil:
        cdef double wins = rare if self.coins[arm].rare_success else trials - rare
        if tally is not None:
            tally.add(arm, self.family.low, trials - wins)
            tally.add(arm, self.family.high, wins)
        if not self.family.stretched:
            return wins
        return wins * self.family.high + (trials - wins) * self.family.low

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1 nogil:
        cdef double trials = pulls * self.family.trials
        if trials * self.coins[arm].chance <= FEW_OUTCOMES:
            return self.paid(arm, trials, self.skip(arm, trials), tally)
        return self.paid(arm, trials, self.count(arm, trials), tally)

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1 nogil:
        cdef double trials = pulls * self.family.trials
        cdef double each = self.family.trials * self.coins[arm].chance  # rare outcomes in a pull
        if self.family.trials > 1 and tally is not None:  # its values are not only the two ends
            for _ in range(pulls):
                total = Source.add(self, arm, 0, 1, total, tally)
            return total
        if each > FEW_OUTCOMES:
            return Source.add(self, arm, pulled, pulls, total, None)
        if (pulled + pulls) * each <= self.allowance and pulls * each <= MOST_SINGLES:
            return total + self.paid(arm, trials, self.skip(arm, trials), tally)
        return total + self.sum_of(arm, pulls, tally)

    cdef Streak streak(self, Py_ssize_t arm, int64_t pulled) noexcept nogil:
        cdef const Coin* coin = &self.coins[arm]
        if coin.chance * self.family.trials > RARE:
            return Source.streak(self, arm, pulled)
        return Streak(
            floor(coin.wait / self.family.trials),
            self.family.low if coin.rare_success else self.family.high,
        )


@cython.final
cdef class FamilySource(Source):
    """The unbounded families. A sum of rewards is one draw from a related member."""

    cdef Family family
    cdef cnp.ndarray mean_array
    cdef const double* means

    def __init__(self, means, bottoms, family, key):
        self.family = family_of(family)[0]
        self.brownian = self.family.form == FORM_GAUSSIAN
        Source.__init__(self, means - self.family.sigma if self.brownian else bottoms, key)
        self.mean_array = checked(means, cnp.NPY_DOUBLE, self.size)
        self.means = <double*>cnp.PyArray_DATA(self.mean_array)
        if is_ratio(&self.family):
            self.longest = LONGEST_GAMMA

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1 nogil:
        cdef bitgen_t rng = for_numpy(&self.streams[arm])
        cdef double mean = self.means[arm], shape = self.family.shape, n = <double>pulls
        if self.brownian:
            return n * mean + self.family.sigma * sqrt(n) * random_standard_normal(&rng)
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


@cython.final
cdef class TableSource(Source):
    """Adds rewards one by one, so that a leap's sum rounds exactly as single pulls would."""

    cdef cnp.ndarray table
    cdef Py_ssize_t width

    def __init__(self, table, bottoms):
        Source.__init__(self, bottoms, 0)
        self.width = table.shape[1]
        self.table = checked(table, cnp.NPY_DOUBLE, self.size * self.width)
        self.longest = 2.0 ** 12  # keeps a call short

    cdef void expect_tally(self) noexcept:
        self.costliest = <int64_t>self.longest

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1 nogil:
        cdef const double* row = <double*>cnp.PyArray_DATA(self.table) + arm * self.width
        cdef int64_t n
        if pulled + pulls > self.width:
            with gil:
                raise ran_out(arm, self.width)
        for n in range(pulled, pulled + pulls):
            total += row[n]
            if tally is not None:
                tally.add(arm, row[n], 1)
        return total


@cython.final
cdef class EmpiricalSource(Source):
    """`tails[a, i]` is arm a's chance of value i or a later one."""

    cdef cnp.ndarray value_array, tail_array
    cdef Py_ssize_t states

    def __init__(self, values, tails, bottoms, key):
        Source.__init__(self, bottoms, key)
        self.value_array = checked(values, cnp.NPY_DOUBLE, -1)
        self.states = self.value_array.size
        self.tail_array = checked(tails, cnp.NPY_DOUBLE, self.size * self.states)
        self.costliest = FEW_TRIALS * self.states

    cdef bint is_single(self, int64_t pulled, int64_t pulls) noexcept nogil:
        return pulls <= self.costliest or Source.is_single(self, pulled, pulls)

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1 nogil:
        cdef const double* values = <double*>cnp.PyArray_DATA(self.value_array)
        cdef const double* tails = <double*>cnp.PyArray_DATA(self.tail_array) + arm * self.states
        cdef Py_ssize_t low = 0, high = self.states, middle
        cdef double remaining = <double>pulls, later, chance, gained = 0
        if pulls == 1:
            chance = uniform(&self.streams[arm])
            while high - low > 1:
                middle = (low + high) // 2
                if chance < tails[middle]:
                    low = middle
                else:
                    high = middle
            return values[low]
        while remaining:
            later = 0
            if low + 1 < self.states:
                later = draw_binomial(&self.streams[arm], remaining, tails[low + 1] / tails[low])
            gained += (remaining - later) * values[low]
            if tally is not None:
                tally.add(arm, values[low], remaining - later)
            remaining, low = later, low + 1
        return gained


@cython.final
cdef class CallbackSource(Source):
    """Rewards from sample(arm), in Python."""

    cdef object sample

    def __init__(self, sample, size):
        Source.__init__(self, np.full(size, -INFINITY), 0)
        self.sample, self.calls_python = sample, True

    cdef double sum_of(self, Py_ssize_t arm, int64_t pulls, Histograms tally) except? -1 nogil:
        with gil:
            return self.sample(arm)
