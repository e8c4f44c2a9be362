/* A faint root, where b x is so small that the tail is nearly x^a / (a B(a, b)). The root is that
   tail's power 1 / a, which would magnify any rounding on the way to it. */
#include "beta.h"

#define FAINT_MASS 0.125  /* under it b x <= 1/256, and the fraction's error of 1e-15 / a is large */
#define FAINT_DECAY 300.0 /* of log x, past which the fraction's terms would underflow */

LANE_FN lane_mask is_faint(lane a, Tail tail)
{
    return v_lt(a, v_max(v_set(FAINT_MASS), v_mul(tail.log, v_set(-1 / FAINT_DECAY))));
}

/* A polynomial at x, and its divided difference from there to y. */
static double divided(const double *coefficients, int degree, double x, double y, double *at_x)
{
    double value = 0, difference = 0;
    int k;
    for (k = 0; k <= degree; k++) {
        difference = difference * y + value, value = value * x + coefficients[k];
    }
    *at_x = value;
    return difference;
}

/* (log Gamma(b + a) - log Gamma(b)) / a - log b + 1. */
static double gamma_rise(double a, double b)
{
    double top, bottom;
    const double top_rise = divided(STIRLING_TOP, STIRLING_DEGREE - 1, b, b + a, &top);
    const double bottom_rise = divided(STIRLING_BOTTOM, STIRLING_DEGREE, b, b + a, &bottom);
    return (b + a - 0.5) * log1p(a / b) / a +
           (top_rise - top / bottom * bottom_rise) / (bottom + a * bottom_rise);
}

/* The root, from the x at which the power alone is the tail. The tail is that power times 1 + a T,
   where T sums (1 - b) (2 - b) ... (j - b) x^j / (j! (a + j)) over j >= 1. Two terms of the reversed
   series are within 3e-8, and a step of Newton's method does the rest. */
static double corrected(double a, double b, double x)
{
    const double first = (b - 1) / (a + 1);
    const double second = 0.5 * first * ((3 + a) * first - (b - 2) * (a + 1) / (a + 2));
    const double growth = x * (first + x * second), point = x + x * growth;
    double sum = 0, rise = 0, product = 1, term, j;
    for (j = 1; fabs(product) > 1e-17; j++) {
        product *= (j - b) * point / j, term = product / (a + j);
        sum += term, rise += j * term;
    }
    return point - point * (log1p(growth) + log1p(a * sum) / a) / (1 + rise / (1 + a * sum));
}

static double faint_quantile(double a, double b, double delta, int shift)
{
    const double power = 1 / a;
    double x = pow(delta, power) * (shift ? exp2(-power) : 1), missed;
    if (x == 0) return 0;
    missed = fma(-a, power, 1) * power * (log(delta) - shift * LN2); /* by the power's rounding */
    return corrected(a, b, x * (exp(gamma_rise(a, 1) - gamma_rise(a, b) + missed) / b));
}
