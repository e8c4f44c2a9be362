/* The x at which Beta(a, b) has a given lower tail, for a > 0, b >= 1 and a tail of at most 1/2.
   Include a lane layer first.

   With r = a + b, this is the problem of formulas.h: the mass a shrinks to A = r x, and b grows to
   B = r (1 - x). Both are kept, since either may be the one that is wanted. Only the level differs:

       log tail = -a log(a / A) - b log(b / B) + log(sigma / (h sqrt(2 pi))) + s(r) - s(a) - s(b),

   where sigma^2 = a b / r, s is what Stirling's formula leaves of log Gamma, and h is the slope of
   log tail in log(A / B). This file has what the three methods share: beta_series.h,
   beta_fraction.h and beta_faint.h. */
#ifndef KLUCB_BETA_H
#define KLUCB_BETA_H

#include "beta_fits.h"
#include "logs.h"

#if defined(__GNUC__) || defined(__clang__)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

typedef struct {
    lane halvings, fraction; /* the tail is fraction / 2^halvings, even where that would underflow */
    lane log, z;             /* the normal law has this tail past z */
} Tail;

LANE_FN lane polynomial(const double *coefficients, int degree, lane x)
{
    lane value = v_set(coefficients[0]);
    int k;
    UNROLLED for (k = 1; k <= degree; k++) value = v_madd(value, x, v_set(coefficients[k]));
    return value;
}

/* The tail delta / 2^shift. */
LANE_FN Tail read_tail(lane delta, int shift)
{
    const lane one = v_set(1.0);
    Reduced reduced = reduce(v_mul(delta, v_set(VAST)), one);
    Tail tail;
    lane w;
    reduced.k = v_sub(reduced.k, v_set(70 + shift));
    tail.halvings = v_sub(v_set(0.0), reduced.k), tail.fraction = reduced.scaled;
    tail.log = reduced_log(reduced, one, v_sub(reduced.scaled, one));
    w = v_sqrt(v_mul(v_set(-2.0), tail.log));
    tail.z = v_sub(w, v_div(polynomial(NORMAL_TOP, NORMAL_DEGREE, w),
                            polynomial(NORMAL_BOTTOM, NORMAL_DEGREE, w)));
    return tail;
}

#endif
