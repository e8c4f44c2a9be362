from typing_extensions import disjoint_base

from klucb._policies.engines.ceilings import CeilingEngine

@disjoint_base
class IndexEngine(CeilingEngine): ...
