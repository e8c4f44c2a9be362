"""What today's papers run, against the loops that their authors would write in numba."""

import math
from functools import partial
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks.cases import Work, add, simulated
from benchmarks.simulating import FOUR_ARMS, by_the_run
from tests.regions import TEN_ARMS

MEANS = np.linspace(0.3, 0.75, 10)
MANY = np.random.default_rng(0).random(100)
SIZES = {"1e5 rounds": (10**5, 5), "2,000 runs": (1000, 2000)}
KINDS = ["Distributions", "Sampler"]
HISTOGRAMS = {"empirical": klucb.EmpiricalKLUCB(10), "IMED": klucb.IMED(10, nonparametric=True)}


def beta(arm: int, rng: Any) -> float:
    """A reward of one of ten Beta arms."""
    return rng.beta(5 * MEANS[arm], 5 - 5 * MEANS[arm])


def coin(means: Any) -> Any:
    """Return the like for Bernoulli arms."""
    means = np.array(means)
    return lambda arm, rng: 1.0 * (rng.random() < means[arm])


def by_select(sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> int:
    """KL-UCB."""
    return klucb.select(sums, counts, t)


def npts(sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> int:
    """A weight for every past reward."""
    best, choice = -1.0, 0
    for arm in range(counts.size):
        total = weights = rng.standard_exponential()
        for reward in rewards[arm, : int(counts[arm])]:
            weight = rng.standard_exponential()
            total, weights = total + weight * reward, weights + weight
        if total / weights > best:
            best, choice = total / weights, arm
    return choice


def maillard(sums: Any, counts: Any, t: float, rng: Any, room: Any) -> int:
    """A weight for every arm."""
    best, total = 0.0, 0.0
    for arm in range(counts.size):
        if counts[arm] == 0:
            return arm
        best = max(best, sums[arm] / counts[arm])
    for arm in range(counts.size):
        total += math.exp(-counts[arm] * klucb.kl(sums[arm] / counts[arm], best))
        room[0, arm] = total
    return np.searchsorted(room[0, : counts.size], total * rng.random(), side="right")


def top_two(sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> int:
    """EB-TCI, or -1 once the heuristic threshold stops it."""
    leader, rival, least, evidence = 0, 0, math.inf, math.inf
    for arm in range(counts.size):
        if counts[arm] == 0:
            return arm
        leader = arm if sums[arm] * counts[leader] > sums[leader] * counts[arm] else leader
    for arm in range(counts.size):
        if arm != leader:
            pooled = (sums[arm] + sums[leader]) / (counts[arm] + counts[leader])
            w = counts[arm] * klucb.kl(sums[arm] / counts[arm], pooled)
            w += counts[leader] * klucb.kl(sums[leader] / counts[leader], pooled)
            evidence = min(evidence, w)
            if w + math.log(counts[arm]) < least:
                least, rival = w + math.log(counts[arm]), arm
    if evidence > math.log((math.log(t) + 1) / 0.05):
        return -1
    return leader if rng.random() < 0.5 else rival


def recent(sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> int:
    """UCB on each arm's last eight rewards, which is cheap enough to show the simulator's cost."""
    best, choice, bonus = -1.0, 0, math.log(t)
    for arm in range(counts.size):
        n = int(counts[arm])
        if n < 8:
            return arm
        value = rewards[arm, n - 8 : n].mean() + math.sqrt(bonus / n)
        if value > best:
            best, choice = value, arm
    return choice


def by_hand(tools: Any, choose: Any, pay: Any, arms: int, horizon: int, runs: int) -> Work:
    """A loop around a rule, by the round."""
    njit = pytest.importorskip("numba").njit
    keeps, choose, pay = choose in (npts, recent), njit(choose, inline="always"), njit(pay)

    @njit
    def play(rng: Any) -> int:
        rounds, rewards = 0, np.empty((arms, horizon if keeps else arms))
        for _ in range(runs):
            sums, counts = np.zeros(arms), np.zeros(arms)
            for t in range(1, horizon + 1):
                arm = choose(sums, counts, float(t), rng, rewards)
                if arm < 0:
                    break
                reward = pay(arm, rng)
                sums[arm] += reward
                if keeps:
                    rewards[arm, int(counts[arm])] = reward
                counts[arm] += 1
                rounds += 1
        return rounds

    return (work := lambda: play(np.random.default_rng(0))), work()


def on_beta(tools: Any, policy: Any, kind: str, horizon: int, runs: int) -> Work:
    """The simulator on those Beta arms, by the round."""
    if kind == "Sampler":
        problem = klucb.Sampler(pytest.importorskip("numba").njit(beta), MEANS)
    else:
        law = pytest.importorskip("scipy.stats").beta
        problem = klucb.Distributions([law(5 * mean, 5 - 5 * mean) for mean in MEANS])
    return by_the_run(tools, policy, problem, horizon, runs)[0], horizon * runs


def with_history(tools: Any) -> Work:
    """`recent` as a `CustomPolicy`."""
    njit = pytest.importorskip("numba").njit
    rule = njit(recent, inline="always")
    select = njit(lambda _, sums, counts, t, rng, rewards: rule(sums, counts, t, rng, rewards))
    return simulated(tools, TEN_ARMS, 1e5, 2, klucb.CustomPolicy(10, select, history=True))


def searching(tools: Any, own: bool) -> Work:
    """`TopTwo`, or its choices as a `CustomPolicy` under `stop`, by the draw."""
    policy, options = klucb.TopTwo(4, threshold="heuristic"), {"runs": 20, "seed": 0, "workers": 1}
    if own:
        njit = pytest.importorskip("numba").njit
        rule = njit(top_two, inline="always")
        select = njit(lambda _, sums, counts, t, rng: max(rule(sums, counts, t, rng, None), 0))
        policy, options["stop"] = klucb.CustomPolicy(4, select), "heuristic"
    work = partial(klucb.identify, policy, FOUR_ARMS, **options)
    return work, work().draws.sum()


for _label, _size in SIZES.items():
    add(f"Beta, {_label}, by hand", by_hand, by_select, beta, 10, *_size)
    for _kind in KINDS:
        add(f"Beta, {_label}, {_kind}", on_beta, klucb.KLUCB(10), _kind, *_size)
for _name, _policy in HISTOGRAMS.items():
    add(f"Beta, {_name}", on_beta, _policy, "Sampler", 10**4, 3)
add("NPTS", on_beta, klucb.Thompson(10, nonparametric=True), "Sampler", 5000, 2)
add("NPTS, by hand", by_hand, npts, beta, 10, 5000, 2)
for _means in (TEN_ARMS, MANY):
    _name, _arms = f"Maillard, {len(_means)} arms", len(_means)
    add(_name, simulated, _means, 20_000, 2, klucb.Maillard(_arms))
    add(f"{_name}, by hand", by_hand, maillard, coin(_means), _arms, 20_000, 2)
add("history", with_history)
add("history, by hand", by_hand, recent, coin(TEN_ARMS), 10, 10**5, 2)
add("TopTwo", searching, False)
add("stop", searching, True)
add("TopTwo, by hand", by_hand, top_two, coin(FOUR_ARMS), 4, 10**7, 20)
