# mypy: disable-error-code="overload-overlap"
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats
from klucb._core.ufuncs import _Foreign, _Plain

_Side: TypeAlias = Literal["both", "lower", "upper"]

SIDES: dict[str, int]

def side_number(side: str) -> int: ...
@overload
def binomial_interval(
    successes: float, trials: float, delta: float = 0.05, *, side: _Side = "both"
) -> tuple[float, float]: ...
@overload
def binomial_interval(
    successes: _Plain, trials: _Plain, delta: _Plain = 0.05, *, side: _Side = "both"
) -> tuple[Floats, Floats]: ...
@overload
def binomial_interval(
    successes: _Foreign, trials: ArrayLike, delta: ArrayLike = 0.05, *, side: _Side = "both"
) -> tuple[_Foreign, _Foreign]: ...
@overload
def binomial_interval(
    successes: ArrayLike, trials: ArrayLike, delta: ArrayLike = 0.05, *, side: _Side = "both"
) -> tuple[Any, Any]: ...
