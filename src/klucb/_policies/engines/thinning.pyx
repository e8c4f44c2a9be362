"""Leaps for Thompson sampling, by thinning. docs/leaping.md gives the argument.

A level parts the leader's draw from the rivals'. Each arm's tail across it lies under an
exponential envelope, which *fires* in a round with the chance of its mass. Until one does, the
leader wins.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, NAN, exp, expm1, fabs, floor, isnan, log, log1p, sqrt

from klucb._core.densities cimport log_beta_density, log_gamma_density, log_peak
from klucb._core.divergence cimport divergence
from klucb._core.draws cimport random_standard_exponential
from klucb._core.family cimport Family, bernoulli
from klucb._core.solver cimport bernoulli_lower
from klucb._policies.engines.base cimport Leap
from klucb._policies.engines.thompson cimport (
    BETA, GAMMA, INVERSE, MANY_ARMS, NORMAL, ODDS, Law, Posterior, ThompsonEngine,
)

# An envelope with more mass than this saves nothing: its arm is drawn in every round.
cdef double HEAVY = 0.7
# Covers the rounding of a mass, or of a barrier.
cdef double MASS_ROOM = 1 + 1e-6
cdef double BARRIER_ROOM = 2.0 ** -46
# The leader's envelope is set to fire some tens of times before the level is next chosen.
cdef double FIRINGS = 300
# A rival's tail is negligible if its log density falls by half this on the way to the leader.
cdef double HOPELESS = 400
# A level must be so far under the mode, for its size, or rounding would blur the two.
cdef double RESOLVED = 1e-13
# With many arms, to draw sparingly in every round costs as much as drawing this share of them.
cdef double SPARING = 0.06


# A posterior's log density at a point x, which rises with the score, is a constant plus:
#   BETA, ODDS   wins log x + losses log(1 - x)
#   GAMMA        wins log x - losses x
#   INVERSE      wins x + losses log(-x), where x is minus the inverse of the score
#   NORMAL       wins x - losses x^2 / 2, where x is the score in units of sigma
cdef struct Powers:
    double wins
    double losses


cdef inline bint is_beta(Law law) noexcept nogil:
    return law == BETA or law == ODDS


cdef inline Powers raised(Law law, Powers powers) noexcept nogil:
    """A prior can leave a power under 0. Raising it to 0 makes the density log-concave."""
    return powers if law == NORMAL else Powers(max(powers.wins, 0.0), max(powers.losses, 0.0))


cdef inline double log_slope(Law law, Powers powers, double x) noexcept nogil:
    if is_beta(law):
        return (powers.wins * (1 - x) - powers.losses * x) / (x * (1 - x))
    if law == INVERSE:
        return powers.wins + powers.losses / x
    return (powers.wins - powers.losses * x) / (x if law == GAMMA else 1)


cdef inline double mode_of(Law law, Powers powers) noexcept nogil:
    """For any law but Beta."""
    return -powers.losses / powers.wins if law == INVERSE else powers.wins / powers.losses


cdef double log_density(Law law, Powers powers, double x) noexcept nogil:
    cdef double wins = powers.wins, losses = powers.losses
    if law == NORMAL:
        return 0.5 * (log(losses / (2 * M_PI)) - log_slope(law, powers, x) ** 2 / losses)
    if law == INVERSE:
        wins, losses, x = losses, wins, -x
    if not 0 < x < (1 if is_beta(law) else INFINITY):
        return -INFINITY
    return log_beta_density(wins, losses, x) if is_beta(law) else log_gamma_density(wins, losses, x)


cdef inline double envelope(Law law, Powers powers, double level, double side) noexcept nogil:
    """The mass of the exponential curve over the tail on one side of a level, or 1."""
    cdef double rate = -side * log_slope(law, raised(law, powers), level)
    return exp(log_density(law, powers, level)) / rate if 0 < rate < INFINITY else 1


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
    cdef Powers worth  # of each power, to the leader's `lead`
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
        cdef Posterior given = self.posterior(arm, 1)
        if self.law == NORMAL:
            return Powers(given.a / self.family.sigma * given.b, given.b)
        return Powers(given.a, given.b)

    cdef inline double score_of(self, double x) noexcept nogil:
        if self.law == NORMAL:
            return self.family.sigma * x
        if self.law == BETA and not self.in_logs:
            return x
        x = x / (1 - x) if is_beta(self.law) else x if self.law == GAMMA else -1 / x
        return log(x) if self.in_logs else x

    cdef inline double drawn(self, Py_ssize_t arm) noexcept nogil:
        return ThompsonEngine.score(self, arm, -INFINITY)

    cdef inline double uniform(self) noexcept nogil:
        return self.rng.next_double(self.rng.state)

    cdef inline double lead(self) noexcept nogil:
        """Positive while the leader's mode is over the bar, and linear in its totals."""
        cdef Powers own = self.powers(self.leader)
        return own.wins * self.worth.wins + (own.losses + self.extra) * self.worth.losses

    cdef void set_mass(self, Py_ssize_t arm, double mass) noexcept nogil:
        self.masses[arm] = mass * MASS_ROOM if mass < HEAVY else 1
        self.hazards[arm] = -log1p(-self.masses[arm]) if mass < HEAVY else INFINITY

    cdef void cover(self, Py_ssize_t rival) noexcept nogil:
        self.set_mass(rival, envelope(self.law, self.powers(rival), self.level, 1))

    cdef double depth_of_bar(self, Py_ssize_t leader, double mode, double spread) noexcept nogil:
        """How far the mode may fall: about its spread, or more if no rival's tail would notice."""
        cdef double depth = INFINITY, rate, gap = 0
        cdef Py_ssize_t arm
        for arm in range(self.size if mode < 1 or not is_beta(self.law) else 0):
            rate = -log_slope(self.law, self.powers(arm), mode)
            if not is_beta(self.law):  # the others have no path, and so gain from a wide margin
                gap = mode - mode_of(self.law, raised(self.law, self.powers(arm)))
            if arm != leader and rate > 0:
                depth = min(depth, 0.25 * gap if rate * gap > HOPELESS else 0.5 / rate)
        return max(0.6 * spread, depth if depth < INFINITY else 0)

    cdef double plan_beta(self, Py_ssize_t leader) noexcept nogil:
        """Set the bar and the level. Return a mass that covers the leader while it has a lead."""
        cdef Powers given = self.powers(leader), own = raised(self.law, given)
        cdef double n = own.wins + own.losses, mode = own.wins / n, depth
        cdef double spread = sqrt((own.wins + 1) * (own.losses + 1) / n) / n
        if not (own.wins >= 1 and (self.law == BETA or spread > RESOLVED * mode)):
            return 1
        spread = min(self.depth_of_bar(leader, mode, spread), 0.1 * min(mode, 1 - mode + 6 / n))
        self.bar = mode - max(spread, 4e-16 * mode)
        self.level = bernoulli_lower(self.bar, max(log(n / FIRINGS), 1.5) / n)
        self.worth, self.extra = Powers(1 - self.bar, -self.bar), own.losses - given.losses
        if not 0 < self.level < self.bar < mode:
            return 1
        if given.losses < 0 and (1 - self.level) * (own.wins + 2) < 1:
            return 1
        depth = n * divergence(bernoulli(), self.bar, self.level) - log_peak(own.wins, own.losses)
        return exp(-depth) * (1 + 1 / n) * (self.level * (1 - self.level) / (self.bar - self.level))

    cdef double plan_other(self, Py_ssize_t leader) noexcept nogil:
        """The same. In these laws the worst case has the present pulls, and its mode at the bar."""
        cdef Powers own = self.powers(leader)
        cdef double mode = mode_of(self.law, own)
        cdef double unit = 1 if self.law == NORMAL else fabs(mode)
        cdef double shape = own.wins if self.law == GAMMA else own.losses
        cdef double spread = 1 / sqrt(shape)  # in that unit
        cdef double fall = spread * sqrt(2 * max(log(self.counts[leader] / FIRINGS), 1.5))
        if not (shape >= 1 and unit * spread > RESOLVED * fabs(mode) and 1e-100 < unit < 1e100):
            return 1
        self.bar = mode - min(self.depth_of_bar(leader, mode, unit * spread), 0.1 * unit)
        self.worth = Powers(-self.bar, -1) if self.law == INVERSE else Powers(1, -self.bar)
        if self.law == NORMAL:
            self.level = self.bar - fall
        else:
            self.level = self.bar * exp(fall if self.law == INVERSE else -fall)
        own.wins = -own.losses * self.worth.losses / self.worth.wins
        return envelope(self.law, own, self.level, -1)

    cdef bint plan(self) noexcept nogil:
        """Choose a leader, a bar and a level. Any would be correct; these make firings rare."""
        cdef Py_ssize_t arm, leader = 0
        for arm in range(self.size):
            leader = arm if self.counts[arm] > self.counts[leader] else leader
            if not self.is_usual(arm, self.posterior(arm, 0)):
                return False
        self.set_mass(
            leader, self.plan_beta(leader) if is_beta(self.law) else self.plan_other(leader)
        )
        if self.masses[leader] == 1:
            return False
        cdef double draws = self.size * self.masses[leader]  # in a round
        for arm in range(self.size):
            if arm != leader:
                self.cover(arm)
                draws += 2 * self.masses[arm]
        if self.size > MANY_ARMS and not self.in_logs and draws > SPARING * self.size:
            return False
        self.leader = leader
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
        cdef double slope = log_slope(self.law, raised(self.law, powers), self.level)
        cdef double depth = random_standard_exponential(self.rng), x = self.level - depth / slope
        depth += log_density(self.law, powers, x)
        if depth > -INFINITY and self.uniform() * self.masses[arm] * fabs(slope) < exp(depth):
            return self.score_of(x)
        return NAN

    cdef double from_own_side(self, Py_ssize_t arm) noexcept nogil:
        cdef double x = self.drawn(arm)
        while (x > self.score_of(self.level)) != (arm == self.leader):
            x = self.drawn(arm)
        return x

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef double hazard = self.hazard, best = -INFINITY, level
        cdef Py_ssize_t arm, winner = self.leader
        cdef bint heavy
        if self.leader < 0:
            return ThompsonEngine.choose(self)
        if self.quiet:
            return self.leader
        level = self.score_of(self.level)
        for arm in range(self.size):
            self.scores[arm], hazard = NAN, hazard - self.hazards[arm]
            if hazard < 0:
                heavy = self.masses[arm] == 1
                self.scores[arm] = self.drawn(arm) if heavy else self.from_tail(arm)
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
        cdef const Family* family = &self.family
        cdef double reward  # that adds 1 to the lead
        cdef double size = fabs(family.low) + fabs(family.high)
        self.simulated = True
        if self.leader < 0 or self.quiet < 2:
            return False
        leap.window = min(self.quiet, self.expiry - self.t) - 1
        if bottom >= family.high:  # the lead can only grow
            leap.base = leap.slope = -INFINITY
            return True
        if self.law == BETA:
            reward, leap.slope = self.per_trial, family.low + self.bar * (family.high - family.low)
        else:
            reward = (family.sigma if self.law == NORMAL else 1) / self.worth.wins
            leap.slope = self.centre - reward * family.shape * self.worth.losses
            size = fabs(leap.slope) + fabs(self.centre)
        leap.base = self.sums[arm] - self.lead() * reward + BARRIER_ROOM * (
            (self.counts[arm] + leap.window) * size
            + fabs(self.powers(arm).wins) * self.worth.wins * reward
        )
        return True
