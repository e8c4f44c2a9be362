import warnings

import numpy as np
import pytest

import klucb
from tests.regions import TEN_ARMS

RATES = np.array([0.2, 0.6, 0.4])
SKEWED = [0.5, 0.25, 0.25]


class Blind:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def select(self):
        return int(self.rng.integers(3))

    def update(self, arm, reward):
        pass


def log(rng, chances, rows):
    arms = rng.choice(3, rows, p=chances)
    return arms, rng.random(rows) < RATES[arms], np.array(chances)[arms]


def test_a_random_policy_is_not_drawn_to_the_loggers_favourite(rng):
    result = klucb.replay(Blind(), *log(rng, [0.8, 0.1, 0.1], 100_000), seed=0)
    assert abs(result.estimate - RATES.mean()) < 3 * result.standard_error < 0.016
    assert (result.rows, result.used) == (100_000, pytest.approx(10_000, rel=0.04))


@pytest.mark.slow
def test_a_learning_policy_earns_what_it_would_have_live(rng):
    policy = klucb.KLUCB(3, seed=0)
    results = [klucb.replay(policy, *log(rng, [0.7, 0.1, 0.2], 3000), seed=rng) for _ in range(300)]
    estimates = np.array([result.estimate for result in results])
    live = 0.6 - klucb.simulate(policy, RATES, 300, runs=5000, seed=0).mean[-1] / 300
    assert abs(estimates.mean() - live) < 3 * estimates.std() / 300**0.5
    assert np.mean([r.standard_error for r in results]) == pytest.approx(estimates.std(), rel=0.2)
    assert policy.t == 1


@pytest.mark.parametrize(("rows", "rate"), [(60, 0.5), (3000, 0.002)])
def test_it_warns_of_too_little_data(rows, rate, rng):
    with pytest.warns(UserWarning, match="too few rows"):
        klucb.replay(klucb.KLUCB(3), rng.integers(3, size=rows), rng.random(rows) < rate)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1]), "rewards.*2 rows"),
        (([0, 1], [1, 2]), "rewards.*2.0"),
        (([0, 1], [1, 1], [0.5, 0]), "propensities.*0.0"),
        ((["0", "1"], [1, 1]), "none of 0"),
    ],
)
def test_bad_logs(arguments, message):
    with pytest.raises(ValueError, match=message):
        klucb.replay(klucb.KLUCB(2), *arguments)


@pytest.mark.parametrize("key", [0, 1], ids=["arm", "reward"])
@pytest.mark.parametrize("least", ["uniform", None, 0.3])
def test_a_sorted_log_is_refused(key, least, rng):
    columns = log(rng, [1 / 3] * 3, 3000)[:2] if least == "uniform" else log(rng, SKEWED, 3000)
    options = {} if least == "uniform" else {"min_propensity": least, "seed": 0}
    order = np.argsort(columns[key], kind="stable")
    for rows in (order, order[::-1]):
        with pytest.raises(ValueError, match=f"sorted by {['arm', 'reward'][key]}.*shuffle"):
            klucb.replay(klucb.KLUCB(3), *(column[rows] for column in columns), **options)


def test_wrong_propensities_are_refused(rng):
    arms, rewards, _ = log(rng, SKEWED, 3000)
    with pytest.raises(ValueError, match="even after thinning: check the propensities"):
        klucb.replay(klucb.KLUCB(3), arms, rewards, np.full(3000, 1 / 3))
    with pytest.raises(ValueError, match="propensities must be.*too low for 0"):
        klucb.replay(klucb.KLUCB(3), arms, rewards, np.full(3000, 1 / 3), min_propensity=0.1)


@pytest.mark.filterwarnings("ignore:too few rows")
def test_honest_logs_pass(rng):
    policy = klucb.KLUCB(3, seed=0)
    klucb.replay(policy, [0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0, 0, 0, 0, 1, 1, 1, 1])
    arms = rng.integers(3, size=5000)
    klucb.replay(policy, arms, np.arange(5000) >= 4998)
    klucb.replay(policy, arms, rng.random(5000) < np.linspace(0, 1, 5000))
    klucb.replay(policy, arms, rng.random(5000) < np.repeat([0.02, 0.98], 2500))
    # A logger that favours one arm at a time repeats itself, and thinning leaves unequal shares.
    favourites = np.repeat([0, 1, 2, 0, 0], 1000)
    arms = np.where(rng.random(5000) < 0.03, arms, favourites)
    chances = np.where(arms == favourites, 0.98, 0.01)
    for least in (None, 0.5, 1):
        klucb.replay(policy, arms, rng.random(5000) < 0.3, chances, min_propensity=least, seed=0)


@pytest.mark.filterwarnings("ignore:too few rows")
def test_few_rewards_give_no_false_certainty():
    arms, rewards = [0, 1, 2] * 100, [0] * 300
    outcome = klucb.replay(klucb.KLUCB(3, seed=0), arms, rewards)
    # With no success in n, the KL bound at the level 2 / n is 1 - exp(-2 / n).
    assert 2 * outcome.standard_error == pytest.approx(1 - np.exp(-2 / outcome.used))
    assert np.isnan(klucb.replay(Blind(), arms, rewards).standard_error)


def test_missing_propensities_are_refused(rng):
    arms, rewards, chances = log(rng, SKEWED, 6000)
    with pytest.raises(ValueError, match="must be uniformly random.*pass propensities"):
        klucb.replay(klucb.KLUCB(3), arms, rewards)
    with warnings.catch_warnings(action="error"):
        assert klucb.replay(klucb.KLUCB(3), arms, rewards, chances, seed=0).used > 1000


def test_one_rare_row_need_not_spoil_the_log(rng):
    arms, rewards, chances = log(rng, [0.5, 0.5, 0], 4001)
    chances[7] = 1e-6
    with pytest.warns(UserWarning) as caught:
        klucb.replay(klucb.KLUCB(2), arms, rewards, chances, seed=0)
    assert "min_propensity=0.5" in str(caught[0].message)
    result = klucb.replay(klucb.KLUCB(2, seed=0), arms, rewards, chances, min_propensity=0.5)
    assert result == klucb.replay(klucb.KLUCB(2, seed=0), arms, rewards)


class Plain(klucb.KLUCBPlus):
    def update(self, arm, reward):
        super().update(arm, reward)


def test_the_compiled_pass_is_the_loop_in_python(rng):
    arms, rewards, _ = log(rng, [1 / 3] * 3, 5000)
    ours, plain = (
        klucb.replay(kind(3, seed=1), arms, rewards) for kind in (klucb.KLUCBPlus, Plain)
    )
    assert (ours.estimate, ours.used) == (plain.estimate, plain.used)
    assert ours.standard_error == pytest.approx(plain.standard_error, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("means", "rows"), [(TEN_ARMS, 20_000), ([0.6, 0.4], 4000)], ids=["ten", "rare row"]
)
def test_the_error_bar_covers(means, rows, rng):
    size, policy, covered = len(means), klucb.KLUCBPlus(len(means), seed=0), 0
    live = (
        max(means)
        - klucb.simulate(policy, means, rows // size, runs=4000, seed=0).mean[-1] * size / rows
    )
    for _ in range(300):
        arms, chances = rng.integers(size, size=rows), np.full(rows, 1 / size)
        chances[0] = 1e-6
        rewards = rng.random(rows) < np.array(means)[arms]
        result = klucb.replay(policy, arms, rewards, chances, min_propensity=1 / size)
        covered += abs(result.estimate - live) < 1.96 * result.standard_error
    assert 0.92 < covered / 300 < 0.99
