from typing import final

from klucb._policies.engines.base import Engine

@final
class DirichletEngine(Engine): ...
