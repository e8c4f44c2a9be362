import numpy as np
from numpy.typing import NDArray

from klucb._arguments.arrays import Floats

def settle(
    parts: Floats,
    levels: Floats,
    order: NDArray[np.intp],
    sizes: list[int],
    controls: NDArray[np.intp],
    sign: float,
    wary: bool,
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]: ...
def alarms(excess: Floats, variance: Floats) -> Floats: ...
