"""Hold another architecture's kernel to the accuracy table.

    python -m scripts.emulated_kernel NAME COMMAND...

COMMAND runs a build of kernel_driver.c, which must choose the kernel called NAME.
"""

import math
import struct
import subprocess
import sys

import numpy as np

import klucb
from tests import oracles, regions

BLOCK = 256
# Each as the Family of family.h: form, low, high, unit, per_unit, weight, trials, shape.
FORMS = {
    klucb.Bernoulli(): (0, 0, 1, 1, 1, 1, 1, 1),
    klucb.Poisson(): (1, 0, math.inf, 1, 1, 1, 1, 1),
    klucb.Gamma(shape=2.7): (2, 0, math.inf, 1, 1, 1, 1, 2.7),
    klucb.NegativeBinomial(successes=3): (3, 0, math.inf, 1, 1, 1, 1, 3),
}


def main(name: str, command: list[str]) -> bool:
    """Print each region's worst errors, and say whether all are within the table."""
    rng, passed = np.random.default_rng(0), True
    cases = [(label, klucb.Bernoulli(), region) for label, region in regions.REGIONS.items()]
    cases += [(repr(family), family, regions.bandit_mix) for family in list(FORMS)[1:]]
    print(f"{'':32} lower  upper  threshold  certified")
    for label, family, region in cases:
        blocks = [(*region(rng, BLOCK), regions.decades(rng, 0, 15, BLOCK)) for _ in range(4)]
        request = b"".join(
            struct.pack("<q8dq", *FORMS[family], 1, 0) + np.array(b).tobytes() for b in blocks
        )
        reply = subprocess.run(command, input=request, capture_output=True, check=True).stdout
        chosen, _, data = reply.partition(b"\n")
        *bounds, thresholds = np.hstack(np.frombuffer(data).reshape(-1, 3, BLOCK)).tolist()
        means, levels, rounds = np.hstack(blocks).tolist()
        errors = [
            max(
                oracles.bound_error(found, mean, level, upper, family) if found == found else 0
                for found, mean, level in zip(bounds[upper], means, levels, strict=True)
            )
            for upper in (False, True)
        ]
        pairs = zip(thresholds, rounds, strict=True)
        errors.append(max(oracles.ulps(found, oracles.threshold(t, 1, 0, 3)) for found, t in pairs))
        certified = np.isfinite(bounds).mean()
        print(f"{label:32}{errors[0]:6.2f}{errors[1]:7.2f}{errors[2]:11.2f}{certified:11.1%}")
        passed &= chosen.decode() == name and max(errors[:2]) <= 4 and errors[2] <= 8
        passed &= certified > 0.99 or region is not regions.bandit_mix
    return passed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], sys.argv[2:]))
