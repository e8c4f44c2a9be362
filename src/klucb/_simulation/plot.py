"""Pictures of regret."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from klucb._arguments.arrays import Floats, doubles
from klucb._arguments.errors import shown
from klucb._simulation.result import Result
from klucb._support.drawing import Legend, axes, plain
from klucb._support.naming import public

Band = tuple[float, float] | Literal["standard_error"] | None


class _Unset(str):
    """A default that the results may overrule, unlike the same word from a caller."""


_USUALLY_LOG: Any = _Unset("log")


@public
def plot_regret(
    results: Mapping[str, Result],
    *,
    ax: Any = None,
    mathtext: bool = False,
    xscale: Literal["log", "linear"] = _USUALLY_LOG,
    band: Band = (0.1, 0.9),
) -> Any:
    """Draw each result's mean regret against time. Needs matplotlib.

    If the results share an asymptotic rate C log t, a dashed line shows it. That rate bounds the
    slope only in the limit, and a good policy can lie below the line for long. Vertical lines
    mark the changes of a `Changing` problem.

    Parameters
    ----------
    results : mapping of str to Result
        The results by name, such as a `Study`. The names go in the legend.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on: by default, those of a new figure.
    mathtext : bool, default False
        If true, text between dollar signs in a name is drawn as a formula.
    xscale : {"log", "linear"}, optional
        The time axis: by default "log", or "linear" for a problem that changes.
    band : (float, float) or "standard_error" or None, default (0.1, 0.9)
        What is shaded: the runs between two quantiles, or the mean ± 2 standard errors.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    See Also
    --------
    klucb.plot_final_regret : The spread over the runs at the horizon.
    klucb.plot_tail : The rare runs with a large regret.
    klucb.compare : Make the results to draw.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
    >>> klucb.plot_regret({"KL-UCB": result}).get_xscale()
    'log'
    """
    if xscale not in ("log", "linear"):
        raise ValueError(f"xscale must be 'log' or 'linear', got {xscale!r}")
    labels = _labels(results, mathtext)
    edges = [_edges(result, band) for result in results.values()]
    ax = axes(ax)
    legend, shade = Legend(ax), min(0.15, 0.6 / len(labels))
    for label, result, edge in zip(labels, results.values(), edges, strict=True):
        colour = legend.plot(result.times, result.mean, label).get_color()
        if edge is not None:
            ax.fill_between(result.times, *edge, color=colour, alpha=shade, linewidth=0)
    if (rate := _shared_rate(list(results.values()))) is not None:
        times = np.unique(np.concatenate([result.times for result in results.values()]))
        legend.plot(times, rate * np.log(times), "asymptotic rate", linestyle="--", color="0.3")
    changes = [result._setting("problem", "changes") for result in results.values()]
    if all(rounds is not None for rounds in changes):
        xscale = "linear" if xscale is _USUALLY_LOG else xscale
        last = max(result.times[-1] for result in results.values())
        for start in sorted(set.intersection(*map(set, changes))):
            if start <= last:
                ax.axvline(start, color="0.75", linewidth=0.8, zorder=0)
    ax.set(xscale=str(xscale), xlabel="round", ylabel="regret")
    ax.margins(x=0)
    ax.set_ylim(bottom=0)
    legend.show()
    return ax


def _shared_rate(results: list[Result]) -> float | None:
    """Return the results' one rate. A policy with none of its own may share their problem."""
    rates = {result.rate for result in results}
    games = [(result._setting("problem"), result._setting("plays")) for result in results]
    if all(game == games[0] for game in games):
        rates.discard(None)
    return rates.pop() if len(rates) == 1 else None


@public
def plot_final_regret(
    results: Mapping[str, Result], *, ax: Any = None, mathtext: bool = False
) -> Any:
    """Draw the spread of each result's regret at its horizon. Needs matplotlib.

    A box covers the quartiles, with a line at the median and a diamond at the mean. Its whiskers
    reach the 5% and 95% quantiles, and the runs beyond them are dots. Runs so far out that they
    would flatten the boxes are counted at the right edge instead; `plot_tail` shows them.

    Parameters
    ----------
    results, ax, mathtext
        As for `plot_regret`. Each result has the same colour in both plots.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    See Also
    --------
    klucb.plot_regret : The mean regret over time.
    klucb.plot_tail : The rare runs with a large regret.

    Examples
    --------
    >>> import klucb
    >>> study = klucb.compare({"KL-UCB": klucb.KLUCB(2)}, [0.9, 0.8], 1000)
    >>> klucb.plot_final_regret(study).get_xlabel()
    'regret at round 1,000'
    """
    labels, finals = _labels(results, mathtext), [r.regret[:, -1] for r in results.values()]
    ax, edge = axes(ax, rows=len(labels)), _far_out(finals)
    for place, final in enumerate(finals):
        colour = f"C{place}"
        low, first, median, third, high = np.quantile(final, [0.05, 0.25, 0.5, 0.75, 0.95])
        beyond = final[(final < low) | (final > high)]
        ax.hlines(place, low, high, color=colour)
        ax.hlines(place, first, third, color=colour, linewidth=12)
        ax.plot(beyond, np.full(beyond.size, place), ".", color=colour, alpha=0.4, markersize=4)
        ax.plot(median, place, "|", color="black", markersize=12)
        ax.plot(final.mean(), place, "D", color="white", markeredgecolor="black", markersize=4)
        if edge is not None and (far := int((final > edge).sum())):
            text = f"{far} more, up to {final.max():,.6g}"
            text += f"; mean {final.mean():,.6g}" if final.mean() > edge else ""
            ax.annotate(
                text + " \N{RIGHTWARDS ARROW}", (edge, place), (-3, 7),
                textcoords="offset points", ha="right", va="bottom", fontsize="small",
            )  # fmt: skip
    ax.set_xlabel(_final_label(results))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlim(0, edge)
    return ax


@public
def plot_tail(results: Mapping[str, Result], *, ax: Any = None, mathtext: bool = False) -> Any:
    """Draw the share of each result's runs that reach each final regret. Needs matplotlib.

    Both axes are logarithmic, so a rare run that goes badly wrong shows as a long shelf.

    Parameters
    ----------
    results, ax, mathtext
        As for `plot_regret`. Each result has the same style of line in both plots.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    See Also
    --------
    klucb.plot_final_regret : The spread of the typical runs.
    klucb.plot_regret : The mean regret over time.

    Examples
    --------
    >>> import klucb
    >>> study = klucb.compare({"KL-UCB": klucb.KLUCB(2)}, [0.9, 0.8], 1000)
    >>> klucb.plot_tail(study).get_yscale()
    'log'
    """
    labels, ax = _labels(results, mathtext), axes(ax)
    legend = Legend(ax)
    for label, result in zip(labels, results.values(), strict=True):
        final = np.sort(result.regret[:, -1])
        shares = np.arange(final.size, 0, -1) / final.size
        seen = final > 0  # a log axis has no place for the others
        label += "" if seen.any() else " (no regret)"
        legend.plot(
            final[seen],
            shares[seen],
            label,
            drawstyle="steps-pre",
            marker=".",
            markevery=[-1] if seen.any() else [],
        )
    if not any(len(line.get_xdata()) for line in ax.lines):
        ax.set(xlim=(1, 10), ylim=(0.1, 1))
    ax.set(xscale="log", yscale="log", xlabel=_final_label(results))
    ax.set_ylabel("share of runs with at least that regret")
    legend.show()
    return ax


def _far_out(finals: list[Floats]) -> float | None:
    """Return where the boxes' axis should end, or None if it can hold every run."""
    quartiles = np.array([np.quantile(final, [0.25, 0.75], method="lower") for final in finals])
    first, third = quartiles.T
    edge = float(np.max(np.maximum(2 * third, third + 4 * (third - first))))
    return edge if 0 < edge < max(final.max() for final in finals) else None


def _final_label(results: Mapping[str, Result]) -> str:
    horizons = {int(result.times[-1]) for result in results.values()}
    return f"regret at round {horizons.pop():,}" if len(horizons) == 1 else "final regret"


def _labels(results: Any, mathtext: bool) -> list[str]:
    if not isinstance(results, Mapping) or not results:
        raise ValueError(f"results must map at least one name to a result, got {shown(results)}")
    for name, result in results.items():
        if not isinstance(result, Result):
            raise TypeError(f"results[{name!r}] must be a klucb.Result, got {shown(result)}")
    return [str(name) if mathtext else plain(name) for name in results]


def _edges(result: Result, band: Any) -> Floats | None:
    if band is None:
        return None
    if isinstance(band, str):
        if band == "standard_error":
            return result.mean + np.outer([-2, 2], result.standard_error)
    elif (ends := doubles("band", band)).shape == (2,) and 0 <= ends[0] < ends[1] <= 1:
        return result.quantile(ends)
    raise ValueError(f"band must be two rising quantiles, 'standard_error' or None, got {band!r}")
