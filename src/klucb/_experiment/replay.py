"""Evaluating a policy on a log, by rejection sampling."""

from __future__ import annotations

import copy
import dataclasses
import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.labels import Label, label_list
from klucb._arguments.numbers import generator_from
from klucb._policies.contract import check_policy, handle_of

# The usual conditions for a normal approximation: so many rows, and so many rare outcomes.
_FEWEST_ROWS = 100
_FEWEST_RARE = 10


@dataclasses.dataclass(frozen=True)
class Replay:
    """What `replay` returns. The parameters are its attributes.

    Parameters
    ----------
    estimate, standard_error : float
        The policy's mean reward, and its standard error.
    used, rows : int
        How many of the log's rows the policy could be given, and how many there were.

    Examples
    --------
    >>> import klucb
    >>> arms, rewards = [0, 1] * 500, [0, 1, 0, 1, 0, 1, 0, 0] * 125
    >>> outcome = klucb.replay(klucb.KLUCB(2, seed=0), arms, rewards)
    >>> outcome.rows
    1000
    """

    estimate: float
    standard_error: float
    used: int
    rows: int


def replay(
    policy: Any,
    arms: Iterable[Label],
    rewards: ArrayLike,
    propensities: ArrayLike | None = None,
    *,
    seed: Any = None,
) -> Replay:
    """Estimate a policy's mean reward from a log of pulls.

    A copy of the policy sees only the rows on which it chooses the logged arm (Li et al. 2011).
    Warns if too few remain.

    Parameters
    ----------
    policy : Policy or object
        One of ours, or any object with `select()` and `update(arm, reward)`.
    arms : iterable of str or int
        The arm of each logged pull, in the order that they were made.
    rewards : array_like
        The reward of each.
    propensities : array_like, optional
        Each row's chance of its arm, unless the log is uniformly random. Rows are thinned to the
        rate of the rarest.
    seed : optional
        For that thinning: anything that `numpy.random.default_rng` takes.

    Returns
    -------
    Replay
        The estimate and its standard error.

    Examples
    --------
    >>> import klucb
    >>> arms, rewards = [0, 1] * 500, [0, 1, 0, 1, 0, 1, 0, 0] * 125
    >>> outcome = klucb.replay(klucb.KLUCB(2, seed=0), arms, rewards)
    >>> round(outcome.estimate, 1)
    0.7
    """
    check_policy(policy)
    labels = label_list("arms", arms)
    values = _column("rewards", rewards, len(labels), -math.inf, math.inf)
    if handle := handle_of(policy):
        within("rewards", values, *handle.reward_range)
        logged = set(labels)
        for arm in policy.arms:
            if arm not in logged:
                raise ValueError(f"arms must include each of the policy's, got none of {arm!r}")
    rows: Iterable[int] = range(len(labels))
    if propensities is not None:
        chances = _column("propensities", propensities, len(labels), 0, 1)
        if not chances.all():
            raise ValueError("propensities must be in (0, 1], got 0.0")
        draws = generator_from(seed).random(chances.size)
        rows = np.flatnonzero(draws * chances <= chances.min(initial=1)).tolist()

    player, seen, logged_rewards = copy.deepcopy(policy), [], values.tolist()
    for row in rows:
        if player.select() == labels[row]:
            player.update(labels[row], logged_rewards[row])
            seen.append(logged_rewards[row])

    used = len(seen)
    rare = used - int(np.unique(seen, return_counts=True)[1].max(initial=0))
    if used < _FEWEST_ROWS or rare < _FEWEST_RARE:
        warnings.warn(
            f"too few rows to tell: replay used {used} of {len(labels)}, and {rare} of those "
            "differ from the commonest reward",
            stacklevel=2,
        )
    estimate = float(np.mean(seen)) if used else math.nan
    error = float(np.std(seen, ddof=1)) / math.sqrt(used) if used > 1 else math.nan
    return Replay(estimate, error, used, len(labels))


def _column(name: str, values: ArrayLike, rows: int, low: float, high: float) -> Floats:
    column = doubles(name, values)
    if column.shape != (rows,):
        raise ValueError(f"{name} must have one value for each of {rows} rows, got {column.shape}")
    within(name, column, low, high)
    return column
