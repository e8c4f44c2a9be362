"""Say how many visitors a split test will take."""

import argparse

import numpy as np

import klucb
from klucb._cli.options import add_shared
from klucb._cli.output import print_columns
from klucb._cli.shares import parse_shares
from klucb._experiment.report import confidence


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument(
        "--means",
        type=float,
        nargs="+",
        required=True,
        help="the mean that you suppose for each arm",
    )
    parser.add_argument("--shares", default="equal", help="equal, or in order, such as 90,10")
    parser.add_argument("--delta", type=float, default=0.05, help="the chance of a wrong verdict")
    parser.add_argument(
        "--deviations",
        type=float,
        nargs="+",
        help="one reward's standard deviation, for all arms or each (default: the largest)",
    )
    parser.add_argument("--minimize", action="store_true", help="lower rewards are better")
    add_shared(parser)


def run(options: argparse.Namespace) -> None:
    """Print each arm's visitors, and their total."""
    arms, given = tuple(map(str, range(len(options.means)))), options.deviations
    shares = parse_shares(options.shares, arms)
    total = klucb.plan(
        options.means,
        shares=shares,
        delta=options.delta,
        deviations=given[0] if given and len(given) == 1 else given,
        family=options.family,
        minimize=options.minimize,
    )
    columns = {"arm": np.array(arms, object), "mean": np.array(options.means), "share": shares}
    columns["visitors"] = np.diff(np.round(total * np.cumsum([0, *shares])))
    print_columns(columns, options.format)
    if options.format == "table":
        print(f"Plan for {total} visitors in all, for a verdict at {confidence(options.delta)}.")
