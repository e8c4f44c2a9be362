"""The public surface of the installed klucb, and a specimen of each kind that can be pickled."""

import contextlib
import dataclasses
import importlib
import importlib.util
import inspect
import io
import json
import re
import shlex
from functools import partial

import numpy as np

import klucb
from klucb._cli import main
from tests import regions
from tests.catalogue import POLICIES, play
from tests.processes import ROOT

TABLES = ROOT / "tests/fixtures/tables"
MODULES = ["klucb", "klucb.families", "klucb.theory", "klucb.adapters.smpybandits"]
if importlib.util.find_spec("river"):
    MODULES.append("klucb.adapters.river")


def resolve(name):
    """Return the object at a name such as `klucb.theory:honda_bound` or `klucb:KLUCB.select`."""
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def walk():
    """Yield each public function and class by name, and the members that klucb gives a class."""
    for module in MODULES:
        for name in importlib.import_module(module).__all__:
            value = resolve(f"{module}:{name}")
            if not inspect.ismodule(value):
                yield f"{module}:{name}", value
            ours = [k for k in getattr(value, "__mro__", ()) if k.__module__.startswith("klucb")]
            for member in sorted({m for kind in ours for m in vars(kind) if m[0] != "_"}):
                yield f"{module}:{name}.{member}", getattr(value, member)


def signature(value):
    """Each parameter's name, kind and default; None for what is not called."""
    if not callable(value):
        return None
    parameters = inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in parameters.values()
        if p.name != "self"
    ]


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return set(re.findall(r"--[a-z-]*[a-z]", text.getvalue().split("\n\n")[0]))


def ranked(command):
    """The status and the rows of `klucb rank`, given a fixture's name and any flags."""
    name, *rest = shlex.split(command)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        status = main(["rank", str(TABLES / name), "--format", "json", *rest])
    return status, json.loads(text.getvalue() or "[]")


def pickles_by_name(value):
    """Whether pickle stores only a path to this, as it does inside a `functools.partial`."""
    return callable(value) and "." not in value.__qualname__ and "river" not in value.__module__


def sample(arm, rng):
    return rng.random() * (arm + 1) / 2


def draw_means(rng):
    return [0.75, 0.25]


def greedy(total, count, t):
    return (total + 1) / count


def in_turn(state, sums, counts, t, rng):
    state[0] += 1
    return state[0] % len(counts)


class Custom(klucb.ThresholdPolicy):
    def threshold(self, t, counts):
        return self.factor * np.log(t)


def specimens():
    found = {f"family-{type(family).__name__}": family for family in regions.FAMILIES}
    own = {"Custom": Custom, "IndexPolicy": partial(klucb.IndexPolicy, index=greedy, monotone=True)}
    own["CustomPolicy"] = partial(klucb.CustomPolicy, select=in_turn, state=np.zeros(1, int))
    for name, make in (POLICIES | own).items():
        policy = found[f"policy-{name}"] = make(["a", 7, "c"], seed=0)
        policy.factor = 2
        play(policy, 20)
    problems = [
        klucb.Arms([3, 1], family=klucb.Poisson()),
        klucb.RewardTable(np.eye(2, 40), [0.5, 0.25]),
        klucb.Empirical([0, 0.5, 1], [[1, 2, 3], [3, 2, 1]]),
        klucb.Sampler(sample, [0.25, 0.5]),
        klucb.Changing([[0.9, 0.1], [0.1, 0.9]], [20]),
        klucb.Prior([[0.9, 0.1]]),
    ]
    found |= {type(problem).__name__: problem for problem in problems}
    found["Result"] = klucb.simulate(klucb.KLUCB(2), [0.9, 0.5], 50, runs=2, checkpoints=3, seed=0)
    policies = {"a": klucb.KLUCB(2), "b": klucb.IMED(2)}
    settings = {"runs": 2, "checkpoints": 3, "seed": 0, "checkpoint_pulls": True}
    found["Study"] = klucb.compare(policies, klucb.Prior(draw_means), 50, **settings)
    found["Prior-function"] = [klucb.Prior(draw_means)]  # it has no means until it is played
    found["Identification"] = klucb.identify(klucb.TrackAndStop(2), [0.9, 0.1], runs=3, seed=0)
    for shares in ("equal", "adaptive"):
        test = found[f"SplitTest-{shares}"] = klucb.SplitTest(["a", 7, "c"], shares=shares, seed=0)
        for _ in range(3):
            split = found[f"Split-{shares}"] = test.split()
            counts = np.round([3000 * share for share in split.shares.values()])
            test.observe(split, np.round(counts * [0.04, 0.1, 0.05]), counts)
        found[f"Report-{shares}"] = test.report()
    test = found["SplitTest-changed"] = klucb.SplitTest(["a", 7], control=7, seed=0)
    test.observe(test.split(), [40, 60], [100, 100], squares=[20, 40])
    test.add_arm("c")
    split = found["Split-changed"] = test.split([0, 0.25, 0.75])
    test.observe(split, [0, 30, 45], [0, 50, 150])
    found["Report-changed"] = test.report(margin=0.5)
    experiment = found["Experiment"] = klucb.Experiment(klucb.KLUCB(["a", "b", "c"], seed=0))
    experiment.policy.add_counts([10, 90, 5], [100, 100, 100])
    experiment.assign(5)
    experiment.remove_arm("c")
    found["Report"] = experiment.report()
    found["Replay"] = klucb.replay(klucb.UCB(2, seed=0), [0, 1] * 200, np.arange(400) % 3 / 2)
    adapter = found["smpybandits"] = klucb.adapters.smpybandits.KLUCB(3, alpha=1, seed=0)
    adapter.getReward(1, 0.5)
    if "klucb.adapters.river" in MODULES:
        adapter = found["river"] = klucb.adapters.river.KLUCB(alpha=1, seed=0)
        adapter.update("a", 0.5)
        loss = importlib.import_module("river.metrics").MAE()
        adapter = found["river-loss"] = klucb.adapters.river.KLUCB(reward_obj=loss, seed=0)
        for arm, guess in (("a", 3), ("b", 1.5), ("a", 2)):
            adapter.update(arm, y_true=1, y_pred=guess)
    # A stored Dask graph names the ufuncs themselves.
    ufuncs = vars(importlib.import_module("klucb._core.ufuncs"))
    found["ufuncs"] = {name: f for name, f in ufuncs.items() if isinstance(f, np.ufunc)}
    return found


def contents(value):
    """What an object holds, as plain data."""
    match value:
        case None | str() | int() | float():
            return value
        case np.ndarray():
            return value.tolist()
        case list() | tuple():
            return [contents(item) for item in value]
        case dict():
            return {str(key): contents(item) for key, item in value.items()}
        case klucb.Family():
            return repr(value)
        case np.ufunc():
            return value.nin
        case klucb.Experiment() | klucb.SplitTest():
            return klucb.to_dict(value)
        case klucb.Split():
            return [klucb.to_dict(value), [value.arm(key) for key in (*range(30), *"visitor")]]
        case klucb.Study():
            return contents(dict(value))
        case klucb.Prior():
            return klucb.simulate(klucb.UCB(2), value, 2, runs=1).means.tolist()
        case klucb.Policy():
            coded = isinstance(value, Custom | klucb.IndexPolicy | klucb.CustomPolicy)
            whole = getattr(value, "state", None) if coded else klucb.to_dict(value)
            return contents([value.arms, value.sums, value.counts, value.t, value.factor, whole])
    if dataclasses.is_dataclass(value):
        return contents(vars(value))
    names = "means family table values weights times regret pulls settings alpha c rewards ranking"
    names = [*names.split(), "checkpoint_pulls"]
    return {name: contents(getattr(value, name)) for name in names if hasattr(value, name)}
