"""The ratios that are reported: one case's time for a unit of work over another's."""

from typing import NamedTuple

import klucb
from benchmarks import exact, frameworks, papers, serving, short, tables  # noqa: F401 (they add their cases)
from benchmarks.cases import ALPHAS, FAMILIES, POLICIES
from benchmarks.selecting import FEW, MANY, STATES, VARIANTS, label
from benchmarks.simulating import HORIZONS, LEAPING, OWN, PATHS, SCHEDULES, named
from tests.regions import REGIONS


class Ratio(NamedTuple):
    """The target is at least `least` and at most `most`, where they are given.

    With `most`, the first case may take `allowance` nanoseconds more.
    """

    over: str
    under: str
    least: float | None = None
    most: float | None = None
    allowance: float = 0


# The most that a run may cost.
PLAIN_ROUNDS = {
    (name, horizon): rounds * (10 if name == "empirical" else 3)
    for name in list(LEAPING)[1:-1]
    for horizon, rounds in (("1e6", 850), ("1e9", 6000))
} | {("IMED", "1e12"): 10_000, ("DMED", "1e12"): 10_000}
PLAIN_ROUNDS["BayesUCB", "1e9"] = 28_000  # 50 ms
# How many times as fast as SciPy an exact interval must be, on AVX2.
EXACT = {"20": 10, "1,000": 10, "1e5": 30, "1e8": 100, "mixed": 20, "fractional": 10}
AVX512 = klucb.build_info()["simd"] == "avx512"
COLD = Ratio("bisection, upper", "cold, upper", 70)
RATIOS = [
    *(
        Ratio(
            label(theirs, shape, state),
            label(ours + t, shape, state),
            3 if shape in FEW else 2 if len(shape) == 1 else 1.5,
        )
        for ours, theirs, shapes in (("select", "UCB1", FEW + MANY), ("index", "UCB1 index", FEW))
        for shape in shapes
        for state in STATES
        for t in ("", ", no t")
    ),
    *(
        Ratio(label(name, shape, "random"), label("select", shape, "random"), None, 1.5, 500)
        for name in VARIANTS
        for shape in [(10,), (1000,), (10**5,), (1000, 10)]
    ),
    *(Ratio("two ufuncs", f"{name} of ten", 1) for name in ("upper_bound", "kl")),
    *(Ratio(f"kl formula, {size}", f"kl, {size}", 2) for size in (65_536, 10**6)),
    Ratio("family in numba", "two ufuncs", most=0, allowance=2000),
    *(Ratio(f"batch, index, alpha {alpha}", "batch, index", most=1.3) for alpha in ALPHAS),
    *(
        Ratio(f"bisection, {side}", f"{kind}, {side}{path}", targets[AVX512 and not path])
        for kind, targets in (("batch", (70, 85)), ("float32", (200, 250)))
        for side in ("upper", "lower")
        for path in ("", ", AVX2")[: 1 + AVX512]
    ),
    Ratio("bisection, upper", "batch, index", 30),
    *(Ratio(f"bisection, {name}", f"batch, {name}", 25) for name in FAMILIES),
    Ratio("SciPy", "batch, upper"),
    Ratio("SMPyBandits, bounds", "batch, upper"),
    Ratio("bisection, upper", "scalar, C", 7),
    Ratio("Python call, bisection", "Python call", 3),
    Ratio("SMPyBandits, ball", "ball", 100),
    Ratio("1e7 elements", "1e7 elements, 2 threads", 1.7),
    Ratio("SMPyBandits, rounds", "round", 500),
    Ratio("round, river", "round", 20),
    Ratio("index, 10,000 arms", "round, 10,000 arms", 20),
    Ratio("assign", "round", most=1),
    Ratio("assign one", "round", most=5),
    Ratio("split.arm", "SHA-256", most=3),
    Ratio("report, 1,000 periods", "report, 100 periods", most=3),
    Ratio("history, 1,000 periods", "history, 100 periods", most=1.5),
    Ratio("baseline loop", "simulate", 600),
    Ratio("KL-UCB, 1e5", "baseline loop", most=250),
    Ratio("SMPyBandits, 2,000 rounds", "simulate"),
    Ratio("KL-UCB, 1e12", "baseline loop", most=1000),
    Ratio("KL-UCB+, 1e12", "baseline loop", most=1500),
    *(Ratio(f"{name}, 1e12", "KL-UCB, 1e12", most=2 if name == "bounded" else 5) for name in PATHS),
    Ratio("uniform means, 1e9", "baseline loop", most=1500),
    Ratio("two best arms, 1e9", "baseline loop", most=40_000),
    Ratio("baseline loop, equal best", "simulate, equal best", 100),
    Ratio("baseline loop, captions", "simulate, captions", 4 * 4200),
    Ratio("simulate, 500 runs", "simulate, 500 runs, 2 workers", 1.7),
    *(
        Ratio(f"{name}, {horizon}", "baseline loop", most=PLAIN_ROUNDS.get((name, horizon)))
        for name in LEAPING
        for horizon in HORIZONS
        if (name, horizon) != ("KL-UCB", "1e12")
    ),
    Ratio("rare rewards, 1e8", "baseline loop", most=8500),
    Ratio("baseline loop", "MOSS, numba", 100),
    Ratio("baseline loop", "MOSS, Python", 3),
    Ratio("UCB-V, numba", "UCB-V, by hand", most=1.5),
    *(Ratio(f"{name}, CustomPolicy", f"{name}, by hand", most=1.5) for name in OWN),
    *(Ratio(named(schedule), "baseline loop", most=0.2) for schedule in SCHEDULES),
    *(Ratio(f"Experiment, {named(schedule)}", "baseline loop") for schedule in SCHEDULES[:2]),
    Ratio("GLR, 1e5", "window, three arms", most=2),
    Ratio("SMPyBandits, GLR", "GLR, 1e5", 100),
    Ratio("GLR, 1e7", "GLR, 1e5", most=1.5),
    Ratio("pymab, KL-UCB", "simulate", 1500),
    Ratio("pymab, Thompson", "simulate, Thompson, 1e5", 200),
    Ratio("compare", "one by one", most=1.5),
    Ratio("Track-and-Stop", "baseline loop, four arms", most=3),
    Ratio("ties, 1e6 arms", "ties, 1e5 arms", most=10),
    *(Ratio("SMPyBandits, 2,000 rounds", f"simulate, {name}", 100) for name in POLICIES),
    *(Ratio(f"scalar, {caller}", "solver", most=1.15) for caller in ("numba", "Cython", "C")),
    *(Ratio(f"array, {caller}", "batch, upper", most=1.1) for caller in ("numba", "C")),
    Ratio("import klucb", "import numpy", most=1.3),
    *(
        Ratio(f"{name}, {side}", f"batch, {side}", most=10)
        for name in list(REGIONS)[1:]
        for side in ("upper", "lower")
    ),
    # Ten times the work: the cost of a unit should hardly change.
    Ratio("1e7 elements", "1e6 elements", most=1.5),
    Ratio("simulate, 500 runs", "simulate", most=1.5),
    Ratio("simulate, 10,000 arms", "simulate, 1,000 arms", most=1.5),
    *(Ratio(f"1e6 {shape}", f"1e5 {shape}", most=1.5) for shape in tables.SHAPES),
    Ratio("1e6 visitors", "csv.reader", most=4),
    Ratio("PyTorch, bisection", "PyTorch", 15),
    Ratio("JAX, bisection", "JAX", 30),
    *(
        Ratio(f"scan, {name}, bisection, {size}, {kind}", f"scan, {name}, {size}, {kind}", 8)
        for name, size, kind in frameworks.SCANS
    ),
    Ratio("PyTorch, UCB1", "PyTorch, select", 1),
    Ratio("replay", "round"),
    *(Ratio(f"{name}, pandas", f"{name}, its arrays", most=1.2) for name in ("index", "select")),
    *(Ratio(name, "Python call", most=most) for name, (_, most) in short.CALLS.items()),
    Ratio("assign and record", "round", most=3),
    Ratio("update_many", "two bincounts", most=4),
    Ratio("a short run", "a short run, by hand", most=1),
    Ratio("IMED, 1,000 arms, by hand", "IMED, 1,000 arms", 2),
    Ratio("Thompson, 1,000 arms, NumPy", "Thompson, 1,000 arms", 5),
    *(Ratio(f"discounted, {n} arms, by hand", f"{x}, {n} arms", 2) for x, n in short.DRIFT),
    *(Ratio(f"Thompson, {name}", "Thompson, 1e6", most=6) for name in short.UNBOUNDED),
    Ratio("replay, 1,000 rows", "100 runs of 333 rounds, by hand", most=1.1),
    *(Ratio(name, "baseline loop", most=2300) for name in short.BRIEF),
    Ratio("Empirical, 1e7", "KL-UCB, 1e6", most=70),
    *(Ratio(f"{name}, 1e14", "KL-UCB, 1e12", most=800) for name in short.LATE),
    *(
        Ratio(f"Beta, {size}, by hand", f"Beta, {size}, {kind}", least)
        for size, least in zip(papers.SIZES, (4, 1), strict=True)
        for kind in papers.KINDS
    ),
    *(Ratio(f"Beta, {name}", "Beta, 1e5 rounds, by hand") for name in papers.HISTOGRAMS),
    *(Ratio(f"{name}, by hand", name, 1) for name in ("NPTS", "Maillard, 10 arms", "TopTwo")),
    Ratio("Maillard, 100 arms, by hand", "Maillard, 100 arms", 2),
    Ratio("history", "history, by hand", most=1.5),
    Ratio("stop", "TopTwo, by hand", most=1.5),
    *(
        Ratio(f"betaincinv, {name}, {delta:g}", f"exact, {name}, {delta:g}{path}", least)
        for name, target in EXACT.items()
        for path, least in (("", target), (", avx2", target), (", portable", 2))
        for delta in exact.DELTAS
    ),
    Ratio("betaincinv, mixed deltas", "exact, mixed deltas, avx2", 20),
    *(Ratio(f"exact, {name}, avx2", "exact, mixed, 0.05, avx2", most=10) for name in exact.HARD),
    Ratio("scipy.stats, one call", "exact, one call", 50),
    Ratio("scipy.special, one call", "exact, one call", 2),
    *(Ratio(f"betaincinv, numba, {n}", f"exact, numba, {n}", 2) for n in ("20", "1,000")),
]
