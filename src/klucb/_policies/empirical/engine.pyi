from typing_extensions import disjoint_base

from klucb._policies.engines.histograms import Histograms
from klucb._policies.index.engine import IndexEngine

@disjoint_base
class EmpiricalEngine(IndexEngine):
    histograms: Histograms
