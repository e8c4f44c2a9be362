from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

IDLE: int
WANTED: int
ANSWER: int

@disjoint_base
class LUCBEngine(Engine):
    roles: Floats
    rounds: float
    owed: int
    def restart(self) -> None: ...
