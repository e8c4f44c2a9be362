"""How a batch is shared among the arms while rewards are pending."""

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._policies.base import Policy
from klucb._policies.guesses import FORGOTTEN, lower_guesses

Positions = NDArray[np.intp]


def plan_batch(policy: Policy, pending: Floats, n: int) -> Positions:
    """Return the positions of n more pulls. The caller holds the policy's lock."""
    if policy._chooses_in_python or policy._overrides("select"):
        return _by_own_select(policy, pending, n)
    with policy._drawing():
        return _by_shares(policy, pending, n)


def _by_shares(policy: Policy, pending: Floats, n: int) -> Positions:
    counts, shuffled = policy.counts, policy._engine.shuffled
    seen = counts > FORGOTTEN
    share = np.ceil((pending.sum() + n) / counts.size)
    chosen = _top_up(shuffled(np.flatnonzero(~seen)), pending, share, n)
    if chosen.size < n:
        waiting = pending.sum() + chosen.size
        rest = _by_stand_in(policy, np.flatnonzero(seen), pending, waiting, n - chosen.size)
        chosen = np.concatenate([chosen, rest])
    return shuffled(chosen)  # or the arm shown would follow the time of day


def _top_up(arms: Positions, pending: Floats, share: float, n: int) -> Positions:
    """Return up to n pulls that raise these arms to `share` pending, emptiest first."""
    room = np.clip(share - pending[arms], 0, n).astype(np.intp)
    starts = np.cumsum(room) - room
    heights = np.repeat(pending[arms] - starts, room) + np.arange(room.sum())
    return np.repeat(arms, room)[np.argsort(heights, kind="stable")[:n]]


def _by_stand_in(
    policy: Policy, arms: Positions, pending: Floats, waiting: float, n: int
) -> Positions:
    """Play n rounds in which each pending reward, old or new, is a guess."""
    engine, t = policy._stand_in(arms.size), policy._clock() + waiting
    sums, counts, pending = policy.sums[arms], policy.counts[arms], pending[arms]
    guesses = _guesses(policy, sums, counts, t + n)
    if guesses is not None:
        sums, counts = sums + pending * guesses, counts + pending
    engine.set_totals(sums, counts, t)
    return arms[engine.plan(n, guesses)]


def _guesses(policy: Policy, sums: Floats, counts: Floats, t: float) -> Floats | None:
    """Return what a pending reward of each of these pulled arms is taken to be."""
    if policy._guess is None:
        return None
    engine = policy._engine
    if policy._guess == "mean":
        return np.clip(sums / counts, engine.low, engine.high)
    return lower_guesses(engine, sums, counts, t)


def _by_own_select(policy: Policy, pending: Floats, n: int) -> Positions:
    """Ask a subclass for each pull, while it sees the guesses as if they were rewards."""
    counts, chosen = policy.counts, np.empty(n, np.intp)
    seen = counts > FORGOTTEN
    known = _guesses(policy, policy.sums[seen], counts[seen], policy._clock() + pending.sum() + n)
    with policy._on_a_copy(keep=False) as engine:
        if known is not None:
            guesses = np.full(
                counts.size, known.min() if known.size else max(engine.low, min(0, engine.high))
            )
            guesses[seen] = known
            waiting = np.repeat(np.arange(counts.size), pending.astype(np.intp))
            engine.learn_many(waiting, guesses[waiting])
        for pull in range(n):
            arm = chosen[pull] = policy._position(policy.select(), "select()")
            if known is not None:
                engine.learn_many([arm], [guesses[arm]])
    return chosen
