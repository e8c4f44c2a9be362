"""An experiment's report, where drift, late rewards or lost pulls break a premise."""

import json
import math
import pickle

import numpy as np
import pytest

import klucb
from tests.catalogue import POLICIES


def fed(stretches, arms=2, **options):
    """An experiment whose stretches had these sums and counts."""
    experiment = klucb.Experiment(klucb.KLUCB(arms, **options))
    for sums, counts in stretches:
        experiment.assign(0)
        experiment.policy.add_counts(sums, counts)
    return experiment


# The arms are equal in each, but the second has most of the later and richer one.
RAMP = [([720, 80], [36_000, 4000]), ([200, 1800], [4000, 36_000])]


def test_drift_is_no_winner():
    report = fed(RAMP).report()
    assert (report.best, report.better, report.beaten) == (None, [], [])
    assert "No verdict: drift could explain" in str(report)
    assert fed([np.sum(RAMP, axis=0)]).report().best == 1


def test_the_guard_is_mantel_and_haenszels():
    stretches = [([720, 60], [36_000, 4000]), ([200, 1900], [4000, 36_000])]
    weight = excess = variance = 0
    for (s, r), (n, m) in stretches:
        total, mean = n + m, (s + r) / (n + m)
        weight += n * m / total
        excess += r - m * mean
        variance += n * m * mean * (1 - mean) / (total - 1)
    z = math.sqrt(2 * math.log(1 / (0.95 * 0.05)) + math.log(1 + weight / 20))
    expected = (excess - z * math.sqrt(variance)) / weight
    assert fed(stretches).report().difference_lower[1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "family",
    [
        klucb.Poisson(),
        klucb.Exponential(),
        klucb.Gaussian(sigma=0.2),
        klucb.Binomial(trials=3),
        klucb.Bounded(low=-1, high=1),
    ],
    ids=repr,
)
def test_in_every_family_only_a_true_winner_is_named(family):
    better = [([720, 240], [36_000, 4000]), ([200, 4000], [4000, 36_000])]
    for stretches, best in ((RAMP, None), (better, 1)):
        experiment = fed(np.multiply(stretches, 10), family=family)
        assert experiment.report().best == best
        experiment.assign(100)
        assert experiment.report().best == best


def test_huge_rewards_do_not_overflow():
    family = klucb.Bounded(low=0, high=1e250)
    experiment = fed([([1e251, 9e251], [100, 100])] * 3, family=family)
    twin = klucb.from_dict(json.loads(json.dumps(klucb.to_dict(experiment), allow_nan=False)))
    assert twin.report().best == 1


def test_an_arm_that_joins_after_a_rise_meets_only_later_rewards():
    experiment = fed([([800, 800], [20_000, 20_000])])
    experiment.policy.add_arm(2)
    experiment.assign(0)
    experiment.policy.add_counts([160, 160, 480], [2000, 2000, 6000])
    assert (experiment.report().best, experiment.report().beaten) == (None, [])


@pytest.mark.parametrize("size", [3, 40])
def test_the_arms_that_stay_keep_their_tallies(size):
    sums = np.array([100] * (size - 1) + [130])
    experiment = fed([(sums, [1000] * size)] * 3, size)
    experiment.remove_arm(1)
    twin = klucb.from_dict(klucb.to_dict(experiment))
    for each in (experiment, twin) * 9:
        each.assign(0)
        each.policy.add_counts(np.delete(sums, 1), [1000] * (size - 1))
    assert experiment.report().best == size - 1
    assert klucb.to_dict(experiment) == klucb.to_dict(twin)


def test_an_arm_that_returns_starts_afresh():
    experiment = fed([([100, 900], [1000, 1000]), ([0, 0], [0, 0])])
    experiment.remove_arm(1)
    experiment.add_arm(1)
    experiment.assign(0)
    experiment.policy.add_counts([0, 900], [0, 1000])
    assert "drift" in experiment.report().withheld  # it has not met the other arm


def test_many_arms_take_memory_in_proportion_and_a_late_leader_can_win():
    size, sizes = 300, []
    experiment = fed([], size)
    for stretch in range(30):
        sums = np.full(size, 20)
        sums[stretch if stretch < 10 else 299] = 30 + 5 * min(stretch, 10)
        experiment.assign(0)
        experiment.policy.add_counts(sums, [100] * size)
        sizes.append(len(klucb.to_dict(experiment).get("stretches", {}).get("tallies", [])))
    assert max(sizes) == sizes[-1] == 2 * 4 * size * 3
    assert experiment.report().best == 299


def test_a_batch_may_be_recorded_in_any_order(rng):
    experiment = klucb.Experiment(klucb.TrackAndStop(2, seed=0))
    arms = np.sort(experiment.assign(10_000))
    for arm, reward in zip(arms.tolist(), rng.random(10_000) < 0.04 + 0.04 * arms, strict=True):
        experiment.record(arm, reward)
    assert experiment.report().best == 1


def test_what_is_saved_keeps_the_guard():
    experiment = fed(RAMP)
    for twin in (
        klucb.from_dict(klucb.to_dict(experiment)),
        pickle.loads(pickle.dumps(experiment)),
    ):
        assert twin.report().to_dict() == experiment.report().to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"anchors": [0, 2]}, "anchors"), ({"tallies": [0]}, "tallies"), ({"due": -1}, "due")],
)
def test_damaged_stretches_are_refused(change, message):
    state = klucb.to_dict(fed(RAMP))
    state["stretches"] |= change
    with pytest.raises(ValueError, match=message):
        klucb.from_dict(state)


def test_pending_pulls_that_may_be_failures_hold_up_a_verdict():
    experiment = fed([([250, 500], [5000, 5000])], ties="first")
    state = klucb.to_dict(experiment) | {"pending": [[1, 5000]]}
    report = (experiment := klucb.from_dict(state)).report()
    assert (report.best, report.beaten) == (None, [])
    assert report.lower[1] < 0.05
    assert "No verdict: late or pending rewards could explain" in str(report)
    experiment.cancel(1, 5000)
    assert (experiment.report().best, experiment.report().withheld) == (1, None)


def test_an_added_arms_pending_pulls_may_be_successes():
    experiment = fed([([2500], [50_000])], 1)
    experiment.add_arm(1)
    arms = experiment.assign(5000)
    experiment.record_many([0] * 2375 + [1] * 2375, np.arange(4750) < 125)
    assert arms.count(1) == 2500
    assert "pending" in experiment.report().withheld


@pytest.mark.parametrize("name", ["GLRKLUCB", "DiscountedKLUCB", "SlidingWindowKLUCB"])
def test_a_policy_that_forgets_gives_no_verdict(name):
    policy = POLICIES[name](2)
    policy.update_many([0, 1] * 500, [1, 0] * 500)
    report = klucb.Experiment(policy).report()
    assert (report.best, report.beaten, report.difference_upper[1]) == (None, [], 1)
    assert "No verdict: a policy that forgets" in str(report)


def test_a_search_that_stopped_goes_on_until_the_report_agrees():
    experiment = klucb.Experiment(klucb.TrackAndStop(2, seed=0))
    for sums, counts in RAMP:
        experiment.assign(0)
        experiment.policy.add_counts(sums, counts)
    assert experiment.policy.done
    arms = experiment.assign(20_000)
    assert set(arms) == {0, 1}
    assert klucb.from_dict(klucb.to_dict(experiment)).assign(9) == experiment.assign(9)
    experiment.record_many(arms, arms)
    assert (experiment.report().best, set(experiment.assign(50))) == (1, {1})


@pytest.mark.parametrize("name", ["KLUCBPlus", "IMED", "Thompson", "TrackAndStop"])
@pytest.mark.parametrize(("lost", "reported"), [(1, 0), (250, 0), (250, 1)])
def test_an_arm_whose_pulls_were_lost_is_tried_again(name, lost, reported, rng):
    policy = POLICIES[name](2, seed=0)
    policy.update_many([0] * 50 + [1] * reported, [1] * 5 + [0] * (45 + reported))
    experiment = klucb.from_dict(klucb.to_dict(klucb.Experiment(policy)) | {"pending": [[1, lost]]})
    for chance in rng.random(5000):
        (arm,) = experiment.assign()
        experiment.record(arm, chance < [0.1, 0.4][arm])
    assert experiment.policy.counts[1] > 2500


def test_an_arm_that_never_reports_gets_few_pulls():
    experiment = klucb.Experiment(klucb.KLUCB(2, seed=0))
    for _ in range(10_000):
        if experiment.assign() == [0]:
            experiment.record(0, 0)
    assert 50 < experiment.pending[1] <= 101
