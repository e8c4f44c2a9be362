"""Sweeps and blocks end in the plain loop's very state, and rewards are fixed paths."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from klucb._simulation.play.run import Run
from klucb._simulation.rewards.sources import halves

MEANS = [0, 1, 0.5, 0.5, 0.1, 0.1, 0.05, 0.9, 0.99, 0.01, 0.002]
FAMILIES = [None] * 6 + [klucb.Poisson(), klucb.Bounded(low=-1, high=3), klucb.Binomial(trials=2)]


# Sums of the ends of DYADIC are exact, so a plain loop has the very same ties.
DYADIC = [
    *(klucb.Bounded(low=a, high=b) for a, b in [(0, 2), (-1, 1), (-7.5, -0.25), (0.25, 0.75)]),
    *(klucb.Binomial(trials=n) for n in (2, 3, 10, 1000)),
]
ROUNDED = [klucb.Bounded(low=a, high=b) for a, b in [(0, 0.3), (-0.1, 0.7), (1e3 + 0.1, 1e3 + 0.8)]]


def plain_loop(policy, table, times, sums=None, counts=None):
    """The pulls at each checkpoint, by one `select` and one `update` a round, ties to the first."""
    if sums is not None:
        policy.add_counts(sums, counts)
    select, update, rows = policy.select, policy.update, [iter(row) for row in table.tolist()]
    start, found = policy.counts, []
    for rounds in np.diff([0, *times]):
        for _ in range(rounds):
            arm = select()
            update(arm, next(rows[arm]))
        found.append(policy.counts - start)
    return np.array(found)


def random_policy(rng, arms, horizon, paying=None):
    """Return a function of `ties` that makes a policy, for arms of that family."""
    families = FAMILIES
    if paying:
        low, high = paying.range
        wider = klucb.Bounded(low=low - 0.3, high=high + 1)
        families = [paying] * 4 + [wider, klucb.Poisson() if low >= 0 else wider]
    family, kind = families[rng.integers(len(families))], rng.random()
    if kind < 0.12:
        sigma = rng.choice([0.5, 0.1, 2])
        return lambda ties: klucb.UCB(arms, sigma=sigma, ties=ties)
    if kind < 0.24:
        return lambda ties: klucb.KLUCBPlusPlus(arms, horizon=horizon, family=family, ties=ties)
    if kind < 0.36:
        return lambda ties: klucb.IMED(arms, family=family, ties=ties)
    alpha, c = rng.choice([0, 0, 0, 1, 1, 2, 2 * rng.random()]), rng.choice([0, 0, 0, 0.5, 3, 20])
    return lambda ties: klucb.KLUCB(arms, alpha=alpha, c=c, family=family, ties=ties)


def random_means(rng):
    size = rng.choice([1, 2, 2, 3, 3, 5, 10, 40, 100])
    close = np.clip(rng.random() + rng.normal(0, 0.02, size), 0, 1)
    return [rng.choice(MEANS, size), rng.random(size), close][rng.integers(3)]


def arms_of(family, chances):
    low, high = family.range
    return klucb.Arms(np.clip(low + (high - low) * np.array(chances), low, high), family=family)


def rewards_of(problem, key, n):
    low, high = problem.family.range
    wins = np.array([problem._source(key, n).rewards(a, 0, n) for a in range(problem.means.size)])
    return wins * 1.0 if problem.family._trials > 1 else np.where(wins, high, low)


def random_times(rng, horizon):
    return np.unique([*(horizon ** rng.random(rng.choice([0, 3, 30]))).astype(int), horizon])


def run_of(policy, source, times, sums=None, counts=None):
    engine = policy._build(source.size, np.random.PCG64(0))
    if sums is not None:
        engine.set_totals(sums, counts, sum(counts) + 1)
    history = np.empty((len(times), source.size), np.int64)
    run = Run(engine, times, history)
    run.begin_phase(source, np.zeros(source.size), times[-1])
    assert run.advance(math.inf)
    return history, run.swept


def check_tables(seed, problems, horizons):
    rng, swept, played = np.random.default_rng(seed), 0, 0
    for _ in range(problems):
        means, horizon = random_means(rng), int(rng.choice(horizons))
        means = means[: 10**6 // horizon + 2]
        table = (rng.random((means.size, horizon)) < means[:, None]).astype(float)
        make, times = random_policy(rng, means.size, horizon), random_times(rng, horizon)
        ours, rounds = run_of(make("first"), klucb.RewardTable(table)._source(0), times)
        assert_array_equal(ours, plain_loop(make("first"), table, times), repr(make("first")))
        swept, played = swept + rounds, played + horizon
    assert swept > 0.3 * played


def test_tables_give_the_plain_loops_pulls():
    check_tables(0, 300, [30, 300, 3000])


@pytest.mark.slow
def test_thousands_of_tables():
    check_tables(1, 2000, [100, 1000, 3000, 8000])


@pytest.mark.slow
def test_long_tables():
    check_tables(2, 16, [300_000, 600_000])


def late_state(rng, make, size):
    """Totals from late in a run, where no table reaches, and means to go on with."""
    means = np.clip(rng.choice([0.003, 0.1, 0.5, 0.97]) * (1 - rng.random(size) ** 4 / 2), 0, 1)
    horizon = int(10 ** rng.uniform(4, 8))
    engine = make("first")._build(size, np.random.PCG64(0))
    run = Run(engine, np.array([horizon]))
    run.begin_phase(klucb.Arms(means)._source(int(rng.integers(2**63))), np.zeros(size), horizon)
    run.advance(math.inf)
    return means, engine.sum_array, engine.count_array


def test_races_late_in_a_run(rng):
    swept = 0
    for _ in range(40):
        size = int(rng.integers(2, 5))
        make, times = random_policy(rng, size, 10**8), random_times(rng, 10_000)
        means, *totals = late_state(rng, make, size)
        table = (rng.random((size, 10_000)) < means[:, None] * rng.choice([1, 0.9])).astype(float)
        ours, rounds = run_of(make("first"), klucb.RewardTable(table)._source(0), times, *totals)
        assert_array_equal(ours, plain_loop(make("first"), table, times, *totals))
        swept += rounds
    assert swept > 50_000


@pytest.mark.parametrize("count", [1e9, 1e12, 4e15])
@pytest.mark.parametrize("alpha", [0, 1, 2])
def test_races_within_rounding(count, alpha, rng):
    """The rival's sum is the greatest that leaves it behind."""
    times = np.arange(100, 4001, 100)
    for _ in range(12):
        mean = rng.choice([0.01, 0.5, 0.9])
        counts = np.floor([count, count * rng.choice([1e-3, 0.3, 0.7, 1])])
        sums, step = np.floor([count * mean, 0]), 2.0**52
        while step >= 1:
            more = np.add(sums, [0, step])
            behind = more[1] <= counts[1] and not klucb.select(more, counts, alpha=alpha)
            sums, step = more if behind else sums, step / 2
        table = (rng.random((2, 4000)) < mean).astype(float)
        policy, source = (
            klucb.KLUCB(2, alpha=alpha, ties="first"),
            klucb.RewardTable(table)._source(0),
        )
        ours, _ = run_of(policy, source, times, sums, counts)
        assert_array_equal(ours, plain_loop(policy, table, times, sums, counts))


@pytest.mark.parametrize(
    "make",
    [
        lambda: klucb.KLUCB(3, ties="first"),
        lambda: klucb.KLUCBPlus(3, ties="first"),
        lambda: klucb.IMED(3, ties="first"),
        lambda: klucb.DMED(3, ties="first"),
    ],
)
@pytest.mark.slow
def test_drawn_rewards_give_the_plain_loops_pulls_on_the_same_rewards(make):
    problem, times = klucb.Arms([0.3, 0.297, 0.25]), np.array([200_000, 333_333, 500_000])
    table = np.array([problem._source(5).rewards(arm, 0, times[-1]) for arm in range(3)], float)
    assert_array_equal(
        run_of(make(), problem._source(5), times)[0], plain_loop(make(), table, times)
    )


@pytest.mark.parametrize("family", DYADIC, ids=repr)
def test_bounded_and_binomial_arms_give_the_plain_loops_pulls(family, rng):
    swept = played = 0
    for key in range(25):
        problem, horizon = arms_of(family, random_means(rng)[:10]), int(rng.choice([300, 4000]))
        make = random_policy(rng, problem.means.size, horizon, family)
        times = random_times(rng, horizon)
        ours, rounds = run_of(make("first"), problem._source(key, horizon), times)
        table = rewards_of(problem, key, horizon)
        assert_array_equal(ours, plain_loop(make("first"), table, times), repr(make("first")))
        swept, played = swept + rounds, played + horizon
    assert swept > 0.1 * played


@pytest.mark.parametrize("family", [DYADIC[1], DYADIC[5]], ids=repr)
@pytest.mark.parametrize("kind", ["KLUCB", "IMED", "DMED", "EmpiricalKLUCB"])
@pytest.mark.slow
def test_and_so_do_long_runs_of_them(kind, family):
    problem, times = arms_of(family, [0.3, 0.297, 0.25]), np.array([150_000, 300_000])
    given = dict(zip(("low", "high"), family.range, strict=True))
    policy = getattr(klucb, kind)(3, ties="first", **given if "Emp" in kind else {"family": family})
    ours = run_of(policy, problem._source(5), times)[0]
    assert_array_equal(ours, plain_loop(policy, rewards_of(problem, 5, times[-1]), times))


@pytest.mark.parametrize("family", [klucb.Bernoulli(), *ROUNDED, DYADIC[5]], ids=repr)
def test_no_result_depends_on_the_checkpoints(family, rng):
    """With a checkpoint in every round there are only steps. Random ties must agree too."""
    for _ in range(100):
        means, horizon = random_means(rng), int(rng.choice([200, 3000]))
        policy, source = (
            random_policy(rng, means.size, horizon, family)("random"),
            arms_of(family, means)._source,
        )
        times = random_times(rng, horizon)
        steps, swept = run_of(policy, source(7), np.arange(1, horizon + 1))
        assert swept == 0 or means.size == 1
        assert_array_equal(run_of(policy, source(7), times)[0], steps[times - 1])


@pytest.mark.parametrize("family", [klucb.Bernoulli(), ROUNDED[1], DYADIC[6]], ids=repr)
def test_nor_does_a_long_one(family, rng):
    for _ in range(30):
        means, horizon = rng.random(rng.integers(2, 8)), int(10 ** rng.uniform(6, 12))
        policy, source = (
            random_policy(rng, means.size, horizon, family)("random"),
            arms_of(family, means)._source,
        )
        few = random_times(rng, horizon)
        many = np.union1d(few, np.geomspace(1, horizon, 150)[:-1].astype(int))
        expected = run_of(policy, source(3), many)[0][np.isin(many, few)]
        assert_array_equal(run_of(policy, source(3), few)[0], expected)


def test_changing_tables(rng):
    tables = [(rng.random((3, 9000)) < np.c_[m]) * 1.0 for m in ([0.6, 0.3, 0.5], [0.1, 0.8, 0.5])]
    problem = klucb.Changing(list(map(klucb.RewardTable, tables)), [4001])
    policy = klucb.KLUCB(3, ties="first")
    ours = klucb.simulate(policy, problem, 9000, runs=1, checkpoints=3).pulls[0]
    for t in range(9000):
        arm = policy.select()
        policy.update(arm, tables[t >= 4000][arm, int(policy.counts[arm])])
    assert_array_equal(ours, policy.counts)


def test_regret_rounds_alike_however_a_checkpoint_is_reached():
    few, many = (
        klucb.simulate(
            klucb.KLUCB(4), [0.1, 0.7, 0.3, 0.69], 5000, runs=9, seed=0, checkpoints=times
        )
        for times in ([400, 3000], range(1, 5001))
    )
    assert few.regret.tolist() == many.regret[:, [399, 2999, 4999]].tolist()


def test_a_table_runs_out_only_when_the_plain_loops_would(rng):
    table = (rng.random((3, 5000)) < np.c_[[0.6, 0.3, 0.5]]) * 1.0
    most = int(plain_loop(klucb.KLUCB(3, ties="first"), table, [5000]).max())
    policy, options = klucb.KLUCB(3, ties="first"), {"runs": 1, "checkpoints": 1}
    result = klucb.simulate(policy, klucb.RewardTable(table[:, :most]), 5000, **options)
    assert result.pulls.max() == most
    with pytest.raises(ValueError, match="table ran out"):
        klucb.simulate(policy, klucb.RewardTable(table[:, : most - 1]), 5000, **options)


@pytest.mark.parametrize("family", [klucb.Bernoulli(), DYADIC[2], DYADIC[5]], ids=repr)
def test_every_policy_meets_the_same_rewards(family):
    problem, horizon, (low, high) = arms_of(family, [0.3, 0.299]), 10**6, family.range
    policies = [make(2, family=family) for make in (klucb.KLUCB, klucb.IMED, klucb.Thompson)]
    for policy in (*policies, klucb.EmpiricalKLUCB(2, low=low, high=high)):
        engine = policy._build(2, np.random.PCG64(0))
        run = Run(engine, np.array([horizon]))
        run.begin_phase(problem._source(1), np.zeros(2), horizon)
        run.advance(math.inf)
        expected = [problem._source(1).sums(arm, run.pulls[arm], 1)[0] for arm in range(2)]
        assert engine.sum_array.tolist() == expected


def fits(found, chances):
    """Pearson's test of counts against exact chances, to five deviations."""
    expected = found.sum() * np.array(chances, float)
    usual = expected > 10
    squares = np.sum((found - expected)[usual] ** 2 / expected[usual])
    rest = found.sum() - expected[usual].sum()
    return squares < usual.sum() + 5 * math.sqrt(2 * usual.sum()) and abs(
        found[~usual].sum() - rest
    ) < 5 * math.sqrt(abs(rest) + 1)


@pytest.mark.parametrize(
    ("half", "wins"),
    [
        *((64, k) for k in (1, 2, 13, 64, 65, 120)),
        *((128, 128), (256, 129), (256, 256), (256, 300), (1024, 131), (2**14, 3001)),
        *((2**50, k) for k in (7, 128, 129, 1000, 2**51 - 400)),
    ],
)
def test_halves_have_the_hypergeometric_law(half, wins):
    least = max(0, wins - half)
    found = np.bincount(halves(half, wins, 400_000) - least, minlength=min(half, wins) - least + 1)
    with mpmath.workdps(60):
        chances = [
            mpmath.binomial(half, x)
            * mpmath.binomial(half, wins - x)
            / mpmath.binomial(2 * half, wins)
            for x in range(least, least + found.size)
        ]
    assert fits(found, chances)


@pytest.mark.parametrize(("half", "wins"), [(2**30, 2**29 + 1), (2**50, 2**50), (2**50, 2**47 + 3)])
def test_so_do_large_ones(half, wins):
    """Each bin's chance is the integral of the exact chances, which are smooth at this size."""
    spread = math.sqrt(wins * (1 - wins / half / 2) / 4)
    edges = wins // 2 + np.floor(spread * np.linspace(-6, 6, 25)).astype(int)
    draws = halves(half, wins, 400_000)

    def chance(x):
        sizes = (x, half - x, wins - x, half - wins + x, 2 * half)
        logs = [mpmath.loggamma(n + 1) for n in (half, half, wins, 2 * half - wins, *sizes)]
        return mpmath.exp(sum(logs[:4]) - sum(logs[4:]))

    with mpmath.workdps(40):
        ends = [mpmath.mpf(int(edge)) - 0.5 for edge in edges]
        chances = [
            (b - a)
            * (chance(a) + 3 * chance((2 * a + b) / 3) + 3 * chance((a + 2 * b) / 3) + chance(b))
            / 8
            for a, b in itertools.pairwise(ends)
        ]
    assert fits(np.histogram(draws, edges)[0], chances)
    assert fits(np.bincount(draws % 8), [1 / 8] * 8)


@pytest.mark.parametrize("start", [0, 2**17 - 50_000, 2**40 - 50_000])
@pytest.mark.parametrize("mean", [0.003, 0.1, 0.5, 0.93, 0.998])
def test_a_paths_rewards_are_independent(mean, start):
    """Each pattern of four comes as often as it should, and so does a success in each place."""
    rewards = klucb.Arms([mean])._source(start).rewards(0, start, 256_000)
    wins = np.array([pattern.bit_count() for pattern in range(16)])
    patterns = np.bincount(rewards.reshape(-1, 4) @ [1, 2, 4, 8], minlength=16)
    assert fits(patterns, mean**wins * (1 - mean) ** (4 - wins))
    assert fits((rewards == (mean <= 0.5)).reshape(-1, 32, 2).sum(axis=(0, 2)), [1 / 32] * 32)
    chances = [math.comb(256, k) * mean**k * (1 - mean) ** (256 - k) for k in range(257)]
    assert fits(np.bincount(rewards.reshape(-1, 256).sum(axis=1), minlength=257), chances)


@pytest.mark.parametrize("start", [0, 2**40 - 50_000])
@pytest.mark.parametrize(("trials", "chance"), [(2, 0.5), (3, 0.9), (7, 1e-3), (200, 0.3)])
def test_a_paths_binomial_rewards_are_independent(trials, chance, start):
    """Sums of neighbours have the law that they should, wherever they begin."""
    problem = klucb.Arms([trials * chance], family=klucb.Binomial(trials=trials))
    rewards = problem._source(start).rewards(0, start, 120_001)
    for size, shift in itertools.product((1, 2, 3), (0, 1)):
        n, sums = size * trials, rewards[shift:][:120_000].reshape(-1, size).sum(axis=1)
        chances = [math.comb(n, k) * chance**k * (1 - chance) ** (n - k) for k in range(n + 1)]
        assert fits(np.bincount(sums, minlength=n + 1), chances)


def test_the_first_binomial_rewards_are_independent():
    problem = klucb.Arms([0.6], family=klucb.Binomial(trials=2))
    first = np.array([problem._source(key).rewards(0, 0, 4) for key in range(30_000)])
    one = np.array([0.49, 0.42, 0.09])
    chances = np.einsum("a,b,c,d->abcd", one, one, one, one).ravel()
    assert fits(np.bincount(first @ [27, 9, 3, 1], minlength=81), chances)


@pytest.mark.parametrize(("trials", "horizon"), [(2**21, 2**40), (2**21, 2**50), (2**53, 10**4)])
def test_there_may_be_more_trials_than_a_path_counts(trials, horizon):
    family, pulls = klucb.Binomial(trials=trials), horizon // 2000
    problem = arms_of(family, [0.3, 0.2])
    z = (problem._source(0, horizon).sums(0, pulls, 2000) / pulls / trials - 0.3) / 0.21**0.5
    assert abs(np.std(z * (pulls * trials) ** 0.5) - 1) < 0.08
    result = klucb.simulate(klucb.KLUCB(2, family=family), problem, horizon, runs=2, seed=0)
    assert result.pulls.tolist() == [[horizon - 1, 1]] * 2


def test_a_paths_long_sums_are_independent_binomials():
    mean, pulls = 0.3, 2**36 + 1
    z = (klucb.Arms([mean])._source(1).sums(0, pulls, 100_000) - mean * pulls) / math.sqrt(
        0.21 * pulls
    )
    edges = np.linspace(-7, 7, 29)
    chances = np.diff([float(mpmath.ncdf(edge)) for edge in edges])
    for size in (1, 2, 10, 100):
        assert fits(np.histogram(z.reshape(-1, size).sum(axis=1) / size**0.5, edges)[0], chances)


def test_close_arms_cost_no_more_than_their_changes_of_lead():
    """With two clocks, a barrier's line is loosest at its ends."""
    run = Run(klucb.KLUCBPlus(2)._build(2, np.random.PCG64(0)), np.array([10**9]))
    run.begin_phase(klucb.Arms([0.04981, 0.04985])._source(0), np.zeros(2), 10**9)
    assert run.advance(math.inf)
    assert run.draws < 4e6
