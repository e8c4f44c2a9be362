"""Leaps for Beta posteriors, by thinning. docs/leaping.md gives the argument.

A level parts the leader's draw from the rivals'. Each arm's tail across it lies under an
exponential envelope, which *fires* in a round with the chance of its mass. Until one does, the
leader wins.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, floor, isnan, log, log1p, sqrt

from klucb._core.densities cimport log_beta_density, log_peak
from klucb._core.divergence cimport divergence
from klucb._core.draws cimport random_standard_exponential
from klucb._core.family cimport bernoulli
from klucb._core.solver cimport bernoulli_lower
from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.thompson cimport ThompsonEngine

# An envelope with more mass than this saves nothing: its arm is drawn in every round.
cdef double HEAVY = 0.7
# Covers the rounding of a mass, or of a barrier.
cdef double MASS_ROOM = 1 + 1e-6
cdef double BARRIER_ROOM = 2.0 ** -46
# The leader's envelope is set to fire some tens of times before the level is next chosen.
cdef double FIRINGS = 300


# A posterior's density is proportional to x^wins (1 - x)^losses.
cdef struct Powers:
    double wins
    double losses


cdef inline Powers raised(Powers powers) noexcept nogil:
    """A prior can leave a power under 0. Raising it to 0 makes the density log-concave."""
    return Powers(max(powers.wins, 0.0), max(powers.losses, 0.0))


cdef inline double log_slope(Powers powers, double x) noexcept nogil:
    return (powers.wins * (1 - x) - powers.losses * x) / (x * (1 - x))


@cython.final
cdef class ThinningEngine(ThompsonEngine):
    """Thinning starts with the first `certify`, so outside a simulation every draw is fresh.

    What is known of future rounds is dropped only for reasons that the totals give. Were it
    dropped because a leap had ended, which it can do on account of a firing, they would be biased.
    """

    cdef bint simulated
    cdef Py_ssize_t leader  # or -1 while there are no envelopes
    cdef double level
    cdef double bar  # the leader's envelope holds while its mode is above this
    cdef double extra  # what `raised` added to its losses
    cdef double expiry  # the round in which the level is chosen again
    cdef double quiet  # the rounds before the next firing
    cdef double hazard  # how far into that round's hazards the first firing lies
    cdef double* masses
    cdef double* hazards  # -log(1 - mass)

    def __init__(self, size, *arguments):
        ThompsonEngine.__init__(self, size, *arguments)
        self.leader, self.firm_windows = -1, True
        self.masses = <double*>self.allocate(size, sizeof(double))
        self.hazards = <double*>self.allocate(size, sizeof(double))

    cdef inline Powers powers(self, Py_ssize_t arm) noexcept nogil:
        return Powers(self.wins(arm) + (self.prior[0] - 1), self.losses(arm) + (self.prior[1] - 1))

    cdef inline double uniform(self) noexcept nogil:
        return self.rng.next_double(self.rng.state)

    cdef inline double lead(self) noexcept nogil:
        """The successes that the leader has to spare."""
        cdef Powers own = self.powers(self.leader)
        return own.wins * (1 - self.bar) - self.bar * (own.losses + self.extra)

    cdef void set_mass(self, Py_ssize_t arm, double mass) noexcept nogil:
        self.masses[arm] = mass * MASS_ROOM if mass < HEAVY else 1
        self.hazards[arm] = -log1p(-self.masses[arm]) if mass < HEAVY else INFINITY

    cdef void cover(self, Py_ssize_t rival) noexcept nogil:
        cdef Powers given = self.powers(rival), powers = raised(given)
        cdef double rate = -log_slope(powers, self.level), mass = 1
        if rate > 0 and (given.wins >= 0 or self.level * (powers.losses + 2) >= 1):
            mass = exp(log_beta_density(powers.wins, powers.losses, self.level)) / rate
        self.set_mass(rival, mass)

    cdef bint plan(self) noexcept nogil:
        """Choose a leader, a bar and a level. Any would be correct; these make firings rare."""
        cdef Py_ssize_t arm, leader = 0
        cdef double n, mode, spread, depth, steepest = 0
        for arm in range(self.size):
            leader = arm if self.counts[arm] > self.counts[leader] else leader
        cdef Powers given = self.powers(leader), own = raised(given)
        n = own.wins + own.losses
        if not own.wins >= 1:
            return False
        mode, spread = own.wins / n, sqrt((own.wins + 1) * (own.losses + 1) / n) / n
        for arm in range(self.size):
            if arm != leader and mode < 1:
                steepest = max(steepest, -log_slope(self.powers(arm), mode))
        spread = max(0.6 * spread, 0.5 / steepest if steepest > 0 else 0)
        self.bar = mode - min(spread, 0.1 * min(mode, 1 - mode + 6 / n))
        depth = max(log(n / FIRINGS), 1.5)
        self.level = bernoulli_lower(self.bar, depth / n)
        if not 0 < self.level < self.bar < mode:
            return False
        if given.losses < 0 and (1 - self.level) * (own.wins + 2) < 1:
            return False
        depth = n * divergence(bernoulli(), self.bar, self.level) - log_peak(own.wins, own.losses)
        spread = self.level * (1 - self.level) / (self.bar - self.level)
        self.set_mass(leader, exp(-depth) * (1 + 1 / n) * spread)
        if self.masses[leader] == 1:
            return False
        self.leader, self.extra = leader, own.losses - given.losses
        for arm in range(self.size):
            if arm != leader:
                self.cover(arm)
        return True

    cdef void wait(self) noexcept nogil:
        """Draw when the next firing comes."""
        cdef double total = 0
        cdef Py_ssize_t arm
        for arm in range(self.size):
            total += self.hazards[arm]
        self.hazard, self.quiet = random_standard_exponential(self.rng), 0
        if self.hazard >= total:
            self.quiet = floor(self.hazard / total) if total else INFINITY
            self.hazard = -log1p(self.uniform() * expm1(-total))

    cdef double from_tail(self, Py_ssize_t arm) noexcept nogil:
        """Draw from an envelope that has fired. NaN is a draw on the arm's own side after all."""
        cdef Powers powers = self.powers(arm)
        cdef double slope = log_slope(raised(powers), self.level)
        cdef double depth = random_standard_exponential(self.rng), x = self.level - depth / slope
        if not 0 < x < 1:
            return NAN
        depth += log_beta_density(powers.wins, powers.losses, x)
        if self.uniform() * self.masses[arm] * fabs(slope) < exp(depth):
            return self.score_of(x)
        return NAN

    cdef double from_own_side(self, Py_ssize_t arm) noexcept nogil:
        cdef double x = self.beta(arm)
        while (x > self.score_of(self.level)) != (arm == self.leader):
            x = self.beta(arm)
        return x

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef double hazard = self.hazard, best = -INFINITY, level
        cdef Py_ssize_t arm, winner = self.leader
        if self.leader < 0:
            return ThompsonEngine.choose(self)
        if self.quiet:
            return self.leader
        level = self.score_of(self.level)
        for arm in range(self.size):
            self.scores[arm], hazard = NAN, hazard - self.hazards[arm]
            if hazard < 0:
                self.scores[arm] = self.beta(arm) if self.masses[arm] == 1 else self.from_tail(arm)
                hazard = random_standard_exponential(self.rng)
                if self.scores[arm] > best:
                    best, winner = self.scores[arm], arm
        if isnan(self.scores[self.leader]):  # it is above the level
            if best > level and best > self.from_own_side(self.leader):
                return winner
            return self.leader
        for arm in range(0 if best > level else self.size):
            if isnan(self.scores[arm]):
                self.scores[arm] = self.from_own_side(arm)
                if self.scores[arm] > best:
                    best, winner = self.scores[arm], arm
        return winner

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        ThompsonEngine.absorb(self, arm, total, pulls)
        if not self.simulated:
            return
        if self.t >= self.expiry or (arm == self.leader and not self.lead() > 0):
            self.leader, self.expiry = -1, floor(1.25 * self.t) + 8
            if self.plan():
                self.wait()
        elif self.leader >= 0 and self.quiet:
            self.quiet -= pulls
        elif self.leader >= 0:
            if arm != self.leader:
                self.cover(arm)
            self.wait()

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        cdef double count = self.counts[arm], low = self.family.low, high = self.family.high
        self.simulated = True
        if self.leader < 0 or self.quiet < 2:
            return False
        leap.window = min(self.quiet, self.expiry - self.t) - 1
        leap.slope = low + self.bar * (high - low)
        leap.base = self.sums[arm] - self.lead() * self.per_trial + BARRIER_ROOM * (
            (count + leap.window) * (fabs(low) + fabs(high))
            + (self.prior[0] + self.prior[1]) * self.per_trial
        )
        return True
