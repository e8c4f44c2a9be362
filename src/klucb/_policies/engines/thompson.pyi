from typing import final

from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

@disjoint_base
class ThompsonEngine(Engine): ...

@final
class TossingEngine(ThompsonEngine):
    key: int
    wins: Floats
    def set_wins(self, wins: Floats) -> None: ...
