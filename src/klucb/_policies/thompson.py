"""Thompson sampling."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.arrays import doubles, within
from klucb._arguments.labelled import ByArm
from klucb._arguments.numbers import MOST_ROUNDS, check_flag, whole
from klucb._policies.abilities import Slates, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.distributions import KeepsHistograms, checked_grid
from klucb._policies.engines.base import LARGEST_REWARD, Engine
from klucb._policies.engines.dirichlet import DirichletEngine
from klucb._policies.engines.thinning import ThinningEngine
from klucb._policies.engines.thompson import TossingEngine
from klucb._support.state import State, export_generator, field, numbers
from klucb.families import Bernoulli, Family, Gaussian, NegativeBinomial, _resolve


def _default_prior(family: Family) -> tuple[float, float]:
    """Return the uniform prior of a bounded family, or else Jeffreys' (Korda et al. 2013)."""
    if family.range[1] < math.inf:
        return 1, 1
    if isinstance(family, Gaussian):
        return 0, math.inf
    if isinstance(family, NegativeBinomial):
        return 0, 0.5
    return (0, 0) if family._positive else (0.5, 0)


def _checked_prior(prior: Any, family: Family) -> list[float]:
    pair = doubles("prior", prior)
    if isinstance(family, Gaussian):
        rule = "a finite mean and a finite, positive standard deviation"
        valid = pair.shape == (2,) and (abs(pair) <= LARGEST_REWARD).all() and pair[1] > 0
    else:
        least = np.where(_default_prior(family), 1e-100, 0)
        rule = "two numbers, in " + " and ".join(f"[{x:g}, 2**53]" for x in least)
        valid = pair.shape == (2,) and ((least <= pair) & (pair <= MOST_ROUNDS)).all()
    if not valid:
        raise ValueError(f"prior must be {rule} for {family!r}, got {prior!r}")
    return [float(pair[0]), float(pair[1])]


@built_in(command="thompson", draws=True)
class Thompson(KeepsHistograms[L], Slates[L], Totals[L]):
    """Pull the arm with the largest draw from the posterior of its mean.

    This is Thompson sampling [1]_. By default rewards lie in [0, 1], and an arm with N pulls and
    total reward S has the posterior Beta(1 + S, 1 + N - S). A fractional reward counts as that
    fraction of a success.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    prior : (float, float), optional
        The parameters (a, b) of the conjugate prior. For a bounded family, the prior is Beta(a, b).
        For a Gaussian mean, it is normal with mean a and standard deviation b. For a Poisson mean,
        or an exponential or gamma rate, it is gamma with shape a and rate b. For the negative
        binomial chance of success, it is Beta(a, b).

        The default is uniform for a bounded family. For the others it is Jeffreys' prior [2]_, and
        each arm is then pulled once first.
    nonparametric : bool, default False
        Whether to draw a mean of the arm's own rewards and the top of the range, with flat
        Dirichlet weights. This is NPTS [3]_. It needs a bounded family, and takes no prior.
    grid : int, optional
        With `nonparametric`, the number of evenly spaced values to keep, as for `EmpiricalKLUCB`.
    binarize : bool, default False
        Whether to count each reward as a whole success with that chance, and otherwise as a failure
        [4]_. It needs a bounded family. `sums` still has the rewards themselves.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCBPlus : A policy that needs no prior, and draws at random only to break ties.
    klucb.compare : Simulate both on the same rewards.

    References
    ----------
    .. [1] W. R. Thompson, "On the Likelihood that One Unknown Probability Exceeds Another in View
       of the Evidence of Two Samples", Biometrika 1933.
    .. [2] N. Korda, E. Kaufmann and R. Munos, "Thompson Sampling for 1-Dimensional Exponential
       Family Bandits", NeurIPS 2013.
    .. [3] C. Riou and J. Honda, "Bandit Algorithms Based on Thompson Sampling for Bounded Reward
       Distributions", ALT 2020.
    .. [4] S. Agrawal and N. Goyal, "Analysis of Thompson Sampling for the Multi-armed Bandit
       Problem", COLT 2012.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.Thompson(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        family: Family | None = None,
        prior: tuple[float, float] | None = None,
        nonparametric: bool = False,
        grid: int | None = None,
        binarize: bool = False,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        if family.range[1] < math.inf:
            within("family's range", np.array(family.range), -LARGEST_REWARD, LARGEST_REWARD)
        # Saved states may lack these, so their defaults are left out.
        settings: dict[str, Any] = {} if family == Bernoulli() else {"family": family}
        if prior is not None:
            settings["prior"] = _checked_prior(prior, family)
        grid = checked_grid(family, nonparametric, grid)
        check_flag("binarize", binarize)
        if binarize and family.range[1] == math.inf:
            raise ValueError(f"family must have a bounded range to binarize, got {family!r}")
        if nonparametric and (binarize or prior is not None):
            given = "binarize=True" if binarize else f"prior={prior!r}"
            raise ValueError(f"nonparametric takes neither prior nor binarize, got {given}")
        chosen = {"nonparametric": bool(nonparametric), "grid": grid, "binarize": bool(binarize)}
        settings |= {name: value for name, value in chosen.items() if value}
        self._setup(arms, family, seed, settings | {"ties": ties})

    def add_counts(self, sums: ByArm, counts: ByArm) -> None:
        for name in self._settings.keys() & {"nonparametric", "binarize"}:
            raise ValueError(
                f"add_counts needs a policy that keeps only totals, got one with {name}=True: give "
                "the rewards to update_many"
            )
        super().add_counts(sums, counts)

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        common, settings = self._common(size, generator), self._settings
        if "nonparametric" in settings:
            return DirichletEngine(*common, settings.get("grid", 0))
        prior = settings.get("prior") or _default_prior(self._family)
        if "binarize" not in settings:
            return ThinningEngine(*common, prior)
        engine = TossingEngine(*common, prior)
        state = repr(export_generator(generator)).encode()  # to draw a key would change it
        engine.key = int.from_bytes(hashlib.blake2b(state, digest_size=8).digest())
        return engine

    def _memory(self) -> State:
        if isinstance(engine := self._engine, TossingEngine):
            return {"wins": engine.wins.tolist(), "key": f"{engine.key:x}"}
        return super()._memory()

    def _recall(self, engine: Any, memory: State) -> None:
        super()._recall(engine, memory)
        if isinstance(engine, TossingEngine):
            wins = numbers(memory, "wins", engine.size, 0, MOST_ROUNDS)
            if (wrong := wins > engine.count_array).any():
                raise ValueError(f"wins must not exceed counts, got {float(wins[wrong][0])!r}")
            engine.set_wins(wins)
            engine.key = whole("key", int(field(memory, "key", str), 16), 0, 2**64 - 1)

    def _reseed(self, generator: np.random.BitGenerator) -> None:
        super()._reseed(generator)
        if isinstance(engine := self._engine, TossingEngine):
            engine.key = int(generator.random_raw())

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        if "wins" in memory:
            return memory | {"wins": np.append(memory["wins"], 0)[origins].tolist()}
        return super()._rearrange(memory, origins)
