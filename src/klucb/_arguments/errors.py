"""The wording of domain errors, shared by the compiled and the Python layers."""

import math
from typing import Any


def describe_range(low: float, high: float) -> str:
    """Return an interval of finite numbers as text."""
    opening = "(-inf" if low == -math.inf else f"[{low:.15g}"
    closing = "inf)" if high == math.inf else f"{high:.15g}]"
    return f"{opening}, {closing}"


def outside(name: str, value: float, low: float, high: float) -> ValueError:
    """Return the error for a value that is not a finite number in [low, high]."""
    return ValueError(f"{name} must be in {describe_range(low, high)}, got {value!r}")


def bad_totals(total: float, count: float, low: float, high: float) -> ValueError:
    """Return the error for a sum and a count that no rewards in [low, high] give."""
    if not 0 <= count < math.inf:
        return outside("counts", count, 0, math.inf)
    return ValueError(
        f"sums must be a total of `counts` rewards in {describe_range(low, high)}, "
        f"got sums={total!r} with counts={count!r}"
    )


def shown(value: Any) -> str:
    """Return a value as a message shows it."""
    if isinstance(value, int) and value.bit_length() > 200:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
