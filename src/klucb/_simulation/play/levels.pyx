"""Comparing an arm's index with a level without solving for it, and the barrier that a level makes
for its path.

Every answer leaves room for rounding. docs/leaping.md gives the arguments.
"""

from libc.math cimport INFINITY, fabs, log1p, sqrt
from libc.stdint cimport uint64_t

from klucb._core.family cimport variance_near
from klucb._core.solver cimport bound
from klucb._simulation.rewards.barriers cimport FIRST, Line, search_path
from klucb._simulation.rewards.bits cimport first_one, lowest, ones
from klucb._simulation.rewards.paths cimport RARE, flat_word, next_change


cdef double index_of(Rule* rule, Point totals, double clock) noexcept nogil:
    cdef double level = max(threshold_of(rule, totals.pulls, clock), 0.0) / totals.pulls
    rule.work += 10
    return bound(&rule.family, True, <double>totals.wins / totals.pulls, level)


cdef inline bint is_under_top(const Rule* rule, double z) noexcept nogil:
    """Nearer the top of the range than this, indices crowd together, and are left to the engine."""
    return z + 1e6 * room_at(rule, z) < rule.family.high


cdef bint set_level(Rule* rule, Level* level, double z) noexcept nogil:
    """Say whether z is clear of both ends of the range, as it must be."""
    level.z, level.low, level.high = z, z - room_at(rule, z), z + room_at(rule, z)
    if not (0 < level.low and is_under_top(rule, z)):
        return False
    if rule.tabled:
        level.log_miss = log1p(-z)
        level.log_odds = log(z) - level.log_miss
        level.doubt = 2 * TABLED * (ROOM + 4 * room_at(rule, z) / (1 - z))
    rule.work += 3
    return True


cdef inline double least_wins(Rule* rule, double count, double z, double threshold) noexcept nogil:
    """Return a sum whose cost at z is within the threshold, and nearly the least. It may be 0."""
    cdef double most = count * z, inside = 0, deficit, spent, before = 0, root_before = 0, step
    cdef double tolerance = min(3 * z, 3 * fabs(rule.trials - z), 0.3) + ROOM * most
    cdef double root = sqrt(threshold)
    if not (threshold > 0 and z < INFINITY):
        return most
    # The root of the cost is nearly straight in the deficit. So take secant steps on it.
    deficit = sqrt(2 * count * variance_near(&rule.family, z, 0)) * root
    deficit = sqrt(2 * count * variance_near(&rule.family, z - min(deficit, most) / (3 * count), 0))
    deficit *= root
    for _ in range(12):
        deficit, rule.work = min(deficit, most), rule.work + 3
        spent = cost(rule, count, most - deficit, z)
        # The cost is convex, and 0 at no deficit.
        inside = max(inside, deficit * min(1.0, threshold / spent))
        spent = sqrt(spent)
        step = (root - spent) * (deficit - before) / (spent - root_before)
        if inside == most or not deficit + step - inside > tolerance:
            break
        before, root_before, deficit = deficit, spent, deficit + step
    return most - inside


cdef inline double bar_at(Race* race, double clock) noexcept nogil:
    cdef double z = race.least
    cdef Py_ssize_t i
    for i in range(race.rivals):
        z = max(z, race.tangents[i].value + race.tangents[i].slope * clock)
    return z + room_at(race.rule, z) if is_under_top(race.rule, z) else INFINITY


cdef inline double own_threshold(Race* race, int64_t count) noexcept nogil:
    cdef double clock = race.clock
    if race.running:
        if race.rule.by_mean:
            return 0
        clock = clock_at(race.rule, count + race.own_round)
    return threshold_of(race.rule, count, clock) - race.rule.doubt


cdef inline bint clears(void* curve, Point point) noexcept nogil:
    cdef Race* race = <Race*>curve
    cdef int64_t count = point.pulls + race.before.pulls, wins = point.wins + race.before.wins
    cdef double clock = clock_at(race.rule, count + race.rivals_round) if race.running else 0
    cdef double z = bar_at(race, clock)
    race.rule.work += 5
    return wins > count * z or cost(race.rule, count, wins, z) < own_threshold(race, count)


cdef inline Line draw(void* curve, int64_t start, int64_t end) noexcept nogil:
    """The chord of two points that clear a straightened level, within a straightened threshold."""
    cdef Race* race = <Race*>curve
    cdef Rule* rule = race.rule
    cdef int64_t a = start + race.before.pulls, b = end + race.before.pulls, middle = (a + b) >> 1
    cdef double t = middle + race.rivals_round, width = b - a, clock = 0, rate = 0
    cdef double bend = (3.2 if rule.settings.quota else rule.settings.alpha) / (<double>a * a)
    cdef double first, last, centre, slope, share, early, late
    if race.running and not rule.settings.quota:  # the clock is concave, so under its tangent
        clock = clock_at(rule, t)
        rate = (1 + rule.settings.c / log(t) if rule.settings.c else 1) / t
        bend = max(0.0, bend - 1 / ((a + race.own_round) * (a + race.own_round)))
    bend *= width * width / 8  # the most that the threshold can sag under its chord
    first, last = own_threshold(race, a) - bend, own_threshold(race, b) - bend
    share = min(bend / (first + bend), 1.0) if bend else 0
    if not min(first, last) > 0:
        first = last = 0
    early = bar_at(race, clock + rate * (a - middle))
    late = bar_at(race, clock + rate * (b - middle))
    first, last = least_wins(rule, a, early, first), least_wins(rule, b, late, last)
    centre = least_wins(rule, middle, bar_at(race, clock), own_threshold(race, middle))
    # Straightening costs the most at the ends, which a look at the centre does not show.
    centre -= fabs(share) * (a * early - first) + (late - early) * width / 8
    rule.work += 8
    if not max(first, last) < INFINITY:
        return Line(start, end, INFINITY, 0, INFINITY)
    slope = max(last - first, 0.0) / max(width, 1.0)
    # A sum of 0 that is within the threshold is clear, and so must be above the line.
    last = first - race.before.wins - (0.5 if max(first, last) == 0 else 0)
    return Line(start, end, last, slope, first + slope * (middle - a) - centre)


cdef Point search_race(Race* race, Search* search) noexcept nogil:
    """Return the totals at the point that the search finds, or -1 pulls."""
    search.curve, search.draw, search.clears, search.work = race, draw, clears, 0
    search.first -= race.before.pulls
    search.last -= race.before.pulls
    search_path(search, Line(0, 0, 0, 0, 0))
    race.rule.work += search.work
    if search.found.pulls < 0:
        return search.found
    return Point(search.found.pulls + race.before.pulls, search.found.wins + race.before.wins)


cdef inline Point first_fall(
    Rule* rule, const Level* level, int64_t since, Point end, double clock
) noexcept nogil:
    """In a run of failures whose `end` is not above the level, the first point that is not."""
    cdef int64_t width = end.pulls - since + 1, half
    while width > 1:
        half = width >> 1
        since += half if is_above(rule, level, Point(since + half - 1, end.wins), clock) else 0
        width -= half
    return Point(since, end.wins)


cdef Point pull_down(
    Rule* rule, const Level* level, Path* arm, Point totals, double clock, int64_t most
) noexcept nogil:
    """Pull an arm while its index is above the level, or until it has `most` pulls."""
    cdef int64_t place, end, until, wins
    cdef uint64_t bits
    cdef Race race
    cdef Search search
    cdef double chance = arm.chance if arm.trials == 1 else 1
    while totals.pulls < most and chance <= RARE and chance * (most - totals.pulls) <= FEW_WINS:
        end = min(2 * totals.pulls + 64, most) - arm.before.pulls
        until = next_change(arm, totals.pulls - arm.before.pulls, False, end)
        wins, rule.work = until < end, rule.work + 20
        until += arm.before.pulls + wins - 1
        if not is_above(rule, level, Point(until, totals.wins), clock):
            return first_fall(rule, level, totals.pulls, Point(until, totals.wins), clock)
        totals = Point(until + 1, totals.wins + wins)
    while totals.pulls < most and totals.pulls - arm.before.pulls < arm.flat:
        place = totals.pulls - arm.before.pulls
        end = min(totals.pulls + 64 - (place & 63), most)
        bits = flat_word(arm, place >> 6).bits >> (place & 63) & lowest(end - totals.pulls)
        wins = ones(bits)
        if wins > 2 and totals.pulls > 500 and level.high <= 1:
            # At worst its failures come first, and its threshold is the last pull's.
            rule.work += 1
            totals.pulls, until = end - wins, totals.pulls
            if totals.wins > totals.pulls * level.high or (
                cost_at(rule, level, totals, 1) + rule.doubt < threshold_of(rule, end, clock)
            ):
                totals = Point(end, totals.wins + wins)
                continue
            totals.pulls = until
        place = totals.pulls
        while totals.pulls < end:  # a failure never raises an index, so test each run's last
            until = place + first_one(bits) if bits else end - 1
            if not is_above(rule, level, Point(until, totals.wins), clock):
                return first_fall(rule, level, totals.pulls, Point(until, totals.wins), clock)
            totals, bits = Point(until + 1, totals.wins + (bits != 0)), bits & (bits - 1)
    if totals.pulls >= most or not is_above(rule, level, totals, clock):
        return totals
    race = Race(
        rule, Point(arm.before.pulls, arm.before.wins), level.z, clock, False, 0, 0, NULL, 0
    )
    search.path, search.goal = arm, FIRST
    search.first, search.last = totals.pulls + 1, most - 1
    totals = search_race(&race, &search)
    if totals.pulls < 0:
        return totals_at(arm, most)
    return totals
