"""Telling running totals from traffic that grows, and taking them apart."""

from collections.abc import Container

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._tables import words
from klucb._tables.choice import Choice
from klucb._tables.column import Column, Ints, Marks, joint, repeats
from klucb._tables.dates import moments_of
from klucb._tables.field import Field
from klucb._tables.numbers import BLANKS
from klucb._tables.request import MEASURES
from klucb._tables.rows import Rows
from klucb.families import Family

_SURPRISE = 16  # independent rows are that smooth once in e^16 tables


def other_labels(rows: Rows, choice: Choice) -> dict[Field, Column]:
    """Return the unused columns that may tell one arm's rows apart, and the dates."""
    fields = [x for x in choice.unused if x.labels and not x.constant]
    fields += [x for x in [choice.dates] if x and x not in fields]
    columns = rows.grid.read([field.place for field in fields])
    return {x: Column(y.cells, y.places[rows.places]) for x, y in zip(fields, columns, strict=True)}


def _series(rows: Rows, choice: Choice) -> tuple[Ints, Floats | None]:
    """Return a key for each row's series, such as one arm on one device, and its time if known."""
    labels, own = other_labels(rows, choice), [*rows.labels()]
    own += [rows.columns["value"]] if choice.holds == "outcome" else []
    if not choice.dates:
        return joint(
            *own, *(x for field, x in labels.items() if words.is_segment(field.header))
        ), None
    dates = labels.pop(choice.dates)
    own += labels.values() if repeats(joint(*own, dates)) else ()
    dates = dates.only(slice(None), afresh=True)
    moments = moments_of(dates.cells)
    return joint(*own), None if moments is None else moments[dates.places]


def look_cumulative(rows: Rows, choice: Choice, family: Family) -> bool:
    """Say whether each arm's rows may be its totals so far."""
    (keys, times), places = _series(rows, choice), np.arange(rows.places.size)
    filled = ~np.asarray(blanks(rows).any(axis=0))
    orders = [times] if times is not None else [places, -places] if choice.dates else [places]
    # Two rows that only follow each other are no evidence.
    fewest = 1 if choice.dates else 2
    orders = [np.lexsort((order, keys)) for order in orders]
    return any(
        _accumulate(rows, keys, x[filled[x]], fewest, family) for x in orders if filled.any()
    )


def blanks(rows: Rows, cells: Container[str] = BLANKS) -> Marks:
    """Mark the blank cells in the column of rewards, and in the other that gives the totals."""
    roles = [role for role in ("value", *MEASURES) if role in rows.columns]
    return np.array([rows.columns[role].where(cells.__contains__) for role in roles])


def _accumulate(rows: Rows, keys: Ints, order: Ints, fewest: int, family: Family) -> bool:
    """Running totals hardly ever fall, and either grow from near 0 or are smoother than chance."""
    (sums, counts), within = rows.totals[:, order], np.diff(keys[order]) == 0
    starts = np.append(True, ~within)[:-1] & within
    steps, series = int(within.sum()), int(starts.sum())
    paid, pulls, before = np.diff(sums)[within], np.diff(counts)[within], counts[:-1][within]
    if steps < fewest * series or np.count_nonzero(before) < 2:
        return False
    if (pulls < -0.01 * before).any() or (pulls > 0).mean() <= 0.5:
        return False
    refund = np.maximum(0.05 * sums[:-1][within], 1)  # it may take back so much
    if family.range[0] == 0 and ((paid < 0).mean() > 0.25 or (paid < -refund).any()):
        return False
    # The first row of running totals is about as large as the first step. More rows allow more.
    if (
        before[starts[within]].sum()
        <= min(1.5 + steps / series / 2, 6) * pulls[starts[within]].sum()
    ):
        return True
    if any(words.is_running(header) for header in rows.headers.values()):
        return True
    if family.range != (0, 1) or (sums % 1).any() or not 0 < sums.sum() < counts.sum():
        return False
    rates = sums[1:][within] / np.maximum(counts[1:][within], 1)
    variances = (2 * before + pulls) * rates * (1 - rates)  # of a step, if rows are independent
    squares = (paid - rates * pulls)[variances > 5] ** 2 / variances[variances > 5]
    mean = max(float(squares.mean()), 0.01) if squares.size else 1
    return mean < 1 and squares.size / 2 * (mean - 1 - np.log(mean)) > _SURPRISE  # Chernoff's bound


def _first_line(rows: Rows, numbers: Ints) -> str:
    return rows.grid.line_of(int(rows.places[numbers.min()]))


def take_apart(rows: Rows, choice: Choice, family: Family) -> None:
    """Give each row what it adds to the row before. The latest row of each series is believed."""
    rows.keep(~blanks(rows).all(axis=0))  # days that have yet to be filled in
    keys, times = _series(rows, choice)
    by = [rows.totals[1] if times is None else times]
    if times is None and choice.dates:  # every arm must take the days without traffic in one order
        dates = other_labels(rows, choice)[choice.dates].places
        by[:0] = dates, np.bincount(dates, rows.totals.sum(axis=0))[dates]
    order = np.lexsort((*by, keys))
    within, gaps = np.diff(keys[order]) == 0, np.asarray(blanks(rows).any(axis=0))[order]
    if (lost := within & gaps[1:] & (rows.totals[0, order[:-1]] != 0)).any():
        line = _first_line(rows, order[1:][lost])
        raise ValueError(f"{line}: a running total is blank; fill it in, or delete the row")
    if times is not None and (twice := within & (np.diff(times[order]) == 0)).any():
        line = _first_line(rows, order[1:][twice])
        raise ValueError(
            f"{line}: --cumulative needs one row for each arm and date, but got two; add them up"
        )
    (sums, counts), (low, high) = rows.totals[:, order], np.clip(family.range, -1e290, 1e290)
    paid, pulls = np.diff(sums), np.diff(counts)
    if revised := (within & ((paid < low * pulls) | (paid > high * pulls) | (pulls < 0))).any():
        # A refund or a late success belongs to an earlier row.
        rows.notes.append("some running totals fall, so the rows before them were corrected")
        for row in np.flatnonzero(within)[::-1].tolist():
            counts[row] = min(counts[row], counts[row + 1])
            more, later = counts[row + 1] - counts[row], sums[row + 1]
            sums[row] = min(max(sums[row], later - high * more), later - low * more)
    for target, values in ((rows.totals[0], sums), (rows.totals[1], counts), (rows.squares, None)):
        if target is not None:
            values = target[order] if values is None else values
            target[order] = values - np.append(0, values[:-1] * within)
    if revised and rows.squares is not None:
        rows.squares[:] = np.nan  # they no longer fit the rows
