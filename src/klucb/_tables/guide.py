"""Showing a table's columns to the user, who knows what they are."""

from collections.abc import Iterable

from klucb._arguments.errors import shown
from klucb._tables import words
from klucb._tables.field import Field
from klucb._tables.grid import Grid
from klucb._tables.request import Request, UnclearError
from klucb._tables.words import UNNAMED

_SHAPES = """Give --arm COLUMN, and the flags for your table's shape:
  a row for each arm     --successes C --trials C, or --rate C --trials C, or --failures C with
                         --successes C or --trials C, or --successes C --rate C
  a row for each trial   --outcome C, and --failure WORD if outcomes are words
  counts of outcomes     --outcome C --trials C
  a column for each arm  --wide for outcomes, or --transpose for totals, and no --arm
Amounts such as revenue also need --family. If several arms stand side by side, each with columns of
its own, reshape the table to give each arm its own rows."""


def listed(labels: Iterable[str], separator: str = ", ") -> str:
    """Return headers or labels as a message shows them."""
    text = separator.join(repr(label[:100]) for label in labels)
    return text if len(text) < 600 else f"{text[:600]} ..."


def _could_be(field: Field) -> str:
    """Return the flags that could name a column."""
    if (field.numbering and not words.is_person(field.header)) or field.kind == "empty":
        return "nothing"
    numbers = field.measure and not field.binary
    suits = {
        "--arm": field.labels or field.whole or field.ranks["arm"] < UNNAMED,
        "--visitor": words.is_visitor(field.header) or (field.key and words.is_id(field.header)),
        "--period": field.kind == "date" or words.is_period(field.header),
        "--outcome": field.measure or (field.kind in ("text", "date") and field.variety < 1),
        "--successes": numbers and field.kind != "percent",
        "--failures --trials": numbers and field.count,
        "--rate": numbers and not field.count,
    }
    return " ".join(flag for flag, fits in suits.items() if fits) or "nothing"


def unclear(
    grid: Grid, fields: list[Field], faults: list[str], options: list[Request]
) -> UnclearError:
    """Return the error, with each column, a few of its values and the roles that it could fill."""
    rows = [("column", "could be", "first values")]
    rows += [(shown(x.name), _could_be(x), shown(x.sample.cells[:4]).strip("[]")) for x in fields]
    widths = [max(len(row[i]) for row in rows) for i in (0, 1)]
    lines = [f"  {name:{widths[0]}}  {roles:{widths[1]}}  {cells}" for name, roles, cells in rows]
    lines += [f"  and {more} more"] if (more := len(grid.headers) - len(fields)) else []
    title = "The columns, between spaces, are:" if grid.delimiter == " " else "The columns are:"
    guide = "\n".join([title, *lines, _SHAPES])
    return UnclearError(f"line {grid.line}: {'; '.join(faults)}", options, guide)
