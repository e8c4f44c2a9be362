"""What every policy must do."""

import copy
import itertools
import math
import mmap
import pathlib
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import klucb
from tests.catalogue import POLICIES, play
from tests.memory import traced

LABELS = ["red", 7, "7", "blue"]
every_policy = pytest.mark.parametrize("make", POLICIES.values(), ids=POLICIES)


@every_policy
def test_a_batch_equals_single_updates(make, rng):
    arms, rewards = [LABELS[i] for i in rng.integers(4, size=100)], rng.random(100).round(1)
    single, batch = make(LABELS, seed=0), make(LABELS, seed=0)
    for arm, reward in zip(arms, rewards, strict=True):
        single.update(arm, reward)
    batch.update_many(iter(arms), iter(rewards))
    assert batch.t == 101
    assert klucb.to_dict(batch) == klucb.to_dict(single)


@every_policy
def test_select_changes_only_the_generator(make):
    policy = make(LABELS, seed=0)
    play(policy, 30)
    before = klucb.to_dict(policy)
    assert policy.select(among=["blue", 7]) in ("blue", 7)
    assert policy.select() in LABELS
    assert klucb.to_dict(policy) | {"generator": 0} == before | {"generator": 0}


@every_policy
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_copies_are_independent_and_play_alike(make, clone):
    policy = make(LABELS, seed=0)
    play(policy, 50)
    twin = clone(policy)
    assert repr(twin) == repr(policy)
    assert play(twin, 200) == play(policy, 200)
    assert twin.t == policy.t == 251


@every_policy
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p.update("bleu", 1), ValueError, "arm must.*'bleu'"),
        (lambda p: p.update(7.0, 1), TypeError, "arm must.*7.0"),
        (lambda p: p.update("red", math.nan), ValueError, "reward.*nan"),
        (lambda p: p.update("red", math.inf), ValueError, "reward.*inf"),
        (lambda p: p.update("red", "1"), TypeError, "reward.*'1'"),
        (lambda p: p.update_many(["red", 8], [1, 1]), ValueError, "arms must.*8"),
        (lambda p: p.update_many(["red", 7], [1, math.nan]), ValueError, "rewards.*nan"),
        (lambda p: p.update_many(["red", 7], [1]), ValueError, "rewards.*2 arms"),
        (lambda p: p.select(among=[]), ValueError, "among"),
        (lambda p: p.select(among=["red", "x"]), ValueError, "among.*'x'"),
        (lambda p: p.select(among="red"), TypeError, "among.*'red'"),
        (lambda p: p.add_arm("red"), ValueError, "new label.*'red'"),
        (lambda p: p.remove_arm("x"), ValueError, "arm.*'x'"),
    ],
)
def test_refused_calls_change_nothing(make, call, error, message):
    policy = make(LABELS, seed=0)
    play(policy, 10)
    before = klucb.to_dict(policy)
    with pytest.raises(error, match=message):
        call(policy)
    assert klucb.to_dict(policy) == before


@every_policy
def test_arms_come_and_go(make):
    policy = make(LABELS, seed=0)
    play(policy, 60)
    counts, sums = policy.counts.tolist(), policy.sums.tolist()
    policy.remove_arm(7)
    policy.add_arm("green")
    assert (policy.arms, policy.t) == (("red", "7", "blue", "green"), 61)
    assert policy.counts.tolist() == [counts[0], *counts[2:], 0]
    assert policy.sums.tolist() == [sums[0], *sums[2:], 0]
    twin = copy.copy(policy)
    path = play(policy, 60)
    assert "green" in path
    assert path == play(twin, 60)


@every_policy
def test_threads_lose_no_update(make):
    policy, interval = make(4, seed=0), sys.getswitchinterval()

    def work(worker):
        for _ in range(300):
            policy.update(policy.select(), 1)
            policy.update_many([0, 1], [0, 0])
        policy.add_arm(f"extra{worker}")

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    state = klucb.to_dict(policy)
    assert (policy.t, sum(state["counts"]), sum(state["sums"])) == (3601, 3600, 1200)
    assert len(policy.arms) == 8


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: klucb.KLUCB(0), ValueError, "arms.*0"),
        (lambda: klucb.KLUCB([]), ValueError, r"arms.*\[\]"),
        (lambda: klucb.KLUCB(10**12), ValueError, "arms.*at most"),
        (lambda: klucb.KLUCB(range(10**12)), ValueError, "arms.*at most"),
        (lambda: klucb.KLUCB(["a", "b", "a"]), ValueError, "'a' twice"),
        (lambda: klucb.KLUCB([0.1, 0.2]), TypeError, "arms.*0.1"),
        (lambda: klucb.KLUCB("abc"), TypeError, "arms.*'abc'"),
        (lambda: klucb.KLUCB(2, alpha=-1), ValueError, "alpha.*-1"),
        (lambda: klucb.KLUCB(2, ties="last"), ValueError, "ties.*'last'"),
        (lambda: klucb.KLUCB(2, seed=-1), ValueError, "seed.*-1"),
        (lambda: klucb.KLUCB(2).update(0, 1.5), ValueError, r"\[0, 1\], got 1.5"),
        (lambda: klucb.KLUCB(2).select_top(3), ValueError, "k.*3"),
        (lambda: klucb.KLUCB(1).remove_arm(0), ValueError, "only one"),
        (lambda: klucb.KLUCB(2).add_counts([3, 0], [2, 0]), ValueError, "sums=3.0"),
        (lambda: klucb.KLUCB(2).add_counts([0], [2]), ValueError, "sums.*2 arms"),
        (lambda: klucb.KLUCB(1).add_counts([math.nan], [2]), ValueError, "sums.*nan"),
        (lambda: klucb.DiscountedKLUCB(2, discount=0), ValueError, "discount.*0"),
        (lambda: klucb.SlidingWindowKLUCB(2, window=2.5), ValueError, "window.*2.5"),
        (lambda: klucb.KLLUCB(2, top=3), ValueError, "top.*3"),
        (lambda: klucb.KLLUCB(2, delta=1), ValueError, "delta.*1"),
        (lambda: klucb.EmpiricalKLUCB(2, grid=1), ValueError, "grid.*1"),
        (lambda: klucb.IMED(2, family=klucb.Poisson(), nonparametric=True), ValueError, "bounded"),
        (lambda: klucb.IMED(1, nonparametric=True).add_counts([1], [2]), ValueError, "totals"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_numpy_labels_become_plain_and_arrays_are_copies():
    policy = klucb.KLUCB(np.array(["a", "b"]))
    policy.update(np.str_("b"), np.float32(0.5))
    policy.counts[:] = 9
    assert [type(arm) for arm in policy.arms] == [str, str]
    assert policy.counts.tolist() == [0, 1]
    numbered = klucb.KLUCB(np.int8(2))
    numbered.update(np.uint64(1), np.True_)
    assert (numbered.sums.tolist(), type(numbered.select())) == ([0, 1], int)


def test_totals_count_in_full():
    policy = klucb.KLUCB(["a", "b"], alpha=1)
    policy.add_counts([30, 0.25], [1000, 0.5])
    assert (policy.counts.tolist(), policy.t) == ([1000, 0.5], 1001.5)
    assert repr(policy) == "<KLUCB(['a', 'b'], alpha=1.0, c=0.0) at t=1001.5>"


class Scaled(klucb.ThresholdPolicy):
    def __init__(self, arms, factor):
        super().__init__(arms, seed=0)
        self.factor = factor

    def threshold(self, t, counts):
        return self.factor * math.log(t)


def test_a_subclass_pickles_with_its_attributes():
    policy = Scaled(3, 2.5)
    play(policy, 20)
    assert play(pickle.loads(pickle.dumps(policy)), 50) == play(policy, 50)
    policy.factor = math.nan
    with pytest.raises(ValueError, match="threshold.*nan"):
        policy.select()


@pytest.mark.slow
def test_a_million_rounds_and_failed_calls_leak_nothing():
    policy, bad = klucb.KLUCB(["a", "b"], seed=0), np.array([2.0])
    failures = [
        lambda: policy.update("c", 1),
        lambda: policy.update("a", 2.0),
        lambda: klucb.upper_bound(2.0, 1.0),
        lambda: policy.select(among=[]),
    ] * 25 + [lambda: klucb.upper_bound(bad, 1.0)]

    def exercise(n):
        refused = 0
        for i in range(n):
            policy.update(policy.select(), i % 3 == 0)
            try:
                failures[i % len(failures)]()
            except ValueError:
                refused += 1
        return refused

    exercise(1000)
    blocks = sys.getallocatedblocks()
    assert exercise(1_000_000) == 1_000_000
    assert sys.getallocatedblocks() - blocks < 500
    assert traced(lambda: exercise(20_000)).held < 20_000


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.PCG64, np.random.RandomState])
def test_a_generator_that_the_caller_holds_is_locked(make):
    seed = make(0)
    try:
        lock = np.random.default_rng(seed).bit_generator.lock
    except TypeError:
        pytest.skip("this NumPy takes no RandomState as a seed")
    policy = klucb.Thompson(2, seed=seed)
    for draw in (policy.select, lambda: klucb.select([0, 0], [1, 1], rng=seed)):
        thread = threading.Thread(target=draw)
        with lock:
            thread.start()
            thread.join(0.05)
            assert thread.is_alive()
        thread.join()


def test_endless_arms_are_refused(monkeypatch):
    policy = klucb.KLUCB(2)
    with pytest.raises(ValueError, match="among must number at most 10000000"):
        policy.select(itertools.repeat(0))
    with pytest.raises(ValueError, match=r"arms must number at most 2, got repeat\(0\)"):
        policy.update_many(itertools.repeat(0), [1, 1])
    with pytest.raises(ValueError, match="rewards must have one value for each of 2"):
        policy.update_many([0, 1], itertools.repeat(1))
    assert policy.t == 1
    monkeypatch.setattr("klucb._arguments.labels.MOST_ARMS", 50)
    with pytest.raises(ValueError, match="arms must number at most 50, got count"):
        klucb.KLUCB(itertools.count())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_window_takes_memory_for_the_rounds_played():
    def reserved():
        return int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE

    before = reserved()
    policy = klucb.SlidingWindowKLUCB(2, window=10**8, ties="first")
    short = klucb.SlidingWindowKLUCB(2, window=1000, ties="first")
    assert play(policy, 100) == play(short, 100)
    assert play(twin := copy.deepcopy(policy), 300) == play(short, 300)
    assert (twin.t, reserved() - before < 10**8) == (401, True)
