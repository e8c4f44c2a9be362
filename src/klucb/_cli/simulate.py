"""Compare policies' regret. With no flags: KL-UCB and KL-UCB+ on the ten-arm problem."""

import argparse
import inspect
import math
from typing import Any

import numpy as np

import klucb
from klucb._cli.options import add_shared, parse_call, whole_number
from klucb._cli.output import blank_figure, print_columns
from klucb._cli.reading import add_reading, from_table
from klucb._indices.totals import means_of
from klucb._policies.contract import COMMANDS
from klucb._tables.table import Table

# From Garivier and Cappé.
_TEN_ARMS = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    problem = parser.add_mutually_exclusive_group()
    problem.add_argument("--means", nargs="+", metavar="MEAN", help="such as 0.9 0.8, or 0.9,0.8")
    problem.add_argument("--table", metavar="FILE", help="take the means from a table of counts")
    parser.add_argument(
        "--policies",
        nargs="+",
        default=["KL-UCB", "KL-UCB+"],
        metavar="POLICY",
        help=f"any of {', '.join(sorted(COMMANDS))}, with options as in klucb:alpha=2,c=3",
    )
    parser.add_argument("--horizon", type=whole_number, default=20_000, help="such as 1e9")
    parser.add_argument("--runs", type=whole_number, default=200, help="of each policy")
    parser.add_argument("--seed", type=int, default=0, help="the same seed repeats the runs")
    parser.add_argument("--workers", type=whole_number, help="default: one for each core")
    parser.add_argument("--plot", metavar="FILE", help="draw the curves, as PNG, SVG or PDF")
    add_shared(parser)
    add_reading(parser)


def _means(options: argparse.Namespace) -> Any:
    def observed(table: Table) -> Any:
        if not table.counts.all():
            untried = table.arms[table.counts.argmin()]
            raise ValueError(
                f"{options.table}: arm {untried!r} has no trials, and so no mean; "
                "leave it out with --exclude"
            )
        return means_of(table.sums, table.counts, options.family)

    if options.table is not None:
        return from_table(options.table, options, observed)
    if options.means is None:
        return _TEN_ARMS
    try:
        return [float(mean) for mean in " ".join(options.means).replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"--means must be numbers, got {' '.join(options.means)!r}") from None


def _policy(text: str, arms: int, options: argparse.Namespace) -> "klucb.Policy":
    name, keywords = parse_call(text)
    aliases = COMMANDS | {kind.__name__.lower(): kind for kind in COMMANDS.values()}
    if name not in aliases:
        raise ValueError(f"--policies must be among {', '.join(sorted(COMMANDS))}, got {text!r}")
    kind = aliases[name]
    offered = {"family": options.family, "horizon": options.horizon}
    if np.isfinite(options.family.range).all():
        offered["low"], offered["high"] = options.family.range
    accepted = inspect.signature(kind.__init__).parameters
    if unknown := keywords.keys() - accepted.keys():
        known = ", ".join(key for key in accepted if key not in ("self", "arms"))
        raise ValueError(f"--policies {text}: {min(unknown)} is not among its keywords: {known}")
    try:
        policy: klucb.Policy = kind(
            arms, **{key: offered[key] for key in offered if key in accepted} | keywords
        )
    except TypeError as error:
        raise ValueError(f"--policies {text}: {error}") from None
    return policy


def run(options: argparse.Namespace) -> None:
    """Print each policy's regret at the horizon."""
    problem = klucb.Arms(_means(options), family=options.family)
    texts = [
        name for text in options.policies for name in ([text] if ":" in text else text.split(","))
    ]
    policies = {text: _policy(text, problem.means.size, options) for text in texts}
    figure = None if options.plot is None else blank_figure(options.plot)
    settings = {"runs": options.runs, "seed": options.seed, "workers": options.workers}
    results = klucb.compare(policies, problem, options.horizon, **settings)
    differences = [results.difference(name, texts[0]) for name in results]
    constant = klucb.theory.lai_robbins_constant(problem.means, family=options.family)
    columns: dict[str, list[Any]] = {
        "policy": list(results),
        "horizon": [options.horizon] * len(results),
        "runs": [options.runs] * len(results),
        "regret": [float(result.mean[-1]) for result in results.values()],
        "standard_error": [float(result.standard_error[-1]) for result in results.values()],
        "asymptotic_rate": [constant * math.log(options.horizon)] * len(results),
        "difference": [float(mean[-1]) for mean, _ in differences],
        "difference_error": [float(error[-1]) for _, error in differences],
    }
    arrays = {name: np.array(column) for name, column in columns.items()}
    print_columns(arrays, options.format)
    if options.format == "table":
        print(
            f"\nThe asymptotic rate is {constant:.4g} log T. It bounds the growth of regret as T "
            "goes to infinity;\nat a finite horizon good policies can lie below it.\n"
            "Differences are from the first policy, on the same luck.",
            *results._caveats(),
            sep="\n",
        )
    if figure is not None:
        klucb.plot_regret(results, ax=figure.subplots())
        figure.savefig(options.plot, dpi=150)
