/* The quantile for large masses. The amount moved, a - A, is sigma v, where v is Cornish and Fisher's
   series in z, s = (b - a) / (r sigma) and t = 1 / r. Elements with one tail share its sums over z. */
#include "beta.h"

/* Powers of s and t in the series. */
#define SERIES_TERMS ((SERIES_ORDER / 2 + 1) * (SERIES_ORDER / 2 + 1))

/* There, what the series drops is under 2e-16 of either mass. */
LANE_FN lane_mask suits_series(lane a, lane b, lane z)
{
    lane least = v_madd(v_mul(z, z), v_set(SERIES_RISE), v_set(SERIES_FLOOR));
    return v_le(v_mul(least, v_add(a, b)), v_mul(a, b));
}

#define EACH_POWER_OF_T UNROLLED for (j = SERIES_ORDER / 2; j >= 0; j--)
#define EACH_POWER_OF_S UNROLLED for (i = SERIES_ORDER - 2 * j; i >= 0; i--)

LANE_FN void sum_over_z(lane z, lane *terms)
{
    const double *next = SERIES;
    const lane square = v_mul(z, z);
    int i, j;
    EACH_POWER_OF_T EACH_POWER_OF_S {
        const int degree = (i + 1) / 2 + j;
        lane sum = polynomial(next, degree, square);
        *terms++ = i % 2 ? sum : v_mul(sum, z);
        next += degree + 1;
    }
}

LANE_FN lane moved_by_series(lane a, lane b, const lane *terms)
{
    const lane t = v_div(v_set(1.0), v_add(a, b)), sigma = v_sqrt(v_mul(v_mul(a, b), t));
    const lane s = v_div(v_mul(v_sub(b, a), t), sigma);
    lane v = v_set(0.0);
    int i, j;
    EACH_POWER_OF_T {
        lane sum = v_set(0.0);
        EACH_POWER_OF_S sum = i == SERIES_ORDER - 2 * j ? *terms++ : v_madd(sum, s, *terms++);
        v = v_madd(v, t, sum);
    }
    return v_mul(sigma, v);
}
