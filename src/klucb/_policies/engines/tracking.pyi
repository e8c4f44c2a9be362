from typing_extensions import disjoint_base

from klucb._arguments.arrays import Floats
from klucb._policies.engines.stopping import StoppingEngine

@disjoint_base
class TrackingEngine(StoppingEngine):
    weights: Floats
