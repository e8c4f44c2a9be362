"""KL-UCB with a user's threshold."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, doubles
from klucb._policies.abilities import Indices, Totals
from klucb._policies.base import AnyL, Ties, built_in
from klucb._policies.engines.base import Engine
from klucb._policies.engines.threshold import CallbackEngine
from klucb.families import Family, _resolve


@built_in(command=None, storable=False)
class ThresholdPolicy(Indices[AnyL], Totals[AnyL]):
    """KL-UCB with a threshold of your own: subclass this and define `threshold`.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    ties : {"random", "first"}, default "random"
        Whether a tie is broken uniformly at random, or goes to the first of the tied arms.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : Faster, if its `alpha` and `c` can express your threshold.
    klucb.IndexPolicy : For a whole index of your own.

    Examples
    --------
    >>> import klucb
    >>> import numpy as np
    >>> class Cautious(klucb.ThresholdPolicy):
    ...     def threshold(self, t, counts):
    ...         return 2 * np.log(t)
    >>> Cautious(3, ties="first").select()
    0
    """

    def __init__(
        self,
        arms: int | Iterable[AnyL],
        *,
        family: Family | None = None,
        ties: Ties = "random",
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        self._setup(arms, family, seed, {"family": family, "ties": ties})

    def threshold(self, t: float, counts: Floats) -> ArrayLike:
        """Return the threshold in a round. A subclass defines this.

        Parameters
        ----------
        t : float
            The round about to be played.
        counts : ndarray
            The pulls of each arm, leaving out the arms that have none.

        Returns
        -------
        float or ndarray
            One number, or one for each count. A negative threshold counts as 0.

        Examples
        --------
        >>> import klucb
        >>> import numpy as np
        >>> class Cautious(klucb.ThresholdPolicy):
        ...     def threshold(self, t, counts):
        ...         return 2 * np.log(t)
        >>> policy = Cautious(1)
        >>> policy.update(0, 0)
        >>> policy.indices()
        array([0.75])
        """
        raise NotImplementedError(f"{type(self).__name__} must define threshold(t, counts)")

    def _thresholds(self, t: float, counts: Floats) -> Floats:
        played, thresholds = counts > 0, np.full(counts.shape, math.inf)
        if played.any():
            values = doubles("threshold", self.threshold(t, counts[played]))
            if values.shape not in ((), (played.sum(),)) or np.isnan(values).any():
                raise ValueError(
                    f"threshold must return one number, or one for each count, got {values!r}"
                )
            thresholds[played] = np.maximum(values, 0)
        return thresholds

    def _build(self, size: int, generator: np.random.BitGenerator) -> Engine:
        return CallbackEngine(*self._common(size, generator), self._thresholds)
