# Log densities in the saddle-point form of Loader 2000. Differences of lgamma would cancel.

from libc.math cimport M_PI, log, tgamma

from klucb._core.divergence cimport excess


cdef inline double stirling_rest(double x) noexcept nogil:
    """log x! - (x log x - x), for x >= 0. The series is within 2e-14."""
    cdef double z
    if x < 10:
        return log(tgamma(x + 1)) - x * (log(x) - 1) if x else 0
    z = 1 / (x * x)
    return 0.5 * log(2 * M_PI * x) + (
        1 / 12.0 - z * (1 / 360.0 - z * (1 / 1260.0 - z * (1 / 1680.0 - z * (1 / 1188.0))))
    ) / x


cdef inline double surprise(double count, double mean, double shortfall) noexcept nogil:
    """Minus the log of a count's Poisson chance, given shortfall = mean - count."""
    return excess(count, mean, shortfall) + stirling_rest(count) if count else mean


cdef inline double log_peak(double wins, double losses) noexcept nogil:
    """The log of a binomial chance at its most likely rate. It falls as either count grows."""
    return stirling_rest(wins + losses) - stirling_rest(wins) - stirling_rest(losses)


cdef inline double log_gamma_density(double wins, double rate, double x) noexcept nogil:
    """The log density at x > 0 of the gamma law with shape wins + 1."""
    if wins < 0:
        return log_gamma_density(wins + 1, rate, x) + log((wins + 1) / (rate * x))
    return log(rate) - surprise(wins, rate * x, rate * x - wins)


cdef inline double log_beta_density(double wins, double losses, double x) noexcept nogil:
    """The log density of Beta(wins + 1, losses + 1) at 0 < x < 1."""
    cdef double n = wins + losses, shortfall = losses * x - wins * (1 - x)
    if wins < 0:
        return log_beta_density(wins + 1, losses, x) + log((wins + 1) / ((n + 2) * x))
    if losses < 0:
        return log_beta_density(wins, losses + 1, x) + log((losses + 1) / ((n + 2) * (1 - x)))
    return (
        log(n + 1) + stirling_rest(n)
        - surprise(wins, n * x, shortfall) - surprise(losses, n * (1 - x), -shortfall)
    )
