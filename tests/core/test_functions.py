import math
import os
import pickle
import signal
import time
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import oracles, regions
from tests.memory import traced

BOUNDS = [klucb.upper_bound, klucb.lower_bound]
PAIRWISE = [klucb.kl, *BOUNDS]
FAMILIES = regions.FAMILIES + regions.EXTREME_FAMILIES


@given(st.sampled_from(FAMILIES), st.data(), st.floats(min_value=0))
def test_bounds_surround_the_mean_within_the_range(family, data, level):
    low, high = oracles.limits(family)
    mean = data.draw(st.floats(max(low, -oracles.LARGEST), min(high, oracles.LARGEST)))
    for given_mean in (mean, np.array([mean])):
        lower, upper = (f(given_mean, level, family=family) for f in reversed(BOUNDS))
        assert low <= lower <= mean <= upper <= high


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_level_zero_gives_the_mean_and_inf_the_end(family, rng):
    means = regions.family_means(family, rng, 300)
    for function, end in zip(BOUNDS, reversed(oracles.limits(family)), strict=True):
        assert_array_equal(function(means, 0, family=family), means)
        assert_array_equal(function(means, np.inf, family=family), end)
        assert [function(m, 0, family=family) for m in means.tolist()] == means.tolist()
        assert {function(m, math.inf, family=family) for m in means.tolist()} == {end}


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_valid_input_raises_no_floating_point_warning(family, rng):
    means = regions.family_means(family, rng, 2000)
    levels = regions.family_levels(means, rng, 2000)
    with np.errstate(all="raise"):
        for function in BOUNDS:
            assert not np.isnan(function(means, levels, family=family)).any()
        assert (klucb.kl(means, means[::-1], family=family) >= 0).all()
        assert klucb.index([0, 0], [0, 0], family=family).tolist() == [np.inf, np.inf]


@pytest.mark.parametrize("function", PAIRWISE)
def test_python_numbers_give_a_float_and_arrays_float64(function):
    assert type(function(0, 1)) is type(function(0.25, 0.5)) is float
    narrow = np.float32([0.1, 0.7])
    assert_array_equal(function(narrow, narrow[::-1]), function(narrow.astype(float), narrow[::-1]))
    assert function(np.int8([0, 1]), [[1], [0]]).dtype == np.float64
    assert function([], []).shape == (0,)


@pytest.mark.parametrize("function", PAIRWISE)
def test_a_result_does_not_depend_on_layout_or_neighbours(function, rng):
    first, second = np.hstack([region(rng, 70) for region in regions.REGIONS.values()])
    second = np.minimum(second, 1)
    alone = np.concatenate([function(first[i : i + 1], second[i]) for i in range(first.size)])
    unaligned = np.zeros(first.nbytes + 1, np.uint8)[1:].view(float)
    unaligned[:] = first
    frozen = np.frombuffer(first.tobytes())
    for form in (first, unaligned, frozen, first.astype(">f8"), np.repeat(first, 3)[::3]):
        assert_array_equal(function(form, second), alone)
    assert_array_equal(function(first[::-1], second[::-1]), alone[::-1])
    assert_array_equal(function(first.reshape(7, -1).T, second.reshape(7, -1).T).T.ravel(), alone)
    for out in (unaligned, np.empty(first.size, ">f8"), np.empty(2 * first.size)[::-2]):
        assert function(first, second, out=out) is out
        assert_array_equal(out, alone)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shift", [0, 1, -1, 40_000])
def test_out_may_overlap_an_input(shift, threads, rng):
    buffer = rng.random(300_000)
    source, out = buffer[1:200_001], buffer[1 + shift : 200_001 + shift]
    expected = klucb.upper_bound(source.copy(), 0.1)
    assert_array_equal(klucb.upper_bound(source, 0.1, out=out, threads=threads), expected)


@pytest.mark.parametrize("shape", [(200_000,), (3, 70_001), (50_000, 3), (2, 2, 50_000)])
def test_threads_change_nothing(shape, rng):
    sums, counts, _ = (a.reshape(shape) for a in regions.bandit_totals(rng, math.prod(shape)))
    assert_array_equal(klucb.index(sums, counts, threads=4), klucb.index(sums, counts))
    means = sums / counts
    assert_array_equal(klucb.lower_bound(means, 0.1, threads=4), klucb.lower_bound(means, 0.1))
    means.flat[-1] = 2
    with pytest.raises(ValueError, match="mean.*2.0"):
        klucb.upper_bound(means, 0.1, threads=4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_work_after_fork(rng):
    means = rng.random(200_000)
    expected = klucb.upper_bound(means, 0.1, threads=2)
    regret = klucb.simulate(klucb.KLUCB(2), [0.5, 0.4], 100, seed=1, workers=2).regret
    time.sleep(0.2)  # AddressSanitizer deadlocks if a joined thread is still freeing its memory
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        same = False
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            again = klucb.simulate(klucb.KLUCB(2), [0.5, 0.4], 100, seed=1, workers=2).regret
            same = (klucb.upper_bound(means, 0.1, threads=2) == expected).all()
            same = same and (again == regret).all()
        finally:
            os._exit(0 if same else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_out_needs_no_memory_that_grows():
    sums, counts = np.ones((10**6, 2), np.int32), np.full((10**6, 2), 3, np.float32)
    out = np.empty(sums.shape)

    def work():
        klucb.upper_bound(sums, counts, out=out, threads=2)
        klucb.index(sums, counts, out=out)
        klucb.index(sums, counts, counts[:, 0], out=out)

    assert traced(work).peak < out.nbytes / 8


@pytest.mark.parametrize("function", PAIRWISE)
def test_nan_gives_nan(function):
    assert math.isnan(function(math.nan, 0.5))
    assert math.isnan(function(0, math.nan))
    assert np.isnan(function([np.nan, 1, 0.5], [0, np.nan, 0.5])).tolist() == [True, True, False]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: np.r_[np.full(700, 0.5), x]])
@pytest.mark.parametrize(
    ("function", "first", "second", "family", "message"),
    [
        (klucb.upper_bound, 1.5, 1, None, r"mean must be in \[0, 1\], got 1.5"),
        (klucb.upper_bound, 0.5, -1, None, "level .* got -1.0"),
        (klucb.lower_bound, -5e-324, 0, None, "mean .* got -5e-324"),
        (klucb.lower_bound, math.inf, 1, klucb.Poisson(), r"\[0, inf\), got inf"),
        (klucb.upper_bound, -1, 1, klucb.Exponential(), "mean .* got -1.0"),
        (klucb.upper_bound, 4, 1, klucb.Binomial(trials=3), r"\[0, 3\], got 4.0"),
        (klucb.kl, 2, 0.5, None, "p .* got 2.0"),
        (klucb.kl, 0.5, -math.inf, klucb.Gaussian(sigma=1), "q .* got -inf"),
    ],
)
def test_values_outside_the_domain(function, first, second, family, message, wrap):
    with pytest.raises(ValueError, match=message):
        function(wrap(first), wrap(second), family=family)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: klucb.kl([0, 1], [0, 0, 1]), ValueError, r"p has shape \(2,\), q has shape \(3,"),
        (lambda: klucb.kl("0.5", 0.5), TypeError, "p must be real.*'0.5'"),
        (lambda: klucb.kl(0.5, [1j]), TypeError, "q must be real"),
        (lambda: klucb.kl(None, 0.5), TypeError, "p must be a real number, got None"),
        (lambda: klucb.kl(0.5, 0.5, family=klucb.Poisson), TypeError, "family"),
        (lambda: klucb.upper_bound(0.5, 10**400), ValueError, "level is too large"),
        (lambda: klucb.upper_bound(0.5, 1, threads=0), ValueError, "threads.*0"),
        (lambda: klucb.upper_bound([0, 1], 1, out=np.empty(1)), ValueError, "out.*shape"),
        (lambda: klucb.upper_bound([0], 1, out=np.empty(1, int)), TypeError, "out"),
        (lambda: klucb.index([3], [2]), ValueError, "sums=3.0 with counts=2.0"),
        (lambda: klucb.index([1], [0]), ValueError, "sums=1.0 with counts=0.0"),
        (lambda: klucb.index([0, 0], [-5, 1]), ValueError, "counts.*-5.0"),
        (lambda: klucb.index([0], [1], 0.5), ValueError, "t must.*0.5"),
        (lambda: klucb.index([0, 1], [1, 1], [3, 4]), ValueError, "one value per bandit"),
        (lambda: klucb.index([0], [1], alpha=-1), ValueError, "alpha.*-1"),
        (lambda: klucb.index([0], [1], c=math.nan), ValueError, "c must.*nan"),
        (lambda: klucb.select([0, np.nan], [1, 1]), ValueError, "sums.*nan"),
        (lambda: klucb.select([], []), ValueError, "at least one arm"),
        (lambda: klucb.Bounded(low=5, high=-5), ValueError, "low=5.0, high=-5.0"),
        (lambda: klucb.Binomial(trials=2.5), ValueError, "trials.*2.5"),
        (lambda: klucb.Gamma(shape=0), ValueError, "shape.*0"),
        (lambda: klucb.Gaussian(sigma=math.nan), ValueError, "sigma.*nan"),
        (lambda: klucb.NegativeBinomial(successes=-1), ValueError, "successes.*-1"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_index_is_the_bound_at_the_threshold(family):
    sums, counts = np.array([[0.5, 3, 0], [7, 0.25, 1]]), np.array([[2, 9, 0], [30, 0.5, 1]])
    expected = np.full(sums.shape, np.inf)
    for i, j in zip(*np.nonzero(counts), strict=True):
        level = oracles.threshold(counts[i].sum() + 1, counts[i, j], 1.5, 2) / counts[i, j]
        expected[i, j] = oracles.bound(sums[i, j] / counts[i, j], level, True, family)
    assert_allclose(klucb.index(sums, counts, alpha=1.5, c=2, family=family), expected, 1e-13)


def test_index_edge_cases():
    assert klucb.index([30], [100], 200, alpha=2).tolist() == [0.3]
    assert np.isnan(klucb.index([np.nan, 1], [0, 2], 5)).tolist() == [True, False]
    tenths = klucb.Bounded(low=0, high=0.1)
    assert klucb.index([np.cumsum([0.1] * 30)[-1]], [30], family=tenths).tolist() == [0.1]


def test_select_breaks_ties_first_or_uniformly(rng):
    sums, counts = np.tile([1, 5, 0, 5, 5], (6000, 1)), np.full(5, 10)
    assert set(klucb.select(sums, counts)) == {1}
    shares = np.bincount(klucb.select(sums, counts, rng=rng), minlength=5) / 6000
    assert_allclose(shares, [0, 1 / 3, 0, 1 / 3, 1 / 3], atol=0.025)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_families_are_values(family):
    twin = pickle.loads(pickle.dumps(family))
    assert twin == family == eval(repr(family), vars(klucb))
    assert hash(twin) == hash(family)
    assert FAMILIES.count(family) == 1
    with pytest.raises(AttributeError):
        family.low = 0


def test_a_family_gives_its_range():
    families = klucb.Bernoulli(), klucb.Bounded(low=-1, high=5), klucb.Binomial(trials=7)
    assert [family.range for family in families] == [(0, 1), (-1, 5), (0, 7)]
    assert (klucb.Poisson().range, klucb.Gaussian(sigma=2).range) == (
        (0, np.inf),
        (-np.inf, np.inf),
    )
