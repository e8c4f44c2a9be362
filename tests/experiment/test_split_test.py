"""A split test: its keys, its verdict, its checks and its state."""

import dataclasses
import hashlib
import json
import math
import pickle
import uuid
from collections import Counter

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import klucb
from tests.processes import ROOT, python

SHARES = {"a": 0.5, "b": 0.3, 7: 0.2}


def documented_arm(split, key):
    """The rule of docs/live-tests.md."""
    state = int.from_bytes(hashlib.sha256(f"{split.test}:{key}".encode()).digest()[:8], "big")
    waits = {}
    for arm, share in split.shares.items():
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        waits[arm] = -math.log((((z ^ z >> 31) >> 12) + 0.5) / 2**52) / share
    return min(waits, key=waits.get)


def test_keys_follow_the_documented_hash_and_the_shares():
    split, keys = klucb.Split("t", 0, SHARES), [*range(20_000), "café", "", np.int64(-3)]
    arms = [split.arm(key) for key in keys]
    assert arms == [documented_arm(split, key) for key in keys]
    assert_allclose([arms.count(arm) / len(keys) for arm in SHARES], [0.5, 0.3, 0.2], atol=0.012)
    script = f"import klucb; print([klucb.{split!r}.arm(str(key)) for key in range(50)])"
    assert python("-c", script).stdout.strip() == str(arms[:50])
    with pytest.raises(TypeError, match="key.*1.5"):
        split.arm(1.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        split.period = 1


def test_keys_stay_put_and_tests_are_independent():
    test, keys = klucb.SplitTest(2, seed=0), range(8000)
    first, second, other = test.split(), test.split(), klucb.SplitTest(2, seed=1).split()
    assert all(first.arm(key) == second.arm(key) for key in keys)
    pairs = Counter((first.arm(key), other.arm(key)) for key in keys)
    assert_allclose(list(pairs.values()), [2000] * 4, atol=150)
    shifted = np.array([0.15, *[0.1] * 8, 0.05])
    before, after = (klucb.Split("t", 0, dict(enumerate(w))) for w in ([0.1] * 10, shifted))
    assert 0.04 < np.mean([before.arm(key) != after.arm(key) for key in keys]) < 0.1


def serve(test, rng, rates, visitors):
    split = test.split()
    counts = rng.multinomial(visitors, list(split.shares.values()))
    sums = rng.binomial(counts, rates)
    test.observe(split, sums, counts)
    return split, sums, counts


def test_adaptive_shares_mirror_under_minimize(rng):
    family = klucb.Bounded(low=2, high=6)
    plain = klucb.SplitTest(2, shares="adaptive")
    turned = klucb.SplitTest(2, shares="adaptive", minimize=True, family=family)
    for _ in range(9):
        split, sums, counts = serve(plain, rng, [0.2, 0.4], 300)
        twin = turned.split()
        assert twin.shares == pytest.approx(split.shares)
        turned.observe(twin, 6 * counts - 4 * sums, counts)
    assert plain.report().best == turned.report().best == 1


def test_adaptive_shares_follow_the_evidence_over_the_floor():
    test = klucb.SplitTest(3, shares="adaptive", floor=0.1)
    test.observe(test.split(), [20, 32, 0], [40, 40, 0])
    evidence = 40 * sum(
        p * math.log(p / 0.65) + (1 - p) * math.log((1 - p) / 0.35) for p in (0.5, 0.8)
    )
    weights = np.array([math.exp(2 - evidence), 1, 1])
    assert_allclose(list(test.split().shares.values()), 0.1 + 0.7 * weights / weights.sum())


@pytest.mark.parametrize(("sums", "count"), [([1, 0, 0], 1), ([2, 0, 1], 100)])
def test_adaptive_shares_do_not_chase_noise(sums, count):
    test = klucb.SplitTest(3, shares="adaptive")
    test.observe(test.split(), sums, [count] * 3)
    assert_allclose(list(test.split().shares.values()), 1 / 3)


def test_adaptive_shares_use_the_squares():
    shares = []
    for squares in (None, [100 * (0.25 + 0.01), 100 * (0.36 + 0.01)]):
        test = klucb.SplitTest(2, shares="adaptive")
        test.observe(test.split(), [50, 60], [100, 100], squares=squares)
        shares.append(test.split().shares[1])
    assert shares == pytest.approx([0.5, 0.9], abs=1e-3)


def test_a_uuid_is_its_text():
    split, keys = klucb.Split("t", 0, SHARES), [uuid.UUID(int=n**9) for n in range(50)]
    assert [split.arm(key) for key in keys] == [documented_arm(split, key) for key in keys]


def test_only_the_latest_totals_of_each_period_count(rng):
    test = klucb.SplitTest(3, shares="adaptive", seed=0)
    periods = [serve(test, rng, [0.1, 0.12, 0.1], 500) for _ in range(40)]
    expected = test.report().to_dict()
    for place in rng.permutation(40):
        test.observe(periods[place][0], [1e14, 0, 0], [1e15, 0, 1], replace=True)
        assert test.report().mismatch
        test.observe(*periods[place], replace=True)
    assert test.report().to_dict() == expected


@pytest.mark.parametrize(
    ("sums", "counts", "message"),
    [
        ([160, 150], [4000, 3900], "counts of 'b' in period 0 cannot follow the 4000 .* got 3900"),
        ([100, 160], [4000, 4000], "sums of 'a' in period 0 cannot follow the 160 .* got 100"),
        ([100, 170], [4100, 4100], "sums of 'a'"),
        ({}, {}, "counts of 'a'"),
    ],
)
def test_stale_totals_are_refused_unless_they_are_a_correction(sums, counts, message):
    test = klucb.SplitTest(["a", "b"])
    split = test.split()
    for totals in ([150, 150], [160, 160], [160 + 1e-13, 160], [160, 160]):
        test.observe(split, totals, [4000, 4000])
    before = klucb.to_dict(test)
    with pytest.raises(ValueError, match=message + ".*replace=True"):
        test.observe(split, sums, counts)
    assert klucb.to_dict(test) == before
    test.observe(split, sums, counts, replace=True)
    assert test.report().counts.tolist() == list(counts or [0, 0])


def test_where_rewards_are_losses_it_is_a_rise_that_is_stale():
    test = klucb.SplitTest(1, family=klucb.Bounded(low=-1, high=0))
    test.observe(split := test.split(), [0], [20])
    test.observe(split, [-5], [20])
    with pytest.raises(ValueError, match="sums of 0"):
        test.observe(split, [0], [20])


def test_a_repeat_keeps_its_squares():
    test = klucb.SplitTest(1)
    test.observe(split := test.split(), [5], [10], squares=[3])
    test.observe(split, [5], [10])
    assert klucb.to_dict(test)["periods"][0]["squares"] == [3]


def test_sums_may_fall_by_what_new_visitors_can_pay():
    test = klucb.SplitTest(1, family=klucb.Bounded(low=-2, high=1))
    test.observe(split := test.split(), [5], [10])
    test.observe(split, [-15], [20])
    with pytest.raises(ValueError, match="sums of 0"):
        test.observe(split, [-18], [21])


def test_the_alarm_sounds_at_a_wealth_of_a_thousand():
    """docs/verdicts.md gives the bets. With one period, 3/4 of the weight is on these counts."""
    stakes, found = [mpmath.mpf(2) ** k for k in range(-14, 3)], set()
    for excess in range(200, 250):
        wealth = sum(
            mpmath.exp(sign * stake * excess - 2500 * (mpmath.expm1(stake) - stake))
            for stake in stakes
            for sign in (1, -1)
        ) / (2 * len(stakes))
        test = klucb.SplitTest(2)
        test.observe(test.split(), [0, 0], [5000 + excess, 5000 - excess])
        found.add(alarmed := test.report().mismatch is not None)
        assert alarmed == (0.75 * wealth >= 1000)
    assert found == {False, True}


def test_counts_that_do_not_fit_withhold_the_verdict():
    test = klucb.SplitTest(["a", "b"])
    first, second = test.split(), test.split()
    test.observe(first, [100, 900], [5000, 5900])
    assert test.report().best is None
    assert "No verdict: the counts do not fit" in str(test.report())
    test.observe(second, [100, 900], [5900, 5000])  # the totals now balance
    assert "5000 in period 0, where about 5450" in test.report().mismatch.replace("5900", "5000")
    for split in (first, second):
        test.observe(split, [100, 900], [5000, 5050], replace=True)
    assert (test.report().best, test.report().mismatch) == ("b", None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split": klucb.SplitTest(["a", "b"]).split()}, "split must be one of the 1 "),
        ({"sums": [3, 1]}, "sums=3.0 with counts=2.0"),
        ({"sums": [np.nan, 1]}, "sums.*nan"),
        ({"counts": [2, 2, 2]}, "counts must have one value for each of 2 arms"),
        ({"sums": {"a": 1, "c": 1}, "counts": {"a": 2, "c": 2}}, "only sums has \\['c'\\]"),
        ({"squares": [0.4, 1]}, "squares=0.4 with sums=1.0 and counts=2.0"),
        ({"squares": [1, 1.1]}, "squares=1.1"),
        ({"squares": [np.nan, 1]}, "squares.*nan"),
        ({"squares": [1]}, "squares must have one value for each of 2 arms"),
        ({"squares": {"a": 1, "c": 1}}, "only squares has \\['c'\\]"),
        ({"sums": {"a": 1}, "counts": {"a": 2, "b": 2}}, "only arms has \\['b'\\]"),
    ],
)
def test_a_refused_observation_changes_nothing(change, message):
    test = klucb.SplitTest(["a", "b"])
    arguments = {"split": test.split(), "sums": [1, 1], "counts": [2, 2]}
    before = klucb.to_dict(test)
    with pytest.raises(ValueError, match=message):
        test.observe(**arguments | change)
    assert klucb.to_dict(test) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": {"a": 0.5, "b": 0.6}}, "sum to 1.*0.6"),
        ({"shares": {"a": 1, "b": 0}}, "positive"),
        ({"shares": {"a": 0.5, "c": 0.5}}, "'c'"),
        ({"shares": "even"}, "shares.*even"),
        ({"shares": "adaptive", "floor": 0.6}, "floor.*0.6"),
        ({"control": "c"}, "control must name one of.*'c'"),
        ({"floor": 0.1}, "floor is only for"),
        ({"family": klucb.Poisson()}, "bounded.*Poisson"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        klucb.SplitTest(["a", "b"], **options)


@pytest.mark.parametrize("shares", ["equal", "adaptive", SHARES], ids=str)
def test_a_saved_test_goes_on_alike(shares, rng, tmp_path):
    test = klucb.SplitTest(list(SHARES), shares=shares)
    assert (test.report().best, test.report().mismatch) == (None, None)
    split, *_ = [serve(test, rng, [0.1, 0.2, 0.1], 100) for _ in range(20)][-1]
    split = klucb.from_dict(json.loads(json.dumps(klucb.to_dict(split))))
    klucb.save(test, tmp_path / "test.json")
    outcomes = []
    for twin in (klucb.load(tmp_path / "test.json"), pickle.loads(pickle.dumps(test)), test):
        twin.observe(split, {7: 1}, {7: 2}, replace=True)
        outcomes.append((twin.split(), json.dumps(twin.report().to_dict(), allow_nan=False)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_released_split_gives_each_key_the_same_arm():
    split = klucb.load(ROOT / "tests/fixtures/v1/Split.json")
    assert [split.arm(key) for key in range(99)] == [documented_arm(split, k) for k in range(99)]
