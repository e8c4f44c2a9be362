from typing import Any

from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

UNLISTED: int
NEXT: int
CURRENT: int

@disjoint_base
class IMEDEngine(Engine): ...

@disjoint_base
class DMEDEngine(IMEDEngine):
    lists: Floats
    def set_lists(self, lists: Any) -> None: ...
