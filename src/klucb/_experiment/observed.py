"""From a user's totals to a period of a split test."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.labelled import labels_in, paired
from klucb._arguments.labels import Label, unknown_arm
from klucb._experiment.totals import check_squares
from klucb._indices.totals import arm_totals, check_one_each
from klucb.families import Family

_ROUNDING = 1e-12  # of a sum that was added up again in another order


def period_row(
    shares: Floats, sums: Any, counts: Any, squares: Any, arms: tuple[Label, ...], family: Family
) -> Floats:
    """Return the `ROWS` of periods.py. Any arms past the last of the shares had none."""
    row = np.full((4, len(arms)), math.nan)
    row[0], row[0, : shares.size] = 0, shares
    row[1:3] = arm_totals(*_with_absent(sums, counts, "counts", arms), arms, family)
    if (stray := (row[0] == 0) & (row[2] > 0)).any():
        raise ValueError(
            f"counts must be 0 for {arms[stray.argmax()]!r}, which had no share of that period, "
            f"got {row[2, stray][0]:.15g}: count each visitor in their first period only"
        )
    if squares is not None:
        given = paired(*_with_absent(sums, squares, "squares", arms), arms, ("sums", "squares"))[1]
        check_one_each("squares", values := doubles("squares", given), len(arms))
        within("squares", values, 0, math.inf)
        check_squares(row[1], row[2], values, family)
        row[3] = values
    return row[:, : shares.size]


def check_growth(
    earlier: Floats, row: Floats, arms: tuple[Label, ...], period: int, family: Family
) -> None:
    """Refuse a period's totals if they cannot be later than those that it has.

    A visitor who was counted may yet pay more, which takes their reward further from 0.
    """
    (low, high), arrived, paid = family.range, row[2] - earlier[2], row[1] - earlier[1]
    room = _ROUNDING * (np.abs(earlier[1]) + np.abs(row[1]))
    odd = ((paid < low * arrived - room) & (high > 0)) | (
        (paid > high * arrived + room) & (low < 0)
    )
    for name, place, fallen in ("counts", 2, arrived < 0), ("sums", 1, odd):
        if fallen.any():
            arm = int(fallen.argmax())
            raise ValueError(
                f"{name} of {arms[arm]!r} in period {period} cannot follow the "
                f"{earlier[place, arm]:.15g} observed before, got {row[place, arm]:.15g}: "
                "these totals may be stale. If they are a correction, give replace=True"
            )


def _with_absent(sums: Any, other: Any, name: str, arms: tuple[Label, ...]) -> tuple[Any, Any]:
    """Add the arms that a GROUP BY leaves out, having no rows. Refuse any that are unknown."""
    labels, others = labels_in(sums), labels_in(other)
    for whose, given in (("sums", labels), (name, others)):
        if given and given != list(range(len(arms))) and set(given).isdisjoint(arms):
            raise unknown_arm(whose, given[0], arms)
    if labels is None or others is None or not set(labels) == set(others) < set(arms):
        return sums, other
    if len(set(labels)) < max(len(labels), len(others)):  # `paired` will refuse the repeat
        return sums, other
    zeros = dict.fromkeys(arms, 0)
    first, second = (zeros | dict(zip(labels, x, strict=True)) for x in paired(sums, other))
    return first, second
