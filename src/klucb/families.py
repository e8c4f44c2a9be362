"""One-parameter families of reward distributions, all parametrised by their mean."""

from __future__ import annotations

import functools
import math
from typing import Any, ClassVar

import numpy as np

from klucb._arguments.arrays import Floats, doubles, within
from klucb._arguments.errors import outside
from klucb._arguments.labelled import ByArm, unlabelled
from klucb._arguments.numbers import real, whole
from klucb._core import family as _core

__all__ = [
    "Bernoulli",
    "Binomial",
    "Bounded",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "NegativeBinomial",
    "Poisson",
]


class Family(_core.FamilyBase):
    """The base of the built-in families. They are immutable, and equal by value.

    A family fixes the divergence between two means, and the range of rewards. With the family's
    divergence, KL-UCB applies to any one-parameter exponential family [1]_.

    See Also
    --------
    klucb.Bernoulli : The default, for any rewards in [0, 1].
    klucb.Bounded : For any rewards in another known range.
    klucb.kl : A family's divergence.
    klucb.Arms : Simulated arms that pay from a family.

    References
    ----------
    .. [1] O. Cappé, A. Garivier, O.-A. Maillard, R. Munos and G. Stoltz, "Kullback-Leibler Upper
       Confidence Bounds for Optimal Sequential Allocation", Annals of Statistics 2013.

    Examples
    --------
    >>> import klucb
    >>> isinstance(klucb.Poisson(), klucb.Family), klucb.Gamma(shape=2) == klucb.Gamma(shape=2.0)
    (True, True)
    """

    __slots__ = ()
    _parameters: ClassVar[tuple[str, ...]] = ()

    def _state(self) -> dict[str, Any]:
        """Return the built-in family that this one is, or derives from, as plain data."""
        name = next((name for name, kind in _BY_NAME.items() if isinstance(self, kind)), None)
        if name is None:
            raise TypeError(f"family must derive from one such as klucb.Poisson, got {self!r}")
        return {"name": name} | {n: getattr(self, n) for n in _BY_NAME[name]._parameters}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._parameters)
        return f"{type(self).__name__}({arguments})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self._code == other._code

    def __hash__(self) -> int:
        return hash(self._code)

    def __reduce__(self) -> tuple[Any, ...]:
        if type(self) in _BY_NAME.values():
            parameters = {name: getattr(self, name) for name in self._parameters}
            return functools.partial(type(self), **parameters), ()
        return _subclass_from_code, (type(self), self._code), self.__getstate__()


class Bernoulli(Family):
    """Rewards of 0 or 1, or any rewards in [0, 1].

    No reward in [0, 1] varies more than a Bernoulli one of the same mean, so this family's bounds
    hold for all of them [1]_.

    See Also
    --------
    klucb.Bounded : For rewards in another range.
    klucb.Binomial : For the successes in several trials at once.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(0.5, 0.1, family=klucb.Bernoulli()), 4)
    0.7129
    """

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(_core.FAMILY_NUMBERS["Bernoulli"])


class Bounded(Family):
    """Any rewards in [low, high]: the Bernoulli family, moved and stretched.

    Parameters
    ----------
    low, high : float
        The least and the greatest reward.

    See Also
    --------
    klucb.Bernoulli : The same family on [0, 1].
    klucb.EmpiricalKLUCB : A policy that does better if rewards are seldom at the ends of the range.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(3, 0.1, family=klucb.Bounded(low=1, high=5)), 4)
    3.8515
    """

    __slots__ = ()
    _parameters = ("low", "high")

    def __init__(self, *, low: float, high: float) -> None:
        low, high = real("low", low), real("high", high)
        if not -math.inf < low < high < math.inf:
            raise ValueError(
                f"low and high must be finite with low < high, got low={low!r}, high={high!r}"
            )
        super().__init__(_core.FAMILY_NUMBERS["Bounded"], low, high)

    @property
    def low(self) -> float:
        """The least reward."""
        return self._code[1]

    @property
    def high(self) -> float:
        """The greatest reward."""
        return self._code[2]


class Binomial(Family):
    """Successes in a fixed number of trials: `trials` times the Bernoulli divergence.

    Parameters
    ----------
    trials : int
        The trials in one reward, at most 2**53.

    See Also
    --------
    klucb.Bernoulli : For one trial at a time.
    klucb.Bounded : For counts with a known top, if the trials may not be independent.
    klucb.Poisson : For counts with no top.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(5, 1, family=klucb.Binomial(trials=10)), 4)
    7.1288
    """

    __slots__ = ()
    _parameters = ("trials",)

    def __init__(self, *, trials: int) -> None:
        super().__init__(_core.FAMILY_NUMBERS["Binomial"], whole("trials", trials, 1, 2**53))

    @property
    def trials(self) -> int:
        """The number of trials in one reward."""
        return int(self._code[1])


class Poisson(Family):
    """Counts of events, with no upper limit. A reward's variance equals its mean.

    See Also
    --------
    klucb.NegativeBinomial : For counts whose variance exceeds their mean.
    klucb.Binomial : For counts out of a fixed number of trials.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(0, 2.5, family=klucb.Poisson()), 4)
    2.5
    """

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(_core.FAMILY_NUMBERS["Poisson"])


class Exponential(Family):
    """Waiting times: the gamma family at shape 1.

    See Also
    --------
    klucb.Gamma : For positive rewards of another shape.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(1, 1, family=klucb.Exponential()), 4)
    6.3054
    """

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(_core.FAMILY_NUMBERS["Exponential"])


class Gamma(Family):
    """Gamma rewards of a known shape.

    Parameters
    ----------
    shape : float
        In [1e-100, 1e100]. A reward's variance is mean**2 / shape.

    See Also
    --------
    klucb.Exponential : The same family at shape 1.
    klucb.Gaussian : For rewards whose variance does not depend on their mean.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(1, 2, family=klucb.Gamma(shape=2)), 4)
    6.3054
    """

    __slots__ = ()
    _parameters = ("shape",)

    def __init__(self, *, shape: float) -> None:
        super().__init__(_core.FAMILY_NUMBERS["Gamma"], _shape("shape", shape))

    @property
    def shape(self) -> float:
        """The shape: a reward's variance is mean^2 / shape."""
        return self._code[1]


class Gaussian(Family):
    """Gaussian, or sub-Gaussian, rewards of a known standard deviation.

    Parameters
    ----------
    sigma : float
        The standard deviation.

    See Also
    --------
    klucb.Bounded : For rewards with a known range.
    klucb.UCB : The KL-UCB policy in this family.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(0, 0.5, family=klucb.Gaussian(sigma=2)), 4)
    2.0
    """

    __slots__ = ()
    _parameters = ("sigma",)

    def __init__(self, *, sigma: float) -> None:
        sigma = real("sigma", sigma)
        if not 0 < sigma < math.inf:
            raise ValueError(f"sigma must be in (0, inf), got {sigma!r}")
        super().__init__(_core.FAMILY_NUMBERS["Gaussian"], sigma)

    @property
    def sigma(self) -> float:
        """The standard deviation."""
        return self._code[1]


class NegativeBinomial(Family):
    """Counts of the failures before a given number of successes.

    Parameters
    ----------
    successes : float
        In [1e-100, 1e100], and not necessarily whole.

    See Also
    --------
    klucb.Poisson : For counts whose variance equals their mean.

    Examples
    --------
    >>> import klucb
    >>> round(klucb.upper_bound(0, 1, family=klucb.NegativeBinomial(successes=1)), 4)
    1.7183
    """

    __slots__ = ()
    _parameters = ("successes",)

    def __init__(self, *, successes: float) -> None:
        super().__init__(_core.FAMILY_NUMBERS["NegativeBinomial"], _shape("successes", successes))

    @property
    def successes(self) -> float:
        """The number of successes: a reward's variance is mean + mean^2 / successes."""
        return self._code[1]


_BY_NAME: dict[str, type[Any]] = {kind.__name__: kind for kind in Family.__subclasses__()}
_BERNOULLI = Bernoulli()


def _shape(name: str, value: float) -> float:
    value = real(name, value)
    low, high = _core.SHAPE_RANGE
    if not low <= value <= high:
        raise outside(name, value, low, high)
    return value


def _resolve(family: Family | None) -> Family:
    """Return the family that a `family=` argument stands for."""
    _core.check_family(family)
    return _BERNOULLI if family is None else family


def _arm_means(means: ByArm, family: Family | None) -> Floats:
    """Return a read-only copy of one mean for each arm; any finite ones if there is no family."""
    array = np.array(doubles("means", unlabelled(means)))
    if array.ndim != 1 or not array.size:
        raise ValueError(f"means must be one number for each arm, got shape {array.shape}")
    within("means", array, *(family.range if family else (-math.inf, math.inf)))
    array.flags.writeable = False
    return array


def _from_state(state: dict[str, Any]) -> Family:
    """Rebuild a family. Released pickles name this function, so it cannot move."""
    parameters = dict(state)
    name = parameters.pop("name")
    if name not in _BY_NAME:
        raise ValueError(f"family must be one of {', '.join(_BY_NAME)}, got {name!r}")
    family: Family = _BY_NAME[name](**parameters)
    return family


def _subclass_from_code(kind: type[Family], code: tuple[int, float, float]) -> Family:
    """Rebuild a user's subclass without its constructor. Pickles name this function too."""
    family = kind.__new__(kind)
    Family.__init__(family, *code)
    return family
