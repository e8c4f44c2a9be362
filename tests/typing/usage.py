"""What mypy tells a user. It is checked, not run."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import klucb

Floats = NDArray[np.float64]
array: Floats = np.ones(3)

assert_type(klucb.binomial_interval(3, 10, side="lower"), tuple[float, float])
assert_type(klucb.binomial_interval(array, 10), tuple[Floats, Floats])
assert_type(klucb.upper_bound(0.5, 0.1), float)
assert_type(klucb.upper_bound(array, 0.1), Floats)
assert_type(klucb.lower_bound([0.5], [0.1], family=klucb.Poisson()), Floats)
assert_type(klucb.kl(0.5, array, out=array), Floats)
assert_type(klucb.index(array, array), Floats)
assert_type(klucb.index(array, array, dtype=np.float32), NDArray[np.floating[Any]])
assert_type(klucb.upper_bound(array, 0.1, dtype="float32"), NDArray[np.floating[Any]])
assert_type(klucb.kinf([1, 1], [0, 1], 0.7), float)
assert_type(klucb.kinf(array, array, 0.7), float | Floats)
assert_type(klucb.max_expectation([1, 1], [0, 1], 0.1), float)
assert_type(klucb.select([1, 2], [3, 3]), np.intp)
assert_type(klucb.select(array, array), NDArray[np.intp])
assert_type(klucb.KLUCB(3).select(), int)
assert_type(klucb.Thompson(["a", "b"]).select_top(2), list[str])
assert_type(klucb.Experiment(klucb.IMED(["a", "b"])).assign(2), list[str])
assert_type(
    klucb.load("saved.json"), klucb.Policy | klucb.Experiment | klucb.SplitTest | klucb.Split
)
assert_type(klucb.simulate(klucb.UCB(2), [0.5, 0.4], 100).mean, Floats)
either: klucb.Policy = klucb.KLUCB(["a", 7])
klucb.KLUCBPlos(2)  # type: ignore[attr-defined]
