from libc.math cimport log
from libc.stdint cimport int64_t

from klucb._core.divergence cimport divergence
from klucb._core.family cimport Family
from klucb._core.threshold cimport Threshold, first_order, second_order
from klucb._simulation.rewards.barriers cimport Search
from klucb._simulation.rewards.paths cimport Path, Point, wins_at


cdef extern from *:
    """
    /* Relative room for rounding: 64 ulp, where an index is within 8 and a divergence 4. */
    #define ROOM 1.4210854715202004e-14 /* 2^-46 */
    """
    const double ROOM


cdef enum:
    TABLED = 1 << 14  # counts under this take their divergence from a table
    FEW_WINS = 8  # so many rare successes are sooner visited than searched among


cdef struct Logs:
    double x_log_x[TABLED]
    double log_x[TABLED]


# Indices and sums are counted in successes, whatever a success pays.
cdef struct Rule:
    Family family
    double trials  # in a pull
    Threshold settings
    const Logs* logs
    int64_t tabled  # TABLED in the Bernoulli family, and 0 in the others
    bint by_mean  # it is IMED, whose leader has its mean for an index, and its pulls for a clock
    double least_room  # of an index
    double doubt  # covers the rounding of a threshold, and of N d(p, z) near it
    int64_t work  # in units of about one comparison


cdef struct Level:
    double z
    double low  # less and more than z by the room for rounding
    double high
    double log_odds
    double log_miss
    double doubt  # what the table's rounding, and that room, can do to N d(p, z)


cdef inline double clock_at(const Rule* rule, double t) noexcept nogil:
    """The part of the threshold that all arms share."""
    return 0 if rule.settings.quota else log(t) + second_order(&rule.settings, t)


cdef inline double threshold_of(const Rule* rule, int64_t count, double clock) noexcept nogil:
    if rule.settings.alpha:
        return clock - rule.settings.alpha * (
            rule.logs.log_x[count] if count < TABLED else log(<double>count)
        )
    return first_order(&rule.settings, <double>count, 1) if rule.settings.quota else clock


cdef inline double room_at(const Rule* rule, double z) noexcept nogil:
    """16 ulp, since a sweep must find a pull that crosses it all, and late pulls are short.

    That covers the rounding of means and sums. The solver's own error is relative to an index's
    distance from its mean or from the top, so the room in the threshold covers that.
    """
    return 0.25 * ROOM * z + rule.least_room


cdef inline double cost(const Rule* rule, double count, double wins, double z) noexcept nogil:
    """N d(p, z): the threshold at which an arm's index reaches z."""
    return count * divergence(&rule.family, wins / count, z)


cdef inline double cost_at(
    const Rule* rule, const Level* level, Point totals, int side
) noexcept nogil:
    """A bound on the cost of the level's high edge from above, or of its low edge from below."""
    cdef int64_t n = totals.pulls, s = totals.wins
    cdef const double* table = &rule.logs.x_log_x[0]
    if n >= rule.tabled:
        return cost(rule, <double>n, <double>s, level.high if side > 0 else level.low)
    return (
        (table[s] + table[n - s] - table[n])
        - (s * level.log_odds + n * level.log_miss - side * level.doubt)
    )


cdef inline bint is_above(
    Rule* rule, const Level* level, Point totals, double clock
) noexcept nogil:
    """Whether the index is over the level, by more than any rounding."""
    rule.work += 1
    return totals.wins > totals.pulls * level.high or (
        cost_at(rule, level, totals, 1) + rule.doubt < threshold_of(rule, totals.pulls, clock)
    )


cdef inline bint is_below(
    Rule* rule, const Level* level, Point totals, double clock
) noexcept nogil:
    rule.work += 1
    return totals.wins < totals.pulls * level.low and (
        cost_at(rule, level, totals, -1) - rule.doubt > threshold_of(rule, totals.pulls, clock)
    )


# Bounds a rival's index: value + slope * clock.
cdef struct Tangent:
    double value
    double slope


# What an arm's path must stay above: the highest of `least` and the tangents. In a block the
# clocks run with its pulls, from these rounds. Otherwise `clock` is fixed.
cdef struct Race:
    Rule* rule
    Point before
    double least
    double clock
    bint running
    double own_round
    double rivals_round
    Tangent* tangents
    Py_ssize_t rivals


cdef inline Point totals_at(Path* arm, int64_t count) noexcept nogil:
    return Point(count, arm.before.wins + wins_at(arm, count - arm.before.pulls))


cdef double index_of(Rule* rule, Point totals, double clock) noexcept nogil
cdef bint set_level(Rule* rule, Level* level, double z) noexcept nogil
cdef Point search_race(Race* race, Search* search) noexcept nogil
cdef Point pull_down(
    Rule* rule, const Level* level, Path* arm, Point totals, double clock, int64_t most
) noexcept nogil
