"""Rewards from any distribution or sampler, problems drawn as they are needed, and `stop`."""

import concurrent.futures
import math
import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from klucb._simulation.problem import prior
from tests import reference
from tests.memory import traced

stats = pytest.importorskip("scipy.stats")
BETAS = [stats.beta(2, 3), stats.beta(3, 3), stats.beta(0.5, 0.7)]


def normal_mean(centre, sigma):
    return mpmath.quad(lambda x: 1 - mpmath.ncdf(x, centre, sigma), [0, min(abs(centre), 1), 1])


@pytest.mark.parametrize(
    ("arm", "clip", "mean"),
    [
        (stats.norm(0.2, 0.3), (0, 1), normal_mean(0.2, 0.3)),
        (stats.norm(2, 1), (0, 1), normal_mean(2, 1)),
        (stats.norm(0.3, 1e-9), (0, 1), 0.3),
        (stats.norm(-50, 1), (0, 1), 0),
        (stats.expon(scale=5), (0, 10), -5 * math.expm1(-2)),
        (stats.cauchy(), (0, 1), 0.25 + math.log(2) / (2 * math.pi)),
        (stats.pareto(1), (0, 1e12), 1 + math.log(1e12)),
        (stats.poisson(2), (0.5, 2), 2 - 3.5 * math.exp(-2)),
        (stats.rv_discrete(values=([0.5, 1.5], [0.75, 0.25])), (0, 1), 0.625),
        (stats.yulesimon(2), (0, 2.5), 17 / 12),
        (stats.hypergeom(4, 2, 2), (0.5, 1.5), 1),
        (stats.pareto(1.1), (0, 2), 11 - 10 / 2**0.1),
        (stats.beta(2, 5), None, 2 / 7),
        (stats.rv_histogram(([1, 3], [0, 1, 2])), None, 1.25),
        ([0.25, 3, -1, 0.25], (0, 1), 0.375),
    ],
)
def test_means_and_rewards_allow_for_clipping(arm, clip, mean):
    problem = klucb.Distributions([arm], clip=clip)
    assert problem.means[0] == pytest.approx(float(mean), rel=1e-12, abs=1e-15)
    paid = problem._source(1).sums(0, 1, 20_000)
    assert problem._support[0] <= paid.min() <= paid.max() <= problem._support[1]
    if clip != (0, 1e12):  # most of that mean is in rewards too rare to see
        assert paid.mean() == pytest.approx(float(mean), abs=4 * paid.std() / 141 + 1e-12)


def test_scipys_newer_distributions():
    if not hasattr(stats, "Normal"):
        pytest.skip("needs SciPy 1.15")
    problem = klucb.Distributions([stats.Normal(mu=0.2, sigma=0.3)], clip=(0, 1))
    assert problem.means[0] == pytest.approx(float(normal_mean(0.2, 0.3)), rel=1e-12)
    assert problem._source(1).sums(0, 1, 20_000).mean() == pytest.approx(problem.means[0], abs=0.01)
    with pytest.raises(ValueError, match="finite mean"):
        klucb.Distributions([inverse := 1 / stats.Uniform(a=0, b=1)])
    assert klucb.Distributions([inverse], clip=(0, math.e)).means[0] == pytest.approx(2, rel=1e-12)


@pytest.mark.parametrize(
    ("arms", "clip", "error", "message"),
    [
        ([stats.cauchy()], None, ValueError, r"arms\[0\] must have a finite mean.*cauchy"),
        ({"a": stats.beta}, None, TypeError, r"arms\['a'\] must be given its parameters"),
        ([stats.beta(-1, 2)], None, ValueError, "valid value"),
        ([stats.norm([0, 1])], None, ValueError, "one valid value"),
        ([[0.5, math.nan]], None, ValueError, r"arms\[0\]"),
        ([stats.bernoulli(0.25, loc=0.5)], None, ValueError, "whole loc"),
        ([stats.invweibull(0.4)], None, ValueError, "finite mean"),
        ([stats.vonmises(1, loc=3)], None, ValueError, "circle"),
        ([{0: 0.3, 1: 0.7}], None, TypeError, "Empirical"),
        ([[]], None, ValueError, r"arms\[0\]"),
        ([], None, ValueError, "at least one arm"),
        ([math.sin], None, TypeError, "Sampler"),
        ([[0.5]], (1, 0), ValueError, "clip must be"),
        ([stats.norm(), stats.norm()], None, ValueError, "policy's range.*clip="),
    ],
)
def test_bad_arms(arms, clip, error, message):
    with pytest.raises(error, match=message):
        klucb.simulate(klucb.KLUCB(2), klucb.Distributions(arms, clip=clip), 10)


def beta(arm, rng):
    return rng.beta(2 + arm, 3)


def rare_slump(arm, rng):
    return 0.0 if rng.random() < 0.002 else 0.6 + 0.02 * arm


def problem_of(kind):
    if kind == "distributions":
        return klucb.Distributions(BETAS)
    sample = rare_slump if kind == "slumps" else beta
    return klucb.Sampler(pytest.importorskip("numba").njit(sample), [0.4, 0.5, 4 / 7])


def rewards_of(problem, horizon):
    """What each arm pays, to a policy that pulls nothing else."""
    rows = [[] for _ in problem.means]
    for arm, row in enumerate(rows):
        policy = klucb.CustomPolicy(3, lambda *_, a=arm: a, lambda *x, r=row: r.append(x[2]))
        klucb.simulate(policy, problem, horizon, runs=1, seed=3)
    return np.array(rows)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["distributions", "numba", "slumps"])
def test_leaps_have_a_plain_loops_pulls_on_the_same_rewards(kind):
    table = rewards_of(problem := problem_of(kind), 6000)
    for policy, plain, horizon in (
        (klucb.KLUCB(3, ties="first"), reference.KLUCB(3), 6000),
        (klucb.KLUCBPlus(3, ties="first"), reference.KLUCB(3, 1), 6000),
        (klucb.IMED(3, ties="first"), reference.IMED(3), 6000),
        (klucb.EmpiricalKLUCB(3, ties="first"), reference.Empirical(3), 1200),
        (klucb.IMED(3, nonparametric=True, ties="first"), reference.NonparametricIMED(3), 1200),
    ):
        options = {"checkpoints": range(1, horizon + 1), "checkpoint_pulls": True}
        result = klucb.simulate(policy, problem, horizon, runs=1, seed=3, **options)
        path = np.diff(result.checkpoint_pulls[0], axis=0, prepend=0).argmax(axis=1)
        assert_array_equal(path, reference.play(plain, table, horizon))


@pytest.mark.slow
@pytest.mark.parametrize("arms", [3, 20])
def test_bounds_on_long_histograms_change_no_choice(arms, rng):
    """Two arms are close, and both pass the length from which they are put into bins."""
    table = rng.beta(np.array([[3], [2.99], *[[0.3]] * (arms - 2)]), 3, (arms, 3000))
    policy, plain = klucb.EmpiricalKLUCB(arms, ties="first"), reference.Empirical(arms)
    result = klucb.simulate(policy, klucb.RewardTable(table), 3000, runs=1)
    for t in range(3000):
        arm, scores = policy.select(), policy.indices() if t % 3 else None
        if t % 99 == 1:
            assert scores == pytest.approx(plain.scores(), abs=1e-12)
        assert scores is None or arm == scores.argmax()
        if t % 7 == 0:
            assert policy.select_top(2) == np.argsort(-policy.indices(), kind="stable")[:2].tolist()
        for each in (policy, plain):
            each.update(arm, table[arm, plain.counts[arm]])
    assert result.pulls[0].tolist() == plain.counts
    assert min(plain.counts[:2]) > 700


def test_a_numba_sampler_gives_what_its_python_gives():
    policy, compiled = klucb.KLUCB(3), problem_of("numba")
    plain = klucb.Sampler(beta, compiled.means)
    assert (compiled._compiled, plain._compiled) == (True, False)
    first, second = (klucb.simulate(policy, x, 3000, runs=3, seed=0) for x in (compiled, plain))
    assert_array_equal(first.regret, second.regret)


def test_a_numba_samplers_faults_reach_the_caller():
    @pytest.importorskip("numba").njit
    def sample(arm, rng):
        if arm == 2:
            raise ValueError("no such arm")
        return 1.5 if rng.random() < 0.001 else 0.5

    with pytest.raises(ValueError, match="no such arm"):
        klucb.simulate(klucb.KLUCB(3), klucb.Sampler(sample, [0.5] * 3), 10, seed=0)
    with pytest.raises(ValueError, match=r"a reward of arm 0.*1\.5"):
        klucb.simulate(klucb.KLUCB(1), klucb.Sampler(sample, [0.5]), 1e5, seed=0)


def test_distributions_go_wherever_a_problem_does(tmp_path, rng):
    problem = klucb.Distributions({"b": rng.random(10**5), "a": stats.beta(1, 4)})
    policy, options = klucb.KLUCB(["a", "b"]), {"runs": 4, "seed": 0}
    result = klucb.simulate(policy, problem, 500, **options)
    assert result.means[0] == 0.2
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        copy = pickle.loads(pickle.dumps(problem))
        again = klucb.simulate(policy, copy, 500, executor=pool, **options)
    assert_array_equal(again.regret, result.regret)
    result.save(path := tmp_path / "result.npz")
    assert path.stat().st_size < 20_000
    assert klucb.identify(klucb.TopTwo(["a", "b"]), problem, **options).answers == [["b"]] * 4
    changing = klucb.Changing([problem, klucb.Distributions({"a": [1], "b": [0]})], [100])
    drawn = klucb.simulate(policy, klucb.Prior(lambda rng: changing), 500, **options)
    assert drawn.means[:, 1].tolist() == [[1, 0]] * 4


def table(rng):
    return klucb.RewardTable(rng.random((2, 5000)))


def jumping(rng):
    return (
        klucb.Changing(rng.random((2, 2)), [50]) if rng.random() < 0.2 else klucb.Arms([0.2, 0.5])
    )


@pytest.mark.parametrize("draw", [table, jumping])
def test_batches_of_problems_change_nothing(draw, monkeypatch):
    def played():
        return klucb.simulate(klucb.Thompson(2), klucb.Prior(draw), 100, runs=15, seed=0)

    whole = played()
    monkeypatch.setattr(prior, "_BATCH_BYTES", 0)
    parts = played()
    for name in ("times", "regret", "pulls", "means"):
        assert_array_equal(getattr(parts, name), getattr(whole, name))
    assert parts.settings == whole.settings


def test_a_prior_holds_few_tables(monkeypatch):
    monkeypatch.setattr(prior, "_BATCH_BYTES", 10**5)
    peak = traced(lambda: klucb.simulate(klucb.KLUCB(2), klucb.Prior(table), 9, runs=100)).peak
    assert peak < 20 * 80_000


class InTurn:
    t = 0

    def select(self):
        return self.t % 3

    def update(self, arm, reward):
        self.t += 1


@pytest.mark.parametrize("stop", ["proven", "heuristic"])
@pytest.mark.parametrize(
    "policy", [InTurn(), klucb.CustomPolicy(3, lambda state, sums, counts, t, rng: counts.argmin())]
)
def test_any_rule_stops_where_track_and_stop_would(policy, stop, rng):
    rewards = 1.0 * (rng.random((3, 2000)) < [[0.3], [0.4], [0.7]])
    outcome = klucb.identify(policy, klucb.RewardTable(rewards), runs=2, stop=stop, delta=0.01)
    judge, draws = klucb.TrackAndStop(3, delta=0.01, threshold=stop), 0
    while not judge.done:
        judge.update(draws % 3, rewards[draws % 3, draws // 3])
        draws += 1
    assert (outcome.draws.tolist(), outcome.answers) == ([draws] * 2, [[2]] * 2)


def test_stop_judges_by_the_arms_own_family():
    problem = klucb.Arms([0, 0.2], family=klucb.Gaussian(sigma=3))
    outcome = klucb.identify(klucb.UCB(2), problem, stop="proven", limit=300, seed=0)
    assert (outcome.stopped & ~outcome.correct).mean() <= 0.05


def test_stop_replaces_a_searchs_own_rule():
    def draws(policy, **options):
        return klucb.identify(policy, [0.7, 0.4, 0.3], runs=5, seed=0, **options).draws.tolist()

    strict, lax = (draws(klucb.TopTwo(3, delta=x), stop="proven", delta=1e-6) for x in (1e-6, 0.05))
    assert strict == lax
    assert sum(strict) == pytest.approx(sum(draws(klucb.TopTwo(3, delta=1e-6))), rel=0.2)
    with pytest.raises(ValueError, match="delta must be the policy's 1e-09"):
        draws(klucb.TopTwo(3, delta=1e-9), stop="proven")
    with pytest.raises(ValueError, match="delta needs stop="):
        draws(klucb.TopTwo(3), delta=0.01)
    with pytest.raises(ValueError, match="stop must be.*True"):
        draws(klucb.TopTwo(3), stop=True)
