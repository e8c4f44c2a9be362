"""Arm labels: each a plain `str` or `int`."""

import itertools
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, doubles, is_pandas
from klucb._arguments.numbers import whole

Label = int | str

# A policy takes about 300 bytes for each arm.
MOST_ARMS = 10_000_000


def plain_label(name: str, value: Any) -> Label:
    """Return a label as a built-in type. 1.0 and True equal 1, but are surely mistakes."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    raise TypeError(f"{name} must be labelled by str or int, got {reprlib.repr(value)}")


def label_list(name: str, values: Any, most: int | None = MOST_ARMS) -> list[Label]:
    """Return a sequence of labels as a list. One that is made as it is read may be endless, so it
    is refused once it passes `most`."""
    listable = is_pandas(values) or (isinstance(values, np.ndarray) and values.dtype.kind in "iuU")
    if listable and values.ndim == 1:
        values = values.tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of labels, got {reprlib.repr(values)}")
    if most is not None and (isinstance(values, range) or not isinstance(values, Sized)):
        labels = list(itertools.islice(values, most + 1))
        if len(labels) > most:
            raise ValueError(f"{name} must number at most {most}, got {reprlib.repr(values)}")
    else:
        labels = list(values)
    if set(map(type, labels)) <= {int, str}:
        return labels
    return [plain_label(name, label) for label in labels]


def arm_labels(arms: Any) -> tuple[Label, ...]:
    """Return the labels that an `arms` argument stands for."""
    if isinstance(arms, int | np.integer):
        return tuple(range(whole("arms", arms, 1, MOST_ARMS)))
    if isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
        raise TypeError(f"arms must be a count or a sequence of labels, got {reprlib.repr(arms)}")
    if isinstance(arms, range) and arms[MOST_ARMS:]:
        raise ValueError(f"arms must number at most {MOST_ARMS}, got {arms!r}")
    labels = label_list("arms", arms, MOST_ARMS)
    if isinstance(arms, set | frozenset):  # their order changes from one process to the next
        labels.sort(key=lambda label: (isinstance(label, str), label))
    if not 1 <= len(labels) <= MOST_ARMS:
        raise ValueError(f"arms must number from 1 to {MOST_ARMS}, got {reprlib.repr(labels)}")
    if len(set(labels)) < len(labels):
        raise ValueError(
            f"arms must be distinct, got {Counter(labels).most_common(1)[0][0]!r} twice"
        )
    return tuple(labels)


def labelled_rewards(arms: Any, rewards: Any) -> tuple[list[Label], Floats]:
    """Return a batch's labels, and a copy of its rewards."""
    if isinstance(rewards, Iterator):
        labels = label_list("arms", arms, None)
        values = doubles("rewards", list(itertools.islice(rewards, len(labels) + 1)))
    else:
        values = doubles("rewards", rewards)
        labels = label_list("arms", arms, values.size)
    if values.shape != (len(labels),):
        raise ValueError(
            f"rewards must have one value for each of {len(labels)} arms, got shape {values.shape}"
        )
    return labels, values.copy()  # an engine reads them without the GIL


def unknown_arm(name: str, arm: Label, labels: tuple[Label, ...]) -> ValueError:
    """Return the error for a label that no arm has."""
    return ValueError(f"{name} must name one of {reprlib.repr(list(labels))}, got {arm!r}")
