"""Thompson sampling (Thompson 1933), with each family's conjugate prior."""

from libc.math cimport INFINITY, fabs, log, sqrt

from klucb._core.draws cimport (
    random_standard_exponential, random_standard_gamma, random_standard_normal,
)
from klucb._core.family cimport FORM_GAUSSIAN, FORM_PASCAL, is_ratio
from klucb._core.zeros cimport ZEROS_DIVERGENCE, only_zeros
from klucb._policies.engines.base cimport NO_GUESS

# A draw of shape s lies within e of an end with a chance of about e^s. Doubles reach to 1e-16 of 1
# and 1e-308 of 0, so from these shapes up, a draw rounds to an end with a chance of 1e-8 or 1e-31.
cdef double SMALL_BETA = 0.5
cdef double SMALL_GAMMA = 0.1
# A Gaussian prior this narrow, for the size of its mean, leaves a draw under ten digits to vary in.
cdef double NARROW = 1e-6


cdef inline double gamma(ThompsonEngine engine, double shape) noexcept nogil:
    """A gamma draw, or if `in_logs`, its log."""
    return engine.log_gamma(shape) if engine.in_logs else random_standard_gamma(engine.rng, shape)


cdef inline double fixed(ThompsonEngine engine, double value) noexcept nogil:
    """A number on the scale of `gamma`."""
    return log(value) if engine.in_logs else value


cdef class ThompsonEngine(Engine):
    """A score rises with a draw of the mean from its posterior, or is inf if that is improper."""

    def __init__(self, size, family, bit_generator, first, prior):
        Engine.__init__(self, size, family, bit_generator, first)
        self.prior, self.guess = prior, NO_GUESS
        self.per_trial = (self.family.high - self.family.low) / self.family.trials
        if self.family.high < INFINITY:
            self.in_logs = min(prior) < SMALL_BETA
        elif self.family.form == FORM_GAUSSIAN:
            self.centre = self.prior[0] if self.prior[1] < NARROW * fabs(self.prior[0]) else 0
        else:
            self.in_logs = (self.prior[0] or self.family.shape) < SMALL_GAMMA or (
                self.family.form == FORM_PASCAL and self.prior[1] < SMALL_GAMMA
            )

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        cdef double total = self.sums[arm], count = self.counts[arm], weight, shape
        if self.family.high < INFINITY:
            return self.beta(arm)
        if self.family.form == FORM_GAUSSIAN:
            weight = min((self.family.sigma / self.prior[1]) ** 2, 1e300)  # in pulls
            if not weight + count:
                return INFINITY
            total = (total - count * self.centre) / (weight + count)
            total += (self.prior[0] - self.centre) * (weight / (weight + count))
            weight = self.family.sigma / sqrt(weight + count)
            return total + weight * random_standard_normal(self.rng)
        if only_zeros(&self.family, total) and count:  # with a chance of exp(-count * divergence)
            if random_standard_exponential(self.rng) > count * ZEROS_DIVERGENCE:
                return INFINITY
        if not is_ratio(&self.family):
            total = gamma(self, self.prior[0] + total)
            weight = fixed(self, self.prior[1] + count)
        else:
            total, shape = total + self.prior[1], self.prior[0] + self.family.shape * count
            if not (total or count):
                return INFINITY
            total = gamma(self, total) if self.family.form == FORM_PASCAL else fixed(self, total)
            if not shape:
                return INFINITY
            weight = gamma(self, shape)
        if self.in_logs:
            return total - weight
        return total / weight if weight else INFINITY
