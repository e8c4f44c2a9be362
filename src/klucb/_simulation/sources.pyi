from collections.abc import Callable
from typing import final

from numpy.random import BitGenerator
from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

@disjoint_base
class Source:
    size: int
    def __init__(self, floors: Floats, bit_generator: BitGenerator) -> None: ...

@final
class CoinSource(Source):
    def __init__(
        self, chances: Floats, floors: Floats, family: FamilyBase, bit_generator: BitGenerator
    ) -> None: ...

@disjoint_base
class FamilySource(Source):
    def __init__(
        self, means: Floats, floors: Floats, family: FamilyBase, bit_generator: BitGenerator
    ) -> None: ...

@disjoint_base
class TableSource(Source):
    def __init__(self, table: Floats, floors: Floats, bit_generator: BitGenerator) -> None: ...

@disjoint_base
class EmpiricalSource(Source):
    def __init__(
        self, values: Floats, tails: Floats, floors: Floats, bit_generator: BitGenerator
    ) -> None: ...

@disjoint_base
class CallbackSource(Source):
    def __init__(
        self, sample: Callable[[int], float], size: int, bit_generator: BitGenerator
    ) -> None: ...
