"""An arm's trials as one fixed path: the successes in its first n pulls, for any n.

A drawn path is a function of its key, and is made only where it is looked at. A table's is given.
docs/leaping.md describes both.
"""

from libc.math cimport floor, log1p
from libc.string cimport memset

from klucb._core.streams cimport next_word, uniform, word_at
from klucb._simulation.rewards.bits cimport first_one
from klucb._simulation.rewards.counts cimport draw_binomial, draw_half


# Each draw has its own stream: a word's is at its start + 1, a halving's at the midpoint, and an
# octave's at its start + 2. For that, a pull of several trials takes the room of a word.
cdef inline int64_t place_of(const Path* path, int64_t pulls) noexcept nogil:
    return pulls if path.trials == 1 else 64 * pulls


cdef inline uint64_t draw_word(const Path* path, int64_t place) noexcept nogil:
    cdef Stream stream = word_at(path.key, 64 * place + 1)
    cdef double chance = min(path.chance, 1 - path.chance), trial = 0, u
    cdef uint64_t digits = <uint64_t><int64_t>(chance * 2.0 ** 63) << 1
    cdef uint64_t waiting = ~<uint64_t>0, bits = 0, random
    if chance <= RARE:  # skip from one to the next. Most words have none, which needs no logarithm
        u = uniform(&stream)
        while u < 64 * chance:
            trial += floor(log1p(-u) / log1p(-chance)) + 1
            if trial > 64:
                break
            bits, u = bits | <uint64_t>1 << (<int>trial - 1), uniform(&stream)
    else:  # each trial takes the chance's binary digit at the first 1 of its own random digits
        while waiting:
            for _ in range(4):
                random = next_word(&stream)
                bits |= waiting & random & (0 - (digits >> 63))
                waiting, digits = waiting & ~random, digits << 1
    return ~bits if path.chance > 0.5 else bits


cdef void make_words(Path* path, int64_t place) noexcept nogil:
    cdef uint64_t bits
    if place < path.first or path.made < path.played.pulls >> 6:
        path.first = path.made = path.played.pulls >> 6
        bits = draw_word(path, path.made) & lowest(path.played.pulls & 63)
        path.total = path.played.wins - ones(bits)
    while path.made <= place:
        bits = draw_word(path, path.made)
        path.words[path.made & path.mask] = Word(bits, path.total)
        path.total += ones(bits)
        path.made += 1
    path.first = max(path.first, path.made - path.mask - 1)


cdef inline Memo* memo_of(const Path* path, int64_t place, bint* known) noexcept nogil:
    cdef uint64_t name = path.key + <uint64_t>place * 0x9e3779b97f4a7c15ULL
    cdef Memo* memo = &path.memo[1 + ((name * 0xbf58476d1ce4e5b9ULL) >> (64 - MEMO_POWER))]
    known[0], memo.name = memo.name == name, name
    return memo


cdef inline int64_t wins_at_flat(Path* path) noexcept nogil:
    cdef Word last
    if path.flat_total < 0:
        last = Word(0, path.played.wins)
        if path.played.pulls != path.flat:
            last = flat_word(path, FLAT // 64 - 1)
        path.flat_total = last.before + ones(last.bits)
        if path.memo != NULL and not path.memo[0].value:  # few runs get this far, so clear it now
            memset(path.memo, 0, sizeof(Memo) * (1 + (1 << MEMO_POWER)))
            path.memo[0].value = True
    return path.flat_total


cdef inline Point next_octave(Path* path, Point start) noexcept nogil:
    """The point with twice the pulls, which are a power of 2; or after 0, with one."""
    cdef int64_t place = place_of(path, start.pulls) + 2, more = max(start.pulls, 1)
    cdef bint known
    cdef Stream stream
    if path.memo == NULL:
        return Point(2 * start.pulls, flat_word(path, start.pulls >> 5).before)
    cdef Memo* memo = memo_of(path, place, &known)
    if not known:
        stream = word_at(path.key, place)
        memo.value = <int64_t>draw_binomial(&stream, <double>(more * path.trials), path.chance)
    return Point(start.pulls + more, start.wins + memo.value)


cdef Point halfway(Path* path, Point start, Point end) noexcept nogil:
    cdef int64_t middle = (start.pulls + end.pulls) >> 1
    cdef int64_t half = (middle - start.pulls) * path.trials
    cdef bint known
    cdef Stream stream
    if path.memo == NULL:
        return Point(middle, flat_word(path, middle >> 6).before)
    cdef Memo* memo = memo_of(path, place_of(path, middle), &known)
    if not known:
        stream = word_at(path.key, place_of(path, middle))
        memo.value = draw_half(&stream, half, end.wins - start.wins, path.chance)
    return Point(middle, start.wins + memo.value)


cdef uint64_t leaf_bits(Path* path, Point start, int64_t wins) noexcept nogil:
    """The 64 rewards from a point beyond FLAT: so many successes, placed uniformly."""
    if path.trials > 1:
        return 0
    if path.memo == NULL:
        return flat_word(path, start.pulls >> 6).bits
    cdef Stream stream = word_at(path.key, start.pulls + 1)
    cdef int64_t left = min(wins, 64 - wins)
    cdef uint64_t bits = 0, random, bit
    while left:
        random = next_word(&stream)
        for _ in range(10):
            bit, random = <uint64_t>(left > 0) << (random & 63) & ~bits, random >> 6
            left, bits = left - (bit != 0), bits | bit
    return ~bits if wins > 32 else bits


cdef Point stretch_of(Path* path, int64_t pulls, int64_t last, Point* end) noexcept nogil:
    """Return the start of a stretch that holds so many pulls, at least `flat`, and set its end.

    It is their octave, unless the stretch that is remembered holds all up to `last`.
    """
    if path.near.pulls <= pulls and last < path.far.pulls:
        end[0] = path.far
        return path.near
    cdef Point start = Point(path.flat, wins_at_flat(path))
    end[0] = next_octave(path, start)
    while end.pulls <= pulls:
        start = end[0]
        end[0] = next_octave(path, start)
    return start


cdef int64_t drawn_wins(Path* path, int64_t pulls) noexcept nogil:
    """`wins_at` a point beyond `flat`."""
    cdef Point start, end, middle
    cdef Word word = path.leaf
    cdef int64_t later
    if pulls & -path.grain != path.leaf_start:
        start = stretch_of(path, pulls, pulls, &end)
        while end.pulls - start.pulls > path.grain:
            if start.pulls == pulls or start.wins == end.wins:
                return start.wins
            if end.pulls - start.pulls >= NEARBY * max(pulls - path.played.pulls, path.grain):
                path.near, path.far = start, end
            middle = halfway(path, start, end)
            later = 0 - <int64_t>(pulls >= middle.pulls)  # no branch, which would be a coin toss
            start.pulls += (middle.pulls - start.pulls) & later
            start.wins += (middle.wins - start.wins) & later
            end.pulls += (middle.pulls - end.pulls) & ~later
            end.wins += (middle.wins - end.wins) & ~later
        word = path.leaf = Word(leaf_bits(path, start, end.wins - start.wins), start.wins)
        path.leaf_start = start.pulls
    return word.before + ones(word.bits & lowest(pulls & 63))


cdef inline int64_t change_within(
    Path* path, int64_t since, bint usual, Point start, Point end
) noexcept nogil:
    cdef int64_t width = end.pulls - start.pulls, wins = end.wins - start.wins, found
    cdef uint64_t bits
    if end.pulls <= since or wins == usual * width * path.trials:
        return -1
    if width == 1:
        return start.pulls
    if width == path.grain:
        bits = leaf_bits(path, start, wins) ^ (0 - <uint64_t>usual)
        bits &= ~lowest(max(since - start.pulls, 0))
        return start.pulls + first_one(bits) if bits else -1
    cdef Point middle = halfway(path, start, end)
    found = change_within(path, since, usual, start, middle)
    return found if found >= 0 else change_within(path, since, usual, middle, end)


cdef int64_t next_change(Path* path, int64_t pulls, bint usual, int64_t most) noexcept nogil:
    """From so many pulls, go on to the next reward that is not the usual one, or to `most`."""
    cdef int64_t found = -1
    cdef uint64_t bits
    cdef Point start, end
    while pulls < min(most, path.flat):
        bits = (flat_word(path, pulls >> 6).bits ^ (0 - <uint64_t>usual)) >> (pulls & 63)
        if bits:
            return min(pulls + first_one(bits), most)
        pulls = (pulls | 63) + 1
    while found < 0 and pulls < most:
        start = stretch_of(path, pulls, most, &end)
        found, pulls = change_within(path, pulls, usual, start, end), end.pulls
    return min(found, most) if found >= 0 else most
