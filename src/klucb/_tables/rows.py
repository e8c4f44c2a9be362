"""Taking from a grid the rows that count."""

import dataclasses
import reprlib
import shlex
from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._tables import words
from klucb._tables.column import Column, Ints, Marks, joint
from klucb._tables.field import Field
from klucb._tables.grid import LACKING, Grid
from klucb._tables.guide import listed
from klucb._tables.numbers import BLANKS, cell_kind, numbers_in
from klucb._tables.request import Request, UnclearError
from klucb._tables.summaries import says_total

_ROWS_AT_ONCE = 2**16
_NOTHING = {"", LACKING}.__contains__


def segment(label: str) -> str:
    """Return the role of the column, other than the arms', in which an excluded label stands."""
    return f"has {label}"


@dataclasses.dataclass
class Rows:
    """Cells by role. Row i first came at `places[i]` in the grid, and came `times[i]` times."""

    grid: Grid
    headers: dict[str, str]
    columns: dict[str, Column]
    notes: list[str]
    places: Ints
    times: Ints
    totals: Any = None  # the successes over the trials, once they are read
    squares: Any = None  # if a column gives them

    def keep(self, rows: Any) -> None:
        """Keep the rows that an index or a mask picks."""
        self.columns = {role: column.only(rows) for role, column in self.columns.items()}
        self.places, self.times = self.places[rows], self.times[rows]
        self.totals = None if self.totals is None else self.totals[:, rows]
        self.squares = None if self.squares is None else self.squares[rows]

    def drop_totals(self, totals: Marks) -> None:
        """Leave out the marked rows, and say so."""
        if totals.all():
            raise ValueError(f"line {self.grid.line}: no rows are under the header but totals")
        if totals.any():
            count = np.unique(self.places[totals]).size
            self.notes.append(f"left out rows of totals: {count}, from {self.line(totals)}")
            self.keep(~totals)

    def exclude(self, labels: Iterable[str]) -> None:
        """Leave out the rows of some arms, or with a label in a column whose role is `segment`."""
        for label in labels:
            column = self.columns.get(segment(label), self.columns["arm"])
            if (found := column.where(label.__eq__)).all():
                raise ValueError(f"--exclude must leave some rows, got {listed(labels)}")
            self.keep(~found)

    def labels(self) -> tuple[Column, Column]:
        """Return each row's arm and group."""
        one = Column(["-"], np.zeros(self.places.size, np.int32))
        return self.columns["arm"], self.columns.get("group", one)

    def marks(self) -> Column:
        """Return what calls each row a total."""
        return Column(self.grid.marks.cells, self.grid.marks.places[self.places])

    def line(self, rows: Marks) -> str:
        """Name the line of the first marked row."""
        return self.grid.line_of(int(self.places[rows.argmax()]))

    def cell(self, role: str, rows: Marks) -> str:
        """Name one of its cells."""
        return f"{self.headers[role]} is {reprlib.repr(self.columns[role].at(rows.argmax()))}"

    def refusal(self, rows: Marks, fault: str) -> ValueError:
        """Return the error for it. Dropping its arm is a way out if another arm would be left."""
        arms, message = self.columns["arm"], f"{self.line(rows)}: {fault}"
        arm = arms.at(rows.argmax())
        if np.isin(arms.places, arms.places[rows]).all():
            return ValueError(message)
        flag = ("--exclude=" if arm.startswith("-") else "--exclude ") + shlex.quote(arm)
        way = f": {flag}" if arm.isprintable() and len(arm) < 1000 else " with --exclude"
        return ValueError(f"{message}; mend it, or drop its arm{way}")


def by_row(grid: Grid, places: dict[str, int], holds: str, notes: list[str]) -> Rows:
    """Return the rows of a table that has a column for each role."""
    columns = dict(zip(places, grid.read([*places.values()]), strict=True))
    size, log = columns["arm"].places.size, not {"trials", "visitor"} & places.keys()
    # A log has few distinct rows.
    found: Any = (
        _distinct([*columns.values()], size) if log else (np.arange(size), np.ones(size, np.int8))
    )
    columns = {role: column.only(found[0]) for role, column in columns.items()}
    rows = Rows(grid, {role: grid.headers[i] for role, i in places.items()}, columns, notes, *found)
    blanks = [column.where(_NOTHING) for role, column in rows.columns.items() if role != "period"]
    rows.keep(~_repeats_of_header(rows) & ~np.all(blanks, axis=0))
    # These totals need not be numbers: one that has no arm, and the one under some outcomes.
    arms = rows.columns["arm"]
    if (totals := arms.where(BLANKS.__contains__) & (rows.times == 1)).any():
        totals &= rows.marks().where(bool)
    if holds == "outcome" and rows.times[alone := arms.where(says_total)].sum() == 1:
        totals |= alone
    rows.drop_totals(totals)
    return rows


def _repeats_of_header(rows: Rows) -> Marks:
    """An outcome may be its header's word, and so may an arm, but that arm then has other rows."""

    def echoes(role: str) -> Marks:
        header = words.fold(rows.headers[role])
        return rows.columns[role].where(lambda x: not x.isdigit() and words.fold(x) == header)

    if not rows.headers["value"] or not (found := echoes("value")).any():
        return np.zeros(rows.places.size, bool)
    other = echoes("trials" if "trials" in rows.columns else "arm")
    found &= other & ("trials" in rows.columns or not (other & ~found).any())
    if count := rows.times[found].sum():
        rows.notes.append(f"left out repeats of the header: {count}, from {rows.line(found)}")
    return found


def by_column(grid: Grid, request: Request, notes: list[str]) -> Rows:
    """Return the rows of a table that has a column of outcomes for each arm."""
    failure = request.failure
    keys = [i for i, header in enumerate(grid.headers) if words.is_key(header)]
    keys = [i for i in keys if not (grid.headers[i] and Field(grid, i).binary)]
    columns = grid.read(places := sorted({*range(len(grid.headers))} - {*keys}), keys)
    notes.append(f"read arms from the columns {listed(grid.headers[i] for i in places)}")
    if all(_NOTHING(cell) for column in columns for cell in column.cells):
        raise ValueError(f"line {grid.line}: no column has outcomes")
    headers, hashes = grid.headers, {i: grid.hashes[i] for i in keys}
    numbered = [(x != hash("")) & (x != hash(LACKING)) for x in hashes.values()]
    filled = np.any(numbered + [~column.where(_NOTHING) for column in columns], axis=0)
    alike = [x.where(headers[i].__eq__) for i, x in zip(places, columns, strict=True)]
    echoes = np.all(alike + [x == hash(headers[i]) for i, x in hashes.items()], axis=0)
    echoes &= any(cell_kind(header) == "text" for header in headers)  # arms may be 0 and 1
    end, repeat = np.flatnonzero(filled)[-1] + 1, Column([False, True], echoes.astype(np.int32))
    found = [  # a blank row counts among ticks, but not after the last that is filled
        (headers[i], column.at(row).replace(LACKING, ""), row, times)
        for i, column in zip(places, columns, strict=True)
        for row, times in _distinct([column, grid.marks, repeat], end).T
        if not echoes[row]
    ]
    arms, values, *rest = zip(*found, strict=True)
    roles = {"arm": Column.of(arms), "value": Column.of(values)}
    rows = Rows(grid, {"value": "an outcome"}, roles, notes, *np.array(rest))
    rows.drop_totals(rows.marks().where(bool))
    outcomes = rows.columns["value"]
    if failure is not None and {*arms} <= {*outcomes.cells}:
        raise ValueError(f"line {grid.line}: its cells are outcomes, so cannot name the arms")
    ticks = (outcomes.where(BLANKS.__contains__) | (numbers_in(outcomes, "outcome")[0] == 1)).all()
    ticks = ticks if failure is None else not failure.strip()
    if ticks and not (request.as_written or any(headers[i] for i in keys)):
        doubt = (
            "a blank is a failure, so any trials after this one are lost, in which all arms failed"
        )
        doubt += "; to count them, number the rows in a column 'id'"
        raise UnclearError(
            f"{grid.line_of(int(end) - 1)}: {doubt}", [request._replace(as_written=True)]
        )
    return rows


def _distinct(columns: list[Column], size: int) -> Ints:
    """Return where each distinct row first comes in a stretch of so many, and how often."""
    found = []
    for start in range(0, size, _ROWS_AT_ONCE):
        part = [Column(x.cells, x.places[:size][start : start + _ROWS_AT_ONCE]) for x in columns]
        _, first, times = np.unique(joint(*part), return_index=True, return_counts=True)
        found.append(np.array([start + first, times])[:, first.argsort()])
    return np.hstack(found)
