"""How much a policy's mean reward varies, found by playing it again on a log's rewards."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from klucb._experiment.logs import Log
from klucb._policies.contract import Handle, handle_of
from klucb._simulation.play.run import Run
from klucb._simulation.problem.tables import Empirical
from klucb._usercode.copies import reseeded_copy

# Within these, there are as many runs as take about a second if none leaps.
_FEWEST_RUNS, _MOST_RUNS = 20, 100
_COMPILED_ROUNDS, _PYTHON_ROUNDS = 5_000_000, 300_000
# More distinct rewards than this are pooled with their neighbours, so that runs can leap.
_MOST_VALUES = 64


def spread(policy: Any, log: Log, rounds: int) -> float:
    """Return the standard deviation of the policy's mean reward over so many rounds."""
    compiled = bool((handle := handle_of(policy)) and handle.compiled)
    runs = (_COMPILED_ROUNDS if compiled else _PYTHON_ROUNDS) // rounds
    runs = min(max(runs, _FEWEST_RUNS), _MOST_RUNS)
    if handle and compiled:
        means = _by_engine(handle, _as_problem(log, len(policy.arms)), rounds, runs)
    else:
        order = np.argsort(log.arms, kind="stable")
        parts = np.split(log.rewards[order], np.cumsum(np.bincount(log.arms))[:-1])
        pools = {name: part.tolist() for name, part in zip(log.names, parts, strict=False)}
        seeds = np.random.SeedSequence(0).spawn(runs)
        means = [_by_calls(reseeded_copy(policy, s), pools, rounds, s) for s in seeds]
    return float(np.std(means, ddof=1))


def _as_problem(log: Log, size: int) -> Empirical:
    rewards, arms = log.rewards[log.arms < size], log.arms[log.arms < size]
    values, places = np.unique(rewards, return_inverse=True)
    if values.size > _MOST_VALUES:
        ranks = np.arange(values.size) * _MOST_VALUES // values.size
        places = ranks[places]
        means = np.bincount(places, rewards) / np.bincount(places)
        values = np.clip(means, values[0], values[-1])
    weights = np.bincount(arms * values.size + places, minlength=size * values.size)
    weights = weights.reshape(size, values.size)
    # An arm that thinning left with no rows pays as all the arms do.
    return Empirical(values, np.where(weights.any(axis=1, keepdims=True), weights, weights.sum(0)))


@functools.cache
def _stream(run: int) -> tuple[int, Any]:
    """Return a run's key for its rewards, and the state of its policy's generator."""
    seeds = np.random.SeedSequence(0, spawn_key=(run,))
    return int(seeds.generate_state(1, np.uint64)[0]), np.random.PCG64(seeds.spawn(1)[0]).state


def _by_engine(handle: Handle, problem: Empirical, rounds: int, runs: int) -> list[float]:
    generator, times, means = np.random.PCG64(0), np.array([rounds], np.int64), []
    copied, before = handle.copier(generator), handle.totals()[0]
    for key, state in map(_stream, range(runs)):
        generator.state = state
        run = Run(engine := copied(), times)
        run.begin_phase(problem._source(key), problem.means, rounds)
        while not run.advance(0.02):
            pass
        means.append(float((engine.sum_array - before).sum()) / rounds)
    return means


def _by_calls(
    player: Any, pools: dict[Any, list[float]], rounds: int, seeds: np.random.SeedSequence
) -> float:
    total, used = 0.0, 0
    for chance in np.random.default_rng(seeds).random(rounds).tolist():
        arm = player.select()
        arm = arm.item() if isinstance(arm, np.ndarray) else arm
        if pool := pools.get(arm):  # as in the replay, an arm that was not logged is passed over
            player.update(arm, reward := pool[int(chance * len(pool))])
            total, used = total + reward, used + 1
    return total / max(used, 1)
