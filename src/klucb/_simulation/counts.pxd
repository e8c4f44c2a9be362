# Binomial and Poisson draws. A leap asks for a new size each time, so the set-up must be cheap,
# and for sizes at which NumPy's acceptance tests have no digits left.

from libc.math cimport INFINITY, exp, fabs, floor, log, log1p, sqrt

from klucb._core.densities cimport surprise
from klucb._simulation.streams cimport Stream, uniform


# The successes in so many trials. A Poisson count has infinitely many, of chance 0.
cdef struct Count:
    double mean
    double trials
    double chance  # at most 1/2


cdef inline double search_count(Stream* stream, Count law) noexcept nogil:
    """By inversion, for a small mean."""
    cdef double none = exp(law.trials * log1p(-law.chance) if law.chance else -law.mean)
    cdef double growth = law.mean / (1 - law.chance), left, mass, k
    while True:
        left, mass, k = uniform(stream), none, 0
        while mass > 0:
            if left < mass:
                return k
            left -= mass
            mass *= growth * (1 - k / law.trials) / (k + 1)
            k += 1


cdef inline double rarity(const Count* law, double mode, double offset) noexcept nogil:
    """Minus the log of the chance of mode + offset, less a constant."""
    cdef double shortfall = (law.mean - mode) - offset
    cdef double total = surprise(mode + offset, law.mean, shortfall)
    if law.trials < INFINITY:
        total += surprise(law.trials - mode - offset, law.trials - law.mean, -shortfall)
    return total


cdef inline bint is_under(
    const Count* law, double mode, double offset, double height
) noexcept nogil:
    """Whether `height` is under the log of the chance of mode + offset over that of the mode.

    The squeeze is that of Kachitvichyanukul and Schmeiser 1988, step 5.2.
    """
    cdef double per_variance = 1 / (law.mean * (1 - law.chance)), k = fabs(offset), doubt
    if (k + 1) * per_variance < 0.5:
        doubt = k * per_variance * ((k * (k * (1 / 3.0) + 0.625) + 1 / 6.0) * per_variance + 0.5)
        if fabs(height + 0.5 * k * k * per_variance) > doubt:
            return height + 0.5 * k * k * per_variance < 0
    return height <= rarity(law, mode, 0) - rarity(law, mode, offset)


cdef inline double draw_count(Stream* stream, Count law) noexcept nogil:
    """By transformed rejection: Hörmann 1993, Algorithm BTRS."""
    if law.mean < 10:
        return search_count(stream, law)
    cdef double spread = sqrt(law.mean * (1 - law.chance)), mode = floor(law.mean + law.chance)
    cdef double b = 1.15 + 2.53 * spread, a = 0.0248 * b + (0.01 * law.chance - 0.0873)
    cdef double u, v, reach, offset
    while True:
        u, v = uniform(stream) - 0.5, uniform(stream)
        reach = 1 / (0.5 - fabs(u))
        offset = floor(a * (2 * reach * u) + (b * u + (law.mean - mode + 0.5)))
        if (fabs(u) <= 0.43) & (v * b <= 0.92 * b - 4.2):
            return mode + offset
        if 0 <= mode + offset <= law.trials and offset < INFINITY:
            v *= (2.83 * b + 5.1) * spread / (b * (a * reach * reach + b))
            if is_under(&law, mode, offset, log(v)):
                return mode + offset


cdef inline double draw_binomial(Stream* stream, double trials, double chance) noexcept nogil:
    if chance > 0.5:
        return trials - draw_count(stream, Count(trials * (1 - chance), trials, 1 - chance))
    return draw_count(stream, Count(trials * chance, trials, chance))


cdef inline double draw_poisson(Stream* stream, double mean) noexcept nogil:
    return draw_count(stream, Count(mean, INFINITY, 0))
