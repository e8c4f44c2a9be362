from typing_extensions import disjoint_base

from klucb._policies.engines.index import IndexEngine

@disjoint_base
class EmpiricalEngine(IndexEngine): ...
