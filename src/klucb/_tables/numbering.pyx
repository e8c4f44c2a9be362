"""The one loop that meets every cell of a column."""


def number(list rows, Py_ssize_t place, dict known, bytearray out, bint by_day=False):
    """Append the number of each row's stripped cell. One that is not `known` gets the next.

    A `place` of -1 means that the rows are the cells. With no `known`, append their hashes.
    `by_day` cuts the time from an ISO date.
    """
    cdef Py_ssize_t i, start = len(out)
    out += bytes(len(rows) * (sizeof(long long) if known is None else sizeof(int)))
    for i, row in enumerate(rows):
        cell = row if place < 0 else (<str?>(<list?>row)[place]).strip()
        if by_day and len(<str>cell) > 10 and (<str>cell)[4] == "-" and (<str>cell)[10] in " T":
            cell = (<str>cell)[:10]
        if known is None:
            (<long long*>(<char*>out + start))[i] = hash(cell)
            continue
        if (found := known.get(cell)) is None:
            found = known[cell] = len(known)
        (<int*>(<char*>out + start))[i] = found
