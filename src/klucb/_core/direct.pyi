from typing import Any

import numpy as np
from numpy.typing import NDArray

from klucb._core.family import FamilyBase

def next_rounds(counts: NDArray[Any]) -> NDArray[np.float64]: ...
def select_arrays(
    sums: NDArray[Any],
    counts: NDArray[Any],
    t: NDArray[Any] | None,
    shape: tuple[int, ...],
    alpha: float,
    c: float,
    family: FamilyBase,
    bit_generator: np.random.BitGenerator | None,
) -> np.intp | NDArray[np.intp] | None: ...
