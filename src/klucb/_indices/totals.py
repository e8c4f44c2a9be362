"""Which totals are possible, and their means."""

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import bad_totals
from klucb._core.ufuncs import klucb_family_mean
from klucb.families import Family


def possible(sums: Floats, counts: Floats, family: Family) -> NDArray[np.bool_]:
    """Mark the totals that rewards of the family can give."""
    return np.asarray(~np.isnan(klucb_family_mean(sums, counts, *family._code)))


def means_of(sums: Floats, counts: Floats, family: Family) -> Floats:
    """Return each arm's mean, or NaN if it has no pulls. Impossible totals are refused."""
    means = klucb_family_mean(sums, counts, *family._code)
    wrong = np.isnan(means) & ~np.isnan(sums) & ~np.isnan(counts)
    if wrong.any():
        total, count = (float(np.broadcast_to(a, wrong.shape)[wrong][0]) for a in (sums, counts))
        raise bad_totals(total, count, *family._range)
    return np.where(counts > 0, means, np.nan)
