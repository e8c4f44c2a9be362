"""Calls and runs that are over so soon that their set-up shows, and policies on many arms."""

import pickle
from functools import partial
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks import plain
from benchmarks.cases import CHANCES, Work, add, call, simulated
from benchmarks.selecting import statement, totals
from benchmarks.simulating import by_the_run
from tests.regions import TEN_ARMS

_rng = np.random.default_rng(0)
MANY, PHASES = _rng.random(1000) / 2, _rng.random((10_000, 3))
CHANGES, VALUES = np.arange(1, 10_000) * 10 + 1, np.linspace(0, 1, 1000)
# Each may cost so many calls of `upper_bound` on two floats.
CALLS = {
    "max_expectation, ten states": ("klucb.max_expectation(weights, values, 0.1)", 15),
    "kinf, three states": ("klucb.kinf([3, 4, 5], [0, 0.4, 1], 0.7)", 15),
    "index of numbers": ("klucb.index(3, 10, 100)", 7),
    "a float32": ("klucb.upper_bound(single, 0.1)", 7),
    "confidence_sequence": ("klucb.confidence_sequence(30, 100)", 35),
    "update_many, three rows": ("policy.update_many([0, 1, 2], [1, 0, 1])", 15),
}
FORGETFUL = {
    "discounted": partial(klucb.DiscountedKLUCB, discount=0.9999),
    "window": partial(klucb.SlidingWindowKLUCB, window=10_000),
    "GLR": partial(klucb.GLRKLUCB, horizon=10**5),
}
DRIFT = [(name, arms) for name in FORGETFUL for arms in (10, 100)]
BRIEF = ["Changing, building", "Changing, a run", "add_arm", "unpickling GLRKLUCB"]
LATE = {"IMED": [1, 0.8], "Thompson": [1, 0.8], "KLUCB": [0.5, 0.5 + 1e-7]}
UNBOUNDED = {"Gaussian": klucb.Gaussian(sigma=0.3), "Poisson": klucb.Poisson()}


def small_call(tools: Any, text: str) -> Work:
    """One of `CALLS`."""
    weights, values = np.random.default_rng(0).random((2, 10))
    names = {"weights": weights, "values": values, "single": np.float32(0.3)}
    return statement(text, 1, policy=klucb.KLUCB(3), **names)


def on_a_frame(tools: Any, text: str) -> Work:
    """A statement on a million rows."""
    sums, counts = totals((10**6,), "random")
    frame = pytest.importorskip("pandas").DataFrame({"s": sums, "n": counts})
    return statement(text, sums.size, frame=frame, s=sums, n=counts)


def one_by_one(tools: Any) -> Work:
    """An experiment whose every reward comes at once."""

    def work() -> None:
        experiment = klucb.Experiment(klucb.KLUCB(10, seed=0))
        for chance in chances:
            (arm,) = experiment.assign()
            experiment.record(arm, chance < TEN_ARMS[arm])

    chances = CHANCES[:100_000].tolist()
    return work, len(chances)


def in_bulk(tools: Any, text: str) -> Work:
    """A statement on many arms and rewards, by the row."""
    arms = (CHANCES * 1e6).astype(int) % 10
    return statement(text, arms.size, policy=klucb.KLUCB(10), arms=arms, paid=CHANCES)[0], arms.size


def by_hand(tools: Any, name: str, means: Any, horizon: int, units: int, *settings: Any) -> Work:
    """One of the loops in plain.py."""
    pytest.importorskip("numba")
    rng = np.random.default_rng(0)
    return partial(plain.loop(name), np.array(means), horizon, rng, *settings), units


def drawing(tools: Any, ours: bool) -> Work:
    """One choice of Thompson sampling, after 10^5 rounds on a thousand arms."""
    rng, policy = np.random.default_rng(0), klucb.Thompson(1000, seed=0)
    counts = klucb.simulate(policy, MANY, 1e5, runs=1, seed=0).pulls[0]
    policy.add_counts(wins := rng.binomial(counts, MANY), counts)
    text = "policy.select()" if ours else "rng.beta(a, b).argmax()"
    return statement(text, 1000, policy=policy, rng=rng, a=1.0 + wins, b=1.0 + counts - wins)


def adding(tools: Any) -> Work:
    """A thousand arms, one at a time."""

    def work() -> None:
        policy = klucb.KLUCB(1)
        for arm in range(1, 1001):
            policy.add_arm(arm)
        policy.select()

    return work, 1


def unpickling(tools: Any, make: Any) -> Work:
    """A policy with a thousand arms, and twenty rewards for each."""
    (policy := make(1000)).update_many(np.arange(20_000) % 1000, CHANCES[:20_000] < 0.3)
    return partial(pickle.loads, pickle.dumps(policy)), 1


for _name, (_text, _) in CALLS.items():
    add(_name, small_call, _text)
for _name in ("index", "select"):
    add(f"{_name}, pandas", on_a_frame, f"klucb.{_name}(frame.s, frame.n, 1e9)")
    add(f"{_name}, its arrays", on_a_frame, f"klucb.{_name}(s, n, 1e9)")
add("assign and record", one_by_one)
add("update_many", in_bulk, "policy.update_many(arms, paid)")
add("two bincounts", in_bulk, "np.bincount(arms), np.bincount(arms, paid)")
add("a short run", by_the_run, klucb.KLUCB(2), [0.9, 0.8], 100, 1000)
add("a short run, by hand", by_hand, "by_bounds", [0.9, 0.8], 100, 1000, 1000)
add("IMED, 1,000 arms", simulated, MANY, 1e5, 1, klucb.IMED(1000))
add("IMED, 1,000 arms, by hand", by_hand, "imed", MANY, 10**5, 10**5)
add("Thompson, 1,000 arms", drawing, True)
add("Thompson, 1,000 arms, NumPy", drawing, False)
for _name, _arms in DRIFT:
    _means = TEN_ARMS if _arms == 10 else MANY[:_arms]
    add(f"{_name}, {_arms} arms", simulated, _means, 1e5, 1, FORGETFUL[_name](_arms))
    add(f"discounted, {_arms} arms, by hand", by_hand, "by_select", _means, 10**5, 10**5, 0.9999)
for _name, _family in UNBOUNDED.items():
    _problem = klucb.Arms(TEN_ARMS, family=_family)
    add(f"Thompson, {_name}", by_the_run, klucb.Thompson(10, family=_family), _problem, 1e6)
_log = _rng.integers(3, size=1000), CHANCES[:1000] < 0.4
add("replay, 1,000 rows", call, 1, klucb.replay, klucb.KLUCB(3, seed=0), *_log)
add("100 runs of 333 rounds, by hand", by_hand, "by_bounds", [0.4] * 3, 333, 1, 100)
add("Changing, building", call, 1, klucb.Changing, PHASES, CHANGES)
add("Changing, a run", by_the_run, klucb.KLUCB(3), klucb.Changing(PHASES, CHANGES), 1e5)
_problem = klucb.Empirical(VALUES, np.exp(3 * np.outer(np.log(TEN_ARMS), VALUES)))
add("Empirical, 1e7", by_the_run, klucb.KLUCB(10), _problem, 1e7, 1)
add("add_arm", adding)
add("unpickling GLRKLUCB", unpickling, FORGETFUL["GLR"])
for _name, _means in LATE.items():
    add(f"{_name}, 1e14", by_the_run, getattr(klucb, _name)(2), _means, 1e14, 1)
