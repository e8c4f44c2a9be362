"""Look for slow corners: every function and policy, by family, interface and size.

python -m benchmarks.corners [SEED] [PATTERN]

It prints the worst ratios to a baseline, and each cost that grows faster than its work. On NumPy
arrays the baseline is from plain.py. In any other interface, it is to convert by hand.
"""

import inspect
import itertools
import pickle
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numba
import numpy as np
import pandas as pd
import torch

import klucb
from benchmarks import plain
from klucb import theory
from klucb._policies.contract import STORABLE
from klucb._support.text import text_table
from tests.regions import FAMILIES

SIZES = [10, 100, 1000, 10_000, 100_000]
ARMS = [2, 20, 200, 2000]
SLOW, STEEP = 2, 15  # a ratio to the baseline; and growth, for ten times the work
ROUNDS = 6000
NEEDED = {"horizon": 10**5, "discount": 0.999, "window": 1000}
FUNCTIONS = {
    "kl": plain.kl,
    "upper_bound": plain.bound,
    "lower_bound": plain.bound,
    "index": plain.index,
    "select": plain.select,
    "confidence_sequence": plain.sequence,
    "max_expectation": plain.ball,
    "kinf": plain.ball,
}
BALL = "max_expectation", "kinf"
LOOPS = {"IMED": "imed", "DMED": "imed", "Thompson": "thompson"}


class Case(NamedTuple):
    """`size` is the work in it."""

    name: str
    size: int
    work: Callable[[], Any]
    baseline: Callable[[], Any] | None = None


def means_in(family: klucb.Family, rng: Any, size: int) -> Any:
    """Return means that are well inside the range."""
    low, high = np.clip(family.range, -3, 8)
    return low + (high - low) * rng.uniform(0.01, 0.99, size)


def arguments(name: str, family: klucb.Family, rng: Any, size: int) -> tuple[Any, ...]:
    """Return a function's arguments."""
    means, counts = means_in(family, rng, size), np.ceil(10 ** rng.uniform(0.5, 5, size))
    if name in BALL:
        return counts, means, 0.05 if name == "max_expectation" else 0.6 * means.max() + 0.3
    if name in ("index", "select", "confidence_sequence"):
        return means * counts, counts, *([counts.sum()] if name in ("index", "select") else [])
    return means, means_in(family, rng, size) if name == "kl" else 10 / counts


def interfaces(name: str, family: klucb.Family) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield each one's name, its function, and how to make its arrays and its results."""
    options = {} if name in BALL else {"family": family}
    function = partial(getattr(klucb, name), **options)
    yield "lists", function, np.ndarray.tolist, np.asarray
    yield "pandas", function, pd.Series, pd.Series if name[-5:] == "bound" or name == "kl" else id
    if name != "confidence_sequence":
        yield "numba", partial(jitted(name), family), np.asarray, id
    if name in klucb.adapters.torch.__all__:
        ours = partial(getattr(klucb.adapters.torch, name), **options)
        yield "PyTorch", ours, torch.from_numpy, torch.as_tensor
        ours = jax.jit(partial(getattr(klucb.adapters.jax, name), **options))
        yield "JAX", lambda *x: ours(*x).block_until_ready(), jax.numpy.array, jax.numpy.array


@cache
def jitted(name: str) -> Any:
    """Return a numba function of a family and the arguments."""
    function = getattr(klucb, name)
    if name in BALL:
        body = lambda family, a, b, c: function(a, b, c)  # noqa: E731
    elif name in ("index", "select"):
        body = lambda family, a, b, c: function(a, b, c, family=family)  # noqa: E731
    else:
        body = lambda family, a, b: function(a, b, family=family)  # noqa: E731
    return numba.njit(body)


def by_hand(function: Any, wrap: Any, given: list[Any]) -> Any:
    """Convert, call on NumPy's arrays, and convert back."""
    return wrap(function(*(x if isinstance(x, float) else np.asarray(x) for x in given)))


def functions(rng: Any) -> Iterator[Case]:
    """Yield the cases of the array functions."""
    for (name, baseline), family in itertools.product(FUNCTIONS.items(), FAMILIES):
        if name in BALL and family != FAMILIES[0]:
            continue
        label = f"{name}, {type(family).__name__}"
        function = partial(getattr(klucb, name), **{} if name in BALL else {"family": family})
        if name not in (*BALL, "select"):
            both = (arguments(name, x, rng, 1) for x in (family, FAMILIES[0]))
            given, usual = ([float(np.max(x)) for x in each] for each in both)
            yield Case(f"{label}, numbers", 1, partial(function, *given), partial(baseline, *usual))
        arrays = {size: arguments(name, family, rng, size) for size in SIZES}
        for size, given in arrays.items():
            theirs = partial(baseline, *arguments(name, FAMILIES[0], rng, size))
            yield Case(f"{label}, NumPy", size, partial(function, *given), theirs)
        for (kind, ours, make, wrap), size in itertools.product(interfaces(name, family), SIZES):
            given = [make(x) if np.ndim(x) else float(x) for x in arrays[size]]
            theirs = partial(by_hand, function, wrap, given)
            yield Case(f"{label}, {kind}", size, partial(ours, *given), theirs)


def policy_of(kind: Any, arms: int, family: klucb.Family) -> Any:
    """Return an unplayed policy, or None if its kind has no such family."""
    known = inspect.signature(kind.__init__).parameters
    options = {name: x for name, x in NEEDED.items() if name in known}
    if "family" in known:
        return kind(arms, family=family, seed=0, **options)
    return kind(arms, seed=0, **options) if family == FAMILIES[0] else None


def play(policy: Any, rewards: list[list[float]], rounds: int) -> None:
    """Play a copy from Python."""
    policy = pickle.loads(policy)
    for t in range(rounds):
        arm = policy.select()
        policy.update(arm, rewards[arm][t & 31])


def policies(rng: Any) -> Iterator[Case]:
    """Yield the cases of the policies. Each baseline plays Bernoulli arms, by the nearest rule."""
    for (name, kind), family, arms in itertools.product(STORABLE.items(), FAMILIES, ARMS):
        if (policy := policy_of(kind, arms, family)) is None:
            continue
        label, means = f"{name}, {type(family).__name__}", means_in(family, rng, arms)
        problem, rounds = klucb.Arms(means, family=family), ROUNDS
        loop, settings = (LOOPS[name], ()) if name in LOOPS else ("by_select", (1.0,))
        if name == "TrackAndStop":  # it solves for the best shares in each round
            rounds = arms + 50
            theirs = lambda m=means, f=family: [theory.characteristic_time(m, f) for _ in range(50)]  # noqa: E731
        else:
            theirs = partial(plain.loop(loop), rng.random(arms), rounds, rng, *settings)
        ours = partial(klucb.simulate, policy, problem, rounds, runs=1, seed=0)
        yield Case(f"{label}, simulate", arms, ours, theirs)
        rewards = [problem._source(0).sums(arm, 1, 32).tolist() for arm in range(min(arms, 20))]
        ours = partial(play, pickle.dumps(policy), rewards * (arms // 20 + 1), rounds)
        yield Case(f"{label}, Python", arms, ours)


def others(rng: Any) -> Iterator[Case]:
    """Yield the cases that have no baseline, and so show only growth."""
    uniform = klucb.Prior(lambda generator: generator.random(3))
    for arms in ARMS[1:]:
        means, counts = rng.uniform(0.1, 0.5, arms), np.full(arms, 1000)
        policy, test, sums = klucb.KLUCB(arms), klucb.SplitTest(arms), rng.binomial(counts, means)
        policy.add_counts(sums, counts)
        test.observe(test.split(), sums, counts)
        log = rng.integers(arms, size=100 * arms), rng.random(100 * arms) < 0.3
        works = {
            "SplitTest.report": test.report,
            "Experiment.report": klucb.Experiment(policy).report,
            "Experiment.assign": lambda p=policy, n=arms: klucb.Experiment(p).assign(10 * n),
            "to_dict and from_dict": lambda p=policy: klucb.from_dict(klucb.to_dict(p)),
            "select_top": partial(policy.select_top, arms // 2),
            "plan": partial(klucb.plan, means),
            "replay": partial(klucb.replay, klucb.KLUCB(arms), *log),
            "identify": partial(klucb.identify, klucb.KLLUCB(arms), [0.9, *means[1:]], runs=1),
            "Prior": partial(klucb.simulate, klucb.KLUCB(3), uniform, 99, runs=arms, workers=1),
            "characteristic_time": partial(theory.characteristic_time, means),
            "lai_robbins_constant": partial(theory.lai_robbins_constant, means),
            "asymptotic_pulls": partial(theory.asymptotic_pulls, means, 1e6),
            "honda_bound": partial(theory.honda_bound, means, 1e6),
        }
        yield from (Case(name, arms, work) for name, work in works.items())


def seconds(*works: Callable[[], Any]) -> list[float]:
    """Return the least time of a call of each. They take turns."""
    least = [np.inf] * len(works)
    for turn, (place, work) in itertools.product(range(4), enumerate(works)):
        if turn < 2 or least[place] < 0.05:
            calls, began = int(1 + 1e-3 / least[place]), time.perf_counter()
            for _ in range(calls):
                work()
            least[place] = min(least[place], (time.perf_counter() - began) / calls)
    return least


def main(seed: int = 0, pattern: str = "") -> None:
    """Time the cases whose names match."""
    jax.config.update("jax_enable_x64", True)
    rng, ratios, steep, last = np.random.default_rng(seed), [], [], {}
    for case in itertools.chain(functions(rng), policies(rng), others(rng)):
        if not re.search(pattern, case.name):
            continue
        with np.errstate(all="ignore"):
            ours, *theirs = seconds(*filter(None, case[2:]))
        ratios += [(ours / x, case.name, case.size, 1e6 * ours, 1e6 * x) for x in theirs]
        size, before = last.get(case.name, (0, 0))
        if 10 * size == case.size and ours > STEEP * before:
            steep.append((ours / before, case.name, case.size, 1e6 * ours, 1e6 * before))
        last[case.name] = case.size, ours
    slow = sum(row[0] >= SLOW for row in ratios)
    print(f"{slow} of {len(ratios)} cases are {SLOW} times as slow as their baselines, or more.")
    tables = {"baseline": sorted(ratios)[::-1][: max(slow, 10)], "a tenth": sorted(steep)[::-1]}
    for other, rows in tables.items():
        headers = "ratio", "case", "size", "µs", f"µs for {other}"
        print(text_table(headers, list(zip(*rows, strict=True))) if rows else "Nothing is steep.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0, *sys.argv[2:])
