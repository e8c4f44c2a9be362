# mypy: disable-error-code="overload-overlap"
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeVar, overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

@type_check_only
class _OverridesUfuncs(Protocol):
    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any: ...

_Plain: TypeAlias = float | NDArray[Any] | Sequence[Any]
# pandas, xarray and Dask arrays come back as themselves.
_Foreign = TypeVar("_Foreign", bound=_OverridesUfuncs)

klucb_kl: np.ufunc
klucb_upper: np.ufunc
klucb_lower: np.ufunc
klucb_family_kl: np.ufunc
klucb_family_upper: np.ufunc
klucb_family_lower: np.ufunc
klucb_family_index: np.ufunc
klucb_family_mean: np.ufunc
klucb_level: np.ufunc
klucb_single_upper: np.ufunc
klucb_single_lower: np.ufunc
klucb_single_index: np.ufunc
klucb_exact_lower: np.ufunc
klucb_exact_upper: np.ufunc

@overload
def kl(p: float, q: float, *, family: FamilyBase | None = None, out: None = None) -> float: ...
@overload
def kl(
    p: _Plain, q: _Plain, *, family: FamilyBase | None = None, out: Floats | None = None
) -> Floats: ...
@overload
def kl(
    p: _Foreign, q: ArrayLike, *, family: FamilyBase | None = None, out: None = None
) -> _Foreign: ...
@overload
def kl(
    p: _Plain, q: _Foreign, *, family: FamilyBase | None = None, out: None = None
) -> _Foreign: ...
@overload
def kl(
    p: ArrayLike, q: ArrayLike, *, family: FamilyBase | None = None, out: Floats | None = None
) -> Floats: ...
@overload
def upper_bound(
    mean: float,
    level: float,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> float: ...
@overload
def upper_bound(
    mean: _Plain,
    level: _Plain,
    *,
    family: FamilyBase | None = None,
    out: Floats | None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> Floats: ...
@overload
def upper_bound(
    mean: _Plain,
    level: _Plain,
    *,
    family: FamilyBase | None = None,
    out: NDArray[np.floating[Any]] | None = None,
    threads: int = 1,
    dtype: DTypeLike,
) -> NDArray[np.floating[Any]]: ...
@overload
def upper_bound(
    mean: _Foreign,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: DTypeLike | None = None,
) -> _Foreign: ...
@overload
def upper_bound(
    mean: _Plain,
    level: _Foreign,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: DTypeLike | None = None,
) -> _Foreign: ...
@overload
def upper_bound(
    mean: ArrayLike,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: Floats | None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> Floats: ...
@overload
def upper_bound(
    mean: ArrayLike,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: NDArray[np.floating[Any]] | None = None,
    threads: int = 1,
    dtype: DTypeLike,
) -> NDArray[np.floating[Any]]: ...
@overload
def lower_bound(
    mean: float,
    level: float,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> float: ...
@overload
def lower_bound(
    mean: _Plain,
    level: _Plain,
    *,
    family: FamilyBase | None = None,
    out: Floats | None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> Floats: ...
@overload
def lower_bound(
    mean: _Plain,
    level: _Plain,
    *,
    family: FamilyBase | None = None,
    out: NDArray[np.floating[Any]] | None = None,
    threads: int = 1,
    dtype: DTypeLike,
) -> NDArray[np.floating[Any]]: ...
@overload
def lower_bound(
    mean: _Foreign,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: DTypeLike | None = None,
) -> _Foreign: ...
@overload
def lower_bound(
    mean: _Plain,
    level: _Foreign,
    *,
    family: FamilyBase | None = None,
    out: None = None,
    threads: int = 1,
    dtype: DTypeLike | None = None,
) -> _Foreign: ...
@overload
def lower_bound(
    mean: ArrayLike,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: Floats | None = None,
    threads: int = 1,
    dtype: type[np.float64] | None = None,
) -> Floats: ...
@overload
def lower_bound(
    mean: ArrayLike,
    level: ArrayLike,
    *,
    family: FamilyBase | None = None,
    out: NDArray[np.floating[Any]] | None = None,
    threads: int = 1,
    dtype: DTypeLike,
) -> NDArray[np.floating[Any]]: ...
def next_rounds(counts: NDArray[Any]) -> Floats: ...
