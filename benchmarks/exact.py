"""The exact binomial interval, against SciPy."""

import ctypes
from functools import partial
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks.cases import Work, add, call, on_path

SIZE = 20_000
DELTAS = (0.05, 1e-4, 1e-10)
PATHS = ("avx2", "portable")
_rng = np.random.default_rng(0)
_TRIALS = {"20": 20, "1,000": 1000, "1e5": 10**5, "1e8": 10**8}
_TRIALS |= {"mixed": np.floor(10 ** _rng.uniform(0, 9, SIZE))}
COUNTS = {name: (np.ceil(_rng.random(SIZE) * n), n) for name, n in _TRIALS.items()}
COUNTS |= {"fractional": (_rng.uniform(0, 20, SIZE), 20)}
# Each at a tail of one half. The last two take the longest fractions, and the scalar code.
HARD = {
    "1e15": (np.ceil(_rng.random(SIZE) * 1e15), 1e15),
    "1e15, few failures": (1e15 - _rng.uniform(0, 1, SIZE), 1e15),
    "faint": (_rng.uniform(0.1, 0.125, SIZE), 1e15),
}
lower_end = partial(klucb.binomial_interval, side="lower")


def by_scipy(tools: Any, successes: Any, trials: Any, delta: Any) -> Work:
    """Its fastest way to a lower end, on a tenth of the counts."""
    a, b, tails = (x[::10] for x in np.broadcast_arrays(successes, trials - successes + 1, delta))
    return partial(pytest.importorskip("scipy.special").betaincinv, a, b, tails), SIZE // 10


def one_by_scipy(tools: Any, module: str) -> Work:
    """The lower end for 30 of 100."""
    scipy = pytest.importorskip(f"scipy.{module}")
    if module == "stats":
        return partial(scipy.beta.ppf, 0.05, 30, 71), 1
    return partial(scipy.betaincinv, 30.0, 71.0, 0.05), 1


def in_numba(tools: Any, ours: bool, name: str) -> Work:
    """One lower end at a time, by our function or by SciPy's compiled one."""
    numba, (successes, trials) = pytest.importorskip("numba"), COUNTS[name]
    pytest.importorskip("scipy.special.cython_special")
    address = numba.extending.get_cython_function_address(
        "scipy.special.cython_special", "__pyx_fuse_0betaincinv"
    )
    inverse = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(address)

    @numba.njit
    def total() -> float:
        ends = 0.0
        for k in successes[:2000]:
            if ours:
                ends += klucb.binomial_interval(k, trials, side="lower")[0]
            else:
                ends += inverse(k, trials - k + 1, 0.05)
        return ends

    return total, 2000


def add_ends(name: str, *arguments: Any) -> None:
    """Register SciPy's way and ours, on each path."""
    add(f"betaincinv, {name}", by_scipy, *arguments)
    add(f"exact, {name}", call, SIZE, lower_end, *arguments)
    for path in PATHS:
        add(f"exact, {name}, {path}", on_path, path, f"exact, {name}", SIZE)


for _name, _counts in COUNTS.items():
    for _delta in DELTAS:
        add_ends(f"{_name}, {_delta:g}", *_counts, _delta)
for _name, _counts in HARD.items():
    add_ends(_name, *_counts, 0.5)
add_ends("mixed deltas", *COUNTS["mixed"], 10 ** _rng.uniform(-10, -1.3, SIZE))
add("exact, one call", call, 1, klucb.binomial_interval, 30, 100, side="lower")
for _module in ("stats", "special"):
    add(f"scipy.{_module}, one call", one_by_scipy, _module)
for _name in ("20", "1,000"):
    add(f"exact, numba, {_name}", in_numba, True, _name)
    add(f"betaincinv, numba, {_name}", in_numba, False, _name)
