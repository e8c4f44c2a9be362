"""KL-UCB, and the policies that differ from it only in their threshold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import MOST_ROUNDS, non_negative, whole
from klucb._policies.abilities import Indices, Totals
from klucb._policies.base import L, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.leap import LeapingEngine
from klucb.families import Family, Gaussian, _resolve


def threshold_of(alpha: float = 0, c: float = 0, quota: float = 0) -> dict[str, float]:
    """Return the settings of a threshold, as an engine takes them."""
    return {"alpha": alpha, "c": c, "quota": quota}


@built_in(command="klucb")
class KLUCB(Indices[L], Totals[L]):
    """KL-UCB: pull each arm once, then the arm with the largest `klucb.index`.

    Before round t, an arm with N pulls has the threshold
    max(0, log t - alpha log N + c log max(1, log t)).

    With alpha = 0 this is the policy of Garivier and Cappé [1]_. Their proof takes c = 3, and their
    experiments take c = 0. Honda [2]_ bounds the regret for any alpha, at c = 0.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    alpha : float, default 0
        The weight of log N in the threshold.
    c : float, default 0
        The weight of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCBPlus : The variant with alpha = 1, which usually has less regret.
    klucb.EmpiricalKLUCB : For rewards that are seldom at the ends of their range.
    klucb.GLRKLUCB : For means that jump.
    klucb.select : The same choice, from sums and counts that you keep.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.
    .. [2] Junya Honda, "A Note on KL-UCB+ Policy for the Stochastic Bandit", arXiv 2019.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
    >>> policy.update(policy.select(), 0)
    >>> policy.select()
    'blue'
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        alpha: float = 0.0,
        c: float = 0.0,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        settings = {"alpha": non_negative("alpha", alpha), "c": non_negative("c", c)}
        self._setup(arms, family, seed, settings | {"family": family, "ties": ties})

    @property
    def alpha(self) -> float:
        """The weight of log N in the threshold."""
        return float(self._settings.get("alpha", 0))

    @property
    def c(self) -> float:
        """The weight of log log t in the threshold."""
        return float(self._settings.get("c", 0))

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return LeapingEngine(*self._common(size, generator), threshold_of(self.alpha, self.c))


@built_in(command="klucb+")
class KLUCBPlus(KLUCB[L]):
    """KL-UCB+: `KLUCB` with alpha = 1, whose threshold is log(t / N).

    Here t is the round, and N is the arm's pulls. Garivier and Cappé [1]_ propose this policy, and
    Honda [2]_ bounds its regret.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    c : float, default 0
        The weight of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : For any other alpha.
    klucb.KLUCBPlusPlus : For a known horizon.
    klucb.theory.honda_bound : The bound on its regret.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.
    .. [2] Junya Honda, "A Note on KL-UCB+ Policy for the Stochastic Bandit", arXiv 2019.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCBPlus(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        c: float = 0.0,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        super().__init__(arms, alpha=1.0, c=c, family=family, ties=ties, seed=seed)
        del self._settings["alpha"]

    @property
    def alpha(self) -> float:
        """Always 1."""
        return 1.0


@built_in(command="ucb")
class UCB(KLUCB[L]):
    """UCB, with the index mean + sigma sqrt(2 log t / N): KL-UCB in the Gaussian family.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    sigma : float, default 0.5
        The rewards' standard deviation. The default suits any rewards in [0, 1]. With sigma = 1
        this is UCB1 [1]_.
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : Tighter bounds for rewards in [0, 1], above all for means near 0 or 1.
    klucb.Gaussian : The family that this policy uses.

    References
    ----------
    .. [1] P. Auer, N. Cesa-Bianchi and P. Fischer, "Finite-time Analysis of the Multiarmed Bandit
       Problem", Machine Learning 2002.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.UCB(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        sigma: float = 0.5,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = Gaussian(sigma=sigma)
        self._setup(arms, family, seed, {"sigma": family.sigma, "ties": ties})


@built_in(command="klucb++")
class KLUCBPlusPlus(Indices[L], Totals[L]):
    """kl-UCB++: KL-UCB for a known horizon.

    With a horizon T and K arms, an arm with N pulls has the threshold log+(x (1 + log+(x)**2)),
    where x = T / (K N) and log+(x) = max(0, log x). The policy is Ménard and Garivier's [1]_.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    horizon : int
        The rounds that will be played.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCBPlus : For an unknown horizon.

    References
    ----------
    .. [1] P. Ménard and A. Garivier, "A Minimax and Asymptotically Optimal Algorithm for Stochastic
       Bandits", ALT 2017.

    Examples
    --------
    >>> import klucb
    >>> policy = klucb.KLUCBPlusPlus(2, horizon=1000)
    >>> result = klucb.simulate(policy, [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        horizon: int,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family, horizon = _resolve(family), whole("horizon", horizon, 1, MOST_ROUNDS)
        self._setup(arms, family, seed, {"horizon": horizon, "family": family, "ties": ties})

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return self._with_quota(size, generator, size)

    def _stand_in(self, engine: Engine, size: int) -> Engine:
        return self._with_quota(size, engine.bit_generator, engine.size)

    def _with_quota(self, size: int, generator: np.random.BitGenerator, arms: int) -> Engine:
        threshold = threshold_of(quota=self._settings["horizon"] / arms)
        return LeapingEngine(*self._common(size, generator), threshold)
