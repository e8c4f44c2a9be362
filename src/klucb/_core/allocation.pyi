from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

def optimal_weights(means: Floats, family: FamilyBase) -> tuple[float, Floats]: ...
