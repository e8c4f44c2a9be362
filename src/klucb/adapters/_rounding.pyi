from klucb._arguments.arrays import Floats
from klucb.families import Family

def restored(family: Family, totals: Floats, counts: Floats | float, epsilon: float) -> Floats: ...
