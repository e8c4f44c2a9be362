"""Labels pair data with each other and with a policy's arms, and missing values stay missing."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb

SUMS, COUNTS = {"new": 171, "old": 96}, {"old": 2400, "new": 2350}


@pytest.fixture(params=["dict", "Series", "DataArray"])
def label(request):
    if request.param == "DataArray":
        xarray = pytest.importorskip("xarray")
        return lambda data: xarray.DataArray(list(data.values()), {"arm": list(data)})
    return dict if request.param == "dict" else pytest.importorskip("pandas").Series


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_totals_follow_the_arms_or_else_the_sums(label):
    sums, counts, policy = label(SUMS), label(COUNTS), klucb.KLUCB(["old", "new"])
    policy.add_counts(sums, counts)
    assert (policy.select(), policy.counts.tolist()) == ("new", [2400, 2350])
    for function in (klucb.index, klucb.select, klucb.confidence_sequence):
        assert_array_equal(function(sums, counts), function([171, 96], [2350, 2400]))
    weights, values = label({"lose": 3, "win": 1}), label({"win": 1, "lose": 0})
    assert klucb.kinf(weights, values, 0.5) == klucb.kinf([3, 1], [0, 1], 0.5)


def test_labels_that_partly_overlap_are_named(label):
    odd, policy = label({"new": 1, "olde": 1}), klucb.KLUCB(["old", "new"])
    for call in (
        lambda: policy.add_counts(odd, label(COUNTS)),
        lambda: policy.add_counts(label(SUMS), odd),
        lambda: klucb.select(odd, label(COUNTS)),
        lambda: klucb.simulate(policy, odd, 10),
    ):
        with pytest.raises(ValueError, match=r"(?=.*\['olde'\])(?=.*\['old'\])"):
            call()
    assert policy.t == 1


def test_only_the_default_numbering_goes_by_position(pandas):
    policy = klucb.KLUCB(["old", "new"])
    policy.add_counts(pandas.Series([96, 171]), pandas.Series(COUNTS).iloc[::-1])
    assert (policy.sums.tolist(), policy.counts.tolist()) == ([96, 171], [2400, 2350])
    for arms, index in [(2, ["new", "old"]), (2, ["1", "0"]), (["1", "0"], [0, 1])]:
        with pytest.raises(ValueError, match="sums must have the labels of arms"):
            klucb.KLUCB(arms).add_counts(pandas.Series([1, 2], index), [5, 5])
    with pytest.raises(ValueError, match="distinct labels, got 'a' twice"):
        klucb.index(pandas.Series([1, 2], ["a", "b"]), pandas.Series([3, 4], ["a", "a"]))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: klucb.KLUCB(["old", "new"]).add_counts(x, x * 2),
        lambda x: klucb.KLUCB(["old", "new"]).add_counts(x.reset_index(drop=True), x * 2),
        lambda x: klucb.SplitTest(["old", "new"], shares=x),
        lambda x: klucb.index(type(x)({"old": 0, "new": 0}), x),
        lambda x: klucb.simulate(klucb.KLUCB(["old", "new"]), x, 2, runs=1),
        lambda x: klucb.simulate(klucb.KLUCB(["old", "new"]), klucb.Changing([x, x], [2]), 2),
        lambda x: klucb.Empirical(x, type(x)({"old": 1, "new": 1}).to_frame().T),
    ],
)
def test_labels_are_not_passed_over(call, pandas):
    for index in (["New", "Old"], [False, True]):
        with pytest.raises(ValueError, match=f"{index[0]}.*'old'.*pass an array"):
            call(pandas.Series([0.1, 0.9], index))
    call(pandas.Series([0.1, 0.9]))


def test_false_and_true_are_not_positions(pandas):
    totals, test = pandas.Series([1, 2], [False, True]), klucb.SplitTest(["old", "new"])
    with pytest.raises(ValueError, match=r"only sums has \[False, True\]"):
        test.observe(test.split(), totals, totals)


def test_an_empirical_problem_pairs_its_values_with_the_columns(pandas):
    weights = pandas.DataFrame({"lose": [3, 1], "win": [1, 1]})
    problem = klucb.Empirical(pandas.Series({"win": 1, "lose": 0}), weights)
    assert problem.means.tolist() == [0.25, 0.5]


def test_frames_pair_by_both_axes(pandas):
    sums = pandas.DataFrame([[1, 2], [3, 4]], ["x", "y"], ["a", "b"])
    counts, t = (sums * 3 + 7).iloc[::-1, ::-1], pandas.Series({"y": 900, "x": 50})
    expected = klucb.index([[1, 2], [3, 4]], [[10, 13], [16, 19]], [50, 900])
    assert_array_equal(klucb.index(sums, counts, t), expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda means: means,
        klucb.Arms,
        lambda means: klucb.Prior(lambda rng: means),
        lambda means: klucb.Changing([means, {"old": 0, "new": 1}], [50]),
        lambda means: klucb.RewardTable({"new": [1] * 99, "old": [0] * 99}, means),
        lambda means: pickle.loads(pickle.dumps(klucb.Arms(means))),
    ],
)
def test_problems_follow_the_policys_arms(label, make):
    problem = make(label({"new": 1, "old": 0}))
    result = klucb.simulate(klucb.KLUCB(["old", "new"]), problem, 99, runs=1)
    assert result.pulls.tolist() == [[1, 98]]


@pytest.mark.parametrize("function", [klucb.kl, klucb.upper_bound, klucb.lower_bound])
def test_missing_values_and_objects(function, pandas):
    divided = pandas.Series([1, 30], dtype="Int64") / pandas.Series([20, None], dtype="Int64")
    expected = function([0.05], 0.1)[0]
    for given in (divided, divided.to_frame(), divided.array):
        first, second = pandas.DataFrame(function(given, 0.1)).iloc[:, 0]
        assert (first, second is pandas.NA) == (expected, True)
    objects = pandas.Series([Decimal("0.05"), 0.05, None], list("abc"), name="p")
    result = function(objects, Decimal("0.1"))
    assert (result.name, result["a"], result["b"], np.isnan(result["c"])) == (
        "p",
        expected,
        expected,
        True,
    )
    with pytest.raises(TypeError, match="(mean|p) must be a real number, got 'x'"):
        function(pandas.Series([0.5, "x"]), 0.1)


def test_a_split_test_takes_no_unknown_labels_by_position(label):
    test = klucb.SplitTest(["Old", "New"])
    with pytest.raises(ValueError, match="sums must name one of.*'new'"):
        test.observe(test.split(), label(SUMS), label(COUNTS))


def test_digits_in_another_order_are_refused(pandas):
    counts = pandas.Series({str(arm): arm for arm in range(12)}).sort_index()
    with pytest.raises(ValueError, match="counts must have the labels of arms"):
        klucb.KLUCB(12).add_counts(np.zeros(12), counts)


def test_a_repeated_label_is_refused_when_an_arm_is_absent(pandas):
    test, totals = klucb.SplitTest(list("abc")), pandas.Series([9, 1, 1, 9], list("abab"))
    with pytest.raises(ValueError, match="distinct labels"):
        test.observe(test.split(), totals, 10 * totals)


def test_xarray_pairs_by_dimension_and_by_coordinate(rng):
    xarray = pytest.importorskip("xarray")
    coordinates = {"day": [7, 8, 9], "run": list("xyz"), "arm": list("abc")}
    plain = rng.integers(9, size=(3, 3, 3)), rng.integers(9, 99, (3, 3, 3))
    rounds = rng.integers(300, 9000, (3, 3))
    sums, counts = (xarray.DataArray(array, coordinates) for array in plain)
    t = xarray.DataArray(rounds, {"day": [7, 8, 9], "run": list("xyz")}).isel(day=[1, 2, 0]).T
    mixed = counts.isel(arm=[2, 0, 1], run=[1, 0, 2]).transpose("arm", "day", "run")
    for function in (klucb.index, klucb.select):
        assert_array_equal(function(sums, mixed, t), function(*plain, rounds))
        assert_array_equal(
            function(sums[0, 0], mixed, t),
            function(plain[0][0, 0], counts.data[:, [1, 0, 2]], rounds[:, [1, 0, 2]]),
        )
        assert_array_equal(function(sums, mixed[1, :, 1]), function(plain[0], plain[1][:, :1, :1]))
    assert_array_equal(klucb.confidence_sequence(sums, mixed), klucb.confidence_sequence(*plain))
    assert_array_equal(
        klucb.max_expectation(sums, mixed, 1 / t), klucb.max_expectation(*plain, 1 / rounds)
    )
    for arguments, message in [
        ((sums, counts.rename(arm="variant")), "counts must have 'arm'"),
        ((sums, counts, counts), "t must not vary along 'arm'"),
        ((sums, counts.assign_coords(day=[1, 2, 3])), "labels of the rows of sums"),
    ]:
        with pytest.raises(ValueError, match=message):
            klucb.index(*arguments)


def test_a_split_test_pairs_totals_by_label(label):
    test = klucb.SplitTest(["old", "absent", "new"])
    test.observe(test.split(), label(SUMS), label(COUNTS), squares=label(SUMS))
    assert test.report().counts.tolist() == [2400, 0, 2350]
