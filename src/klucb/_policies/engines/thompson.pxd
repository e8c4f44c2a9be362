from libc.math cimport log, log1p

from klucb._core.draws cimport random_beta, random_standard_exponential, random_standard_gamma
from klucb._policies.engines.base cimport Engine


cdef class ThompsonEngine(Engine):
    cdef double prior[2]
    cdef double per_trial  # in a bounded family, the reward of one success above the bottom
    cdef bint in_logs  # draws would round to an end of their range, and tie there
    cdef double centre  # what is taken from a Gaussian draw

    cdef inline double wins(self, Py_ssize_t arm) noexcept nogil:
        return max(0.0, (self.sums[arm] - self.family.low * self.counts[arm]) / self.per_trial)

    cdef inline double losses(self, Py_ssize_t arm) noexcept nogil:
        return max(0.0, self.family.trials * self.counts[arm] - self.wins(arm))

    cdef inline double log_gamma(self, double shape) noexcept nogil:
        """The log of a gamma draw, by G(shape) = G(shape + 1) U^(1 / shape) for a uniform U."""
        cdef double larger = random_standard_gamma(self.rng, shape + 1)
        return log(larger) - random_standard_exponential(self.rng) / shape

    cdef inline double score_of(self, double chance) noexcept nogil:
        """A point of (0, 1) on the scale of `beta`."""
        return log(chance) - log1p(-chance) if self.in_logs else chance

    cdef inline double beta(self, Py_ssize_t arm) noexcept nogil:
        """A draw from a Beta posterior, or if `in_logs`, its log odds."""
        cdef double a = self.prior[0] + self.wins(arm), b = self.prior[1] + self.losses(arm), odds
        if not self.in_logs:
            return random_beta(self.rng, a, b)
        odds = self.log_gamma(a)  # apart, since C fixes no order for the two sides of a difference
        return odds - self.log_gamma(b)
