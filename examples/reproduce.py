"""Reproduce the published figures. The exit status is 1 if one is missed.

    python examples/reproduce.py [RUNS]

It needs numba and SciPy. A figure matches if it is within its allowance plus three of our
standard errors. Values read from a plot are allowed 1%, or 2% for MOSS, and those for jumping
means 3%. Those for clipped Gaussians, which are noisy and rounded, are allowed 5%.
"""

import math
import sys
from collections.abc import Iterator

import numba
import numpy as np
from clipped_gaussians import clipped
from clipped_gaussians import policies as baselines
from numpy.typing import ArrayLike

import klucb

TEN_ARMS = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]
HORIZON = 20_000
REGRETS = {"UCB": 393.7, "UCB-V": 351.4, "MOSS": 217.9, "KL-UCB": 131.7, "CP-UCB": 126.4}
REGRETS |= {"Thompson": 91.0, "DMED": 82.7, "IMED": 79.7, "KL-UCB+": 79.2}
Row = tuple[str, ArrayLike, float, float]  # name, our samples, the published value, its allowance


def ucb_v(total: float, count: float, t: float) -> float:
    """Audibert, Munos and Szepesvári 2009."""
    mean, level = total / count, math.log(t) / count
    return mean + math.sqrt(2 * mean * (1 - mean) * level) + 3 * level


def moss(total: float, count: float, t: float) -> float:
    """Audibert and Bubeck 2009, with t for the horizon."""
    return total / count + math.sqrt(max(math.log(t / (10 * count)), 0.0) / count)


def cp_ucb(total: float, count: float, t: float) -> float:
    """The top of the two-sided Clopper-Pearson interval, at the authors' risk of 1 / t^1.01."""
    return klucb.binomial_interval(total, count, 0.5 / t**1.01, side="upper")[1]


def policies() -> dict[str, klucb.Policy]:
    """The policies of the two figures, for ten arms."""
    return {
        "UCB": klucb.UCB(10),
        "UCB-V": klucb.IndexPolicy(10, numba.njit(ucb_v)),
        "MOSS": klucb.IndexPolicy(10, numba.njit(moss), monotone=True),
        "KL-UCB": klucb.KLUCB(10),
        "CP-UCB": klucb.IndexPolicy(10, numba.njit(cp_ucb), monotone=True),
        "Thompson": klucb.Thompson(10),
        "DMED": klucb.DMED(10),
        "IMED": klucb.IMED(10),
        "KL-UCB+": klucb.KLUCBPlus(10),
    }


def ten_arms(runs: int) -> Iterator[Row]:
    """Garivier and Cappé 2011, Figure 2; Honda and Takemura 2015, Figure 1."""
    for name, policy in policies().items():
        result = klucb.simulate(policy, TEN_ARMS, HORIZON, runs=runs, seed=0)
        allowance = 0.02 if name == "MOSS" else 0.01
        yield f"Ten arms, {name}", result.regret[:, -1], REGRETS[name], allowance


def capped_exponential(runs: int) -> Iterator[Row]:
    """Garivier and Cappé 2011, Figure 3."""
    scales, rng = np.array([5.0, 4, 3, 2, 1]), np.random.default_rng(0)
    means = -scales * np.expm1(-10 / scales)
    for family, value in ((klucb.Bounded(low=0, high=10), 1023), (klucb.Exponential(), 659)):
        policy, regrets = klucb.KLUCB(5, family=family), []
        for _ in range(runs):
            rewards = np.minimum(rng.exponential(scales[:, np.newaxis], (5, HORIZON)), 10)
            result = klucb.simulate(
                policy, klucb.RewardTable(rewards, means), HORIZON, runs=1, seed=rng
            )
            regrets.append(result.mean[-1])
        yield f"Capped exponential, {type(family).__name__}", regrets, value, 0.01


def jumping_means(runs: int) -> Iterator[Row]:
    """Besson, Kaufmann, Maillard and Seznec 2022: three arms, in five equal segments."""
    means = [[0.9, 0.5, 0.3], [0.9, 0.2, 0.3], [0.1, 0.2, 0.3], [0.1, 0.7, 0.3], [0.1, 0.7, 0.5]]
    problem = klucb.Changing(means, range(HORIZON // 5 + 1, HORIZON, HORIZON // 5))
    window = round(2 * math.sqrt(HORIZON * math.log(HORIZON) / 4))
    for name, policy, value in (
        ("KL-UCB", klucb.KLUCB(3), 998),
        ("window", klucb.SlidingWindowKLUCB(3, window=window), 465),
        ("discount", klucb.DiscountedKLUCB(3, discount=1 - math.sqrt(4 / HORIZON) / 4), 581),
        ("GLR", klucb.GLRKLUCB(3, horizon=HORIZON), 460),
    ):
        result = klucb.simulate(policy, problem, HORIZON, runs=runs, seed=0)
        yield f"Jumping means, {name}", result.regret[:, -1], value, 0.03


def clipped_gaussians(runs: int) -> Iterator[Row]:
    """Baudry, Kaufmann and Maillard 2020, Table 3, whose regrets are rounded to one decimal."""
    for number, centres, sigma, values in (
        (1, [0.5, 0.6], 0.1, (1.4, 4.2, 21.9)),
        (2, [0.0, 0.2], 0.3, (4.4, 8.0, 13.3)),
        (3, [1.5, 2.0], 1.0, (7.1, 7.8, 9.7)),
        (4, [0.4, 0.5, 0.6, 0.7], 1.0, (64.9, 70.0, 86.6)),
    ):
        problem, players = clipped(centres, sigma), baselines(len(centres))
        for name, value in zip(("RB-SDA", "NPTS", "binarised TS"), values, strict=True):
            result = klucb.simulate(players[name], problem, HORIZON, runs=runs, seed=0)
            yield f"Clipped {number}, {name}", result.regret[:, -1], value, 0.05


def draws_to_stop(runs: int) -> Iterator[Row]:
    """Garivier and Kaufmann 2016, Table 1."""
    for kind, value in ((klucb.TrackAndStop, 4052), (klucb.KLLUCB, 8437)):
        policy = kind(4, delta=0.1, threshold="heuristic")
        outcome = klucb.identify(policy, [0.5, 0.45, 0.43, 0.4], runs=runs, seed=0)
        yield f"Draws to stop, {kind.__name__}", outcome.draws, value, 0.1


def main(runs: int) -> int:
    """Print each figure, and return how many were missed."""
    missed = 0
    print(f"{'':32}    ours  standard error  published")
    for experiment in (
        ten_arms,
        capped_exponential,
        jumping_means,
        clipped_gaussians,
        draws_to_stop,
    ):
        for name, samples, published, allowance in experiment(runs):
            mean, error = np.mean(samples), np.std(samples, ddof=1) / math.sqrt(runs)
            matches = abs(mean - published) <= allowance * published + 3 * error
            missed += not matches
            print(
                f"{name:32}{mean:8.1f}{error:16.1f}{published:11}  {'ok' if matches else 'MISSED'}"
            )
    return missed


if __name__ == "__main__":
    sys.exit(min(1, main(int(sys.argv[1]) if sys.argv[1:] else 2000)))
