"""Data that carries its arms' labels: mappings, pandas objects and xarray's arrays."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import is_a, is_pandas
from klucb._arguments.errors import shown

ByArm = Mapping[Any, float] | ArrayLike


class _Numbering(list[Any]):
    """The labels of an index that only counts from 0, as pandas' default one does."""


def _is_xarray(value: Any) -> bool:
    return is_a(value, "xarray", "DataArray")


def _axes(value: Any) -> int:
    """Return how many axes could have labels."""
    if is_pandas(value) or _is_xarray(value):
        return int(value.ndim)
    return 1 if isinstance(value, Mapping) else 0


def _index(value: Any, axis: int) -> Any:
    """Return the pandas index of an axis, or None."""
    if _is_xarray(value) and -value.ndim <= axis < value.ndim:
        return value.indexes.get(value.dims[axis])
    return value.axes[axis] if is_pandas(value) else None


def _are_equal(index: Any, other: Any) -> bool:
    if index is None or other is None:
        return False
    return index is other or (index.dtype == other.dtype and index.equals(other))


def without_labels(first: Any, second: Any) -> tuple[Any, Any]:
    """Return the values of two pandas objects whose labels are equal, and others as they are."""
    if type(first) is np.ndarray or type(first) is not type(second) or not is_pandas(first):
        return first, second
    equal = all(map(_are_equal, first.axes, second.axes))
    return (first.values, second.values) if equal else (first, second)


def on_series(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    """Call a function on the values of Series with equal labels, or of one Series and a number,
    and label its result as a ufunc would. Return None for others, or if the function does."""
    kind = getattr(sys.modules.get("pandas"), "Series", None)
    model, other = (first, second) if type(first) is kind else (second, first)
    if type(model) is not kind or model.attrs or not model.flags.allows_duplicate_labels:
        return None
    if type(other) not in (int, float) and not (
        type(other) is kind and _are_equal(model.index, other.index)
    ):
        return None
    values = function(*(getattr(x, "values", x) for x in (first, second)))
    names = {model.name, getattr(other, "name", model.name)}
    name = names.pop() if len(names) == 1 else None
    return None if values is None else type(model)(values, model.index, name=name, copy=False)


def labels_in(value: Any, axis: int = -1) -> list[Any] | None:
    """Return the labels of an axis, if the value has any."""
    if isinstance(value, Mapping):
        return list(value)
    if (index := _index(value, axis)) is None:
        return None
    labels: list[Any] = index.tolist()
    return _Numbering(labels) if is_numbered(labels) else labels


def unlabelled(value: Any) -> Any:
    """Return a mapping's values, and anything else as it is."""
    return list(value.values()) if isinstance(value, Mapping) else value


def _places(name: str, labels: list[Any], owner: str, wanted: Sequence[Any]) -> list[int]:
    """Return where each wanted label is."""
    places = {label: place for place, label in enumerate(labels)}
    if len(places) < len(labels):
        raise ValueError(f"{name} must have distinct labels, got {_repeated(labels)!r} twice")
    if len(known := set(wanted)) < len(wanted):
        raise ValueError(f"{owner} must have distinct labels, got {_repeated(wanted)!r} twice")
    if places.keys() != known:
        odd = {
            f"only {name} has": [label for label in labels if label not in known],
            f"only {owner} has": [label for label in wanted if label not in places],
        }
        found = " and ".join(f"{side} {shown(some)}" for side, some in odd.items() if some)
        if known.isdisjoint(labels):
            found += ": give both the same labels, or pass an array to go by position"
        raise ValueError(f"{name} must have the labels of {owner}, but {found}")
    return [places[label] for label in wanted]


def _repeated(labels: Sequence[Any]) -> Any:
    return Counter(labels).most_common(1)[0][0]


def is_numbered(labels: Sequence[Any]) -> bool:
    """Say whether labels only give positions, as pandas' default index does. False is not 0."""
    return all(type(label) is int and label == place for place, label in enumerate(labels))


def _by_position(labels: list[Any], wanted: Sequence[Any]) -> bool:
    """Say whether one side is only numbered, and the other has none of those numbers."""
    if not (isinstance(labels, _Numbering) or isinstance(wanted, _Numbering)):
        return False
    if not set(labels).isdisjoint(wanted):
        return False
    texts, others = ([str(label) for label in side] for side in (labels, wanted))
    return texts == others or sorted(texts) != sorted(others)  # "1", "0" are not 0, 1


def in_order(
    name: str, value: Any, owner: str, wanted: Sequence[Any] | None, axis: int = -1
) -> Any:
    """Return `value` with an axis in the order of `owner`'s labels, if both have labels."""
    labels = None if wanted is None else labels_in(value, axis)
    if labels is None or wanted is None or labels == list(wanted):
        return unlabelled(value)
    if isinstance(value, Mapping):
        values = unlabelled(value)
        return [values[place] for place in _places(name, labels, owner, wanted)]
    if _by_position(labels, wanted):
        return value
    places = _places(name, labels, owner, wanted)
    if is_pandas(value):
        return value.take(places, axis=value.ndim + axis)
    return value.isel({value.dims[axis]: places})


def _laid_out(name: str, value: Any, owner: str, dims: Sequence[Any], spare: int) -> Any:
    """Return an xarray array that broadcasts by position as it would by name, against these
    dimensions less the last `spare`. Any others that it has come first."""
    others = [dim for dim in value.dims if dim not in dims]
    if spare and dims[-1] in value.dims:
        raise ValueError(
            f"{name} must not vary along {dims[-1]!r}, the last dimension of {owner}, "
            f"got the dimensions {value.dims}"
        )
    if others and not spare and dims[-1] not in value.dims:
        raise ValueError(
            f"{name} must have {dims[-1]!r}, the last dimension of {owner}, got the dimensions "
            f"{value.dims}: rename one, or pass an array to go by position"
        )
    shared = dims[: len(dims) - spare]
    missing = [dim for dim in shared if dim not in value.dims]
    return (
        value.drop_vars(missing, errors="ignore").expand_dims(missing).transpose(*others, *shared)
    )


def _aligned(name: str, value: Any, owner: str, model: Any, spare: int = 0) -> Any:
    """Return `value` in the order of `model` along each axis but the model's last `spare`."""
    if _is_xarray(value) and _is_xarray(model) and value.ndim and model.ndim:
        value = _laid_out(name, value, owner, model.dims, spare)
    for back in range(min(_axes(value), _axes(model) - spare), 0, -1):
        if _are_equal(_index(value, -back), _index(model, -back - spare)):
            continue
        whose = owner if back + spare == 1 else f"the rows of {owner}"
        value = in_order(name, value, whose, labels_in(model, -back - spare), -back)
    return value


def by_row(name: str, value: Any, **tables: Any) -> Any:
    """Return `value`, which has one number for each row, in the order of the tables' rows."""
    for owner, table in tables.items():
        value = _aligned(name, value, owner, table, spare=1)
    return value


def paired(
    sums: Any,
    counts: Any,
    arms: Sequence[Any] | None = None,
    names: tuple[str, str] = ("sums", "counts"),
) -> tuple[Any, Any]:
    """Return totals that line up: in the order of `arms` if that is given, or else of `sums`."""
    first, second = names
    if arms is None:
        return unlabelled(sums), unlabelled(_aligned(second, counts, first, sums))
    return in_order(first, sums, "arms", arms), in_order(second, counts, "arms", arms)


def places_of(value: Any, axis: int = -1) -> Any:
    """Return each arm's place under its label, for `in_order`; or None if there are no labels."""
    if isinstance(value, Mapping):
        return {label: place for place, label in enumerate(value)}
    if (index := _index(value, axis)) is None:
        return None
    return sys.modules["pandas"].Series(range(len(index)), index)
