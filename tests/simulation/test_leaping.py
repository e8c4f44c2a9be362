"""Leaping is exact: on a table, the plain loop's very path."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import klucb
from klucb._simulation.play.run import Run
from klucb._simulation.rewards.singles import TableSource
from tests import reference, regions

MEANS = st.sampled_from([0, 1, 0.5, 0.5, 0.1, 0.9, 0.99, 0.01]) | st.floats(0, 1)


def check_path(policy, plain, table, horizon):
    problem = klucb.RewardTable(table)
    result = klucb.simulate(policy, problem, horizon, runs=1, checkpoints=range(1, horizon + 1))
    path = reference.play(plain, table, horizon)
    assert result.pulls[0].tolist() == np.bincount(path, minlength=len(table)).tolist()
    gaps = problem.means.max() - problem.means
    assert_allclose(result.regret[0], np.cumsum(gaps[path]), rtol=1e-10, atol=1e-300)


def draw_table(rng, means, width, kind):
    means = np.array(means, float)[:, None]
    wins = rng.random((len(means), width)) < means
    if kind == "fractional":
        return np.clip(means + np.minimum(means, 1 - means) * rng.uniform(-1, 1, wins.shape), 0, 1)
    if kind == "slumps":  # long runs of the worst case, which a leap must have allowed for
        return wins * np.repeat(rng.random((len(means), width // 60 + 1)) < 0.7, 60, 1)[:, :width]
    return np.broadcast_to(means, wins.shape) if kind == "constant" else wins


@settings(max_examples=250)
@given(
    means=st.lists(MEANS, min_size=1, max_size=6) | st.lists(MEANS, min_size=17, max_size=24),
    horizon=st.sampled_from([1, 3, 50, 1500, 4000]),
    alpha=st.sampled_from([0, 0, 1, 1, 2]) | st.floats(0, 4),
    c=st.sampled_from([0, 0, 3, 20]),
    family=st.sampled_from([klucb.Bernoulli()] * 6 + regions.FAMILIES),
    kind=st.sampled_from(["binary", "binary", "fractional", "slumps", "constant"]),
    seed=st.integers(0, 2**32),
)
@pytest.mark.slow
def test_tables_give_the_plain_loops_path(means, horizon, alpha, c, family, kind, seed):
    table = draw_table(np.random.default_rng(seed), means, horizon, kind).astype(float)
    if isinstance(family, klucb.Bounded | klucb.Gaussian):
        table = table * 9 - 2.5
    options = {"alpha": alpha, "c": c, "family": family}
    policy = klucb.KLUCB(len(means), ties="first", **options)
    check_path(policy, reference.KLUCB(len(means), **options), table, horizon)


@pytest.mark.parametrize("kind", ["binary", "slumps"])
@pytest.mark.parametrize("alpha", [0, 1, 2, None])
@pytest.mark.slow
def test_long_leaps(alpha, kind, rng):
    table = draw_table(rng, [0.3, 0.1, 0.25], 150_000, kind).astype(float)
    if alpha is None:
        pair = klucb.KLUCBPlusPlus(3, horizon=10**6, ties="first"), reference.PlusPlus(3, 10**6)
    else:
        pair = klucb.KLUCB(3, alpha=alpha, ties="first"), reference.KLUCB(3, alpha)
    check_path(*pair, table, 150_000)


@settings(max_examples=200)
@given(
    count=st.sampled_from([30, 1e3, 1e6, 1e10, 1e15]),
    mean=st.sampled_from([0.003, 0.1, 0.5, 0.97]),
    margin=st.sampled_from([0.1, 2, 30]),
    alpha=st.sampled_from([0, 0, 0.5, 1, 2]),
    family=st.sampled_from([klucb.Bernoulli()] * 4 + regions.FAMILIES),
    kind=st.sampled_from(["binary", "slumps"]),
    seed=st.integers(0, 2**32),
)
def test_a_close_race_late_in_a_run(count, mean, margin, alpha, family, kind, seed):
    """No table is long enough to get here, so the run starts from made-up totals."""
    rng, options = np.random.default_rng(seed), {"alpha": alpha, "family": family}
    counts = np.array([count, np.ceil(count ** rng.uniform(0.2, 1))])
    sums, low, high = counts * mean, 0, 1
    for _ in range(60):  # put the rival's index `margin` rewards behind
        sums[1] = counts[1] * (low + high) / 2
        leader, rival = klucb.index(sums, counts, **options)
        ahead = rival > leader - margin / count
        low, high = (low, (low + high) / 2) if ahead else ((low + high) / 2, high)
    plain, table = reference.KLUCB(2, **options), draw_table(rng, [mean] * 2, 2000, kind) * 1.0
    plain.sums, plain.counts, plain.t = sums.tolist(), counts.tolist(), float(counts.sum() + 1)
    generator = np.random.PCG64(0)
    engine = klucb.KLUCB(2, ties="first", **options)._build(2, generator)
    engine.set_totals(sums, counts, plain.t)
    run = Run(engine, np.arange(1, 2001))
    run.begin_phase(TableSource(table), np.array([0.0, 1]), 2000)
    assert run.advance(10**6)
    assert run.regret.tolist() == np.cumsum(reference.play(plain, table, 2000)).tolist()


@pytest.mark.parametrize("means", [[0.5], [1, 0.5], [0.5, 1], [0.9, 0.8, 0]])
@pytest.mark.parametrize("options", [{}, {"alpha": 2}, {"c": 3, "ties": "first"}])
def test_the_longest_horizon(means, options):
    result = klucb.simulate(klucb.KLUCB(len(means), **options), means, 2**53, runs=1, seed=0)
    assert result.pulls.sum() == result.times[-1] == 2**53
    assert result.regret[0, -1] < 400


def moss(total, count, t):
    return total / count + math.sqrt(max(0.0, math.log(t / (3 * count))) / count)


def within_rounds(total, count, t):
    """It fails for a count above t, which no round has."""
    return total / count + math.sqrt(math.log(t / count) / count)


FIRST = {"ties": "first"}


class Unheld(klucb.BayesUCB):
    """Solves for every arm in every round, where `select` itself would leap."""

    def select(self):
        return int(self.indices().argmax())


OTHERS = {
    "IMED": lambda k: (klucb.IMED(k, **FIRST), reference.IMED(k)),
    "DMED": lambda k: (klucb.DMED(k, **FIRST), reference.DMED(k)),
    "BayesUCB": lambda k: (klucb.BayesUCB(k, **FIRST), Unheld(k, **FIRST)),
    **{
        index.__name__: lambda k, index=index: (
            klucb.IndexPolicy(k, index, monotone=True, **FIRST),
            reference.Index(k, index),
        )
        for index in (moss, within_rounds)
    },
    # test_choices.py holds these to their references, which are too slow for long runs.
    **{
        name: lambda k, make=make: (make(k), make(k))
        for name, make in {
            "empirical": lambda k: klucb.EmpiricalKLUCB(k, **FIRST),
            "empirical, alpha": lambda k: klucb.EmpiricalKLUCB(k, alpha=1, grid=4, **FIRST),
            "nonparametric IMED": lambda k: klucb.IMED(k, nonparametric=True, **FIRST),
            "nonparametric DMED": lambda k: klucb.DMED(k, nonparametric=True, grid=3, **FIRST),
            "exponential IMED": lambda k: klucb.IMED(k, family=klucb.Exponential(), **FIRST),
            "Poisson DMED": lambda k: klucb.DMED(k, family=klucb.Poisson(), **FIRST),
        }.items()
    },
}
every_other = pytest.mark.parametrize("make", OTHERS.values(), ids=OTHERS)


@every_other
@settings(max_examples=30)
@given(
    means=st.lists(MEANS, min_size=1, max_size=5) | st.lists(MEANS, min_size=17, max_size=18),
    kind=st.sampled_from(["binary", "binary", "fractional", "slumps", "constant"]),
    seed=st.integers(0, 2**32),
)
@pytest.mark.slow
def test_the_other_policies_paths(make, means, kind, seed):
    horizon = 1000 if len(means) > 5 else 3000
    table = draw_table(np.random.default_rng(seed), means, horizon, kind).astype(float).round(1)
    check_path(*make(len(means)), table, horizon)


def run_from(policy, problem, horizon):
    """Return a finished run that began in a played policy's state."""
    run = Run(copy.deepcopy(policy)._engine, np.arange(1, horizon + 1))
    run.begin_phase(problem._source(0), np.arange(len(policy.arms)), horizon)
    assert run.advance(math.inf)
    return run


@every_other
@pytest.mark.parametrize("kind", ["binary", "slumps"])
def test_their_long_leaps(make, kind, rng):
    policy, plain = make(3)
    table = draw_table(rng, [0.6, 0.1, 0.4], 20_000, kind) * rng.choice([0.5, 1], 20_000)
    table += 0.01 * policy.family._positive
    run = run_from(policy, klucb.RewardTable(table), 20_000)
    assert run.regret.tolist() == np.cumsum(reference.play(plain, table, 20_000)).tolist()
    assert run.draws < 15_000


@pytest.mark.parametrize(
    "make",
    [
        lambda: klucb.IMED(2, **FIRST),
        lambda: klucb.DMED(2, **FIRST),
        lambda: Unheld(2, **FIRST),
        lambda: klucb.EmpiricalKLUCB(2, **FIRST),
        lambda: klucb.EmpiricalKLUCB(2, alpha=1, **FIRST),
        lambda: klucb.IMED(2, nonparametric=True, **FIRST),
        lambda: klucb.IndexPolicy(2, moss, monotone=True, **FIRST),
    ],
)
@settings(max_examples=25)
@given(
    count=st.sampled_from([1e3, 1e6, 1e9]),
    mean=st.sampled_from([0.1, 0.5, 0.97]),
    margin=st.sampled_from([0.1, 2, 30]),
    kind=st.sampled_from(["binary", "slumps"]),
    seed=st.integers(0, 2**32),
)
def test_their_close_races_late_in_a_run(make, count, mean, margin, kind, seed):
    rng = np.random.default_rng(seed)
    counts = np.array([count, np.ceil(count ** rng.uniform(0.7, 0.95))])

    def at(leader, rival):
        policy, sums = make(), counts * [leader, rival]
        policy._engine.set_totals(sums, counts, counts.sum() + 1)
        for arm in range(2 if policy._engine.histograms else 0):
            policy._engine.histograms.fill(arm, [0, 1], [counts[arm] - sums[arm], sums[arm]])
        if isinstance(policy, klucb.DMED):
            policy._engine.set_lists(np.zeros(2))
        return policy

    def rival_is_due(policy):
        return policy._engine.lists[1] if isinstance(policy, klucb.DMED) else policy.select()

    low, high = 1e-9, mean
    for _ in range(55):  # put the rival `margin` rewards behind
        middle = (low + high) / 2
        due = rival_is_due(at(mean - margin / count, middle))
        low, high = (low, middle) if due else (middle, high)
    policy, table = at(mean, low), draw_table(rng, [mean] * 2, 2000, kind) * 1.0
    run = run_from(policy, klucb.RewardTable(table), 2000)
    assert run.regret.tolist() == np.cumsum(reference.play(policy, table, 2000)).tolist()


NEAR_AN_END = [
    lambda k: klucb.KLUCB(k, **FIRST),
    lambda k: klucb.KLUCB(k, alpha=1, c=3, **FIRST),
    lambda k: klucb.KLUCBPlusPlus(k, horizon=10**6, **FIRST),
    lambda k: klucb.UCB(k, **FIRST),
    lambda k: klucb.BayesUCB(k, **FIRST),
    lambda k: klucb.IndexPolicy(k, moss, monotone=True, **FIRST),
]


@pytest.mark.parametrize("make", NEAR_AN_END)
@pytest.mark.parametrize(
    "means", [[3e-4, 1e-4], [0, 1e-3, 2e-4, 2e-4, 0], [1e-4] * 16, [0.9999, 0.5, 0.9995]]
)
def test_means_near_an_end(make, means, rng):
    horizon, policy = 60_000, make(len(means))
    problem = klucb.RewardTable(draw_table(rng, means, horizon, "binary"), means)
    path = reference.play(make(len(means)), problem.table, horizon)
    assert run_from(policy, problem, horizon).regret.tolist() == np.cumsum(path).tolist()
    run = Run(policy._engine, np.array([777, 31_000]))  # so few checkpoints leave room to jump
    run.begin_phase(problem._source(0), np.arange(len(means)), horizon)
    assert run.advance(math.inf)
    assert run.regret.tolist() == np.cumsum(path)[[776, 30_999]].tolist()
    assert run.pulls.tolist() == np.bincount(path).tolist()
    assert run.draws < horizon / 4 or max(means) > 0.5  # there, some indices truly take turns


@pytest.mark.parametrize("kind", [klucb.BayesUCB, klucb.EmpiricalKLUCB])
@pytest.mark.parametrize("arms", [17, 300])
def test_leaps_go_on_among_many_arms(kind, arms):
    means, policy = np.r_[np.linspace(0, 0.5, arms - 1), 0.9], kind(arms, seed=0)
    run = Run(policy._engine, np.array([10**6]))
    run.begin_phase(klucb.Arms(means)._source(0), 0.9 - means, 10**6)
    assert run.advance(math.inf)
    assert run.draws < 50_000


@pytest.mark.parametrize(
    ("means", "horizon"), [([0, 0, 0], 1e11), ([1 - 1e-6, 1 - 1e-5], 1e11), ([1, 1, 0], 2**53)]
)
def test_bayes_ucb_goes_far_at_the_ends(means, horizon):
    pulls = klucb.simulate(klucb.BayesUCB(len(means)), means, horizon, runs=1, seed=0).pulls[0]
    assert np.ptp(pulls) <= 1 if max(means) == 0 else pulls[:2].max() > 0.99 * horizon


def test_coasting_with_random_ties_does_not_depend_on_the_checkpoints():
    few, many = (
        klucb.simulate(klucb.KLUCB(3), [2e-5, 1e-5, 0], 1e6, runs=5, seed=0, checkpoints=times)
        for times in ([50_001], np.arange(1, 10**6, 1000))
    )
    assert few.pulls.tolist() == many.pulls.tolist()
    assert few.regret[:, 0].tolist() == many.regret[:, 50].tolist()


def in_family(family, means):
    return klucb.KLUCB(len(means), family=family), klucb.Arms(means, family=family)


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        *(
            (policy, klucb.Arms(means))
            for means in ([0.5, 0.3, 0.1], [1, 0.5])
            for policy in (
                klucb.IMED(len(means)),
                klucb.DMED(len(means)),
                klucb.Thompson(len(means)),
                klucb.Thompson(len(means), prior=(0.5, 0.5)),
            )
        ),
        (klucb.EmpiricalKLUCB(2), klucb.Empirical([0, 0.5, 1], [[1, 5, 2], [3, 5, 1]])),
        (klucb.IMED(2, nonparametric=True), klucb.Arms([0.5, 0.3])),
        *(in_family(None, means) for means in ([1e-6, 1e-7], [1 - 1e-13, 0.5], [1 - 1e-10, 0.5])),
        in_family(klucb.Gaussian(sigma=2), [1, 0]),
        in_family(klucb.Poisson(), [1e12, 1e11]),
        in_family(klucb.Binomial(trials=10**9), [5e8, 4e8]),
    ],
    ids=repr,
)
def test_a_trillion_rounds(policy, problem):
    run = Run(copy.deepcopy(policy)._engine, np.array([10**12]))
    run.begin_phase(problem._source(0), problem.means.max() - problem.means, 10**12)
    assert run.advance(300)
    assert run.draws < 3e7
    assert run.pulls[0] > 0.999e12
