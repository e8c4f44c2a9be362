"""From the cells that were chosen to each row's successes and trials."""

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import describe_range
from klucb._indices.totals import possible
from klucb._tables import words
from klucb._tables.column import Column, Marks
from klucb._tables.guide import listed
from klucb._tables.numbers import (
    ABSENT,
    BLANKS,
    CURRENCY,
    MARKS,
    MISSING,
    UNCALCULATED,
    cell_kind,
    numbers_in,
)
from klucb._tables.request import Request, UnclearError
from klucb._tables.rows import Rows
from klucb.families import Family

_MOST_TRIALS = 2.0**53


def totals_of(rows: Rows, holds: str, request: Request, family: Family) -> Floats:
    """Return the successes over the trials, under the one decimal mark that makes sense of them."""
    if holds == "outcome":
        rows.columns["value"] = _in_numbers(rows, request)
    _check_cells(rows)
    sums, counts, squares = _under_each_mark(rows, holds, request)
    unread = (np.isnan(sums) | np.isnan(counts)).sum(axis=1)
    sized = (np.abs(sums) < 1e290) & (counts >= 0) & (counts <= _MOST_TRIALS)
    faults, whole = ~(possible(sums, counts, family) & sized), [not (x % 1).any() for x in counts]
    # A mark under which every cell is a number is the table's, even if a row is then wrong.
    marks, commas = map(MARKS.index, request.decimal or MARKS), rows.grid.delimiter == ","
    mark = min(marks, key=lambda i: (unread[i], faults[i].sum(), not (commas or whole[i])))
    if (wrong := (counts[mark] < 0) | (counts[mark] > _MOST_TRIALS)).any():
        fault = f"{rows.cell(_other(rows), wrong)}, which gives no count of trials from 0 to 2**53"
        raise rows.refusal(wrong, fault)
    wrong = faults[mark]
    if holds == "successes" or (holds == "rate" and _scales(rows, "value").min() == 100):
        # A click may be counted in another row than its impression. Then its arm's totals decide.
        given = ~rows.columns.get("trials", rows.columns["value"]).where(BLANKS.__contains__)
        wrong = wrong & ~(sized[mark] & given & (sums[mark] > 0))
    if wrong.any():
        raise _unread(rows, wrong, holds, mark) or _impossible(rows, wrong, holds, family)

    # The mark in 1.234 or 1,234 may be either. Trials are whole, and CSV's own mark is the point.
    role, numbers = (_other(rows), counts) if (counts[0] != counts[1]).any() else ("value", sums)
    both = (faults[0] == faults[1]).all()
    rival = both or (role == "trials" and whole[1 - mark])
    if rival and not request.decimal and (differ := numbers[0] != numbers[1]).any():
        smaller = numbers[mark].sum() < numbers[1 - mark].sum()
        if smaller or not whole[mark] or (all(whole) and both and not commas):
            doubt = f"{rows.cell(role, differ)}, which could be thousands or a fraction (--decimal)"
            options = (request._replace(decimal=each) for each in MARKS)
            raise UnclearError(f"{rows.line(differ)}: {doubt}", options)
    if squares is not None:
        rows.squares = squares[mark]
        if (wrong := ~(rows.squares >= 0)).any():
            raise rows.refusal(wrong, f"{rows.cell('squares', wrong)}, which is no sum of squares")
    return np.array([sums[mark] * rows.times, counts[mark] * rows.times])


def check_totals(rows: Rows, wrong: Marks, holds: str, family: Family) -> None:
    """Refuse the marked rows, whose arms have impossible totals."""
    if wrong.any():
        alone = wrong & ~possible(rows.totals[0], rows.totals[1], family)
        raise _impossible(rows, alone if alone.any() else wrong, holds, family)


def _other(rows: Rows) -> str:
    """Return the role that gives the trials, with the column of rewards or alone."""
    return next((x for x in ("trials", "failures", "rate") if x in rows.columns), "value")


def _unread(rows: Rows, wrong: Marks, holds: str, mark: int) -> ValueError | None:
    """Return the error for the first marked row, if it lacks a number."""
    for role, kind in {"value": holds, _other(rows): _other(rows)}.items():
        cell, named = rows.columns[role].at(wrong.argmax()), rows.cell(role, wrong)
        number = numbers_in(Column.of([cell]), holds if role == "value" else kind)[mark, 0]
        if np.isnan(number):
            advice = "; words need --failure" if holds == "outcome" else ""
            fault = f"which is not a number with {MARKS[mark]!r} as its decimal mark"
            return rows.refusal(wrong, f"{named}, {fault}{advice}")
        if (cell in BLANKS and kind in ("trials", "rate")) or (role == "rate" and not number):
            return rows.refusal(wrong, f"{named}, which leaves that row's totals unknown")
    return None


def _impossible(rows: Rows, wrong: Marks, holds: str, family: Family) -> ValueError:
    fault = " and ".join(rows.cell(x, wrong) for x in dict.fromkeys(("value", _other(rows))))
    fault += f", but each trial's reward must be in {describe_range(*family.range)}"
    if holds == "rate":
        fault += "; if it is in per cent, put % in its header"
    if family.range == (0, 1):
        fault += "; counts that can exceed their trials need --family poisson, and amounts need "
        fault += "--family bounded:low=0,high=X"
    return rows.refusal(wrong, fault)


def _check_cells(rows: Rows) -> None:
    """Refuse what only looks like numbers."""
    for role, column in rows.columns.items():
        if UNCALCULATED in column.cells:
            line, header = (
                rows.line(column.where(UNCALCULATED.__eq__)),
                rows.headers.get(role, role),
            )
            advice = "open the workbook in a spreadsheet, recalculate it and save it"
            raise ValueError(f"{line}: {header} is a formula that was never calculated; {advice}")
    if len(currencies := {*CURRENCY.findall("\n".join(rows.columns["value"].cells))}) > 1:
        found = listed(sorted(currencies), " and ")
        raise ValueError(
            f"line {rows.grid.line}: {rows.headers['value']} mixes {found}; convert them"
        )


def _in_numbers(rows: Rows, request: Request) -> Column:
    """Return outcomes in words as 0 and 1. A third word could be anything, or a slip."""
    cells, places = column = rows.columns["value"]
    if request.failure is None:
        return column
    failure = request.failure.strip()
    absent = ABSENT if failure in ABSENT else ABSENT - {"None"}  # among words, that is one too
    wins = [cell for cell in cells if cell != failure and cell not in absent]
    if failure not in cells or failure.casefold() in map(str.casefold, wins):
        fault = f"--failure must be one of the outcomes, in its one spelling, got {failure!r}"
        raise ValueError(f"{fault}; the outcomes are {listed(cells[:100])}")
    if failure in ABSENT and not {"text", "date"}.issuperset(map(cell_kind, wins)):
        wins = []  # numbers, or yes and no, keep their meanings
    # Beside a blank, the successes may be any words or any times, but a word among times is odd.
    kinds = {cell[:1].isdigit() for cell in wins} if failure in ABSENT else wins
    if len(kinds) > 1 and not request.as_written:
        doubt = f"line {rows.grid.line}: {listed(wins[:100], ' and ')} would all count as successes"
        raise UnclearError(doubt, [request._replace(as_written=True)])
    ones = f", and as 1: {listed(wins[:5])}{' ...' if wins[5:] else ''}" if wins else ""
    rows.notes.append(f"read {failure!r} as 0{ones}")
    numbers = dict.fromkeys(wins, "1") | {failure: "0"}
    return Column([numbers.get(cell, cell) for cell in cells], places)


def _scales(rows: Rows, role: str) -> Floats:
    percent = words.is_percent(rows.headers[role])
    return np.where(rows.columns[role].where(lambda x: percent or x.endswith("%")), 100.0, 1.0)


def _under_each_mark(
    rows: Rows, holds: str, request: Request
) -> tuple[Floats, Floats, Floats | None]:
    """Return each row's successes, trials and any squares, with a row for each mark."""

    def read(role: str) -> Floats:
        numbers = numbers_in(rows.columns[role], holds if role == "value" else role)
        # A column may plainly have the other mark, as numbers do beside text in a workbook.
        plain = numbers[~np.isnan(numbers).any(axis=1)]
        return (
            plain[[0, 0]] if len(plain) == 1 and (request.decimal or rows.grid.typed) else numbers
        )

    value, other = rows.columns["value"], _other(rows)
    sums, no_value, fate = read("value"), value.where(BLANKS.__contains__), "taken as 0"
    counts, no_trials = np.ones_like(sums), np.zeros_like(no_value)
    if other != "value":
        counts, no_trials = read(other), rows.columns[other].where(BLANKS.__contains__)
    if holds == "outcome" and not (sums[0, ~no_value] == 1).all():  # among ticks, a blank is a 0
        fate, no_value = "left out", no_value | value.where(MISSING.__contains__)
        if (sums[0, ~no_value] == 1).all() and request.failure is None and not request.as_written:
            word = value.at(no_value.argmax())
            doubt = f"{rows.line(no_value)}: every outcome is 1 or {word!r}, which may mean failure"
            failed = request._replace(
                outcome=request.outcome or rows.headers["value"], failure=word
            )
            raise UnclearError(doubt, [failed, request._replace(as_written=True)])
        sums[:, no_value] = counts[:, no_value] = 0
    with np.errstate(all="ignore"):
        if other == "failures":
            counts = np.where(counts < 0, -1, sums + counts)
        elif other == "rate":
            counts = np.where(counts == 0, np.nan, (sums * _scales(rows, "rate") / counts).round())
            rows.notes.append("worked out the trials from the rates, so they are only as exact")
        elif holds == "failures":
            sums = np.where(sums < 0, -1, counts - sums)
        elif holds != "successes":
            scales = _scales(rows, "value") if holds == "rate" else 1
            if holds == "rate" and no_value.any():
                sums[no_value & (counts != 0) & ~rows.marks().where(bool)] = np.nan
            sums = np.where(no_trials & (sums != 0), 1, sums * np.nan_to_num(counts) / scales)
            # Undo the rounding that takes a whole product off a whole number.
            sums = np.where(np.abs(sums - sums.round()) <= 1e-15 * np.abs(sums), sums.round(), sums)
    if (blank := no_value | no_trials).any():
        where = f"{rows.times[blank].sum()} rows from {rows.line(blank)}"
        rows.notes.append(f"blank cells were {fate}, in {where}")
    return sums, counts, read("squares") if "squares" in rows.columns else None
