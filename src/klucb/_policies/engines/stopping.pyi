from typing import final

from typing_extensions import disjoint_base

from klucb._core.family import FamilyBase
from klucb._policies.engines.base import Engine

@disjoint_base
class StoppingEngine(Engine):
    leader: int
    def restart(self) -> None: ...

@final
class Referee(StoppingEngine):
    def __init__(
        self, player: Engine, family: FamilyBase | None, delta: float, proven: bool
    ) -> None: ...
