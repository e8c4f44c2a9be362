from libc.stdint cimport int64_t, uint64_t

from klucb._core.streams cimport Stream
from klucb._simulation.rewards.bits cimport lowest, ones


cdef extern from *:
    """
    /* An outcome with at most this chance is rare enough to be waited for. */
    #define RARE (1.0 / 256)
    """
    const double RARE


cdef enum:
    # So many first single trials are drawn as bits. Others are drawn as sums, and then halved.
    FLAT_POWER = 17
    FLAT = 1 << FLAT_POWER
    MEMO_POWER = 12
    NEARBY = 16  # a path remembers a stretch that is so many times as long as its last move


# Sixty-four rewards, and the successes before them.
cdef struct Word:
    uint64_t bits
    int64_t before


# A sum that was drawn lately. All the arms share one small table of these.
cdef struct Memo:
    uint64_t name
    int64_t value


cdef struct Point:
    int64_t pulls
    int64_t wins


cdef struct Path:
    Point played  # nothing before it is ever asked for
    Point before  # the engine's totals less `played`, if it sweeps
    int64_t trials  # in a pull
    int64_t flat, grain  # FLAT and 64 for single trials. Else 0 and 1: sums are halved to one pull
    Word* words  # a ring: word i is at i & mask, for `first` <= i < `made`
    int64_t mask, first, made
    int64_t total  # the successes in the first `made` words
    Memo* memo  # NULL for a table, whose words are all there
    Stream key
    double chance
    int64_t flat_total  # the successes among the first `flat`, or -1 if not yet known
    Point near, far  # the ends of a stretch around a recent point, from which to start halving
    int64_t leaf_start
    Word leaf  # the word beyond `flat` that was last asked for


cdef inline Point totals_of(const Path* path) noexcept nogil:
    return Point(path.before.pulls + path.played.pulls, path.before.wins + path.played.wins)


cdef inline Word flat_word(Path* path, int64_t place) noexcept nogil:
    """A word before FLAT, or any of a table's. Past its end a table has only failures."""
    if not path.first <= place < path.made:
        if path.memo == NULL:
            return Word(0, path.total)
        make_words(path, place)
    return path.words[place & path.mask]


cdef void make_words(Path* path, int64_t place) noexcept nogil
cdef Point halfway(Path* path, Point start, Point end) noexcept nogil
cdef uint64_t leaf_bits(Path* path, Point start, int64_t wins) noexcept nogil
cdef Point stretch_of(Path* path, int64_t pulls, int64_t last, Point* end) noexcept nogil
cdef int64_t drawn_wins(Path* path, int64_t pulls) noexcept nogil
cdef int64_t next_change(Path* path, int64_t pulls, bint usual, int64_t most) noexcept nogil


cdef inline int64_t wins_at(Path* path, int64_t pulls) noexcept nogil:
    """The successes in the first so many pulls."""
    if pulls >= path.flat and path.memo != NULL:
        return drawn_wins(path, pulls)
    cdef Word word = flat_word(path, pulls >> 6)
    return word.before + ones(word.bits & lowest(pulls & 63))
