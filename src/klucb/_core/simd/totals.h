/* Arms' totals and thresholds in single precision, for sieve.h and screen.h. */
#include <float.h>
#include <stddef.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#include "dispatch.h"
#include "logs.h"

/* The relative error allowed for each chain of roundings below: 16 of them.
   scripts/check_screen.py checks that half of it is enough. */
#ifndef ROUNDING
#define ROUNDING (1.0 / 1048576)
#endif

/* Counts and masses within these keep every intermediate a normal float. */
#define FEWEST 1e-9
#define MOST 1e16
/* A mass this many times the rest acts as an infinite one, and its inverse as none. */
#define OVERWHELMING 1073741824.0 /* 2^30 */

/* The masses of formulas.h for an upper bound, times the arm's count. */
typedef struct {
    lane shrink, grow, count;
    lane_mask sure;
} Totals;

/* A mass is formed in double precision, so its sign is right. Negative ones, and NaN, have bits
   above those of MOST. */
LANE_FN Totals to_totals(const Family *family, Form form, const double *sums, const double *counts)
{
    const double unit = family->unit;
    Totals m;
    if (form == FORM_UNIT) {
        m.shrink = v_mix(sums, -1, counts, 1);
        m.grow = v_narrow(sums);
        m.count = v_add(m.shrink, m.grow);
    } else if (form == FORM_INTERVAL && family->high < DBL_MAX) {
        const lane per_weight = v_set(1 / family->weight);
        m.shrink = v_mul(v_mix(sums, -unit, counts, family->high * unit), per_weight);
        m.grow = v_mul(v_mix(sums, unit, counts, -family->low * unit), per_weight);
        m.count = v_mul(v_add(m.shrink, m.grow), v_set(1 / family->trials));
    } else {
        m.count = v_narrow(counts);
        m.shrink = v_mul(m.count, v_set(family->shape));
        m.grow = v_narrow(sums);
    }
    m.sure = b_below(form == FORM_GAUSSIAN ? v_abs(m.grow) : m.grow, v_set(MOST));
    m.sure = v_both(m.sure, v_both(b_below(m.shrink, v_set(MOST)), v_lt(v_set(FEWEST), m.count)));
    if (form == FORM_GAMMA || form == FORM_PASCAL) {
        m.sure = v_both(m.sure, v_both(v_lt(v_set(FEWEST), m.shrink), v_lt(m.count, v_set(MOST))));
    }
    /* A sum of 0 may have an infinite index: see zeros.pxd. */
    if (form == FORM_GAMMA) m.sure = v_both(m.sure, v_lt(v_set(0.0), m.grow));
    return m;
}

/* The threshold at alpha = 0; NaN unless t is surely over 1. */
LANE_FN lane to_clock(const Threshold *threshold, lane t)
{
    lane clock = v_add(log_ratio(t, v_set(1.0)), second_order(threshold, t));
    return v_pick(v_both(v_lt(v_set(1.0), t), v_lt(t, v_set(MOST * MOST))), clock, v_set(NAN));
}

/* An arm's threshold, at least its own error. That error is NaN if nothing is sure. */
typedef struct {
    lane level, noise;
} Level;

LANE_FN Level to_level(const Threshold *threshold, lane count, lane_mask sure, lane clock)
{
    const lane one = v_set(1.0), rounding = v_set(ROUNDING);
    Level l = {clock, v_madd(clock, rounding, v_set(ROUNDING * (1 + threshold->alpha + threshold->c)))};
    if (threshold->alpha != 0) {
        lane spent = v_mul(v_set(threshold->alpha), log_ratio(count, one));
        l.level = v_sub(l.level, spent);
        l.noise = v_madd(v_abs(spent), rounding, l.noise);
    }
    l.noise = v_pick(v_both(sure, v_lt(l.noise, one)), l.noise, v_set(NAN));
    l.level = v_max(l.level, l.noise);
    return l;
}

/* For a bounded family, the rounding of a mean is relative to the ends of the range. */
LANE_FN double least_error(const Family *family)
{
    const double end = (family->high > -family->low ? family->high : -family->low) * family->unit;
    return family->stretched ? 1e-12 * (end > 1 ? end : 1) / family->weight : 1e-25;
}

/* Give each arm its bandit's clock. */
LANE_FN void fill_clocks(const Threshold *threshold, const double *t, int bandits, int arms,
                         float *clocks)
{
    ALIGNED float each[BLOCK];
    int i, j;
    for (i = 0; i < bandits; i += LANES) v_store(each + i, to_clock(threshold, v_narrow(t + i)));
    for (i = 0; i < bandits; i++) {
        for (j = 0; j < arms; j += LANES) v_store(clocks + i * arms + j, v_set(each[i]));
    }
    v_store(clocks + bandits * arms, v_set(1.0));
}

LANE_FN int lowest_bit(uint64_t bits)
{
#if defined(_MSC_VER) && !defined(__clang__)
    unsigned long place;
    _BitScanForward64(&place, bits);
    return (int)place;
#else
    return __builtin_ctzll(bits);
#endif
}

/* Append `first` plus the place of each set bit among the lowest `width`. */
LANE_FN int *list_bits(int *places, int first, uint64_t bits, int width)
{
    for (bits &= ~UINT64_C(0) >> (64 - width); bits; bits &= bits - 1) {
        *places++ = first + lowest_bit(bits);
    }
    return places;
}
