"""Reading each arm's successes and trials, from a table as people hold one."""

import unicodedata
from collections import Counter
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import shown
from klucb._cli import words
from klucb._cli.cells import Cells, totals_of
from klucb._cli.choosing import Chooser
from klucb._cli.column import Column
from klucb._cli.grid import Grid
from klucb._cli.header import Columns
from klucb._cli.reading import Reading
from klucb._cli.sources import as_text, read_file
from klucb._cli.summaries import find_summaries, is_total, says_total
from klucb.families import Family


class Table(NamedTuple):
    """One entry for each arm of each group, in order of first appearance."""

    group_names: list[str]
    groups: NDArray[np.intp]
    arms: list[str]
    sums: Floats
    counts: Floats
    notes: list[str]  # what the user should know of how it was read


def read_table(
    path: str, columns: Columns, family: Family, decimal: str | None, encoding: str | None
) -> Table:
    """Read a file, or standard input for `-`. Errors name the file, the line and the cause."""
    try:
        return parse_table(read_file(path), columns, family, decimal, encoding)
    except ValueError as error:
        turned = ", with columns as lines" if columns.transpose else ""
        error.args = (f"{'standard input' if path == '-' else path}{turned}: {error}",)
        raise
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None


def parse_table(
    content: bytes, columns: Columns, family: Family, decimal: str | None, encoding: str | None
) -> Table:
    """Parse a file's bytes."""
    content, typed = as_text(content, encoding, columns.sheet)
    grid = (
        Grid(content, Columns()).transposed(columns)
        if columns.transpose
        else Grid(content, columns)
    )
    decimal = decimal or ("." if typed else None)
    if columns.wide:
        notes: list[str] = []
        return _gathered(_by_column(grid, columns, notes), family, decimal, notes)
    chooser = Chooser(grid, columns)
    reading = chooser.choose()
    places = {reading.arm, reading.value, reading.trials} - {None, *chooser.given.values()}
    notes = [reading.described(grid.headers)] if places or reading.holds != columns.reading else []
    cells = _by_row(grid, reading, notes)
    table = _gathered(cells, family, decimal, notes + chooser.notes)
    if reading.trials is not None and len(table.arms) < cells.times.sum():
        table.notes.extend(_added_across(grid, reading, set(table.arms)))
    return table


def _by_row(grid: Grid, reading: Reading, notes: list[str]) -> Cells:
    roles = {"arm": reading.arm, "successes": reading.value}
    roles |= {
        r: i for r, i in (("trials", reading.trials), ("group", reading.group)) if i is not None
    }
    if reading.trials is not None and 0 not in roles.values():
        roles["first"] = 0  # where a report may say that a row is a total
    places = list(roles.values())
    if reading.trials is None:  # a log has few distinct rows
        tally = grid.tally(places)
        found = [Column.of(map(itemgetter(i), tally)) for i in range(len(places))]
        times = np.fromiter(tally.values(), float, len(tally))
    else:
        found = grid.columns(places)
        times = np.ones(found[0].places.size)
    columns = {role: column.mapped(str.strip) for role, column in zip(roles, found, strict=True)}
    # Drop blank rows, and repeats of the header.
    header = words.fold(grid.headers[reading.value])
    kept = np.any([columns[role].where(bool) for role in roles if role != "first"], axis=0)
    kept &= columns["successes"].where(lambda x: x.isdigit() or not x or words.fold(x) != header)

    def find(row: int) -> tuple[int, list[str]]:
        return grid.find({i: columns[role].at(row) for role, i in roles.items()})

    if reading.holds == "outcome":  # a total of outcomes is no outcome, so it cannot be read
        odd = np.flatnonzero(kept & columns["arm"].where(lambda arm: not arm or says_total([arm])))
        if times[odd].sum() == 1 and says_total((last := find(odd[0]))[1]):
            kept[odd] = False
            notes.append(f"left out rows of totals: 1, from line {last[0]}")
    if not kept.any():
        raise ValueError(f"line {grid.line}: there are no rows under the header")
    columns = {role: column.only(kept) for role, column in columns.items()}
    return Cells(
        reading.holds,
        columns,
        {role: grid.headers[i] for role, i in roles.items()},
        times[kept],
        lambda row: find(row)[0],
        grid.delimiter,
    )


def _by_column(grid: Grid, columns: Columns, notes: list[str]) -> Cells:
    if any(columns[:4]):
        raise ValueError("--wide reads every column as an arm, and takes no flag that names one")
    places = [
        i
        for i, header in enumerate(grid.headers)
        if not words.is_key(header) or (grid.kinds[i] in words.BINARY and header)
    ]
    if len(places) < len(grid.headers):
        notes.append(
            f"left out the columns {[h for i, h in enumerate(grid.headers) if i not in places]}"
        )
    tallies: dict[int, Counter[str]] = {i: Counter() for i in places}
    for chunk in grid.chunks(max(places, default=0) + 1):
        for i, tally in tallies.items():
            tally.update(map(itemgetter(i), chunk))
    found = [(i, cell.strip(), n) for i, tally in tallies.items() for cell, n in tally.items()]
    found = [(i, cell, n) for i, cell, n in found if cell not in ("", grid.headers[i])]
    if not found:
        raise ValueError(f"line {grid.line}: no column has outcomes")
    return Cells(
        "outcome",
        {
            "arm": Column.of(grid.headers[i] for i, _, _ in found),
            "successes": Column.of(cell for _, cell, _ in found),
        },
        {"arm": "a header", "successes": "an outcome"},
        np.array([n for _, _, n in found], float),
        lambda row: grid.find(dict([found[row][:2]]))[0],
        grid.delimiter,
    )


def _gathered(cells: Cells, family: Family, decimal: str | None, notes: list[str]) -> Table:
    """Add up each arm's rows."""
    sums, counts = totals_of(cells, family, decimal, notes)
    kept = np.ones(sums.size, bool)
    if "trials" in cells.columns:
        kept = ~find_summaries(cells.columns, sums, counts)
    if not kept.any():
        raise ValueError(f"line {cells.line_of(0)}: there are only rows of totals")
    if not kept.all():
        notes.append(
            f"left out rows of totals: {cells.times[~kept].sum():.0f}, "
            f"from line {cells.line_of(int(kept.argmin()))}"
        )
    labels = []
    for role in ("arm", "group"):
        column = cells.columns.get(role) or Column.constant("-", sums.size)
        labels.append(column.only(kept))
        if "" in labels[-1].cells:
            row = int((kept & ~column.where(bool)).argmax())
            raise ValueError(f"line {cells.line_of(row)}: {cells.headers[role]} is empty")
        notes += _alike(labels[-1].cells)
    (arms, rows), (names, places) = labels
    for arm in filter(is_total, arms):
        notes.append(f"{arm!r} is less than the others' sum, and was kept as an arm")
    groups = np.zeros(len(arms), np.intp)
    if len(names) > 1:
        keys, rows = Column.of((places.astype(np.intp) * len(arms) + rows).tolist())
        groups, places = np.divmod(keys, len(arms))
        arms = list(map(arms.__getitem__, places.tolist()))
    totals = [np.bincount(rows, column[kept]).astype(np.float64) for column in (sums, counts)]
    return Table(names, groups, arms, totals[0], totals[1], notes)


def _alike(labels: list[str]) -> list[str]:
    """Return a note on labels that differ only in their style."""
    text = "\0".join(labels) + "\0"
    plain = unicodedata.normalize("NFKC", text).casefold().replace(".\0", "\0")
    if plain == text or len(folded := Counter(styles := plain.split("\0"))) == len(styles):
        return []
    twins = [label for label, style in zip(labels, styles, strict=False) if folded[style] > 1]
    return [f"{shown(twins)} differ only in case or style, and were kept apart"]


def _added_across(grid: Grid, reading: Reading, arms: set[str]) -> list[str]:
    """Return a note on the columns of text that tell apart rows which were added up."""
    others = [
        i
        for i, header in enumerate(grid.headers)
        if grid.kinds[i] == "text" and i not in reading[1:] and not words.is_key(header)
    ]
    if not others:
        return []
    group = reading.arm if reading.group is None else reading.group
    seen: dict[int, set[tuple[str, ...]]] = {i: set() for i in others}
    for chunk in grid.chunks(0):
        rows = [
            row
            for row in chunk
            if len(row) > max(reading.arm, group) and row[reading.arm].strip() in arms
        ]
        for i, found in seen.items():
            found.update((row[reading.arm], row[group], row[i]) for row in rows if i < len(row))
    mixed = [
        grid.headers[i] for i, found in seen.items() if len({key[:2] for key in found}) < len(found)
    ]
    return [
        f"rows were added up across {header!r}; to keep them apart, name it with --group"
        for header in mixed
    ]
