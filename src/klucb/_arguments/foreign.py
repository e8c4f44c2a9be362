"""Arrays of other libraries, which take a ufunc's call upon themselves."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from klucb._arguments.arrays import is_a, is_dask, is_pandas, numeric


def is_foreign(value: Any) -> bool:
    """Say whether a value overrides ufuncs."""
    override = getattr(type(value), "__array_ufunc__", None)
    return override is not None and override is not np.ndarray.__array_ufunc__


def is_lazy(values: Sequence[Any]) -> bool:
    """Say whether a call is for Dask, or for a polars expression, to make later."""
    foreign = [x for x in values if is_foreign(x) and not is_pandas(x)]
    return bool(foreign) and all(is_dask(x) or is_a(x, "polars", "Expr") for x in foreign)


def call_lazily(
    piecewise: Callable[..., Any],
    names: Sequence[str],
    values: Sequence[Any],
    out: Any,
    dtype: type,
) -> Any:
    """Hand over a function of pieces, with its result's type, so that no dummy data is tried."""
    values = [
        x if is_foreign(x) else numeric(name, x) for name, x in zip(names, values, strict=True)
    ]
    if any(is_a(x, "polars", "Expr") for x in values):
        polars = sys.modules["polars"]
        columns = [x if is_foreign(x) else polars.lit(x if x.ndim else x.item()) for x in values]
        kind = getattr(polars, dtype.__name__.title())
        return polars.map_batches(
            columns, lambda batch: piecewise(*_stretched(batch)), return_dtype=kind
        )
    hosts = [x for x in values if is_dask(x)]
    options: dict[str, Any] = {} if out is None else {"out": (out,)}
    if frames := [x for x in hosts if hasattr(x, "divisions")]:
        empty = [(x._meta if x.ndim else np.nan) if is_dask(x) else x for x in values]
        host, options["meta"] = frames[0], piecewise(*empty)
    else:
        host, options["dtype"] = hosts[0], dtype
    result = host.__array_ufunc__(piecewise, "__call__", *values, **options)
    if result is NotImplemented:
        kinds = " and ".join(type(x).__name__ for x in values)
        raise TypeError(f"{' and '.join(names)} must be kinds that Dask can pair, got {kinds}")
    return result


def _stretched(batch: Sequence[Any]) -> list[Any]:
    """Repeat polars' literals and aggregates, since its ufuncs take the first series' length."""
    length = next((len(series) for series in batch if len(series) != 1), 1)
    return [x.new_from_index(0, length) if len(x) == 1 else x for x in batch]


def call_foreign(
    function: Callable[..., Any], names: Sequence[str], values: Sequence[Any], dtype: type
) -> Any:
    """Call a ufunc on plain numbers: others would pass on objects, and what lies under a null."""
    pandas, plain, nullable = sys.modules.get("pandas"), [], False
    nulls = [x.is_null() for x in values if is_a(x, "polars", "Series") and x.null_count()]
    for name, value in zip(names, values, strict=True):
        dtypes = (
            list(value.dtypes)
            if is_pandas(value) and value.ndim == 2
            else [getattr(value, "dtype", None)]
        )
        odd = [x for x in dtypes if not (isinstance(x, np.dtype) and x.kind in "biuf")]
        if not is_foreign(value):
            value = numeric(name, value)
        elif is_a(value, "polars", "Series"):
            value = type(value)(value.name, numeric(name, value))
        elif odd and pandas and type(value).__module__.startswith("pandas"):
            nullable |= any(getattr(x, "na_value", None) is pandas.NA for x in odd)
            value = _refilled(value, numeric(name, value))
        elif any(isinstance(x, np.dtype) for x in odd):
            raise TypeError(f"{name} must be real numbers, got an array of dtype {odd[0]}")
        plain.append(value)
    result = function(*plain)
    for mask in nulls:
        result = result.set(mask, None)
    if nullable and pandas:
        kind = dtype.__name__.title()
        return pandas.array(result, kind) if isinstance(result, np.ndarray) else result.astype(kind)
    return result


def _refilled(value: Any, numbers: Any) -> Any:
    if isinstance(value, sys.modules["pandas"].Index):
        return sys.modules["pandas"].Index(numbers, name=value.name)
    if not is_pandas(value):
        return numbers
    named = {"name": value.name} if value.ndim == 1 else {"columns": value.columns}
    return type(value)(numbers, value.index, **named)
