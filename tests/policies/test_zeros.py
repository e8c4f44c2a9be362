"""An exponential or gamma arm that has paid only zeros is tried again, about 2 log t times."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import reference

FAMILY = klucb.Exponential()


class Logarithmic(klucb.ThresholdPolicy):
    def threshold(self, t, counts):
        return np.log(t)


KINDS = {
    "KLUCB": klucb.KLUCB,
    "KLUCBPlus": klucb.KLUCBPlus,
    "alpha": partial(klucb.KLUCB, alpha=2, c=1),
    "KLUCBPlusPlus": partial(klucb.KLUCBPlusPlus, horizon=3000),
    "IMED": klucb.IMED,
    "DMED": klucb.DMED,
    "Thompson": klucb.Thompson,
    "prior": partial(klucb.Thompson, prior=(0, 1e-9)),
    "discounted": partial(klucb.DiscountedKLUCB, discount=0.9999),
    "window": partial(klucb.SlidingWindowKLUCB, window=5000),
    "GLR": partial(klucb.GLRKLUCB, horizon=3000, exploration=0),
    "threshold": Logarithmic,
}
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@every_kind
@pytest.mark.parametrize("family", [FAMILY, klucb.Gamma(shape=3)], ids=repr)
@pytest.mark.parametrize("batch", [1, 10])
def test_a_first_zero_is_forgiven_and_endless_zeros_are_not(kind, family, batch):
    table = klucb.RewardTable([[0] + [9] * 2999, [1] * 3000, [0] * 3000])
    policy = kind(3, family=family)
    player = policy if batch == 1 else klucb.Experiment(policy)
    pulls = klucb.simulate(player, table, 3000, runs=3, seed=0, batch=batch).pulls
    assert pulls[:, 0].min() > 2800
    assert 3 <= pulls[:, 2].min() <= pulls[:, 2].max() <= 2 * math.log(3000) + batch + 5


@every_kind
def test_replay_tries_the_arm_again(kind):
    rewards = [0, 1] + [9, 1, 8, 1] * 500
    assert klucb.replay(kind(2, family=FAMILY, seed=0), [0, 1] * 1001, rewards).estimate > 8


@pytest.mark.parametrize("name", ["KLUCB", "KLUCBPlus", "alpha", "KLUCBPlusPlus", "IMED", "DMED"])
@pytest.mark.parametrize("arms", [2, 4, 20])
def test_leaps_agree_with_a_loop_over_every_index(name, arms, rng):
    for scale in (0.15, 0.5, 3):
        table = np.floor(rng.exponential(scale * rng.random((arms, 1)), (arms, 1500)))
        policy = KINDS[name](arms, family=FAMILY, ties="first")
        result = klucb.simulate(policy, klucb.RewardTable(table), 1500, runs=1)
        for _ in range(1500):
            arm = policy.select()
            if name != "DMED":
                assert arm == (policy._sign * policy.indices()).argmax()
            policy.update(arm, table[arm, int(policy.counts[arm])])
        assert_array_equal(result.pulls[0], policy.counts)


@pytest.mark.parametrize("alpha", [0, 1])
def test_the_rule_is_that_of_the_plain_loop(alpha, rng):
    table = np.floor(rng.exponential([[0.2], [0.5], [0.6], [0]], (4, 2000)))
    policy = klucb.KLUCB(4, alpha=alpha, family=FAMILY, ties="first")
    expected = reference.play(reference.KLUCB(4, alpha, family=FAMILY), table, 2000)
    assert reference.play(policy, table, 2000) == expected


def test_a_long_run_leaps_past_an_arm_of_zeros():
    problem = klucb.Arms([0, 1], family=FAMILY)
    result = klucb.simulate(klucb.KLUCB(2, family=FAMILY), problem, 1e10, runs=2, seed=0)
    assert result.pulls[:, 0].tolist() == [math.ceil(2 * math.log(1e10))] * 2


@pytest.mark.parametrize("shape", [(5,), (300,), (700, 2), (90, 7)])
@pytest.mark.parametrize("alpha", [0, 1])
def test_index_and_select(shape, alpha, rng):
    counts = rng.integers(1, 60, shape)
    sums = counts * rng.random(shape) * (rng.random(shape) < 0.6)
    due = counts <= 2 * np.log(5000 / counts**alpha)
    level = np.log(5000 / counts**alpha) / counts
    expected = np.where(
        (sums == 0) & due, np.inf, klucb.upper_bound(sums / counts, level, family=FAMILY)
    )
    options = {"t": 5000, "alpha": alpha, "family": FAMILY}
    assert_allclose(klucb.index(sums, counts, **options), expected, rtol=1e-13)
    assert_allclose(klucb.index(sums, counts, dtype="float32", **options), expected, rtol=1e-6)
    assert_array_equal(klucb.select(sums, counts, **options), expected.argmax(axis=-1))


def test_a_few_zeros_are_no_change_but_many_are():
    policy = klucb.GLRKLUCB(1, horizon=1000, family=FAMILY)
    policy.update_many([0] * 200, [0, 2, 1, 0, 0, 3, 1, 1] * 25)
    assert policy.changes == []
    policy.update_many([0] * 40, [0] * 40)
    assert len(policy.changes) == 1
