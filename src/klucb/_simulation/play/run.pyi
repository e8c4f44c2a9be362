from typing import final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine
from klucb._simulation.play.course import Course
from klucb._simulation.play.feedback import Feedback
from klucb._simulation.rewards.sources import Source

@disjoint_base
class ForeignEngine(Engine): ...

@final
class Run:
    regret: Floats
    pulls: NDArray[np.int64]
    played: int
    draws: int
    swept: int
    def __init__(
        self,
        engine: Engine,
        times: NDArray[np.int64],
        history: NDArray[np.int64] | None = ...,
        stops: bool = ...,
        feedback: Feedback | None = ...,
        regret: Floats | None = ...,
    ) -> None: ...
    def follow(self, course: Course) -> None: ...
    def begin_phase(
        self, source: Source, gaps: Floats, end: int, allowance: float = ...
    ) -> None: ...
    def advance(self, seconds: float) -> bool: ...
