"""High-precision values, written from the definitions with mpmath."""

import math
import struct
import sys

import mpmath
from mpmath import inf, log, mpf

import klucb

LARGEST = sys.float_info.max
BERNOULLI = klucb.Bernoulli()


def limits(family):
    """The range of means."""
    match family:
        case klucb.Bernoulli():
            return 0.0, 1.0
        case klucb.Bounded():
            return family.low, family.high
        case klucb.Binomial():
            return 0.0, float(family.trials)
        case klucb.Gaussian():
            return -math.inf, math.inf
    return 0.0, math.inf


def precision(*numbers):
    """Enough bits that sums of these are exact and 100 bits survive any cancellation."""
    exponents = [math.frexp(float(x))[1] for x in numbers if math.isfinite(float(x))]
    return mpmath.workprec(260 + max(0, *exponents) - min(0, *exponents))


def _xlog(a, b):
    return mpf(0) if a == 0 else inf if b == 0 else a * log(a / b)


def kl(p, q, family=BERNOULLI):
    if p == q:
        return mpf(0)
    low, high = limits(family)
    with precision(p, q, low, high, getattr(family, "successes", 1)):
        p, q, low, high = mpf(p), mpf(q), mpf(low), mpf(high)
        match family:
            case klucb.Poisson():
                return _xlog(p, q) + q - p
            case klucb.Exponential() | klucb.Gamma():
                shape = getattr(family, "shape", 1)
                return inf if p * q == 0 else shape * (p / q - 1 - log(p / q))
            case klucb.Gaussian():
                return (p - q) ** 2 / (2 * mpf(family.sigma) ** 2)
            case klucb.NegativeBinomial():
                r = mpf(family.successes)
                return _xlog(p, q) - (r + p) * log((r + p) / (r + q))
        total = _xlog(p - low, q - low) + _xlog(high - p, high - q)
        return total / (high - low) * getattr(family, "trials", 1)


def _rank(x):
    bits = struct.unpack("<q", struct.pack("<d", abs(x)))[0]
    return bits if x >= 0 else -bits


def _unrank(rank):
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)


def bound(mean, level, upper, family=BERNOULLI, near=None):
    """Bisect over the doubles, then between the last two. `near` only shortens the search."""
    end = limits(family)[upper]
    if level == inf:
        return mpf(end)
    last = max(min(end, LARGEST), -LARGEST)
    if kl(mean, last, family) <= level:
        return mpf(end)
    inside, outside = _rank(float(mean)), _rank(last)
    probes = [] if near is None else [_rank(near) + step for step in (-2, 2, -64, 64)]
    while abs(outside - inside) > 1:
        middle = probes.pop(0) if probes else (inside + outside) // 2
        if min(inside, outside) < middle < max(inside, outside):
            if kl(mean, _unrank(middle), family) <= level:
                inside = middle
            else:
                outside = middle
    with mpmath.workprec(100):
        inside, outside = mpf(_unrank(inside)), mpf(_unrank(outside))
        for _ in range(5):
            middle = (inside + outside) / 2
            if kl(mean, middle, family) <= level:
                inside = middle
            else:
                outside = middle
        return (inside + outside) / 2 if level else mpf(mean)


def variance(q, family):
    low, high = limits(family)
    match family:
        case klucb.Poisson():
            return q
        case klucb.Exponential() | klucb.Gamma():
            return q * q / getattr(family, "shape", 1)
        case klucb.Gaussian():
            return mpf(family.sigma) ** 2
        case klucb.NegativeBinomial():
            return q + q * q / family.successes
    return (q - low) * (high - q) / getattr(family, "trials", 1)


def ulps(found, true, magnitude=None):
    """The error in units of the last place of `magnitude`, by default the true value."""
    if math.isnan(found):
        return math.inf
    with mpmath.workprec(120):
        beyond = mpf(2) ** 1024
        found, true = (max(min(mpf(x), beyond), -beyond) for x in (found, true))
        unit = math.ulp(min(float(abs(true if magnitude is None else magnitude)), LARGEST))
        return float(abs(found - true) / unit)


def bound_error(found, mean, level, upper, family=BERNOULLI):
    """The error in the units of docs/accuracy.md, where the limit is 4."""
    true = bound(mean, level, upper, family, near=found)
    if isinstance(family, klucb.Bounded):
        return ulps(found, true, max(abs(family.low), abs(family.high)))
    if isinstance(family, klucb.Gaussian):
        return ulps(found, true, max(abs(mean), abs(true), abs(true - mean)))
    k = 0
    if 0 < true < inf and true != mean and level < inf:
        with mpmath.workprec(100):
            k = float(level * variance(true, family) / (abs(true - mean) * true))
    return ulps(found, true) / (1 + min(k, 2000) if amplifies(upper, family) else 1)


def single_error(found, mean, level, upper, family=BERNOULLI):
    """A bound's error in ulps of float32."""
    near = None if math.isinf(found) else found
    with mpmath.workprec(120):
        beyond = mpf(2) ** 128
        true = bound(mean, level, upper, family, near=near)
        found, true = (max(min(mpf(x), beyond), -beyond) for x in (found, true))
        return float(abs(found - true) / max(math.ulp(float(abs(true))) * 2**29, 2.0**-149))


def amplifies(upper, family):
    """Whether a bound's condition number in the level, k, can exceed 1."""
    return not upper or isinstance(family, klucb.Exponential | klucb.Gamma | klucb.NegativeBinomial)


def threshold(t, count, alpha, c):
    with mpmath.workprec(200):
        return max(0, log(t) - alpha * log(count) + c * log(max(1, log(t))))


def index_error(found, total, count, t, alpha, c, family=BERNOULLI):
    """The error in ulp, over the condition number in t unless alpha is 0 or 1."""
    with mpmath.workprec(200):
        mean, level = mpf(total) / count, threshold(t, count, alpha, c) / count
        if level < 1e-28 * mean * (1 - mean):  # within an ulp of a mean that is no double
            true = mean + mpmath.sqrt(2 * level * variance(mean, family))
        else:
            true = bound(mean, level, True, family, near=found)
        scale = 1
        if alpha not in (0, 1) and true > mean:
            rate = 1 + (c / log(t) if t > math.e else 0)
            scale = max(1, rate * variance(true, family) / (count * (true - mean) * true))
    return ulps(found, true) / float(scale)


def _concave_maximum(function, slope):
    """The maximum over nu >= 0, by bisection on log nu."""
    low, high = mpf(-3000), mpf(200)
    for _ in range(90):
        middle = (low + high) / 2
        low, high = (middle, high) if slope(mpmath.exp(middle)) > 0 else (low, middle)
    return function(mpmath.exp(low))


def _gaps(weights, values):
    top, total = mpf(max(values)), mpmath.fsum(weights)
    span = (top - min(values)) or mpf(1)
    pairs = [(w / total, (top - v) / span) for w, v in zip(weights, values, strict=True) if w]
    return top, span, pairs


def max_expectation(weights, values, level):
    """By duality: top - max over nu of exp(E log(nu + gap) - level) - nu."""
    with mpmath.workprec(450):
        top, span, pairs = _gaps(weights, values)

        def scale(nu):
            return mpmath.exp(sum(w * log(nu + g) for w, g in pairs) - level)

        def slope(nu):
            return scale(nu) * sum(w / (nu + g) for w, g in pairs) - 1

        return top - span * _concave_maximum(lambda nu: scale(nu) - nu, slope)


def kinf(weights, values, mean):
    """By duality: the maximum over nu of E log((nu + gap) / (nu + the mean's gap))."""
    with mpmath.workprec(450):
        top, span, pairs = _gaps(weights, values)
        target = (top - mean) / span
        return max(
            0,
            _concave_maximum(
                lambda nu: sum(w * log((nu + g) / (nu + target)) for w, g in pairs),
                lambda nu: sum(w * (target - g) / (nu + g) for w, g in pairs),
            ),
        )


def toll(total, count):
    """A Bernoulli arm's greatest log likelihood, less the log of its mean under Beta(1/2, 1/2)."""
    with mpmath.workdps(60):
        parts = [mpmath.mpf(float(total)), mpmath.mpf(float(count)) - float(total)]
        greatest = sum(part * mpmath.log(part / sum(parts)) for part in parts if part)
        return greatest - mpmath.log(mpmath.beta(parts[0] + 0.5, parts[1] + 0.5) / mpmath.pi)


def kl_slopes(p, q, family):
    """The divergence's two derivatives, by central differences."""
    with mpmath.workprec(600):
        p, q = mpf(p), mpf(q)
        h, k = (min(abs(x - y) for y in (*limits(family), p + q - x)) * 1e-12 for x in (p, q))
        return (
            (kl(p + h, q, family) - kl(p - h, q, family)) / (2 * h),
            (kl(p, q + k, family) - kl(p, q - k, family)) / (2 * k),
        )


def bound_slopes(mean, level, upper, family):
    """A bound's two derivatives, by the implicit function theorem. The step is bisected by its
    odds against what is left of the range, which keeps the digits of both."""
    end, low, high = limits(family)[upper], mpf(-110), mpf(110)
    with mpmath.workprec(600):
        for _ in range(60):
            odds = mpmath.exp(middle := (low + high) / 2)
            q = mean + (
                odds * math.copysign(1, end)
                if math.isinf(end)
                else (mpf(end) - mean) * odds / (1 + odds)
            )
            low, high = (middle, high) if kl(mean, q, family) < level else (low, middle)
        by_p, by_q = kl_slopes(mean, q, family)
        return (-by_p / by_q, 1 / by_q) if abs(middle) < 109 else None


def _beta_tail(a, b, logit):
    """The log of Beta(a, b)'s lower tail, and its slope in the logit."""
    x, y = 1 / (1 + mpmath.exp(-logit)), 1 / (1 + mpmath.exp(logit))
    density = a * log(x) + b * log(y) - log(mpmath.beta(a, b))
    if a < 1:
        tail = log(mpmath.betainc(a, b, 0, x, regularized=True))
        return tail, mpmath.exp(density - tail)

    def relative(s):  # the density at logit - s, over that at the logit
        with mpmath.workdps(50):
            return mpmath.exp(-a * s - (a + b) * log(y + x * mpmath.exp(-s)))

    edges = [0, 1 / (1 + abs(a * y - b * x) + mpmath.sqrt((a + b) * x * y))]
    while relative(edges[-1]) > 1e-22:
        edges.append(3 * edges[-1])
    with mpmath.workdps(20):
        area = mpmath.quad(lambda s: relative(s) / edges[1], edges, method="gauss-legendre")
    return density + log(area * edges[1]), 1 / (area * edges[1])


def exact_end(successes, trials, tail, upper, near=0.5):
    """An end of Clopper and Pearson's interval, by Newton's method. `near` only shortens that."""
    with mpmath.workdps(60):
        a = mpf(trials) - successes if upper else mpf(successes)
        if a == 0:
            return mpf(upper)
        b, sign = trials - a + 1, -1 if upper else 1
        logit = sign * log(near / (1 - mpf(near))) if 0 < near < 1 else log(a / b)
        logit = min(logit, log((a + 1) / b))
        for _ in range(99):
            found, slope = _beta_tail(a, b, logit)
            step = (log(tail) - found) / slope
            logit += step
            if abs(step) < 1e-14:
                return 1 / (1 + mpmath.exp(-sign * logit))
    raise ArithmeticError("no convergence")
