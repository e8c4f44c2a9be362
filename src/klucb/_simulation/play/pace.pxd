# When to sweep, and when to take the engine's own steps. Both follow one path, so this is only a
# matter of speed. Work is in the sweeper's units.

from libc.stdint cimport int64_t


cdef enum:
    STEP_WORK = 20
    FEW_STEPS = 4
    SAMPLE_STEPS = 32  # so many tell what steps cost
    MOST_WORK = 1 << 22  # of one attempt, so that Ctrl-C is answered


cdef struct Pace:
    int64_t target  # the rounds that will have been played when the sweeper reaches its own
    int64_t span  # the most rounds that it may aim at
    int64_t steps  # to be taken before its next attempt
    int64_t patience  # how many those were
    int64_t played_then, draws_then  # when they began
    double step_work  # more among many arms, whose search has a tree
    double price  # the work that a round lately took by steps
    double credit  # the work that the sweeper has saved
    double most_credit
    double unchecked  # its work since `price` was measured


cdef inline Pace first_pace(Py_ssize_t arms) noexcept nogil:
    cdef double credit = 4000 + 100.0 * arms
    cdef double step = STEP_WORK * (1 + (arms > 16) + 2 * (arms > 256))
    return Pace(0, 4096, 0, FEW_STEPS, 0, 0, step, step, credit, credit, 0)


cdef inline void end_steps(Pace* pace, int64_t played, int64_t draws) noexcept nogil:
    pace.steps, draws = 0, draws - pace.draws_then
    if draws >= SAMPLE_STEPS:  # a leap is two draws or more
        pace.price = 0.5 * pace.step_work * draws / (played - pace.played_then)
        pace.unchecked = 0


cdef inline int64_t steps_after(
    Pace* pace, int64_t rounds, int64_t work, bint hopeful
) noexcept nogil:
    """Return the steps to take after an attempt. While attempts do not pay, they double."""
    pace.credit += rounds * pace.price - work
    pace.unchecked += work
    if pace.credit >= pace.most_credit:
        pace.credit, pace.patience = pace.most_credit, FEW_STEPS
    if pace.credit < 0 or not hopeful:
        pace.credit = max(pace.credit, 0.1 * pace.most_credit)
        pace.patience = min(2 * pace.patience, 1LL << 40)
        return pace.patience
    return SAMPLE_STEPS if pace.unchecked > 8 * pace.most_credit else 0
