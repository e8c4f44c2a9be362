"""Playing on while every arm pays its bottom, however often the lead changes: the path is then
fixed, and its state in a later round can be found and checked.

See docs/leaping.md.
"""

from libc.math cimport INFINITY, ceil, floor

from klucb._policies.engines.base cimport room_for


cdef inline double index_after(
    Engine engine, const Coast* coast, Py_ssize_t arm, double pulls, double rounds
) except? -1 nogil:
    return engine.index_at(
        arm, engine.sums[arm] + coast.rewards[arm] * pulls, engine.counts[arm] + pulls,
        engine.t + rounds,
    )


cdef inline double guess_pulls(
    Engine engine, const Coast* coast, double most, double* more
) except? -1 nogil:
    """Find further pulls that bring the indices down to one level, by Newton's method, within
    the limits and `most` in all. Return their sum."""
    cdef double heights[MOST_COASTING]  # of each arm's tangent, at no further pulls
    cdef double rates[MOST_COASTING]  # pulls for each unit that it falls
    cdef double total = 0, rounds, level, weight, volume, pulls, step, index
    cdef Py_ssize_t arm
    cdef bint moved
    for arm in range(engine.size):
        more[arm] = 0
    for _ in range(NEWTON_STEPS):
        rounds, level, weight, volume = coast.rounds + total, -INFINITY, 0, 0
        for arm in range(engine.size):
            pulls = coast.pulls[arm] + more[arm]
            step = ceil(1e-6 * (engine.counts[arm] + pulls))
            index = index_after(engine, coast, arm, pulls, rounds)
            rates[arm] = step / (index - index_after(engine, coast, arm, pulls + step, rounds))
            if not 0 < rates[arm] < INFINITY:
                return 0
            heights[arm] = index + more[arm] / rates[arm]
            level = max(level, index - (min(coast.limits[arm] - pulls, most) - 0.5) / rates[arm])
        for arm in range(engine.size):
            if heights[arm] > level:
                weight, volume = weight + rates[arm], volume + rates[arm] * heights[arm]
        level = max(level, (volume - most + engine.size) / weight) if weight else level
        total, moved = 0, False
        for arm in range(engine.size):
            pulls = max(0.0, ceil((heights[arm] - level) * rates[arm]))
            pulls = min(pulls, coast.limits[arm] - coast.pulls[arm])
            moved, more[arm], total = moved or pulls != more[arm], pulls, total + pulls
        if not moved:
            break
    return total if total <= most else 0


cdef inline int passes_through(
    Engine engine, const Coast* coast, const double* more, double total
) except -1 nogil:
    """Whether the path is certain to make just these further pulls in its next `total` rounds."""
    cdef double end = coast.rounds + total, bar = -INFINITY, short, early, pulls
    cdef Py_ssize_t arm, other
    for arm in range(engine.size):
        bar = max(bar, index_after(engine, coast, arm, coast.pulls[arm] + more[arm], end))
    bar += room_for(bar)
    for arm in range(engine.size):
        short = 1
        while short <= more[arm]:  # it is short by under twice this, and no arm by more
            early, pulls = 0, coast.pulls[arm] + more[arm] - short
            for other in range(engine.size):
                early += min(more[other], 2 * short - 1)
            if not index_after(engine, coast, arm, pulls, end - early) > bar:
                return False
            short *= 2
    return True


cdef inline Py_ssize_t next_arm(Engine engine, const Coast* coast) except -1 nogil:
    cdef Py_ssize_t tied[MOST_COASTING]
    cdef Py_ssize_t arm, n = 0
    cdef double best = -INFINITY, index
    for arm in range(engine.size):
        index = index_after(engine, coast, arm, coast.pulls[arm], coast.rounds)
        if index > best:
            best, n = index, 0
        if index == best:
            tied[n], n = arm, n + 1
    return tied[engine.tie_in(engine.t + coast.rounds, n)]


cdef Py_ssize_t coast_on(Engine engine, Coast* coast, double most) except -2 nogil:
    """Play some of `most` rounds. Return the arm chosen next if it is at its limit, or else -1."""
    cdef double more[MOST_COASTING]
    cdef double end = coast.rounds + most, total = 0
    cdef double span = min(most, coast.span, floor(0.25 * (engine.t + coast.rounds)))
    cdef Py_ssize_t arm
    if span >= SHORTEST_JUMP:
        total = guess_pulls(engine, coast, span, more)
        if total and passes_through(engine, coast, more, total):
            for arm in range(engine.size):
                coast.pulls[arm] += more[arm]
            coast.rounds += total
            coast.span = max(coast.span, 2 * total)
        else:
            coast.span = max(<double>SHORTEST_JUMP, floor(0.7 * (total if total else span)))
    for _ in range(SHORTEST_JUMP if coast.span == SHORTEST_JUMP else 2 * engine.size):
        if coast.rounds == end:
            break
        arm = next_arm(engine, coast)
        if coast.pulls[arm] == coast.limits[arm]:
            return arm
        coast.pulls[arm] += 1
        coast.rounds += 1
    return -1
