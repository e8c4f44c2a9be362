"""Data that carries its arms' labels: mappings, and pandas objects."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.errors import shown

ByArm = Mapping[Any, float] | ArrayLike


def is_pandas(value: Any) -> bool:
    """Say whether this is a Series or a DataFrame, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))


def labels_in(value: Any) -> list[Any] | None:
    """Return the labels of the last axis, if the value has any."""
    if isinstance(value, Mapping):
        return list(value)
    return list(value.axes[-1].tolist()) if is_pandas(value) else None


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
        raise ValueError(f"{name} must have the labels of {owner}, but {found}")
    return [places[label] for label in wanted]


def _repeated(labels: Sequence[Any]) -> Any:
    return Counter(labels).most_common(1)[0][0]


def in_order(name: str, value: Any, owner: str, wanted: Sequence[Any] | None) -> Any:
    """Return `value` with its last axis in the order of `owner`'s labels, if both have labels.

    A pandas object that shares no label with them is taken as it stands.
    """
    labels = labels_in(value)
    if labels is None or wanted is None or labels == list(wanted):
        return unlabelled(value)
    if is_pandas(value):
        if set(labels).isdisjoint(wanted):
            return value
        return value.take(_places(name, labels, owner, wanted), axis=value.ndim - 1)
    values = unlabelled(value)
    return [values[place] for place in _places(name, labels, owner, wanted)]


def paired(sums: Any, counts: Any, arms: Sequence[Any] | None = None) -> tuple[Any, Any]:
    """Return totals that line up: in the order of `arms` if that is given, or else of `sums`."""
    labels, others = labels_in(sums), labels_in(counts)
    if labels is None and others is None:
        return sums, counts
    if np.ndim(sums) == np.ndim(counts) == 2 and is_pandas(sums) and is_pandas(counts):
        counts = in_order("counts' rows", counts.T, "sums' rows", sums.index.tolist()).T
    ordered = in_order("sums", sums, "arms", arms)
    if arms is None or (labels and set(arms).isdisjoint([*labels, *(others or ())])):
        return ordered, in_order("counts", counts, "sums", labels)
    return ordered, in_order("counts", counts, "arms", arms)
