from collections.abc import Callable
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats
from klucb._simulation.rewards.sources import Source

@final
class Course:
    def __init__(
        self,
        ends: ArrayLike,
        means: Floats,
        plays: int,
        sources: Source | list[Callable[[int], Source]],
    ) -> None: ...
    def draw(self, run: int, bit_generator: np.random.BitGenerator) -> None: ...
