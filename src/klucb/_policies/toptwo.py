"""A top-two search for the best arm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from klucb._arguments.numbers import probability
from klucb._policies.abilities import Chernoff, Stopping, checked_stopping
from klucb._policies.base import L, built_in
from klucb._policies.engines.toptwo import TopTwoEngine
from klucb.families import Family, _resolve


@built_in(command="toptwo", draws=True)
class TopTwo(Chernoff[L]):
    """Find the best arm by pulling either the leader or its strongest challenger.

    This is EB-TCI [1]_. The leader has the best mean. The challenger has the least W + log N, where
    W is the two arms' N kl(mean, pooled mean), summed. It stops and answers as `TrackAndStop` does.

    Parameters
    ----------
    arms : int or iterable of str or int
        A count K, for the labels 0 to K - 1, or the labels.
    beta : float, default 0.5
        The chance of pulling the leader.
    delta : float, default 0.05
        The greatest chance of a wrong answer.
    threshold : {"proven", "heuristic"}, default "proven"
        The threshold for stopping, as for `TrackAndStop`.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.TrackAndStop : Works out the best share for the leader too, at more cost for each pull.
    klucb.identify : Simulate how soon it stops, and how often it is right.

    References
    ----------
    .. [1] M. Jourdan, R. Degenne, D. Baudry, R. de Heide and E. Kaufmann, "Top Two Algorithms
       Revisited", NeurIPS 2022.

    Examples
    --------
    >>> import klucb
    >>> klucb.identify(klucb.TopTwo(3), [0.9, 0.2, 0.1], runs=3, seed=0).answers
    [[0], [0], [0]]
    """

    def __init__(
        self,
        arms: int | Iterable[L],
        *,
        beta: float = 0.5,
        delta: float = 0.05,
        threshold: Stopping = "proven",
        family: Family | None = None,
        seed: Any = None,
    ) -> None:
        family = _resolve(family)
        settings = {"beta": probability("beta", beta), "delta": probability("delta", delta)}
        rest = {"threshold": checked_stopping(threshold), "family": family}
        self._setup(arms, family, seed, settings | rest)

    def _searcher(self, size: int, generator: np.random.BitGenerator, *rule: Any) -> TopTwoEngine:
        return TopTwoEngine(*self._common(size, generator), *rule, self._settings["beta"])
