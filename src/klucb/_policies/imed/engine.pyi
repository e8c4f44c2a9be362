from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine
from klucb._policies.engines.histograms import Histograms

UNLISTED: int
NEXT: int
CURRENT: int

@disjoint_base
class IMEDEngine(Engine):
    histograms: Histograms | None

@disjoint_base
class DMEDEngine(IMEDEngine):
    lists: Floats
    def refill(self) -> None: ...
