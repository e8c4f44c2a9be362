"""Work out the coefficients of the Beta quantile, and check them against the source.

    python scripts/fit_beta.py [--write]

With --write it replaces `_core/simd/beta_fits.h` instead.
"""

import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
from mpmath import mpf

HEADER = Path(__file__).resolve().parents[1] / "src/klucb/_core/simd/beta_fits.h"
ORDER, STIRLING_DEGREE, NORMAL_DEGREE = 10, 8, 11
# The series is used where the variance is at least FLOOR + RISE z^2.
FLOOR, RISE = 130, 28
NODES = 120

# The coefficients of s^i t^j z^k, under (i, j, k). A term's order is i + 2 j.
Series = dict[tuple[int, int, int], Fraction]


def combine(order: int, *products: tuple[Series, Series]) -> Series:
    """Return a sum of products, up to this order."""
    total: Series = defaultdict(Fraction)
    for first, second in products:
        for (i, j, k), c in first.items():
            for (m, n, p), d in second.items():
                if i + m + 2 * (j + n) <= order:
                    total[i + m, j + n, k + p] += c * d
    return {powers: c for powers, c in total.items() if c}


def slope(series: Series) -> Series:
    """Return the derivative in z."""
    return {(i, j, k - 1): k * c for (i, j, k), c in series.items() if k}


def quantile_series(last: int) -> Series:
    """Solve (1 - s v - t v^2) (v'' + z v') = (v - s - 2 t v) v'^2, order by order, from v = z."""
    one = {(0, 0, 0): Fraction(1)}
    z, minus_s, minus_t = (
        {(0, 0, 1): Fraction(1)},
        {(1, 0, 0): -Fraction(1)},
        {(0, 1, 0): -Fraction(1)},
    )
    v = dict(z)
    for order in range(1, last + 1):
        rate, square = slope(v), combine(order, (v, v))
        room = combine(order, (one, one), (minus_s, v), (minus_t, square))
        bend = combine(order, (one, slope(rate)), (z, rate))
        pull = combine(order, ({(0, 0, 0): -1, (0, 1, 0): 2}, v), ({(1, 0, 0): 1}, one))
        missed = defaultdict(
            Fraction, combine(order, (room, bend), (pull, combine(order, (rate, rate))))
        )
        # A new term c z^k adds c (k (k - 1) z^(k - 2) - (k + 1) z^k) to what is missed.
        for j in range(order // 2 + 1):
            for k in range(order + 1, -1, -2):
                v[order - 2 * j, j, k] = c = missed[order - 2 * j, j, k] / (k + 1)
                missed[order - 2 * j, j, k - 2] += c * k * (k - 1)
    return v


def series_error(series: Series) -> float:
    """Return the most that the terms past ORDER move either mass, relative to it."""
    z, share = np.linspace(0, 38.5, 400)[:, np.newaxis], np.linspace(0, 1, 21)
    per_sigma = (FLOOR + RISE * z**2) ** -0.5
    s, t = (1 - 2 * share) * per_sigma, share * (1 - share) * per_sigma**2
    dropped = sum(
        float(c) * s**i * t**j * z**k for (i, j, k), c in series.items() if i + 2 * j > ORDER
    )
    return float(np.max(np.abs(dropped) * per_sigma * np.maximum(share, 1 - share)))


def rational(
    points: Sequence[mpf], values: Sequence[mpf], degrees: tuple[int, int], weights: Sequence[mpf]
) -> tuple[list[float], list[float], float]:
    """Fit P / Q by least squares, each round weighted by the last Q. Return the coefficients,
    highest first, and the worst weighted error of the rounded ones."""
    top, bottom = degrees
    denominator = [mpf(1)]
    for _ in range(6):
        rows, sides = [], []
        for x, value, weight in zip(points, values, weights, strict=True):
            scale = weight / mpmath.polyval(denominator, x)
            rows.append([scale * x**k for k in range(top, -1, -1)])
            rows[-1] += [-scale * value * x**k for k in range(bottom - 1, -1, -1)]
            sides.append(scale * value * x**bottom)
        found = list(mpmath.lu_solve(mpmath.matrix(rows), mpmath.matrix(sides)))
        numerator, denominator = found[: top + 1], [mpf(1), *found[top + 1 :]]
    p, q = [float(c) for c in numerator], [float(c) for c in denominator]
    error = max(
        abs(mpmath.polyval(p, x) / mpmath.polyval(q, x) - value) * weight
        for x, value, weight in zip(points, values, weights, strict=True)
    )
    return p, q, float(error)


def nodes(place: Callable[[mpf], mpf]) -> list[mpf]:
    """Return the images of Chebyshev's nodes on (0, 1)."""
    return [place(mpmath.sinpi((k + mpf(0.5)) / (2 * NODES)) ** 2) for k in range(NODES)]


def fit_stirling() -> tuple[list[float], list[float], float]:
    """Fit what Stirling's formula leaves of log Gamma(a), for a >= 1, to an absolute error."""
    points = nodes(lambda u: 1 / u)
    values = [
        mpmath.loggamma(a) - (a - 0.5) * mpmath.log(a) + a - mpmath.log(2 * mpmath.pi) / 2
        for a in points
    ]
    return rational(points, values, (STIRLING_DEGREE - 1, STIRLING_DEGREE), [mpf(1)] * NODES)


def fit_normal() -> tuple[list[float], list[float], float]:
    """Fit w - z, where the normal law has the tail exp(-w^2 / 2) past z, for z in [0, 38.6]."""
    quantiles = nodes(lambda u: mpmath.expm1(u * mpmath.log(39.6)))
    points = [mpmath.sqrt(-2 * mpmath.log(mpmath.ncdf(-z))) for z in quantiles]
    values = [w - z for w, z in zip(points, quantiles, strict=True)]
    return rational(points, values, (NORMAL_DEGREE, NORMAL_DEGREE), [1 / w for w in points])


def table(name: str, comment: str, values: Sequence[float]) -> str:
    """Return the C for an array."""
    body = textwrap.fill(
        ", ".join(map(repr, values)), 100, initial_indent="    ", subsequent_indent="    "
    )
    return f"{comment}static const double {name}[] = {{\n{body}}};\n"


def header() -> str:
    """Return the text of the header, and stop if an error is over its limit."""
    series = quantile_series(ORDER + 2)
    with mpmath.workdps(100):
        stirling, normal = fit_stirling(), fit_normal()
    for claim, found, limit in (
        ("the quantile's series", series_error(series), 2e-16),
        ("Stirling's error", stirling[2], 5e-17),
        ("the normal quantile", normal[2], 2e-16),
    ):
        print(f"{claim}: {found:.3g}, against {limit:.3g}")
        if not found <= limit:
            raise SystemExit("that is over the limit")
    terms = [
        float(series[i, j, k])
        for j in range(ORDER // 2, -1, -1)
        for i in range(ORDER - 2 * j, -1, -1)
        for k in range(i + 2 * j + 1, -1, -2)
    ]
    return "\n".join([
        "/* Written by scripts/fit_beta.py. Each polynomial has its highest power first. */",
        f"#define SERIES_ORDER {ORDER}\n#define SERIES_FLOOR {FLOOR}\n#define SERIES_RISE {RISE}",
        f"#define STIRLING_DEGREE {STIRLING_DEGREE}\n#define NORMAL_DEGREE {NORMAL_DEGREE}\n",
        table("STIRLING_TOP", "", stirling[0]),
        table("STIRLING_BOTTOM", "", stirling[1]),
        table("NORMAL_TOP", "", normal[0]),
        table("NORMAL_BOTTOM", "", normal[1]),
        table("SERIES", "/* In t, in s and in z, whose powers fall by two. */\n", terms),
    ])  # fmt: skip


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        HEADER.write_text(header(), "utf-8")
    elif HEADER.read_text("utf-8") != header():
        raise SystemExit(f"{HEADER.name} is not what this script writes")
