from typing import final

from klucb._arguments.arrays import Floats
from klucb._policies.engines.base import Engine

@final
class MaillardEngine(Engine):
    def probabilities(self) -> Floats: ...
