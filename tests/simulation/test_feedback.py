"""Late rewards, batches and slates, against the loop that defines them."""

import collections
import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import reference
from tests.catalogue import FIXED
from tests.memory import traced

HORIZON = 130
TIMINGS = [(0, 7), (9, 1), (20, 6), (3, 50), (500, 2), (0, 500)]


def by_hand(player, table, delay, batch, plays=1):
    """Return each arm's pulls after each round."""
    pulls, history, waiting, assigned = [0] * len(table), [], collections.deque(), []
    live = isinstance(player, klucb.Experiment)
    for t in range(1, HORIZON + 1):
        if live:
            assigned = assigned or player.assign(min(batch, HORIZON - t + 1))
            arms = [assigned.pop(0)]
        else:
            arms = player.select_top(plays) if plays > 1 else [player.select()]
        for arm in arms:
            waiting.append((t, arm, table[arm][pulls[arm]]))
            pulls[arm] += 1
        while t % batch == 0 and waiting and waiting[0][0] <= t - delay:
            (player.record if live else player.update)(*waiting.popleft()[1:])
        history.append(list(pulls))
    return np.array(history)


def check(player, rng, **schedule):
    table = (rng.random((4, HORIZON)) ** [[1], [2], [1.2], [4]]).round(1)
    every = {"checkpoints": np.arange(1, HORIZON + 1), "checkpoint_pulls": True}
    result = klucb.simulate(player, klucb.RewardTable(table), HORIZON, runs=2, **every, **schedule)
    expected = by_hand(copy.deepcopy(player), table, **schedule)
    assert_array_equal(result.checkpoint_pulls, [expected] * 2)
    means = table.mean(axis=1)
    best = np.sort(means)[-schedule.get("plays", 1) :].sum()
    assert_allclose(result.mean, best * result.times - expected @ means, atol=1e-12)


@pytest.mark.parametrize("live", [False, True], ids=["policy", "experiment"])
@pytest.mark.parametrize("make", FIXED.values(), ids=FIXED)
def test_late_rewards(make, live, rng):
    for delay, batch in TIMINGS:
        policy = make(4, ties="first")
        check(klucb.Experiment(policy) if live else policy, rng, delay=delay, batch=batch)


@pytest.mark.parametrize("name", [k for k, make in FIXED.items() if hasattr(make(4), "select_top")])
def test_slates(name, rng):
    for delay, batch, plays in [(0, 1, 2), (5, 3, 3), (0, 9, 4)]:
        check(FIXED[name](4, ties="first"), rng, delay=delay, batch=batch, plays=plays)


class Contrary(klucb.KLUCB):
    def select_top(self, k):
        return super().select_top(len(self.arms))[-k:]


class Fussy(klucb.KLUCB):
    def select(self):
        return super().select(among=[1, 2, 3])

    def update(self, arm, reward):
        super().update(arm, 1 - reward)


class Ranking(reference.KLUCB):
    def select_top(self, k):
        return np.argsort(np.negative(self.scores()), kind="stable")[:k]


def in_turn(state, sums, counts, t, rng):
    state[0] += 1
    return int(state[0] + sums.argmax()) % 4


def test_python_policies(rng):
    check(Contrary(4, ties="first"), rng, delay=2, batch=3, plays=2)
    check(Ranking(4), rng, delay=2, batch=3, plays=3)
    for policy in (Fussy(4, ties="first"), klucb.CustomPolicy(4, in_turn, state=np.zeros(1))):
        for player in (policy, klucb.Experiment(policy)):
            check(player, rng, delay=4, batch=1)
            check(player, rng, delay=4, batch=11)


@pytest.mark.parametrize("kind", [klucb.KLUCB, klucb.Thompson])
@pytest.mark.parametrize("plays", [1, 2])
def test_chance_is_drawn_afresh_in_each_round_of_a_batch(kind, plays):
    pulls = klucb.simulate(kind(4), [0.5] * 4, 4000, runs=1, batch=4000, plays=plays, seed=0).pulls
    assert_allclose(pulls, 1000 * plays, atol=140)  # five standard deviations


def test_rewards_outlast_a_change_and_regret_follows_the_best_of_the_moment():
    problem = klucb.Changing([[1, 1, 0], [0, 1, 1]], [5])
    policy = klucb.KLUCB(3, ties="first")
    result = klucb.simulate(policy, problem, 9, runs=1, delay=8, plays=2, checkpoints=[4, 5, 8])
    assert (result.mean.tolist(), result.rate) == ([0, 1, 4, 5], None)
    assert "delay=8, plays=2" in result.summary().splitlines()[0]


def test_an_experiment_and_its_policy_meet_the_same_luck():
    policy = klucb.KLUCB(3)
    players = {"policy": policy, "experiment": klucb.Experiment(policy)}
    prompt, late = (klucb.compare(players, [0.1, 0.5, 0.9], 600, seed=0, batch=n) for n in (1, 200))
    assert_array_equal(prompt["policy"].regret, prompt["experiment"].regret)
    assert late["experiment"].pulls.min() >= 66


def test_memory_does_not_grow_with_the_horizon():
    game, options = (klucb.KLUCB(3), [0.1, 0.2, 0.3]), {"delay": 50, "batch": 50, "plays": 2}
    assert traced(lambda: klucb.simulate(*game, 300_000, runs=1, **options)).peak < 1_000_000


def started():
    experiment = klucb.Experiment(klucb.KLUCB(2))
    experiment.assign(3)
    return experiment


class Logging(klucb.Experiment):
    def record(self, arm, reward):
        raise AssertionError


class Repeating(Ranking):
    def select_top(self, k):
        return [0] * k


@pytest.mark.parametrize(
    ("player", "options", "error", "message"),
    [
        (klucb.KLUCB(2), {"delay": -1}, ValueError, "delay.*-1"),
        (klucb.KLUCB(2), {"batch": 0}, ValueError, "batch.*0"),
        (klucb.KLUCB(2), {"plays": 1.5}, ValueError, "plays.*1.5"),
        (klucb.KLUCB(2), {"plays": 3}, ValueError, "plays.*2 arms, got 3"),
        (klucb.KLUCB(2), {"delay": 1e14}, MemoryError, "delay=100000000000000"),
        (klucb.DMED(2), {"plays": 2}, TypeError, "select_top.*plays=2"),
        (Repeating(2), {"plays": 2}, ValueError, r"2 distinct arms, got \[0, 0\]"),
        (klucb.Experiment(klucb.KLUCB(2)), {"plays": 2}, TypeError, "plays must be 1"),
        (started(), {}, ValueError, "3 pending"),
        (Logging(klucb.KLUCB(2)), {}, TypeError, "Experiment.record"),
    ],
)
def test_refusals(player, options, error, message):
    with pytest.raises(error, match=message):
        klucb.simulate(player, [0.1, 0.2], 1e15, **options)
