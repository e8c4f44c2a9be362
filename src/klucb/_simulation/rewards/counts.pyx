"""Binomial, Poisson and hypergeometric draws.

Each has a new size, so the set-up must be cheap, and some have sizes at which NumPy's acceptance
tests have no digits left.
"""

from libc.math cimport INFINITY, exp, fabs, floor, log, log1p, sqrt

from klucb._core.densities cimport stirling_rest, surprise
from klucb._core.draws cimport bitgen_t, random_standard_normal
from klucb._core.streams cimport for_numpy, next_word, uniform
from klucb._simulation.rewards.bits cimport lowest, ones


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

    The squeeze is that of BTPE, by Kachitvichyanukul and Schmeiser 1988.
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


cdef double draw_binomial(Stream* stream, double trials, double chance) noexcept nogil:
    if chance > 0.5:
        return trials - draw_count(stream, Count(trials * (1 - chance), trials, 1 - chance))
    return draw_count(stream, Count(trials * chance, trials, chance))


cdef double draw_poisson(Stream* stream, double mean) noexcept nogil:
    return draw_count(stream, Count(mean, INFINITY, 0))


cdef inline int64_t toss_half(Stream* stream, int64_t half, int64_t k) noexcept nogil:
    """Toss a coin for each of at most 128 successes, and accept by the ratio of the chances."""
    cdef int64_t first, most, i
    cdef double u, ratio
    while True:
        first = ones(next_word(stream) & lowest(min(k, 64)))
        if k > 64:
            first += ones(next_word(stream) & lowest(k - 64))
        most, u = max(first, k - first), uniform(stream)
        if (1 - u) * (half - most + 1) > (most - 0.5 * k) * (most - 0.5 * k):
            return first  # the product below is at least 1 less the sum of its shortfalls
        ratio = 1
        for i in range((k + 1) // 2, most):
            ratio *= <double>(half - i) / (half - k + i + 1)
        if u < ratio:
            return first


cdef inline double unevenness(double each, double offset) noexcept nogil:
    """log((each + offset)! (each - offset)! / each!^2), without cancellation."""
    return (
        surprise(each + offset, each, -offset) + surprise(each - offset, each, offset)
        - 2 * stirling_rest(each)
    )


cdef inline int64_t round_half(
    Stream* stream, int64_t half, int64_t k, double chance
) noexcept nogil:
    """Round a normal draw, and reject a few. docs/leaping.md derives the envelope and squeeze."""
    cdef bitgen_t rng = for_numpy(stream)
    cdef double wins = 0.5 * k, losses = half - wins, odd = 0.5 * (k & 1)
    cdef double variance = (wins + 1) * (losses + 1) * (0.5 / (half + 2))
    cdef double spread = sqrt(0.5 * half * chance * (1 - chance)) + 1.5
    cdef double z, u, offset, height, room
    cdef int64_t steps
    if not (spread > 60 and 0.9 * spread * spread < variance < (spread - 0.25) * (spread - 0.25)):
        spread = sqrt(variance) + 0.25
    while True:
        z, u = random_standard_normal(&rng), uniform(stream)
        steps = <int64_t>(fabs(z * spread) + (0.5 - odd))
        offset = steps + odd
        height = 1 + 0.5 * z * z
        room = 0.5 * (offset * offset + spread) + 0.51 * height * (height + 0.5)
        if not ((height - u) * variance > room and 2 * offset <= wins):  # the squeeze
            height = 0.5 * z * z - 0.5 / spread
            if offset > wins or u > exp(height - 0.5 * offset * offset / variance):
                continue
            if log(u) > height - unevenness(wins, offset) - unevenness(losses, offset):
                continue
        return (k >> 1) - steps + (2 * steps + (k & 1)) * (z > 0)


cdef int64_t draw_half(
    Stream* stream, int64_t half, int64_t wins, double chance
) noexcept nogil:
    """The successes in the first half of 2 `half` trials that have so many: a hypergeometric draw.

    Its law does not depend on `chance`, which only lets the work begin before `wins` is known.
    """
    cdef int64_t k = min(wins, 2 * half - wins)
    k = toss_half(stream, half, k) if k <= 128 else round_half(stream, half, k, chance)
    return half - k if wins > half else k
