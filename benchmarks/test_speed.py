"""Run with `pytest benchmarks`. docs/speed.md describes the cases and the options."""

import sys
import time

import numpy as np
import pytest

import klucb
from benchmarks import cases, tables
from benchmarks.targets import COLD, RATIOS


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@pytest.mark.parametrize("ratio", RATIOS, ids=lambda ratio: f"{ratio.over} / {ratio.under}")
def test_speed(ratio, tools, benchmark):
    """The two cases take turns, so that a machine whose speed drifts slows both alike."""
    (over, over_units), (under, under_units) = (cases.CASES[name](tools) for name in ratio[:2])
    over()
    under()
    first, second = seconds(over), seconds(under)
    turn = min(max(first, second, 0.01), 0.2)
    over_calls, under_calls = (max(1, round(turn / duration)) for duration in (first, second))
    others = []

    def other_turn():
        others.append(sum(seconds(over) for _ in range(over_calls)) / over_calls / over_units)

    def own_turn():
        for _ in range(under_calls):
            under()

    turns = int(np.clip(1 / max(first, second, turn), 7, 50))
    benchmark.pedantic(own_turn, setup=other_turn, rounds=turns)
    ours = np.array(benchmark.stats.stats.data) / under_calls / under_units
    assert (ours > 0).all()
    tools.measured[ratio] = np.median([np.multiply(others, 1e9), ours * 1e9, others / ours], axis=1)


def test_the_first_call_after_other_work(tools):
    """Each call follows a pass over more memory than the caches hold."""
    works, other = [cases.CASES[name](tools) for name in COLD[:2]], np.zeros(2**24)

    def cold(work, units):
        np.add(other, 1, out=other)
        return seconds(work) / units * 1e9

    over, under = np.transpose([[cold(*work) for work in works] for _ in range(31)])
    assert (under > 0).all()
    tools.measured[COLD] = np.median([over, under, over / under], axis=1)


@pytest.mark.parametrize("name", ["upper", *cases.FAMILIES])
def test_the_baselines_solve_the_same_problem(name, tools):
    family, means = cases.FAMILIES.get(name, (None, cases.MEANS))
    tools.native.loop(name, means, cases.LEVELS, cases.OUT)
    ours = klucb.upper_bound(means, cases.LEVELS, family=family)
    np.testing.assert_allclose(cases.OUT, ours, rtol=1e-6, atol=0 if family else 1e-6)


def test_the_memory_of_glr_grows_as_a_logarithm(capsys):
    policy, rng, kept = klucb.GLRKLUCB(1, horizon=10**7), np.random.default_rng(0), []
    for rounds in (10**5, 10**7 - 10**5):
        policy.update_many([0] * rounds, rng.random(rounds) < 0.5)
        (recent,) = klucb.to_dict(policy)["memory"]["recent"]
        kept.append(len(recent["rising"]["counts"]) + len(recent["falling"]["counts"]))
    with capsys.disabled():
        print(f"\nGLR keeps {kept[0]} stretches after 1e5 rewards, and {kept[1]} after 1e7")
    assert (policy.changes, max(kept) < 3 * np.log(1e7)) == ([], True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_of_a_visitor_log(tools, capsys):
    path = tables.table(tools, "visitors", 10**6)
    ratio = tables.peak_memory(tables.RANK, path) / path.stat().st_size
    arms = tables.peak_memory(tables.RANK, tables.table(tools, "arms", 10**6))
    with capsys.disabled():
        print(f"\nA visitor log takes {ratio:.1f} times its size, and 1e6 arms {arms >> 20} MiB")
    assert ratio <= 5


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("arms", "short", "long"), [(10, 1e3, 1e12), (10**5, 3e5, 1e8)])
def test_memory_does_not_grow_with_the_horizon(arms, short, long, capsys):
    script = "import klucb; klucb.simulate(klucb.KLUCB({0}), [0.5] + [0.1] * {1}, {2}, runs=1)"
    first, second = (tables.peak_memory(script.format(arms, arms - 1, t)) for t in (short, long))
    with capsys.disabled():
        print(f"\n{arms} arms take {first >> 20} MiB to {short:g}, {second >> 20} to {long:g}")
    assert second < 1.25 * first


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("problem", "small", "large"),
    [
        ("Distributions([np.arange(9) / 9, [0.2]])", "1e4, runs=1", "1e8, runs=1"),
        ("Prior(lambda r: RewardTable(r.random((2, 20_000))))", "9, runs=200", "9, runs=10**4"),
    ],
)
def test_rewards_are_not_held(problem, small, large, capsys):
    script = f"import numpy as np; from klucb import *; simulate(KLUCB(2), {problem}, "
    first, second = (tables.peak_memory(f"{script}{size})") for size in (small, large))
    with capsys.disabled():
        print(f"\n{problem} takes {first >> 20} MiB with {small}, {second >> 20} with {large}")
    assert second < 1.5 * first
