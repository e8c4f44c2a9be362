"""Measure how soon a split test decides, and how often it errs, for docs/verdicts.md.

Run it as `python -m scripts.verdicts [tests]`. The test suite runs each case fewer times.
If GrowthBook's gbstats 0.8 can be imported, its sequential test is measured too, for docs/why.md.
"""

import importlib.util
import math
import sys
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

import klucb

DELTA = 0.05
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 200) for i in range(200)])
_SPEND = np.minimum(50 * np.exp(0.8 * _QUANTILES - 0.32), 500)


class Law(NamedTuple):
    """An arm's rewards, and their chances."""

    values: Any
    chances: Any

    def moment(self, power: int) -> float:
        """Return the mean of a power of the reward."""
        return float(self.values**power @ self.chances)


def coin(rate: float) -> Law:
    """Conversions."""
    return Law(np.array([0.0, 1.0]), np.array([1 - rate, rate]))


def ratings(shift: float) -> Law:
    """Stars with a mean of 3.5 + shift, and a deviation near 1."""
    moved = shift * np.array([0, -1, 0, 1, 0]) / 2
    return Law(np.arange(1.0, 6), np.array([0.03, 0.125, 0.32, 0.365, 0.16]) + moved)


def scores(mean: float) -> Law:
    """Normal scores with a deviation of 0.1."""
    return Law(mean + 0.1 * _QUANTILES, np.full(200, 1 / 200))


def revenue(factor: float, rate: float = 0.04) -> Law:
    """A few spend about 50, capped at 500."""
    return Law(
        np.append(0, np.minimum(factor * _SPEND, 500)), np.append(1 - rate, [rate / 200] * 200)
    )


def drawn(split: Any, laws: list[Law], visitors: int, rng: np.random.Generator) -> Any:
    """Return a period's sums, counts and squares."""
    counts = rng.multinomial(visitors, list(split.shares.values()))
    tallies = [(rng.multinomial(n, x.chances), x.values) for n, x in zip(counts, laws, strict=True)]
    return [n @ x for n, x in tallies], counts, [n @ x**2 for n, x in tallies]


# The two arms, their range, any margin, and the target for the median over a z-test's plan.
SPEEDS: dict[str, tuple[Law, Law, tuple[float, float], float | None, float]] = {
    "4% against 5%": (coin(0.04), coin(0.05), (0, 1), None, 1.3),
    "10% against 12%": (coin(0.1), coin(0.12), (0, 1), None, 1.3),
    "10% against 10.05%": (coin(0.1), coin(0.1005), (0, 1), None, 2),
    "ratings": (ratings(0), ratings(0.05), (1, 5), None, 2),
    "capped revenue": (revenue(1), revenue(1.1), (0, 500), None, 2),
    "equal arms within a margin": (coin(0.04), coin(0.04), (0, 1), 0.004, 2),
    "scores": (scores(0.7), scores(0.71), (0, 1), None, 2.5),
}


def growthbook_interval(totals: Any) -> list[float]:
    """Return its sequential interval for the difference, with the default tuning."""
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import SampleMeanStatistic

    arms = [SampleMeanStatistic(n=int(n), sum=s, sum_squares=q) for s, n, q in totals.T]
    settings = SequentialConfig(alpha=DELTA, difference_type="absolute")
    return SequentialTwoSidedTTest(*arms, settings).confidence_interval


def visitors_over_plan(
    case: str, tests: int, rng: np.random.Generator, looks: int = 25, ours: bool = True
) -> Any:
    """Return each test's length, in plans of a z-test with 80% power; inf if it is over 3."""
    *laws, (low, high), margin, _ = SPEEDS[case]
    gap = margin or laws[1].moment(1) - laws[0].moment(1)
    z = NormalDist().inv_cdf(1 - DELTA / 2) + NormalDist().inv_cdf(0.8)
    planned = 2 * sum(law.moment(2) - law.moment(1) ** 2 for law in laws) * (z / gap) ** 2
    lengths = np.full(tests, math.inf)
    for run, own in enumerate(rng.spawn(tests)):  # so that no test depends on when another ended
        test, totals = klucb.SplitTest(2, family=klucb.Bounded(low=low, high=high)), 0
        for look in range(1, 3 * looks + 1):
            sums, counts, squares = drawn(split := test.split(), laws, int(planned / looks), own)
            if ours:
                test.observe(split, sums, counts, squares=squares)
                report = test.report(DELTA, margin=margin)
                done = report.equivalent if margin else report.best == 1
            else:
                least, most = growthbook_interval(
                    totals := totals + np.array([sums, counts, squares])
                )
                done = max(-least, most) < margin if margin else least > 0
            if done:
                lengths[run] = look / looks
                break
    return lengths


class Drift(NamedTuple):
    """The arms in each of 28 periods, and how the test is run."""

    laws: Callable[[int], list[Law]]
    shares: Callable[[int], Any] = lambda period: None
    high: float = 1
    late: int = 0  # the most periods by which totals lag
    margin: float | None = None  # the true difference, if it is fixed and not 0


def _jump(period: int) -> float:
    return 0.04 if period < 9 else 0.08


def _adaptive(period: int) -> str:
    return "adaptive"


def _ramp(period: int) -> list[float]:
    return [0.9 - 0.8 * period / 27, 0.1 + 0.8 * period / 27]


DRIFTS = {
    "a jump, adaptive shares": Drift(lambda t: [coin(_jump(t))] * 2, _adaptive),
    "the same on five arms": Drift(lambda t: [coin(_jump(t))] * 5, _adaptive),
    "a ramp of rates and shares": Drift(lambda t: [coin(0.03 + t / 900)] * 2, _ramp),
    "an effect that turns, on that ramp": Drift(lambda t: [coin(0.1), coin(0.13 - t / 450)], _ramp),
    "late data, adaptive shares": Drift(lambda t: [coin(_jump(t))] * 2, _adaptive, late=4),
    "revenue on a 90/10 split": Drift(
        lambda t: [revenue(1, _jump(t))] * 2, lambda t: [0.9, 0.1], 500
    ),
    "a difference at the margin": Drift(
        lambda t: [coin(_jump(t)), coin(_jump(t) + 0.01)], _adaptive, margin=0.01
    ),
    "a rest and a new arm": Drift(
        lambda t: [coin(_jump(t))] * (3 + (t > 13)), lambda t: [0.5, 0, 0.5] if t == 7 else None
    ),
}
ERRORS = "verdict", "beaten", "equivalent", "difference", "lift", "mismatch"


def errors(case: str, rng: np.random.Generator) -> Any:
    """Play one test, looking after each period, and mark the kinds of error that it ever made."""
    drift, waiting, made = DRIFTS[case], [], np.zeros(len(ERRORS), bool)
    test = klucb.SplitTest(len(drift.laws(0)), family=klucb.Bounded(low=0, high=drift.high))
    seen = []  # the first two arms' means, in the periods that have been observed
    for period in range(28):
        if len(laws := drift.laws(period)) > len(test.arms):
            test.add_arm(len(test.arms))
        split = test.split(drift.shares(period))
        arrival = period + rng.integers(drift.late + 1)
        waiting.append((arrival, split, laws, drawn(split, laws, 3000, rng)))
        for _, split, laws, (sums, counts, squares) in (x for x in waiting if x[0] == period):
            test.observe(split, sums, counts, squares=squares)
            seen.append([law.moment(1) for law in laws[:2]])
        if not seen:
            continue
        (base, other), report = np.mean(seen, axis=0), test.report(DELTA, margin=drift.margin)
        gap = other - base  # of every arm from the control
        made |= [
            report.best is not None and not (gap > 0 if report.best else gap < 0),
            any(not (gap < 0 if arm else gap > 0) for arm in report.beaten),
            bool(report.equivalent),
            ((report.difference_lower[1:] > gap) | (report.difference_upper[1:] < gap)).any(),
            ((report.lift_lower[1:] > gap / base) | (report.lift_upper[1:] < gap / base)).any(),
            report.mismatch is not None,
        ]
    return made


if __name__ == "__main__":
    count, generator = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(0)
    for name, (*_, target) in SPEEDS.items():
        median = np.median(visitors_over_plan(name, count, generator))
        print(f"{name}: {median:.2f} plans, target {target}{' MISSED' * int(median > target)}")
        if importlib.util.find_spec("gbstats"):
            theirs = visitors_over_plan(name, count, np.random.default_rng(1), ours=False)
            print(f"    GrowthBook: {np.median(theirs):.2f}")
    for name in DRIFTS:
        rates = np.mean([errors(name, generator) for _ in range(count)], axis=0)
        print(
            f"{name}:", ", ".join(f"{x} {rate:.1%}" for x, rate in zip(ERRORS, rates, strict=True))
        )
