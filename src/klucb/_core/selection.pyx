"""Each bandit's arm of largest index: the one `select`, for Python, numba and C."""

from libc.math cimport INFINITY
from numpy.random.c_distributions cimport random_bounded_uint64

from klucb._core.bandits cimport Chunk, begin, must_stop, read_chunk, rounds_of
from klucb._core.batch cimport solve_block
from klucb._core.columns cimport BLOCK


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


cdef Py_ssize_t winner(Bandits* bandits, const Lead* lead, bitgen_t* rng) noexcept nogil:
    cdef Py_ssize_t rank = draw_rank(rng, lead.tied)
    cdef int place = lead.sections - 1
    if not rank:
        return lead.first
    while lead.tied_before[place] > rank:
        place -= 1
    if not lead.shift:
        return lead.section[place]
    return search_section(
        bandits, lead, lead.section[place] << lead.shift, rank - lead.tied_before[place]
    )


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
        solve_block(
            &bandits.formula, chunk.sums, chunk.counts, rounds_of(&chunk), indices, chunk.size
        )
        for i in range(chunk.size):
            rank -= indices[i] == lead.index
            if rank < 0:
                return chunk.arm + i
    return lead.first  # only if another thread has changed the totals meanwhile


cdef Outcome select_arms(Bandits* bandits, bitgen_t* rng, Py_ssize_t* winners) noexcept nogil:
    """Fill `winners`, for bandits of at least one arm. Ties go to the first if `rng` is NULL."""
    cdef Chunk chunk
    cdef Lead lead
    cdef double indices[BLOCK]
    cdef int row, i, size
    lead.shift, lead.tied, lead.first, lead.index = 0, 0, 0, -INFINITY
    while (bandits.arms - 1) >> lead.shift >= BLOCK:
        lead.shift += 1
    begin(&chunk)
    while True:
        size = read_chunk(bandits, &chunk)
        if not size:
            return SELECTED
        if must_stop(bandits, size):
            return INTERRUPTED
        if not solve_block(
            &bandits.formula, chunk.sums, chunk.counts, rounds_of(&chunk), indices, size
        ):
            return NAN_INDEX
        for row in range(chunk.bandits):
            for i in range(chunk.arms):
                consider(&lead, chunk.arm + i, indices[row * chunk.arms + i])
            if chunk.arm + chunk.arms == bandits.arms:
                lead.bandit, lead.t = chunk.bandit + row, chunk.t[row]
                winners[lead.bandit] = winner(bandits, &lead, rng)
                lead.tied = 0
