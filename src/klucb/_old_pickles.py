"""Where released pickles look for what has since moved. New pickles name only public paths."""

import functools
import importlib
import sys
import types
from typing import Any

# A module that is gone, the one to ask in its place, and the names that pickles ask it for.
_MOVED = [
    ("_experiment.confidence", "klucb", "Report confidence_sequence"),
    ("_experiment.storage", "klucb", "from_dict load save to_dict"),
    ("_policies.drift.policy", "klucb", "DiscountedKLUCB SlidingWindowKLUCB"),
    ("_policies.empirical.policy", "klucb", "EmpiricalKLUCB"),
    ("_policies.function.calling", "klucb._usercode.index", "IndexFunction _from_library"),
    ("_policies.function.policy", "klucb", "IndexPolicy"),
    ("_policies.imed.policy", "klucb", "DMED IMED"),
    ("_policies.index.policy", "klucb", "KLUCB KLUCBPlus KLUCBPlusPlus UCB"),
    ("_policies.lucb.policy", "klucb", "KLLUCB"),
    ("_policies.thompson.policy", "klucb", "Thompson"),
    ("_policies.threshold.policy", "klucb", "ThresholdPolicy"),
    ("_policies.tracking.policy", "klucb", "TrackAndStop"),
    ("_simulation.problems", "klucb", "Arms Changing Empirical Prior RewardTable Sampler"),
]


def _find(home: str, names: str, name: str) -> Any:
    if name not in names.split():
        raise AttributeError(name)
    return getattr(importlib.import_module(home), name)


def install() -> None:
    """Stand an empty module at each old path, which loads a name only when a pickle asks for it."""
    for path, home, names in _MOVED:
        module = sys.modules[f"klucb.{path}"] = types.ModuleType(f"klucb.{path}")
        vars(module)["__getattr__"] = functools.partial(_find, home, names)
