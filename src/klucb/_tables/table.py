"""From a file's content to each arm's totals."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._experiment.totals import check_squares
from klucb._indices.totals import possible
from klucb._tables import doubts
from klucb._tables.cells import check_totals, totals_of
from klucb._tables.choice import Choice, choose
from klucb._tables.column import Column, Ints, joint
from klucb._tables.dates import moments_of
from klucb._tables.grid import LACKING, Grid
from klucb._tables.guide import listed
from klucb._tables.header import find_header
from klucb._tables.numbers import ABSENT
from klucb._tables.periods import Dated, by_period
from klucb._tables.request import MEASURES, ROLES, Request, UnclearError
from klucb._tables.rows import Rows, by_column, by_row, segment
from klucb._tables.series import take_apart
from klucb._tables.sources import as_text, written
from klucb._tables.summaries import find_summaries
from klucb.families import Family


class Table(NamedTuple):
    """One entry for each arm of each group, in order of first appearance."""

    group_names: list[str]
    groups: Ints
    arms: list[str]
    sums: Floats
    counts: Floats
    squares: Floats  # NaN unless the rows are outcomes, or a column gives them
    notes: list[str]  # what the user should know of how it was read
    foreign: str | None  # why the outcomes cannot be the family's
    dated: Dated | None = None


class Reader:
    """Reads one sheet in any number of ways, keeping the columns that it has seen."""

    def __init__(self, content: bytes, request: Request, family: Family) -> None:
        self._family, self._notes, self._grid = family, list[str](), functools.cache(Grid)
        self._source = as_text(content, request, self._notes)

    def read(self, request: Request) -> Table:
        """Return the table. An error names the line and the cause."""
        try:
            return self._read(request, (), request.exclude)
        except ValueError as error:
            if request.exclude and not isinstance(error, UnclearError):
                return self._read(request, request.exclude, ())
            error.args = ("; ".join([str(error), *self._notes]),)  # the encoding may be the cause
            raise

    def _read(self, request: Request, early: Iterable[str], late: Iterable[str]) -> Table:
        """Rows that are excluded `late` count towards a row of totals, but must be readable."""
        (text, typed, merged), notes, names = self._source, list(self._notes), request.names()
        if request.transpose:
            grid = self._grid(text, typed, *find_header(text, {}))
            grid.check_headed()
            lines = [row for chunk in grid.chunks() for row in chunk if any(row)]
            text = written(zip(["arm", *grid.headers[1:]], *lines, strict=True))
        grid = self._grid(text, typed, *find_header(text, names))
        if request.wide:
            grid.check_headed()
            rows = by_column(grid, request, notes)
            _check_excluded(request, rows.columns["arm"].cells, rows.columns["arm"].cells)
            rows.exclude(early)
            self._count(rows, None, request)
            rows.exclude(late)
            return _added(rows, "outcome", self._family)
        choice = choose(grid, request, self._family)
        if not choice.roles.keys() <= names.keys() or any(x[:1] == "#" for x in names.values()):
            notes.append(choice.described())
        for field in (choice.roles[x] for x in (*MEASURES, "squares") if x in choice.roles):
            if field.place in merged or (merged and request.transpose):
                fault = "has numbers in merged cells, which may count once or in each row"
                raise ValueError(f"line {grid.line}: {field.header} {fault}; unmerge them")
        rows = by_row(grid, _places(grid, choice, request), choice.holds, notes)
        rows.exclude(early)
        self._count(rows, choice, request)
        table = _added(rows, choice.holds, self._family)
        suspects = table.arms, table.groups, np.array([table.sums, table.counts])
        if late:
            rows.exclude(late)
            table = _added(rows, choice.holds, self._family)
        self._doubt(rows, choice, request, suspects)
        if not (fits := possible(table.sums, table.counts, self._family)).all():
            check_totals(rows, ~fits[_entries(rows)[2]], choice.holds, self._family)
        if rows.squares is not None:
            try:
                check_squares(table.sums, table.counts, table.squares, self._family)
            except ValueError as fault:
                raise ValueError(
                    f"{request.squares!r} does not fit an arm's totals: {fault}"
                ) from None
        if request.period is None and not request.dates:  # they only said which visit was first
            rows.columns.pop("period", None)
        if rows.columns.keys() & {"period", "shares"}:
            table = table._replace(dated=_dated(rows, choice, request, self._family))
        notes += (note for x in rows.labels() for note in doubts.of_labels(x.cells))
        return table

    def _count(self, rows: Rows, choice: Choice | None, request: Request) -> None:
        """Keep the rows that count, and give them their totals."""
        for role, column in rows.columns.items():
            if LACKING in column.cells and role in (*ROLES, "value") and role != "period":
                fault = f"the row ends before {rows.headers[role]!r}, or a quote is left open"
                raise rows.refusal(column.where(LACKING.__eq__), fault)
        rows.totals = totals_of(rows, choice.holds if choice else "outcome", request, self._family)
        if request.cumulative:
            if not choice or choice.log:
                raise ValueError("--cumulative is for totals, but each row is one trial")
            take_apart(rows, choice, self._family)
        if choice and not choice.log:
            rows.drop_totals(find_summaries(*rows.labels(), rows.marks(), rows.totals.T))
        for role in rows.columns.keys() & {"arm", "group", "visitor"}:
            nameless = {"", *(ABSENT if role == "visitor" else ())}
            if not nameless.isdisjoint((column := rows.columns[role]).cells):
                fault = f"{rows.headers[role]} is empty; if it means the one above, fill that down"
                raise rows.refusal(column.where(nameless.__contains__), fault)
        if "visitor" in rows.columns:
            _keep_first_visits(rows)

    def _doubt(
        self, rows: Rows, choice: Choice, request: Request, arms: tuple[list[str], Ints, Floats]
    ) -> None:
        """Stop at the first doubt that no flag has settled."""
        for doubt, answers in doubts.of_values(choice, rows, request):
            raise UnclearError(doubt, answers)
        if request.as_written:
            return
        found: Iterable[doubts.Doubt] = doubts.of_log(choice, rows, request)
        if not choice.log:
            found = itertools.chain(
                doubts.of_totals(choice, rows, request, self._family),
                doubts.of_arms(*arms, "rate" in choice.roles, request),
            )
        for doubt, answers in itertools.chain(doubts.of_remarks(rows, request), found):
            raise UnclearError(doubt, [*answers, request._replace(as_written=True)])


def _places(grid: Grid, choice: Choice, request: Request) -> dict[str, int]:
    """Read the columns that have a role, in one pass, and return their places."""
    places = {"value" if x == choice.holds else x: y.place for x, y in choice.roles.items()}
    if choice.dates and (request.dates or request.visitor is not None):
        places["period"] = choice.dates.place
    if "period" in places and choice.log and request.visitor is None:
        grid.by_day.add(places["period"])
    visitors = None if request.as_written else doubts.visitors_of(choice)
    arms, *_ = grid.read([places["arm"], *places.values()], [visitors.place] if visitors else [])
    others = [
        x for x in choice.fields if x is not choice.roles["arm"] and (x.labels or not x.measure)
    ]
    known = [*arms.cells] if request.exclude else []
    for label in set(request.exclude).difference(known):
        columns = zip(others, grid.read([field.place for field in others]), strict=True)
        if len(homes := [field for field, column in columns if label in column.cells]) == 1:
            places[segment(label)] = homes[0].place
            known.append(label)
    _check_excluded(request, known, arms.cells)
    return places


def _check_excluded(request: Request, known: list[str], arms: list[str]) -> None:
    if unknown := sorted(set(request.exclude).difference(known)):
        wanted = f"some of {listed(arms)}, or a label in one other column"
        raise ValueError(f"--exclude must name {wanted}, got {listed(unknown)}")


def _keep_first_visits(rows: Rows) -> None:
    """Keep each visitor's earliest row in a group, with their highest outcome."""
    keys, (sums, counts) = joint(rows.labels()[1], rows.columns["visitor"]), rows.totals
    order, first, dates = np.arange(keys.size), "first row", rows.columns.get("period")
    if dates and (moments := moments_of(dates.cells)) is not None:
        order = np.argsort(moments[dates.places], kind="stable")
        first = f"earliest {rows.headers['period']!r}"
    distinct, firsts = np.unique(keys[order], return_index=True)
    firsts, highest = order[firsts], np.full(keys.size, -np.inf)
    np.maximum.at(highest, firsts[np.searchsorted(distinct, keys)][counts > 0], sums[counts > 0])
    rows.totals = np.array([np.nan_to_num(highest, neginf=0), np.isfinite(highest)])
    rows.notes.append(f"counted {firsts.size} visitors in {keys.size} rows, each by their {first}")
    rows.keep(np.sort(firsts))


def _entries(rows: Rows) -> tuple[list[str], Ints, Ints]:
    """Return the arms of all groups, each one's group, and each row's place among them."""
    (arms, entries), (names, places) = rows.labels()
    groups = np.zeros(len(arms), np.int64)
    if len(names) > 1:
        keys, entries = Column.of((places.astype(np.int64) * len(arms) + entries).tolist())
        groups, places = np.divmod(keys, len(arms))
        arms = list(map(arms.__getitem__, places.tolist()))
    return arms, groups, entries  # type: ignore[return-value]


def _squares(rows: Rows, holds: str) -> Floats:
    """Return a column's, or NaN. All the trials of a row of outcomes had the same reward."""
    sums, counts = rows.totals
    if holds != "outcome":
        return rows.squares if rows.squares is not None else np.broadcast_to(np.nan, sums.shape)
    with np.errstate(over="ignore"):
        return np.asarray(sums * (sums / np.where(counts > 0, counts, 1)))


def _added(rows: Rows, holds: str, family: Family) -> Table:
    arms, groups, entries = _entries(rows)
    sums, counts = (np.bincount(entries, column).astype(float) for column in rows.totals)
    squares, foreign = np.broadcast_to(np.nan, sums.shape), None
    if holds == "outcome" or rows.squares is not None:
        squares = np.bincount(entries, _squares(rows, holds)).astype(float)
    if holds == "outcome":
        foreign = doubts.of_family(rows.totals, entries, sums, counts, family)
    return Table(rows.labels()[1].cells, groups, arms, sums, counts, squares, rows.notes, foreign)


def _dated(rows: Rows, choice: Choice, request: Request, family: Family) -> Dated:
    _, groups, entries = _entries(rows)
    totals = np.array([*rows.totals, _squares(rows, choice.holds)])
    try:
        return by_period(rows, entries, groups, totals, choice.log, family)
    except ValueError as fault:
        if request.period is not None or "shares" in rows.columns:
            raise
        doubt = f"a verdict uses the dates, unless you pool them, but {fault}"
        raise UnclearError(doubt, [request._replace(dates=False)]) from None
