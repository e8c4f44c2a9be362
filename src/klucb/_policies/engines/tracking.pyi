from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

@disjoint_base
class TrackingEngine(Engine):
    weights: Floats
    leader: int
    def restart(self) -> None: ...
