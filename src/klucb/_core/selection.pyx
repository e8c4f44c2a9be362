"""Each bandit's arm of largest index: the one `select`, for Python, numba and C.

A screen in single precision leaves few contenders. A bandit's only contender wins; the others
queue, and are solved exactly as `index` would solve them.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from klucb._core.bandits cimport Chunk, begin, must_stop, read_chunk, solve_chunk
from klucb._core.batch cimport Screening, raised_flags, restore_flags, screen_block, solve_block
from klucb._core.columns cimport BLOCK, INT32, pad
from klucb._core.draws cimport random_bounded_uint64
from klucb._core.family cimport Family

cdef enum:
    FEW = 16  # so many elements are solved about as soon as they are screened


# Contenders in order. Neighbours with the same totals take one solve.
cdef struct Queue:
    int size, solves
    Py_ssize_t bandit[BLOCK]
    Py_ssize_t arm[BLOCK]
    int solve[BLOCK]
    double sums[BLOCK]
    double counts[BLOCK]
    double t[BLOCK]


# The arms that tie for the lead in one bandit. To need no memory that grows, they are counted
# by section, a section being 2^shift neighbouring arms.
cdef struct Lead:
    Py_ssize_t bandit
    double index, t
    Py_ssize_t first, tied
    int shift, sections
    Py_ssize_t section[BLOCK]
    Py_ssize_t tied_before[BLOCK]


cdef Py_ssize_t draw_rank(bitgen_t* rng, Py_ssize_t tied) noexcept nogil:
    """Return the winner's rank among tied arms, as `Generator.integers` would. NULL takes 0."""
    if tied <= 1 or rng == NULL:
        return 0
    return <Py_ssize_t>random_bounded_uint64(rng, 0, tied - 1, 0, False)


cdef inline void award(Column winners, Py_ssize_t bandit, Py_ssize_t arm) noexcept nogil:
    if winners.number == INT32:
        (<int32_t*>winners.data)[bandit] = <int32_t>arm
    else:
        (<int64_t*>winners.data)[bandit] = arm


cdef inline void consider(Lead* lead, Py_ssize_t arm, double index) noexcept nogil:
    """Take in the next arm, in order of position."""
    if index > lead.index or not lead.tied:
        lead.index, lead.first, lead.tied, lead.sections = index, arm, 0, 0
    if index == lead.index:
        if not lead.sections or lead.section[lead.sections - 1] != arm >> lead.shift:
            lead.section[lead.sections] = arm >> lead.shift
            lead.tied_before[lead.sections] = lead.tied
            lead.sections += 1
        lead.tied += 1


cdef bint crown(Bandits* bandits, Lead* lead, Dice* dice, Column winners) noexcept nogil:
    """Record the winner of a bandit whose contenders have all been seen, if there is one."""
    cdef Py_ssize_t rank, winner = lead.first
    cdef int place = lead.sections - 1
    if lead.tied > 1 and dice.fetch and not dice.rng and not dice.fetch(dice):
        return False
    rank = draw_rank(dice.rng, lead.tied)
    if rank:
        while lead.tied_before[place] > rank:
            place -= 1
        winner = lead.section[place] << lead.shift
        if lead.shift:
            winner = search_section(bandits, lead, winner, rank - lead.tied_before[place])
    if lead.tied:
        award(winners, lead.bandit, winner)
    lead.tied = 0
    return True


cdef Py_ssize_t search_section(
    Bandits* bandits, const Lead* lead, Py_ssize_t start, Py_ssize_t rank
) noexcept nogil:
    """Solve again from arm `start`, to find the tied arm of this rank."""
    cdef Chunk chunk
    cdef double indices[BLOCK]
    cdef int i
    begin(&chunk)
    chunk.bandit, chunk.arm, chunk.t[0] = lead.bandit, start, lead.t
    while read_chunk(bandits, &chunk):
        if chunk.bandit != lead.bandit:
            break
        solve_chunk(bandits, &chunk, indices)
        for i in range(chunk.size):
            rank -= indices[i] == lead.index
            if rank < 0:
                return chunk.arm + i
    return lead.first  # only if another thread has changed the totals meanwhile


cdef Outcome flush(
    Bandits* bandits, Queue* queue, Lead* lead, Dice* dice, Column winners
) noexcept nogil:
    cdef double indices[BLOCK]
    cdef bint same_t
    cdef int i, n = queue.solves
    if not n:
        return SELECTED
    same_t = queue.bandit[0] == queue.bandit[queue.size - 1]
    if not solve_block(
        &bandits.formula, pad(queue.sums, n), pad(queue.counts, n), pad(queue.t, n), same_t,
        indices, n,
    ):
        return NAN_INDEX
    for i in range(queue.size):
        if queue.bandit[i] != lead.bandit:
            if not crown(bandits, lead, dice, winners):
                return INTERRUPTED
            lead.bandit, lead.t = queue.bandit[i], queue.t[queue.solve[i]]
        consider(lead, queue.arm[i], indices[queue.solve[i]])
    queue.size = queue.solves = 0
    return SELECTED


cdef inline void enqueue(
    Queue* queue, const Chunk* chunk, int row, int place, bint twins_count
) noexcept nogil:
    cdef double total = chunk.sums[place], count = chunk.counts[place]
    cdef double t = chunk.t[0 if chunk.same_t else row]
    cdef int last = queue.solves - 1
    cdef bint twin = (
        queue.size and queue.bandit[queue.size - 1] == chunk.bandit + row
        and queue.sums[last] == total and queue.counts[last] == count
    )
    if not twin:
        last += 1
        queue.sums[last], queue.counts[last], queue.t[last] = total, count, t
        queue.solves += 1
    elif not twins_count:
        return
    queue.bandit[queue.size] = chunk.bandit + row
    queue.arm[queue.size] = chunk.arm + place - row * chunk.arms
    queue.solve[queue.size] = last
    queue.size += 1


cdef inline double share_of(const Family* family, double index) noexcept nogil:
    """The screen's score: where an index lies in a bounded range, from 0 to 1."""
    cdef double low = family.low * family.unit
    return (index * family.unit - low) / (family.high * family.unit - low)


cdef inline Outcome screen_and_solve(
    Bandits* bandits, Chunk* chunk, Lead* lead, Dice* dice, Column winners
) noexcept nogil:
    cdef Queue queue
    cdef Outcome outcome
    cdef int places[BLOCK]
    cdef Screening so_far = Screening(0, 0)
    cdef int i, row, end, found
    # An only contender's totals are sure to be valid, unless it is also the only arm.
    cdef bint may_skip = 1 < bandits.arms <= BLOCK, twins_count = dice.rng or dice.fetch
    cdef const Family* family = &bandits.formula.family
    cdef bint is_long = bandits.arms > 2 * BLOCK and family.high < INFINITY
    queue.size = queue.solves = 0
    while read_chunk(bandits, chunk):
        if must_stop(bandits, chunk.size):
            return INTERRUPTED
        if not chunk.arm:
            so_far.bar = -INFINITY
        found = screen_block(
            &bandits.formula, chunk.sums, chunk.counts, chunk.t, chunk.same_t, chunk.bandits,
            chunk.arms, &so_far, places,
        )
        if found < 0:
            return NAN_INDEX
        if may_skip and found == chunk.bandits:
            for row in range(found):
                award(winners, chunk.bandit + row, places[row] - row * chunk.arms)
            continue
        if queue.size + found > BLOCK:
            outcome = flush(bandits, &queue, lead, dice, winners)
            if outcome != SELECTED:
                return outcome
        i = 0
        for row in range(chunk.bandits):
            end = (row + 1) * chunk.arms
            if may_skip and (i + 1 == found or places[i + 1] >= end):
                award(winners, chunk.bandit + row, places[i] - row * chunk.arms)
                i += 1
            while i < found and places[i] < end:
                enqueue(&queue, chunk, row, places[i], twins_count)
                i += 1
        if is_long and queue.solves > (1 if not chunk.arm else FEW):  # an exact bar sieves better
            outcome = flush(bandits, &queue, lead, dice, winners)
            if outcome != SELECTED:
                return outcome
            if lead.bandit == chunk.bandit:
                so_far.bar = max(so_far.bar, min(share_of(family, lead.index), 1.0))
    dice.checked = True
    return flush(bandits, &queue, lead, dice, winners)


cdef inline Outcome solve_all(Bandits* bandits, Chunk* chunk, Lead* lead) noexcept nogil:
    """For one bandit of few arms."""
    cdef double indices[BLOCK]
    cdef int arm
    read_chunk(bandits, chunk)
    if not solve_chunk(bandits, chunk, indices):
        return NAN_INDEX
    lead.bandit = 0
    for arm in range(chunk.arms):
        consider(lead, arm, indices[arm])
    return SELECTED


cdef Outcome select_arms(Bandits* bandits, Dice* dice, Column winners) noexcept nogil:
    """Fill packed `winners`, for bandits with arms. Ties are drawn in the bandits' order."""
    cdef Chunk chunk
    cdef Lead lead
    cdef Outcome outcome
    cdef int flags = raised_flags()
    lead.bandit, lead.index, lead.t = -1, -INFINITY, 1
    lead.first = lead.tied = lead.shift = lead.sections = 0
    while (bandits.arms - 1) >> lead.shift >= BLOCK:
        lead.shift += 1
    begin(&chunk)
    dice.checked = bandits.size == 1  # its one draw comes last
    if bandits.size == 1 and bandits.arms <= FEW:
        outcome = solve_all(bandits, &chunk, &lead)
    else:
        outcome = screen_and_solve(bandits, &chunk, &lead, dice, winners)
    if outcome == SELECTED and not crown(bandits, &lead, dice, winners):
        outcome = INTERRUPTED
    restore_flags(flags)
    return outcome
