"""Check that `select`'s brackets hold the index, and that its sieve keeps an arm whose index is the
bar. Needs cc.

They are compiled with half of their allowance for rounding.

python -m scripts.check_screen [MILLIONS]
"""

import ctypes
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import klucb
from tests import regions

Array = NDArray[np.float64]
CORE = Path(__file__).resolve().parents[1] / "src/klucb/_core"
PADDING = 16
DRIVER = """
#define ROUNDING (0.5 / 1048576)
#include "single_NAME.c"
LANE_ENTRY void drive(const Family *family, const Threshold *threshold, const double *sums,
                      const double *counts, const double *t, float *low, float *high, int n)
{
    ALIGNED float clocks[BLOCK + PADDING];
    for (int i = 0; i < n; i += BLOCK) {
        fill_clocks(threshold, t + i, BLOCK, 1, clocks);
        brackets(family, threshold, sums + i, counts + i, v_set(0), clocks, low + i, high + i,
                 BLOCK);
    }
}
LANE_ENTRY int count_kept(const Family *family, const Threshold *threshold, const double *sums,
                          const double *counts, const double *t, const double *bars, int n)
{
    int kept = 0, place;
    for (int i = 0; i + PADDING <= n; i++) {
        const lane clock = to_clock(threshold, v_set(t[i]));
        kept += sieve(family, threshold, sums + i, counts + i, clock, bars[i], 1, &place);
    }
    return kept;
}
"""


def score(index: Array, family: klucb.Family) -> Array:
    """Return the function of the index that screen.h brackets."""
    low, high = family.range
    if np.isinf(high):
        return index / family._shape
    half = 0.5 if high - low == np.inf else 1
    return (index * half - low * half) / (high * half - low * half)


def build(name: str, folder: Path) -> Path:
    """Compile the brackets of this instruction set, and return the library's path."""
    (folder / "driver.c").write_text(DRIVER.replace("NAME", name))
    flags = ["-O2", "-ffp-contract=off", "-shared", "-fPIC", f"-I{CORE}/simd"]
    subprocess.run(["cc", *flags, "driver.c", "-o", "driver.so", "-lm"], cwd=folder, check=True)
    return folder / "driver.so"


def call(function: Any, family: klucb.Family, *arrays: NDArray[Any]) -> Any:
    """Call one of the driver's functions."""
    pointers = (ctypes.c_void_p(array.ctypes.data) for array in arrays)
    return function(family._bytes(), *pointers, arrays[-1].size)


def check(name: str, library: Path, millions: float) -> None:
    """Print how many scores lie outside their brackets, and exit with 1 if any does."""
    n, passed = int(millions * 1e6) // 256 * 256, True
    driver, rng = ctypes.CDLL(str(library)), np.random.default_rng(0)
    print(f"{name:40} alpha outside  bracketed  median width  wrongly sieved  sieved 1% higher")
    for family in regions.FAMILIES + regions.EXTREME_FAMILIES:
        for alpha, c in ((0, 0), (1, 0), (0.5, 3), (2, 0)):
            sums, counts, t = regions.wide_totals(family, rng, n)
            low, high = np.empty((2, n), np.float32)
            given = family, np.array([alpha, c, 0.0]), sums, counts, t
            call(driver.drive, *given, low, high)
            index = klucb.index(sums[:, None], counts[:, None], t, alpha=alpha, c=c, family=family)
            sure = np.isfinite(high)
            if sure.any():
                found = score(index[sure, 0], family)
                low, high = low[sure].astype(float), high[sure].astype(float)
                outside = np.sum(~((low <= found) & (found <= high)))
                width = np.median((high - low) / np.maximum(abs(low), abs(high)))
                print(f"{family!r:40}{alpha:6}{outside:8}{sure.mean():11.1%}{width:14.1e}", end="")
                passed &= not outside
            if sure.any() and family.range[1] < np.inf:
                bars = np.clip(score(index[:, 0], family), 0, 1)
                lost = n - PADDING + 1 - call(driver.count_kept, *given, bars)
                kept = call(driver.count_kept, *given, bars + 0.01 * bars * (1 - bars))
                print(f"{lost:16}{1 - kept / n:18.1%}", end="")
                passed &= not lost
            if sure.any():
                print()
    sys.exit(not passed)


def main(millions: float) -> int | None:
    """Load the library in another process, as Windows cannot delete one that is still loaded."""
    name = klucb.build_info()["simd"]
    with tempfile.TemporaryDirectory() as folder:
        arguments = name, build(name, Path(folder)), millions
        process = multiprocessing.get_context("spawn").Process(target=check, args=arguments)
        process.start()
        process.join()
    return process.exitcode


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 1))
