"""KL confidence bounds and KL-UCB bandit policies."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from klucb import _old_pickles
from klucb import families as _families
from klucb._core import batch as _batch
from klucb._core.binomial import binomial_interval as binomial_interval
from klucb._core.ufuncs import kl as kl
from klucb._core.ufuncs import lower_bound as lower_bound
from klucb._core.ufuncs import upper_bound as upper_bound
from klucb._indices import index as index
from klucb._indices import select as select
from klucb._support.naming import public as _public
from klucb._version import __version__ as __version__
from klucb.families import *  # noqa: F403

if TYPE_CHECKING:
    from klucb import adapters as adapters
    from klucb import theory as theory
    from klucb._ball import kinf as kinf
    from klucb._ball import max_expectation as max_expectation
    from klucb._experiment.live import Experiment as Experiment
    from klucb._experiment.planning import plan as plan
    from klucb._experiment.plot import plot_test as plot_test
    from klucb._experiment.replay import Replay as Replay
    from klucb._experiment.replay import replay as replay
    from klucb._experiment.report import Report as Report
    from klucb._experiment.sequences import confidence_sequence as confidence_sequence
    from klucb._experiment.split import Split as Split
    from klucb._experiment.split_test import SplitTest as SplitTest
    from klucb._policies.registry import *  # noqa: F403
    from klucb._simulation.plot import plot_final_regret as plot_final_regret
    from klucb._simulation.plot import plot_regret as plot_regret
    from klucb._simulation.plot import plot_tail as plot_tail
    from klucb._simulation.problem.base import Arms as Arms
    from klucb._simulation.problem.changing import Changing as Changing
    from klucb._simulation.problem.prior import Prior as Prior
    from klucb._simulation.problem.sampled import Distributions as Distributions
    from klucb._simulation.problem.sampled import Sampler as Sampler
    from klucb._simulation.problem.tables import Empirical as Empirical
    from klucb._simulation.problem.tables import RewardTable as RewardTable
    from klucb._simulation.result import Result as Result
    from klucb._simulation.runner import compare as compare
    from klucb._simulation.runner import simulate as simulate
    from klucb._simulation.search import Identification as Identification
    from klucb._simulation.search import identify as identify
    from klucb._simulation.study import Study as Study
    from klucb._storage import editing as editing
    from klucb._storage import from_dict as from_dict
    from klucb._storage import load as load
    from klucb._storage import save as save
    from klucb._storage import to_dict as to_dict

_old_pickles.install()
for _compiled in (binomial_interval, index, kl, lower_bound, select, upper_bound):
    _public(_compiled)

_EAGER = "binomial_interval build_info get_include index kl lower_bound select upper_bound"
_MODULES = ("adapters", "theory")
# Loaded on first use, like the policies, so that `import klucb` costs little more than NumPy.
_LAZY = {
    "_ball": "kinf max_expectation",
    "_experiment.sequences": "confidence_sequence",
    "_experiment.live": "Experiment",
    "_experiment.planning": "plan",
    "_experiment.plot": "plot_test",
    "_experiment.replay": "Replay replay",
    "_experiment.report": "Report",
    "_experiment.split": "Split",
    "_experiment.split_test": "SplitTest",
    "_simulation.plot": "plot_final_regret plot_regret plot_tail",
    "_simulation.problem.base": "Arms",
    "_simulation.problem.changing": "Changing",
    "_simulation.problem.prior": "Prior",
    "_simulation.problem.sampled": "Distributions Sampler",
    "_simulation.problem.tables": "Empirical RewardTable",
    "_simulation.result": "Result",
    "_simulation.runner": "compare simulate",
    "_simulation.search": "Identification identify",
    "_simulation.study": "Study",
    "_storage": "editing from_dict load save to_dict",
}


def _policy_kinds() -> dict[str, type]:
    kinds: dict[str, type] = importlib.import_module("klucb._policies.contract").KINDS
    return kinds


def _public_names() -> list[str]:
    listed = " ".join([_EAGER, *_MODULES, *_LAZY.values()]).split()
    return sorted([*listed, *_families.__all__, *_policy_kinds()])


def _load(name: str) -> Any:
    home = next((module for module, names in _LAZY.items() if name in names.split()), None)
    if home:
        value = getattr(importlib.import_module(f"klucb.{home}"), name)
    elif name in _MODULES:
        value = importlib.import_module(f"klucb.{name}")
    elif name == "__all__":
        value = _public_names()
    elif name[:1].isupper() and name in _policy_kinds():
        value = _policy_kinds()[name]
    else:
        raise AttributeError(f"module 'klucb' has no attribute {name!r}")
    globals()[name] = value
    return value


if not TYPE_CHECKING:  # a type checker should still catch a misspelt name
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*_public_names(), "__version__"]


def build_info() -> dict[str, Any]:
    """Describe this build of klucb.

    Returns
    -------
    dict
        `"version"` is the release. `"simd"` names the vector instructions in use, and
        `"simd_available"` lists those that klucb can use on this machine.

    See Also
    --------
    klucb.get_include : The folder of the C header, for building an extension.

    Examples
    --------
    >>> import klucb
    >>> "portable" in klucb.build_info()["simd_available"]
    True
    """
    return {"version": __version__, "simd": _batch.SIMD, "simd_available": _batch.AVAILABLE}


def get_include() -> str:
    """Return the folder of klucb.h, for building C and C++ extensions.

    Returns
    -------
    str
        The path to add to the compiler's include directories.

    See Also
    --------
    klucb.build_info : The version of this build, and its vector instructions.

    Examples
    --------
    >>> import klucb
    >>> import os
    >>> os.listdir(klucb.get_include())
    ['klucb.h']
    """
    return os.path.join(os.path.dirname(__file__), "include")
