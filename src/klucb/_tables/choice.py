"""Giving each role its column, or stopping with what may settle the matter."""

import reprlib
from typing import Any

from klucb._tables import words
from klucb._tables.field import Field
from klucb._tables.grid import Grid
from klucb._tables.guide import listed, unclear
from klucb._tables.header import meant
from klucb._tables.measures import Measures, Roles
from klucb._tables.request import MEASURES, Request
from klucb._tables.summaries import says_total
from klucb._tables.words import UNNAMED
from klucb.families import Family

_MOST_FIELDS = 60


class Choice:
    """Each role's field. `holds` is the role of the one that gives the rewards."""

    def __init__(self, fields: list[Field], roles: Roles) -> None:
        self.fields, self.roles = fields, roles
        self.holds = next(role for role in MEASURES if role in roles)
        self.log = self.holds == "outcome" and "trials" not in roles
        self.unused = [field for field in fields if field not in roles.values()]
        dates = [x for x in self.unused if x.kind == "date" or words.is_period(x.header)]
        dates = sorted((x for x in dates if not x.constant), key=lambda x: x.kind != "date")
        dates.sort(key=lambda field: not words.is_period(field.header))
        self.dates = roles.get("period") or next(iter(dates), None)

    def described(self) -> str:
        """Return a line that says how the table was read."""
        parts = [f"{x} from {self.roles[x].header!r}" for x in MEASURES if x in self.roles]
        first, last = [*parts, "a row for each trial"][:2]
        return f"read arms from {self.roles['arm'].header!r}, {first} and {last}"


def choose(grid: Grid, request: Request, family: Family) -> Choice:
    """Return the one reading that flags, headers and cells leave."""
    places = dict[str, int]()
    ranks = [min(words.rank(role, header) for role in words.ROLES) for header in grid.headers]
    best = sorted(range(len(ranks)), key=ranks.__getitem__)[:_MOST_FIELDS]
    for role, name in request.names().items():
        found = meant(grid.headers, name)
        if len(found) != 1:
            fault = f"{len(found) or 'no'} columns named {reprlib.repr(name)}, for --{role}"
            if found:
                fault += ", so name one by its place, " + listed(
                    (f"#{i + 1}" for i in found), " or "
                )
            raise unclear(grid, [Field(grid, i) for i in sorted(best)], [fault], [])
        if found[0] in places.values():
            raise ValueError(f"line {grid.line}: --{role} names a column already in use, {name!r}")
        places[role] = found[0]
    fields = {i: Field(grid, i) for i in sorted({*best, *places.values()})}
    # A column that starts with one value may go on with others.
    if alike := [i for i, x in fields.items() if len(x.sample.cells) == 1 and not grid.short]:
        likely = [i for i, x in fields.items() if x.variety < 0.5 and ranks[i] < UNNAMED]
        whole = zip(alike, grid.read(alike + likely), strict=False)
        fields |= {i: Field(grid, i, column) for i, column in whole}
    given = {role: fields[i] for role, i in places.items()}
    return _chosen(grid, [*fields.values()], given, request, family)


def _chosen(
    grid: Grid, fields: list[Field], given: Roles, request: Request, family: Family
) -> Choice:
    def arms_for(reading: Roles) -> tuple[list[Field], bool]:
        free = [x for x in fields if x not in (*given.values(), *reading.values())]
        return ([given["arm"]], True) if "arm" in given else _arms(free, "outcome" in reading)

    measures = Measures(grid, fields, given, next(iter(arms_for({})[0]), None), family)
    named = measures.named() or measures.lone_outcome(lambda reading: arms_for(reading)[0])
    readings = named or measures.confirmed()
    guesses = len(named) > 1 and min(map(len, (measures.successes, measures.trials))) > 1
    if not readings:
        readings, guesses = measures.guessed(), True
    elif guesses:  # both columns would be picked from several
        readings = []
    faults = _faults(named, measures)
    arms, sure = arms_for(readings[0] if readings and not guesses else {})
    if not sure:
        rivals = listed((arm.name for arm in arms), " and ")
        faults.append(f"{rivals} could each be the arm" if arms[1:] else "no header names the arm")
    if not faults and (words_in := named[0].get("outcome")) and _failures(words_in, request):
        faults.append(f"{words_in.header!r} holds words, so say which is a failure (--failure)")
    if not faults:
        others = {role: x for role, x in given.items() if role not in MEASURES}
        return Choice(fields, others | named[0] | {"arm": arms[0]})
    options = _turned(grid, fields, request)
    for reading in readings:
        arms, sure = arms_for(reading)
        # A role that is beyond doubt gets no flag, because a flag would silence later doubts.
        flags: dict[str, Any] = {role: x.name for role, x in reading.items() if named != [reading]}
        failures = _failures(reading["outcome"], request) if "outcome" in reading else []
        flags |= {"outcome": reading["outcome"].name} if failures else {}
        for arm in arms:
            if "arm" in given or not guesses or (arm.ranks["arm"] < UNNAMED and not arm.key):
                option = request._replace(**flags, arm=request.arm if sure else arm.name)
                options += [option._replace(failure=word) for word in failures] or [option]
    raise unclear(grid, fields, faults, options)


def _failures(outcome: Field, request: Request) -> list[str]:
    return outcome.failures if request.failure is None else []


def _arms(fields: list[Field], repeat: bool) -> tuple[list[Field], bool]:
    """Return the columns that may be the arms, likeliest first, and whether the first surely is."""

    def merit(field: Field) -> tuple[bool, bool, int]:
        rank = field.ranks["arm"]
        return field.constant and (rank > 0 or field.kind == "empty"), field.key, rank

    fields = [field for field in fields if field.variety < 1 or not repeat]
    labels = [x for x in fields if x.labels and not x.key]
    plain = [x for x in labels if x.kind == "text" or (x.binary and x.variety < 1)]
    able = sorted((x for x in fields if x in plain or x.ranks["arm"] < UNNAMED), key=merit)
    if not able:
        return [], False
    first = able[0]
    rivals = [field for field in able[1:] if merit(field) == merit(first)]
    crowded = repeat and first.variety > 0.5 and len(first.sample.cells) > 20  # it names visitors
    if first.ranks["arm"] == UNNAMED or first.key or first.dull or crowded:
        others = [x for x in labels if x not in (first, *rivals) and not x.constant]
        rivals += [x for x in others if x.kind == "text" or first.variety < 1]
    if first.ranks["arm"] == UNNAMED:  # a header names these, though they are keys or constant
        named = [x for x in able if x.ranks["arm"] < UNNAMED and x.variety < 1 and x not in rivals]
        rivals += [x for x in named if not x.constant or words.is_segment(first.header)]
    return [first, *rivals], not rivals


def _faults(named: list[Roles], measures: Measures) -> list[str]:
    """Say why flags and headers do not settle the columns of rewards."""
    if not named:
        rewards = measures.successes or measures.rates or measures.failures
        lacking = [] if rewards else ["the successes or an outcome"]
        lacking += [] if measures.trials else ["the trials"]
        return [f"no header names {', or '.join(lacking) or 'the successes'}"]
    faults = []
    for role in MEASURES:
        rivals = dict.fromkeys(reading[role] for reading in named if role in reading)
        if len(rivals) > 1:
            faults.append(f"{listed((x.name for x in rivals), ' and ')} could each be the {role}")
    if named[1:] and not faults:
        value = next(iter(named[0].values()))
        faults.append(f"{value.header!r} may be totals, or each trial's outcome")
    return faults


def _turned(grid: Grid, fields: list[Field], request: Request) -> list[Request]:
    """Return the requests for a column for each arm, if the cells suit that."""
    if request.names() or request.transpose:
        return []
    if all(field.binary or field.key for field in fields):
        return [request._replace(wide=True)]
    if not grid.short or [x.place for x in fields if x.kind == "text"] != [0]:
        return []
    across, down = (
        any(words.rank(role, cell) < UNNAMED for role in ("successes", "trials") for cell in cells)
        for cells in ([x for x in grid.headers[1:] if not says_total(x)], fields[0].sample.cells)
    )
    return [request._replace(transpose=True)] if down and not across else []
