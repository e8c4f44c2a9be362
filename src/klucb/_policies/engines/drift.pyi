from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

@disjoint_base
class RecentEngine(Engine):
    recent_means: Floats
    recent_counts: Floats
    def recent_sums(self) -> Floats: ...

@disjoint_base
class DiscountedEngine(RecentEngine): ...

@disjoint_base
class WindowEngine(RecentEngine):
    def rounds(self) -> range: ...
    def export_window(self) -> tuple[list[int], list[float]]: ...
    def import_window(self, arms: Floats, rewards: Floats) -> None: ...
