"""Totals that a narrow type has rounded out of range, for hosts that hold them as NumPy arrays."""

import numpy as np

from klucb._core.family cimport Family, family_of, unrounded


def restored(family, totals, counts, double epsilon):
    """Return a copy of the totals, each as `unrounded` gives it. Counts broadcast to them."""
    cdef const Family* range_of = family_of(family)
    result = np.array(totals, np.float64, order="C")
    cdef double[::1] sums = result.reshape(-1)
    cdef const double[:] pulls = np.broadcast_to(np.float64(counts), result.shape).reshape(-1)
    cdef Py_ssize_t i
    for i in range(sums.shape[0]):
        sums[i] = unrounded(range_of, sums[i], pulls[i], epsilon)
    return result
