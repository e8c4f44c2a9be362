"""KL Maillard sampling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._policies.abilities import Slates, Totals
from klucb._policies.base import L, built_in
from klucb._policies.engines.maillard import MaillardEngine
from klucb.families import Family, _resolve


@built_in(command="maillard", draws=True)
class Maillard(Slates[L], Totals[L]):
    """Draw an arm by chances that are known exactly, as a log needs for `replay`.

    This is KL Maillard sampling [1]_. Each arm is pulled once. After that, an arm with N pulls and
    the mean p has a chance in proportion to exp(-N kl(p, best mean)).

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.Thompson : Draws much as this does, by chances that have no closed form.

    References
    ----------
    .. [1] H. Qin, K.-S. Jun and C. Zhang, "Kullback-Leibler Maillard Sampling for Multi-armed
       Bandits with Bounded Rewards", NeurIPS 2023.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.Maillard(2), [0.9, 0.1], 1000, runs=1, seed=0)
    >>> int(result.pulls.argmax())
    0
    """

    _engine: MaillardEngine

    def __init__(
        self, arms: int | Iterable[L], *, family: Family | None = None, seed: Any = None
    ) -> None:
        family = _resolve(family)
        self._setup(arms, family, seed, {"family": family})

    def probabilities(self) -> Floats:
        """Return the chance that `select()` gives each arm.

        Returns
        -------
        ndarray
            One for each arm, in the order of `arms`. Arms with no pulls share all of it equally.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.Maillard(["red", "blue"])
        >>> policy.add_counts([5, 0], [10, 2])
        >>> policy.probabilities()
        array([0.8, 0.2])
        """
        with self._lock:
            return self._engine.probabilities()

    def _build(self, size: int, generator: np.random.BitGenerator) -> MaillardEngine:
        return MaillardEngine(*self._common(size, generator))
