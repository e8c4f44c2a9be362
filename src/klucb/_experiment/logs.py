"""A log of pulls, and the signs that it is not uniformly random."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._core.ufuncs import kl

# By Chernoff's bound, a sound log passes so much divergence with a chance of about 1e-7.
_SURPRISE = 16
# Real logs repeat an arm a little more often than chance would. Sorted ones nearly always do.
_CLUMPED = 0.2


class Log(NamedTuple):
    """`arms` holds places in `names`. A policy's own arms come first there, in its order."""

    names: list[Label]
    arms: NDArray[np.intp]
    rewards: Floats


def _repeats(values: NDArray[np.intp]) -> bool:
    """Say whether a value follows itself far more often than it would in a random order."""
    usual = min(float(((np.bincount(values) / values.size) ** 2).sum()), 1.0)
    found = float((values[1:] == values[:-1]).mean())
    return found - usual > _CLUMPED * (1 - usual) and values.size * kl(found, usual) > _SURPRISE


def doubts(log: Log, thinned: bool) -> list[str]:
    """Return a warning for each sign that replay would be biased."""
    size, arms, found = log.arms.size, len(log.names), []
    if size < 2:
        return []
    changes = np.diff(log.rewards)
    rises, falls = int((changes > 0).sum()), int((changes < 0).sum())
    sorted_rewards = not (rises and falls) and _repeats((log.rewards > log.rewards.mean()) * 1)
    if _repeats(log.arms) or sorted_rewards:
        found.append(
            "the log's order is not random: it seems to be sorted by "
            f"{'reward' if sorted_rewards else 'arm'}, which can put the estimate far off. Give "
            "the rows in the order that they were made, or shuffle them"
        )
    shares = np.bincount(log.arms, minlength=arms) / size
    if size * np.max(kl(shares, 1 / arms)) > _SURPRISE + math.log(arms):
        found.append(
            f"the log is not uniformly random{' even after thinning' if thinned else ''}: its arms "
            f"have from {shares.min():.3g} to {shares.max():.3g} of the rows. "
            f"{'Check the' if thinned else 'Give their'} propensities"
        )
    return found
