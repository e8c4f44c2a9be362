import math
import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from klucb import binomial_interval
from tests import regions, sweeps

LIMIT = 2e-14


@pytest.mark.parametrize("region", regions.COUNTS)
def test_each_end_matches_mpmath(region, rng):
    assert sweeps.worst_end(*regions.COUNTS[region](rng, 8))[0] <= LIMIT


def test_where_rounding_is_magnified_most():
    counts = (
        [0.06258911209149326, 0.12499, 0.125],
        [1637.9111098068952, 1e15, 0.3],
        [0.3533329563820538, 0.5, 0.5],
    )
    assert sweeps.worst_end(*np.array(counts))[0] <= LIMIT / 2


def test_published_intervals():
    """Newcombe 1998, "Two-sided confidence intervals for the single proportion", Table I."""
    found = binomial_interval([81, 15, 0, 1], [263, 148, 20, 29])
    expected = [0.2527, 0.0578, 0, 0.0009], [0.3676, 0.1617, 0.1684, 0.1776]
    assert_allclose(found, expected, atol=5e-5, rtol=0)


@pytest.mark.parametrize("trials", [0.01, 0.3, 1, 2, 7.5, 1000, 1e9, 2**53])
@pytest.mark.parametrize("delta", [0.999, 0.05, 1e-20, 1e-300, 5e-324])
def test_the_closed_forms(trials, delta):
    with mpmath.workdps(40):
        power = mpmath.log(mpmath.mpf(delta) / 2) / trials
        expected = (0, float(-mpmath.expm1(power))), (float(mpmath.exp(power)), 1)
    found = binomial_interval(0, trials, delta), binomial_interval(trials, trials, delta)
    assert_allclose(found, expected, rtol=2e-15 / min(max(trials, 0.1), 1), atol=1e-323)
    assert found[0][0] == 0
    assert found[1][1] == 1


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-6])
def test_the_exact_coverage(side, delta):
    """The chance of a miss is largest at a rate just outside some interval."""
    worst = 0
    for n in range(1, 201):
        k = np.arange(n + 1)
        lower, upper = binomial_interval(k, n, delta, side=side)
        rates = np.r_[lower[lower > 0] * (1 - 1e-15), upper[upper < 1 - 1e-15] * (1 + 1e-15)]
        rates, ways = rates[:, None], np.array([float(math.comb(n, i)) for i in range(n + 1)])
        chances = ways * rates**k * (1 - rates) ** (n - k)
        worst = max(worst, chances.sum(1, where=(rates < lower) | (upper < rates)).max())
    assert 0.99 * delta < worst <= delta * (1 + 1e-11)


def mixed(rng, size):
    parts = [region(rng, size) for region in regions.COUNTS.values()]
    k, n, delta = rng.permutation(np.hstack(parts), axis=1)
    return np.where(rng.random(k.size) < 0.5, k, n - k), n, delta


@pytest.mark.parametrize("same_delta", [False, True])
def test_an_element_does_not_depend_on_its_neighbours(same_delta, rng):
    k, n, delta = mixed(rng, 300)
    k[::17], k[5::19], delta = 0, np.nan, np.full_like(delta, 0.01) if same_delta else delta
    alone = np.transpose([binomial_interval(*case) for case in zip(k, n, delta, strict=True)])
    assert_array_equal(binomial_interval(k, n, 0.01 if same_delta else delta), alone)
    for step in (-1, 3, 500):
        assert_array_equal(binomial_interval(k[::step], n[::step], delta[::step]), alone[:, ::step])


def test_the_interval_holds_the_observed_rate(rng):
    k, n, delta = mixed(rng, 3000)
    for risk in (delta, 1 - 2**-53):
        lower, upper = binomial_interval(k, n, risk)
        assert ((lower >= 0) & (lower <= k / n) & (k / n <= upper) & (upper <= 1)).all()


def test_one_side_has_all_of_delta():
    k = np.arange(21)
    lower, upper = binomial_interval(k, 20, 0.1)
    assert_array_equal(binomial_interval(k, 20, side="lower"), [lower, np.ones(21)])
    assert_array_equal(binomial_interval(k, 20, side="upper"), [np.zeros(21), upper])


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
def test_no_trials_and_nan(side):
    with np.errstate(all="raise"):
        assert binomial_interval(0, 0, side=side) == (0, 1)
        found = binomial_interval([[0], [np.nan]], [0, np.nan], side=side)
        assert_array_equal(found, [[[end, np.nan], [np.nan, np.nan]] for end in (0, 1)])
        assert np.isnan(binomial_interval(1, 2, np.nan, side=side)).all()


@pytest.mark.parametrize("wrap", [float, np.atleast_1d, lambda x: np.full((2, 3000), x).T])
@pytest.mark.parametrize(
    ("arguments", "side", "message"),
    [
        ((11, 10, 0.05), "both", r"successes must be in \[0, trials\], got successes=11.0 with "),
        ((-1, 10, 0.05), "upper", "got successes=-1.0 with trials=10.0"),
        ((1, 0, 0.05), "lower", "got successes=1.0 with trials=0.0"),
        ((0, -1, 0.05), "both", r"trials must be in \[0, 2\*\*53\], got -1.0"),
        ((1, 1e16, 0.05), "both", r"trials must be .* got 1e\+16"),
        ((1, np.inf, 0.05), "both", "trials must be .* got inf"),
        ((1, 2, 0), "both", r"delta must be in \(0, 1\), got 0.0"),
        ((0, 0, 1), "both", "delta must be .* got 1.0"),
        ((1, 2, 0.95), "lower", r"delta must be in \(0, 0.5\] for one side, got 0.95"),
        ((1, 2, 0.05), "two-sided", "side must be 'both', 'lower' or 'upper', got 'two-sided'"),
        ((1, 2, 0.05), ["both"], r"side must be .* got \['both'\]"),
    ],
)
def test_bad_input(arguments, side, message, wrap):
    with pytest.raises(ValueError, match=message):
        binomial_interval(*map(wrap, arguments), side=side)


def test_broadcasting_and_types():
    k, n, delta = np.array([[1], [2]], np.uint8), np.array([3, 9, 27]), [[[0.1]], [[0.2]]]
    expected = np.vectorize(binomial_interval)(k, n, delta)
    assert_array_equal(binomial_interval(k, n, delta), expected)
    assert_array_equal(binomial_interval(1, 3, [0.1, 0.2]), np.array(expected)[:, :, 0, 0])
    assert [type(end) for end in binomial_interval(np.int64(1), 3)] == [float, float]
    assert [end.shape for end in binomial_interval([], 3)] == [(0,), (0,)]
    with pytest.raises(ValueError, match="successes"):
        binomial_interval([1, 2], [3, 4, 5])
    with pytest.raises(TypeError, match="trials"):
        binomial_interval(1, "3")
    for end in binomial_interval(np.ma.array([1, 99], mask=[0, 1]), 3, side="lower"):
        assert end.mask.tolist() == [False, True]


@pytest.mark.parametrize("side", ["both", "upper"])
def test_pandas_keeps_its_labels(side):
    pandas = pytest.importorskip("pandas")
    k, n = pandas.Series([1, 5], ["a", "b"]), pandas.Series([10, 20], ["a", "b"])
    for given, plain in (((k, n), n), ((k, n[::-1]), n), ((k, 20), 20), ((k.to_frame(), 20), 20)):
        expected = binomial_interval([1, 5], np.array(plain), side=side)
        for end, values in zip(binomial_interval(*given, side=side), expected, strict=True):
            assert (type(end), list(end.index)) == (type(given[0]), ["a", "b"])
            assert_array_equal(end.to_numpy().ravel(), values)


def test_dask_is_lazy():
    array = pytest.importorskip("dask.array")
    k = array.arange(5, chunks=2)
    ends = [*binomial_interval(k, 9), *binomial_interval(k, 9, side="lower")]
    expected = [*binomial_interval(range(5), 9), *binomial_interval(range(5), 9, side="lower")]
    assert_array_equal(array.stack(pickle.loads(pickle.dumps(ends))).compute(), expected)
