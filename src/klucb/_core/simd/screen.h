/* Ruling arms out in single precision, so that `select` need solve for few or none.

   Each arm gets a bracket around a score that rises with its index, and is the same function of
   it for all arms. The bracket holds the index as computed in double precision, too. An arm whose
   bracket lies under another's cannot win or tie. Totals that are impossible, or too large or
   small for floats, get the bracket (-inf, inf). Include a lane layer, with SINGLE, first. */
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
/* With a level this many times a, A is under ROUNDING / 2 of a. */
#define EXHAUSTED 15.0
/* Newton's step overshoots by at most its size times itself, up to this size. */
#define SMALL_STEP (1.0 / 16)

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

/* The solver's start, then Newton's step. The divergence is convex, so that step ends above the
   root. Only an absolute error matters here, so the divergence is taken as a y - b log(B / b),
   though that cancels. `clocks` is NULL if `clock` serves all. */
LANE_FN void bracket(const Family *family, Form form, const Threshold *threshold,
                     const double *sums, const double *counts, lane clock, const float *clocks,
                     float *low, float *high, int n)
{
    ALIGNED float shrink[BLOCK], grow[BLOCK], level[BLOCK], noise[BLOCK], scale[BLOCK];
    ALIGNED float per_total[BLOCK], decay[BLOCK], moved[BLOCK], left[BLOCK], residual[BLOCK];
    const Family local = *family;
    const Threshold settings = *threshold;
    const lane one = v_set(1.0), rounding = v_set(ROUNDING), inf = v_set(HUGE_VAL);
    const lane least_noise = v_set(ROUNDING * (1 + settings.alpha + settings.c));
    const int ratio = form == FORM_GAMMA || form == FORM_PASCAL;
    const int capped = form == FORM_UNIT || (form == FORM_INTERVAL && local.high < DBL_MAX);
    /* For a bounded family, the rounding of a mean is relative to the ends of the range. */
    const lane least_error = v_set(local.stretched ? 1e-12 / local.weight : 1e-25);
    int i;

    for (i = 0; i < n; i += LANES) {
        Totals m = to_totals(&local, form, sums + i, counts + i);
        lane a = m.shrink, b = m.grow, l = clocks ? v_load(clocks + i) : clock;
        lane e = v_madd(l, rounding, least_noise);
        if (settings.alpha != 0) {
            lane spent = v_mul(v_set(settings.alpha), log_ratio(m.count, one));
            l = v_sub(l, spent);
            e = v_madd(v_abs(spent), rounding, e);
        }
        e = v_pick(v_both(m.sure, v_lt(e, one)), e, v_set(NAN));
        l = v_max(l, e);
        if (form == FORM_GAUSSIAN) {
            lane mean = v_div(b, m.count);
            lane width = v_mul(v_set(local.sigma), v_sqrt(v_div(v_add(l, l), m.count)));
            lane error = v_madd(width, v_div(e, l), least_error);
            error = v_madd(v_add(v_abs(mean), width), rounding, error);
            lane_mask sure = v_lt(error, v_set(MOST * MOST));
            v_store(low + i, v_pick(sure, v_sub(v_add(mean, width), error), v_set(-HUGE_VAL)));
            v_store(high + i, v_pick(sure, v_add(v_add(mean, width), error), inf));
            continue;
        }
        v_store(low + i, b);
        if (form == FORM_GAMMA) b = v_mul(a, v_set(OVERWHELMING));
        if (!ratio && !capped) a = v_mul(v_max(b, l), v_set(OVERWHELMING));
        if (capped) a = v_max(a, v_mul(b, v_set(1 / OVERWHELMING)));
        if (capped) l = v_min(l, v_mul(a, v_set(EXHAUSTED)));
        b = v_max(b, v_mul(v_min(l, a), v_set(1 / OVERWHELMING)));
        v_store(shrink + i, a);
        v_store(grow + i, b);
        v_store(level + i, l);
        v_store(noise + i, e);
        v_store(per_total + i, v_div(one, v_add(a, b)));
        if (!ratio && !capped) v_store(scale + i, v_div(one, m.count));
    }
    if (form == FORM_GAUSSIAN) return;
    for (i = 0; i < n; i += LANES) {
        lane y = guess_decay(v_div(v_load(level + i), v_load(shrink + i)),
                             v_mul(v_load(grow + i), v_load(per_total + i)));
        v_store(decay + i, ratio ? v_min(y, v_set(2 * EXHAUSTED)) : y);
    }
    for (i = 0; i < n; i += LANES) {
        Point start = decay_to_point(v_load(shrink + i), v_load(decay + i));
        v_store(moved + i, start.moved);
        v_store(left + i, start.left);
    }
    for (i = 0; i < n; i += LANES) {
        lane b = v_load(grow + i), x = v_load(moved + i), l = v_load(level + i);
        lane lost = v_mul(v_load(shrink + i), v_load(decay + i));
        Reduced reduced = reduce(v_add(b, x), b);
        lane gap = v_pick(v_eq(reduced.k, v_set(0.0)), x, v_sub(reduced.scaled, b));
        v_store(residual + i, v_madd(b, reduced_log(reduced, b, gap), v_sub(l, lost)));
        v_store(noise + i, v_madd(lost, rounding, v_load(noise + i)));
    }
    for (i = 0; i < n; i += LANES) {
        lane x = v_load(moved + i), A = v_load(left + i), B = v_add(v_load(grow + i), x);
        lane r = v_load(residual + i), e = v_load(noise + i), per_moved = v_div(one, x);
        lane w = v_mul(v_mul(B, v_load(per_total + i)), per_moved), u = v_mul(w, A); /* V / x */
        lane most = v_add(v_abs(r), e);
        lane size = v_mul(v_mul(most, w), v_mul(v_load(shrink + i), per_moved));
        lane up = v_mul(v_add(r, e), u), down = v_mul(v_msub(size, most, v_sub(r, e)), u);
        lane_mask small = v_lt(size, v_set(SMALL_STEP));
        lane below, above;
        if (ratio) { /* the index is a constant times S / A, or for FORM_PASCAL B / A */
            lane sum = v_load(low + i);
            below = v_div(form == FORM_GAMMA ? sum : v_add(B, down), v_sub(A, down));
            above = v_div(form == FORM_GAMMA ? sum : v_add(B, up), v_sub(A, up));
        } else {
            lane per_count = v_load((capped ? per_total : scale) + i);
            below = v_mul(v_pick(small, v_add(B, down), v_load(low + i)), per_count);
            above = v_mul(v_add(B, up), per_count);
            small = v_le(e, inf);
        }
        below = v_madd(below, v_set(1 - ROUNDING), v_sub(v_set(0.0), least_error));
        above = v_madd(above, v_set(1 + ROUNDING), least_error);
        small = v_both(small, v_lt(below, above));
        v_store(low + i, v_pick(small, below, v_set(-HUGE_VAL)));
        v_store(high + i, v_pick(small, above, inf));
    }
}

LANE_FN void brackets(const Family *family, const Threshold *threshold, const double *sums,
                      const double *counts, const double *t, int same_t, int bandits, int arms,
                      float *low, float *high)
{
    const lane clock = to_clock(threshold, v_set(t[0]));
    ALIGNED float clocks[BLOCK + PADDING];
    if (!same_t) fill_clocks(threshold, t, bandits, arms, clocks);
#define BRACKET(form)                                                                        \
    bracket(family, form, threshold, sums, counts, clock, same_t ? NULL : clocks, low, high, \
            bandits * arms)
    switch (family->form) {
    case FORM_UNIT: BRACKET(FORM_UNIT); break;
    case FORM_INTERVAL: BRACKET(FORM_INTERVAL); break;
    case FORM_GAMMA: BRACKET(FORM_GAMMA); break;
    case FORM_PASCAL: BRACKET(FORM_PASCAL); break;
    default: BRACKET(FORM_GAUSSIAN);
    }
#undef BRACKET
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

static const float ORDER[PADDING] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* One bandit at a time. A word holds 64 arms, so the loop over its bits usually runs just once. */
LANE_FN int *sift_bandits(const float *low, const float *high, int n, int arms, float *bar,
                          int *places)
{
    const int last = (arms - 1) / LANES * LANES; /* where a bandit's last vector starts */
    const lane_mask inside = v_lt(v_load(ORDER), v_set(arms - last));
    const lane earlier = v_set(*bar);
    lane best = earlier;
    float final[LANES];
    int start, word, i;
    for (start = 0; start < n; start += arms) {
        best = v_max(earlier, v_pick(inside, v_load(low + start + last), earlier));
        for (i = 0; i < last; i += LANES) best = v_max(best, v_load(low + start + i));
        best = v_highest(best);
        for (word = 0; word < arms; word += 64) {
            const int width = arms - word < 64 ? arms - word : 64;
            uint64_t bits = 0;
            for (i = 0; i < width; i += LANES) {
                bits |= (uint64_t)v_bits(v_le(best, v_load(high + start + word + i))) << i;
            }
            places = list_bits(places, start + word, bits, width);
        }
    }
    v_store(final, best);
    *bar = final[0];
    return places;
}

/* Bandits of two arms, several to a vector: each lane's rival is its neighbour. */
LANE_FN int *sift_pairs(const float *low, const float *high, int n, int *places)
{
    static const float parity[PADDING] = {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1};
    const lane_mask first = v_eq(v_load(parity), v_set(0.0));
    int word, i;
    for (word = 0; word < n; word += 64) {
        const int width = n - word < 64 ? n - word : 64;
        uint64_t bits = 0;
        for (i = word; i < word + width; i += LANES) {
            lane rival = v_pick(first, v_load(low + i + 1), v_load(low + i - 1));
            bits |= (uint64_t)v_bits(v_le(rival, v_load(high + i))) << (i - word);
        }
        places = list_bits(places, word, bits, width);
    }
    return places;
}

static LANE_ENTRY int screen(const Family *family, const Threshold *threshold, const double *sums,
                             const double *counts, const double *t, int same_t, int bandits,
                             int arms, float *bar, int *places)
{
    /* Vectors that begin at any arm, or just before the first, stay inside these. */
    ALIGNED float room[PADDING + BLOCK + PADDING], high[BLOCK + PADDING];
    float *low = room + PADDING;
    const int n = bandits * arms;
    brackets(family, threshold, sums, counts, t, same_t, bandits, arms, low, high);
    if (LANES > 1 && arms == 2 && bandits > 1) return (int)(sift_pairs(low, high, n, places) - places);
    v_store(high + (n + LANES - 1) / LANES * LANES, v_set(-HUGE_VAL));
    return (int)(sift_bandits(low, high, n, arms, bar, places) - places);
}
