"""Each policy against its plain reference, choice for choice."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import klucb
from tests import reference, regions


@settings(max_examples=60)
@given(
    arms=st.sampled_from([1, 2, 5, 16, 17, 40, 300]),
    alpha=st.sampled_from([0, 0.5, 1, 2, 6]),
    c=st.sampled_from([0, 0, 3]),
    family=st.sampled_from([klucb.Bernoulli()] * 5 + regions.FAMILIES),
    fractional=st.booleans(),
    random_ties=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_klucb(arms, alpha, c, family, fractional, random_ties, seed):
    rng, options = np.random.default_rng(seed), {"alpha": alpha, "c": c, "family": family}
    means = rng.choice([0, 0.05, 0.3, 0.3, 0.6, 0.95, 1], arms)
    policy = klucb.KLUCB(arms, ties="random" if random_ties else "first", seed=seed, **options)
    plain = reference.KLUCB(
        arms, rng=np.random.default_rng(seed) if random_ties else None, **options
    )
    for _ in range(400 + 3 * arms):
        among = rng.choice(arms, 3).tolist() if rng.random() < 0.1 else None
        arm = policy.select(among)
        assert arm == plain.select(among and set(among))
        if rng.random() < 0.05:
            arm = int(rng.integers(arms))
        reward = means[arm] * rng.random() if fractional else float(rng.random() < means[arm])
        policy.update(arm, reward)
        plain.update(arm, reward)
    assert policy.indices().tolist() == plain.scores()


@pytest.mark.parametrize("alpha", [0, 1, 2])
@pytest.mark.slow
def test_thousands_of_tied_arms(alpha, rng):
    means, ties = rng.choice([0.02, 0.1, 0.5], 5000), np.random.default_rng(3)
    policy = klucb.KLUCB(5000, alpha=alpha, seed=3)
    for step in range(40_000):
        if step % 97:
            arm = policy.select()
        else:
            ties.bit_generator.state = klucb.to_dict(policy)["generator"]
            indices = klucb.from_dict(klucb.to_dict(policy)).indices()
            tied, arm = np.flatnonzero(indices == indices.max()), policy.select()
            assert arm == tied[ties.integers(tied.size)]
        policy.update(arm, rng.random() < means[arm])


class Custom(klucb.ThresholdPolicy):
    def threshold(self, t, counts):
        return np.log(t / counts**2)


FIRST, BINARY, VOTES, CONTINUOUS = (
    {"ties": "first"},
    [0, 1],
    [0, 0.5, 1],
    np.sqrt(np.arange(99) / 99),
)


@pytest.mark.parametrize(
    ("policy", "plain", "values"),
    [
        (klucb.KLUCBPlus(4, **FIRST), reference.KLUCB(4, 1), BINARY),
        (klucb.KLUCBPlusPlus(4, horizon=600, **FIRST), reference.PlusPlus(4, 600), BINARY),
        (klucb.UCB(4, **FIRST), reference.UCB(4), VOTES),
        (klucb.BayesUCB(4, **FIRST), reference.Bayes(4), BINARY),
        (klucb.BayesUCB(40, **FIRST), reference.Bayes(40), CONTINUOUS),
        (Custom(4, **FIRST), reference.KLUCB(4, 2), CONTINUOUS),
        (klucb.EmpiricalKLUCB(4, **FIRST), reference.Empirical(4), CONTINUOUS),
        (klucb.EmpiricalKLUCB(20, grid=3, **FIRST), reference.Empirical(20), VOTES),
        (klucb.IMED(4, **FIRST), reference.IMED(4), BINARY),
        (klucb.IMED(4, nonparametric=True, **FIRST), reference.NonparametricIMED(4), CONTINUOUS),
        (klucb.DMED(4, **FIRST), reference.DMED(4), BINARY),
        (klucb.Thompson(4, seed=1), reference.Thompson(4, rng=np.random.default_rng(1)), VOTES),
        (
            klucb.DiscountedKLUCB(4, discount=0.95, **FIRST),
            reference.Discounted(4, 0.95),
            CONTINUOUS,
        ),
        (klucb.SlidingWindowKLUCB(4, window=30, **FIRST), reference.Window(4, 30), VOTES),
        (klucb.SlidingWindowKLUCB(4, window=1, **FIRST), reference.Window(4, 1), BINARY),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_policies(policy, plain, values, rng):
    arms = len(policy.arms)
    table = [rng.choice(values, 600, p=rng.dirichlet(np.full(len(values), 3))) for _ in range(arms)]
    assert reference.play(policy, table, 600) == reference.play(plain, table, 600)
    assert_allclose(policy.counts, plain.counts, rtol=1e-12)
    assert_allclose(policy.sums, plain.sums, rtol=1e-12)
    if hasattr(policy, "indices"):
        sign = -1 if isinstance(policy, klucb.IMED) else 1  # it pulls the least
        assert_allclose(policy.indices(), sign * np.array(plain.scores()), rtol=1e-11)


def test_bayes_ucb_has_the_posteriors_quantiles():
    policy = klucb.BayesUCB(3)
    policy.add_counts([5, 0, 2.5], [10, 80, 9])
    for (a, b), index in zip([(6, 6), (1, 81), (3.5, 7.5)], policy.indices(), strict=True):
        assert mpmath.betainc(a, b, index, 1, regularized=True) == pytest.approx(0.01, rel=1e-13)


@pytest.mark.parametrize("pulls", [0, 2**-30, 0.25, 1, 2**52])
def test_bayes_ucb_in_any_round(pulls):
    policy = klucb.BayesUCB(2)
    policy.add_counts([pulls, 0], [pulls, 0])
    order = pulls / (1 + pulls)  # Beta(a, 1) has the distribution function x^a
    assert_allclose(policy.indices(), [order ** (1 / (1 + pulls)), order], rtol=1e-15)


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_imed_in_each_family(family, rng):
    table = rng.random((3, 200)) * [[1], [0.8], [0.3]]
    policy, plain = klucb.IMED(3, family=family, **FIRST), reference.IMED(3, family=family)
    assert reference.play(policy, table, 200) == reference.play(plain, table, 200)


@pytest.mark.parametrize("arms", [5, 700])
@pytest.mark.parametrize("k", [1, 3, 5])
def test_slates_are_the_largest_indices_in_order(arms, k, rng):
    policy = klucb.KLUCB(arms, ties="first")
    for _ in range(400):
        slate = policy.select_top(k)
        assert slate == np.argsort(-policy.indices(), kind="stable")[:k].tolist()
        policy.update_many(slate, rng.random(k) < 0.3)
    assert policy.select_top(arms) == np.argsort(-policy.indices(), kind="stable").tolist()


@pytest.mark.parametrize("kind", [klucb.KLUCB, klucb.IMED])
def test_a_slate_keeps_the_best_when_the_rest_tie(kind):
    policy = kind(5, seed=0)
    policy.add_counts([10, 10, 90, 10, 10], [100] * 5)
    slates = np.array([policy.select_top(2) for _ in range(2000)])
    assert set(slates[:, 0]) == {2}
    assert_allclose(np.bincount(slates[:, 1]) / 2000, [0.25, 0.25, 0, 0.25, 0.25], atol=0.04)


def test_identical_arms_share_ties():
    assert np.mean([klucb.KLUCB(2, seed=seed).select() for seed in range(1000)]) == pytest.approx(
        0.5, abs=0.05
    )


def test_an_idle_arms_index_grows():
    policy = klucb.KLUCB(2)
    policy.add_counts([0, 5], [1, 9])
    assert policy.indices()[0] == pytest.approx(10 / 11)
    policy.add_counts([0, 30], [0, 989])
    assert (policy.indices()[0], policy.t) == (pytest.approx(0.999), 1000)


def test_every_arm_is_discounted_and_long_idleness_is_harmless():
    policy = klucb.DiscountedKLUCB(2, discount=0.99)
    policy.update(0, 0.25)
    policy.update_many([1] * 100, [1] * 100)
    assert policy.counts[0] == pytest.approx(0.99**100)
    policy.update_many(np.ones(2_000_000, int), np.full(2_000_000, 0.1))
    assert policy.select() == 0
    policy.update(0, 0.5)
    assert (policy.sums[0], policy.counts[0]) == (0.5, 1)
    assert np.isfinite(policy.indices()).all()


def test_a_reward_leaves_no_trace_once_out_of_the_window():
    policy = klucb.SlidingWindowKLUCB(1, window=5, family=klucb.Exponential())
    policy.update_many([0] * 7, [1, 1e30, 1, 1, 1, 1, 1])
    assert policy.sums.tolist() == [5]


@pytest.mark.parametrize("option", [{"discount": 0.9}, {"window": 7}])
def test_rounding_keeps_recent_means_in_range(option):
    kind = klucb.DiscountedKLUCB if "discount" in option else klucb.SlidingWindowKLUCB
    policy = kind(1, family=klucb.Bounded(low=0, high=0.1), **option)
    for _ in range(300):
        policy.update(0, 0.1)
        assert 0.1 - 1e-15 < policy.indices()[0] <= 0.1


def test_a_grid_bounds_memory_and_keeps_the_mean(rng):
    policy, rewards = klucb.EmpiricalKLUCB(1, low=-1, high=2, grid=7), rng.uniform(-1, 2, 5000)
    policy.update_many([0] * 5000, rewards)
    (saved,) = klucb.to_dict(policy)["memory"]["histograms"]
    assert_allclose(saved["values"], np.linspace(-1, 2, 7), atol=1e-15)
    assert np.dot(saved["values"], saved["weights"]) == pytest.approx(rewards.sum())


@pytest.mark.parametrize("threshold", ["proven", "heuristic"])
def test_lucb_follows_its_definition(threshold, rng):
    means, delta = [0.8, 0.3, 0.7, 0.5, 0.1], 0.1
    policy = klucb.KLLUCB(5, 2, delta=delta, epsilon=0.05, threshold=threshold, ties="first")
    plain, wanted, rounds = reference.Plain(5), list(range(5)), 0
    while wanted:
        for arm in sorted(wanted):
            assert (policy.select(), policy.done) == (arm, False)
            reward = float(rng.random() < means[arm])
            policy.update(arm, reward)
            plain.update(arm, reward)
        rounds += 1
        log_z = math.log(405.5 * 5 * rounds**1.1 / delta)
        heuristic = math.log((math.log(plain.t - 1) + 1) / delta)
        limit = log_z + math.log(log_z) if threshold == "proven" else heuristic
        levels = limit / np.array(plain.counts)
        observed = np.divide(plain.sums, plain.counts)
        lower, upper = klucb.lower_bound(observed, levels), klucb.upper_bound(observed, levels)
        order = np.argsort(-observed, kind="stable").tolist()
        weak, strong = min(order[:2], key=lower.__getitem__), max(order[2:], key=upper.__getitem__)
        wanted = [weak, strong] if upper[strong] - lower[weak] > 0.05 else []
    assert policy.done
    assert policy.best == order[:2] == [0, 2]
    assert policy.select() in policy.best


@pytest.mark.parametrize("top", [0.1, 0.7, -0.3, 1e-5])
@pytest.mark.parametrize("nonparametric", [False, True])
def test_arms_that_always_paid_an_inexact_top_are_level(top, nonparametric):
    family = klucb.Bounded(low=top - 1, high=top)
    counts = [1, 2, 3, 6, 7, 100, 1001]
    policy = klucb.IMED(7, family=family, nonparametric=nonparametric, ties="first")
    policy.update_many(np.repeat(range(7), counts), [top] * sum(counts))
    assert policy.indices().tolist() == [math.log(count) for count in counts]
    policy = klucb.IMED(2, family=family, nonparametric=nonparametric, ties="first")
    result = klucb.simulate(policy, klucb.Arms([top, top], family=family), 1000, runs=1)
    assert result.pulls.tolist() == [[500, 500]]
