"""Finding the best arm: the optimal weights, Track-and-Stop, and `identify`."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import oracles, regions

PUBLISHED = [0.5, 0.45, 0.43, 0.4]


def pooled(weights, means, arm, family=None):
    """The divergences of the best arm, which is the first, and another from their pooled mean."""
    w, mu = ([mpmath.mpf(float(x[i])) for i in (0, arm)] for x in (weights, means))
    middle = (w[0] * mu[0] + w[1] * mu[1]) / (w[0] + w[1])
    return [oracles.kl(mean, middle, family or klucb.Bernoulli()) for mean in mu]


def test_the_published_time_and_weights():
    time, weights = klucb.theory.characteristic_time(PUBLISHED)
    assert time == pytest.approx(989.79214, abs=1e-5)
    assert_allclose(weights, [0.41652, 0.39026, 0.13622, 0.05699], atol=5e-6)


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_the_weights_meet_the_conditions_of_the_optimum(family, rng):
    edges = [[1, 0.999, 1e-9], [0.5, 0.5 - 1e-12, 0.1], [1e-7, 1e-9, 1e-30]]
    for means in [*edges, *(np.sort(rng.random(k))[::-1] for k in (2, 3, 9, 40))]:
        time, weights = klucb.theory.characteristic_time(means, family)
        with mpmath.workdps(100):
            pairs = [pooled(weights, means, arm, family) for arm in range(1, len(means))]
            for weight, (best, own) in zip(weights[1:], pairs, strict=True):
                assert float(weights[0] * best + weight * own) * time == pytest.approx(1, rel=1e-9)
            assert float(sum(best / own for best, own in pairs)) == pytest.approx(1, rel=1e-9)
        assert weights.sum() == pytest.approx(1, abs=1e-14)


def is_proven(evidence, sums, counts, pairs, family, share=0.95):
    level = math.log(pairs / (0.1 * share))
    if family is None:
        return evidence > level + sum(map(oracles.toll, sums, counts))
    slices = [math.floor(math.log(n, 1.25)) for n in counts]
    level += sum(math.log((k + 1) * (k + 2)) for k in slices)
    return evidence > 1.25 * (level + math.log(1 + level + math.sqrt(2 * level)))


@pytest.mark.parametrize(
    ("threshold", "family"), [("heuristic", None), ("proven", None), ("proven", klucb.Poisson())]
)
def test_track_and_stop_follows_the_papers_rules(threshold, family, rng):
    policy = klucb.TrackAndStop(3, delta=0.1, threshold=threshold, family=family, seed=0)
    policy.update_many([0, 1, 2], [0.9, 0.4, 0.1])
    while not policy.done:
        sums, counts, draws = policy.sums, policy.counts, policy.t - 1
        behind = draws * klucb.theory.characteristic_time(sums / counts, family)[1] - counts
        if counts.min() < math.sqrt(draws) - 1.5:
            behind = -counts
        arm = policy.select()
        assert behind[arm] == pytest.approx(behind.max(), abs=1e-8)
        policy.update(arm, [0.9, 0.4, 0.1][arm] + 0.1 * rng.random())
        sums, counts, beaten = policy.sums, policy.counts, []
        for rival in (1, 2):
            pair = [0, rival]
            evidence = np.dot(counts[pair], pooled(counts, sums / counts, rival, family))
            beaten.append(
                is_proven(evidence, sums[pair], counts[pair], 2, family)
                if threshold == "proven"
                else evidence > math.log((math.log(draws + 1) + 1) / 0.1)
            )
        assert policy.done == all(beaten)
    twin = klucb.from_dict(klucb.to_dict(policy))
    assert (twin.done, twin.best, twin.select()) == (True, [0], 0)
    if family is None:  # in other families a report is slower, and an experiment waits for it
        assert klucb.Experiment(twin).assign(3) == [0] * 3


def two_left_of_fifty(kind, **options):
    policy = kind(50, delta=0.1, **options)
    for arm in range(2, 50):
        policy.remove_arm(arm)
    return policy


RESUMED = [
    lambda policy: policy,
    lambda policy: klucb.from_dict(klucb.to_dict(policy)),
    lambda policy: pickle.loads(pickle.dumps(policy)),
    lambda policy: klucb.from_dict(klucb.to_dict(klucb.Experiment(policy))).policy,
]


@pytest.mark.parametrize("resumed", RESUMED)
@pytest.mark.parametrize("family", [None, klucb.Poisson()])
def test_after_a_removal_a_verdict_allows_for_every_pair(resumed, family):
    policy = resumed(two_left_of_fifty(klucb.TrackAndStop, family=family))
    while not policy.done:
        policy.add_counts([1, 0], [1, 1])
        sums, counts = policy.sums, policy.counts
        evidence = np.dot(counts, pooled(counts, sums / counts, 1, family))
        assert policy.done == is_proven(evidence, sums, counts, math.comb(50, 2), family, 0.05 / 2)
        if family is None:
            assert (klucb.Experiment(policy).report(0.1).best == 0) == policy.done


@pytest.mark.parametrize("resumed", RESUMED)
def test_an_added_arm_spends_what_was_kept_back(resumed):
    searches = [kind(1, delta=0.1) for kind in (klucb.TrackAndStop, klucb.KLLUCB)]
    for policy in searches:
        policy.update(0, 1)
        policy.add_arm(1)
        policy.update(1, 0)
    (tracking, lucb), rounds = (
        map(resumed, searches),
        klucb.to_dict(searches[1])["memory"]["rounds"],
    )
    while not tracking.done:
        tracking.add_counts([1, 0], [1, 1])
        sums, counts = tracking.sums, tracking.counts
        evidence = np.dot(counts, pooled(counts, sums / counts, 1))
        assert tracking.done == is_proven(evidence, sums, counts, 1, None, 0.05 / 2)
        assert (klucb.Experiment(tracking).report(0.1).best == 0) == tracking.done
    while not lucb.done:
        lucb.update_many([0, 1], [1, 0])
        rounds += 1
        log_z = math.log(405.5 * 2 * rounds**1.1 / (0.1 * 0.05 / 2))
        assert lucb.done == ((log_z + math.log(log_z)) / lucb.counts[0] <= math.log(2))


@pytest.mark.parametrize("resumed", RESUMED)
def test_after_a_removal_lucb_allows_for_every_arm(resumed):
    policy, rounds = resumed(two_left_of_fifty(klucb.KLLUCB)), 0
    while not policy.done:
        policy.update_many([0, 1], [1, 0])
        rounds += 1
        log_z = math.log(405.5 * 50 * rounds**1.1 / 0.1)
        # The bounds are e^-level and 1 - e^-level, which cross at a half.
        assert policy.done == ((log_z + math.log(log_z)) / rounds <= math.log(2))


def test_keeping_the_extremes_of_equal_arms_seldom_ends_the_search(rng):
    stops = 0
    for sums in rng.binomial(12, 0.5, (100, 50)):
        policy = klucb.TrackAndStop(50)
        policy.add_counts(sums, [12] * 50)
        for arm in np.argsort(sums)[1:-1]:
            policy.remove_arm(arm)
        stops += policy.done
    assert stops <= 5


@pytest.mark.slow
def test_the_published_draws():
    def play(kind, threshold):
        return klucb.identify(kind(4, delta=0.1, threshold=threshold), PUBLISHED, runs=400, seed=0)

    assert play(klucb.TrackAndStop, "heuristic").draws.mean() == pytest.approx(4052, rel=0.1)
    assert play(klucb.KLLUCB, "heuristic").draws.mean() == pytest.approx(8437, rel=0.1)
    proven = play(klucb.TrackAndStop, "proven")
    assert proven.correct.mean() >= 0.9
    assert 3 * proven.draws.mean() < play(klucb.KLLUCB, "proven").draws.mean()


@pytest.mark.slow
@pytest.mark.parametrize("family", [None, klucb.Gaussian(sigma=1), klucb.Exponential()], ids=repr)
def test_it_seldom_stops_on_arms_that_are_all_but_equal(family):
    policy, problem = klucb.TrackAndStop(2, delta=0.2, family=family), [0.5, 0.5 - 1e-9]
    outcome = klucb.identify(
        policy, klucb.Arms(problem, family=family), runs=500, limit=2000, seed=0
    )
    assert (outcome.stopped & ~outcome.correct).mean() <= 0.2


class Hasty:
    """Names the arm whose one reward was the higher."""

    arms = ("x", "y")

    def __init__(self):
        self.rewards, self.done, self.best = {}, False, None

    def select(self):
        return self.arms[len(self.rewards)]

    def update(self, arm, reward):
        self.rewards[arm] = reward
        self.done, self.best = len(self.rewards) == 2, max(self.rewards, key=self.rewards.get)


class Weary(klucb.KLLUCB):
    @property
    def done(self):
        return self.t > 7


class Brief(klucb.KLUCB):
    done = Weary.done
    best = 0


def test_any_policy_that_stops_is_graded():
    for means, right in (([0.2, 0.8], True), ([0.8, 0.2], False)):
        outcome = klucb.identify(Hasty(), klucb.RewardTable([[0], [1]], means), runs=2)
        assert (outcome.draws.tolist(), outcome.correct.tolist()) == ([2, 2], [right] * 2)
        assert outcome.stopped.all()
    for kind in (Weary, Brief):
        assert klucb.identify(kind(2), [0.5, 0.4], runs=2, limit=99).draws.tolist() == [7, 7]


@pytest.mark.parametrize("kind", [klucb.TrackAndStop, klucb.KLLUCB])
def test_runs_stop_when_a_loop_in_python_does(kind, rng):
    table, policy = rng.random((3, 9000)) * np.c_[[0.3, 1, 0.6]], kind(3, ties="first")
    outcome = klucb.identify(policy, klucb.RewardTable(table), runs=3, workers=2)
    while not policy.done:
        arm = policy.select()
        policy.update(arm, table[arm, int(policy.counts[arm])])
    assert_array_equal(outcome.pulls, [policy.counts] * 3)
    assert outcome.correct.all()


def test_a_run_at_the_limit_is_marked():
    problem = klucb.Prior([[0.9, 0.1], [0.5, 0.499], [0.1, 0.9]])
    outcome = klucb.identify(klucb.TrackAndStop(2), problem, runs=3, limit=300, seed=0)
    assert outcome.stopped.tolist() == outcome.correct.tolist() == [True, False, True]
    assert outcome.draws[1] == 300 > outcome.draws[[0, 2]].max()


def test_near_enough_is_right_with_an_epsilon():
    policy = klucb.KLLUCB(4, top=2, epsilon=0.2)
    assert klucb.identify(policy, [0.9, 0.5, 0.5, 0.49], runs=9, seed=0).correct.all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: klucb.theory.characteristic_time([0.5, 0.5]), ValueError, "unique.*0.5 twice"),
        (lambda: klucb.identify(klucb.TrackAndStop(2), [0.5, 0.5]), ValueError, "0.5 twice"),
        (lambda: klucb.identify(klucb.KLLUCB(3, 2), [0.9, 0.5, 0.5]), ValueError, "best 2 arms"),
        (lambda: klucb.identify(klucb.KLUCB(2), [0.5, 0.4]), TypeError, "done and best"),
        (lambda: klucb.identify(Hasty(), [0.5, 0.4], limit=0), ValueError, "limit.*0"),
        (lambda: klucb.TrackAndStop(2, threshold="soon"), ValueError, "threshold.*soon"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


class Thresholding(klucb.Policy):
    """Names the arms whose first four rewards averaged over a half."""

    done = property(lambda self: self.t > 12)
    best = property(lambda self: np.flatnonzero(self.sums > 2).tolist())

    def select(self):
        return int(self.counts.argmin())


def test_the_users_own_judge():
    def over_a_half(answer, means):
        return answer == np.flatnonzero(means > 0.5).tolist()

    options = {"runs": 400, "seed": 0}
    outcome = klucb.identify(Thresholding(3), [1, 0.75, 0], correct=over_a_half, **options)
    assert outcome.correct.tolist() == [answer == [0, 1] for answer in outcome.answers]
    assert outcome.correct.mean() == pytest.approx(189 / 256, abs=0.07)  # three wins or four
    with pytest.raises(ValueError, match="correct must be given.*from 1 to 2 arms"):
        klucb.identify(Thresholding(3), [1, 0.75, 0], **options)
    prior = klucb.Prior([[0, 0, 0], [1, 1, 0]])
    outcome = klucb.identify(Thresholding(3), prior, runs=2, correct=over_a_half)
    assert (outcome.answers, outcome.correct.all()) == ([[], [0, 1]], True)
    assert klucb.identify(Thresholding(3), [1, 0, 0], runs=1, limit=5).answers == [None]
    for judge in (True, lambda answer, means: None):
        with pytest.raises(TypeError, match="correct must"):
            klucb.identify(Thresholding(3), [1, 0, 0], runs=1, correct=judge)


def test_the_judge_cannot_change_the_answers_and_best_is_no_method():
    outcome = klucb.identify(Thresholding(2), [1, 0], runs=1, correct=lambda a, m: a.pop() == 0)
    assert outcome.answers == [[0]]
    called = type("Called", (Thresholding,), {"best": lambda self: [0]})
    with pytest.raises(TypeError, match="not methods"):
        klucb.identify(called(2), [1, 0], runs=1, correct=lambda answer, means: answer == [0])
