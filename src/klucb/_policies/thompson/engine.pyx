"""Thompson sampling (Thompson 1933), from a uniform prior."""

from klucb._core.draws cimport random_beta
from klucb._policies.engines.base cimport Engine


cdef class ThompsonEngine(Engine):
    """Scores are draws from Beta(1 + sum, 1 + count - sum)."""

    cdef double score(self, Py_ssize_t arm, double to_beat) noexcept nogil:
        return random_beta(self.rng, 1 + self.sums[arm], 1 + (self.counts[arm] - self.sums[arm]))
