"""Problems whose rewards come from a user's function or distributions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import doubles
from klucb._arguments.errors import shown
from klucb._arguments.labelled import places_of
from klucb._arguments.numbers import MOST_ROUNDS, real
from klucb._policies.engines.base import LARGEST_REWARD
from klucb._simulation.problem.base import Problem, frozen
from klucb._simulation.problem.laws import law_of
from klucb._simulation.rewards import singles, sources
from klucb._support.naming import public
from klucb._usercode.copies import reseeded_copy
from klucb._usercode.jitted import compiled_sampler, is_jitted
from klucb._usercode.sending import compiled_with
from klucb.families import _arm_means


@public
class Sampler(Problem):
    """A problem whose rewards come from a function of yours.

    Parameters
    ----------
    sample : callable
        `sample(arm, rng)` takes an arm's position and a NumPy generator, and returns one reward.
        Each run calls a fresh copy of the function. A numba function runs as compiled code,
        without the GIL.
    means : array_like
        The true means, which define regret.

    See Also
    --------
    klucb.Arms : Faster, for rewards from a built-in family.
    klucb.Distributions : For SciPy's distributions, or observed rewards.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.Sampler(lambda arm, rng: rng.beta(1 + 8 * arm, 1), [0.5, 0.9])
    >>> int(klucb.simulate(klucb.KLUCB(2), problem, 200, runs=1, seed=0).pulls.argmax())
    1
    """

    _has_code = True

    def __init__(
        self, sample: Callable[[int, np.random.Generator], float], means: ArrayLike
    ) -> None:
        if not callable(sample):
            raise TypeError(f"sample must be a function of (arm, rng), got {sample!r}")
        self._sample, self._means = sample, _arm_means(means, None)
        self._places = places_of(means)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        return type(self), (self._sample, self._means[order])

    @functools.cached_property
    def _code(self) -> Any:
        """What numba has compiled, or None if the function must be called from Python."""
        code = compiled_sampler(self._sample) if is_jitted(self._sample) else None
        if code:
            compiled_with(self._sample)
        return code

    @property
    def _compiled(self) -> bool:
        return self._code is not None

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        if self._code:
            return singles.SamplerSource(self._code, self._code.address, self._means.size, key)
        sample = reseeded_copy(self._sample, np.random.SeedSequence(key), closures=True)
        return singles.SamplerSource(
            lambda arm, rng: real("a sampled reward", sample(arm, rng)), 0, self._means.size, key
        )


@public
class Distributions(Problem):
    """A problem whose arms pay from any distributions. Every policy gets the same rewards.

    Parameters
    ----------
    arms : sequence or mapping
        For each arm, a SciPy distribution with all its parameters, or an array of observed rewards,
        which are drawn with replacement. A mapping gives the arms labels, as do the columns of a
        pandas frame.
    clip : (float, float), optional
        Rewards outside this finite range are moved to its ends. `means` allows for that.

    Raises
    ------
    ValueError
        If an arm has no finite mean, lies on a circle, or is discrete with a fractional `loc`.

    See Also
    --------
    klucb.Arms : Faster, for rewards from a built-in family.
    klucb.Sampler : For rewards from a function of yours.

    Examples
    --------
    >>> import klucb
    >>> problem = klucb.Distributions([[0.25, 0.5, 3], [0, 0.5]], clip=(0, 0.75))
    >>> problem.means
    array([0.5 , 0.25])
    >>> int(klucb.simulate(klucb.KLUCB(2), problem, 1000, runs=1, seed=0).pulls.argmax())
    0
    """

    _has_code = True

    def __init__(self, arms: Iterable[Any], *, clip: tuple[float, float] | None = None) -> None:
        if isinstance(arms, str) or not isinstance(arms, Iterable):
            raise TypeError(f"arms must be a sequence or a mapping of them, got {shown(arms)}")
        self._clip, self._places = _checked_clip(clip), places_of(arms)
        pairs = arms.items() if hasattr(arms, "items") else enumerate(arms)
        self._laws = [law_of(f"arms[{label!r}]", arm, self._clip) for label, arm in pairs]
        if not self._laws:
            raise ValueError(f"arms must have at least one arm, got {shown(arms)}")
        self._means = frozen("means", [law.mean for law in self._laws], 1, "")
        self._support = min(law.low for law in self._laws), max(law.high for law in self._laws)

    def _arguments(self, order: Any) -> tuple[Any, ...]:
        given = [self._laws[arm].given for arm in np.arange(len(self._laws))[order]]
        return functools.partial(type(self), clip=self._clip), (given,)

    def _source(self, key: int, horizon: int = MOST_ROUNDS) -> sources.Source:
        low, high = self._clip or (-math.inf, math.inf)
        return singles.BlockSource([law.sampler for law in self._laws], low, high, key)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"clip": self._clip and list(self._clip)}


def _checked_clip(clip: Any) -> tuple[float, float] | None:
    if clip is None:
        return None
    ends = doubles("clip", clip)
    if ends.shape != (2,) or not -LARGEST_REWARD <= ends[0] < ends[1] <= LARGEST_REWARD:
        raise ValueError(
            f"clip must be two rising numbers within ±{LARGEST_REWARD:g}, got {shown(clip)}"
        )
    return float(ends[0]), float(ends[1])
