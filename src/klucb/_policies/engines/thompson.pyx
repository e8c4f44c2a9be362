"""Thompson sampling (Thompson 1933), with each family's conjugate prior."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport uint64_t

from klucb._core.divergence cimport excess
from klucb._core.draws cimport (
    random_beta, random_standard_exponential, random_standard_gamma, random_standard_normal,
)
from klucb._core.family cimport FORM_GAMMA, FORM_GAUSSIAN, FORM_PASCAL
from klucb._core.streams cimport Stream, uniform, word_at
from klucb._core.zeros cimport ZEROS_DIVERGENCE, only_zeros
from klucb._policies.engines.base cimport NO_GUESS, Awaited

cnp.import_array()

# A draw of shape s lies within e of an end with a chance of about e^s. Doubles reach to 1e-16 of 1
# and 1e-308 of 0, so from these shapes up, a draw rounds to an end with a chance of 1e-8 or 1e-31.
cdef double SMALL_BETA = 0.5
cdef double SMALL_GAMMA = 0.1
# A Gaussian prior this narrow, for the size of its mean, leaves a draw under ten digits to vary in.
cdef double NARROW = 1e-6
# A gamma draw of this shape is its mean.
cdef double FIXED = 1e100

# The most that an exponential draw, -log u, can be if u begins with these eight bits.
cdef double MOST_EXPONENTIAL[256]
for _bits in range(256):
    MOST_EXPONENTIAL[_bits] = -log(_bits / 256.0)


cdef inline double gamma(ThompsonEngine engine, double shape) noexcept nogil:
    """A gamma draw, or if `in_logs` its log, by G(shape) = G(shape + 1) U^(1 / shape)."""
    cdef double drawn = random_standard_gamma(engine.rng, shape + engine.in_logs)
    if not engine.in_logs:
        return drawn
    return log(drawn) - random_standard_exponential(engine.rng) / shape


cdef inline double fixed(ThompsonEngine engine, double value) noexcept nogil:
    """A number on the scale of `gamma`."""
    return log(value) if engine.in_logs else value


cdef inline double exponential(ThompsonEngine engine, uint64_t bits) noexcept nogil:
    return -log((bits + engine.rng.next_double(engine.rng.state)) / 256)


cdef inline double normal_over(
    ThompsonEngine engine, Py_ssize_t arm, Posterior posterior, double z, uint64_t bits
) noexcept nogil:
    cdef double gap = (z - posterior.a) / engine.family.sigma, cost = 0.5 * gap * gap * posterior.b
    if not gap > 0:
        return ThompsonEngine.score(engine, arm, z)
    if cost > MOST_EXPONENTIAL[bits]:
        return -INFINITY
    cdef double spare = exponential(engine, bits) - cost, root = sqrt(posterior.b)
    cdef double rise = random_standard_normal(engine.rng) if spare > 0 else 0
    return z + engine.family.sigma / root * rise if 0 < gap * root * rise < spare else -INFINITY


cdef inline double draw_over(
    ThompsonEngine engine, Py_ssize_t arm, Law law, double z, uint64_t bits
) noexcept nogil:
    """The arm's draw if that is over z, and otherwise any lesser value. docs/leaping.md has the
    method: scale the gamma draws until z is typical, and accept by the likelihood ratio."""
    cdef Posterior posterior = engine.posterior(arm, 0)
    cdef double a = posterior.a, b = posterior.b, gap, left, spare, first = 1, second = 1
    if law != BETA:
        if not engine.is_usual(arm, posterior):
            return ThompsonEngine.score(engine, arm, z)
        if z == INFINITY:
            return -INFINITY
    if law == NORMAL:
        return normal_over(engine, arm, posterior, z, bits)
    if law == GAMMA:
        gap, left, b = z * b - a, FIXED, FIXED
    elif law == INVERSE:
        gap, left, a = b - a / z, a / z, FIXED
    elif law == BETA:
        gap, left = z * b - (1 - z) * a, (1 - z) * (a + b)
    else:
        gap, left = (z * b - a) / (1 + z), (a + b) / (1 + z)
    cdef double grown = a + gap * (2 / 3.0), shrunk = b - gap * (2 / 3.0)
    if gap * fabs(gap) * (a + b) > 2 * MOST_EXPONENTIAL[bits] * fabs(grown * shrunk):
        return -INFINITY  # by Jensen's inequality, the cost below is more still
    if not gap > 0:
        return ThompsonEngine.score(engine, arm, z)
    spare = exponential(engine, bits) - excess(a, a + gap, gap) - excess(b, left, -gap)
    if not spare > 0:
        return -INFINITY
    if law != INVERSE:
        first = random_standard_gamma(engine.rng, a) / a
    if law != GAMMA:
        second = random_standard_gamma(engine.rng, b) / b
    if not 0 < gap * (first - second) < spare:
        return -INFINITY
    return z * first / (z * first + (1 - z) * second if law == BETA else second)


cdef inline Py_ssize_t choose_sparingly(ThompsonEngine engine, Law law) noexcept nogil:
    """Draw the most pulled arm, and then the others only if they beat the best so far."""
    cdef Py_ssize_t arm, leader = 0, winner, tied = 1
    cdef double most = 0, best, score
    cdef uint64_t bits = 0
    for arm in range(engine.size):
        if engine.counts[arm] > most:
            most, leader = engine.counts[arm], arm
    best = engine.scores[leader] = ThompsonEngine.score(engine, leader, -INFINITY)
    winner = leader
    for arm in range(engine.size):
        bits = bits >> 8 if arm & 7 else engine.rng.next_uint64(engine.rng.state)
        if arm != leader:
            score = engine.scores[arm] = draw_over(engine, arm, law, best, bits & 255)
            if score > best:
                best, winner, tied = score, arm, 1
            elif score == best:
                winner, tied = min(arm, winner), tied + 1
    return engine.pick(NULL, engine.size, winner, tied)


cdef class ThompsonEngine(Engine):
    """A score rises with a draw of the mean from its posterior, or is inf if that is improper."""

    def __init__(self, size, family, bit_generator, first, prior):
        Engine.__init__(self, size, family, bit_generator, first)
        self.prior, self.guess, self.evidence = prior, NO_GUESS, self.sums
        self.per_trial = (self.family.high - self.family.low) / self.family.trials
        if self.family.high < INFINITY:
            self.law, self.in_logs = BETA, min(self.prior[0], self.prior[1]) < SMALL_BETA
        elif self.family.form == FORM_GAUSSIAN:
            self.law = NORMAL
            self.prior_pulls = min((self.family.sigma / self.prior[1]) ** 2, 1e300)
            self.centre = self.prior[0] if self.prior[1] < NARROW * fabs(self.prior[0]) else 0
        else:
            self.law = INVERSE if self.family.form == FORM_GAMMA else GAMMA
            self.in_logs = (self.prior[0] or self.family.shape) < SMALL_GAMMA
            if self.family.form == FORM_PASCAL:
                self.law, self.in_logs = ODDS, self.in_logs or self.prior[1] < SMALL_GAMMA

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef Posterior posterior = self.posterior(arm, 0)
        cdef double a = posterior.a, b = posterior.b, count = self.counts[arm]
        if self.law == BETA and not self.in_logs:
            return random_beta(self.rng, a, b)
        if self.law == NORMAL:
            if not b:
                return INFINITY
            return a + self.family.sigma / sqrt(b) * random_standard_normal(self.rng)
        if only_zeros(&self.family, self.sums[arm]) and count:
            if random_standard_exponential(self.rng) > count * ZEROS_DIVERGENCE:
                return INFINITY
        if not (a or count):
            return INFINITY
        a = fixed(self, a) if self.law == INVERSE else gamma(self, a)
        if not b:
            return INFINITY
        b = fixed(self, b) if self.law == GAMMA else gamma(self, b)
        if self.in_logs:
            return a - b
        return a / b if b else INFINITY

    cdef Py_ssize_t choose(self) except -1 nogil:
        if self.size <= MANY_ARMS or self.in_logs:
            return Engine.choose(self)
        if self.law == BETA:  # apart, so that the commonest law is compiled by itself
            return choose_sparingly(self, BETA)
        return choose_sparingly(self, self.law)


@cython.final
cdef class TossingEngine(ThompsonEngine):
    """Each reward is the chance that a coin shows the top of the range (Agrawal and Goyal 2012).

    A toss depends only on `key` and the round, so that learning needs no generator.
    """

    cdef public Stream key
    cdef readonly cnp.ndarray wins
    cdef double* won

    def __init__(self, size, *arguments):
        ThompsonEngine.__init__(self, size, *arguments)
        self.wins, self.evidence = np.zeros(size), <double*>self.allocate(size, sizeof(double))
        self.won = <double*>cnp.PyArray_DATA(self.wins)
        self.family.trials, self.per_trial = 1, self.high - self.low

    cdef inline void weigh(self, Py_ssize_t arm) noexcept nogil:
        self.evidence[arm] = self.low * self.counts[arm] + self.won[arm] * self.per_trial

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        cdef Stream stream = word_at(self.key, <uint64_t>self.t)
        self.won[arm] += uniform(&stream) < (reward - self.low) / self.per_trial
        Engine.learn(self, arm, reward)
        self.weigh(arm)
        return 0

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        Engine.suppose(self, original, arms, t, pending)
        for arm in range(self.size):
            self.evidence[arm] = (<TossingEngine>original).evidence[arms[arm].arm]
        return 0

    def set_wins(self, wins):
        """Give an engine that has its totals the tosses that each arm has won."""
        self.wins[:] = wins
        for arm in range(self.size):
            self.weigh(arm)
