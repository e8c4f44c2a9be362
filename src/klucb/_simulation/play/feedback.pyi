from typing import final

from klucb._policies.engines.base import Engine
from klucb._policies.engines.planner import Planner

@final
class Feedback:
    def __init__(
        self,
        engine: Engine,
        planner: Planner | None,
        delay: int,
        batch: int,
        plays: int,
        horizon: int,
    ) -> None: ...
