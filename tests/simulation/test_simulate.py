import copy
import os
import pickle
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from klucb._simulation.play.run import Run
from tests import reference
from tests.catalogue import FIXED, POLICIES
from tests.memory import traced
from tests.regions import TEN_ARMS


def run(**options):
    settings = {"runs": 12, "seed": 7} | options
    return klucb.simulate(klucb.KLUCB(10), TEN_ARMS, settings.pop("horizon", 5000), **settings)


def test_results_do_not_depend_on_how_runs_are_shared():
    expected = run(workers=1)
    assert len({tuple(row) for row in expected.pulls}) == 12
    with (
        ThreadPoolExecutor(3) as threads,
        ProcessPoolExecutor(2, get_context("spawn")) as processes,
    ):
        for options in ({}, {"workers": 5}, {"executor": threads}, {"executor": processes}):
            assert_array_equal(run(**options).regret, expected.regret)
    assert_array_equal(run(runs=3, checkpoints=[17, 4000]).pulls, expected.pulls[:3])


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker():
    distributed = pytest.importorskip("distributed")
    options = {"horizon": 1e9, "runs": 200}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        address, process = next(iter(client.run(os.getpid).items()))
        job = background.submit(run, executor=client, **options)
        while not (job.done() or (client.has_what()[address] and client.processing()[address])):
            time.sleep(0.005)
        assert not job.done()
        os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))
        result = job.result(timeout=300)
    assert_array_equal(result.regret, run(**options).regret)


@pytest.mark.parametrize(
    "seed", [None, [1, 2], np.random.SeedSequence(4), np.random.default_rng(4)]
)
def test_the_recorded_seed_repeats_a_result(seed):
    result = run(seed=seed)
    assert_array_equal(run(seed=result.seed).regret, result.regret)


@pytest.mark.parametrize("make", POLICIES.values(), ids=POLICIES)
def test_each_policy_runs_as_it_does_from_python(make, rng):
    options = {"ties": "first"} if make in FIXED.values() else {}
    template, table = make(["a", "b", "c"], **options), rng.random((3, 300)).round(1)
    before = klucb.to_dict(template)
    result = klucb.simulate(template, klucb.RewardTable(table), 300, runs=2, seed=0)
    assert klucb.to_dict(template) == before
    if make not in FIXED.values():
        assert result.pulls[0].tolist() != result.pulls[1].tolist()
    else:
        expected = np.bincount(reference.play(make(3, ties="first"), table, 300))
        assert_array_equal(result.pulls, [expected, expected])


class Dice:
    arms = ("x", "y", "z")

    def __init__(self, rng):
        self.rng = rng

    def select(self):
        return self.arms[int(self.rng.random() * 3)]

    def update(self, arm, reward):
        assert arm in self.arms
        if reward > 1:
            raise ZeroDivisionError("mine")


class Stubborn(klucb.KLUCB):
    def select(self):
        return 1


class Bold(klucb.ThresholdPolicy):
    def threshold(self, t, counts):
        return np.log(t / counts)


def test_python_policies_and_samplers(rng):
    table = klucb.RewardTable(rng.random((3, 200)))
    expected = np.bincount(reference.play(reference.KLUCB(3, 1), table.table, 200))
    for policy in (reference.KLUCB(3, 1), Bold(3, ties="first")):
        assert_array_equal(klucb.simulate(policy, table, 200, runs=2).pulls, [expected] * 2)
    assert klucb.simulate(Stubborn(3), table, 9, runs=1).pulls.tolist() == [[0, 9, 0]]
    sampler = klucb.Sampler(lambda arm, rng: rng.random() * [0.1, 1][arm], [0.05, 0.5])
    first, second = (
        klucb.simulate(klucb.KLUCB(2), sampler, 500, runs=4, seed=1, workers=n) for n in (1, 2)
    )
    assert_array_equal(first.regret, second.regret)
    assert_allclose(first.regret[:, -1], 0.45 * first.pulls[:, 0])
    assert first.pulls[:, 0].max() < 50


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_python_policy_is_reseeded_for_each_run(kind):
    pulls = klucb.simulate(Dice(kind(0)), [0.1, 0.2, 0.3], 3000, runs=4, seed=0).pulls
    assert len({tuple(row) for row in pulls}) == 4
    again = klucb.simulate(Dice(kind(1)), [0.1, 0.2, 0.3], 3000, runs=4, seed=0, workers=2)
    assert_array_equal(again.pulls, pulls)


class Holder:
    def __init__(self, draw):
        self.draw = draw

    def select(self):
        draw = self.draw
        return int(2 * draw()) if callable(draw) else int(draw.random_raw() % 2)

    def update(self, arm, reward):
        pass


@pytest.mark.parametrize(
    "hold",
    [
        lambda seed: random.Random(seed).random,
        lambda seed: np.random.default_rng(seed).random,
        lambda seed: (lambda rng: lambda: rng.random())(random.Random(seed)),
        np.random.PCG64,
        lambda seed: partial(random.Random(seed).random),
        lambda seed: (lambda *draws: lambda: draws[0]())(random.Random(seed).random),
        lambda seed: lambda draw=random.Random(seed).random: draw(),  # noqa: B008
    ],
    ids=["method", "NumPy method", "closure", "bit generator", "partial", "tuple", "default"],
)
def test_a_generator_is_reseeded_however_it_is_held(hold):
    first, second = (
        klucb.simulate(Holder(hold(seed)), [0.1, 0.2], 3000, runs=3, seed=0).pulls
        for seed in (1, 2)
    )
    assert_array_equal(first, second)
    assert len(set(first[:, 0])) == 3


class Tiring:
    calls = 0

    def __call__(self, arm, rng):
        self.calls += 1
        return float(arm == (self.calls < 30))


def tiring():
    inner = Tiring()
    return lambda arm, rng: inner(arm, rng)


@pytest.mark.parametrize("make", [Tiring, tiring])
def test_each_run_has_a_fresh_sampler(make):
    problem = klucb.Sampler(make(), [0.5, 0.4])
    pulls = klucb.simulate(klucb.KLUCB(2, ties="first"), problem, 30, runs=3).pulls
    assert pulls.tolist() == [[1, 29]] * 3


def test_the_rate_is_the_problems_own():
    table = klucb.RewardTable([[0, 1] * 5, [1, 0, 0, 0, 0] * 2])
    sampler = klucb.Sampler(lambda arm, rng: 0.5, [0.5, 0.2])
    for family in (None, klucb.Poisson()):
        rates = [klucb.simulate(klucb.KLUCB(2, family=family), p, 5).rate for p in (table, sampler)]
        assert rates == [pytest.approx(0.3 / (0.2 * np.log(0.4) + 0.8 * np.log(1.6))), None]


def test_a_pool_that_is_shut_down_is_an_error():
    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(1) as background:
        policy = klucb.DiscountedKLUCB(2, discount=0.9)
        job = background.submit(klucb.simulate, policy, [0.5, 0.4], 1e14, runs=3, executor=pool)
        while pool._work_queue.qsize() < 2:
            time.sleep(0.01)
        time.sleep(0.05)
        pool.shutdown(wait=False, cancel_futures=True)
        with pytest.raises(CancelledError, match="executor"):
            job.result(timeout=60)


def test_changes_are_checkpoints_by_default():
    problem = klucb.Changing([[0.9, 0.4], [0.1, 0.3]], changes=[7777])
    assert {7776, 7777} <= set(klucb.simulate(klucb.KLUCB(2), problem, 10_000, runs=1).times)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_users_exception_reaches_the_caller(workers):
    with pytest.raises(ZeroDivisionError, match="mine"):
        klucb.simulate(Dice(random.Random()), klucb.RewardTable([[2]] * 3), 1, workers=workers)


def test_regret_follows_changing_means():
    problem = klucb.Changing([[0.9, 0.4], [0.1, 0.3], [1, 0]], changes=[11, 31])
    result = klucb.simulate(Stubborn(2), problem, 35, runs=1, checkpoints=[10, 11, 30, 31])
    assert_allclose(result.regret, [[5, 5, 5, 6, 10]])
    assert result.rate is None


@pytest.mark.slow
def test_drift_policies_beat_klucb_after_a_change():
    problem = klucb.Changing([[0.5, 0.3, 0.4], [0.5, 0.3, 0.9], [0.5, 0.8, 0.2]], [10_001, 20_001])
    plain, *others = (
        np.diff(klucb.simulate(policy, problem, 30_000, runs=30, seed=0, checkpoints=[10_000]).mean)
        for policy in (
            klucb.KLUCB(3),
            klucb.DiscountedKLUCB(3, discount=0.9995),
            klucb.SlidingWindowKLUCB(3, window=2000),
        )
    )
    assert max(others) < 0.7 * plain


@pytest.mark.parametrize(
    ("policy", "published"),
    [
        (klucb.KLUCB(10), 131.7),
        (klucb.KLUCBPlus(10), 79.2),
        (klucb.UCB(10), 393.7),
        (klucb.IMED(10), 79.7),
        (klucb.DMED(10), 82.7),
        (klucb.Thompson(10), 91.0),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_published_regret(policy, published):
    result = klucb.simulate(policy, TEN_ARMS, 20_000, runs=200, seed=0)
    assert abs(result.mean[-1] - published) < 0.01 * published + 3 * result.standard_error[-1]


def played():
    policy = klucb.KLUCB(2)
    policy.update(0, 1)
    return policy


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"problem": [0.5, 1.5]}, "means.*1.5"),
        ({"problem": [0.5, np.nan]}, "means.*nan"),
        ({"problem": [0.5]}, "1 arms, got 2"),
        ({"problem": klucb.RewardTable([[0, 1], [1, 1]])}, "table ran out"),
        ({"problem": klucb.Arms([1, 2], family=klucb.Poisson())}, r"range \[0, 1\]"),
        ({"problem": klucb.Sampler(lambda arm, rng: 3, [0, 1])}, "reward of arm.*3.0"),
        ({"policy": played()}, "unplayed"),
        ({"policy": reference.KLUCB(3)}, "select.*got 2"),
        ({"horizon": 10.5}, "horizon.*10.5"),
        ({"horizon": 0}, "horizon.*0"),
        ({"horizon": 2**53 + 1}, "horizon.*9007199254740993"),
        ({"runs": 0}, "runs.*0"),
        ({"runs": 10**13}, "memory.*runs="),
        ({"horizon": 1e15, "checkpoints": 10**14}, "memory.*checkpoints="),
        ({"checkpoints": [5, 101]}, "checkpoints.*101"),
        ({"workers": 0}, "workers.*0"),
        ({"seed": -1}, "seed.*-1"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        klucb.simulate(
            **{"policy": klucb.KLUCB(2), "problem": [0.5, 0.4], "horizon": 100} | changes
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: klucb.Empirical([0, 1], [[1, -1]]), "weights.*-1"),
        (lambda: klucb.Empirical([0, 1], [[0, 0]]), "not all zero"),
        (lambda: klucb.Empirical([0, 1], [[1, 1, 1]]), "2 columns"),
        (lambda: klucb.RewardTable([0, 1]), "table.*shape"),
        (lambda: klucb.RewardTable([[0, 1]], [0, 1]), "means.*1 entries"),
        (lambda: klucb.Arms([1e19], family=klucb.Poisson()), r"means.*1e\+19"),
        (lambda: klucb.Changing([[0.1], [0.2]], []), "changes"),
        (lambda: klucb.Changing([[0.1], [0.2, 0.3]], [5]), "same arms"),
    ],
)
def test_bad_problems(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_problems_pickle():
    parts = [
        klucb.Empirical([0, 1], [[1, 3], [2, 2]]),
        klucb.RewardTable(np.eye(2, 99)),
        [0.2, 0.1],
    ]
    problem = klucb.Changing(parts, [20, 40])
    twin = pickle.loads(pickle.dumps(problem))
    first, second = (klucb.simulate(klucb.KLUCB(2), p, 60, seed=0) for p in (problem, twin))
    assert_array_equal(first.regret, second.regret)


def test_memory_does_not_grow_with_the_horizon():
    short, long = (traced(lambda t=t: run(horizon=t, workers=1)).peak for t in (1e4, 1e10))
    assert long < 1.5 * short


@pytest.mark.parametrize(
    "work",
    [
        lambda n: klucb.upper_bound(np.zeros(1000 * n), 0.1),
        lambda n: klucb.simulate(klucb.KLUCB(300 * n), [0.5] * 300 * n, 100, runs=1),
        lambda n: run(runs=10 * n, horizon=100, workers=1),
    ],
    ids=["elements", "arms", "runs"],
)
def test_ten_times_the_size_takes_about_ten_times_the_memory(work):
    assert traced(lambda: work(100)).peak <= 10.5 * traced(lambda: work(10)).peak


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_run_that_would_take_days(workers):
    script = (
        "import klucb, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "policy, simulate = klucb.DiscountedKLUCB(2, discount=.9), klucb.simulate;"
        f"print(flush=True); simulate(policy, [.5, .4], 1e14, workers={workers})"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        (klucb.EmpiricalKLUCB(2, high=10), klucb.Arms([9, 1], family=klucb.Binomial(trials=10))),
        (klucb.KLUCB(2), klucb.Empirical(np.linspace(0, 1, 10**5), np.eye(2).repeat(50_000, 1))),
    ],
    ids=["tallied binomial", "many values"],
)
def test_a_stretch_ends_soon_though_each_reward_is_drawn_singly(policy, problem):
    """Ctrl-C waits for a stretch. Its rounds stand for its time, which no test may measure."""
    engine = policy._build(2, np.random.PCG64(0))
    engine.learn_many([0, 1] * 10**5, np.tile(problem.means, 10**5))
    engine.learn_many([problem.means.argmax()] * 10**6, [problem.means.max()] * 10**6)
    play = Run(engine, np.array([10**12]))
    play.begin_phase(problem._source(0), np.zeros(2), 10**12)
    play.advance(0)
    assert 0 < play.played < 3e6


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_shows_when_asked_for(workers, capsys):
    pytest.importorskip("tqdm")
    run(workers=workers)
    assert capsys.readouterr().err == ""
    run(workers=workers, progress=True)
    assert "12.0/12 runs" in capsys.readouterr().err


@pytest.mark.parametrize(
    "problem",
    [
        [0.9, 0.1],
        klucb.Changing([klucb.Arms([0.9, 0.1]), {0: 0.1, 1: 0.9}], [5]),
        klucb.Prior([[0.9, 0.1]]),
        klucb.Prior(lambda rng: rng.random(2)),
        klucb.Prior(lambda rng: klucb.Changing(rng.random((2, 2)), [5])),
    ],
)
def test_bare_means_are_refused_if_every_policy_has_an_unbounded_family(problem):
    family, message = klucb.Gaussian(sigma=1), r"family=klucb.Gaussian\(sigma=1.*Bernoulli\(\)"
    imed, wide = klucb.IMED(2, family=family), klucb.KLUCB(2, family=klucb.Gaussian(sigma=2))
    for call in (
        lambda: klucb.simulate(imed, problem, 9, runs=1),
        lambda: klucb.simulate(klucb.Experiment(imed), copy.deepcopy(problem), 9, runs=1),
        lambda: klucb.compare({"a": imed, "b": wide}, problem, 9, runs=1),
        lambda: klucb.identify(klucb.TrackAndStop(2, family=family), problem, runs=1),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    klucb.simulate(klucb.UCB(2), problem, 9, runs=1)
    klucb.compare({"a": imed, "b": klucb.KLUCB(2)}, problem, 9, runs=1)


def test_bernoulli_arms_can_be_asked_for():
    policy, prior = klucb.IMED(2, family=klucb.Poisson()), klucb.Prior([[1, 0]], klucb.Bernoulli())
    for problem in (klucb.Arms([1, 0]), klucb.Changing([klucb.Arms([1, 0])] * 2, [5]), prior):
        assert klucb.simulate(policy, problem, 9, runs=1).pulls.argmax() == 0


def test_the_advice_on_a_range_is_one_that_the_policy_can_take():
    problem = klucb.Arms([3, 4], family=klucb.Poisson())
    with pytest.raises(ValueError, match="use a policy that takes family="):
        klucb.simulate(klucb.BayesUCB(2), problem, 10)
    with pytest.raises(ValueError, match="give the policy a low= and high="):
        klucb.simulate(klucb.EmpiricalKLUCB(2), problem, 10)
