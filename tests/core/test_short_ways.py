"""Plain arguments skip the general path, and must give what it gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests.regions import FAMILIES

SCALARS = [np.float32, np.int32, np.int64, np.uint8, np.uint64, np.bool_, np.float16, np.array]


class Odd(np.ndarray):
    """A subclass takes the general path."""


def odd(value):
    return np.asarray(value).view(Odd)


@pytest.mark.parametrize("kind", SCALARS)
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_numpy_numbers_give_numpy_numbers(kind, dtype):
    found = klucb.lower_bound(kind(1), 0.25, dtype=dtype)
    assert type(found) is (dtype or np.float64)
    assert found == pytest.approx(np.exp(-0.25), rel=1e-6 if dtype else 1e-15)
    index = klucb.index(kind(1), 10, 100, dtype=dtype)
    assert (type(index), index.shape) == (np.ndarray, ())
    assert index == klucb.index(odd([1]), [10], 100, dtype=dtype)[0]


def test_numbers_are_no_bandit_to_select_from():
    with pytest.raises(ValueError, match="at least one arm"):
        klucb.select(3, 10, 100)


@pytest.mark.parametrize("states", [1, 3, 256, 257])
@pytest.mark.parametrize("dtype", [float, np.float32, int])
def test_the_ball_reads_any_layout(states, dtype, rng):
    weights, values = rng.integers(0, 9, (4, 2 * states)).astype(dtype)[:, ::2], rng.random(states)
    for given, level in [(weights, rng.random(4)), (weights[0], [0.1, 0.2]), (weights[1], 1)]:
        ours = klucb.max_expectation(given, values, level, return_distribution=True)
        general = klucb.max_expectation(odd(given), values, level, return_distribution=True)
        assert type(ours[0]) is type(general[0])
        assert_array_equal(ours[0], general[0], strict=True)
        assert_array_equal(ours[1], general[1], strict=True)
        assert_array_equal(
            klucb.kinf(given.tolist(), values, 0.9), klucb.kinf(odd(given), values, 0.9)
        )


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@pytest.mark.parametrize("shape", [(), (3,), (2, 3000)])
def test_sequences_are_kl_bounds_at_their_level(family, shape, rng):
    counts = rng.integers(1, 1000, shape)
    sums, arms = counts * rng.random(shape), shape[-1] if shape else 1
    growth = (
        np.sqrt(counts * family._trials + 1) if family.range[1] < np.inf else counts**2 + counts
    )
    level = np.log(2 * arms * growth / 0.1) / counts
    for given in (sums, odd(sums), sums.tolist()):
        lower, upper = klucb.confidence_sequence(given, counts, 0.1, family=family)
        assert (type(lower), lower.shape) == (np.ndarray, shape)
        assert_allclose(lower, klucb.lower_bound(sums / counts, level, family=family), 1e-9, 1e-14)
        assert_allclose(upper, klucb.upper_bound(sums / counts, level, family=family), 1e-12, 1e-14)


def test_series_go_by_position_only_if_their_labels_are_equal():
    pandas = pytest.importorskip("pandas")
    sums, counts = pandas.Series([1, 8], ["a", "b"]), pandas.Series([9, 20], ["a", "b"])
    for given in (counts, counts[::-1], counts.astype("Int64")):
        assert_array_equal(klucb.index(sums, given), klucb.index([1, 8], [9, 20]), strict=True)
        assert klucb.select(sums, given) == 1


@pytest.mark.parametrize("names", [("a", "a"), ("a", "b"), (None, "b")])
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_series_are_labelled_as_by_a_ufunc(names, dtype):
    pandas = pytest.importorskip("pandas")
    first, second = (pandas.Series([0.25, 1], ["x", "y"], name=name) for name in names)
    for given in [(first, second), (first, 0.5), (0.5, second), (first, second[::-1])]:
        ours, model = klucb.upper_bound(*given, dtype=dtype), np.add(*given)
        assert (ours.name, ours.index.tolist()) == (model.name, model.index.tolist())
        values = (x.sort_index().to_numpy() if np.ndim(x) else x for x in given)
        assert_array_equal(ours.to_numpy(), klucb.upper_bound(*values, dtype=dtype), strict=True)


@pytest.mark.parametrize("labels", [range(3), [2, 0, 1], [-1, 5, 2**40], "abc"])
@pytest.mark.parametrize("form", [list, np.array])
def test_many_rewards_go_to_their_labels(labels, form, rng):
    labels, places, rewards = list(labels), rng.integers(0, 3, 600), rng.random(600)
    policy = klucb.KLUCB(labels)
    policy.update_many(form([labels[place] for place in places]), form(rewards))
    assert_array_equal(policy.sums, np.bincount(places, rewards))
    for arms, paid, message in [([-3], [1], "arms must name"), (labels[:1], [2], "rewards must")]:
        with pytest.raises(ValueError, match=message):
            policy.update_many(form(arms), form(paid))
    assert policy.t == 601


@pytest.mark.parametrize("kind", [klucb.KLUCB, klucb.DMED, klucb.KLLUCB, klucb.Thompson])
def test_arms_that_are_added_together_are_as_if_added_in_turn(kind):
    together, in_turn = (kind(2, ties="first", seed=0) for _ in range(2))
    for policy in (together, in_turn):
        policy.update_many([0, 1], [1, 0])
    for arm in "abc":
        together.add_arm(arm)
        in_turn.add_arm(arm)
        assert in_turn.arms[-1] == arm
    for known in (0, "b"):
        with pytest.raises(ValueError, match="new label"):
            together.add_arm(known)
    assert klucb.to_dict(together) == klucb.to_dict(in_turn)


@pytest.mark.parametrize("changes", [[40, 41, 300], np.array([40, 41, 300]), [40.0, 41, 3e2]])
def test_a_table_of_phases_is_its_rows(changes, rng):
    table = rng.random((4, 3))
    ours, theirs = (
        klucb.simulate(klucb.KLUCB(3), klucb.Changing(given, changes), 1000, runs=3, seed=0)
        for given in (table, map(klucb.Arms, table))
    )
    assert ours.settings == theirs.settings
    assert_array_equal(ours.regret, theirs.regret)
    with pytest.raises(ValueError, match=r"means must be in \[0, 1\], got 2"):
        klucb.Changing(np.where(table == table[2, 1], 2, table), changes)
