import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.histograms import Histograms

LARGEST_REWARD: float

@disjoint_base
class Engine:
    size: int
    t: float
    done: bool
    may_fail: bool
    bit_generator: np.random.BitGenerator
    added: int
    removed: int
    low: float
    high: float
    sum_array: Floats
    count_array: Floats
    histograms: Histograms | None
    # (size, family, bit_generator, first), then what the subclass adds.
    def __init__(self, *arguments: object) -> None: ...
    def set_scores(self, scores: ArrayLike) -> None: ...
    def all_scores(self) -> Floats: ...
    def choose_top(self, k: int) -> list[int]: ...
    def learn_many(self, arms: ArrayLike, rewards: ArrayLike) -> None: ...
    def follow(self, arms: ArrayLike, rewards: ArrayLike) -> NDArray[np.bool_]: ...
    def set_totals(self, sums: ArrayLike, counts: ArrayLike, t: float) -> None: ...
