from typing_extensions import disjoint_base

from klucb._policies.engines.base import Engine

@disjoint_base
class CallbackEngine(Engine): ...
