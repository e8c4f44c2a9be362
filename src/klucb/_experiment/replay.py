"""Evaluating a policy on a log, by rejection sampling."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.labels import Label, label_list
from klucb._arguments.numbers import generator_from, real
from klucb._core.ufuncs import lower_bound, upper_bound
from klucb._experiment.logs import (
    Log,
    check_arm_order,
    check_not_over,
    check_reward_order,
    check_uniform,
)
from klucb._experiment.resampling import spread
from klucb._policies.contract import check_policy, handle_of
from klucb._support.naming import public

# The usual conditions for a normal approximation: so many rows, and so many rare outcomes.
_FEWEST_ROWS = 100
_FEWEST_RARE = 10


@public
@dataclasses.dataclass(frozen=True)
class Replay:
    """What `replay` returns. The parameters are its attributes.

    Parameters
    ----------
    estimate, standard_error : float
        The policy's mean reward, and its standard error.
    used, rows : int
        How many of the log's rows the policy could be given, and how many there were.

    See Also
    --------
    klucb.replay : Makes one.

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


@public
def replay(
    policy: Any,
    arms: Iterable[Label],
    rewards: ArrayLike,
    propensities: ArrayLike | None = None,
    *,
    seed: Any = None,
    min_propensity: float | None = None,
) -> Replay:
    """Estimate a policy's mean reward from a log of pulls.

    A copy of the policy sees only the rows on which it chooses the logged arm [1]_.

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
    min_propensity : float, optional
        Thin to this rate instead. Rarer rows then count for less than they should, which is a
        small bias if they are few.

    Returns
    -------
    Replay
        The estimate, and a standard error that includes the policy's own variation.

    Raises
    ------
    ValueError
        If the log is sorted by arm or by reward, or its arms' shares belie the propensities. With
        no propensities, the shares must be equal.

    See Also
    --------
    klucb.simulate : Plays a policy on a problem that you describe, rather than on a log.

    References
    ----------
    .. [1] L. Li, W. Chu, J. Langford and X. Wang, "Unbiased Offline Evaluation of
       Contextual-bandit-based News Article Recommendation Algorithms", WSDM 2011.

    Examples
    --------
    >>> import klucb
    >>> arms, rewards = [0, 1] * 500, [0, 1, 0, 1, 0, 1, 0, 0] * 125
    >>> outcome = klucb.replay(klucb.KLUCB(2, seed=0), arms, rewards)
    >>> round(outcome.estimate, 1)
    0.7
    """
    check_policy(policy)
    rewards = doubles("rewards", rewards)
    labels = label_list("arms", arms, rewards.size)
    values = _column("rewards", rewards, len(labels), -math.inf, math.inf)
    names = list(dict.fromkeys(labels))
    if handle := handle_of(policy):
        within("rewards", values, *handle.reward_range)
        if absent := set(policy.arms).difference(names):
            arm = next(arm for arm in policy.arms if arm in absent)
            raise ValueError(f"arms must include each of the policy's, got none of {arm!r}")
        names = list(dict.fromkeys([*policy.arms, *names]))
    places = dict(zip(names, itertools.count()))
    log = Log(names, np.fromiter(map(places.__getitem__, labels), np.intp, len(labels)), values)
    if propensities is not None:
        log = _thinned(log, propensities, min_propensity, seed)
    elif min_propensity is not None:
        raise ValueError(f"min_propensity needs propensities, got {min_propensity!r} without")
    elif labels:
        check_uniform(log, ": pass propensities, which are each row's chance of its arm")
        check_reward_order(log.rewards)
        check_arm_order(log.arms, np.ones(len(labels), bool), 1 / len(names))

    seen = log.rewards[_follow(copy.deepcopy(policy), log)]
    used = seen.size
    estimate, error = float(seen.mean()) if used else math.nan, math.nan
    if used > 1:
        error = max(float(seen.std(ddof=1)) / math.sqrt(used), spread(policy, log, used))
    rare = used - int(np.unique(seen, return_counts=True)[1].max(initial=0))
    if used < _FEWEST_ROWS or rare < _FEWEST_RARE:
        # So few rewards understate their own spread. NaN, from either side, wins.
        error = float(np.maximum(error, _error_in_range(policy, seen)))
        warnings.warn(
            f"too few rows to tell much: replay used {used} of {len(labels)}, and {rare} of those "
            "differ from the commonest reward",
            stacklevel=2,
        )
    return Replay(estimate, error, used, len(labels))


def _error_in_range(policy: Any, seen: Floats) -> float:
    """Return a standard error that rests on the rewards' range alone, or NaN if there is none.

    Two of them span the KL bounds that a normal mean would have at two standard errors.
    """
    low, high = policy.family.range if handle_of(policy) else (-math.inf, math.inf)
    if not (seen.size and math.isfinite(high - low)):
        return math.nan
    mean, level = float(((seen - low) / (high - low)).mean()), 2 / seen.size
    return (high - low) * max(upper_bound(mean, level) - mean, mean - lower_bound(mean, level)) / 2


def _thinned(log: Log, propensities: ArrayLike, least: Any, seed: Any) -> Log:
    """Return rows that make a uniformly random log, unless `least` is given. Check them."""
    chances = _column("propensities", propensities, log.arms.size, 0, 1)
    if not chances.all():
        raise ValueError("propensities must be in (0, 1], got 0.0")
    rate = float(chances.min(initial=1))
    if least is not None:
        if not 0 < real("min_propensity", least) <= 1:
            raise ValueError(f"min_propensity must be in (0, 1], got {least!r}")
        rate = max(rate, float(least))
    kept = generator_from(seed).random(chances.size) * chances <= rate
    thinned = Log(log.names, log.arms[kept], log.rewards[kept])
    if least is None:
        check_uniform(
            thinned,
            ", even after thinning: check the propensities, replay only a stretch in which every "
            "arm had a chance, or accept the bias with min_propensity",
        )
    else:
        check_not_over(thinned, chances.size, rate)
    check_reward_order(thinned.rewards)
    check_arm_order(log.arms, kept, rate)
    usual = float(np.sort(chances)[chances.size // 200]) if chances.size else rate
    if least is None and usual > 10 * rate:
        warnings.warn(
            f"a propensity of {rate!r} thins the whole log to that rate, though only "
            f"{(chances < usual).sum()} rows are under {usual!r}: to use the rest, at some bias, "
            f"give min_propensity={usual!r}",
            stacklevel=3,
        )
    return thinned


def _follow(player: Any, log: Log) -> NDArray[np.bool_]:
    """Mark the rows on which the policy chooses the logged arm, and teach it those."""
    if engine := (handle := handle_of(player)) and handle.own_engine():
        return engine.follow(log.arms, log.rewards)
    used = np.zeros(log.arms.size, bool)
    for row, (arm, reward) in enumerate(zip(log.arms.tolist(), log.rewards.tolist(), strict=True)):
        if player.select() == log.names[arm]:
            player.update(log.names[arm], reward)
            used[row] = True
    return used


def _column(name: str, values: ArrayLike, rows: int, low: float, high: float) -> Floats:
    column = doubles(name, values)
    if column.shape != (rows,):
        raise ValueError(f"{name} must have one value for each of {rows} rows, got {column.shape}")
    within(name, column, low, high)
    return column
