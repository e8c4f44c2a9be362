"""The state of the policies that keep each arm's whole distribution."""

from __future__ import annotations

import math
from typing import Any

from klucb._arguments.numbers import MOST_ROUNDS, check_flag, whole
from klucb._policies.base import AnyL, Policy
from klucb._support.state import State, field, numbers
from klucb.families import Family


def grid_size(grid: int | None) -> int | None:
    """Return a valid `grid` argument."""
    return None if grid is None else whole("grid", grid, 2, 1_000_000)


def checked_grid(family: Family, nonparametric: bool, grid: int | None) -> int | None:
    """Check the arguments of a policy that may be nonparametric, and return its grid."""
    check_flag("nonparametric", nonparametric)
    if nonparametric and family.range[1] == math.inf:
        raise ValueError(f"family must have a bounded range when nonparametric, got {family!r}")
    if grid is not None and not nonparametric:
        raise ValueError(f"grid needs nonparametric=True, got grid={grid!r}")
    return grid_size(grid)


class KeepsHistograms(Policy[AnyL]):
    """Saves and restores the engine's histograms, if it has them."""

    def _memory(self) -> State:
        histograms = self._engine.histograms
        return {} if histograms is None else {"histograms": histograms.export()}

    def _recall(self, engine: Any, memory: State) -> None:
        if engine.histograms is None:
            return
        saved = field(memory, "histograms", list)
        if len(saved) != engine.size:
            raise ValueError(f"histograms must have {engine.size} entries, got {len(saved)}")
        scale = max(abs(engine.low), abs(engine.high))
        for arm, histogram in enumerate(saved):
            values = numbers(histogram, "values", None, engine.low, engine.high)
            weights = numbers(histogram, "weights", values.size, math.ulp(0), MOST_ROUNDS)
            count, total = engine.count_array[arm], engine.sum_array[arm]
            if (
                (values[1:] <= values[:-1]).any()
                or abs(weights.sum() - count) > 1e-6 * count
                or abs(weights @ values - total) > 1e-6 * count * scale + 1e-300
            ):
                raise ValueError(
                    f"histograms must ascend and agree with counts and sums, unlike arm {arm}'s"
                )
            engine.histograms.fill(arm, values, weights)

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        if "histograms" in memory:
            histograms: list[State] = [*memory["histograms"], {"values": [], "weights": []}]
            memory["histograms"] = [histograms[origin] for origin in origins]
        return memory
