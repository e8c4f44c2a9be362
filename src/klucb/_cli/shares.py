"""The chances by which a table's arms were drawn, from `--shares`."""

import re
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labelled import in_order
from klucb._experiment.periods import group_sums
from klucb._tables.column import Marks
from klucb._tables.table import Table

_ROUNDING = 0.02  # as in 0.33, three times


def names_column(text: str | None) -> bool:
    """Say whether the flag names a column, and does not give the shares itself."""
    word = (text or "").strip().lower()
    return word not in ("", "equal") and not re.search(r"=|^[\d\s.,/:%+-]+$|^[\d.]+e", word)


def parse_shares(text: str, arms: tuple[str, ...], excluded: Sequence[str] = ()) -> Floats:
    """Return the shares of these arms. The text may give those of `excluded` arms too, or not."""
    if text.strip().lower() == "equal":
        return np.full(len(arms), 1 / len(arms))
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        numbers = [_number(number.strip()) for _, _, number in pairs]
    except (ValueError, ArithmeticError):
        usual = "equal, or such as a=0.9,b=0.1 or a=90,b=10"
        raise ValueError(f"--shares must be {usual}, got {text!r}") from None
    named = {name.strip(): number for (name, _, _), number in zip(pairs, numbers, strict=True)}
    if any(named) and len(named) < len(pairs):
        raise ValueError(f"--shares must name each arm once, or none of them, got {text!r}")
    if any(named):
        for arm in excluded:
            named.pop(arm.strip(), None)
        numbers = in_order("--shares", named, "arms", arms)
    elif len(numbers) == 1 and abs(numbers[0] * len(arms) - 1) <= _ROUNDING:
        numbers *= len(arms)
    if len(numbers) != len(arms):
        raise ValueError(f"--shares must have one for each of {len(arms)} arms, got {text!r}")
    shares = np.array(numbers)
    if not (shares.min() > 0 and _complete(shares.sum(), (shares % 1).any(), bool(excluded))):
        raise ValueError(f"--shares must be positive, and whole or sum to 1 or 100, got {text!r}")
    return np.asarray(shares / shares.sum())


def _number(text: str) -> float:
    above, _, below = text.removesuffix("%").partition("/")
    share = float(Fraction(float(above)) / Fraction(float(below or 1)))
    return share / 100 if "%" in text else share


def _complete(total: Floats, fractions: object, partial: bool) -> Marks:
    """Whole numbers are weights. Others must add up, unless some arms were left out."""
    adds_up = (np.abs(total - 1) <= _ROUNDING) | (np.abs(total / 100 - 1) <= _ROUNDING)
    return np.asarray((total > 0) & (total < 1e200) & (adds_up | partial | (fractions == 0)))


def shares_of(text: str, table: Table, excluded: Sequence[str]) -> Floats:
    """Return each arm's share: in each period, if a column gave them."""
    sizes = np.bincount(table.groups)
    if names_column(text):
        return _from_column(table, bool(excluded))
    if text.strip().lower() == "equal":
        return 1 / sizes[table.groups]
    shares = np.empty(len(table.arms))
    for rows in np.split(np.argsort(table.groups, kind="stable"), np.cumsum(sizes)[:-1]):
        shares[rows] = parse_shares(text, tuple(table.arms[i] for i in rows), excluded)
    return shares


def _from_column(table: Table, partial: bool) -> Floats:
    """An arm with no row in a period rested. A group's empty periods repeat its last shares."""
    assert table.dated
    (header, names, places, (given, _, counts, _)), groups = table.dated, table.groups
    periods = np.minimum(np.arange(len(places))[:, np.newaxis], (places >= 0).sum(axis=0) - 1)
    shares = np.take_along_axis(np.nan_to_num(given), periods[:, groups], axis=0)
    total, fractions = group_sums(shares, groups), group_sums(shares % 1, groups)
    stray = (shares == 0) & (counts > 0)
    wrong = stray if stray.any() else ~_complete(total, fractions, partial)
    for period, arm in np.argwhere(wrong)[:1]:
        where = f" in {header} {names[places[period, groups[arm]]]!r}" if header else ""
        if len(table.group_names) > 1:
            where += f" of group {table.group_names[groups[arm]]!r}"
        fault = (
            f"the shares{where} sum to {total[period, arm]:.6g}; give every arm that had one a row"
        )
        if stray[period, arm]:
            fault = f"{table.arms[arm]!r} has visitors{where}, but a share of 0"
        raise ValueError(f"--shares must name a column of each row's share, but {fault}")
    return np.asarray(shares / total)
