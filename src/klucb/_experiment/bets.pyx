"""The bets on a difference between arms, and on a count being off. docs/verdicts.md proves them.

Rewards are scaled to [0, 1].
"""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, fmax, fmin, log, sqrt
from libc.string cimport memcmp

cnp.import_array()

cdef enum:
    STAKES = 17
    CENTRES = 13
    RIVALS = 32  # an arm's strongest rival is sought among so many leaders

cdef double[STAKES] STAKE = 0.9 * 0.5 ** np.arange(STAKES)
cdef double[STAKES] STAKE_LOG_WEIGHT = np.log(
    np.array([1, 10, 32, 36, 40, 56, 6, 3, 3, 4, 3, 1, 1, 1, 1, 1, 1]) / 200
)
cdef double[CENTRES] CENTRE = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98]
cdef double[CENTRES] CENTRE_WEIGHT = np.array([6, 24, 22, 15, 3, 3, 3, 4, 5, 6, 6, 2, 1]) / 100
cdef double[STAKES] COUNT_STAKE = 2.0 ** np.arange(-14, 3)
cdef double[STAKES] COUNT_FEE = [expm1(stake) - stake for stake in COUNT_STAKE]
cdef double NEGLIGIBLE = -40  # the log of a term that adds nothing to a sum of 1


# An arm over a stretch of periods, as periods.py writes it. r is a period's weight over its share.
cdef struct Part:
    double weight
    double first, greatest  # values of r
    double visitors  # of all arms
    double count
    double count_r, sum_r, count_rr, sum_rr, squares_rr  # each visitor's times r, or r squared
    # The visitors by which its counts fell short of their shares, times r, are worth `owed`, and
    # `unpriced` times its mean.
    double owed, unpriced


# The log of the wealth that proves a claim about an arm. Two arms use the higher of theirs.
cdef struct Levels:
    double difference  # one end of one, or a win towards the verdict
    double base  # one end of the control's mean
    double pair  # a win of any arm over any other


cdef struct Test:
    const Part* parts  # by stretch and arm
    Py_ssize_t stretches, arms
    const Levels* levels
    bint wary  # a claim must also hold without what uneven counts gave it


# Two arms over the periods that they shared.
cdef struct Meeting:
    Part sides[2]
    double scale  # of the stakes
    double gap  # the first's estimated mean less the second's, or NaN
    Levels levels


ctypedef struct Gains:
    double logs[STAKES][CENTRES]
    double luck[CENTRES]  # how much of the sum of Y comes from uneven counts


# The bets on a control, which most arms meet on the same terms.
ctypedef struct Baseline:
    Part side
    double scale, level  # of `totals`
    Gains gains[2]  # that it is low, and high
    double totals[2]  # the least sum of its negated rewards, and of its rewards


cdef void meet(const Test* test, Py_ssize_t a, Py_ssize_t b, Meeting* met) noexcept nogil:
    cdef const Part* parts[2]
    cdef const Part* part
    cdef Part* side
    cdef double weight, f
    cdef Py_ssize_t stretch
    met.sides[0] = met.sides[1] = Part(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
    met.scale, met.levels = 0, Levels(
        max(test.levels[a].difference, test.levels[b].difference),
        max(test.levels[a].base, test.levels[b].base),
        max(test.levels[a].pair, test.levels[b].pair),
    )
    for stretch in range(test.stretches):
        parts[0] = &test.parts[stretch * test.arms + a]
        parts[1] = &test.parts[stretch * test.arms + b]
        weight = min(parts[0].weight, parts[1].weight)
        if weight == 0:
            continue
        met.scale = met.scale or 4 / (parts[0].first + parts[1].first)
        for i in range(2):
            part, side, f = parts[i], &met.sides[i], weight / parts[i].weight
            side.greatest = max(side.greatest, f * part.greatest)
            side.visitors += weight * part.visitors
            side.count += part.count
            side.count_r += f * part.count_r
            side.sum_r += f * part.sum_r
            side.count_rr += f * f * part.count_rr
            side.sum_rr += f * f * part.sum_rr
            side.squares_rr += f * f * part.squares_rr
            side.owed += f * part.owed
            side.unpriced += f * part.unpriced
    met.gap = mean_of(&met.sides[0]) - mean_of(&met.sides[1])


cdef inline double mean_of(const Part* side) noexcept nogil:
    return side.sum_r / side.count_r


cdef inline double spread_of(const Part* side, double centre) noexcept nogil:
    """The sum of the squares of r (reward - centre)."""
    return side.squares_rr - centre * (2 * side.sum_rr - centre * side.count_rr)


cdef inline double log_gain(double u) noexcept nogil:
    """log(1 + u). Most stakes are small, and the series is much quicker than log1p."""
    if fabs(u) > 0.0078125:
        return log(1 + u)
    cdef double rest = 1 / 4. - u * (1 / 5. - u * (1 / 6. - u * (1 / 7.)))
    return u * (1 - u * (1 / 2. - u * (1 / 3. - u * rest)))


cdef void bet(const Part* side, double sign, double scale, Gains* gains) noexcept nogil:
    """Write the least log gain from each stake on Y = sign r (reward - centre): that of two atoms
    with the same count, sum and squares, one of them at the least Y there could have been."""
    cdef double centre, mean, variance, bottom, room, raised, top, stake
    cdef double missing = side.visitors - side.count_r
    cdef double worth = side.owed + side.unpriced * mean_of(side)
    for c in range(CENTRES):
        centre = CENTRE[c]
        gains.luck[c] = sign * (centre * missing - worth)
        mean = sign * (side.sum_r - centre * side.count_r) / side.count
        variance = max(spread_of(side, centre) / side.count - mean * mean, 0.0)
        bottom = -side.greatest * (centre if sign > 0 else 1 - centre)
        room, raised, top = mean - bottom, 0, 0
        if room > 1e-100:
            raised = side.count * room * room / (room * room + variance)
            top = mean + variance / room
        for j in range(STAKES):
            stake = scale * STAKE[j]
            gains.logs[j][c] = -INFINITY if not stake * bottom > -1 else (
                (side.count - raised) * log_gain(stake * bottom) + raised * log_gain(stake * top)
            )


cdef double root_of(const double* logs) noexcept nogil:
    """Return the T at which the sum of exp(logs - STAKE T) is 1, or a little less."""
    cdef double total = -INFINITY, wealth, slope, term
    for j in range(STAKES):
        total = fmax(total, logs[j] / STAKE[j])
    # The log of the wealth is convex, so Newton's steps stay under the root.
    for _ in range(30):
        wealth = slope = 0
        for j in range(STAKES):
            if logs[j] - STAKE[j] * total > NEGLIGIBLE:
                term = exp(logs[j] - STAKE[j] * total)
                wealth, slope = wealth + term, slope + STAKE[j] * term
        if not 1 + 1e-12 < wealth < INFINITY:
            break
        total += log(wealth) * wealth / slope
    return total


cdef double least_total(
    const Test* test, const Gains* gains, const Gains* others, double tilt, double scale,
    double level,
) noexcept nogil:
    """Return the T at which the average of exp(gains + others + stake (tilt centre - T)) is
    exp(level). `others` may be NULL.

    If the test is wary, so much must also be won without luck, at each stake's best centre.
    """
    cdef double logs[STAKES]
    cdef double fair_logs[STAKES]
    cdef double terms[CENTRES]
    cdef double most, fair, wealth, stake
    for j in range(STAKES):
        most, fair, wealth, stake = -INFINITY, -INFINITY, 0, scale * STAKE[j]
        for c in range(CENTRES):
            terms[c] = gains.logs[j][c] + (others.logs[j][c] if others else 0)
            terms[c] += stake * tilt * CENTRE[c]
            most = max(most, terms[c])
            fair = max(fair, terms[c] - stake * (gains.luck[c] + (others.luck[c] if others else 0)))
        for c in range(CENTRES):
            if terms[c] - most > NEGLIGIBLE:
                wealth += CENTRE_WEIGHT[c] * exp(terms[c] - most)
        logs[j] = most + log(wealth) + STAKE_LOG_WEIGHT[j] - level
        fair_logs[j] = fair + STAKE_LOG_WEIGHT[j] - level
    return fmin(root_of(logs), root_of(fair_logs) if test.wary else INFINITY) / scale


cdef void prepare(
    const Test* test, Baseline* base, const Part* side, double scale, double level
) noexcept nogil:
    cdef double sign
    cdef int end
    if base.scale == scale and base.level == level and not memcmp(&base.side, side, sizeof(Part)):
        return
    base.side, base.scale, base.level = side[0], scale, level
    for end in range(2):
        sign = 2 * end - 1
        bet(side, sign, scale, &base.gains[end])
        base.totals[end] = least_total(
            test, &base.gains[end], NULL, sign * side.visitors, scale, level
        )


cdef void bound(
    const Test* test, Py_ssize_t arm, Py_ssize_t control, Baseline* base, double* out
) noexcept nogil:
    """Write the difference and its bounds; then the same for the control's mean."""
    cdef Meeting met
    cdef Gains own
    cdef double n, sign, total
    cdef int end
    meet(test, arm, control, &met)
    out[0], out[1], out[2], out[3], out[4], out[5] = met.gap, -1, 1, mean_of(&met.sides[1]), 0, 1
    if met.gap != met.gap:
        return
    n = met.sides[0].visitors
    prepare(test, base, &met.sides[1], met.scale, met.levels.base)
    for end in range(2):
        sign = 1 - 2 * end
        bet(&met.sides[0], sign, met.scale, &own)
        total = least_total(test, &own, &base.gains[end], 0, met.scale, met.levels.difference)
        out[1 + end] = sign * fmin(fmax(total / n, -1), sign * out[0])
        out[5 - end] = -sign * fmin(fmax(base.totals[end] / n, end - 1), -sign * out[3])


cdef bint beats(
    const Test* test, Py_ssize_t arm, Py_ssize_t other, double sign, bint any_pair
) noexcept nogil:
    """Say whether `arm` is proved the better; if `any_pair`, allowing for every pair of arms."""
    cdef Meeting met
    cdef Gains first, second
    meet(test, arm, other, &met)
    if not sign * met.gap > 0:
        return False
    bet(&met.sides[0], sign, met.scale, &first)
    bet(&met.sides[1], -sign, met.scale, &second)
    cdef double level = met.levels.pair if any_pair else met.levels.difference
    return least_total(test, &first, &second, 0, met.scale, level) > 0


cdef double score(const Test* test, Py_ssize_t arm, Py_ssize_t other) noexcept nogil:
    """A z-score of the difference. It only chooses which bets to settle, and proves nothing."""
    cdef Meeting met
    cdef double variance = 0
    meet(test, arm, other, &met)
    cdef double pooled = (met.sides[0].sum_r + met.sides[1].sum_r) / (
        met.sides[0].count_r + met.sides[1].count_r
    )
    for i in range(2):
        variance += spread_of(&met.sides[i], pooled)
    return met.gap * met.sides[0].visitors / sqrt(variance) if variance > 0 else NAN


cdef bint is_beaten(
    const Test* test, Py_ssize_t arm, const cnp.npy_intp* group, Py_ssize_t size, double sign
) noexcept nogil:
    cdef Py_ssize_t rival = arm
    cdef double most = 0, z
    for i in range(min(size, RIVALS)):
        z = sign * score(test, group[i], arm)
        if z > most:
            most, rival = z, group[i]
    # A bet seldom gains more than z^2 / 2, so one that is under half its level is not tried.
    if most * most < test.levels[arm].pair:
        return False
    return beats(test, rival, arm, sign, True)


cdef bint is_best(
    const Test* test, Py_ssize_t arm, const cnp.npy_intp* group, Py_ssize_t size, double sign
) noexcept nogil:
    """It must beat each other arm itself: under drift, wins on different visitors do not chain."""
    for i in range(size):
        if group[i] != arm and not beats(test, arm, group[i], sign, False):
            return False
    return size > 1


cdef inline const void* data(cnp.ndarray array, int dtype) except NULL:
    assert cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_EquivTypenums(
        cnp.PyArray_TYPE(array), dtype
    )
    return cnp.PyArray_DATA(array)


def settle(parts, levels, order, sizes, controls, double sign, bint wary):
    """Return six rows for the arms, as `bound` writes them; and mark the beaten, and the best.

    `order` lists the arms by group, leaders first, and the groups have these `sizes`. `controls`
    has each arm's, and `levels` a row of its `Levels`. `sign` is -1 if lower rewards are better.
    """
    cdef Test test = Test(
        <const Part*>data(parts, cnp.NPY_DOUBLE), len(parts), len(order),
        <const Levels*>data(levels, cnp.NPY_DOUBLE), wary,
    )
    cdef const cnp.npy_intp* group = <const cnp.npy_intp*>data(order, cnp.NPY_INTP)
    cdef const cnp.npy_intp* control = <const cnp.npy_intp*>data(controls, cnp.NPY_INTP)
    rows, marks = np.zeros((test.arms, 6)), np.zeros((2, test.arms), bool)
    cdef double* out = <double*>data(rows, cnp.NPY_DOUBLE)
    cdef cnp.npy_bool* beaten = <cnp.npy_bool*>data(marks, cnp.NPY_BOOL)
    cdef Py_ssize_t size, i, arm
    cdef Baseline base
    base.scale = NAN
    for size in sizes:
        for i in range(size):
            PyErr_CheckSignals()
            arm = group[i]
            if arm != control[arm]:
                bound(&test, arm, control[arm], &base, out + 6 * arm)
            beaten[arm] = is_beaten(&test, arm, group, size, sign)
        for i in range(min(size, RIVALS)):
            if is_best(&test, group[i], group, size, sign):
                beaten[test.arms + group[i]] = True
                break
        group += size
    return rows.T, marks[0], marks[1]


def alarms(excess, variance):
    """Return the wealth of betting that counts do not have mean `count - excess` and this variance.

    Beyond e^700 it makes no difference how rich one is.
    """
    wealths = np.zeros(excess.shape)
    cdef const double* excesses = <const double*>data(excess, cnp.NPY_DOUBLE)
    cdef const double* variances = <const double*>data(variance, cnp.NPY_DOUBLE)
    cdef double* out = <double*>data(wealths, cnp.NPY_DOUBLE)
    cdef Py_ssize_t i, n = wealths.size
    cdef double gain, fee
    with nogil:
        for i in range(n):
            for j in range(STAKES):
                gain, fee = fabs(excesses[i]) * COUNT_STAKE[j], variances[i] * COUNT_FEE[j]
                if gain - fee > NEGLIGIBLE:
                    out[i] += (exp(min(gain - fee, 700.0)) + exp(-gain - fee)) / (2 * STAKES)
    return wealths
