from collections.abc import Callable
from typing import Any, final

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._simulation.rewards.sources import Source

class SingleSource(Source):
    def __init__(self, size: int, key: int) -> None: ...

@final
class TableSource(SingleSource):
    def __init__(self, table: Floats) -> None: ...

@final
class BlockSource(SingleSource):
    def __init__(self, arms: list[Any], low: float, high: float, key: int) -> None: ...

@final
class SamplerSource(SingleSource):
    def __init__(
        self, sample: Callable[[int, np.random.Generator], float], address: int, size: int, key: int
    ) -> None: ...
