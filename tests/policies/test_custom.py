"""A policy from two functions, in Python and in numba."""

import copy
import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from tests import reference
from tests.catalogue import play
from tests.processes import python

STATE = np.zeros(3, [("weight", float), ("asked", np.int32)])
MEANS = [0.2, 0.7, 0.4]


def select(state, sums, counts, t, rng):
    state["asked"][0] += 1
    if rng.random() < 1 / t**0.5:
        return rng.integers(0, len(counts))
    return (state["weight"] + (sums + 1) / (counts + 1)).argmax()


def update(state, position, reward):
    if reward == 0.125:
        raise KeyError("mine")
    state["weight"][position] += 0.1 * (reward - state["weight"][position])


def wayward(state, sums, counts, t, rng):
    if rng.random() < state[1]:  # it would not happen again if it were asked again
        raise ZeroDivisionError("mine")
    return int(state[0])


class Plain(reference.Plain):
    def __init__(self, rng):
        super().__init__(3, rng=rng)
        self.state = STATE.copy()

    def select(self):
        return select(self.state, np.array(self.sums), np.array(self.counts), self.t, self.rng)

    def update(self, arm, reward):
        update(self.state, arm, reward)
        super().update(arm, reward)


@functools.cache
def jit(function):
    return pytest.importorskip("numba").njit(function)


@pytest.fixture(params=["python", pytest.param("numba", marks=pytest.mark.slow)])
def wrap(request):
    return jit if request.param == "numba" else lambda function: function


@pytest.fixture
def make(wrap):
    return functools.partial(
        klucb.CustomPolicy, select=wrap(select), update=wrap(update), state=STATE
    )


@pytest.mark.parametrize("shared", [False, True])
def test_it_plays_as_its_functions_do(make, shared, rng):
    table, plain = rng.random((3, 200)).round(1), Plain(np.random.default_rng(5))
    policy = make(3, seed=np.random.default_rng(5) if shared else 5)
    assert reference.play(policy, table, 200) == reference.play(plain, table, 200)
    assert_array_equal(policy.state, plain.state)
    assert not STATE["asked"].any()


def test_a_seed_fixes_its_runs_however_they_are_shared(make):
    run = functools.partial(klucb.simulate, problem=MEANS, horizon=300, runs=6, seed=1)
    expected = run(klucb.CustomPolicy(3, select, update, state=STATE)).pulls
    assert len({tuple(row) for row in expected}) == 6
    with ThreadPoolExecutor(2) as pool:
        for options in ({"workers": 1}, {"workers": 3}, {"executor": pool}):
            assert_array_equal(run(make(3), **options).pulls, expected)


def test_functions_that_share_a_variable_still_do_when_one_is_reseeded():
    own, seen = np.random.default_rng(0), np.zeros(1)

    def choose(state, sums, counts, t, rng):
        return int(own.random() + seen[0] < 50)

    def learn(state, position, reward):
        seen[0] += 1

    result = klucb.simulate(klucb.CustomPolicy(2, choose, learn), [0.9, 0.1], 100, runs=3, seed=0)
    assert result.pulls.tolist() == [[50, 50]] * 3


@pytest.mark.parametrize("dtype", ["f2", ">f8"])
def test_a_state_that_numba_cannot_hold_is_named(dtype):
    with pytest.raises(TypeError, match="state must have a dtype that numba knows"):
        klucb.CustomPolicy(2, jit(wayward), state=np.zeros(1, dtype))


def test_a_result_saves(make, tmp_path):
    klucb.simulate(make(3), MEANS, 9, runs=1).save(tmp_path / "result")
    assert klucb.Result.load(tmp_path / "result").settings["policy"]["kind"] == "CustomPolicy"


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_go_on_alike_and_apart(make, clone):
    policy = make(["a", "b", 7], seed=0)
    play(policy, 40)
    twin = clone(policy)
    assert play(twin, 60) == play(policy, 60)
    assert twin.state["asked"][0] == policy.state["asked"][0] == 100


def test_replay(make, rng):
    arms = rng.integers(3, size=600)
    rewards = rng.random(600) < np.take(MEANS, arms)
    plain, seen = Plain(np.random.default_rng(2)), []
    for arm, reward in zip(arms, rewards, strict=True):
        if plain.select() == arm:
            plain.update(arm, reward)
            seen.append(reward)
    assert klucb.replay(make(3, seed=2), arms, rewards).estimate == np.mean(seen)


def test_a_batch_sees_guesses_but_the_state_learns_none(make):
    policy = make(3, seed=0)
    policy.update_many([0, 1, 2], [1, 1, 1])
    weights, experiment = policy.state["weight"], klucb.Experiment(policy)
    assert min(np.bincount(experiment.assign(300))) > 60
    assert (policy.state["asked"][0], policy.t) == (300, 4)
    assert_array_equal(policy.state["weight"], weights)


@pytest.mark.parametrize(
    ("state", "error", "message"),
    [
        ([3, 0], ValueError, "position from 0 to 2, got 3 in round 1"),
        ([-1, 0], ValueError, "got -1"),
        ([0, 0.02], ZeroDivisionError, "mine"),
    ],
)
def test_a_fault_in_select_reaches_the_caller(wrap, state, error, message):
    policy = klucb.CustomPolicy(3, wrap(wayward), state=np.array(state, float), seed=0)
    with pytest.raises(error, match=message):
        klucb.simulate(policy, MEANS, 5000, runs=4, workers=2)
    with pytest.raises(error, match=message):
        play(policy, 5000)


def test_a_fault_in_update_records_nothing(make):
    policy = make(3)
    with pytest.raises(KeyError, match="mine"):
        policy.update(0, 0.125)
    with pytest.raises(KeyError, match="mine"):
        policy.update_many([0, 1], [1, 0.125])
    assert (policy.t, policy.state["weight"].any()) == (1, False)


def test_what_it_cannot_do(make):
    policy = make(3)
    for call, error, message in [
        (lambda: policy.remove_arm(0), ValueError, "know them by position"),
        (lambda: policy.add_arm(3), ValueError, "know them by position"),
        (lambda: policy.select(among=[0, 1]), ValueError, "among"),
        (lambda: klucb.simulate(policy, MEANS, 9, plays=2), TypeError, "select_top"),
        (lambda: klucb.to_dict(policy), TypeError, "pickle"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert policy.arms == (0, 1, 2)


def test_with_no_state_its_arms_may_change(wrap):
    policy = klucb.CustomPolicy(["a", "b"], wrap(lambda state, s, n, t, rng: n.argmin()))
    play(policy, 4)
    policy.remove_arm("a")
    policy.add_arm("c")
    assert play(policy, 3) == ["c", "c", "b"]


def scribbling(state, sums, counts, t, rng):
    sums[0] = 1
    return 0


@pytest.mark.parametrize(
    ("chooser", "learner", "message"),
    [
        (lambda state, sums, counts, t, rng: 0.5, None, "integer position"),
        (scribbling, None, "read-?only"),
        (wayward, lambda state, position, reward: state + reward, "in place"),
    ],
)
def test_functions_that_break_the_rules(wrap, chooser, learner, message):
    with pytest.raises((TypeError, ValueError), match=message):
        play(klucb.CustomPolicy(2, wrap(chooser), learner and wrap(learner), state=np.zeros(2)), 1)


@pytest.mark.parametrize(
    "bad", [{"select": 3}, {"update": "x"}, {"state": [0, 0]}, {"state": np.zeros(2, object)}]
)
def test_bad_arguments(bad):
    with pytest.raises(TypeError, match=f"{next(iter(bad))} must be"):
        klucb.CustomPolicy(2, **{"select": select} | bad)


@pytest.mark.slow
def test_another_process_gets_the_same_functions_or_an_error(tmp_path):
    pytest.importorskip("numba")
    script = """
import concurrent.futures, multiprocessing, numba, klucb
RATE = 0.1
@numba.njit
def select(state, sums, counts, t, rng):
    return int(rng.random() < RATE)
policy = klucb.CustomPolicy(2, select)
run = lambda **x: klucb.simulate(policy, [0.1, 0.2], 99, runs=2, seed=0, **x).pulls.tolist()
with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
    print(run(executor=pool) == run())
RATE = 0.9
with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
    run(executor=pool)
"""
    done = python("-c", script, check=False)
    assert done.stdout.strip() == "True"
    assert "no global that is read may have changed" in done.stderr
