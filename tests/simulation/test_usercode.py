"""A user's code gives independent runs, and the same ones in any process, or is refused."""

import json
import multiprocessing

import numpy as np
import pytest

import klucb
from tests.processes import python

MEANS = [0.2, 0.4, 0.6, 0.8]


class Spawning:
    """Draws from a child of what it holds."""

    def __init__(self, parent):
        self.parent, self.rng = parent, None

    def select(self):
        self.rng = self.rng or np.random.default_rng(self.parent.spawn(1)[0])
        return int(self.rng.integers(4))

    def update(self, arm, reward):
        pass


def from_a_child(state, sums, counts, t, rng):
    return rng.spawn(1)[0].integers(4)


@pytest.mark.parametrize(
    "policy",
    [
        klucb.CustomPolicy(4, from_a_child),
        Spawning(np.random.default_rng(1)),
        Spawning(np.random.MT19937(1)),
        Spawning(np.random.SeedSequence(1)),
    ],
    ids=["rng", "Generator", "BitGenerator", "SeedSequence"],
)
def test_what_is_spawned_follows_the_seed_and_the_run(policy):
    first, threads, second = (
        klucb.simulate(policy, MEANS, 400, runs=4, seed=seed, workers=workers).pulls
        for seed, workers in ((0, 1), (0, 2), (1, 1))
    )
    assert first.tolist() == threads.tolist()
    assert len(np.unique([*first, *second], axis=0)) == 8


SCRIPT = """
import concurrent.futures, functools, json, multiprocessing, random, sys, types
import numpy as np
import klucb

RNG, WEIGHT, TABLE = np.random.default_rng(0), 2.0, np.ones(3)
OPTIONS, EMPTY, CACHE, calls, SCRATCH = {"weight": 2.0}, {}, {}, 0, np.zeros(1)

def legacy(arm, rng): return np.random.random()
def builtin(arm, rng): return random.random()
def shared(arm, rng): return RNG.random()
def own(arm, rng): return rng.random()
@functools.cache
def made(): return np.random.default_rng(0)
def lazy(arm, rng): return made().random()
def filled(s, n, t): return s / n + EMPTY.get("weight", 2) / n
def bound(s, n, t): return s / n + PARTIAL(n)
PARTIAL = functools.partial(min, 2.0)
def weight(): return WEIGHT
def nested(s, n, t): return s / n + weight() / n
def tabled(s, n, t): return s / n + TABLE[0] / n
def optional(s, n, t): return s / n + OPTIONS["weight"] / n

def counting(s, n, t):
    global calls
    calls += 1
    np.add.at(SCRATCH, 0, 1)
    return s / n + CACHE.setdefault(int(n), 1 / n)

class Fixed:
    arm = 0
    def select(self): return self.arm
    def update(self, arm, reward): pass

def pulls(policy, problem, pool):
    try:
        return klucb.simulate(policy, problem, 300, runs=8, seed=0, executor=pool).pulls.tolist()
    except ValueError as error:
        return str(error)

if __name__ == "__main__":
    found = {}
    context = multiprocessing.get_context(sys.argv[1])
    with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
        for sample in (own, legacy, builtin, shared, lazy):
            problem = klucb.Sampler(sample, [0.5] * 6)
            found[sample.__name__] = [pulls(klucb.KLUCB(6), problem, x) for x in (None, pool)]
        WEIGHT, TABLE[0], OPTIONS["weight"], Fixed.arm = 9.0, 9.0, 9.0, 1
        EMPTY["weight"], PARTIAL = 9.0, functools.partial(min, 9.0)
        for index in (nested, tabled, optional, filled, bound, counting):
            policy = klucb.IndexPolicy(2, index)
            found[index.__name__] = [pulls(policy, [0.4, 0.6], x) for x in (None, pool)]
        found["Fixed"] = [pulls(Fixed(), [0.4, 0.6], x) for x in (None, pool)]
    print(json.dumps(found))
"""


@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_globals_in_other_processes(tmp_path, start):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    found = json.loads(python(script, start).stdout)
    assert found["own"][0] == found["own"][1]
    drawn = {"legacy": "np.random", "builtin": "builtin's random", "shared": "shared's RNG"}
    for name, generator in (drawn | {"lazy": "lazy's made"}).items():
        assert f"got a draw from {generator}" in found[name][1]
    assert "got no items in place of some items for filled's EMPTY" in found["filled"][1]
    assert "got 2.0 in place of 9.0 for weight's WEIGHT" in found["nested"][1]
    assert "for bound's PARTIAL.args" in found["bound"][1]
    assert "for tabled's TABLE" in found["tabled"][1]
    assert "for optional's OPTIONS['weight']" in found["optional"][1]
    assert "got 0 in place of 1 for Fixed.arm" in found["Fixed"][1]
    assert found["counting"][0] == found["counting"][1]


LATE = """
import concurrent.futures, multiprocessing, numba, klucb
ARM = 0

@numba.njit
def select(state, sums, counts, t, rng):
    return ARM if t > 5000 else 0

if __name__ == "__main__":
    policy, ARM = klucb.CustomPolicy(2, select), 1
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        klucb.simulate(policy, [0.4, 0.6], 9000, runs=1, executor=pool)
"""


def test_a_compiled_global_that_matters_late_is_noticed(tmp_path):
    pytest.importorskip("numba")
    (script := tmp_path / "script.py").write_text(LATE)
    assert "got 1 in place of 0 for select's ARM" in python(script, check=False).stderr


def test_a_numba_without_a_private_name_is_named(monkeypatch):
    numba = pytest.importorskip("numba")
    index = numba.cfunc("f8(f8, f8, f8)")(lambda s, n, t: s / n)
    monkeypatch.delattr(index, "_sig")
    with pytest.raises(ImportError, match=r"works? with numba 0\.60 to .*'_sig'"):
        klucb.IndexPolicy(2, index)


def test_a_threshold_that_nothing_calls_is_refused():
    class Hooked(klucb.KLUCB):
        def threshold(self, t, counts):
            return 0.0

        def update(self, arm, reward):
            super().update(arm, reward)

    class Unrelated(klucb.KLUCB):
        def threshold(self):
            return 0.5

    class Calling(Hooked):
        def indices(self):
            return super().indices() + self.threshold(self.t, self.counts)

    with pytest.raises(TypeError, match=r"KLUCB never calls.*klucb\.ThresholdPolicy"):
        Hooked(2)
    assert {Calling(2).select(), Unrelated(2).select()} <= {0, 1}
