from typing import Any, final

from typing_extensions import disjoint_base

from klucb._policies.engines.base import Engine

@disjoint_base
class FunctionEngine(Engine): ...

@final
class MonotoneEngine(FunctionEngine): ...

def room(index: float) -> float: ...
def check_order(
    function: Any, lower: tuple[float, float, float], higher: tuple[float, float, float]
) -> None: ...
