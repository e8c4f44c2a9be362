from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from klucb._policies.engines.base import Engine
from klucb._policies.engines.planner import Planner

@final
class Asking(Engine): ...

@final
class Batches:
    def __init__(self, policy: Any) -> None: ...
    def one_more(self, pending: dict[Any, int], until: float) -> list[Any]: ...
    def plan(
        self, pending: dict[Any, int], n: int, searching: bool = False
    ) -> NDArray[np.intp]: ...
    def ask(self, pending: dict[Any, int], n: int) -> NDArray[np.intp]: ...
    def play_out(self, planner: Planner, pending: dict[Any, int], n: int) -> NDArray[np.intp]: ...
