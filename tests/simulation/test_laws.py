"""Leaping is exact: on random rewards, the plain loop's law."""

import math

import mpmath
import numpy as np
import pytest

import klucb
from klucb._simulation.play.run import Run
from tests import reference, regions
from tests.simulation.test_leaping import draw_table


def same_mean(first, second):
    error = np.hypot(*(x.std(axis=0) / np.sqrt(len(x)) for x in (first, second)))
    return (np.abs(first.mean(axis=0) - second.mean(axis=0)) <= 4 * error).all()


@pytest.mark.slow
def test_random_runs_match_the_plain_loop_in_distribution(rng):
    means = [0.5, 0.4, 0.2]
    tables = (draw_table(rng, means, 600, "binary") for _ in range(400))
    paths = [reference.play(reference.KLUCB(3, rng=rng), table, 600) for table in tables]
    plain = np.array([np.bincount(path) for path in paths])
    ours = klucb.simulate(klucb.KLUCB(3), means, 600, runs=8000, seed=1).pulls
    for cut in np.quantile(ours[:, 1], [0.1, 0.3, 0.5, 0.7, 0.9]):
        assert same_mean(ours[:, 1] <= cut, plain[:, 1] <= cut)
    assert same_mean(ours, plain)


SAMPLERS = {
    "Bernoulli": lambda r, m, n: r.random(n) < m,
    "Bounded": lambda r, m, n: np.where(r.random(n) < (m + 2.5) / 9.8, 7.3, -2.5),
    "Binomial": lambda r, m, n: r.binomial(12, m / 12, n),
    "Poisson": lambda r, m, n: r.poisson(m, n),
    "Exponential": lambda r, m, n: r.exponential(m, n),
    "Gamma": lambda r, m, n: r.gamma(2.7, m / 2.7, n),
    "Gaussian": lambda r, m, n: r.normal(m, 1.7, n),
    "NegativeBinomial": lambda r, m, n: r.negative_binomial(3, 3 / (3 + m), n),
    "Empirical": lambda r, m, n: r.choice([0.5, 0, 1], n, p=[0.2, 0.9 - m, m - 0.1]),
}


@pytest.mark.parametrize("family", [*regions.FAMILIES, None], ids=repr)
@pytest.mark.slow
def test_sums_drawn_at_once_match_single_rewards(family, rng):
    means, horizon = [0.7, 0.45], 8000
    if family is None:
        problem = klucb.Empirical([0.5, 0, 1], [[0.2, 0.9 - m, m - 0.1] for m in means])
    else:
        problem = klucb.Arms(means, family=family)
    policy, draw = klucb.KLUCB(2, family=family), SAMPLERS[type(family or problem).__name__]
    tables = (klucb.RewardTable([draw(rng, m, horizon) for m in means], means) for _ in range(500))
    options = {"checkpoints": [300], "seed": 5}
    singly = np.vstack(
        [klucb.simulate(policy, t, horizon, runs=1, **options).regret for t in tables]
    )
    leaping = klucb.simulate(policy, problem, horizon, runs=2000, **options).regret
    assert same_mean(leaping, singly)
    assert same_mean(leaping**2, singly**2)


def sums_of(mean, pulls, n, poisson):
    """With a horizon too long for a path, each sum is drawn at once."""
    if poisson:
        return klucb.Arms([mean], family=klucb.Poisson())._source(1).sums(0, pulls, n)
    problem = klucb.Arms([mean * pulls], family=klucb.Binomial(trials=pulls))
    return problem._source(1, math.inf).sums(0, 1, n)


def chance_of_count(k, mean, trials):
    with mpmath.workdps(50):
        if trials is None:
            return float(mpmath.exp(k * mpmath.log(mean) - mean - mpmath.loggamma(k + 1)))
        p = mpmath.mpf(mean) / trials
        return float(mpmath.binomial(trials, k) * p**k * (1 - p) ** (trials - k))


@pytest.mark.parametrize(
    ("mean", "pulls", "poisson"),
    [
        *((p, n, False) for p, n in [(0.5, 21), (0.3, 40), (0.9, 150), (0.1, 2000), (0.5, 9000)]),
        *((p, n, False) for p, n in [(1e-3, 11_000), (3e-14, 10**15), (5e-17, 10**15)]),
        *((m, n, True) for m, n in [(0.3, 2), (4.5, 2), (5.1, 2), (0.7, 100), (1e-12, 10**15)]),
    ],
)
def test_sums_have_their_exact_law(mean, pulls, poisson):
    n, centre = 1_000_000, mean * pulls
    found = np.bincount(sums_of(mean, pulls, n, poisson).astype(int))
    counts = np.arange(max(0, int(centre - 6 * centre**0.5)), found.size)
    expected = n * np.array(
        [chance_of_count(int(k), centre, None if poisson else pulls) for k in counts]
    )
    usual = expected > 10
    squares = np.sum((found[counts] - expected)[usual] ** 2 / expected[usual])
    assert squares < usual.sum() + 5 * math.sqrt(2 * usual.sum())
    rest = n - expected[usual].sum()
    assert abs(n - found[counts][usual].sum() - rest) < 5 * math.sqrt(abs(rest) + 1)


@pytest.mark.parametrize(("poisson", "mean", "variance"), [(False, 0.3, 0.21), (True, 1e9, 1e9)])
def test_huge_sums_are_normal(poisson, mean, variance):
    n, pulls = 1_000_000, 10**15
    sums = sums_of(mean, pulls, n, poisson)
    z = (sums - mean * pulls) / math.sqrt(variance * pulls)
    for cut in (-3.5, -2, -0.5, 0, 1, 2.5, 3.5):
        chance = float(mpmath.ncdf(cut))
        assert abs(np.mean(z < cut) - chance) < 4 * math.sqrt(chance * (1 - chance) / n)


def plain_pulls(scores, rewards, sums, counts, horizon, runs):
    """Each run's further pulls, with all the runs side by side."""
    rows, t = np.arange(runs), sum(counts) + 1
    sums, played = np.tile(np.array(sums, float), (runs, 1)), np.tile(counts, (runs, 1))
    for step in range(horizon):
        arms = scores(sums, played, t + step).argmax(axis=1)
        sums[rows, arms] += rewards(arms)
        played[rows, arms] += 1
    return played - counts


def leaping_pulls(policy, problem, sums, counts, horizon, runs):
    generator, pulls, draws = np.random.PCG64(0), [], 0
    for key in generator.random_raw(runs).tolist():
        engine = policy._build(len(sums), generator)
        engine.set_totals(sums, counts, sum(counts) + 1)
        run = Run(engine, np.array([horizon]))
        run.begin_phase(problem._source(key), np.zeros(len(sums)), horizon, allowance=0)
        run.advance(math.inf)
        pulls.append(run.pulls)
        draws += run.draws
    return np.array(pulls), draws / runs / horizon


def check_law(ours, plain):
    """The rivals' pulls agree, and there are runs enough to have seen a bias of 2%."""
    assert same_mean(ours, plain)
    ours, plain = ours[:, 1:].sum(axis=1), plain[:, 1:].sum(axis=1)
    assert not same_mean(1.02 * ours, plain)
    assert not same_mean(0.98 * ours, plain)
    for cut in np.quantile(ours, [0.1, 0.3, 0.5, 0.7, 0.9]):
        assert same_mean(ours <= cut, plain <= cut)


@pytest.mark.parametrize(
    ("means", "sums", "counts", "prior", "runs"),
    [
        pytest.param([0.5, 0.47], [2500, 180], [5000, 400], (1, 1), 60_000, id="close race"),
        pytest.param([0.3, 0.2], [18, 2], [60, 14], (1, 1), 150_000, id="early"),
        pytest.param([0.01, 0.002], [60, 0], [6000, 300], (0.5, 0.5), 30_000, id="rare"),
        pytest.param([0.999, 0.99], [900, 196], [900, 198], (0.5, 0.5), 120_000, id="near 1"),
        pytest.param([0.4, 0.3, 0.3], [800, 20, 3], [2000, 70, 15], (2, 3), 90_000, id="three"),
    ],
)
@pytest.mark.slow
def test_thompson(means, sums, counts, prior, runs, rng):
    plain = plain_pulls(
        lambda s, n, t: rng.beta(prior[0] + s, prior[1] + n - s),
        lambda arms: rng.random(runs) < np.take(means, arms),
        sums, counts, 400, runs,
    )  # fmt: skip
    policy = klucb.Thompson(len(means), prior=prior)
    ours, cost = leaping_pulls(policy, klucb.Arms(means), sums, counts, 400, 2 * runs)
    check_law(ours, plain)
    assert cost < 0.9


OTHER_LAWS = {
    klucb.Gaussian(sigma=2): (
        lambda rng, s, n: rng.normal(s / n, 2 / n**0.5),
        lambda rng, mean: rng.normal(mean, 2),
    ),
    klucb.Poisson(): (lambda rng, s, n: rng.gamma(0.5 + s, 1 / n), lambda rng, m: rng.poisson(m)),
    klucb.Gamma(shape=0.5): (
        lambda rng, s, n: -rng.gamma(0.5 * n, 1 / s),
        lambda rng, mean: rng.gamma(0.5, 2 * mean),
    ),
    klucb.NegativeBinomial(successes=2): (
        lambda rng, s, n: rng.beta(0.5 + s, 2 * n),
        lambda rng, mean: rng.negative_binomial(2, 2 / (2 + mean)),
    ),
}


@pytest.mark.parametrize("family", OTHER_LAWS, ids=repr)
@pytest.mark.slow
def test_thompson_in_other_families(family, rng):
    """The rival starts 2 deviations of its posterior behind."""
    (draw, pay), counts, runs = OTHER_LAWS[family], [30_000, 60], 100_000
    means = np.array([3, 3 - 2 * np.std(pay(rng, np.full(10**5, 3))) / 60**0.5])
    sums = np.round(means * counts)
    plain = plain_pulls(
        lambda s, n, t: draw(rng, s, n), lambda arms: pay(rng, means[arms]), sums, counts, 150, runs
    )
    policy, problem = klucb.Thompson(2, family=family), klucb.Arms(means, family=family)
    ours, cost = leaping_pulls(policy, problem, sums, counts, 150, runs)
    check_law(ours, plain)
    assert cost < 0.9


@pytest.mark.parametrize(
    ("means", "sums", "counts", "runs"),
    [
        pytest.param([0, -0.01], [0, -255], [10**5, 5500], 150_000, id="close race"),
        pytest.param([1, 0.7, 0], [300, 22, 0], [300, 40, 8], 150_000, id="early"),
    ],
)
@pytest.mark.slow
def test_gaussian_arms(means, sums, counts, runs, rng):
    plain = plain_pulls(
        lambda s, n, t: s / n + np.sqrt(2 * math.log(t) / n),
        lambda arms: rng.normal(np.take(means, arms)),
        sums, counts, 1000, runs,
    )  # fmt: skip
    problem = klucb.Arms(means, family=klucb.Gaussian(sigma=1))
    ours, cost = leaping_pulls(
        klucb.UCB(len(means), sigma=1), problem, sums, counts, 1000, 2 * runs
    )
    check_law(ours, plain)
    assert cost < 0.5


@pytest.mark.parametrize("means", [[0.003, 0.001], [0.999, 0.997]])
@pytest.mark.slow
def test_waiting_for_rare_outcomes(means, rng):
    counts, runs = [3000, 2000], 20_000
    sums = np.multiply(counts, means).round()
    plain = plain_pulls(
        lambda s, n, t: klucb.index(s, n, t),
        lambda arms: rng.random(runs) < np.take(means, arms),
        sums, counts, 4000, runs,
    )  # fmt: skip
    ours, cost = leaping_pulls(klucb.KLUCB(2), klucb.Arms(means), sums, counts, 4000, 2 * runs)
    assert same_mean(ours, plain)
    assert same_mean(ours**2, plain**2)
    assert cost < 0.5


@pytest.mark.parametrize(
    "problem",
    [
        klucb.Empirical([0.5, 0, 1], [[5, 1, 2], [5, 2, 1]]),
        klucb.Arms([0.7, 0.4]),
        klucb.Arms([0.7, 0.4], family=klucb.Bounded(low=0.25, high=0.75)),
        klucb.Arms([1.5, 1], family=klucb.Binomial(trials=3)),
    ],
    ids=repr,
)
def test_a_leap_counts_its_rewards_in_the_histogram(problem):
    policy = klucb.EmpiricalKLUCB(2, high=3)
    run = Run(policy._engine, np.array([10**6]))
    run.begin_phase(problem._source(0), np.zeros(2), 10**6)
    run.advance(math.inf)
    for arm, histogram in enumerate(klucb.to_dict(policy)["memory"]["histograms"]):
        assert sum(histogram["weights"]) == run.pulls[arm]
        assert np.dot(histogram["weights"], histogram["values"]) == policy.sums[arm]
    singles = problem._source(1).sums(0, 1, 100_000)
    leader = klucb.to_dict(policy)["memory"]["histograms"][0]
    for value, weight in zip(leader["values"], leader["weights"], strict=True):
        assert weight / run.pulls[0] == pytest.approx(np.mean(singles == value), abs=0.007)
