from typing import final

import numpy as np
from numpy.typing import NDArray

from klucb._policies.engines.base import Engine
from klucb._simulation.rewards.sources import PathSource

@final
class Sweeper:
    def __init__(self, engine: Engine, source: PathSource, pulls: NDArray[np.int64]) -> None: ...
