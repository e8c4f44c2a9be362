import math

import mpmath
import numpy as np
import pytest

import klucb
from tests import oracles, regions


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_the_documented_threshold(family):
    lower, upper = klucb.confidence_sequence([30, 0, 1], [100, 0, 4], 0.01, family=family)
    if math.isfinite(oracles.limits(family)[1]):
        growth = math.sqrt(100 * getattr(family, "trials", 1) + 1)
    else:
        growth = 100 * 101
    level = math.log(2 * 3 * growth / 0.01) / 100
    expected = [float(oracles.bound(0.3, level, up, family)) for up in (False, True)]
    assert [lower[0], upper[0]] == pytest.approx(expected, rel=1e-13)
    assert (lower[1], upper[1]) == oracles.limits(family)


@pytest.mark.slow
def test_intervals_hold_at_all_times_at_once(rng):
    sums, counts = np.cumsum(rng.random((2000, 2000, 1)) < 0.3, axis=1), np.arange(1, 2001)[:, None]
    lower, upper = klucb.confidence_sequence(sums, counts, 0.2)
    # Not 0 either: intervals that never missed would be needlessly wide.
    assert 0.02 < ((lower > 0.3) | (upper < 0.3)).any(axis=1).mean() <= 0.2


@pytest.mark.parametrize(
    ("rates", "rightly"), [([0.3, 0.3], 0), ([0.3, 0.3, 0.25], 0), ([0.2, 0.4, 0.15], 0.9)]
)
@pytest.mark.slow
def test_wrong_verdicts_stay_within_delta(rates, rightly, rng):
    rates, verdicts = np.array(rates), []
    for _ in range(700):
        experiment, best = klucb.Experiment(klucb.KLLUCB(rates.size, seed=rng)), None
        while best is None and experiment.policy.t < 1500:
            arms = experiment.assign(125)
            experiment.record_many(arms, rng.random(125) < rates[arms])
            best = experiment.report(0.1).best
        verdicts.append(best)
    right = verdicts.count(1) if rightly else 0
    assert 700 - verdicts.count(None) - right <= 0.1 * 700
    assert right >= rightly * 700


def test_the_report_reads_well():
    policy = klucb.KLUCB(["old", "new\nline"])
    policy.add_counts([100, 300], [1000, 1000])
    experiment = klucb.Experiment(policy)
    header, old, _, verdict = str(experiment.report()).splitlines()
    assert header.split()[:6] == ["arm", "count", "pending", "mean", "lower", "upper"]
    assert old.split()[:4] == ["old", "1000", "0", "0.1"]
    assert verdict == r"new\nline is the best at 95% confidence."
    experiment.add_arm("third")
    *_, verdict, advice = str(experiment.report(0.01)).splitlines()
    assert verdict == "No arm is the best yet at 99% confidence."
    assert 'SplitTest(shares="adaptive"), or a policy that stops' in advice
    assert klucb.Experiment(klucb.TrackAndStop(2)).report().advice is None


def test_removing_an_arm_does_not_narrow_the_others():
    policy = klucb.KLUCB(3)
    policy.add_counts([1, 2, 3], [9, 9, 9])
    experiment = klucb.Experiment(policy)
    before = experiment.report().upper.tolist()
    experiment.remove_arm(2)
    assert experiment.report().upper.tolist() == before[:2]


def test_impossible_totals_are_refused():
    with pytest.raises(ValueError, match="sums=5.0 with counts=4.0"):
        klucb.confidence_sequence([5], [4], 0.1)


@pytest.mark.parametrize("family", [klucb.Exponential(), klucb.Gamma(shape=2)], ids=repr)
def test_a_duration_of_zero_is_no_certainty(family):
    policy = klucb.KLLUCB(["a", "b"], delta=0.5, family=family)
    policy.update_many(["a", "b"], [0, 3])
    report = klucb.Experiment(policy).report(0.5)
    assert (report.lower[0], report.upper[0], report.best, policy.done) == (0, np.inf, None, False)
    assert klucb.upper_bound(0, 5, family=family) == 0


@pytest.mark.parametrize("pulls", [0, 1000])
def test_one_arm_gets_no_verdict(pulls):
    policy = klucb.KLUCB(1)
    policy.add_counts([pulls / 2], [pulls])
    assert klucb.Experiment(policy).report().best is None


def report_of(sums, counts, delta=0.05, family=None):
    policy = klucb.KLUCB(len(sums), family=family)
    policy.add_counts(sums, counts)
    return klucb.Experiment(policy).report(delta)


def least_loss(sums, counts, gap):
    """The least N d + N d over the means whose second exceeds the first by `gap`."""

    def loss(mean):
        pairs = zip(sums, counts, (mean, min(mean + gap, 1)), strict=True)
        return sum(n * oracles.kl(mpmath.mpf(s) / n, x) for s, n, x in pairs)

    low, high = max(0, -gap), min(1, 1 - gap)
    for _ in range(100):
        first, second = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, second) if loss(first) < loss(second) else (first, high)
    return loss((low + high) / 2)


@pytest.mark.parametrize(
    ("sums", "counts"),
    [([96, 171], [2400, 2350]), ([0, 3], [50, 9]), ([0, 0], [7, 1e6]), ([3e8, 4.5], [1e9, 20])],
)
def test_a_difference_ends_where_the_pairwise_test_does(sums, counts):
    report = report_of([*sums, 0], [*counts, 0])
    budget = float(math.log(2 / (0.95 * 0.05)) + sum(map(oracles.toll, sums, counts)))
    for gap in (report.difference_lower[1], report.difference_upper[1]):
        assert float(least_loss(sums, counts, mpmath.mpf(gap))) == pytest.approx(budget, rel=1e-7)
    assert (report.difference_lower[0], report.difference_upper[0]) == (0, 0)
    assert (
        report.difference_lower[2]
        <= -report.means[0]
        < 1 - report.means[0]
        <= report.difference_upper[2]
    )


def test_the_verdict_comes_at_the_pairwise_threshold():
    sums, counts = [96, 171], [2400, 2350]
    delta = float(mpmath.exp(sum(map(oracles.toll, sums, counts)) - least_loss(sums, counts, 0)))
    delta /= 0.95  # the rest is kept for arms that are added
    assert [report_of(sums, counts, delta * x).best for x in (1 + 1e-9, 1 - 1e-9)] == [1, None]
    assert delta < 0.05


def test_differences_scale_with_the_family():
    plain = report_of([30, 80], [400, 600])
    trials = report_of([30, 80], [100, 150], family=klucb.Binomial(trials=4))
    np.testing.assert_allclose(trials.difference_lower, 4 * plain.difference_lower)
    counted = report_of([300, 800], [100, 100], family=klucb.Poisson())
    assert counted.difference_lower[1] == counted.lower[1] - counted.upper[0] > 0
