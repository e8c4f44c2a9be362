"""klucb under the names and signatures that SMPyBandits uses. That package is not imported.

The functions ignore `precision`: every result is accurate to the last few bits. They give NaN
for the NaN that SMPyBandits passes for an arm with no pulls.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import shown
from klucb._arguments.numbers import real, whole
from klucb._core.ufuncs import kl, lower_bound, upper_bound
from klucb._policies import registry
from klucb.families import Bounded, Exponential, Family, Gaussian, Poisson

__all__ = ["KLUCB", "klBern", "kllcbBern", "klucbBern", "klucbExp", "klucbGauss", "klucbPoisson"]

_POISSON, _EXPONENTIAL = Poisson(), Exponential()


def klBern(x: Any, y: Any) -> Any:
    """Return the Bernoulli divergence.

    Parameters
    ----------
    x, y : float or array_like
        The two means.

    Returns
    -------
    float or ndarray
        As `klucb.kl` gives it.

    See Also
    --------
    klucb.kl : The same divergence under klucb's own name, for any family.
    klucb.adapters.smpybandits.klucbBern : The upper bound that inverts it.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.klBern(0.5, 0.25), 4)
    0.1438
    """
    return kl(x, y)


def klucbBern(x: Any, d: Any, precision: float = 1e-6) -> Any:
    """Return the Bernoulli upper bound.

    Parameters
    ----------
    x, d : float or array_like
        The mean and the level.
    precision : float
        Ignored.

    Returns
    -------
    float or ndarray
        As `klucb.upper_bound` gives it.

    See Also
    --------
    klucb.upper_bound : The same bound under klucb's own name, for any family.
    klucb.adapters.smpybandits.kllcbBern : The lower bound.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.klucbBern(0.5, 0.1), 4)
    0.7129
    """
    return upper_bound(x, d)


def kllcbBern(x: Any, d: Any, precision: float = 1e-6) -> Any:
    """Return the Bernoulli lower bound.

    Parameters
    ----------
    x, d : float or array_like
        The mean and the level.
    precision : float
        Ignored.

    Returns
    -------
    float or ndarray
        As `klucb.lower_bound` gives it.

    See Also
    --------
    klucb.lower_bound : The same bound under klucb's own name, for any family.
    klucb.adapters.smpybandits.klucbBern : The upper bound.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.kllcbBern(0.5, 0.1), 4)
    0.2871
    """
    return lower_bound(x, d)


def klucbPoisson(x: Any, d: Any, precision: float = 1e-6) -> Any:
    """Return the Poisson upper bound.

    Parameters
    ----------
    x, d : float or array_like
        The mean and the level.
    precision : float
        Ignored.

    Returns
    -------
    float or ndarray
        As `klucb.upper_bound` gives it.

    See Also
    --------
    klucb.upper_bound : The same bound under klucb's own name, for any family.
    klucb.Poisson : The family to give it.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.klucbPoisson(0, 2.5), 4)
    2.5
    """
    return upper_bound(x, d, family=_POISSON)


def klucbExp(x: Any, d: Any, precision: float = 1e-6) -> Any:
    """Return the exponential upper bound.

    Parameters
    ----------
    x, d : float or array_like
        The mean and the level.
    precision : float
        Ignored.

    Returns
    -------
    float or ndarray
        As `klucb.upper_bound` gives it.

    See Also
    --------
    klucb.upper_bound : The same bound under klucb's own name, for any family.
    klucb.Exponential : The family to give it.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.klucbExp(1, 1), 4)
    6.3054
    """
    return upper_bound(x, d, family=_EXPONENTIAL)


def klucbGauss(x: Any, d: Any, *refused: Any, sig2x: float = 0.25, precision: float = 0.0) -> Any:
    """Return the Gaussian upper bound.

    Parameters
    ----------
    x, d : float or array_like
        The mean and the level.
    *refused
        A third positional argument raises TypeError, because SMPyBandits' klUCB policy passes its
        `tolerance` where SMPyBandits' klucbGauss takes the variance.
    sig2x : float, default 0.25
        The variance.
    precision : float
        Ignored.

    Returns
    -------
    float or ndarray
        As `klucb.upper_bound` gives it.

    See Also
    --------
    klucb.upper_bound : The same bound under klucb's own name, for any family.
    klucb.Gaussian : The family to give it, which takes a standard deviation.

    Examples
    --------
    >>> from klucb.adapters import smpybandits
    >>> round(smpybandits.klucbGauss(0, 2), 4)
    1.0
    """
    if refused:
        raise TypeError(
            f"klucbGauss takes no third positional argument, got {shown(refused[0])}: SMPyBandits' "
            "policies pass their tolerance there, which would become the variance. Pass the "
            "variance as `sig2x=`, and give such a policy a function of your own: "
            "`def bound(x, d, tolerance): return klucbGauss(x, d, sig2x=0.25)`"
        )
    return upper_bound(x, d, family=_gaussian(real("sig2x", sig2x)))


@functools.lru_cache(16)
def _gaussian(variance: float) -> Gaussian:
    if not 0 < variance < math.inf:
        raise ValueError(f"sig2x must be in (0, inf), got {variance!r}")
    return Gaussian(sigma=math.sqrt(variance))


class KLUCB:
    """`klucb.KLUCB` as a policy for SMPyBandits' Evaluator.

    Parameters
    ----------
    nbArms : int
        The number of arms.
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold. `c` is not SMPyBandits' factor
        on log t.
    lower, amplitude : float, default 0 and 1
        Rewards lie in [lower, lower + amplitude], unless a family is given.
    family : Family, optional
        The kind of rewards.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : The same policy for use outside SMPyBandits, with its sources.
    klucb.adapters.smpybandits.klucbBern : To speed up SMPyBandits' own klUCB policy instead.

    Examples
    --------
    >>> from klucb.adapters.smpybandits import KLUCB
    >>> policy = KLUCB(2)
    >>> policy.getReward(0, 0)
    >>> policy.choice()
    1
    """

    def __init__(
        self,
        nbArms: int,
        alpha: float = 0.0,
        c: float = 0.0,
        lower: float = 0.0,
        amplitude: float = 1.0,
        family: Family | None = None,
        seed: Any = None,
    ) -> None:
        self.nbArms, self.alpha, self.c, self.seed = nbArms, alpha, c, seed
        self.lower, self.amplitude, self.family = lower, amplitude, family
        self.startGame()

    def __str__(self) -> str:
        return f"klucb.KLUCB(alpha={self.alpha:g}, c={self.c:g})"

    def startGame(self) -> None:
        """Forget all rewards.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.startGame()
        >>> policy.t
        0
        """
        family = self.family
        if family is None and (self.lower, self.amplitude) != (0, 1):
            family = Bounded(low=self.lower, high=self.lower + self.amplitude)
        self._policy = registry.KLUCB(
            self.nbArms, alpha=self.alpha, c=self.c, family=family, seed=self.seed
        )

    @property
    def t(self) -> int:
        """The number of rewards so far."""
        return int(self._policy.t) - 1

    @property
    def pulls(self) -> NDArray[np.int64]:
        """Each arm's pulls."""
        return self._policy.counts.astype(np.int64)

    @property
    def rewards(self) -> Floats:
        """Each arm's total reward, scaled so that [lower, lower + amplitude] becomes [0, 1]."""
        return (self._policy.sums - self.lower * self._policy.counts) / self.amplitude

    @property
    def index(self) -> Floats:
        """Each arm's index."""
        return self._policy.indices()

    def getReward(self, arm: int, reward: float) -> None:
        """Record a reward.

        Parameters
        ----------
        arm : int
            The arm's position.
        reward : float
            What it paid.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.t
        1
        """
        self._policy.update(arm, reward)

    def choice(self) -> int:
        """Return the arm to pull.

        Returns
        -------
        int
            Its position.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.choice()
        1
        """
        return int(self._policy.select())

    def choiceWithRank(self, rank: int = 1) -> int:
        """Return an arm by the rank of its index.

        Parameters
        ----------
        rank : int, default 1
            The rank, where 1 is the arm with the largest index.

        Returns
        -------
        int
            Its position.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.choiceWithRank(2)
        0
        """
        return int(self._policy.select_top(rank)[-1])

    def choiceFromSubSet(self, availableArms: Iterable[int] | str = "all") -> int:
        """Return the best of some arms.

        Parameters
        ----------
        availableArms : iterable of int, or "all"
            Their positions.

        Returns
        -------
        int
            Its position.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.choiceFromSubSet([0])
        0
        """
        everyone = isinstance(availableArms, str) and availableArms == "all"
        return int(self._policy.select(None if everyone else availableArms))

    def choiceMultiple(self, nb: int = 1) -> NDArray[np.int64]:
        """Return the best arms.

        Parameters
        ----------
        nb : int, default 1
            How many.

        Returns
        -------
        ndarray
            Their positions, best first.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.choiceMultiple(2)
        array([1, 0])
        """
        return np.array(self._policy.select_top(nb))

    def estimatedOrder(self) -> NDArray[np.intp]:
        """Return the arms by increasing index.

        Returns
        -------
        ndarray
            Their positions.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.estimatedOrder()
        array([0, 1])
        """
        return np.argsort(self.index)

    def estimatedBestArms(self, M: int = 1) -> NDArray[np.intp]:
        """Return the arms with the largest indices.

        Parameters
        ----------
        M : int, default 1
            How many.

        Returns
        -------
        ndarray
            Their positions, best last.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.estimatedBestArms()
        array([1])
        """
        return self.estimatedOrder()[-whole("M", M, 1, self.nbArms) :]

    def computeIndex(self, arm: int) -> float:
        """Return one arm's index.

        Parameters
        ----------
        arm : int
            Its position.

        Returns
        -------
        float
            As in `index`.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.computeIndex(0)
        0.5
        """
        return float(self.index[whole("arm", arm, 0, self.nbArms - 1)])

    def computeAllIndex(self) -> None:
        """Do nothing, since `index` is always up to date. SMPyBandits' wrappers call this.

        Examples
        --------
        >>> from klucb.adapters.smpybandits import KLUCB
        >>> policy = KLUCB(2)
        >>> policy.getReward(0, 0)
        >>> policy.computeAllIndex()
        >>> policy.index
        array([0.5, inf])
        """
