"""NPTS, binarised Thompson sampling, Maillard and TopTwo, against their definitions."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import klucb
from tests import reference
from tests.simulation.test_laws import same_mean


def check_chances(choose, chances, n=100_000, exact=True):
    seen = np.bincount([choose() for _ in range(n)], minlength=len(chances))
    spread = np.sqrt(n * chances * (1 - chances) * (1 if exact else 2))
    assert (np.abs(seen - n * chances) <= 4.5 * spread + 2).all()


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 2, 3), (3, 2, 1), (2, 3, 2)],
        [(5, 3, 60), (4, 4, 6), (2, 5, 3), (5, 3, 20)],
        [(40, 40, 90), (40, 41, 70)],
        [(0.1, 0.1, 30), (0.1, 0.3, 12), (9, 1, 1)],
        [(1, 9, 80), (9, 3, 10)],
    ],
)
@pytest.mark.parametrize("digits", [1, 9])
def test_npts_chooses_as_a_draw_for_every_arm_would(shapes, digits, rng):
    rewards = [rng.beta(*shape).round(digits) for shape in shapes]
    family = klucb.Bounded(low=-1, high=3)
    policy = klucb.Thompson(len(shapes), family=family, nonparametric=True, seed=0)
    for arm, paid in enumerate(rewards):
        policy.update_many([arm] * len(paid), 4 * paid - 1)
    draws = [rng.dirichlet(np.ones(len(x) + 1), 100_000) @ np.append(x, 1) for x in rewards]
    chances = np.bincount(np.argmax(draws, axis=0), minlength=len(shapes)) / 100_000
    check_chances(policy.select, chances, exact=False)
    check_chances(lambda: policy.select_top(2)[0], chances, 10_000, exact=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "plain"),
    [
        (klucb.Thompson(3, nonparametric=True), reference.NPTS),
        (klucb.Thompson(3, binarize=True), reference.Binarized),
        (klucb.Maillard(3), reference.Maillard),
        (klucb.TopTwo(3, delta=1e-300), reference.TopTwo),
    ],
    ids=["NPTS", "binarized", "Maillard", "TopTwo"],
)
def test_runs_have_the_plain_loops_law(policy, plain, rng):
    table = rng.beta([[6], [4], [2]], 4, (3, 120))
    paths = [reference.play(plain(3, rng=rng), table, 120) for _ in range(300)]
    pulls = np.array([np.bincount(path, minlength=3) for path in paths])
    ours = klucb.simulate(policy, klucb.RewardTable(table), 120, runs=3000, seed=0).pulls
    assert same_mean(ours, pulls)
    assert same_mean((ours - ours.mean(0)) ** 2, (pulls - ours.mean(0)) ** 2)


def test_each_toss_is_fair_and_apart():
    policy = klucb.Thompson(2, family=klucb.Bounded(low=2, high=4), binarize=True, seed=0)
    policy.update_many([0, 1] * 10_000, [2.5, 4] * 10_000)
    wins = klucb.to_dict(policy)["memory"]["wins"]
    assert wins == [pytest.approx(2500, abs=4 * math.sqrt(1875)), 10_000]
    assert policy.sums.tolist() == [25_000, 40_000]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nonparametric": True, "binarize": True}, "neither.*binarize=True"),
        ({"nonparametric": True, "prior": (1, 2)}, "neither.*prior="),
        ({"binarize": True, "family": klucb.Poisson()}, "bounded range.*Poisson"),
        ({"nonparametric": True, "family": klucb.Poisson()}, "bounded range.*Poisson"),
        ({"grid": 5}, "grid needs nonparametric"),
    ],
)
def test_thompson_refuses_options_that_do_not_fit(options, message):
    with pytest.raises(ValueError, match=message):
        klucb.Thompson(2, **options)


@pytest.mark.parametrize("option", ["nonparametric", "binarize"])
def test_totals_cannot_stand_for_rewards(option):
    with pytest.raises(ValueError, match=f"{option}=True.*update_many"):
        klucb.Thompson(2, **{option: True}).add_counts([1, 1], [2, 2])


def test_maillards_chances():
    sums, counts = [30, 2, 0, 411, 6], [70, 9, 3, 1000, 14]
    policy, best = klucb.Maillard(5, seed=0), mpmath.mpf(3) / 7
    assert policy.probabilities().tolist() == [0.2] * 5
    policy.add_counts(sums, counts)
    with mpmath.workdps(30):  # a weight is a ratio of likelihoods
        weights = [
            best**s * (1 - best) ** (n - s) * n**n / (s**s * (n - s) ** (n - s)) if n < 100 else 0
            for s, n in zip(sums, counts, strict=True)
        ]
        weights[3] = (best * 1000 / 411) ** 411 * ((1 - best) * 1000 / 589) ** 589
    chances = np.array(weights, float) / float(sum(weights))
    assert_allclose(policy.probabilities(), chances, rtol=1e-13)
    check_chances(policy.select, chances)
    some = chances * [0, 1, 1, 1, 0]
    check_chances(lambda: policy.select(among=[1, 2, 3]), some / some.sum(), 20_000)


@pytest.mark.parametrize("family", [klucb.Bernoulli(), klucb.Gaussian(sigma=0.3), klucb.Poisson()])
def test_maillard_spares_only_work_that_changes_no_choice(family, rng):
    lazy, eager = (klucb.Maillard(4, family=family, seed=1) for _ in range(2))
    for row in rng.beta([5, 4.5, 3, 1], 5, (4000, 4)):
        eager.probabilities()
        arm = lazy.select()
        assert arm == eager.select()
        lazy.update(arm, row[arm])
        eager.update(arm, row[arm])


@pytest.mark.parametrize("beta", [0.3, 0.5])
def test_top_two_pulls_the_leader_or_its_challenger(beta, rng):
    policy, plain = klucb.TopTwo(5, beta=beta, delta=1e-300, seed=0), reference.TopTwo(5)
    led = 0
    for row in rng.beta([5, 4.5, 4, 3, 1], 5, (2000, 5)):
        arm = policy.select()
        if all(plain.counts):
            assert arm in plain.pair()
            led += arm == plain.pair()[0]
        policy.update(arm, row[arm])
        plain.update(arm, row[arm])
    assert led == pytest.approx(1995 * beta, abs=4 * math.sqrt(500))


@pytest.mark.parametrize("threshold", ["proven", "heuristic"])
def test_top_two_stops_when_track_and_stop_would(threshold, rng):
    ours, other = (kind(3, threshold=threshold) for kind in (klucb.TopTwo, klucb.TrackAndStop))
    while not other.done:
        assert not ours.done
        reward = rng.random() < [0.3, 0.7, 0.4][arm := ours.select()]
        ours.update(arm, reward)
        other.update(arm, reward)
    assert ours.best == other.best == klucb.from_dict(klucb.to_dict(ours)).best == [ours.select()]


def last_best(state, sums, counts, t, rng, rewards):
    if counts.min() == 0 or t % 5 == 0:
        return counts.argmin()
    best, choice = -1.0, 0
    for arm in range(counts.size):
        value = rewards[arm, int(counts[arm]) - 1] + rewards[arm, 0] / 9
        if value > best:
            best, choice = value, arm
    return choice


@pytest.mark.parametrize("jit", [False, True])
def test_select_sees_each_arms_history(jit, rng):
    select = pytest.importorskip("numba").njit(last_best) if jit else last_best
    table, counts = rng.random((3, 500)), np.zeros(3)
    policy = klucb.CustomPolicy(3, select, history=True)
    result = klucb.simulate(policy, klucb.RewardTable(table), 500, runs=2)
    for t in range(1, 501):
        arm = last_best(None, None, counts, t, None, table)
        assert policy.select() == arm
        policy.update(arm, table[arm, int(counts[arm])])
        counts[arm] += 1
        policy = pickle.loads(pickle.dumps(policy)) if t == 200 else policy
    assert result.pulls.tolist() == [counts.tolist()] * 2


def test_history_follows_its_arms_and_cannot_be_written():
    seen = []

    def select(state, sums, counts, t, rng, rewards):
        seen[:] = [row[: int(n)].tolist() for row, n in zip(rewards, counts, strict=True)]
        assert not rewards.flags.writeable
        return 0

    policy = klucb.CustomPolicy(["a", "b"], select, history=True)
    policy.update_many(["b", "a", "b"], [0.25, 0.5, 0.75])
    policy.remove_arm("a")
    policy.add_arm("c")
    experiment = klucb.Experiment(policy)
    experiment.assign(3)
    assert (seen[0][:2], len(seen[0]), seen[1]) == ([0.25, 0.75], 4, [])
    experiment.record("b", 1)
    experiment.assign()
    assert (seen[0][:3], len(seen[0])) == ([0.25, 0.75, 1], 5)
