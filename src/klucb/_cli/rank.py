"""Rank the arms of a table of counts by their KL-UCB index."""

import argparse
from typing import Any

import numpy as np

from klucb._cli.options import add_shared, table_from, whole_number
from klucb._cli.output import print_columns
from klucb._core.ufuncs import klucb_level, lower_bound
from klucb._experiment.confidence import clear_winners, intervals, verdict
from klucb._indices import index
from klucb._indices.totals import means_of


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument("file", metavar="FILE", help="a row for each arm; - is standard input")
    parser.add_argument("--group", metavar="COLUMN", help="each of its values is its own bandit")
    parser.add_argument("--alpha", type=float, default=0.0, help="0 is KL-UCB, 1 is KL-UCB+")
    parser.add_argument("--c", type=float, default=0.0, help="the weight of log log t")
    parser.add_argument("--top", type=whole_number, metavar="N", help="keep each group's N best")
    parser.add_argument(
        "--delta",
        type=float,
        help="give intervals that survive peeking, and the best arm, with this chance of error",
    )
    add_shared(parser)


def run(options: argparse.Namespace) -> None:
    """Print the arms, best first."""
    table, family = table_from(options.file, options), options.family
    groups, sums, counts = table.groups, table.sums, table.counts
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
    if options.delta is None:
        level = klucb_level(counts, t, options.alpha, options.c)
        values |= {"lower": lower_bound(means, level, family=family), "index": indices}
    else:
        lower, upper = intervals(sums, counts, sizes[groups], options.delta, family)
        best = clear_winners(lower, upper, groups)
        values |= {"lower": lower, "upper": upper, "index": indices, "best": best}
    if options.group is not None:
        values = {"group": np.array(table.group_names, object)[groups]} | values

    order = np.lexsort((-indices, groups))
    if options.top:
        places = np.arange(order.size) - (np.cumsum(sizes) - sizes)[groups[order]]
        order = order[places < min(options.top, order.size)]
    print_columns({name: column[order].tolist() for name, column in values.items()}, options.format)
    if options.delta is not None and options.format == "table" and options.group is None:
        print(verdict(table.arms[best.argmax()] if best.any() else None, options.delta))
