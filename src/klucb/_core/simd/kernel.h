/* The one vector kernel: a start, one evaluation and one step, with no branch on the data.
   Include a lane layer first. */
#include <float.h>

#include "dispatch.h"
#include "formulas.h"

/* Masses within these keep every intermediate a normal number. */
#define SMALLEST 1e-280
#define LARGEST 1e200

/* exp(-45) is far below an ulp: a bound that close to the end of its range is the end. */
#define SATURATED 45.0
#define LARGEST_DECAY 690.0

/* target / base = 2^k scaled / base, with the last ratio within [2/3, 3/2]. */
typedef struct {
    lane k, scaled;
} Reduced;

LANE_FN Reduced reduce(lane target, lane base)
{
    /* The difference of two doubles' bits is their ratio's log2, to within 0.09. */
    const uint64_t bias = UINT64_C(0x8000000000000000), half = UINT64_C(1) << 51;
    lane biased = b_from_exponent(b_sub(b_add(target, b_set(bias + half)), base));
    Reduced reduced;
    reduced.k = v_sub(b_add(biased, v_set(ROUNDER)), v_set(ROUNDER + 2048));
    reduced.scaled = b_sub(b_add(target, b_set(bias)), b_to_exponent(biased));
    return reduced;
}

/* 2 (atanh(s) / s - 1) for |s| <= 1/5, to a relative error of 4e-17 before rounding. */
LANE_FN lane atanh_tail(lane s)
{
#define PAIR(low, high) v_madd(z, v_set(2 * (high)), v_set(2 * (low)))
    lane z = v_mul(s, s), z2 = v_mul(z, z);
    lane first = v_madd(z2, PAIR(0.14285714283669596, 0.11111111518903621),
                        PAIR(0.3333333333333333, 0.200000000000039));
    lane second = v_madd(z2, PAIR(0.0660518024256631, 0.06802007853562039),
                         PAIR(0.09090869227361513, 0.07694417338900958));
    return v_mul(z, v_madd(v_mul(z2, z2), second, first));
#undef PAIR
}

/* log(target / base) for positive normal numbers. */
LANE_FN lane log_ratio(lane target, lane base)
{
    Reduced reduced = reduce(target, base);
    lane s = v_div(v_sub(reduced.scaled, base), v_add(reduced.scaled, base));
    return v_madd(reduced.k, v_set(LN2), v_madd(s, atanh_tail(s), v_add(s, s)));
}

/* The excess change - base log(target / base), where change = target - base, is
   linear + s (gap - base atanh_tail(s)), with gap = scaled - base and s = gap / (scaled + base).
   Since 2 s base = gap - s gap, the first-order terms cancel exactly where k is 0. */
typedef struct {
    double linear[BLOCK], gap[BLOCK], s[BLOCK];
} Excess;

LANE_FN void begin_excess(Excess *parts, int i, lane base, lane target, lane change)
{
    Reduced reduced = reduce(target, base);
    lane gap = v_pick(v_eq(reduced.k, v_set(0.0)), change, v_sub(reduced.scaled, base));
    /* This is change - gap, in the form that does not magnify the rounding of `target`. */
    lane linear = v_sub(target, reduced.scaled), whole = v_mul(reduced.k, base);
#if LANES == 1
    /* Without a fused multiply, peel off the part of log 2 that multiplies exactly. */
    linear = v_msub(whole, v_set(LN2 - 0.5), v_msub(whole, v_set(0.5), linear));
#else
    linear = v_msub(whole, v_set(LN2), linear);
#endif
    v_store(parts->linear + i, linear);
    v_store(parts->gap + i, gap);
    v_store(parts->s + i, v_div(gap, v_add(reduced.scaled, base)));
}

/* level - excess. The large terms go first, where their difference is nearly exact. */
LANE_FN lane less_excess(lane level, const Excess *parts, int i, lane base)
{
    lane s = v_load(parts->s + i);
    return v_msub(s, v_msub(base, atanh_tail(s), v_load(parts->gap + i)),
                  v_sub(level, v_load(parts->linear + i)));
}

/* Short passes, not one long one: the processor then overlaps several vectors' latencies. */
LANE_FN int solve_block(const Family *family, Form form, int upper, const double *mean,
                        const double *level, double *out, int n)
{
    double shrink[BLOCK], grow[BLOCK], goal[BLOCK], moved[BLOCK], left[BLOCK], per_moved[BLOCK];
    double carry[BLOCK]; /* the start's decay, then the residual, then the step's size */
    Excess gained, lost;
    const Family local = *family; /* a copy cannot alias the stores below */
    const lane zero = v_set(0.0), one = v_set(1.0);
    const int ratio = form == FORM_GAMMA || form == FORM_PASCAL;
    int i, certified = 1;

    for (i = 0; i < n; i += LANES) {
        Masses m = to_masses(&local, form, upper, v_load(mean + i), v_load(level + i));
        lane fraction;
        if (form != FORM_UNIT) {
            m.shrink = v_min(m.shrink, v_mul(v_set(VAST), v_max(m.grow, m.level)));
            m.grow = v_min(m.grow, v_mul(v_set(VAST), m.shrink));
        }
        if (upper && !ratio) m.level = v_min(m.level, v_mul(v_set(SATURATED), m.shrink));
        m.grow = v_max(m.grow, v_mul(v_set(NEGLIGIBLE), v_min(m.level, m.shrink)));
        fraction = form == FORM_UNIT ? m.grow : v_div(m.grow, v_add(m.shrink, m.grow));
        v_store(shrink + i, m.shrink);
        v_store(grow + i, m.grow);
        v_store(goal + i, m.level);
        v_store(carry + i, guess_decay(v_div(m.level, m.shrink), fraction));
    }
    for (i = 0; i < n; i += LANES) {
        Point start = decay_to_point(v_load(shrink + i),
                                     v_min(v_load(carry + i), v_set(LARGEST_DECAY)));
        v_store(moved + i, start.moved);
        v_store(left + i, start.left);
        v_store(per_moved + i, v_div(one, start.moved));
    }
    for (i = 0; i < n; i += LANES) {
        lane b = v_load(grow + i), x = v_load(moved + i);
        begin_excess(&gained, i, b, v_add(b, x), x);
        begin_excess(&lost, i, v_load(shrink + i), v_load(left + i), v_sub(zero, x));
    }
    for (i = 0; i < n; i += LANES) {
        /* The side that the bound is sensitive to goes first, for the same reason. */
        lane residual = v_load(goal + i);
        if (upper) residual = less_excess(residual, &gained, i, v_load(grow + i));
        residual = less_excess(residual, &lost, i, v_load(shrink + i));
        if (!upper) residual = less_excess(residual, &gained, i, v_load(grow + i));
        v_store(carry + i, residual);
    }
    for (i = 0; i < n; i += LANES) {
        lane b = v_load(grow + i), total = v_add(v_load(shrink + i), b), size;
        Point point;
        point.moved = v_load(moved + i);
        point.left = v_load(left + i);
        point = take_step(point, v_load(per_moved + i), b, form == FORM_UNIT ? one : v_div(one, total),
                          v_load(carry + i), &size);
        if (form != FORM_UNIT) size = v_pick(v_lt(total, v_set(LARGEST)), size, one);
        v_store(moved + i, point.moved);
        v_store(left + i, point.left);
        v_store(carry + i, size);
    }
    for (i = 0; i < n; i += LANES) {
        lane p = v_load(mean + i), l = v_load(level + i);
        lane highest = v_set(local.high < DBL_MAX ? local.high : DBL_MAX);
        lane_mask valid = v_both(v_both(v_le(v_set(local.low), p), v_le(p, highest)), v_le(zero, l));
        lane_mask still = v_eq(l, zero), done;
        Point root;
        root.moved = v_load(moved + i);
        root.left = v_load(left + i);
        if (!upper || !ratio) still = v_either(still, v_eq(p, v_set(upper ? local.high : local.low)));
        /* If a coefficient of the step overflowed, x or A is now -inf or NaN. */
        done = v_both(v_lt(v_load(carry + i), v_set(STEP_LIMIT)), v_lt(zero, root.moved));
        done = v_both(done, v_lt(v_set(SMALLEST), v_min(root.left, v_load(goal + i))));
        done = v_both(valid, v_either(done, still));
        p = v_pick(still, p, to_bound(&local, form, upper, p, root));
        v_store(out + i, v_pick(done, p, v_set(NAN)));
        certified &= v_all(done);
    }
    return certified;
}

LANE_ENTRY int bounds(const Family *family, int upper, const double *mean, const double *level,
                      double *out, int n)
{
#define SOLVE(form) (upper ? solve_block(family, form, 1, mean, level, out, n) \
                           : solve_block(family, form, 0, mean, level, out, n))
    switch (family->form) {
    case FORM_UNIT: return SOLVE(FORM_UNIT);
    case FORM_INTERVAL: return SOLVE(FORM_INTERVAL);
    case FORM_GAMMA: return SOLVE(FORM_GAMMA);
    default: return SOLVE(FORM_PASCAL);
    }
#undef SOLVE
}

LANE_ENTRY void levels(const Family *family, const Threshold *threshold, const double *sums,
                       const double *counts, const double *t, const double *power, double *mean,
                       double *level, int n)
{
    const double c = threshold->c;
    const lane one = v_set(1.0), low = v_set(family->low), high = v_set(family->high);
    int i;
    for (i = 0; i < n; i += LANES) v_store(level + i, log_ratio(v_load(t + i), v_load(power + i)));
    for (i = 0; c != 0 && i < n; i += LANES) {
        lane twice = log_ratio(v_max(one, log_ratio(v_load(t + i), one)), one);
        v_store(level + i, v_madd(v_set(c), twice, v_load(level + i)));
    }
    for (i = 0; i < n; i += LANES) {
        lane sum = v_load(sums + i), count = v_load(counts + i), now = v_load(t + i);
        lane scale = v_load(power + i);
        lane_mask ordinary = v_both(v_le(v_mul(low, count), sum), v_le(sum, v_mul(high, count)));
        ordinary = v_both(ordinary, v_both(v_le(one, now), v_lt(v_set(SMALLEST), v_min(count, scale))));
        ordinary = v_both(ordinary, v_lt(v_add(v_add(now, count), scale), v_set(LARGEST)));
        v_store(mean + i, v_pick(ordinary, v_div(sum, count), v_set(NAN)));
        v_store(level + i, v_div(v_max(v_load(level + i), v_set(0.0)), count));
    }
}

#define KERNEL(name) {name, bounds, levels}
