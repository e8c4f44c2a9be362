from typing import Self

from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats

@disjoint_base
class Histograms:
    def __new__(cls, size: int, low: float, high: float, grid: int) -> Self: ...
    def export(self) -> list[dict[str, list[float]]]: ...
    def fill(self, arm: int, values: Floats, weights: Floats) -> None: ...
