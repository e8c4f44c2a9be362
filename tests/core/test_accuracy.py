import math
import os

import numpy as np
import pytest

import klucb
from klucb._core.solver import count_steps, upper_from
from tests import oracles, regions, sweeps
from tests.processes import python

ALL_FAMILIES = regions.FAMILIES + regions.EXTREME_FAMILIES
POISSON, EXPONENTIAL = klucb.Poisson(), klucb.Exponential()


@pytest.mark.parametrize("upper", [True, False])
@pytest.mark.parametrize("region", regions.REGIONS)
def test_bounds_in_each_region(region, upper, rng):
    assert sweeps.worst_bound(upper, *regions.REGIONS[region](rng, 80))[0] <= 4


@pytest.mark.parametrize("region", regions.REGIONS)
def test_the_start_needs_one_step(region, rng):
    cases = zip(*regions.REGIONS[region](rng, 5000), strict=True)
    assert max(count_steps(upper, *case) for case in cases for upper in (True, False)) <= 1


@pytest.mark.parametrize("family", ALL_FAMILIES, ids=repr)
def test_each_family(family, rng):
    means = regions.family_means(family, rng, 60)
    levels = regions.family_levels(means, rng, 60)
    assert sweeps.worst_bound(True, means, levels, family)[0] <= 4
    assert sweeps.worst_bound(False, means, levels, family)[0] <= 4
    assert sweeps.worst_kl(*regions.family_pairs(family, rng, 300), family)[0] <= 8


@pytest.mark.parametrize(("alpha", "c"), [(0, 0), (0, 3), (1, 0), (1, 7), (0.5, 0), (2, 0)])
def test_index(alpha, c, rng):
    sums, counts, t = regions.bandit_totals(rng, 60)
    t = np.where(np.arange(60) % 3, np.ceil(t), counts + 1)
    assert sweeps.worst_index(sums, counts, t, alpha, c)[0] <= 8


@pytest.mark.parametrize("alpha", [0.001, 0.3, 1 + 1e-9, 2.7, 50, 200, 1e6])
def test_an_index_whose_threshold_cancels(alpha, rng):
    counts = regions.decades(rng, 0, min(6, 14 / alpha), 40)
    t = counts**alpha * (1 + regions.decades(rng, -13, 1, 40))
    assert sweeps.worst_index(counts * rng.random(40), counts, t, alpha, 0)[0] <= 8


@pytest.mark.parametrize("start", [1e-9, 0.01, 0.5, 1 - 1e-9])
@pytest.mark.parametrize(("mean", "level"), [(0.3, 0.1), (1e-6, 1e-7), (0.9, 2), (0.5, 1e-9)])
def test_the_bracket_rescues_a_bad_start(mean, level, start):
    found, steps = upper_from(mean, level, mean + start * (1 - mean))
    assert oracles.bound_error(found, mean, level, True) <= 4
    assert 1 < steps < 60


# Inputs that other libraries get wrong, and the worst that searches have found here.
@pytest.mark.parametrize(
    ("p", "q", "family", "published"),
    [
        (0.1, 0.100000001, None, 5.55555551679e-18),
        (0.5, 1e-300, None, 344.694616769),
        (0.5, 1, None, math.inf),
        (0.5, 5e-324, None, 371.526888780),
        (0, 0.5, None, math.log(2)),
        (1, 0.5, None, math.log(2)),
        (0, 0, None, 0),
        (1, 1, None, 0),
        (0.1, 0.9, klucb.NegativeBinomial(successes=1), 0.381475619271),
    ],
)
def test_known_divergences(p, q, family, published):
    assert klucb.kl(p, q, family=family) == pytest.approx(published, rel=1e-11, abs=0)
    assert sweeps.worst_kl(np.array([p]), np.array([q]), family or oracles.BERNOULLI)[0] <= 8


@pytest.mark.parametrize(
    ("upper", "mean", "level", "family", "published"),
    [
        (True, 1e-5, 1e-7, None, 1.14816427179e-5),
        (True, 0, 1e-9, None, 9.999999995e-10),
        (False, 0.5, 50, None, 9.30018994005e-45),
        (True, 0.9, 2, None, 0.999999999920147),
        (True, 0.3, 1e-8, None, 0.300064810073),
        (False, 0.5, 0.1, None, 0.287121368544),
        (False, 1, 1, POISSON, 0.158594339563),
        (False, 0.5, 1, EXPONENTIAL, 0.158922216450),
        (True, 1e10, 1, POISSON, 10000141422.0229),
        (True, 1, 23, EXPONENTIAL, 26489122128.8435),
        (True, 1e-12, 1, EXPONENTIAL, 6.30539527927e-12),
        (True, 0, 0.5, klucb.Gaussian(sigma=2), 2),
        (True, 1, 800, EXPONENTIAL, math.inf),
    ],
)
def test_known_bounds(upper, mean, level, family, published):
    function = klucb.upper_bound if upper else klucb.lower_bound
    assert function(mean, level, family=family) == pytest.approx(published, rel=1e-11, abs=0)
    arrays = np.array([mean], float), np.array([level], float)
    assert sweeps.worst_bound(upper, *arrays, family or oracles.BERNOULLI)[0] <= 4


@pytest.mark.parametrize(
    ("mean", "level", "family"),
    [
        (8.868726335022753e-236, 6.751770599401421e-235, klucb.Bernoulli()),
        (1.7030169284771902e308, 0.1577300301976948, klucb.Gamma(shape=1e-100)),
        (1e-300, 1200.0, EXPONENTIAL),
        (2.83865e-319, 42.02425231035819, EXPONENTIAL),
        (1.545934757526151e-05, 6.000498418395109e-07, klucb.Bernoulli()),
        (2.198418378011043e-08, 0.32717052674377534, klucb.Bernoulli()),
        (4.121689633082585, 0.17999937845799743, POISSON),
        (3.742060324772347, 0.33457070951318635, klucb.NegativeBinomial(successes=3)),
    ],
)
def test_hard_bounds(mean, level, family):
    for upper in (True, False):
        assert sweeps.worst_bound(upper, np.array([mean]), np.array([level]), family)[0] <= 4


def test_known_indices():
    assert klucb.index([5], [10], 100) == pytest.approx([0.887908761646], rel=1e-11)
    assert klucb.index([[0], [0]], [1], [11, 1000])[:, 0] == pytest.approx([10 / 11, 0.999])


@pytest.mark.skipif("KLUCB_SIMD" in os.environ, reason="this is one of them")
@pytest.mark.parametrize("path", klucb.build_info()["simd_available"][1:])
@pytest.mark.slow
def test_the_other_paths_pass_too(path):
    shown = python("-c", "import klucb; print(klucb.build_info()['simd'])", KLUCB_SIMD=path)
    assert shown.stdout.strip() == path
    names = ("accuracy", "functions", "select", "calls", "slopes", "single", "binomial")
    files = [f"tests/core/test_{name}.py" for name in names]
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "", *files, KLUCB_SIMD=path)


def test_an_unknown_path_is_refused():
    assert "KLUCB_SIMD" in python("-c", "import klucb", check=False, KLUCB_SIMD="mmx").stderr
