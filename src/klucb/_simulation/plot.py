"""Regret curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from klucb._simulation.result import Result
from klucb._support.extras import require


def plot_regret(results: Mapping[str, Result], *, ax: Any = None, mathtext: bool = False) -> Any:
    """Draw each result's mean regret on a log time axis. Needs matplotlib.

    A band covers the middle 80% of the runs. The dashed line is the asymptotic rate C log t,
    drawn when the results share one: it bounds the slope in the limit, and good policies lie
    below it for a long time.

    Parameters
    ----------
    results : mapping of str to Result
        The names go in the legend.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    mathtext : bool, default False
        Whether what a name has between dollar signs is a formula. Otherwise a name is plain text.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
    >>> klucb.plot_regret({"KL-UCB": result}).get_xscale()
    'log'
    """
    if not isinstance(results, Mapping) or not results:
        raise ValueError(f"results must map at least one name to a result, got {results!r}")
    for name, result in results.items():
        if not isinstance(result, Result):
            raise TypeError(f"results[{name!r}] must be a klucb.Result, got {result!r}")
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")
    lines, names = ax.get_legend_handles_labels()
    for name, result in results.items():
        names.append(str(name) if mathtext else str(name).replace("$", r"\$"))
        (line,) = ax.plot(result.times, result.mean, label=names[-1])
        low, high = result.quantile([0.1, 0.9])
        ax.fill_between(result.times, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    rates = {result.rate for result in results.values()}
    if len(rates) == 1 and (rate := rates.pop()) is not None:
        times = np.unique(np.concatenate([result.times for result in results.values()]))
        names.append("asymptotic rate")
        lines += ax.plot(times, rate * np.log(times), "--", color="0.3", label=names[-1])
    ax.set(xscale="log", xlabel="round", ylabel="regret")
    ax.margins(x=0)
    ax.set_ylim(bottom=0)
    ax.legend(lines, names, frameon=False)
    return ax
