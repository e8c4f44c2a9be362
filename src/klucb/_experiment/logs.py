"""A log of pulls, and the refusal of one on which replay would be biased.

A log is honest if each row's arm was drawn afresh, and every arm's chance was at least the rate to
which the log is thinned, or that rate is a `min_propensity`. Its rewards may be rare, and may
drift. Each check below fails on an honest log with a chance of at most exp(-_SURPRISE) on each of
its sides. A log meets at most five sides, so the chance of any failure is under 6e-7.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._core.ufuncs import kl

_SURPRISE = 16
# Real logs repeat an arm a little more often than chance would. Sorted ones nearly always do.
_CLUMPED = 0.2
# The odds of one reward against another may change by this factor within an honest log.
_DRIFT = 100

_RESTORE = "give the rows in the order that they were made, or shuffle them"


class Log(NamedTuple):
    """`arms` holds places in `names`. A policy's own arms come first there, in its order."""

    names: list[Label]
    arms: NDArray[np.intp]
    rewards: Floats


def _excess(hits: int, rows: int, rate: float) -> float:
    """Return Chernoff's exponent for so many hits, if no row's chance of one exceeds the rate.

    Name any arm before a row is drawn. The chance that the row has that arm, and that thinning
    keeps it, is at most the rate to which the log is thinned, whatever the logger does.
    """
    return rows * float(kl(max(hits / rows, rate), rate))


def check_uniform(log: Log, advice: str) -> None:
    """Refuse a log whose arms have unequal shares."""
    size, arms = log.arms.size, len(log.names)
    if not size:
        return
    shares = np.bincount(log.arms, minlength=arms) / size
    if size * np.max(kl(shares, 1 / arms)) > _SURPRISE + math.log(arms):
        raise ValueError(
            f"arms must be uniformly random, got from {shares.min():.3g} to {shares.max():.3g} of "
            f"the rows for each{advice}"
        )


def check_not_over(log: Log, rows: int, rate: float) -> None:
    """Refuse a log, thinned from so many rows, in which an arm is commoner than the rate allows."""
    counts = np.bincount(log.arms, minlength=1)
    if rows and _excess(int(counts.max()), rows, rate) > _SURPRISE + math.log(len(log.names)):
        raise ValueError(
            "propensities must be each row's chance of its arm, got ones that are too low for "
            f"{log.names[counts.argmax()]!r}: thinning left it {counts.max()} rows, where it "
            f"should leave at most about {rows * rate:.0f}"
        )


def check_arm_order(arms: NDArray[np.intp], kept: NDArray[np.bool_], rate: float) -> None:
    """Refuse a log whose kept rows have the arm of the row before far too often."""
    rows, kept = arms.size - 1, kept[1:]
    repeats, usual = int(((arms[1:] == arms[:-1]) & kept).sum()), rows * rate
    clumped = repeats - usual > _CLUMPED * (kept.sum() - usual)
    if rows > 0 and clumped and _excess(repeats, rows, rate) > _SURPRISE:
        raise ValueError(
            f"arms must be in a random order, got a log that seems sorted by arm, with {repeats} "
            f"repeats where chance gives about {usual:.0f}: {_RESTORE}"
        )


def check_reward_order(rewards: Floats) -> None:
    """Refuse rewards that only rise or only fall, unless drift could explain that.

    Cut them in two. Swapping j rewards of one part with j of the other makes the order at most
    _DRIFT^j times less likely, and there are C(first, j) C(second, j) ways to do so. The sorted
    order's chance is at most the inverse of their total weight.
    """
    changes = np.diff(rewards)
    if (changes > 0).any() == (changes < 0).any():
        return
    cuts = np.flatnonzero(changes) + 1
    first = int(cuts[np.abs(cuts - rewards.size / 2).argmin()])
    second = rewards.size - first
    done = np.arange(min(first, second), dtype=float)
    log_weights = np.cumsum(np.log((first - done) * (second - done) / (done + 1) ** 2 / _DRIFT))
    if log_weights.max() > _SURPRISE:
        raise ValueError(
            "rewards must be in the order that they were paid, got a log that is sorted by reward, "
            f"from {float(rewards[0])!r} to {float(rewards[-1])!r}: {_RESTORE}"
        )
