"""The flags for reading a table, and the commands to offer when they are not enough."""

import argparse
import contextlib
import itertools
import shlex
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from klucb._cli.output import note
from klucb._experiment.totals import takes_squares
from klucb._tables.request import MEASURES, Request, UnclearError
from klucb._tables.sources import read_all
from klucb._tables.table import Reader, Table
from klucb.families import Family

T = TypeVar("T")
_MOST_OFFERS, _MOST_TRIES = 5, 30
_APART = [  # flags that contradict each other
    *(("outcome", role) for role in ("successes", "rate", "failures", "squares")),
    *(("visitor", role) for role in ("trials", "rate", "failures", "squares", "cumulative")),
    ("rate", "failures"),
    ("cumulative", "as_written"),
]


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    group = parser.add_argument_group("reading a table (the usual ones need no flag)")
    group.add_argument("--arm", metavar="COLUMN", help="the arms' labels")
    for role, meaning in (
        ("successes", "each row's total reward"),
        ("rate", "its mean reward, such as 0.04 or 4%%"),
        ("failures", "its trials that failed"),
        ("trials", "its pulls. Any two of these four will do, but a rate with failures"),
        ("squares", "its total of squared rewards, for a sooner verdict on amounts"),
        ("outcome", "the reward of one trial, or of each of --trials"),
    ):
        group.add_argument(f"--{role}", metavar="COLUMN", help=meaning)
    group.add_argument(
        "--failure", metavar="TEXT", help="of outcomes in words, the one that is 0; may be ''"
    )
    group.add_argument(
        "--visitor",
        metavar="COLUMN",
        help="count each visitor of a log once, in their first arm, with their highest outcome",
    )
    group.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="LABEL",
        help="leave out this arm, or the rows with this label in another column; may be repeated",
    )
    group.add_argument("--cumulative", action="store_true", help="each row is the totals so far")
    group.add_argument(
        "--as-written",
        action="store_true",
        help="the rows are independent, and are to be added up as they stand",
    )
    group.add_argument("--wide", action="store_true", help="each column is an arm's outcomes")
    group.add_argument("--transpose", action="store_true", help="each column is an arm's totals")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--encoding", help="default: Unicode or Windows-1252, whichever fits")


def _check(request: Request, family: Family) -> None:
    """Refuse flags that cannot go together."""
    given = {x for x in Request._fields if getattr(request, x) not in (None, False)}
    measures = [f"--{role}" for role in MEASURES if role in given]
    for pair in (pair for pair in _APART if given.issuperset(pair)):
        raise ValueError("--{} takes no --{}".format(*pair).replace("_", "-"))
    if len(measures) > 2:
        raise ValueError(f"give only two of {', '.join(measures)}")
    if request.failure is not None and not given & {"outcome", "wide"}:
        raise ValueError(f"--failure {request.failure!r} needs --outcome or --wide")
    if request.wide and request.names():
        raise ValueError("--wide reads every column as an arm, and takes no flag that names one")
    if "failures" in given and family.range != (0, 1):
        raise ValueError(f"--failures is for outcomes of 0 and 1, got the family {family!r}")
    if "squares" in given and not takes_squares(family):
        raise ValueError(f"--squares needs a bernoulli or bounded --family, got {family!r}")


def from_table(path: str, options: argparse.Namespace, use: Callable[[Table], T], **more: Any) -> T:
    """Read a table as the flags and `more` direct, say how, and return what `use` makes of it."""
    flags: dict[str, Any] = vars(options) | more
    flags["exclude"] = tuple(map(str.strip, options.exclude))
    request = Request(**{field: flags[field] for field in Request._fields if field in flags})
    _check(request, options.family)
    try:
        table = _read(path, request, options, use)
    except (ValueError, OSError) as error:
        source = "standard input" if path == "-" else path
        turned = ", with columns as lines" if request.transpose else ""
        raise ValueError(f"{source}{turned}: {getattr(error, 'strerror', error)}") from None
    for text in table.notes:
        note(text)
    return use(table)


def _read(
    path: str, asked: Request, options: argparse.Namespace, use: Callable[[Table], object]
) -> Table:
    """Return the table. If it is unclear, raise the commands that run, or why the first fails."""
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        contents = [read_all(file)]
    readers: dict[str | None, Reader] = {}

    def read(request: Request) -> Table:
        if request.sheet not in readers:
            readers[request.sheet] = Reader(contents[0], request, options.family)
            if not request.sheet:  # only another sheet needs them again
                contents.clear()
        return readers[request.sheet].read(request)

    try:
        return read(asked)
    except UnclearError as error:
        doubt, guide, waiting = str(error), error.guide, [(x, "") for x in error.options]
    commands, faults = list[str](), []
    for request, caveat in itertools.islice(waiting, _MOST_TRIES):
        flags = _flags(asked, request)
        try:
            _check(request, options.family)
            if request.group is not None and ("group" not in options or options.plot):
                continue  # this command judges one test
            use(table := read(request))
        except UnclearError as further:
            # A command that waves this second doubt aside must say so.
            for answer in further.options[:_MOST_OFFERS]:
                waiting.append((answer, f", though {further}" if answer.as_written else ""))
        except ValueError as fault:
            faults.append(f"With {shlex.join(flags)}: {fault}")
        else:
            words, end = options.arguments, [*options.arguments, "--"].index("--")
            command = shlex.join(["klucb", *words[:end], *flags, *words[end:]])
            commands.append(f"{command}  # {_outline(table, options.family)}{caveat}")
            if len(commands) == _MOST_OFFERS:
                break
    if commands:
        doubt += ". Run one of these if it is what you mean:"
    faults = [] if commands and guide else faults[:1]  # a guess that fails is only noise
    raise ValueError("\n".join(filter(None, [doubt, *commands, *faults, guide])))


def _flags(asked: Request, request: Request) -> list[str]:
    """Return the flags that turn one request into another."""
    flags = []
    for field, before, value in zip(Request._fields, asked, request, strict=True):
        flag = f"--{field.replace('_', '-')}"
        if field == "dates" and value != before:
            flags += ["--period", ""]
        elif value is True and not before:
            flags.append(flag)
        elif value != before:
            for text in (
                request.exclude[len(asked.exclude) :] if field == "exclude" else [str(value)]
            ):
                flags += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return flags


def _outline(table: Table, family: Family) -> str:
    arms, trials = len(set(table.arms)), table.counts.sum()
    mean = table.sums.sum() / trials if trials else 0
    level = f"{100 * mean:.3g}% of" if family.range == (0, 1) else f"a mean of {mean:.3g} over"
    groups = f" in {len(table.group_names)} groups" if table.group_names[1:] else ""
    return f"{arms} arm{'' if arms == 1 else 's'}{groups}, {level} {trials:.15g}"
