"""`select` is exactly the argmax of `index`, though it seldom solves for it."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from klucb._simulation.play.run import Run
from scripts import check_screen
from tests import regions
from tests.memory import traced

SHAPES = [(1,), (2,), (16,), (17,), (256,), (257,), (3000,), (700, 1), (700, 2), (99, 10)]
SHAPES += [(9, 128), (9, 129), (3, 700), (5, 7, 33)]
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def plain_select(indices, rng):
    """The tied arm of uniform rank, bandit after bandit."""
    rows = indices.reshape(-1, indices.shape[-1])
    tied = [np.flatnonzero(row == row.max()) for row in rows]
    return np.reshape([t[rng.integers(t.size)] for t in tied], indices.shape[:-1])


def check(sums, counts, t=None, **options):
    indices = klucb.index(sums, counts, t, **options)
    assert_array_equal(klucb.select(sums, counts, t, **options), indices.argmax(-1))
    ours, theirs = np.random.default_rng(1), np.random.default_rng(1)
    found = klucb.select(sums, counts, t, rng=ours, **options)
    assert_array_equal(found, plain_select(indices, theirs))
    assert ours.random() == theirs.random()


@every_shape
@pytest.mark.parametrize("most", [1, 3, 50, 10**6])
def test_random_totals_with_ties_and_unplayed_arms(shape, most, rng):
    counts = rng.integers(most > 3, most + 1, shape)
    sums = rng.binomial(counts, rng.random(shape))
    check(sums, counts)
    check(sums, counts, 1)
    check(sums / 3, counts / 3, 1 + rng.random(shape[:-1]) * most, alpha=2)


@every_shape
@pytest.mark.parametrize("family", regions.FAMILIES + regions.EXTREME_FAMILIES, ids=repr)
def test_totals_of_every_size(shape, family, rng):
    sums, counts, t = (a.reshape(shape) for a in regions.wide_totals(family, rng, np.prod(shape)))
    check(
        sums,
        counts,
        t[..., 0],
        alpha=rng.choice([0, 0.5, 1, 2]),
        c=rng.choice([0, 3]),
        family=family,
    )


@pytest.mark.parametrize("shape", [(2000, 2), (100, 20), (2000,)], ids=str)
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_dead_heats(shape, alpha, family, rng):
    """Different totals whose indices agree to anything from four digits to all of them."""
    options = {"alpha": alpha, "family": family}
    counts, t = np.round(regions.decades(rng, 3, 9, shape)), 2e9
    goal = rng.uniform(0.2, 0.99, (*shape[:-1], 1))
    goal = goal * (1 - rng.choice([0, 1], shape) * regions.decades(rng, -16, -4, shape))
    means = goal
    for _ in range(30):
        excess = klucb.index(means * counts, counts, t, **options) - goal
        means = np.clip(means - 0.7 * excess, 0, 1)
    check(means * counts, counts, t, **options)


@pytest.mark.parametrize("arms", [300, 70_000])
def test_a_tie_among_thousands(arms, rng):
    sums = (rng.random(arms) < 0.7) * 1.0
    for seed in range(20):
        tied = np.flatnonzero(sums)
        expected = tied[np.random.default_rng(seed).integers(tied.size)]
        assert klucb.select(sums, 10, rng=seed) == expected


@every_shape
@pytest.mark.parametrize("family", regions.FAMILIES[:2], ids=repr)
@pytest.mark.parametrize(
    ("total", "count"),
    [(np.nan, 5), (1, np.nan), (1, 0), (0, -1e-300), (0, np.inf), (-3e9, 1e9), (8e9, 1e9)],
)
def test_a_bad_arm_is_found_wherever_it_is(shape, family, total, count, rng):
    sums, counts = np.full(shape, 3.0), np.full(shape, 4.0)
    place = rng.integers(sums.size)
    sums.flat[place], counts.flat[place] = total, count
    before = rng.bit_generator.state
    with pytest.raises(ValueError, match="sums|counts"):
        klucb.select(sums, counts, 100, family=family, rng=rng)
    assert rng.bit_generator.state == before


@pytest.mark.parametrize(("total", "t"), [(-1e-300, 9), (2**30 + 1e-6, 9), (0, 1 - 1e-15)])
def test_a_fault_that_single_precision_would_hide(total, t):
    with pytest.raises(ValueError, match="sums must|t must"):
        klucb.select([total] + [9e8] * 99, 2**30, t)


@pytest.mark.parametrize("family", [None, *regions.FAMILIES[1:3]], ids=repr)
@pytest.mark.parametrize("top", [1e-4, 0.1, 0.9, 1])
@pytest.mark.parametrize("alpha", [0, 1])
def test_long_bandits_whose_arms_are_all_close(family, top, alpha, rng):
    """As KL-UCB leaves them; and sorted, so that every bar is soon passed."""
    low, high = family.range if family else (0, 1)
    means = low + (high - low) * top * rng.random(3000)
    policy, problem = (
        klucb.KLUCB(3000, alpha=alpha, family=family),
        klucb.Arms(means, family=family),
    )
    run = Run(engine := policy._build(3000, np.random.PCG64(0)), np.array([300_000]))
    run.begin_phase(problem._source(1), means, 300_000)
    run.advance(np.inf)
    sums, counts, options = engine.sum_array, engine.count_array, {"alpha": alpha, "family": family}
    order = klucb.index(sums, counts, **options).argsort()
    for places in (slice(None), order, order[::-1], np.array([order, np.roll(order, 999)])):
        check(sums[places], counts[places], **options)


@pytest.mark.parametrize(
    ("total", "count"),
    [(-1e-60, 9), (-1, 1e4), (2, 1), (1, -1), (-2, -1), (np.nan, 9), (1, np.nan), (1, np.inf)],
)
@pytest.mark.parametrize("mean", [0, 0.1, 0.9, 1])
def test_the_sieve_lets_no_impossible_totals_by(total, count, mean):
    sums, counts = np.zeros(2000), np.full(2000, 1e4)
    sums[0], sums[1500], counts[0], counts[1500] = 10 * mean, total, 10, count
    with pytest.raises(ValueError, match="sums|counts"):
        klucb.select(sums, counts, 1e5)


@pytest.mark.parametrize("dtype", [float, np.float32, int, np.uint8, bool])
def test_memory_does_not_grow_with_the_arms(dtype, rng):
    sums = np.ones(10**6, dtype)
    assert traced(lambda: klucb.select(sums[::-1], sums, rng=rng)).peak < 10_000


@pytest.mark.slow
def test_the_brackets_hold_the_index(monkeypatch, capfd):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    monkeypatch.delattr("ctypes.CDLL")  # Windows could not delete a library loaded here
    assert check_screen.main(0.05) == 0
    assert "Bernoulli" in capfd.readouterr().out
