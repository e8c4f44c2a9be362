from collections.abc import Iterable, Sequence
from typing import Any, final

from klucb._policies.engines.drift import RecentEngine

@final
class ChangeEngine(RecentEngine):
    changes: list[int]
    def export_arm(self, arm: int) -> tuple[int, float, list[tuple[list[float], list[float]]]]: ...
    def import_arms(self, starts: Any, totals: Any, weights: Any, sides: Sequence[Any]) -> None: ...
    def import_changes(self, changes: Iterable[int]) -> None: ...
