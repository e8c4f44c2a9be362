"""The evidence that one arm's mean is above another's. docs/verdicts.md gives the proofs."""

from libc.math cimport nextafter

from klucb._core.densities cimport stirling_rest
from klucb._core.divergence cimport divergence
from klucb._core.family cimport variance_near


cdef double apart(const Family* family, double mean, double step) noexcept nogil:
    """d(mean, mean + step), less the rounding of that sum, which matters if the step is tiny."""
    cdef double end = mean + step
    if step > 0 and end >= family.high:
        end = nextafter(family.high, mean)
    if end == mean:
        return 0.5 * step * (step / max(variance_near(family, mean, abs(step)), 5e-324))
    return divergence(family, mean, end) * (step / (end - mean)) ** 2


cdef double separation(
    const Family* family, double mean, double count, double other, double other_count
) noexcept nogil:
    """The log likelihood that two arms lose if they must share one mean."""
    cdef double each = (other - mean) / (count + other_count)
    return count * apart(family, mean, each * other_count) + other_count * apart(
        family, other, -each * count
    )


cdef double toll(const Family* family, double mean, double count) noexcept nogil:
    """A bounded arm's greatest log likelihood, less the log of its average under Beta(1/2, 1/2).

    Legendre's duplication formula turns each Gamma(x + 1/2) into factorials.
    """
    cdef double n = count * family.trials
    cdef double wins = n * ((mean - family.low) / (family.high - family.low)), losses = n - wins
    return stirling_rest(n) + (
        stirling_rest(wins) - stirling_rest(2 * wins)
        + stirling_rest(losses) - stirling_rest(2 * losses)
    )
