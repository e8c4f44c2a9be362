"""Every policy's leaps, against the plain loop, a loop in numba, and pymab."""

import math
import runpy
from functools import partial
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks.cases import Work, add, baseline, simulated
from tests.processes import ROOT
from tests.regions import TEN_ARMS

GAUSSIAN = klucb.Gaussian(sigma=0.3)
FOUR_ARMS = [0.5, 0.45, 0.43, 0.4]
THREE_ARMS = [0.9, 0.5, 0.3]
OWN = ["osub", "switch", "epsilon_greedy"]
SCHEDULES = [{"delay": 100}, {"batch": 100}, {"plays": 3}, {"delay": 100, "batch": 100, "plays": 3}]
HORIZONS = {"1e6": 1e6, "1e9": 1e9, "1e12": 1e12}
PATHS = {
    "bounded": klucb.Bounded(low=-0.1, high=0.7),
    "binomial, 2 trials": klucb.Binomial(trials=2),
    "binomial, 100 trials": klucb.Binomial(trials=100),
}
LEAPING = {
    "KL-UCB": (klucb.KLUCB(10), TEN_ARMS),
    "IMED": (klucb.IMED(10), TEN_ARMS),
    "DMED": (klucb.DMED(10), TEN_ARMS),
    "Thompson": (klucb.Thompson(10), TEN_ARMS),
    "Gaussian": (klucb.KLUCB(10, family=GAUSSIAN), klucb.Arms(TEN_ARMS, family=GAUSSIAN)),
    "empirical": (klucb.EmpiricalKLUCB(10), TEN_ARMS),
    "BayesUCB": (klucb.BayesUCB(10), TEN_ARMS),
}


def moss(total: float, count: float, t: float) -> float:
    """The anytime form, for ten arms."""
    return total / count + math.sqrt(max(math.log(t / (10 * count)), 0.0) / count)


def ucb_v(total: float, count: float, t: float) -> float:
    """It falls as the mean nears 1, so it is not monotone."""
    mean, level = total / count, math.log(t) / count
    return mean + math.sqrt(2 * mean * (1 - mean) * level) + 3 * level


def by_the_run(tools: Any, policy: Any, problem: Any, horizon: float, runs: int = 10) -> Work:
    """The simulator on one thread."""
    options = {"runs": runs, "seed": 0, "workers": 1, "progress": False}
    return partial(klucb.simulate, policy, problem, horizon, **options), runs


def own_index(tools: Any, index: Any, jit: bool, monotone: bool, horizon: float, runs: int) -> Work:
    """An `IndexPolicy`, by the round."""
    index = pytest.importorskip("numba").njit(index) if jit else index
    policy = klucb.IndexPolicy(10, index, monotone=monotone)
    return simulated(tools, TEN_ARMS, horizon, runs, policy)


def hand_written(tools: Any) -> Work:
    """UCB-V as a researcher would write it in numba."""
    njit = pytest.importorskip("numba").njit
    index = njit(ucb_v)

    @njit
    def play(means: Any, horizon: int, rng: Any) -> Any:
        sums, counts = np.zeros(means.size), np.zeros(means.size)
        for t in range(1, horizon + 1):
            best, choice = -math.inf, 0
            for arm in range(means.size):
                value = index(sums[arm], counts[arm], float(t)) if counts[arm] else math.inf
                if value > best:
                    best, choice = value, arm
            sums[choice] += rng.random() < means[choice]
            counts[choice] += 1
        return counts

    return partial(play, np.array(TEN_ARMS), 100_000, np.random.default_rng(0)), 100_000


def epsilon_greedy(state: Any, sums: Any, counts: Any, t: float, rng: Any) -> int:
    """About the cheapest policy, so the one that shows most of the simulator's own cost."""
    if rng.random() < 0.1:
        return int(rng.random() * counts.size)
    best, choice = -1.0, 0
    for arm in range(counts.size):
        value = sums[arm] / counts[arm] if counts[arm] else 2.0
        if value > best:
            best, choice = value, arm
    return choice


def own_policy(tools: Any, name: str, by_hand: bool) -> Work:
    """A `CustomPolicy` in numba, or the same function in a numba loop, by the round."""
    njit = pytest.importorskip("numba").njit
    select = runpy.run_path(str(ROOT / "examples/own_policies.py")).get(name) or njit(
        epsilon_greedy
    )
    state = np.zeros(10)
    if not by_hand:
        return simulated(tools, TEN_ARMS, 1e5, 2, klucb.CustomPolicy(10, select, state=state))

    @njit
    def play(state: Any, means: Any, horizon: int, rng: Any) -> Any:
        sums, counts = np.zeros(means.size), np.zeros(means.size)
        for t in range(1, horizon + 1):
            arm = select(state, sums, counts, float(t), rng)
            sums[arm] += rng.random() < means[arm]
            counts[arm] += 1
        return counts

    rng = np.random.default_rng(0)
    return lambda: play(state.copy(), np.array(TEN_ARMS), 100_000, rng), 100_000


def late(tools: Any, player: Any, schedule: dict[str, int]) -> Work:
    """KL-UCB with late rewards or slates, by the pull."""
    work, runs = by_the_run(tools, player, TEN_ARMS, 1e5, 2)
    return partial(work, **schedule), runs * 1e5 * schedule.get("plays", 1)


def named(schedule: dict[str, int]) -> str:
    """Return a case's name."""
    return ", ".join(f"{name}={value}" for name, value in schedule.items())


def with_pymab(tools: Any, name: str, **options: float) -> Work:
    """One run of 10^5 rounds on pymab's Rust back end."""
    pymab, policies = map(pytest.importorskip, ("pymab", "pymab.policies"))
    experiment = pymab.Experiment(
        environment=pymab.BanditEnvironment(np.array(TEN_ARMS), pymab.BernoulliReward()),
        policies={name: getattr(policies, name)(n_arms=10, **options)},
        config=pymab.ExperimentConfig(horizon=100_000, n_replicates=1, seed=0, backend="rust"),
    )
    return experiment.run, 100_000


def comparing(tools: Any, together: bool) -> Work:
    """Four policies, in one study or one by one."""
    policies = {name: LEAPING[name][0] for name in ("KL-UCB", "IMED", "DMED", "Thompson")}
    if together:
        return partial(klucb.compare, policies, TEN_ARMS, 1e5, runs=20, seed=0), 1
    return lambda: [klucb.simulate(p, TEN_ARMS, 1e5, runs=20, seed=0) for p in policies.values()], 1


def tracking(tools: Any) -> Work:
    """Track-and-Stop on the published problem, by the draw."""
    work = partial(klucb.identify, klucb.TrackAndStop(4), FOUR_ARMS, runs=5, seed=0, workers=1)
    return work, work().draws.sum()


def among_ties(tools: Any, arms: int) -> Work:
    """Rounds of a policy that was given totals in which many arms tie."""
    rng, policy = np.random.default_rng(0), klucb.KLUCB(arms, seed=0)
    counts = rng.integers(1, 100, arms)
    policy.add_counts(rng.binomial(counts, 0.1), counts)

    def work() -> None:
        for reward in (rng.random(100) < 0.1).tolist():
            policy.update(policy.select(), reward)

    return work, 100


for _name, _pair in LEAPING.items():
    for _label, _horizon in HORIZONS.items():
        add(f"{_name}, {_label}", by_the_run, *_pair, _horizon)
for _name, _family in PATHS.items():
    _low, _high = _family.range
    _problem = klucb.Arms(_low + (_high - _low) * np.array(TEN_ARMS), family=_family)
    add(f"{_name}, 1e12", by_the_run, klucb.KLUCB(10, family=_family), _problem, 1e12)
add("KL-UCB, 1e5", by_the_run, klucb.KLUCB(10), TEN_ARMS, 1e5, 100)
add("KL-UCB+, 1e12", by_the_run, klucb.KLUCBPlus(10), TEN_ARMS, 1e12)
add(
    "uniform means, 1e9",
    by_the_run,
    klucb.KLUCB(10),
    klucb.Prior(lambda rng: rng.random(10)),
    1e9,
    50,
)
add("two best arms, 1e9", by_the_run, klucb.KLUCB(10), [0.1, 0.1, *TEN_ARMS[2:]], 1e9)
add("rare rewards, 1e8", by_the_run, klucb.KLUCB(2), [1e-6, 3e-7], 1e8)
add("MOSS, numba", own_index, moss, True, True, 1e6, 5)
add("MOSS, Python", own_index, moss, False, True, 1e6, 1)
add("UCB-V, numba", own_index, ucb_v, True, False, 1e5, 5)
add("UCB-V, by hand", hand_written)
for _name in OWN:
    add(f"{_name}, CustomPolicy", own_policy, _name, False)
    add(f"{_name}, by hand", own_policy, _name, True)
for _schedule in SCHEDULES:
    add(named(_schedule), late, klucb.KLUCB(10), _schedule)
for _schedule in SCHEDULES[:2]:
    add(f"Experiment, {named(_schedule)}", late, klucb.Experiment(klucb.KLUCB(10)), _schedule)
for _label, _horizon, _runs in (("1e5", 1e5, 3), ("1e7", 1e7, 1)):
    _policy = klucb.GLRKLUCB(3, horizon=int(_horizon))
    add(f"GLR, {_label}", simulated, THREE_ARMS, _horizon, _runs, _policy)
add("window, three arms", simulated, THREE_ARMS, 1e5, 3, klucb.SlidingWindowKLUCB(3, window=1000))
add("SMPyBandits, GLR", lambda tools: (tools.peer("GLR"), 2000))
add("simulate, Thompson, 1e5", simulated, TEN_ARMS, 1e5, 20, klucb.Thompson(10))
add("pymab, KL-UCB", with_pymab, "KLUCBPolicy", c=1e-9)
add("pymab, Thompson", with_pymab, "BernoulliThompsonSamplingPolicy")
add("compare", comparing, True)
add("one by one", comparing, False)
add("Track-and-Stop", tracking)
add("baseline loop, four arms", baseline, FOUR_ARMS, 0, 100_000)
add("ties, 1e5 arms", among_ties, 10**5)
add("ties, 1e6 arms", among_ties, 10**6)
