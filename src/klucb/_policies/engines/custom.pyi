from typing import Any, final

from numpy.typing import NDArray

from klucb._policies.engines.base import Engine

@final
class CustomEngine(Engine):
    state: NDArray[Any] | None
    history: NDArray[Any] | None
    def set_history(self, rows: list[Any]) -> None: ...
    def choose_one(self) -> int: ...
