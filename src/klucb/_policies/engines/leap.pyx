"""How long the leader is certain to stay ahead. docs/leaping.md gives the argument."""

from libc.math cimport INFINITY, fabs, floor, sqrt
from libc.stdint cimport int64_t

from klucb._core.family cimport Family, clamp, is_ratio, variance_near
from klucb._core.solver cimport bound
from klucb._core.threshold cimport Threshold, arm_level, threshold_at
from klucb._core.zeros cimport arm_bound
from klucb._policies.engines.ceilings cimport FAN, NONE, Entry, Line, line_at
from klucb._policies.engines.index cimport SLACK, Anchor

# A margin of fewer certain pulls than this seldom outlasts a short window.
cdef double WIDE_MARGIN = 32
cdef double SHORT_WINDOW = 512


cdef double rivals_at(IndexEngine engine, Py_ssize_t arm, double clock) noexcept nogil:
    """The highest line at `clock` over the other arms: the siblings on the way to the root."""
    cdef double best = -INFINITY
    cdef const Line* lines
    cdef size_t place, start, own = arm
    cdef int depth
    for depth in range(engine.top + 1):
        lines, start = engine.lines[depth], own - own % FAN
        for place in range(start, min(start + FAN, <size_t>engine.widths[depth])):
            best = max(best, line_at(&lines[place], clock) if place != own else -INFINITY)
        own //= FAN
    return best


cdef Entry nearest_rival(IndexEngine engine, Py_ssize_t arm, double* until) noexcept nogil:
    """The highest of those same lines now. `until` receives the first clock to end one."""
    cdef Entry nearest = Entry(0, 0, 0)
    cdef double best = -INFINITY, height
    cdef const Line* line
    cdef Py_ssize_t place, start
    cdef int depth
    until[0] = INFINITY
    for depth in range(engine.top + 1):
        start = arm - arm % FAN
        for place in range(start, min(start + FAN, engine.widths[depth])):
            line = &engine.lines[depth][place]
            if place != arm:
                height, until[0] = line_at(line, engine.clock), min(until[0], line.until)
                if height > best:
                    best, nearest = height, Entry(depth, place, 0)
        arm //= FAN
    return nearest


cdef double leaning(
    IndexEngine engine, Py_ssize_t arm, double count, double t, double side
) noexcept nogil:
    cdef double threshold = threshold_at(&engine.settings, count, t)
    threshold = max(0.0, threshold + side * 256 * SLACK * (engine.clock + fabs(threshold)))
    return bound(&engine.family, True, engine.mean(arm), threshold / count)


cdef inline bint leads_at_top(
    IndexEngine engine, Py_ssize_t arm, Leaning lean, double window
) noexcept nogil:
    """Whether every arm that could win a tie stays under the leader, even after rounding."""
    cdef double least = lean(engine, arm, engine.counts[arm] + window, engine.t, -1)
    cdef Py_ssize_t rival
    for rival in range(arm if engine.first and least == engine.family.high else engine.size):
        if rival != arm:
            if not lean(engine, rival, engine.counts[rival], engine.t + window, 1) < least:
                return False
    return True


cdef bint certify_at_top(
    IndexEngine engine, Py_ssize_t arm, Leaning lean, Leap* leap
) noexcept nogil:
    """For an arm that pays the top of the range, where rivals come within an ulp."""
    cdef double window = 1
    if engine.counts[arm] < 1 or (engine.tied > 1 and not engine.first):
        return False
    while window <= engine.t and leads_at_top(engine, arm, lean, window):
        window *= 2
    leap[0] = Leap(-INFINITY, -INFINITY, floor(window / 2))
    return leap.window > 0


cdef double fading(IndexEngine engine, double count) noexcept nogil:
    """The most that the leader's threshold can fall with each of its pulls."""
    cdef double alpha = engine.settings.alpha
    if engine.settings.quota:
        return 2 / count
    if not alpha:
        return 0
    return (max(alpha - 1, 0.0) + min(alpha, 1.0) * max(engine.t - count, 0.0) / engine.t) / count


cdef bint spend_threshold(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bar, double end, Leap* leap
) noexcept nogil:
    """Falling short of its mean by e in j pulls costs the leader at most price * e + rent * j of
    its threshold, and `spare` is what it has left."""
    cdef const Family* family = &engine.family
    cdef const Anchor* anchor = &engine.anchors[arm]
    cdef double count = leader.count, mean = leader.mean, per_count = 1 / count
    cdef double lead = leader.index - anchor.error - bar
    cdef double drop = min(lead, 0.5 * (mean - family.low))  # the most that its mean may fall
    cdef double own = variance_near(family, mean, 0), last = variance_near(family, end, 0)
    cdef double least = min(own, last, variance_near(family, mean - drop, 0))
    cdef double spare, price, rent, shortfall
    if not (drop > 0 and least > 1e-290):
        return False
    spare = count * lead * (bar - mean + 0.5 * lead) / variance_near(
        family, bar + 0.5 * lead, 0.5 * lead + anchor.error
    )
    spare -= SLACK * (engine.clock + 4 * leader.threshold)
    price = 0.5 * ((end - mean) * (1 / own + 1 / last) + drop / least)
    rent = leader.threshold * per_count + fading(engine, count)
    rent += (end - bar) * (count / leap.window + 1) * (end - mean) / min(
        last, variance_near(family, bar, 0)
    )
    shortfall = min(spare / price, count * drop)
    rent *= (1 + SLACK) / price
    leap.base = count * mean - shortfall
    leap.slope = mean + rent
    leap.window = min(leap.window, shortfall / rent)
    return leap.window >= 1


cdef bint certify_leap(
    IndexEngine engine, Py_ssize_t arm, Leader leader, double bottom, Spender spend, Leap* leap
) noexcept nogil:
    """The leap of the arm just chosen; or with no `spend`, for as long as an arm's mean stays
    above the others' indices."""
    cdef const Anchor* anchor = &engine.anchors[arm]
    cdef double count = leader.count, mean = leader.mean, t = engine.t
    cdef double bar, margin, rate, drift, window, end, index, until = 0, worth = 0.5
    cdef Entry rival = Entry(0, engine.runner_up, 0)
    cdef bint narrow
    if engine.size == 1:
        leap[0] = Leap(-INFINITY, -INFINITY, INFINITY)
        return True
    if count < 1 or engine.tied > 1:
        return False
    index = leader.index if spend else mean
    if index == INFINITY:
        return False

    if spend and engine.histograms is not None and engine.histograms.view(arm).size > FAN:
        worth = 0  # any leap is cheaper than a solve

    # Rivals' lines may have loosened. That is worth a solve when much is at stake, or when no
    # search will tighten them.
    while True:
        if rival.place == NONE:
            rival = nearest_rival(engine, arm, &until)
        bar = line_at(&engine.lines[rival.depth][rival.place], engine.clock)
        bar += anchor.error + SLACK * fabs(bar)  # the runner-up is known only to 16 ulp
        margin = count * (index - bar)
        narrow = not (margin > 0 and margin > worth * (bar - bottom))
        if narrow and spend:
            return False
        if not narrow and margin < 8 * WIDE_MARGIN * (bar - bottom):
            break
        if engine.nodes[rival.depth][rival.place].solved == t:
            if narrow:
                return False
            break
        engine.best, engine.leader_count = -INFINITY, 0
        engine.visit(rival.depth, rival.place, True)
        rival.place = NONE

    # Any window is correct. This one ends about when the nearest rival would catch up.
    rate = (1 + engine.settings.c / max(1.0, engine.log_t)) / t * (1 + SLACK)  # of the clock
    drift = engine.lines[rival.depth][rival.place].slope * rate * count
    window = min(0.25 * count, SHORT_WINDOW)
    if margin > WIDE_MARGIN * (bar - bottom):
        window = 0.25 * count
        if drift:
            window = min(window, 0.5 * sqrt(margin * count / drift))
            window = min(window, (2 if engine.searched else 0.5) * margin / drift)
    window = <double><int64_t>(window + 1)
    end = rivals_at(engine, arm, engine.clock + window * rate)
    if end == INFINITY:
        nearest_rival(engine, arm, &until)
        window = min(window, floor((until - engine.clock * (1 + SLACK)) / rate))
        if not window >= 1:
            return False
        end = rivals_at(engine, arm, engine.clock + window * rate)
    end = max(bar, end + anchor.error)

    leap.window = window
    if bar < mean:  # an index is at least its mean
        leap.base, leap.slope = count * bar, bar + (end - bar) * (count / window + 1)
    elif not spend(engine, arm, leader, bar, end, leap):
        return False
    leap.base += SLACK * (count + window) * (fabs(bar) + fabs(end) + fabs(mean) + fabs(bottom))
    return leap.slope < INFINITY and fabs(leap.base) < INFINITY


cdef class LeapingEngine(IndexEngine):
    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        if pays_the_top(self, arm, bottom):
            return certify_at_top(self, arm, leaning, leap)
        return certify_leap(self, arm, as_leader(self, arm), bottom, spend_threshold, leap)

    cdef const Threshold* sweeps_by(self, bint* by_mean) noexcept:
        return NULL if is_ratio(&self.family) else &self.settings

    cdef bint fades(self, Py_ssize_t arm, double reward) noexcept nogil:
        return self.counts[arm] >= 1 and self.mean(arm) >= reward

    cdef double index_at(
        self, Py_ssize_t arm, double total, double count, double t
    ) except? -1 nogil:
        return arm_bound(
            &self.family, clamp(&self.family, total / count), arm_level(&self.settings, count, t)
        )
