"""A regret figure on Gaussian arms clipped to [0, 1], with two policies that read past rewards.

    python examples/clipped_gaussians.py FIGURE.png [RUNS]

It needs matplotlib, numba and SciPy.
"""

import sys
from typing import Any

import numba
import numpy as np
from scipy.stats import norm

import klucb

WINDOW = 2000


@numba.njit
def rb_sda(state: Any, sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> int:
    """Baudry, Kaufmann and Maillard 2020: each arm duels a random block of the leader's rewards.

    The state marks the winners that are still to be pulled, which they are in order of position.
    Its last entry is the leader.
    """
    owed, leader = state[:-1], state[-1]
    if counts.min() == 0:
        return counts.argmin()
    if not owed.any():
        for arm in range(counts.size):
            if (counts[arm], sums[arm]) > (counts[leader], sums[leader]):
                leader = state[-1] = arm
        for arm in range(counts.size):
            if counts[arm] < counts[leader]:
                start = int(rng.random() * (counts[leader] - counts[arm] + 1))
                owed[arm] = sums[arm] >= rewards[leader, start : start + int(counts[arm])].sum()
    arm = owed.argmax() if owed.any() else leader
    owed[arm] = 0
    return arm


@numba.njit
def window_select(state: Any, sums: Any, counts: Any, t: float, rng: Any) -> int:
    """Trovò, Paladino, Restelli and Gatti 2020: Thompson sampling on the last rounds only."""
    wins, losses = state[0].wins, state[0].losses
    best, choice = -1.0, 0
    for arm in range(counts.size):
        draw = rng.beta(1 + wins[arm], 1 + losses[arm])
        if draw > best:
            best, choice = draw, arm
    return choice


@numba.njit
def window_update(state: Any, arm: int, reward: float) -> None:
    """The newest round takes the place of the oldest, in a ring."""
    kept = state[0]
    place = kept.rounds % WINDOW
    if kept.rounds >= WINDOW:
        kept.wins[kept.arms[place]] -= kept.rewards[place]
        kept.losses[kept.arms[place]] -= 1 - kept.rewards[place]
    kept.arms[place], kept.rewards[place] = arm, reward
    kept.wins[arm] += reward
    kept.losses[arm] += 1 - reward
    kept.rounds += 1


def policies(arms: int) -> dict[str, klucb.Policy]:
    """Four baselines, and those two."""
    totals = [("rounds", int), ("wins", float, arms), ("losses", float, arms)]
    window = np.zeros(1, [*totals, ("arms", int, WINDOW), ("rewards", float, WINDOW)])
    return {
        "KL-UCB": klucb.KLUCB(arms),
        "Maillard": klucb.Maillard(arms),
        "binarised TS": klucb.Thompson(arms, binarize=True),
        "NPTS": klucb.Thompson(arms, nonparametric=True),
        "RB-SDA": klucb.CustomPolicy(arms, rb_sda, state=np.zeros(arms + 1, int), history=True),
        "window TS": klucb.CustomPolicy(arms, window_select, window_update, state=window),
    }


def clipped(centres: list[float], sigma: float) -> klucb.Distributions:
    """Gaussian arms, whose rewards are moved into [0, 1]."""
    return klucb.Distributions([norm(centre, sigma) for centre in centres], clip=(0, 1))


if __name__ == "__main__":
    from matplotlib.figure import Figure

    runs = int(sys.argv[2]) if sys.argv[2:] else 200
    study = klucb.compare(policies(2), clipped([0.0, 0.2], 0.3), 20_000, runs=runs, seed=0)
    print(study)
    figure = Figure(figsize=(7, 4), layout="constrained")
    klucb.plot_regret(study, ax=figure.subplots(), band="standard_error")
    figure.savefig(sys.argv[1], dpi=100)
