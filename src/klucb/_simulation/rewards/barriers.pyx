"""Searching a path for where it is under a barrier, by branch and bound.

See docs/leaping.md.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from klucb._simulation.rewards.bits cimport first_one, ones
from klucb._simulation.rewards.paths cimport Word, flat_word, halfway, leaf_bits, stretch_of


cdef enum:
    # A drawn stretch strays further than `is_clear` allows with a chance under 2^-79.
    UNLIKELY = 57
    # After so much work a search settles for the point that it has reached, or has found.
    LONG_SEARCH = 1 << 16
    LONG_CHOICE = 1 << 11
    ROUGHNESS = 64


cdef inline double margin(const Line* line, int64_t pulls, int64_t wins) noexcept nogil:
    return (wins - line.height) - line.slope * (pulls - line.start)


cdef inline bint offer(Search* search, const Line* line, Point point) noexcept nogil:
    """Take a point if it is in range, and better than the one in hand."""
    cdef double depth = -margin(line, point.pulls, point.wins)
    if not (depth >= search.depth and search.first <= point.pulls <= search.last):
        return False
    if search.curve and (search.goal != DEEPEST or search.found.pulls < 0 or depth < line.slack):
        search.work += 5
        if search.clears(search.curve, point):
            return False
    search.found = point
    if search.goal == DEEPEST:
        search.depth = depth * 1.1 + 1e-9
    else:
        search.last = point.pulls - 1
    return True


cdef inline void scan(Search* search, const Line* line, Point start, uint64_t bits) noexcept nogil:
    """Look at a word's points. The line never falls, so a run of failures is lowest at its end."""
    cdef int64_t since = start.pulls, wins = start.wins, until, pulls
    cdef int64_t last = min(since + search.path.grain - 1, search.last)
    search.work += 4
    while since <= last:
        until = min(start.pulls + first_one(bits), last) if bits else last
        if margin(line, until, wins) <= -search.depth:
            for pulls in range(max(since, search.first), until + 1):
                if search.goal == DEEPEST:
                    pulls = until - (pulls - max(since, search.first))
                if offer(search, line, Point(pulls, wins)):
                    break
        since, wins, bits = until + 1, wins + 1, bits & (bits - 1)


cdef inline bint is_clear(
    const Search* search, const Line* line, Point start, Point end, bint drawn
) noexcept nogil:
    """Whether a stretch stays above the line: for certain, or if `drawn` by Bernstein's bound."""
    cdef double first = margin(line, start.pulls, start.wins) + search.depth
    cdef double least = min(first, margin(line, end.pulls, end.wins) + search.depth)
    cdef int64_t trials = (end.pulls - start.pulls) * search.path.trials
    cdef int64_t wins = end.wins - start.wins
    cdef double losses = trials - wins
    return least > 0 and (
        first * search.path.trials > line.slope * losses
        or drawn and least * (least - UNLIKELY * 2 / 3.0) * trials > UNLIKELY * losses * wins
    )


cdef inline Line line_over(const Search* search, int64_t start, int64_t end) noexcept nogil:
    return search.draw(search.curve, max(start, search.first), min(end, search.last))


cdef inline void branch(Search* search, const Line* line, Point start, Point end) noexcept nogil:
    """Search a stretch beyond `flat`, whose width is a power of 2."""
    cdef int64_t width = end.pulls - start.pulls, wins = end.wins - start.wins
    cdef double first, second, rarer = min(wins, width * search.path.trials - wins)
    cdef Line closer
    cdef Point middle
    if end.pulls <= search.first or start.pulls > search.last:
        return
    search.work += 3
    if is_clear(search, line, start, end, search.path.memo != NULL):
        return
    first, second = margin(line, start.pulls, start.wins), margin(line, end.pulls, end.wins)
    if line.slack > 0 and 3 * width < line.end - line.start:
        if 4 * line.slack > min(sqrt(rarer) + fabs(first - second), fabs(first)):
            closer = line_over(search, start.pulls, end.pulls)
            branch(search, &closer, start, end)
            return
    if search.goal == DEEPEST and search.found.pulls >= 0 and search.work > LONG_CHOICE:
        search.last = -1
    elif (search.work > LONG_SEARCH and start.pulls >= search.first) or (
        search.goal == ROUGHLY_FIRST and ROUGHNESS * width <= start.pulls - search.first
    ):
        search.found, search.last = start, -1
    elif width == search.path.grain:
        scan(search, line, start, leaf_bits(search.path, start, wins))
    else:
        middle = halfway(search.path, start, end)
        if search.goal == DEEPEST:
            offer(search, line, middle)
        if search.goal == DEEPEST and second < first:
            branch(search, line, middle, end)
            branch(search, line, start, middle)
        else:
            branch(search, line, start, middle)
            branch(search, line, middle, end)


cdef inline void through_words(Search* search, const Line* line) noexcept nogil:
    """Search the line's range, which is before `flat`."""
    cdef int64_t place, first = line.start >> 6, last = min(line.end, search.last) >> 6
    cdef int64_t middle = (first + last + 1) >> 1 << 6
    cdef int64_t deepest = 0
    cdef double least = INFINITY, height, rise = 64 * line.slope
    cdef Path* path = search.path
    cdef Line closer
    cdef Word word
    if line.slack > 1 + 0.1 * sqrt(line.slope * (line.end - line.start)) and last - first > 4:
        closer = line_over(search, line.start, middle - 1)
        through_words(search, &closer)
        if middle <= search.last:
            closer = line_over(search, middle, line.end)
            through_words(search, &closer)
        return
    if search.goal == DEEPEST:  # a good point first, so that few words need a closer look
        for place in range(first + 1, last + 1):
            height = flat_word(path, place).before - rise * place
            deepest, least = place if height < least else deepest, min(least, height)
        if deepest:
            offer(search, line, Point(64 * deepest, flat_word(path, deepest).before))
    least = -margin(line, 64 * first + 63, 0) - search.depth
    for place in range(first, last + 1):
        word = flat_word(path, place)
        if word.before <= least + rise * (place - first):
            height = margin(line, 64 * place + 64 - ones(word.bits), word.before)
            if height + search.depth <= 0 or line.slope > 1:
                scan(search, line, Point(64 * place, word.before), word.bits)
                if search.last < 64 * place + 64:
                    break
                least = -margin(line, 64 * first + 63, 0) - search.depth
    search.work += ((min(line.end, search.last) >> 6) - first) >> 1


cdef void search_path(Search* search, Line line) noexcept nogil:
    """Set `found`. A curve draws its own lines, and `line` is for a straight barrier."""
    cdef int64_t pulls = search.first, flat = search.path.flat
    cdef Point start, end
    search.found.pulls, search.depth = -1, 0
    if pulls < flat:
        if search.curve:
            line = line_over(search, 0, flat - 1)
        line.end = min(search.last, flat - 1)
        through_words(search, &line)
        pulls = flat
    while pulls <= search.last:
        start = stretch_of(search.path, pulls, search.last, &end)
        if search.curve:
            line = line_over(search, start.pulls, end.pulls)
        branch(search, &line, start, end)
        pulls = end.pulls
