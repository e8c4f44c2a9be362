from klucb._policies.engines.base cimport Engine


# How a score is drawn from a `Posterior`. G(s) is a gamma draw of shape s.
cdef enum Law:
    BETA  # G(a) / (G(a) + G(b))
    ODDS  # G(a) / G(b)
    GAMMA  # G(a) / b
    INVERSE  # a / G(b)
    NORMAL  # a + sigma Z / sqrt(b)


cdef enum:
    MANY_ARMS = 32  # over so many, those that cannot win are not drawn


cdef struct Posterior:
    double a
    double b


cdef class ThompsonEngine(Engine):
    cdef Law law
    cdef double* evidence  # the sums that the posteriors go by
    cdef double prior[2]
    cdef double per_trial  # in a bounded family, the reward of one success above the bottom
    cdef bint in_logs  # draws would round to an end of their range, and tie there
    cdef double centre  # what is taken from a Gaussian draw
    cdef double prior_pulls  # what a Gaussian prior is worth

    cdef inline Posterior posterior(self, Py_ssize_t arm, double less) noexcept nogil:
        """With so much taken from each shape."""
        cdef double total = self.evidence[arm], count = self.counts[arm], wins, losses, pulls
        if self.law == BETA:
            wins = max(total - self.family.low * count, 0.0) / self.per_trial
            losses = max(self.family.trials * count, wins) - wins
            return Posterior(wins + (self.prior[0] - less), losses + (self.prior[1] - less))
        if self.law == GAMMA:
            return Posterior(total + (self.prior[0] - less), self.prior[1] + count)
        if self.law != NORMAL:
            return Posterior(
                total + (self.prior[1] - less * (self.law == ODDS)),
                self.family.shape * count + (self.prior[0] - less),
            )
        pulls = self.prior_pulls + count
        total = (total - count * self.centre) / pulls
        return Posterior(total + (self.prior[0] - self.centre) * (self.prior_pulls / pulls), pulls)

    cdef inline bint is_usual(self, Py_ssize_t arm, Posterior posterior) noexcept nogil:
        """Whether the posterior is proper, and the arm has not paid only impossible zeros."""
        if self.law == INVERSE:
            return self.sums[arm] > 0 or (posterior.a > 0 < posterior.b and not self.counts[arm])
        return posterior.b > 0
