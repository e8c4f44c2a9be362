"""Flags and value syntaxes that both commands use."""

import argparse
import decimal
import functools
import re
import shlex
from typing import Any

from klucb._cli.header import Columns
from klucb._cli.output import note
from klucb._cli.sources import UnclearError
from klucb._cli.table import Table, read_table
from klucb.families import _BY_NAME, Family, _resolve

_FAMILIES = {name.lower(): kind for name, kind in _BY_NAME.items()}


def whole_number(text: str) -> int:
    """Parse a positive whole number, such as 20000 or 1e9, exactly."""
    try:
        number = decimal.Decimal(text)
        if 1 <= number < 1e30 and number == int(number):
            return int(number)
    except decimal.InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"must be a positive whole number, got {text!r}")


def parse_call(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name:key=number,key=number` into a folded name and its keywords."""
    name, _, rest = text.partition(":")
    keywords = {}
    for pair in filter(None, rest.split(",")):
        key, _, value = pair.partition("=")
        try:
            keywords[key.strip()] = float(value)
        except ValueError:
            raise ValueError(f"expected key=number after the colon, got {text!r}") from None
    return re.sub(r"[\s_-]", "", name.lower()), keywords


def _family(text: str) -> Family:
    try:
        name, keywords = parse_call(text)
        if name not in _FAMILIES:
            raise ValueError(f"must be one of {', '.join(_FAMILIES)}, got {text!r}")
        kind = _FAMILIES[name]
        if keywords.keys() != set(kind._parameters):
            needed = ",".join(f"{parameter}=X" for parameter in kind._parameters)
            raise ValueError(f"must be written {name}{needed and ':'}{needed}, got {text!r}")
        family: Family = kind(**keywords)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return family


def add_shared(parser: argparse.ArgumentParser) -> None:
    """Add the family, the output format and the flags for reading a table."""
    parser.add_argument(
        "--family",
        type=_family,
        default=_resolve(None),
        help="such as poisson, gamma:shape=2 or bounded:low=1,high=5 (default: bernoulli)",
    )
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    group = parser.add_argument_group("reading a table (the usual ones need no flag)")
    group.add_argument("--arm", metavar="COLUMN", help="the arms' labels")
    for holds, meaning in (
        ("successes", "each row's total reward"),
        ("rate", "or its mean reward, such as 0.04 or 4%%"),
        ("outcome", "or the reward of one trial, or of each of --trials"),
    ):
        kind = functools.partial(_pair, holds)
        group.add_argument(f"--{holds}", dest="value", type=kind, metavar="COLUMN", help=meaning)
    group.add_argument("--trials", metavar="COLUMN", help="each row's pulls")
    group.add_argument("--wide", action="store_true", help="each column is an arm's outcomes")
    group.add_argument("--transpose", action="store_true", help="each column is an arm's totals")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--encoding", help="default: Unicode or Windows-1252, whichever fits")


def _pair(holds: str, header: str) -> tuple[str, str]:
    return holds, header


def table_from(path: str, options: argparse.Namespace) -> Table:
    """Read a table as the flags direct, and say how. If flags are missing, give a command."""
    holds, value = options.value or ("successes", None)
    headers = options.arm, value, options.trials, getattr(options, "group", None)
    columns = Columns(*headers, holds, options.wide, options.transpose, options.sheet)
    try:
        table = read_table(path, columns, options.family, options.decimal, options.encoding)
    except UnclearError as error:
        if not error.flags:
            raise
        command = _command(options.arguments, error.flags)
        raise ValueError(f"{error}. If this is what you mean, run: {command}") from None
    for text in table.notes:
        note(text)
    return table


def _command(arguments: list[str], flags: tuple[str, ...]) -> str:
    """Return the user's command with more flags, which take the place of any like them."""
    added = list(flags[len(flags) // 2 * 2 :])
    for flag, header in zip(flags[::2], flags[1::2], strict=False):
        name = "".join(char if char.isprintable() else " " for char in header)
        added += [f"{flag}={name}"] if name.startswith("-") else [flag, name]
    return shlex.join(["klucb", *arguments, *added])
