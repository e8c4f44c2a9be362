"""A split test's differences, lifts and claims, against the bet of docs/verdicts.md."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import klucb
from tests.processes import ROOT

STAKES = [1, 10, 32, 36, 40, 56, 6, 3, 3, 4, 3, 1, 1, 1, 1, 1, 1]
CENTRES = {0: 6, 0.02: 24, 0.05: 22, 0.1: 15, 0.2: 3, 0.3: 3, 0.4: 3, 0.5: 4, 0.6: 5}
CENTRES |= {0.7: 6, 0.8: 6, 0.9: 2, 0.98: 1}


def serve(test, rng, means, visitors, shares=None, spread=None):
    """Play a period, and return its shares and each arm's rewards, scaled to [0, 1]."""
    split = test.split(shares)
    counts = rng.multinomial(visitors, list(split.shares.values()))
    rewards = [
        rng.beta(spread * p, spread * (1 - p), n) if spread else 1.0 * (rng.random(n) < p)
        for p, n in zip(means, counts, strict=True)
    ]
    test.observe(split, [x.sum() for x in rewards], counts, squares=[x @ x for x in rewards])
    return list(split.shares.values()), rewards


def gain(steps, bottom, stake, atoms):
    """The log gain from a stake on each step; or on the two atoms that stand for them."""
    if stake * bottom <= -1:
        return -math.inf
    if not atoms:
        return np.log1p(stake * steps).sum()
    above = steps - bottom
    value = above @ above / above.sum() if above.sum() > 1e-9 else 1
    raised = above.sum() / value
    return raised * math.log1p(stake * (bottom + value)) + (len(steps) - raised) * math.log1p(
        stake * bottom
    )


def least_mean(periods, signs, wealth, atoms=True, pair=None, full=0):
    """The lower bound on the mean of a signed sum of arms' rewards, a visitor at a time."""
    pair = pair or list(signs)
    shared = [(w, x) for w, x in periods if max(pair) < len(w) and all(w[arm] for arm in pair)]
    weights = [min(1, *(w[arm] / full for arm in pair)) if full else 1 for w, _ in shared]
    shared = list(zip(weights, shared, strict=True))
    visitors = sum(h * len(rewards) for h, (_, x) in shared for rewards in x)
    scale, bets, fair = 4 / sum(1 / shared[0][1][0][arm] for arm in pair), [], []
    for j, weight in enumerate(STAKES):
        without_luck = []
        for centre, other in CENTRES.items():
            stake = 0.9 * scale / 2**j
            log, luck = stake * centre * visitors * sum(signs.values()), 0
            for arm, sign in signs.items():
                steps = np.concatenate(
                    [h * sign * (x[arm] - centre) / w[arm] for h, (w, x) in shared]
                )
                bottom = min(
                    h * sign * (end - centre) / w[arm] for h, (w, _) in shared for end in (0, 1)
                )
                log += gain(steps, bottom, stake, atoms)
                luck -= sign * sum(n * (price - centre) for n, price in missing(shared, arm))
            bets.append((stake, log + math.log(weight * other / 20_000)))
            without_luck.append(log - stake * luck)
        fair.append((stake, max(without_luck) + math.log(weight / 200)))
    return min(root(x, visitors, wealth) for x in (bets, fair))


def missing(shared, arm):
    """Yield each period's visitors that the arm was short of, times r, and the price of one."""
    weighted = [(h / w[arm], x[arm]) for h, (w, x) in shared]
    mean = sum(r * x.sum() for r, x in weighted) / sum(r * len(x) for r, x in weighted)
    for h, (w, x) in shared:
        price = (x[arm].sum() + 10 * mean) / (len(x[arm]) + 10)
        yield h * (sum(map(len, x)) - len(x[arm]) / w[arm]), price


def root(bets, visitors, wealth):
    (stakes, logs), low, high = np.transpose(bets), -1, 1
    for _ in range(60):
        mean = (low + high) / 2
        rich = np.logaddexp.reduce(logs - stakes * mean * visitors) > math.log(wealth)
        low, high = (mean, high) if rich else (low, mean)
    return low


def bounds(periods, arm, control, wealth, **options):
    lower = least_mean(periods, {arm: 1, control: -1}, wealth, **options)
    return lower, -least_mean(periods, {arm: -1, control: 1}, wealth, **options)


def reported(report, arm):
    return report.difference_lower[arm], report.difference_upper[arm]


@pytest.mark.parametrize("spread", [None, 9], ids=["0 or 1", "scores"])
@pytest.mark.parametrize("shares", ["equal", "adaptive", {0: 0.2, 1: 0.7, 2: 0.1}], ids=str)
def test_differences_and_lifts_are_the_documented_ones(shares, spread, rng):
    test = klucb.SplitTest(3, shares=shares, control=1)
    periods = [serve(test, rng, [0.5, 0.3, 0.2], 100, spread=spread) for _ in range(20)]
    report, wealth = test.report(0.1), 4 / (0.1 * 0.95 * 0.8)
    for arm in (0, 2):
        gaps = bounds(periods, arm, 1, wealth)
        assert_allclose(reported(report, arm), gaps, atol=1e-10)
        bases = [s * least_mean(periods, {1: s}, 4 * wealth, pair=[arm, 1]) for s in (1, -1)]
        lifts = np.divide.outer(gaps, bases)
        found = report.lift_lower[arm], report.lift_upper[arm]
        assert_allclose(found, [max(lifts.min(), -1), lifts.max()], atol=1e-9)
        # The atoms never flatter the bet, and at fixed shares on 0 and 1 they are the bet.
        lower, upper = bounds(periods, arm, 1, wealth, atoms=False)
        assert gaps[0] - 1e-10 <= lower < upper <= gaps[1] + 1e-10
        if shares != "adaptive" and not spread:
            assert_allclose(gaps, (lower, upper), atol=1e-10)
    assert report.control == 1
    assert reported(report, 1) == (0, 0)


def test_a_test_that_changes_compares_arms_where_they_met(rng):
    test = klucb.SplitTest(3)
    periods = [serve(test, rng, [0.3, 0.1, 0.35], 900)]
    periods.append(serve(test, rng, [0.6, 0.4, 0.65], 900, {0: 0.8, 1: 0, 2: 0.2}))
    before = test.report()
    test.add_arm(3)
    for arm in (1, 2):
        assert reported(test.report(), arm) == reported(before, arm)
    periods += [serve(test, rng, [0.1, 0, 0.15, 0.4], 2000) for _ in range(2)]
    assert periods[-1][0] == pytest.approx([0.6, 0, 0.15, 0.25])
    report = test.report()
    for arm, share in ((1, 0.95 / 2), (2, 0.95 / 2), (3, 0.05 / 2)):
        expected = bounds(periods, arm, 0, 40 / (0.8 * share))
        assert_allclose(reported(report, arm), expected, atol=1e-10)
    assert_allclose(report.difference, [0, -0.2, 0.05, 0.3], atol=0.07)
    assert (report.best, report.beaten) == (None, [0, 1, 2])  # arm 3 never met arm 1
    history = test.history()
    assert [len(each.arms) for each in history] == [3, 3, 4, 4]
    assert (history[1].to_dict(), history[3].to_dict()) == (before.to_dict(), report.to_dict())
    assert pickle.loads(pickle.dumps(test)).report().to_dict() == report.to_dict()


def test_added_arms_share_what_was_kept_back(rng):
    """The first two to be added come together, and pool 1 / 2 and 1 / 6. The third has 1 / 12."""
    test = klucb.SplitTest(2)
    periods = [serve(test, rng, [0.3] * 2, 200)]
    for arms in ([2, 3], [4]):
        for arm in arms:
            test.add_arm(arm)
        periods.append(serve(test, rng, [0.3] * len(test.arms), 900))
    spent = {1: 0.95 * 0.98, 2: 0.05 / 3 * 0.8, 3: 0.05 / 3 * 0.8, 4: 0.05 / 12 * 0.8}
    for arm, share in spent.items():
        expected = bounds(periods, arm, 0, 40 / share)
        assert_allclose(reported(test.report(), arm), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("sums", "counts"), [([412, 389], [10_300, 9700]), ([19, 22], [3014, 2736])]
)
def test_uneven_counts_alone_prove_nothing(sums, counts):
    test = klucb.SplitTest(2)
    test.observe(test.split(), sums, counts)
    report = test.report()
    assert (report.best, report.beaten, report.mismatch) == (None, [], None)
    assert report.difference_lower[1] < 0 < report.difference_upper[1]
    assert "No verdict: the differences rest on counts that are uneven" in str(report)


def test_a_lift_has_the_sign_of_its_difference():
    test = klucb.SplitTest(2, family=klucb.Bounded(low=-20, high=0))
    test.observe(test.split(), [-100_000, -50_000], [10_000, 10_000])
    report = test.report()
    assert 0.4 < report.lift_lower[1] < report.lift[1] == 0.5 < report.lift_upper[1] < 0.6


def test_an_arm_that_rests_unbeaten_holds_up_the_verdict():
    test = klucb.SplitTest(["a", "b", "c"])
    test.observe(test.split(), [5, 5, 5], [50, 50, 50])
    test.observe(test.split({"a": 0.5, "b": 0, "c": 0.5}), [100, 0, 200], [1000, 0, 1000])
    report = test.report()
    assert (report.best, report.better, report.beaten) == (None, ["c"], ["a"])
    assert "Better than a: c. Beaten: a." in str(report)


def test_wins_on_different_visitors_do_not_chain():
    """a is a little better than b throughout, and c falls from the best to the worst."""
    test = klucb.SplitTest(["a", "b", "c"])
    test.observe(test.split(), [1000, 950, 1500], [10_000] * 3)
    test.observe(test.split([0, 0.5, 0.5]), [0, 4750, 2500], [0, 50_000, 50_000])
    assert test.report().best is None


def test_squares_in_single_precision_are_not_trusted_far_from_0():
    family = klucb.Bounded(low=1000, high=1001)
    rounded = klucb.confidence_sequence(1_000_500, 1000, squares=1_000_999_750, family=family)
    assert rounded == klucb.confidence_sequence(1_000_500, 1000, family=family)


def test_equal_rewards_near_the_top_have_possible_squares():
    family = klucb.Bounded(low=-3, high=0)
    lower, upper = klucb.confidence_sequence(-3e-10, 100, squares=9e-22, family=family)
    assert lower < -3e-12 <= upper
    assert klucb.confidence_sequence(-3e-6, 1e14, squares=1e-25, family=family)[1] == 0


def test_a_plan_for_the_lowest_arm():
    assert klucb.plan([0.04, 0.05, 0.05], minimize=True) == klucb.plan(
        [0.05, 0.05, 0.04], minimize=True
    )
    assert klucb.plan([0.04, 0.05, 0.051], minimize=True) < klucb.plan([0.04, 0.05, 0.051]) / 10


def test_with_no_floor_a_verdict_outlasts_tiny_shares(rng):
    test = klucb.SplitTest(2, shares="adaptive", floor=0)
    periods = [serve(test, rng, [0.04, 0.14], 2000) for _ in range(5)]
    assert periods[-1][0][0] < 1e-6
    expected = bounds(periods, 1, 0, 40 / (0.95 * 0.98), full=0.1)
    assert_allclose(reported(test.report(), 1), expected, atol=1e-10)
    test.split("equal")
    assert klucb.from_dict(klucb.to_dict(test)).report().best == test.report().best == 1


def test_late_totals_may_list_a_later_arm_or_not():
    test = klucb.SplitTest(["a", "b"])
    first = test.split()
    test.add_arm("c")
    second = test.split({"a": 0.5, "b": 0, "c": 0.5})
    assert {second.arm(key) for key in range(200)} == {"a", "c"}
    for sums, counts in (
        ([1, 2], [3, 4]),
        ([1, 2, 0], [3, 5, 0]),
        ({"b": 2, "a": 1}, {"a": 3, "b": 6}),
    ):
        test.observe(first, sums, counts)
    for split, arm in ((first, "c"), (second, "b")):
        with pytest.raises(ValueError, match=f"counts must be 0 for '{arm}'.*got 9"):
            test.observe(split, [0, 0, 0], [9, 9, 9])
    assert test.report().counts.tolist() == [3, 6, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda test: test.add_arm("a"), "new label, got 'a'"),
        (lambda test: test.add_arm("c"), "no room for the floor"),
        (lambda test: test.split({"a": 1}), "only arms has"),
        (lambda test: test.split([0, 0]), "shares must sum to 1"),
        (lambda test: test.split("even"), "'even'"),
        (lambda test: test.report(margin=0), "margin.*0"),
        (lambda test: test.report(margin=math.nan), "margin.*nan"),
        (lambda test: test.history(2), "delta.*2"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    test = klucb.SplitTest(["a", "b"], shares="adaptive", floor=0.4)
    before = klucb.to_dict(test)
    with pytest.raises(ValueError, match=message):
        change(test)
    assert klucb.to_dict(test) == before


@pytest.mark.parametrize("minimize", [False, True])
def test_the_claims(minimize):
    family, rates = klucb.Bounded(low=-10, high=10), np.array([0.3, 0.301, 0.4, 0.4, 0.2])
    test = klucb.SplitTest(list("abcde"), family=family, minimize=minimize)
    test.observe(test.split(), (20 * rates - 10) * 1e5 * (-1) ** minimize, [1e5] * 5)
    report = test.report(margin=0.4)
    assert (report.best, report.better, report.beaten) == (None, ["c", "d"], ["a", "b", "e"])
    assert (report.equivalent, test.report(margin=0.1).equivalent) == (["b"], [])
    assert_allclose(report.lift, np.array([0, 0.005, 0.5, 0.5, -0.5]) * (-1) ** minimize)
    assert (report.lift_lower[1:] < report.lift[1:]).all()
    assert (report.lift[1:] < report.lift_upper[1:]).all()


def test_beaten_allows_for_every_pair():
    test = klucb.SplitTest(4)
    rewards = [np.arange(300.0) < wins for wins in (150, 178, 122, 150)]
    test.observe(test.split(), [x.sum() for x in rewards], [300] * 4)
    periods, low, high = [([0.25] * 4, [1.0 * x for x in rewards])], 1, 1e9
    for _ in range(25):
        wealth = math.sqrt(low * high)
        low, high = (
            (wealth, high) if least_mean(periods, {1: 1, 2: -1}, wealth) > 0 else (low, wealth)
        )
    delta = 12 / (0.95 * 0.2) / wealth
    assert [test.report(delta * x).beaten for x in (0.999, 1.001)] == [[], [2]]


def test_a_lift_over_a_mean_that_may_be_0_is_unbounded():
    for family, ends in ((None, [True, False]), (klucb.Bounded(low=-1, high=1), [False, False])):
        test = klucb.SplitTest(2, family=family)
        test.observe(test.split(), [0, 300], [1000, 1000])
        report = test.report()
        assert np.isfinite([report.lift_lower[1], report.lift_upper[1]]).tolist() == ends


def test_counts_that_do_not_fit_prove_nothing():
    test = klucb.SplitTest(2)
    test.observe(test.split(), [100, 900], [5000, 6000])
    report = test.report(margin=1)
    assert (report.better, report.beaten, report.equivalent) == ([], [], [])
    assert reported(report, 1) == (-1, 1)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0.1, 0.7), (-3, 5), (1e9, 1e9 + 1)])
def test_squares_change_nothing_when_every_reward_is_at_an_end(low, high):
    family, wins, counts = (
        klucb.Bounded(low=low, high=high),
        np.array([96, 171]),
        np.array([2400, 2350]),
    )
    found = []
    for squares in (None, wins * high**2 + (counts - wins) * low**2):
        test = klucb.SplitTest(2, family=family)
        test.observe(test.split(), wins * high + (counts - wins) * low, counts, squares=squares)
        found.append(test.report().to_dict())
    assert found[0] == found[1]


def test_one_mean_is_bounded_by_its_two_atoms(rng):
    scores, family = rng.beta(14, 6, 1000), klucb.Bounded(low=1, high=5)
    level, ends = math.log(2 * math.sqrt(1001) / 0.05) / 1000, []
    for x in (scores, 1 - scores):
        value = x @ x / x.sum()
        ends.append(value * klucb.lower_bound(x.mean() / value, level))
    stars = 1 + 4 * scores
    lower, upper = klucb.confidence_sequence(
        stars.sum(), 1000, squares=stars @ stars, family=family
    )
    assert_allclose([lower, upper], [1 + 4 * ends[0], 5 - 4 * ends[1]], rtol=1e-10)
    assert 3 * (upper - lower) < np.ptp(klucb.confidence_sequence(stars.sum(), 1000, family=family))


def test_squares_are_paired_by_label_and_checked():
    sums, counts = {"a": 50, "b": 20, "c": 0}, {"c": 0, "b": 100, "a": 100}
    labelled = klucb.confidence_sequence(sums, counts, squares={"b": 4, "c": 0, "a": 30})
    plain = klucb.confidence_sequence([50, 20, 0], [100, 100, 0], squares=[30, 4, 0])
    assert_allclose(labelled, plain, rtol=0)
    assert (plain[0][2], plain[1][2]) == (0, 1)
    for squares in (24.9, 50.1, -1, math.inf):
        with pytest.raises(ValueError, match=f"squares={float(squares)}"):
            klucb.confidence_sequence(50, 100, squares=squares)
    with pytest.raises(ValueError, match="Bounded with squares, got Poisson"):
        klucb.confidence_sequence(50, 100, squares=70, family=klucb.Poisson())


def test_a_released_test_goes_on():
    test = klucb.load(ROOT / "tests/fixtures/v1/SplitTest.json")
    counts, old = test.report().counts, klucb.load(ROOT / "tests/fixtures/v1/Split.json")
    split = test.split(old.shares)
    assert [split.arm(key) for key in range(200)] == [old.arm(key) for key in range(200)]
    test.add_arm("later")
    test.observe(test.split("equal"), {"later": 0.5}, {"later": 2}, squares={"later": 0.2})
    assert klucb.from_dict(klucb.to_dict(test)).report().counts.tolist() == [*counts, 2]


@pytest.mark.parametrize(
    ("means", "options"),
    [
        ([0.04, 0.05], {}),
        (
            {"a": 0.3, "b": 0.2, "c": 0.25},
            {"shares": {"c": 0.1, "a": 0.5, "b": 0.4}, "delta": 0.01},
        ),
        ([3.5, 3.55], {"deviations": 1, "family": klucb.Bounded(low=1, high=5)}),
    ],
)
def test_a_plan_is_the_least_that_gives_a_verdict(means, options):
    visitors, found = klucb.plan(means, **options), []
    arms, values = (list(means), list(means.values())) if "a" in means else (2, means)
    for total in (visitors - 1, visitors):
        test = klucb.SplitTest(
            arms, shares=options.get("shares", "equal"), family=options.get("family")
        )
        split = test.split()
        counts = total * np.array(list(split.shares.values()))
        squares = counts * (np.square(values) + 1) if "deviations" in options else None
        test.observe(split, counts * values, counts, squares=squares)
        found.append(test.report(options.get("delta", 0.05)).best is not None)
    assert found == [False, True]


@pytest.mark.parametrize(
    ("means", "options", "message"),
    [
        ([0.1], {}, "two or more"),
        ([0.1, 0.1], {}, "one best"),
        ([0.1, 1.1], {}, "means.*1.1"),
        ([0.1, 0.1 + 1e-13], {}, "differ enough"),
        ([0.1, 0.2], {"shares": "adaptive"}, "shares.*adaptive"),
        ([0.1, 0.2], {"deviations": 0.35}, "from 0 to 0.3 for a mean of 0.1"),
        ([0.1, 0.2], {"deviations": [0.1] * 3}, "deviations must be one number"),
        ([1, 2], {"family": klucb.Poisson()}, "bounded"),
    ],
)
def test_bad_plans(means, options, message):
    with pytest.raises(ValueError, match=message):
        klucb.plan(means, **options)


def test_the_picture_has_each_difference_and_its_band(rng):
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    test = klucb.SplitTest(["$a$", "_b"])
    for _ in range(6):
        serve(test, rng, [0.1, 0.2], 500)
    history = test.history(0.2)
    assert klucb.plot_test(test, delta=0.2, ax=ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), [report.difference[1] for report in history])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {end for report in history for end in reported(report, 1)}
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_b"]
    with pytest.raises(ValueError, match="test must have a period"):
        klucb.plot_test(klucb.SplitTest(2), ax=ax)
