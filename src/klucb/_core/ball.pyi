from klucb._arguments.arrays import Floats

def solve_rows(
    inverse: bool,
    weights: Floats,
    values: Floats,
    targets: Floats,
    out: Floats,
    optimum: Floats | None,
) -> None: ...
