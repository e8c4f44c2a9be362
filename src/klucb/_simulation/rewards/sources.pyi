from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

MOST_TRIALS: int

@disjoint_base
class Source:
    size: int
    def __init__(self, means: Floats, key: int, bottoms: Any = None) -> None: ...
    def sums(self, arm: int, pulls: int, n: int) -> Floats: ...

def halves(half: int, wins: int, n: int) -> NDArray[np.int64]: ...
def guide_to(tails: Floats) -> NDArray[np.uint32]: ...
def packed(table: Floats) -> NDArray[np.uint64]: ...

@final
class PathSource(Source):
    def __init__(
        self,
        means: Floats,
        family: FamilyBase | None,
        key: int,
        words: NDArray[np.uint64] | None = None,
        length: int | None = None,
    ) -> None: ...
    def rewards(self, arm: int, start: int, n: int) -> NDArray[np.int64]: ...

@final
class FamilySource(Source):
    def __init__(self, means: Floats, family: FamilyBase, key: int) -> None: ...

@final
class EmpiricalSource(Source):
    def __init__(
        self, values: Floats, tails: Floats, guide: NDArray[np.uint32], bottoms: Floats, key: int
    ) -> None: ...
