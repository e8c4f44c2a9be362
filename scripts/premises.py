"""Measure false claims on equal arms where a proof's premise is broken, for docs/verdicts.md.

Run it as `python -m scripts.premises [tests]`. The test suite runs each case fewer times.
"""

import collections
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import klucb

DELTA, PERIODS, VISITORS, BATCHES = 0.05, 28, 3000, 120
Reports = Iterator[klucb.Report]
Rate = Callable[[float], float]  # every arm's, given the share of the test that has passed

RATES: dict[str, Rate] = {
    "jump": lambda x: 0.04 if x < 1 / 6 else 0.08,
    "ramp": lambda x: 0.02 + 0.08 * x,
    "cycle": lambda x: 0.06 - 0.04 * math.cos(8 * math.pi * x),
}
POLICIES: dict[str, Callable[..., Any]] = {
    "KLUCB": klucb.KLUCB,
    "KLUCBPlus": klucb.KLUCBPlus,
    "KLUCBPlusPlus": partial(klucb.KLUCBPlusPlus, horizon=60_000),
    "UCB": klucb.UCB,
    "EmpiricalKLUCB": klucb.EmpiricalKLUCB,
    "IMED": klucb.IMED,
    "DMED": klucb.DMED,
    "Thompson": klucb.Thompson,
    "KLLUCB": klucb.KLLUCB,
    "TrackAndStop": klucb.TrackAndStop,
}


def losing(loss: float, rate: Rate, start: float, rng: np.random.Generator) -> Reports:
    """A split test whose second arm loses visitors at random, from some point on."""
    test = klucb.SplitTest(2)
    for x in np.arange(PERIODS) / PERIODS:
        counts = rng.binomial(rng.multinomial(VISITORS, [0.5, 0.5]), [1, 1 - loss * (x >= start)])
        test.observe(test.split(), rng.binomial(counts, rate(x)), counts)
        yield test.report(DELTA)


def challenged_split(rng: np.random.Generator) -> Reports:
    """A split test in which 25 challengers meet the control in turn, and then rest."""
    test = klucb.SplitTest(1)
    for challenger in range(1, 26):
        test.add_arm(challenger)
        for _ in range(4):
            split = test.split([0.5, *[0] * (challenger - 1), 0.5])
            counts = rng.multinomial(4 * VISITORS, list(split.shares.values()))
            test.observe(split, rng.binomial(counts, 0.04), counts)
            yield test.report(DELTA)


def drifting(
    make: Any, rate: Rate, rng: np.random.Generator, arms: int = 2, batch: int = 500
) -> Reports:
    """An experiment whose rates all move together."""
    experiment = klucb.Experiment(make(arms, seed=rng.integers(2**62)))
    for x in np.arange(BATCHES) / BATCHES:
        experiment.record_many(experiment.assign(batch), rng.random(batch) < rate(x))
        yield experiment.report(DELTA)


def joined(make: Any, every: int, rng: np.random.Generator) -> Reports:
    """After the rates jump, an arm is added. So many batches later, another takes its place."""
    experiment = klucb.Experiment(make(2, seed=rng.integers(2**62)))
    for batch in range(BATCHES):
        if batch >= 20 and (batch - 20) % every == 0:
            if batch > 20:
                experiment.remove_arm(experiment.arms[-1])
            experiment.add_arm(batch)
        rate = RATES["jump"](batch / BATCHES)
        experiment.record_many(experiment.assign(500), rng.random(500) < rate)
        yield experiment.report(DELTA)


def unevenly_late(make: Any, first: int, rate: Rate, rng: np.random.Generator) -> Reports:
    """One outcome is recorded at once, and the other 5,000 visitors later. An arm joins late."""
    experiment = klucb.Experiment(make(2, seed=rng.integers(2**62)))
    waiting: collections.deque[Any] = collections.deque()
    for batch in range(BATCHES):
        if batch == 90:
            experiment.add_arm(2)
        arms, soon = (
            np.array(experiment.assign(250)),
            (rng.random(250) < rate(batch / BATCHES)) == first,
        )
        experiment.record_many(arms[soon], np.full(soon.sum(), first))
        waiting.append(arms[~soon])
        if len(waiting) > 20:
            experiment.record_many(late := waiting.popleft(), np.full(late.size, 1 - first))
        yield experiment.report(DELTA)
    for late in waiting:
        experiment.record_many(late, np.full(late.size, 1 - first))
    yield experiment.report(DELTA)


# For each kind of breach, its variants.
CASES: dict[str, dict[str, Callable[..., Reports]]] = {
    "one arm loses visitors": {
        f"{loss:.0%} at {rate}": partial(losing, loss, lambda x, rate=rate: rate, 0)
        for loss in (0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
        for rate in (0.04, 0.5)
    },
    "it does so only after a jump": {
        f"{loss:.0%}": partial(losing, loss, lambda x: 0.1 if x < 0.5 else 0.6, 0.5)
        for loss in (0.03, 0.1)
    },
    "25 challengers in a split test": {"": challenged_split},
    **{
        f"a {shape}": {name: partial(drifting, make, rate) for name, make in POLICIES.items()}
        for shape, rate in RATES.items()
    },
    "a jump from 10% to 90%, in batches of five": {
        name: partial(drifting, POLICIES[name], lambda x: 0.1 if x < 0.1 else 0.9, batch=5)
        for name in ("KLUCBPlus", "Thompson")
    },
    "a jump on five or forty arms": {
        f"{arms} arms": partial(drifting, klucb.KLUCBPlus, RATES["jump"], arms=arms)
        for arms in (5, 40)
    },
    **{
        case: {x: partial(play, POLICIES[x]) for x in ("KLUCBPlus", "Thompson", "TrackAndStop")}
        for case, play in {
            "an arm is added after a jump": lambda make, rng: joined(make, BATCHES, rng),
            "25 challengers in an experiment": lambda make, rng: joined(make, 4, rng),
            "successes report first": lambda make, rng: unevenly_late(make, 1, lambda x: 0.05, rng),
            "that, and a jump": lambda make, rng: unevenly_late(make, 1, RATES["jump"], rng),
            "that, and a cycle": lambda make, rng: unevenly_late(make, 1, RATES["cycle"], rng),
            "failures report first": lambda make, rng: unevenly_late(make, 0, lambda x: 0.3, rng),
            "that, and a ramp": lambda make, rng: unevenly_late(make, 0, RATES["ramp"], rng),
        }.items()
    },
}


def ever_claims(reports: Reports) -> bool:
    """Say whether any report tells equal arms apart."""
    for report in reports:
        lower, upper = report.difference_lower, report.difference_upper
        if report.best is not None or report.beaten or (lower > 0).any() or (upper < 0).any():
            return True
    return False


if __name__ == "__main__":
    count, generator = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(0)
    for case, variants in CASES.items():
        rates = {
            name: np.mean([ever_claims(play(generator)) for _ in range(count)])
            for name, play in variants.items()
        }
        each = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
        print(f"{case}: at most {max(rates.values()):.1%} ({each})", flush=True)
