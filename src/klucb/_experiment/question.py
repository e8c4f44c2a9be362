"""What a judge is asked, and what each of its methods answers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats
from klucb._arguments.numbers import probability, real
from klucb._experiment.periods import Places
from klucb.families import Family

Marks = NDArray[np.bool_]


class Question(NamedTuple):
    """`groups` numbers each arm's test, and `controls` has the place of each arm's control."""

    groups: Places
    controls: Places
    family: Family
    delta: float
    minimize: bool = False
    margin: float | None = None
    void: str | None = None  # why the caller knows that nothing can be proved

    @classmethod
    def of_one(cls, arms: int, control: int, *rest: Any, **options: Any) -> Question:
        """Return the question for a single test."""
        return cls(np.zeros(arms, np.intp), np.full(arms, control, np.intp), *rest, **options)

    def checked(self) -> Question:
        """Return it with a user's numbers as floats."""
        margin = None if self.margin is None else real("margin", self.margin)
        if margin is not None and not 0 < margin < math.inf:
            raise ValueError(f"margin must be positive and finite, got {self.margin!r}")
        return self._replace(delta=probability("delta", self.delta), margin=margin)


class Course(NamedTuple):
    """What is known of how a test ran, if its shares are not."""

    # Each is `tallied`, given its `others`. The first counts a pull when its reward is recorded.
    # Any second counts it when it is assigned, as low until then.
    tallies: Sequence[Callable[[Places], Floats]] = ()
    pending: Floats | None = None
    completed: tuple[Floats, Floats] | None = None  # what that function gives, if any are pending
    added: int = 0  # late and former arms, which a guarantee must cover
    removed: int = 0


class Comparison(NamedTuple):
    """Each of the first three is an estimate and its two bounds."""

    own: Sequence[Floats]  # of each arm's mean
    gaps: Sequence[Floats]  # of that less its control's
    base: Sequence[Floats]  # of its control's
    beaten: Marks
    best: Marks


# Comparisons that allow for more and more, each with the doubt that it adds. The last one stands.
Doubts = list[tuple[str, Comparison]]
