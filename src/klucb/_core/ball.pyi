from typing import Any

def solve_plain(
    inverse: bool,
    weights: Any,
    values: Any,
    target: Any,
    with_optimum: bool,
    allows_nan: bool = False,
) -> tuple[Any, Any] | None: ...
