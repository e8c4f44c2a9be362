"""Keeping apart the periods of a table's rows."""

from typing import NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._indices.totals import possible
from klucb._tables.column import Column, Ints
from klucb._tables.dates import days_of, moments_of
from klucb._tables.grid import LACKING
from klucb._tables.numbers import BLANKS, numbers_in
from klucb._tables.rows import Rows
from klucb.families import Family

MOST_CELLS = 2_000_000  # periods times arms
_FEWEST_VISITORS = 20  # in a usual period, for its counts to show anything


class Dated(NamedTuple):
    """Each group's periods in order. One with fewer than another ends in empty ones."""

    header: str
    names: list[str]
    places: Ints  # in `names`, by period and group, or -1
    table: Floats  # the shares, sums, counts and squares, by period and arm; NaN if not given


def by_period(
    rows: Rows, entries: Ints, groups: Ints, totals: Floats, log: bool, family: Family
) -> Dated:
    """Add up the rows' sums, counts and squares. `entries` has each row's place among the arms."""
    header, column = rows.headers.get("period", ""), rows.columns.get("period")
    column = column or Column([""], np.zeros(entries.size, np.int32))
    if (blank := column.where({*BLANKS, LACKING}.__contains__)).any() and header:
        raise ValueError(f"{rows.line(blank)}: {header} is empty")
    if log:  # a visitor's period is their day
        days = days_of(column.cells)
        column = Column(days.cells, days.places[column.places])
    moments = moments_of(column.cells)
    keys = np.arange(len(column.cells)) if moments is None else moments
    _, firsts, ranks = np.unique(keys, return_index=True, return_inverse=True)
    names, times = [column.cells[i] for i in firsts], ranks[column.places]
    held, which = np.unique(groups[entries] * len(names) + times, return_inverse=True)
    owners, times = np.divmod(held, len(names))
    periods = np.arange(held.size) - np.searchsorted(owners, owners)
    if (size := (periods.max() + 1) * groups.size) > max(MOST_CELLS, groups.size):
        raise ValueError(f"{header!r} makes {size} pairs of a period and an arm, over {MOST_CELLS}")
    places = np.full((periods.max() + 1, groups.max() + 1), -1)
    places[periods, owners] = times
    at, shares = periods[which] * groups.size + entries, np.full(size, np.nan)
    if "shares" in rows.columns:
        shares[at] = given = _shares_in(rows)
        if (wrong := shares[at] != given).any():
            fault = "but another row of that arm and period has another share"
            raise ValueError(f"{rows.line(wrong)}: {rows.cell('shares', wrong)}, {fault}")
    table = np.array([shares, *(np.bincount(at, x, size) for x in totals)])
    if (wrong := ~possible(table[1], table[2], family)[at]).any() and header:
        raise ValueError(
            f"{rows.line(wrong)}: that arm has more successes than trials in that {header}"
        )
    if header:
        order = "in the table's order, as their own is in doubt," if moments is None else "in order"
        span = f"{order} from {names[0]!r} to {names[-1]!r}"
        rows.notes.append(f"read {len(names)} periods from {header!r}, {span}")
    if len(names) > 1 and totals[1].sum() < _FEWEST_VISITORS * held.size:
        doubt = "have too few visitors each to show much; --period can name longer ones"
        rows.notes.append(f"the periods of {header!r} {doubt}")
    return Dated(header, names, places, table.reshape(4, -1, groups.size))


def _shares_in(rows: Rows) -> Floats:
    """Return each row's share, which may be a fraction such as 1/3."""
    cells, places = rows.columns["shares"]
    parts = [(*cell.split("/", 1), "1")[:2] for cell in cells]
    above, below = (numbers_in(Column.of(side), "rate") for side in zip(*parts, strict=True))
    with np.errstate(all="ignore"):
        values = np.where([cell in BLANKS for cell in cells], np.nan, above / below)
    # No share has thousands, so the mark is the one that gives the least.
    shares = min(values, key=lambda x: (np.isnan(x).sum(), np.nansum(x)))[places]
    shares /= np.where(rows.columns["shares"].where(lambda cell: cell.endswith("%")), 100, 1)
    if (wrong := ~((shares >= 0) & (shares < 1e100))).any():
        raise ValueError(f"{rows.line(wrong)}: {rows.cell('shares', wrong)}, which is no share")
    return np.asarray(shares)
