"""Where a simulation's rewards come from, one at a time or summed over a leap."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, frexp, log1p
from libc.stdlib cimport calloc, free

from klucb._core.draws cimport (
    binomial_t, random_binomial, random_poisson, random_standard_exponential,
    random_standard_gamma, random_standard_normal,
)
from klucb._policies.engines.base cimport bitgen_of, checked
from klucb._core.family cimport FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL, Family, family_of

cnp.import_array()

cdef enum:
    # A leap is rounded down to four significant bits, so that its sampler's set-up recurs.
    LEAP_SIZES = 8 * 32
    # Up to this many trials are cheaper to draw singly than to set up for.
    FEW_TRIALS = 4
    # Up to this many rare outcomes are cheaper to skip between than to count at once.
    FEW_OUTCOMES = 12

# NumPy's Poisson and binomial samplers lose digits in their acceptance tests beyond this.
cdef double LONGEST_LEAP = 2.0 ** 32
# Waiting times stay far below 2^53, and so count trials exactly, for chances above this.
cdef double LEAST_SKIPPED_CHANCE = 1e-9


cdef class Source:
    def __init__(self, floors, bit_generator):
        self.floor_array = checked(floors, cnp.NPY_DOUBLE, -1)
        self.floors = <double*>cnp.PyArray_DATA(self.floor_array)
        self.size, self.longest = self.floor_array.size, LONGEST_LEAP
        self.bit_generator, self.rng = bit_generator, bitgen_of(bit_generator)

    cdef double draw(self, Py_ssize_t arm, int64_t pulled) except? -1 nogil:
        """The reward of an arm that has had so many pulls."""
        cdef int64_t pulls = 1
        return self.add(arm, pulled, &pulls, 0)

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil:
        """Add the next rewards to `total`. `pulls` may be lowered, though not to 0."""
        with gil:
            raise NotImplementedError


cdef struct Coin:
    double chance  # of the rarer outcome
    double spacing  # 1 / -log(1 - chance)
    int64_t few  # the most trials to take by skipping
    int64_t wait  # trials before the next rare outcome
    bint rare_success


@cython.final
cdef class CoinSource(Source):
    """Bernoulli, binomial and two-point rewards. Short runs of trials skip from one rare
    outcome to the next, whose waiting time has no memory; long ones are one binomial draw."""

    cdef Family family
    cdef int64_t trials  # in one pull
    cdef Coin* coins
    cdef binomial_t* setups

    def __init__(self, chances, floors, family, bit_generator):
        Source.__init__(self, floors, bit_generator)
        cdef cnp.ndarray array = checked(chances, cnp.NPY_DOUBLE, self.size)
        cdef const double* given = <double*>cnp.PyArray_DATA(array)
        cdef Coin* coin
        self.family = family_of(family)[0]
        self.trials = <int64_t>self.family.trials
        self.longest = max(1, LONGEST_LEAP / self.trials)
        self.coins = <Coin*>calloc(self.size, sizeof(Coin))
        self.setups = <binomial_t*>calloc(LEAP_SIZES, sizeof(binomial_t))
        if self.coins == NULL or self.setups == NULL:
            raise MemoryError()
        for arm in range(self.size):
            coin = &self.coins[arm]
            coin.chance, coin.rare_success = min(given[arm], 1 - given[arm]), given[arm] <= 0.5
            if coin.chance > LEAST_SKIPPED_CHANCE:
                coin.spacing = -1 / log1p(-coin.chance)
                coin.few = <int64_t>(FEW_OUTCOMES / coin.chance)
                coin.wait = self.next_wait(coin)

    def __dealloc__(self):
        free(self.coins)
        free(self.setups)

    cdef inline int64_t next_wait(self, const Coin* coin) noexcept nogil:
        return <int64_t>(random_standard_exponential(self.rng) * coin.spacing)

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil:
        cdef Coin* coin = &self.coins[arm]
        cdef int64_t trials = pulls[0] * self.trials, rare = 0
        cdef int shift = 0
        if trials <= coin.few:
            while coin.wait < trials:
                rare += 1
                coin.wait += 1 + self.next_wait(coin)
            coin.wait -= trials
        else:
            frexp(<double>pulls[0], &shift)
            shift = max(shift - 4, 0)
            pulls[0] = pulls[0] >> shift << shift
            trials = pulls[0] * self.trials
            rare = random_binomial(
                self.rng, coin.chance, trials, &self.setups[8 * shift + (pulls[0] >> shift)]
            )
        if not coin.rare_success:
            rare = trials - rare
        if not self.family.stretched:
            return total + rare
        return total + (rare * self.family.high + (trials - rare) * self.family.low)


cdef class FamilySource(Source):
    """The unbounded families. A sum of rewards is one draw from a related member."""

    cdef Family family
    cdef cnp.ndarray mean_array

    def __init__(self, means, floors, family, bit_generator):
        Source.__init__(self, floors, bit_generator)
        self.family = family_of(family)[0]
        self.mean_array = checked(means, cnp.NPY_DOUBLE, self.size)
        if self.family.form != FORM_GAMMA:
            self.longest = max(1, LONGEST_LEAP / max(self.mean_array.max(), 1))

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil:
        cdef double mean = (<double*>cnp.PyArray_DATA(self.mean_array))[arm]
        cdef double shape = self.family.shape
        if self.family.form == FORM_GAUSSIAN:
            pulls[0] = 1
            return total + (mean + self.family.sigma * random_standard_normal(self.rng))
        if self.family.form == FORM_GAMMA:
            return total + mean * (random_standard_gamma(self.rng, pulls[0] * shape) / shape)
        if self.family.form == FORM_PASCAL:
            mean *= random_standard_gamma(self.rng, pulls[0] * shape) / shape
            return total + random_poisson(self.rng, mean)
        return total + random_poisson(self.rng, pulls[0] * mean)


cdef class TableSource(Source):
    """Adds rewards one by one, so that a leap's sum rounds exactly as single pulls would."""

    cdef cnp.ndarray table
    cdef Py_ssize_t width

    def __init__(self, table, floors, bit_generator):
        Source.__init__(self, floors, bit_generator)
        self.width = table.shape[1]
        self.table = checked(table, cnp.NPY_DOUBLE, self.size * self.width)
        self.longest = 2.0 ** 12  # keeps a unit of work short

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil:
        cdef const double* row = <double*>cnp.PyArray_DATA(self.table) + arm * self.width
        cdef int64_t n
        if pulled + pulls[0] > self.width:
            with gil:
                raise ValueError(
                    f"table ran out: arm {arm} needs more than its {self.width} rewards"
                )
        for n in range(pulled, pulled + pulls[0]):
            total += row[n]
        return total


cdef class EmpiricalSource(Source):
    """`tails[a, i]` is arm a's chance of value i or a later one."""

    cdef cnp.ndarray value_array, tail_array
    cdef Py_ssize_t states
    cdef binomial_t setup

    def __init__(self, values, tails, floors, bit_generator):
        Source.__init__(self, floors, bit_generator)
        self.value_array = checked(values, cnp.NPY_DOUBLE, -1)
        self.states = self.value_array.size
        self.tail_array = checked(tails, cnp.NPY_DOUBLE, self.size * self.states)

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t* pulls, double total
    ) except? -1 nogil:
        cdef const double* values = <double*>cnp.PyArray_DATA(self.value_array)
        cdef const double* tails = <double*>cnp.PyArray_DATA(self.tail_array) + arm * self.states
        cdef int64_t remaining = pulls[0], later
        cdef Py_ssize_t low = 0, high = self.states, middle
        cdef double chance, gained = 0
        if remaining <= FEW_TRIALS * self.states:
            pulls[0], chance = 1, self.rng.next_double(self.rng.state)
            while high - low > 1:
                middle = (low + high) // 2
                if chance < tails[middle]:
                    low = middle
                else:
                    high = middle
            return total + values[low]
        while remaining:
            later = 0
            if low + 1 < self.states:
                chance = tails[low + 1] / tails[low]
                later = random_binomial(self.rng, chance, remaining, &self.setup)
            gained += (remaining - later) * values[low]
            remaining, low = later, low + 1
        return total + gained


cdef class CallbackSource(Source):
    """Rewards from sample(arm), in Python."""

    cdef object sample

    def __init__(self, sample, size, bit_generator):
        Source.__init__(self, np.full(size, -INFINITY), bit_generator)
        self.sample = sample

    cdef double draw(self, Py_ssize_t arm, int64_t pulled) except? -1 nogil:
        with gil:
            return self.sample(arm)
