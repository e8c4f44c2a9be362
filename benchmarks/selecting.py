"""`index` and `select` as people call them, against UCB1 in NumPy."""

import functools
import math
import timeit
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks.cases import Work, add
from tests.regions import FAMILIES, TEN_ARMS

FEW = [(2,), (10,)]
MANY = [(100,), (1000,), (3000,), (10**4,), (10**5,), (10**6,), (1000, 10), (32768, 2), (1000, 50)]
STATES = ["random", "long run"]
UCB1 = "s / n + np.sqrt(2 * math.log(t) / n)"
CALLS = {
    "UCB1 index": UCB1,
    "UCB1": f"({UCB1}).argmax(-1)",
    "index": "klucb.index(s, n, t)",
    "index, no t": "klucb.index(s, n)",
    "select": "klucb.select(s, n, t)",
    "select, no t": "klucb.select(s, n)",
}
VARIANTS = {
    "rng": "klucb.select(s, n, t, rng=rng)",
    "integers": "klucb.select(whole_s, whole_n, t)",
    "lists": "klucb.select(listed_s, listed_n, t)",
    "alpha": "klucb.select(s, n, t, alpha=0.5)",
    **{
        type(f).__name__: f"klucb.select(s, n, t, family=families[{i}])"
        for i, f in enumerate(FAMILIES)
        if i
    },
}
TEN = {
    "two ufuncs": "np.sqrt(p / q)",
    "upper_bound of ten": "klucb.upper_bound(p, q)",
    "kl of ten": "klucb.kl(p, q)",
}
KL = {
    "kl": "klucb.kl(p, q)",
    "kl formula": "p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))",
}


@functools.cache
def totals(shape: tuple[int, ...], state: str) -> tuple[Any, Any]:
    """Random totals, or those that KL-UCB leaves after a long run, where indices are close."""
    rng, arms = np.random.default_rng(0), shape[-1]
    if state == "random":
        counts = rng.integers(1, 1000, shape)
        return rng.binomial(counts, rng.random(shape)) * 1.0, counts * 1.0
    # Every arm is pulled until its index is under a bar just above the best mean.
    means = np.broadcast_to(np.resize(TEN_ARMS[1:], arms), shape)
    sums, counts, t = np.zeros(shape), np.ones(shape), 1e5 * arms
    counts[..., 0], sums[..., 0] = t, rng.binomial(int(t), TEN_ARMS[0], shape[:-1])
    bar = klucb.index(sums, counts, t)[..., :1]
    places = np.nonzero(klucb.index(sums, counts, t) > bar)
    while places[0].size:
        sums[places] += rng.random(places[0].size) < means[places]
        counts[places] += 1
        above = klucb.index(sums[places], counts[places], t) > np.broadcast_to(bar, shape)[places]
        places = tuple(axis[above] for axis in places)
    return sums, counts


def statement(text: str, elements: int, **names: Any) -> Work:
    """A statement in a loop of its own, so that no call of ours is timed with it."""
    timer = timeit.Timer(text, globals={"klucb": klucb, "np": np, "math": math} | names)
    repeats = max(1, 100_000 // max(elements, 50))
    return functools.partial(timer.timeit, repeats), repeats


def on_totals(tools: Any, text: str, shape: tuple[int, ...], state: str) -> Work:
    """A statement on sums s and counts n before round t."""
    s, n = totals(shape, state)
    t = 1e5 * shape[-1] if state == "long run" else float(n.sum(-1).max() + 1)
    names = {"whole_s": s.astype(int), "whole_n": n.astype(int), "families": FAMILIES}
    names |= {"listed_s": s.tolist(), "listed_n": n.tolist()} if "listed" in text else {}
    return statement(text, s.size, s=s, n=n, t=t, rng=np.random.default_rng(0), **names)


def on_pairs(tools: Any, text: str, size: int) -> Work:
    """A statement on two arrays p and q of numbers in (0, 1)."""
    p, q = np.random.default_rng(0).random((2, size))
    return statement(text, size, p=p, q=q)


def family_in_numba(tools: Any) -> Work:
    """A jitted function that takes a family."""
    solve = pytest.importorskip("numba").njit(lambda f: klucb.upper_bound(3.0, 0.1, family=f))
    return statement("solve(family)", 1, solve=solve, family=klucb.Poisson())


def label(name: str, shape: tuple[int, ...], state: str) -> str:
    """Return a case's name."""
    return f"{name}, {'x'.join(map(str, shape))}, {state}"


for _shape in FEW + MANY:
    for _state in STATES:
        for _name, _text in (CALLS | VARIANTS).items():
            add(label(_name, _shape, _state), on_totals, _text, _shape, _state)
for _name, _text in TEN.items():
    add(_name, on_pairs, _text, 10)
for _name, _text in KL.items():
    for _size in (65_536, 10**6):
        add(f"{_name}, {_size}", on_pairs, _text, _size)
add("family in numba", family_in_numba)
