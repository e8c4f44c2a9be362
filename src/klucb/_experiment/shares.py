"""The chances by which a split test draws arms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.errors import shown
from klucb._arguments.labelled import in_order
from klucb._arguments.labels import Label
from klucb._core.ufuncs import kl
from klucb._experiment.totals import Totals
from klucb._policies.engines.base import LARGEST_REWARD
from klucb.families import Family, _resolve

Shares = Literal["equal", "adaptive"] | Mapping[Any, float]
_NOISE = 2.0  # the evidence that a gap of two standard errors gives


def bounded(family: Family | None) -> Family:
    """Return the family of a test whose shares are known."""
    family = _resolve(family)
    if not max(map(abs, family.range)) <= LARGEST_REWARD:
        raise ValueError(f"family must be bounded, by at most 1e290 in size, got {family!r}")
    return family


def checked_shares(name: str, shares: Any, arms: tuple[Label, ...], rests: bool = False) -> Floats:
    """Return a share for each arm, in their order. Only if it allows `rests` may any be 0."""
    values = doubles(name, in_order(name, shares, "arms", arms))
    if values.shape != (len(arms),):
        raise ValueError(f"{name} must have one for each of {len(arms)} arms, got {shown(shares)}")
    within(name, values, 0, 1)
    if not (rests or values.all()) or abs(values.sum() - 1) > 1e-9:
        rule = "sum to 1" if rests else "be positive and sum to 1"
        raise ValueError(f"{name} must {rule}, got {shown(shares)}")
    return values.copy()


def adaptive_shares(totals: Totals, family: Family, minimize: bool, floor: float) -> Floats:
    """Favour the arms that may be the best, much as KL Maillard sampling does."""
    counts, wins = totals.counts, totals.wins(family)
    rates = wins / np.where(counts > 0, counts, 1)
    best = np.where(counts > 0, -rates if minimize else rates, -np.inf).argmax()
    pooled = (wins + wins[best]) / np.maximum(counts + counts[best], 1e-300)
    evidence = counts * np.minimum(kl(rates, pooled), 600)
    evidence += counts[best] * np.minimum(kl(rates[best], pooled), 600)
    # Rewards that vary less than 0 and 1 say more. The 1 guards against a few that are alike.
    greatest = 1 + wins @ (1 - rates)
    evidence *= greatest / max(greatest - totals.slack.sum(), 1)
    weights = np.exp(-np.clip(evidence - _NOISE, 0, 600))  # no share may underflow to 0
    return np.asarray(floor + max(1 - counts.size * floor, 0) * weights / weights.sum())
