"""Rank the arms of a table of counts by their KL-UCB index."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from klucb._cli import judging
from klucb._cli.options import add_shared, whole_number
from klucb._cli.output import blank_figure, note, print_columns
from klucb._cli.reading import add_reading, from_table
from klucb._cli.shares import names_column
from klucb._core.ufuncs import klucb_level, lower_bound
from klucb._experiment.report import CLAIMS, DIFFERENCES, LIFTS
from klucb._indices import index
from klucb._indices.totals import means_of
from klucb._tables.table import Table


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument("file", metavar="FILE", help="a table of results; - is standard input")
    parser.add_argument("--group", metavar="COLUMN", help="each of its values is its own bandit")
    parser.add_argument("--alpha", type=float, default=0.0, help="0 is KL-UCB, 1 is KL-UCB+")
    parser.add_argument("--c", type=float, default=0.0, help="the weight of log log t")
    parser.add_argument("--top", type=whole_number, metavar="N", help="keep each group's N best")
    parser.add_argument(
        "--delta",
        type=float,
        help="give intervals that survive peeking, and the best arm, with this chance of error",
    )
    parser.add_argument(
        "--shares",
        help="the chances by which arms were drawn, for a sooner verdict that survives drift: "
        "equal, such as a=90,b=10, or a column of each row's",
    )
    parser.add_argument("--minimize", action="store_true", help="lower rewards are better")
    parser.add_argument("--control", metavar="LABEL", help="the baseline (default: the first arm)")
    parser.add_argument(
        "--margin", type=float, metavar="X", help="name the arms proved within X of the control"
    )
    parser.add_argument(
        "--period",
        metavar="COLUMN",
        help="the rows' periods (default for a verdict: any column of dates; '' for none)",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the differences, period by period")
    add_shared(parser)
    add_reading(parser)


def run(options: argparse.Namespace) -> None:
    """Print the arms, best first."""
    if options.plot is not None and options.group is not None:
        raise ValueError(f"--plot draws one test, so takes no --group, got {options.group!r}")
    figure = None if options.plot is None else blank_figure(options.plot)
    table, columns, found = from_table(
        options.file,
        options,
        partial(_ranked, options),
        period=options.period or None,
        shares=options.shares if names_column(options.shares) else None,
        dates=options.period is None and _asks_for_verdict(options),
    )
    if found and options.control is None and (remark := judging.mixed_baselines(table, found)):
        note(remark)
    told = options.format == "table" and options.group is None
    if told:  # the sentences say these
        columns = {name: x for name, x in columns.items() if name not in ("control", *CLAIMS)}
    print_columns(columns, options.format)
    if found and told:
        print(*judging.sentences(table, found), sep="\n")
    elif found and found.withheld:
        note(f"No verdict: {found.withheld}.")
    elif table.foreign and not options.shares:
        note(table.foreign)
    if found and figure:
        judging.draw(table, found, bool(options.shares), figure.subplots())
        figure.savefig(options.plot, dpi=150)


def _asks_for_verdict(options: argparse.Namespace) -> bool:
    asked = options.delta, options.control, options.margin, options.plot
    return bool(options.shares or options.period) or any(x is not None for x in asked)


def _ranked(
    options: argparse.Namespace, table: Table
) -> tuple[Table, dict[str, Any], judging.Judged | None]:
    """Return the table, its columns, and the findings if a flag asks for a verdict."""
    if options.plot is not None and not (table.dated and table.dated.header and table.arms[1:]):
        raise ValueError(f"--plot {options.plot} needs two arms or more, and a column for --period")
    groups, sums, counts, family = table.groups, table.sums, table.counts, options.family
    t = np.bincount(groups, counts)[groups] + 1
    indices = index(
        sums[:, np.newaxis],
        counts[:, np.newaxis],
        t,
        alpha=options.alpha,
        c=options.c,
        family=family,
    )[:, 0]
    means, sizes = means_of(sums, counts, family), np.bincount(groups)
    values: dict[str, Any] = {"arm": np.array(table.arms, object), "count": counts, "mean": means}
    level = klucb_level(counts, t, options.alpha, options.c)
    values["lower"] = lower = lower_bound(means, level, family=family)
    found = judging.judged(table, options) if _asks_for_verdict(options) else None
    if found is None:
        values["index"] = indices
    else:
        arrays: dict[str, Any] = found.findings.estimates | found.findings.marks
        arrays |= {"index": indices, "control": found.question.controls == np.arange(groups.size)}
        names = "lower", "upper", "index", "best", *DIFFERENCES, *LIFTS, "control", *CLAIMS
        values |= {name: arrays[name] for name in names}
    if options.group is not None:
        values = {"group": np.array(table.group_names, object)[groups]} | values

    order = np.lexsort(
        (np.where(counts > 0, lower, -np.inf) if options.minimize else -indices, groups)
    )
    if options.top:
        places = np.arange(order.size) - (np.cumsum(sizes) - sizes)[groups[order]]
        order = order[places < min(options.top, order.size)]
    return table, {name: column[order] for name, column in values.items()}, found
