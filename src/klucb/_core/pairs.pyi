from klucb._arguments.arrays import Floats
from klucb._core.family import FamilyBase

def compare_pairs(rows: Floats, family: FamilyBase, gaps: bool) -> Floats: ...
