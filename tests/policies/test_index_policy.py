"""A user's index, in each form that it may take."""

import copy
import ctypes
import ctypes.util
import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from tests import reference
from tests.catalogue import play

POINTER = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)
BONUS = 0


def ucb1(total, count, t):
    return total / count + math.sqrt(2 * math.log(t) / count)


def fails_late(total, count, t):
    if t > 40 and count < 1000 and total % 1 == 0.25:
        raise ZeroDivisionError("mine")
    return 1 / count


def nan_late(total, count, t):
    return math.nan if t == 9 and count == 4 else 1 / count


def njit(index, *signature):
    return pytest.importorskip("numba").njit(*signature)(index)


def cfunc(index):
    return pytest.importorskip("numba").cfunc("float64(float64, float64, float64)")(index)


COMPILED = [pytest.param(form, marks=pytest.mark.slow) for form in (njit, cfunc)]
RAISING = [pytest.param(lambda index: index, id="Python"), *COMPILED]
every_form = pytest.mark.parametrize("form", RAISING)


@every_form
@pytest.mark.parametrize("monotone", [False, True])
def test_it_follows_the_plain_loop(form, monotone, rng):
    table = (rng.random((3, 2000)) < [[0.7], [0.5], [0.2]]) * 1.0
    expected = np.bincount(reference.play(reference.Index(3, ucb1), table, 2000))
    policy = klucb.IndexPolicy(3, form(ucb1), monotone=monotone, ties="first")
    result = klucb.simulate(policy, klucb.RewardTable(table), 2000, runs=3, workers=2)
    assert_array_equal(result.pulls, [expected] * 3)
    assert_array_equal(np.bincount(reference.play(policy, table, 2000)), expected)


@every_form
def test_slates_totals_and_experiments(form):
    policy = klucb.IndexPolicy(["a", "b", "c"], form(ucb1), seed=0)
    policy.add_counts([10, 900, 500], [1000, 1000, 1000])
    assert policy.indices().tolist() == [ucb1(s, 1000, 3001) for s in (10, 900, 500)]
    assert (policy.select_top(2), policy.select(among=["a", "c"])) == (["b", "c"], "c")
    assert klucb.Experiment(policy).assign(3) == ["b"] * 3


@pytest.mark.parametrize("form", RAISING)
@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_reaches_the_caller(form, workers):
    policy, table = klucb.IndexPolicy(2, form(fails_late)), klucb.RewardTable([[0.25] * 99] * 2)
    with pytest.raises(ZeroDivisionError, match="mine"):
        klucb.simulate(policy, table, 99, runs=2, workers=workers)


@every_form
def test_a_nan_is_refused_with_its_arguments(form):
    policy = klucb.IndexPolicy(2, form(nan_late))
    with pytest.raises(ValueError, match=r"NaN.*sum=4\.0, count=4\.0, t=9\.0"):
        klucb.simulate(policy, [1, 1], 20, runs=1)


@pytest.mark.parametrize(
    "index",
    [lambda s, n, t: -s / n, lambda s, n, t: s / n + 1 / t, lambda s, n, t: s / n + n / 1e9],
    ids=["sum", "t", "count"],
)
def test_a_false_promise_is_refused_with_a_counter_example(index):
    with pytest.raises(ValueError, match=r"monotone=True.*for sum=.* and .* for sum="):
        klucb.IndexPolicy(2, index, monotone=True)


def test_a_promise_that_play_shows_to_be_false_is_refused():
    policy = klucb.IndexPolicy(
        2, lambda s, n, t: ucb1(s, n, t) - (700 < t < 5000 and 8 < n < 250), monotone=True
    )
    with pytest.raises(ValueError, match="monotone=True"):
        klucb.simulate(policy, [0.9, 0.6], 1e4, runs=5, seed=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"index": 3}, "index.*3"),
        ({"index": ctypes.CFUNCTYPE(ctypes.c_int)(int)}, "c_double"),
        ({"index": ucb1, "monotone": "yes"}, "monotone.*yes"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(TypeError, match=message):
        klucb.IndexPolicy(2, **arguments)


@pytest.mark.parametrize("form", RAISING)
def test_copies_go_on_alike_but_no_file_holds_code(form):
    policy = klucb.IndexPolicy(3, form(ucb1), monotone=True, seed=0)
    play(policy, 20)
    twins = copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))
    assert play(twins[0], 50) == play(twins[1], 50) == play(policy, 50)
    with pytest.raises(TypeError, match="IndexPolicy"):
        klucb.to_dict(policy)


def test_a_pointer_pickles_by_its_library():
    fma = ctypes.CDLL(ctypes.util.find_library("m") or pytest.skip("needs libm")).fma
    fma.restype, fma.argtypes = ctypes.c_double, [ctypes.c_double] * 3
    policy = pickle.loads(pickle.dumps(klucb.IndexPolicy(2, fma)))
    policy.add_counts([1, 2], [3, 4])
    assert policy.indices().tolist() == [1 * 3 + 8, 2 * 4 + 8]


def test_a_pointer_that_would_lose_an_exception_is_refused():
    callback = POINTER(fails_late)
    for pointer in (callback, POINTER(ctypes.cast(callback, ctypes.c_void_p).value)):
        with pytest.raises(TypeError, match="loses its exceptions.*function itself"):
            klucb.IndexPolicy(2, pointer)


@pytest.mark.slow
@pytest.mark.parametrize("form", [cfunc, lambda index: njit(index, "f8(f8, f8, f8)")])
def test_the_code_that_was_compiled_is_run_or_refused(form, monkeypatch):
    functions = []
    for bonus in (1, 2):
        monkeypatch.setitem(globals(), "BONUS", bonus)
        functions.append(form(lambda total, count, t: total + BONUS))
    policies = [klucb.IndexPolicy(1, function) for function in functions]
    for bonus, policy in enumerate(policies, 1):
        policy.update(0, 0.5)
        assert policy.indices()[0] == copy.deepcopy(policy).indices()[0] == 0.5 + bonus
    assert pickle.loads(pickle.dumps(policies[0])).indices()[0] == 1.5
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with pytest.raises(ValueError, match="same function.*got 2.0 in place of 1.0"):
            pool.submit(policies[0].indices).result()
        assert pool.submit(policies[1].indices).result().tolist() == [2.5]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cfunc", "njit"])
def test_a_function_of_integers_refuses_a_fraction(kind):
    compile_for = getattr(pytest.importorskip("numba"), kind)
    policy = klucb.IndexPolicy(1, compile_for("f8(i8, i8, i8)")(lambda s, n, t: s / n))
    policy.update_many([0, 0], [1, 0])
    assert policy.indices().tolist() == [0.5]
    policy.update(0, 0.25)
    with pytest.raises(ValueError, match="compiled for integers"):
        policy.select()


@pytest.mark.slow
@pytest.mark.parametrize("form", RAISING)
def test_other_processes_give_the_same_runs(form):
    arguments = klucb.IndexPolicy(2, form(ucb1), monotone=True), [0.5, 0.4], 1e4
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        far = klucb.simulate(*arguments, runs=3, seed=1, executor=pool)
    assert_array_equal(far.regret, klucb.simulate(*arguments, runs=3, seed=1).regret)
