"""Leaping is exact: the same path on a table, and the same law on random rewards."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import klucb
from klucb._simulation.run import Run
from klucb._simulation.sources import TableSource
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
    run.begin_phase(TableSource(table, np.zeros(2), generator), np.array([0.0, 1]), 2000)
    assert run.advance(10**6)
    assert run.regret.tolist() == np.cumsum(reference.play(plain, table, 2000)).tolist()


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


@pytest.mark.parametrize("means", [[0.5], [1, 0.5], [0.5, 1], [0.9, 0.8, 0]])
@pytest.mark.parametrize("options", [{}, {"alpha": 2}, {"c": 3, "ties": "first"}])
def test_the_longest_horizon(means, options):
    result = klucb.simulate(klucb.KLUCB(len(means), **options), means, 2**53, runs=1, seed=0)
    assert result.pulls.sum() == result.times[-1] == 2**53
    assert result.regret[0, -1] < 400
