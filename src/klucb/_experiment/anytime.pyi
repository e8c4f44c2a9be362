from typing import Any

from klucb._arguments.arrays import Floats

def plain_intervals(
    sums: Any, counts: Any, arms: Any, delta: Any, family: Any
) -> list[Floats] | None: ...
