"""The largest value of a user's index, and its leaps if that is monotone."""

cimport cython
from libc.math cimport INFINITY, NAN, floor, isnan

from klucb._policies.engines.base cimport Awaited, Engine, Leap, room_for

ctypedef double (*Scalar)(double, double, double) noexcept nogil
# Fills the last array but one from sums, counts and t: inf for a count of 0, NaN on failure.
ctypedef void (*Loop)(const double*, const double*, double, double*, Py_ssize_t) noexcept nogil


def room(double index):
    """Return how far rounding may take a monotone index the wrong way."""
    return room_for(index)


def check_order(function, lower, higher):
    """Refuse an index that is not in the order that `monotone=True` promises."""
    first, second = function(*lower), function(*higher)
    if first > second + room_for(second):
        raise ValueError(
            "monotone=True promises that index never falls as sum or t grows, and never rises "
            f"when a pull pays the bottom, got {first!r} for {function.arguments(lower)} "
            f"and {second!r} for {function.arguments(higher)}"
        )


cdef class FunctionEngine(Engine):
    """`function` is an IndexFunction. Called from Python, it gives every value or error."""

    cdef object function
    cdef Scalar scalar
    cdef Loop loop

    def __init__(self, size, family, bit_generator, first, function):
        Engine.__init__(self, size, family, bit_generator, first)
        self.function = function
        self.scalar, self.loop = <Scalar><size_t>function.scalar, <Loop><size_t>function.loop
        self.calls_python = self.loop == NULL  # a C pointer may lead back to Python

    cdef double index_at(
        self, Py_ssize_t arm, double total, double count, double t
    ) except? -1 nogil:
        cdef double index = NAN
        if count == 0:
            return INFINITY
        if self.loop:
            self.loop(&total, &count, t, &index, 1)
        elif self.scalar:
            index = self.scalar(total, count, t)
        if isnan(index):
            with gil:
                return self.function(total, count, t)
        return index

    cdef int fill(self) except -1 nogil:
        cdef Py_ssize_t arm
        for arm in range(self.size):
            if not self.loop or isnan(self.scores[arm]):
                self.scores[arm] = self.index_at(arm, self.sums[arm], self.counts[arm], self.t)
        return 0

    cdef int prepare(self) except -1 nogil:
        if self.loop:
            self.loop(self.sums, self.counts, self.t, self.scores, self.size)
        if self.loop or self.scalar:
            return FunctionEngine.fill(self)
        with gil:  # once, and not for each arm
            return FunctionEngine.fill(self)

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef double best = -INFINITY, second = -INFINITY, total = 0, score
        cdef Py_ssize_t arm, winner = 0
        if self.loop:  # most rounds have no tie and no failure, and need only this pass
            self.loop(self.sums, self.counts, self.t, self.scores, self.size)
            for arm in range(self.size):
                score = self.scores[arm]
                second, total = max(second, min(score, best)), total + score
                winner, best = arm if score > best else winner, max(best, score)
            if second < best and not isnan(total):
                return winner
        return Engine.choose(self)


# What is known of an arm's index until it is next pulled.
cdef struct Outlook:
    double least  # its index in round `since`
    double since
    double most  # its index in round `until`, which is 0 if that is unknown
    double until
    double span  # how far to look ahead
    double fall  # how much a pull that paid the bottom last lowered it


@cython.final
cdef class MonotoneEngine(FunctionEngine):
    """docs/leaping.md gives the argument. Whatever is seen to break the promise is refused."""

    cdef Outlook* outlooks
    cdef Py_ssize_t latest
    cdef bint reaches_ahead  # the function takes counts of t and more

    def __init__(self, size, family, bit_generator, first, function, reaches_ahead):
        FunctionEngine.__init__(self, size, family, bit_generator, first, function)
        self.outlooks = <Outlook*>self.allocate(size, sizeof(Outlook))
        self.reaches_ahead = reaches_ahead

    cdef int check_rise(self, Py_ssize_t arm, double before, double after) except -1 with gil:
        totals = self.sums[arm], self.counts[arm]
        check_order(self.function, (*totals, before), (*totals, after))
        return 0

    cdef inline double rescore(self, Py_ssize_t arm) except? -1 nogil:
        cdef Outlook* outlook = &self.outlooks[arm]
        cdef double index = self.index_at(arm, self.sums[arm], self.counts[arm], self.t)
        if self.t <= outlook.until and index > outlook.most:
            self.check_rise(arm, self.t, outlook.until)
        self.scores[arm], outlook.least, outlook.since = index, index, self.t
        return index

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef double best = self.rescore(self.latest)
        cdef Py_ssize_t arm
        for arm in range(self.size):
            if arm == self.latest:
                continue
            if self.t <= self.outlooks[arm].until and self.outlooks[arm].most < best:
                self.scores[arm] = -INFINITY
            else:
                best = max(best, self.rescore(arm))
        return self.best_among(NULL, self.size)

    cdef void absorb(self, Py_ssize_t arm, double total, double pulls) noexcept nogil:
        Engine.absorb(self, arm, total, pulls)
        self.latest, self.outlooks[arm].until = arm, 0

    cdef inline int look_ahead(self, Py_ssize_t arm, double span) except -1 nogil:
        cdef Outlook* outlook = &self.outlooks[arm]
        cdef double until = self.t + span
        cdef double most = self.index_at(arm, self.sums[arm], self.counts[arm], until)
        most += room_for(most)
        if most < outlook.least:
            self.check_rise(arm, outlook.since, until)
        outlook.most, outlook.until, outlook.span = most, until, span
        return 0

    cdef int certify(self, Py_ssize_t arm, double bottom, Leap* leap) except -1 nogil:
        cdef double index = self.scores[arm], count = self.counts[arm], low = self.family.low
        cdef double bar = -INFINITY, pulls = count, worst
        cdef Outlook* outlook
        cdef Py_ssize_t rival
        if not (low > -INFINITY and count >= 1 and index < INFINITY):
            return False
        for rival in range(self.size):
            outlook = &self.outlooks[rival]
            if rival == arm:
                continue
            if outlook.until <= self.t:
                self.look_ahead(rival, min(2 * outlook.span + 1, self.t))
            if 2 * outlook.most > index + outlook.least and outlook.span > 1:
                self.look_ahead(rival, floor(0.25 * outlook.span) + 1)
            bar, pulls = max(bar, outlook.most), min(pulls, outlook.until - self.t)
        if not self.reaches_ahead:
            pulls = min(pulls, floor(self.t - count - 1))
        outlook, bar = &self.outlooks[arm], bar + room_for(index)
        while index > bar:
            if outlook.fall > 0:
                pulls = min(pulls, floor(0.95 * (index - bar) / outlook.fall))
            if not pulls >= 1:
                outlook.fall *= 0.9  # or an old, steep one might never be measured again
                break
            worst = self.index_at(arm, self.sums[arm] + low * pulls, count + pulls, self.t)
            if worst > index + room_for(index):
                with gil:
                    check_order(
                        self.function,
                        (self.sums[arm] + low * pulls, count + pulls, self.t),
                        (self.sums[arm], count, self.t),
                    )
            outlook.fall = min((index - worst) / pulls, 1e300)
            if worst > bar:
                leap[0] = Leap(-INFINITY, -INFINITY, pulls)
                return True
            pulls = floor(0.7 * pulls)
        return False

    cdef bint fades(self, Py_ssize_t arm, double reward) noexcept nogil:
        return self.reaches_ahead and self.counts[arm] >= 1 and reward == self.family.low

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        for arm in range(self.size):
            self.outlooks[arm].until = 0
        return Engine.suppose(self, original, arms, t, pending)

    def set_totals(self, sums, counts, double t):
        """Replace the totals. `t` never decreases."""
        Engine.set_totals(self, sums, counts, t)
        for arm in range(self.size):
            self.outlooks[arm].until = 0
