"""What a live test costs for each visitor, and for each look."""

import hashlib
from typing import Any

import numpy as np

import klucb
from benchmarks.cases import Work, add
from tests.regions import TEN_ARMS

KEYS = [f"visitor-{number}" for number in range(10_000)]


def keys(tools: Any, ours: bool) -> Work:
    """Giving visitors one of ten arms, or only hashing their keys."""
    split = klucb.SplitTest(10).split()
    if ours:
        return lambda: [split.arm(key) for key in KEYS], len(KEYS)
    return lambda: [hashlib.sha256(key.encode()).digest() for key in KEYS], len(KEYS)


def looking(tools: Any, periods: int) -> Work:
    """New totals for the latest period of an adaptive test, and then a report."""
    test, rng = klucb.SplitTest(10, shares="adaptive"), np.random.default_rng(0)
    for _ in range(periods):
        split = test.split()
        counts = rng.multinomial(1000, list(split.shares.values()))
        test.observe(split, rng.binomial(counts, TEN_ARMS), counts)

    def work() -> None:
        test.observe(split, rng.binomial(counts, TEN_ARMS), counts, replace=True)
        test.report()

    return work, 1


def recalling(tools: Any, periods: int) -> Work:
    """`history`, for each period of an adaptive test."""
    test, rng = klucb.SplitTest(3, shares="adaptive"), np.random.default_rng(0)
    for _ in range(periods):
        split = test.split()
        counts = rng.multinomial(1000, list(split.shares.values()))
        test.observe(split, rng.binomial(counts, 0.1), counts)
    return test.history, periods


def one_at_a_time(tools: Any) -> Work:
    """`assign(1)` on ten arms, with pulls of all of them pending."""
    policy = klucb.KLUCB(10, seed=0)
    policy.add_counts(np.multiply(TEN_ARMS, 100), [100] * 10)

    def work() -> None:
        experiment = klucb.Experiment(policy)
        for _ in range(2000):
            experiment.assign(1)

    return work, 2000


add("split.arm", keys, True)
add("SHA-256", keys, False)
add("report, 1,000 periods", looking, 1000)
add("report, 100 periods", looking, 100)
add("history, 1,000 periods", recalling, 1000)
add("history, 100 periods", recalling, 100)
add("assign one", one_at_a_time)
