"""A policy that solves for few of its arms chooses as if it had solved for all."""

import numpy as np
import pytest

import klucb
from tests.regions import FAMILIES

KINDS = {
    "IMED": {},
    "DiscountedKLUCB": {"discount": 0.99},
    "SlidingWindowKLUCB": {"window": 150},
    "GLRKLUCB": {"horizon": 10**4, "restart": "local"},
}


def rewards_of(family, means, rng):
    """Quarters, so that arms tie, with some arms that pay only an end of the range."""
    low, high = np.clip(family.range, -1, 4)
    chances = np.where(means < 0.2, 0, np.where(means > 0.98, 1, means))
    return lambda arm: low + (high - low) * rng.binomial(4, chances[arm]) / 4


@pytest.mark.parametrize("arms", [3, 20, 300])
@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@pytest.mark.parametrize("kind", KINDS)
def test_the_choice_is_that_of_a_policy_which_has_solved_for_none_before(kind, family, arms, rng):
    policy = getattr(klucb, kind)(arms, family=family, seed=0, **KINDS[kind])
    reward = rewards_of(family, means := rng.random(arms), rng)
    for t in range(arms + 400):
        if checked := t >= arms and t % 11 == 0:
            twin = klucb.from_dict(klucb.to_dict(policy))
            scores = twin.indices() * (-1 if kind == "IMED" else 1)
        arm = policy.select()
        assert not checked or (scores[arm] == scores.max() and arm == twin.select(range(arms)))
        policy.update(arm, reward(arm if t < arms + 200 else means.size - 1 - arm))


def test_imed_follows_its_best_mean_up_and_down():
    """Its ceilings are drawn for one best mean, and some hold only until that falls."""
    family = klucb.NegativeBinomial(successes=2)
    for seed in range(40):
        policy, twin = (klucb.IMED(20, family=family, seed=seed) for _ in range(2))
        means = (rng := np.random.default_rng(seed)).random(20)
        for t in range(600):
            arm, scores = policy.select(), twin.indices()
            assert scores[arm] == scores.min()
            policy.update(arm, paid := (rng.random() < means[arm]) * (1 if t % 3 else 0.25))
            twin.update(arm, paid)


@pytest.mark.parametrize("family", FAMILIES[:5], ids=repr)
def test_dmed_lists_every_arm_that_is_due(family, rng):
    """Against the lists kept by hand, from IMED's values."""
    policy = klucb.DMED(40, family=family, ties="first")
    values, reward = klucb.IMED(40, family=family), rewards_of(family, rng.random(40), rng)
    current, following = list(range(40)), set()
    for _ in range(1500):
        arm = current.pop(0)
        assert policy.select() == arm
        policy.update(arm, paid := reward(arm))
        values.update(arm, paid)
        following |= set(np.flatnonzero(values.indices() <= np.log(values.t))) - set(current)
        if not current:
            current, following = sorted(following), set()


@pytest.mark.parametrize("kind", [klucb.IMED, klucb.DMED, klucb.Thompson])
def test_an_arm_that_never_fails_is_played_to_the_last_round(kind):
    short, long = (klucb.simulate(kind(2), [1, 0.8], t, runs=3, seed=0) for t in (1e4, 2**53))
    assert (long.pulls.sum(axis=1) == 2**53).all()
    assert (long.pulls[:, 1] < short.pulls[:, 1] + 100).all()
