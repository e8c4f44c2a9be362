import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from tests import oracles, regions
from tests.processes import python

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.slow
GAMMA = klucb.Gamma(shape=2)


@numba.njit
def three(a, b, family):
    return (
        klucb.kl(a, b, family=family),
        klucb.upper_bound(a, b, family=family),
        klucb.lower_bound(mean=a, level=b, family=family),
    )


@pytest.mark.parametrize("family", [None, *regions.FAMILIES], ids=repr)
def test_scalars_and_arrays_match_python(family, rng):
    grid = rng.random((40, 9))
    for a, b in ((0.3, 0.1), (grid, grid[0]), (grid.T, 1), (grid[0, :1], grid[0, :0])):
        expected = [
            f(a, b, family=family) for f in (klucb.kl, klucb.upper_bound, klucb.lower_bound)
        ]
        assert_array_equal(three(a, b, family), expected)
    assert (
        oracles.bound_error(three(0.3, 0.1, family)[1], 0.3, 0.1, True, family or oracles.BERNOULLI)
        <= 4
    )


def test_exact_intervals_match_python():
    def intervals(k, n, delta, side):
        return (
            klucb.binomial_interval(k, n, delta, side=side),
            klucb.binomial_interval(k, trials=n, delta=delta, side="upper"),
        )

    jitted = numba.njit(intervals)
    for case in ((3, 10, 0.1, "lower"), (np.arange(3)[:, None], 9, np.array([0.1, 0.2]), "both")):
        assert_array_equal(jitted(*case), intervals(*case))
    assert np.isnan(jitted(11, 10, 0.1, "both")).all()
    with pytest.raises(ValueError, match="side must be"):
        jitted(3, 10, 0.1, "left")
    assert numba.njit(lambda: klucb.binomial_interval(3, 10))() == klucb.binomial_interval(3, 10)


def test_families_as_globals_and_built_in_place():
    @numba.njit
    def bounds():
        return (
            klucb.upper_bound(3, 1, family=GAMMA),
            klucb.upper_bound(3, 1, family=klucb.Bounded(high=5, low=1)),
            klucb.upper_bound(3, 1, family=klucb.Poisson()),
        )

    assert bounds() == bounds.py_func()


def test_out_may_be_strided_or_overlap(rng):
    @numba.njit
    def fill(means, out):
        return klucb.upper_bound(means, 0.1, out=out)

    for pick in (lambda x: x[:600], lambda x: x[1:601], lambda x: x[::2]):
        buffer = rng.random(1200)
        expected = klucb.upper_bound(buffer[:600], 0.1)
        fill(buffer[:600], pick(buffer))
        assert_array_equal(pick(buffer), expected)
    with pytest.raises(ValueError):
        fill(buffer, np.empty(1))


def test_index_and_select(rng):
    @numba.njit
    def both(sums, counts, t):
        return klucb.index(sums, counts, t, alpha=1, c=0.5), klucb.select(sums, counts, t, alpha=1)

    counts = rng.integers(0, 50, (3, 5))
    sums = counts * rng.random((3, 5))
    for case in (
        (sums, counts, None),
        (sums, counts, np.array([90, 200, 300])),
        (sums[0], counts[0], 99),
    ):
        for found, expected in zip(both(*case), both.py_func(*case), strict=True):
            assert_array_equal(found, expected)
    assert numba.njit(lambda: klucb.index(5, 10, 100))() == pytest.approx(0.887908761646)
    with pytest.raises(ValueError, match="domains"):
        both(sums[0] + 99, counts[0], 99)
    tied = numba.njit(lambda rng: klucb.select(np.array([1, 0, 1]), np.full(3, 2), rng=rng))
    assert {tied(rng) for _ in range(60)} == {0, 2}
    assert np.isnan(three(1.5, 0.5, None)).all()


@pytest.mark.parametrize("shape", [(40,), (700,), (300, 3)], ids=str)
def test_select_draws_ties_as_python_does(shape, rng):
    counts = rng.integers(1, 4, shape).astype(np.int32)
    sums, choose = (
        rng.integers(2, size=shape) > 0,
        numba.njit(lambda s, n, g: klucb.select(s, n, rng=g)),
    )
    found, expected = (f(sums, counts, np.random.default_rng(1)) for f in (choose, choose.py_func))
    assert_array_equal(found, expected)


def test_the_ball(rng):
    @numba.njit
    def ball(weights, values, level):
        mean, q = klucb.max_expectation(weights, values, level, return_distribution=True)
        return (
            mean,
            q,
            klucb.max_expectation(weights, values, level),
            klucb.kinf(weights, values, mean),
        )

    for weights in (rng.random(4), rng.integers(1, 9, (3, 4)), np.zeros(4)):
        case = weights, rng.random(4), 0.2
        for found, expected in zip(ball(*case), ball.py_func(*case), strict=True):
            assert_array_equal(found, expected)


CACHED = """
import numba, numpy as np, klucb

@numba.njit(cache=True, parallel=True)
def total(means):
    result = klucb.lower_bound(means, 0.1).sum()
    for i in numba.prange(means.size):
        result += klucb.upper_bound(means[i], 0.1)
    return result

print(round(total(np.full(1000, 0.5)), 6), sum(total.stats.cache_hits.values()))
"""


def test_cache_and_prange(tmp_path):
    (tmp_path / "cached.py").write_text(CACHED)
    runs = [
        python("-W", "error::Warning:numba", "cached.py", cwd=tmp_path).stdout for _ in range(2)
    ]
    assert [run.split() for run in runs] == [["1000.0", "0"], ["1000.0", "1"]]
