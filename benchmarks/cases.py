"""The work that is timed. Each case returns a function, and the units of work in one call."""

import ctypes
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import klucb
from klucb._core import solver
from klucb._tables.request import Request
from klucb._tables.table import Reader
from tests import regions
from tests.regions import TEN_ARMS

Work = tuple[Callable[[], Any], float]
CASES: dict[str, Callable[[Any], Work]] = {}

SIZE = 65_536
_rng = np.random.default_rng(0)
SUMS, COUNTS, T = regions.bandit_totals(_rng, SIZE)
MEANS, LEVELS, OUT = SUMS / COUNTS, np.log(T) / COUNTS, np.empty(SIZE)
SINGLES = np.empty(SIZE, np.float32)
POSITIVE = (SUMS + 0.5) / COUNTS  # a gamma mean of 0 would need no solve
CHANCES = _rng.random(200_000)
WEIGHTS, VALUES = _rng.dirichlet(np.ones(10), 10_000), _rng.random((10_000, 10))
EQUAL_BEST = [0.1, 0.1, *TEN_ARMS[2:]]
ALPHAS = [0.5, 1, 2, 100]
OTHER_PATH_CALLS = 20
PATH_CASES = [f"{kind}, {side}" for kind in ("batch", "float32") for side in ("upper", "lower")]
PEER_DATA = {
    "means": MEANS[:2000],
    "levels": LEVELS[:2000],
    "arms": TEN_ARMS,
    "chances": CHANCES[:20_000],
    "weights": WEIGHTS[:200],
    "values": VALUES[:200],
    "radii": LEVELS[:200],
}
FAMILIES = {
    "poisson": (klucb.Poisson(), MEANS),
    "exponential": (klucb.Exponential(), POSITIVE),
    "gamma": (klucb.Gamma(shape=2.5), POSITIVE),
}
POLICIES = {
    "KLUCBPlusPlus": klucb.KLUCBPlusPlus(10, horizon=20_000),
    "UCB": klucb.UCB(10),
    "EmpiricalKLUCB": klucb.EmpiricalKLUCB(10),
    "IMED": klucb.IMED(10),
    "nonparametric IMED": klucb.IMED(10, nonparametric=True),
    "DMED": klucb.DMED(10),
    "nonparametric DMED": klucb.DMED(10, nonparametric=True),
    "Thompson": klucb.Thompson(10),
    "DiscountedKLUCB": klucb.DiscountedKLUCB(10, discount=0.9999),
    "SlidingWindowKLUCB": klucb.SlidingWindowKLUCB(10, window=10_000),
}


def add(name: str, case: Callable[..., Work], *arguments: Any, **options: Any) -> None:
    """Register a case, which takes the fixtures and then these arguments."""
    CASES[name] = lambda tools: case(tools, *arguments, **options)


def call(tools: Any, units: float, function: Any, *arguments: Any, **options: Any) -> Work:
    """A plain call."""
    return partial(function, *arguments, **options), units


def on_path(tools: Any, path: str, name: str, units: float) -> Work:
    """A case on another vector path."""
    return tools.on_path(path, name), units * OTHER_PATH_CALLS


def compiled(tools: Any, solve: Any, means: Any = MEANS, levels: Any = LEVELS) -> Work:
    """A scalar solver in a compiled loop."""
    return partial(tools.native.loop, solve, means, levels, OUT), SIZE


def solver_address() -> int:
    """The solver itself, behind no interface."""
    capsule, api = solver.__pyx_capi__["bernoulli_upper"], ctypes.pythonapi
    api.PyCapsule_GetName.restype, api.PyCapsule_GetPointer.restype = (
        ctypes.c_char_p,
        ctypes.c_void_p,
    )
    name = api.PyCapsule_GetName(ctypes.py_object(capsule))
    return int(api.PyCapsule_GetPointer(ctypes.py_object(capsule), name))


def from_python(tools: Any, ours: bool) -> Work:
    """Calls with two Python numbers."""
    solve = klucb.upper_bound if ours else tools.native.wrapped_bisection

    def work() -> None:
        for _ in range(20_000):
            solve(0.3, 0.1)

    return work, 20_000


def jitted(tools: Any, scalar: bool) -> Work:
    """Calls from numba."""

    def each(means: Any, levels: Any, out: Any) -> None:
        for i in range(means.size):
            out[i] = klucb.upper_bound(means[i], levels[i])

    body = each if scalar else lambda means, levels, out: klucb.upper_bound(means, levels, out=out)
    return partial(pytest.importorskip("numba").njit(body), MEANS, LEVELS, OUT), SIZE


def with_scipy(tools: Any) -> Work:
    """SciPy's vectorised root finder, at its default tolerance."""
    root, special = map(pytest.importorskip, ("scipy.optimize.elementwise", "scipy.special"))

    def excess(q: Any, p: Any, level: Any) -> Any:
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - level

    bracket = MEANS, np.minimum(1 - 2**-53, MEANS + np.sqrt(LEVELS / 2))
    return partial(root.find_root, excess, bracket, args=(MEANS, LEVELS)), SIZE


def large(tools: Any, size: int, threads: int = 1) -> Work:
    """The bandit mix, repeated."""
    arrays = np.resize(MEANS, size), np.resize(LEVELS, size)
    return partial(klucb.upper_bound, *arrays, out=np.empty(size), threads=threads), size


def rounds(tools: Any, arms: int, n: int, river: bool = False) -> Work:
    """A policy played from Python."""
    means, chances = np.resize(TEN_ARMS, arms).tolist(), CHANCES[:n].tolist()

    def work() -> None:
        if river:
            policy = pytest.importorskip("river.bandit").UCB(delta=1, seed=0)
            select = partial(policy.pull, list(range(arms)))
        else:
            policy = klucb.KLUCB(arms, seed=0)
            select = policy.select
        for chance in chances:
            arm = select()
            policy.update(arm, chance < means[arm])

    return work, n


def many_indices(tools: Any) -> Work:
    """One `index` call on 10,000 arms, in the state that 200,000 rounds leave."""
    pulls = klucb.simulate(klucb.KLUCB(10_000), TEN_ARMS * 1000, 200_000, runs=1, seed=0).pulls[0]
    sums = np.random.default_rng(0).binomial(pulls, TEN_ARMS * 1000)
    return partial(klucb.index, sums * 1.0, pulls * 1.0), 1


def assigning(tools: Any) -> Work:
    """One large batch over ten arms that all have rewards."""
    policy = klucb.KLUCB(10, seed=0)
    policy.add_counts(np.multiply(TEN_ARMS, 1000), [1000] * 10)
    return lambda: klucb.Experiment(policy).assign(100_000), 100_000


def means_of(tools: Any, means: Any) -> Any:
    """The given means, or for None the captions'."""
    if means is not None:
        return np.array(means)
    content = Path(tools.captions()).read_bytes()
    table = Reader(content, Request(), klucb.Bernoulli()).read(Request())
    return table.sums / table.counts


def simulated(
    tools: Any, means: Any, horizon: float, runs: int, policy: Any = None, workers: int = 1
) -> Work:
    """The simulator, by the round."""
    means = means_of(tools, means)
    options = {"runs": runs, "seed": 0, "workers": workers, "progress": False}
    policy = policy or klucb.KLUCB(means.size)
    return partial(klucb.simulate, policy, means, horizon, **options), runs * horizon


def baseline(tools: Any, means: Any, skipped: int, n: int) -> Work:
    """The baseline loop, after rounds that the simulator plays for it."""
    means = means_of(tools, means)
    counts = np.zeros(means.size, np.int64)
    if skipped:
        counts = klucb.simulate(klucb.KLUCB(means.size), means, skipped, runs=1, seed=0).pulls[0]
    sums = np.random.default_rng(0).binomial(counts, means)
    return lambda: tools.native.baseline_loop(means, sums * 1.0, counts * 1.0, skipped + 1, n), n


for _side, _function in (("upper", klucb.upper_bound), ("lower", klucb.lower_bound)):
    add(f"bisection, {_side}", compiled, _side)
    add(f"batch, {_side}", call, SIZE, _function, MEANS, LEVELS, out=OUT)
    add(f"float32, {_side}", call, SIZE, _function, MEANS, LEVELS, out=SINGLES, dtype=np.float32)
    for _name, _region in regions.REGIONS.items():
        add(f"{_name}, {_side}", call, SIZE, _function, *_region(_rng, SIZE), out=OUT)
add("cold, upper", call, SIZE, klucb.upper_bound, MEANS, LEVELS)
add("batch, index", call, SIZE, klucb.index, SUMS[:, None], COUNTS[:, None], T, out=OUT[:, None])
for _alpha in ALPHAS:
    add(
        f"batch, index, alpha {_alpha}",
        call,
        SIZE,
        klucb.index,
        SUMS[:, None],
        COUNTS[:, None],
        T,
        alpha=_alpha,
        out=OUT[:, None],
    )
for _name in PATH_CASES:
    add(f"{_name}, AVX2", on_path, "avx2", _name, SIZE)
for _name, (_family, _means) in FAMILIES.items():
    add(f"bisection, {_name}", compiled, _name, _means)
    add(f"batch, {_name}", call, SIZE, klucb.upper_bound, _means, LEVELS, family=_family, out=OUT)
add("solver", compiled, solver_address())
add("scalar, Cython", compiled, "cython")
add("scalar, C", compiled, "c")
add("scalar, numba", jitted, True)
add("array, numba", jitted, False)
add("array, C", lambda tools: (partial(tools.native.array_call, MEANS, LEVELS, OUT), SIZE))
add("Python call", from_python, True)
add("Python call, bisection", from_python, False)
add("SciPy", with_scipy)
add("SMPyBandits, bounds", lambda tools: (tools.peer("bounds"), 2000))
add("SMPyBandits, rounds", lambda tools: (tools.peer("rounds"), 20_000))
add("SMPyBandits, 2,000 rounds", lambda tools: (tools.peer("few rounds"), 2000))
add("SMPyBandits, ball", lambda tools: (tools.peer("ball"), 200))
add("ball", call, 10_000, klucb.max_expectation, WEIGHTS, VALUES, LEVELS[:10_000])
add("1e6 elements", large, 10**6)
add("1e7 elements", large, 10**7)
add("1e7 elements, 2 threads", large, 10**7, 2)
add("round", rounds, 10, 20_000)
add("round, river", rounds, 10, 20_000, river=True)
add("round, 10,000 arms", rounds, 10_000, 200_000)
add("index, 10,000 arms", many_indices)
add("assign", assigning)
add("baseline loop", baseline, TEN_ARMS, 0, 100_000)
add("simulate", simulated, TEN_ARMS, 1e5, 50)
add("simulate, 500 runs", simulated, TEN_ARMS, 1e5, 500)
add("simulate, 500 runs, 2 workers", simulated, TEN_ARMS, 1e5, 500, workers=2)
add("baseline loop, equal best", baseline, EQUAL_BEST, 0, 100_000)
add("simulate, equal best", simulated, EQUAL_BEST, 1e5, 50)
add("baseline loop, captions", baseline, None, 500_000, 100)
add("simulate, captions", simulated, None, 1e6, 1)
add("simulate, 1,000 arms", simulated, TEN_ARMS * 100, 1e5, 1)
add("simulate, 10,000 arms", simulated, TEN_ARMS * 1000, 1e6, 1)
for _name, _policy in POLICIES.items():
    add(f"simulate, {_name}", simulated, TEN_ARMS, 20_000, 5, _policy)
for _name in ("numpy", "klucb"):
    add(
        f"import {_name}",
        call,
        1,
        subprocess.run,
        [sys.executable, "-c", f"import {_name}"],
        check=True,
    )
