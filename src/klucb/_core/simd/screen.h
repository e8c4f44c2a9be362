/* Ruling arms out in single precision, so that `select` need solve for few or none.

   Each arm gets a bracket around a score that rises with its index, and is the same function of
   it for all arms. The bracket holds the index as computed in double precision, too. An arm whose
   bracket lies under another's cannot win or tie. Totals that are impossible, or too large or
   small for floats, get the bracket (-inf, inf). Include a lane layer, with SINGLE, first. */
#include "totals.h"

#include "sieve.h"

/* With a level this many times a, A is under ROUNDING / 2 of a. */
#define EXHAUSTED 15.0
/* Newton's step overshoots by at most its size times itself, up to this size. */
#define SMALL_STEP (1.0 / 16)
/* If the sieve leaves more than one arm in so many, solving for those would cost more than
   bracketing them all. That also raises the bar, so it goes on for REST more blocks. */
#define SOLVE_COST 8
#define REST 3
#define NEAR_TOP 0.9999 /* from here brackets tell few arms apart */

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
    const int ratio = form == FORM_GAMMA || form == FORM_PASCAL;
    const int capped = form == FORM_UNIT || (form == FORM_INTERVAL && local.high < DBL_MAX);
    const lane least = v_set(least_error(&local));
    int i;

    for (i = 0; i < n; i += LANES) {
        Totals m = to_totals(&local, form, sums + i, counts + i);
        Level own = to_level(&settings, m.count, m.sure, clocks ? v_load(clocks + i) : clock);
        lane a = m.shrink, b = m.grow, l = own.level, e = own.noise;
        if (form == FORM_GAUSSIAN) {
            lane mean = v_div(b, m.count);
            lane width = v_mul(v_set(local.sigma), v_sqrt(v_div(v_add(l, l), m.count)));
            lane error = v_madd(width, v_div(e, l), least);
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
        below = v_madd(below, v_set(1 - ROUNDING), v_sub(v_set(0.0), least));
        above = v_madd(above, v_set(1 + ROUNDING), least);
        small = v_both(small, v_lt(below, above));
        v_store(low + i, v_pick(small, below, v_set(-HUGE_VAL)));
        v_store(high + i, v_pick(small, above, inf));
    }
}

LANE_FN void brackets(const Family *family, const Threshold *threshold, const double *sums,
                      const double *counts, lane clock, const float *clocks, float *low,
                      float *high, int n)
{
#define BRACKET(form) bracket(family, form, threshold, sums, counts, clock, clocks, low, high, n)
    switch (family->form) {
    case FORM_UNIT: BRACKET(FORM_UNIT); break;
    case FORM_INTERVAL: BRACKET(FORM_INTERVAL); break;
    case FORM_GAMMA: BRACKET(FORM_GAMMA); break;
    case FORM_PASCAL: BRACKET(FORM_PASCAL); break;
    default: BRACKET(FORM_GAUSSIAN);
    }
#undef BRACKET
}

static const float ORDER[PADDING] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* One bandit at a time. A word holds 64 arms, so the loop over its bits usually runs just once. */
LANE_FN int *sift_bandits(const float *low, const float *high, int n, int arms, double *bar,
                          int *places)
{
    const int last = (arms - 1) / LANES * LANES; /* where a bandit's last vector starts */
    const lane_mask inside = v_lt(v_load(ORDER), v_set(arms - last));
    const float earlier_bar = (float)*bar;
    const lane earlier = v_set(earlier_bar);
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
    if (final[0] > earlier_bar) *bar = final[0];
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
                             int arms, Screening *so_far, int *places)
{
    /* Vectors that begin at any arm, or just before the first, stay inside these. */
    ALIGNED float room[PADDING + BLOCK + PADDING], high[BLOCK + PADDING], each[BLOCK + PADDING];
    const lane clock = to_clock(threshold, v_set(t[0]));
    const float *clocks = same_t ? NULL : each;
    float *low = room + PADDING;
    const int n = bandits * arms;
    if (!same_t) fill_clocks(threshold, t, bandits, arms, each);
    if (so_far->bar > 0 && family->high < DBL_MAX && so_far->rest-- <= 0) {
        const int found = sieve(family, threshold, sums, counts, clock, so_far->bar, n, places);
        so_far->rest = SOLVE_COST * found > n && so_far->bar < NEAR_TOP ? REST : 0;
        if (!so_far->rest) return found;
    }
    brackets(family, threshold, sums, counts, clock, clocks, low, high, n);
    if (LANES > 1 && arms == 2 && bandits > 1) return (int)(sift_pairs(low, high, n, places) - places);
    v_store(high + (n + LANES - 1) / LANES * LANES, v_set(-HUGE_VAL));
    return (int)(sift_bandits(low, high, n, arms, &so_far->bar, places) - places);
}
