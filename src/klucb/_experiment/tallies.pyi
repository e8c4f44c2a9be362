from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

def deviations(means: Floats, family: FamilyBase) -> Floats: ...
def tallied(
    sums: Floats,
    counts: Floats,
    others: ArrayLike,
    family: FamilyBase,
    earlier: Floats | None = None,
) -> Floats: ...
