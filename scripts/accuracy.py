"""Sweep each region of the domain against mpmath; print its worst error and most solver steps.

    python -m scripts.accuracy [SAMPLES]

Errors cover the scalar and the vector path, in the units of docs/accuracy.md. Set
KLUCB_SIMD=portable for that build of the kernel. The exit status is 1 if a limit is exceeded.
"""

import sys

import numpy as np

import klucb
from klucb._core.solver import count_steps
from tests import regions, sweeps


def main(samples: int) -> int:
    """Print the tables, and return the number of limits exceeded."""
    rng, exceeded = np.random.default_rng(2), []

    def shown(worst: tuple[float, ...], limit: float) -> str:
        if worst[0] > limit:
            exceeded.append(worst)
        return f"{worst[0]:7.2f}"

    print(f"{klucb.build_info()['simd']}, {samples} samples a cell")
    print(f"{'':44}     kl  upper  lower  steps")
    for name, region in regions.REGIONS.items():
        means, levels = region(rng, samples)
        others = np.where(rng.random(samples) < 0.5, klucb.upper_bound(means, levels), means[::-1])
        row = shown(sweeps.worst_kl(means, others), 8)
        row += "".join(shown(sweeps.worst_bound(up, means, levels), 4) for up in (True, False))
        cases = zip(means, levels, strict=True)
        steps = max(count_steps(up, *case) for case in cases for up in (True, False))
        print(f"{name:44}{row}{steps:7}", flush=True)
    for family in regions.FAMILIES + regions.EXTREME_FAMILIES:
        means = regions.family_means(family, rng, samples)
        levels = regions.family_levels(means, rng, samples)
        row = shown(sweeps.worst_kl(*regions.family_pairs(family, rng, samples), family), 8)
        for upper in (True, False):
            row += shown(sweeps.worst_bound(upper, means, levels, family), 4)
        print(f"{family!r:44}{row}", flush=True)
    for alpha, c in ((0, 0), (1, 0), (1, 7), (0.5, 0), (2, 0), (2, 3)):
        sums, counts, t = regions.bandit_totals(rng, samples)
        t = np.where(rng.random(samples) < 0.3, counts + rng.integers(1, 9, samples), np.ceil(t))
        row = shown(sweeps.worst_index(sums, counts, t, alpha, c), 8)
        print(f"index, alpha={alpha}, c={c}".ljust(44) + row)
    for name, region in regions.COUNTS.items():
        error, *case = sweeps.worst_end(*region(rng, samples))
        print(
            f"exact ends / 1e-15: {name}".ljust(51) + shown((1e15 * error, *case), 20), flush=True
        )
    for worst in exceeded:
        print("over the limit (error, inputs):", worst)
    return len(exceeded)


if __name__ == "__main__":
    sys.exit(min(1, main(int(sys.argv[1]) if sys.argv[1:] else 2000)))
