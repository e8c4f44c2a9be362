"""Two published policies, each as a `CustomPolicy`, against KL-UCB on arms along a hill.

    python examples/own_policies.py [HORIZON]

It needs numba.
"""

import math
import sys
from typing import Any

import numba
import numpy as np

import klucb

HILL = [0.1, 0.2, 0.3, 0.4, 0.5, 0.4, 0.3, 0.2, 0.1]


@numba.njit
def osub(leads: Any, sums: Any, counts: Any, t: float, rng: Any) -> int:
    """Combes and Proutière 2014: KL-UCB among the leader and its neighbours on a line.

    Its clock is the rounds in which that arm has led, which the state counts.
    """
    if counts.min() == 0:
        return counts.argmin()
    leader = 0
    for arm in range(counts.size):
        if sums[arm] * counts[leader] > sums[leader] * counts[arm]:
            leader = arm
    leads[leader] += 1
    if leads[leader] % 3 == 1:
        return leader
    best, choice, clock = -1.0, leader, math.log(leads[leader])
    for arm in range(max(leader - 1, 0), min(leader + 2, counts.size)):
        index = klucb.upper_bound(sums[arm] / counts[arm], clock / counts[arm])
        if index > best:
            best, choice = index, arm
    return choice


@numba.njit
def switch(state: None, sums: Any, counts: Any, t: float, rng: Any) -> int:
    """Garivier, Hadiji, Ménard and Stoltz 2022: KL-UCB for an arm with few pulls, then MOSS."""
    best, choice, few = -1.0, 0, math.floor((t / counts.size) ** (8 / 9))
    for arm in range(counts.size):
        if counts[arm] == 0:
            return arm
        shortfall = max(math.log(t / (counts.size * counts[arm])), 0.0)
        level = (shortfall + math.log1p(shortfall**2)) / counts[arm]
        mean = sums[arm] / counts[arm]
        index = klucb.upper_bound(mean, level) if counts[arm] <= few else mean + (level / 2) ** 0.5
        if index > best:
            best, choice = index, arm
    return choice


def policies(arms: int) -> dict[str, klucb.Policy]:
    """Those two, after KL-UCB."""
    return {
        "KL-UCB": klucb.KLUCB(arms),
        "OSUB": klucb.CustomPolicy(arms, osub, state=np.zeros(arms, int)),
        "KL-UCB-switch": klucb.CustomPolicy(arms, switch),
    }


if __name__ == "__main__":
    horizon = float(sys.argv[1]) if sys.argv[1:] else 20_000
    print(klucb.compare(policies(len(HILL)), HILL, horizon, seed=0))
