from typing_extensions import disjoint_base

from klucb._policies.thompson.engine import ThompsonEngine

@disjoint_base
class ThinningEngine(ThompsonEngine): ...
