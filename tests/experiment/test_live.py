import contextlib
import copy
import itertools
import math
import pickle
import signal
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import klucb
from tests import oracles
from tests.catalogue import POLICIES
from tests.memory import traced

every_policy = pytest.mark.parametrize("make", POLICIES.values(), ids=POLICIES)


def settle(experiment, rates, n, rng):
    arms = experiment.assign(n)
    experiment.record_many(arms, [rng.random() < rates[arm] for arm in arms])


@every_policy
def test_with_no_delay_it_makes_the_policys_choices(make, rng):
    experiment, alone = klucb.Experiment(make(4, seed=1)), make(4, seed=1)
    for reward in rng.random(300).round(1):
        (arm,) = experiment.assign(1)
        assert arm == alone.select()
        experiment.record(arm, reward)
        alone.update(arm, reward)


@every_policy
@pytest.mark.parametrize("size", [1, 1000])
def test_before_any_reward_the_split_is_even(make, size):
    experiment = klucb.Experiment(make(4, seed=0))
    arms = [arm for _ in range(1000 // size) for arm in experiment.assign(size)]
    assert Counter(arms) == experiment.pending == dict.fromkeys(range(4), 250)
    assert experiment.policy.t == 1


@every_policy
def test_an_arm_at_one_of_one_does_not_take_the_batch(make):
    policy = make(4, seed=0)
    policy.update_many(range(4), [1, 0, 0, 0])
    shares = Counter(klucb.Experiment(policy).assign(1000))
    if make in (POLICIES["Maillard"], POLICIES["NPTS"]):  # their chances allow nothing else
        assert shares[0] == 1000
    else:
        assert shares[0] < 750
        assert len(shares) >= 3


@every_policy
def test_a_new_arm_gets_an_equal_share(make, rng):
    experiment = klucb.Experiment(make(4, seed=0))
    for _ in range(5):
        settle(experiment, [0.004, 0.005, 0.003, 0.005], 1000, rng)
    experiment.add_arm("new")
    assert experiment.assign(1000).count("new") == 200


@pytest.mark.parametrize("kind", [klucb.KLUCB, klucb.KLUCBPlus, klucb.IMED, klucb.Thompson])
def test_a_batch_goes_to_the_plausible_arms(kind):
    policy = kind(3, seed=0)
    policy.add_counts([100, 100, 10], [1000] * 3)
    shares = Counter(klucb.Experiment(policy).assign(1000))
    assert min(shares[0], shares[1]) > 400
    assert shares[2] == 0


@pytest.mark.parametrize(
    "family",
    [klucb.Poisson(), klucb.Exponential(), klucb.Gaussian(sigma=1), klucb.Binomial(trials=9)],
)
def test_other_families_reach_a_verdict(family, rng):
    experiment = klucb.Experiment(klucb.KLUCB(2, family=family, seed=0))
    assert experiment.report().best is None
    while experiment.report().best is None and experiment.policy.t < 5000:
        arms = experiment.assign(50)
        experiment.record_many(arms, [1 + 5 * arm + rng.integers(2) for arm in arms])
    assert experiment.report().best == 1


def test_late_and_cancelled_pulls_of_a_removed_arm():
    experiment = klucb.Experiment(klucb.KLUCB(["a", "b"]))
    experiment.assign(8)
    experiment.remove_arm("a")
    experiment.record("a", 1)
    experiment.record_many(["b", "a"], [0.5, 1])
    experiment.cancel("a", 1)
    assert experiment.pending == {"b": 3, "a": 1}
    assert experiment.policy.sums.tolist() == [0.5]
    assert set(experiment.assign(5)) == {"b"}
    with pytest.raises(ValueError, match="reward.*2.0"):
        experiment.record("a", 2)
    experiment.cancel("a")
    with pytest.raises(ValueError, match="arm must name.*'a'"):
        experiment.record("a", 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.record("c", 1), "arm must name.*'c'"),
        (lambda e: e.record("b", 1), "'b' must have a pending pull"),
        (lambda e: e.record("a", np.nan), "reward.*nan"),
        (lambda e: e.record_many(["a", "a"], [1, 1]), "got 2 with 1 pending"),
        (lambda e: e.record_many(["a"], [7]), "rewards.*7"),
        (lambda e: e.cancel("a", 2), "got 2 with 1 pending"),
        (lambda e: e.assign(-1), "n must.*-1"),
        (lambda e: e.assign(10**12), "n must be at most"),
        (lambda e: e.report(0), "delta.*0"),
    ],
)
def test_refused_calls_change_nothing(call, message):
    experiment = klucb.Experiment(klucb.KLUCB(["a", "b"], ties="first"))
    experiment.assign(1)
    before = klucb.to_dict(experiment)
    with pytest.raises(ValueError, match=message):
        call(experiment)
    assert klucb.to_dict(experiment) == before


def test_threads_lose_nothing():
    experiment, interval = klucb.Experiment(klucb.KLUCB(3, seed=0)), sys.getswitchinterval()

    def work(_):
        for _ in range(150):
            first, second, *rest = experiment.assign(5)
            experiment.record(first, 1)
            experiment.cancel(second)
            experiment.record_many(rest[:2], [0, 0])
            twin = pickle.loads(pickle.dumps(experiment))
            assert twin.policy.t == twin.policy.counts.sum() + 1

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    policy = experiment.policy
    assert (policy.counts.sum(), policy.sums.sum(), sum(experiment.pending.values())) == (
        1800,
        600,
        600,
    )


def test_pending_pulls_take_no_memory(rng):
    experiment = klucb.Experiment(klucb.KLUCB(10))
    settle(experiment, [0.1] * 10, 100, rng)
    assert traced(lambda: [experiment.assign(100_000)[0] for _ in range(2)]).held < 20_000


@pytest.mark.parametrize("kind", ["KLUCB", "KLLUCB", "DiscountedKLUCB"])
@pytest.mark.parametrize(
    "change",
    [
        lambda e: e.record_many([0, 1, 0], [1, 0, 1]),
        lambda e: e.record(0, 1),
        lambda e: e.record(np.int64(0), 1),
        lambda e: e.remove_arm(2),
        lambda e: e.cancel(0, 3),
        lambda e: e.assign(7),
    ],
)
def test_an_interrupt_at_any_point_leaves_all_or_nothing(kind, change):
    """Python runs a signal's handler around calls, so one is raised at each of those in turn."""
    start = klucb.Experiment(POLICIES[kind](3, ties="first"))
    start.assign(9)
    saved = klucb.to_dict(start)
    change(start)
    for moment in itertools.count():
        experiment, events = klucb.from_dict(saved), itertools.count()

        def interrupt(frame, event, argument, moment=moment, events=events):
            if event in ("call", "c_return") and next(events) == moment:
                raise KeyboardInterrupt

        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            change(experiment)
            sys.setprofile(None)
        assert klucb.to_dict(experiment) in (saved, klucb.to_dict(start))
        if next(events) <= moment:
            break
    assert moment > 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_in_a_long_batch_counts_nothing_twice():
    experiment = klucb.Experiment(klucb.DiscountedKLUCB(2000, discount=0.9999, seed=0))
    arms = experiment.assign(200_000)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        experiment.record_many(arms, np.ones(200_000))
        signal.pause()
    signal.signal(signal.SIGALRM, previous)
    assert experiment.policy.t - 1 + sum(experiment.pending.values()) == 200_000


@every_policy
def test_no_batch_depends_on_what_was_planned_before(make, rng):
    experiment = klucb.Experiment(make(4, seed=0))
    for n in rng.choice([1, 1, 1, 2, 9], 200).tolist():
        fresh = copy.deepcopy(experiment)
        assert experiment.assign(n) == fresh.assign(n)
        arm = int(rng.integers(4))
        if experiment.pending[arm] and rng.random() < 0.9:
            experiment.record(arm, round(rng.random(), 1))
        elif experiment.pending[arm]:
            experiment.cancel(arm, experiment.pending[arm])


def test_a_small_batch_favours_no_unplayed_arm():
    batches = [klucb.Experiment(klucb.KLUCB(4, seed=seed)).assign(2) for seed in range(20)]
    assert set().union(*batches) == {0, 1, 2, 3}


def test_a_batch_comes_in_random_order():
    policy = klucb.KLUCB(2, seed=0)
    policy.add_counts([5, 0], [10, 0])  # arm 1 is given its half first
    early = klucb.Experiment(policy).assign(1000)[:500].count(1)
    assert abs(early - 250) < 40  # five standard deviations of the hypergeometric law


@pytest.mark.parametrize(
    "make",
    [partial(klucb.SlidingWindowKLUCB, window=12), partial(klucb.DiscountedKLUCB, discount=0.9)],
)
def test_a_drift_policy_plans_by_the_rounds_that_it_remembers(make, rng):
    def bound(upper, total, count, threshold):
        return float(oracles.bound(total / count, threshold / count, upper))

    for _ in range(3):
        policy, n = make(3, ties="first"), 6
        policy.update_many([0, 0, 0, 1, 1, 2] * 200, rng.random(1200) ** np.tile([1, 2, 4], 400))
        sums, counts, expected = policy.sums, policy.counts, []
        t = counts.sum() + 1
        guesses = [
            bound(False, total, count, math.log((t + n) / count))
            for total, count in zip(sums, counts, strict=True)
        ]
        for step in range(n):
            threshold = math.log(t + step)
            scores = [bound(True, sums[i], counts[i], threshold) for i in range(3)]
            expected.append(arm := int(np.argmax(scores)))
            sums[arm], counts[arm] = sums[arm] + guesses[arm], counts[arm] + 1
        assert klucb.Experiment(policy).assign(n) == expected


def test_a_refused_reward_leaves_the_saved_state_as_it_was():
    (experiment := klucb.Experiment(klucb.KLUCB(2, ties="first"))).assign(2)
    before = klucb.to_dict(experiment)
    with pytest.raises(ValueError, match="reward must"):
        experiment.record(0, 5)
    assert klucb.to_dict(experiment) == before
