"""What the totals would be, if the pending rewards were all low or all high."""

import math

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._experiment.tallies import deviations
from klucb.families import Family


def completed(
    sums: Floats, counts: Floats, pending: Floats, family: Family
) -> tuple[Floats, Floats]:
    """Return three rows of sums and of counts: as recorded, with pending rewards low, and high.

    Those are the ends of the range. Where it has none, the highest share f of exponential rewards
    has a mean that is log(1 / f) deviations above that of all. No Gaussian tail is further out.
    """
    ends: tuple[Floats | float, Floats | float] = family.range
    if family.range[1] == math.inf:
        pending = pending * (counts > 0)  # an arm with no mean has no bounds anyway
        means = np.divide(sums, counts, out=np.zeros(sums.size), where=counts > 0)
        odds = np.maximum(counts, 1) / np.maximum(pending, 1)
        reach = deviations(means, family) * (1 + np.log(2 + odds + 1 / odds))
        ends = 0 if family.range[0] == 0 else means - reach, means + reach
    rows = [sums, *(sums + pending * end for end in ends)]
    return np.array(rows), np.array([counts, *[counts + pending] * 2])
