import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klucb
from tests import oracles

VALUES, FAMILY = np.array([2.0, 3.0, np.nan, 5.0]), klucb.Bounded(low=2, high=6)
pytestmark = pytest.mark.parametrize("function", [klucb.kl, klucb.upper_bound, klucb.lower_bound])


def test_pandas(function):
    pandas = pytest.importorskip("pandas")
    series = pandas.Series(VALUES, index=list("abcd"))
    for given in (series, series.to_frame(), series.astype("Float64")):
        for scale, family in ((1, FAMILY), (10, None)):
            result = function(given / scale, 4 / scale, family=family)
            assert type(result) is type(given)
            assert list(result.index) == list("abcd")
            expected = function(VALUES / scale, 4 / scale, family=family)
            assert_array_equal(result.to_numpy(float, na_value=np.nan).ravel(), expected)
    aligned = function(series, series[::-1], family=FAMILY)
    assert_array_equal(aligned.sort_index(), function(VALUES, VALUES, family=FAMILY))


def test_xarray(function):
    xarray = pytest.importorskip("xarray")
    result = function(
        xarray.DataArray(VALUES, dims="x"), xarray.DataArray([3, 4], dims="y"), family=FAMILY
    )
    assert result.dims == ("x", "y")
    assert_array_equal(result, function(VALUES[:, None], [3, 4], family=FAMILY))


def test_dask_is_lazy(function):
    array = pytest.importorskip("dask.array")
    result = function(array.from_array(VALUES, 2), 4, family=FAMILY)
    assert isinstance(result, array.Array)
    assert_array_equal(
        pickle.loads(pickle.dumps(result)).compute(), function(VALUES, 4, family=FAMILY)
    )
    wrong = function(array.from_array(VALUES, 2), 0.5)
    with pytest.raises(ValueError, match=r"must be in \[0, 1\]"):
        wrong.compute()


def test_dask_inside_xarray(function):
    xarray, array = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    result = function(xarray.DataArray(array.from_array(VALUES, 2)), 4, family=FAMILY)
    assert isinstance(result.data, array.Array)
    assert_array_equal(result, function(VALUES, 4, family=FAMILY))


def assert_right(function, found):
    """These are the results for the means 3 and 5, each with a second argument of 4."""
    for mean, value in zip((3, 5), found, strict=True):
        if function is klucb.kl:
            assert value == pytest.approx(float(oracles.kl(mean, 4, FAMILY)), rel=1e-14)
        else:
            assert oracles.bound_error(value, mean, 4, function is klucb.upper_bound, FAMILY) <= 4


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int64"])
def test_dask_frames_are_not_tried_on_dummy_data(function, dtype):
    pandas, frames = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    means = frames.from_pandas(pandas.Series([3, None, 5], dtype=dtype), 2)
    fours = pandas.Series([4, 4, 4])
    pairs = [(means, x) for x in (4, fours, frames.from_pandas(fours, 3))] + [(means.to_frame(), 4)]
    for first, second in pairs:
        result = function(first, second, family=FAMILY)
        assert type(result) is type(first)
        assert_right(function, result.compute().dropna().to_numpy(float).ravel())
    wrong = function(means + 2, 4, family=FAMILY)
    with pytest.raises(ValueError, match="got 7"):
        wrong.compute()


def test_a_mask_inside_dask_hides_bad_values(function):
    array, masked = pytest.importorskip("dask.array"), np.ma.array([3, 9, 5], mask=[0, 1, 0])
    for meta in (None, np.ndarray):  # Dask may not know that its chunks are masked
        means = array.from_array(masked, 2, meta=meta)
        result = function(means, 4, family=FAMILY).compute()
        assert result.mask.tolist() == [False, True, False]
        assert_right(function, result.compressed())
    assert np.isnan(klucb.index(means, 1, 9, family=FAMILY)).tolist() == [False, True, False]


def test_polars_nulls_hide_bad_values(function):
    polars = pytest.importorskip("polars")
    table = polars.DataFrame({"mean": [3, 9, 5]})
    table = table.select(polars.when(polars.col("mean") < 7).then("mean"))
    by_expression = table.select(function(polars.col("mean"), 4, family=FAMILY))["mean"]
    for result in (function(table["mean"], 4, family=FAMILY), by_expression):
        assert result.is_null().to_list() == [False, True, False]
        assert_right(function, result.drop_nulls())


def test_a_polars_literal_or_aggregate_may_come_first(function):
    polars = pytest.importorskip("polars")
    frame, column = polars.DataFrame({"x": [0.1, 0.3]}), polars.col("x")
    for first in (0.3, column.max()):
        found = frame.select(function(first, column)).to_series()
        assert_array_equal(found, function(0.3, [0.1, 0.3]))
    assert frame.clear().select(function(0.3, column)).is_empty()


def test_a_mask_is_kept_and_hides_bad_values(function):
    first, second = (
        np.ma.array([0.5, 7, 0.1], mask=[0, 1, 0]),
        np.ma.array([[0.2], [-1]], mask=[[0], [1]]),
    )
    for out in (None, np.ma.zeros((2, 3))):
        result = function(first, second, out=out)
        assert result.mask.tolist() == [[False, True, False], [True, True, True]]
        assert_array_equal(result.compressed(), function([0.5, 0.1], 0.2))
    assert first.data[1] == 7
