"""Thompson sampling."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.arrays import doubles, within
from klucb._arguments.numbers import MOST_ROUNDS
from klucb._policies.abilities import Slates, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import LARGEST_REWARD, Engine
from klucb._policies.engines.thinning import ThinningEngine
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
class Thompson(Slates[L], Totals[L]):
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
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        if family.range[1] < math.inf:
            within("family's range", np.array(family.range), -LARGEST_REWARD, LARGEST_REWARD)
        # Saved states may lack these two, so their defaults are left out.
        settings: dict[str, Any] = {} if family == Bernoulli() else {"family": family}
        if prior is not None:
            settings["prior"] = _checked_prior(prior, family)
        self._setup(arms, family, seed, settings | {"ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        prior = self._settings.get("prior") or _default_prior(self._family)
        return ThinningEngine(*self._common(size, generator), prior)
