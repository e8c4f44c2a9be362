/* Bounds in lanes: a start, one evaluation and one step, with no branch on the data. */
#include <float.h>

#include "dispatch.h"
#include "logs.h"

/* Masses within these keep every intermediate a normal number. */
#define SMALLEST 1e-280
#define LARGEST 1e200

/* exp(-45) is far below an ulp: a bound that close to the end of its range is the end. */
#define SATURATED 45.0
#define LARGEST_DECAY 690.0
/* exp(-746) of a probability is 0, and exp(-1500) of any double. */
#define UNDERFLOWED(form) ((form) == FORM_UNIT ? 746.0 : 1500.0)

/* A Bernoulli problem with a level under FAINT is solved again with everything magnified. */
#define FAINT 1e-240
#define MAGNIFIED 2.037035976334486e90 /* 2^300 */

LANE_FN int v_all(lane_mask m) { return v_bits(m) == (1u << LANES) - 1; }

/* linear - k base log 2. */
LANE_FN lane less_halvings(lane linear, lane k, lane base)
{
    lane whole = v_mul(k, base);
    if (FUSED) return v_msub(whole, v_set(LN2), linear);
    /* Without a fused multiply, peel off the part of log 2 that multiplies exactly. */
    return v_msub(whole, v_set(LN2 - 0.5), v_msub(whole, v_set(0.5), linear));
}

/* The excess change - base log(target / base), where change = target - base, is
   linear + s (gap - base atanh_tail(s)), with gap = scaled - base and s = gap / (scaled + base).
   Since 2 s base = gap - s gap, the first-order terms cancel exactly where k is 0. */
typedef struct {
    ALIGNED double linear[BLOCK], gap[BLOCK], s[BLOCK];
} Excess;

LANE_FN void begin_excess(Excess *parts, int i, lane base, lane target, lane change)
{
    Reduced reduced = reduce(target, base);
    lane gap = v_pick(v_eq(reduced.k, v_set(0.0)), change, v_sub(reduced.scaled, base));
    /* This is change - gap, in the form that does not magnify the rounding of `target`. */
    v_store(parts->linear + i, less_halvings(v_sub(target, reduced.scaled), reduced.k, base));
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
    ALIGNED double shrink[BLOCK], grow[BLOCK], goal[BLOCK], moved[BLOCK], left[BLOCK],
    per_moved[BLOCK];
    ALIGNED double carry[BLOCK]; /* the start's decay, then the residual, then the step's size */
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
        point = take_step(point, v_load(per_moved + i), b, form == FORM_UNIT ? one : v_div(one,
                                                                                           total),
                          v_load(carry + i), &size);
        if (form != FORM_UNIT) size = v_pick(v_lt(total, v_set(LARGEST)), size, one);
        v_store(moved + i, point.moved);
        v_store(left + i, point.left);
        v_store(carry + i, size);
    }
    for (i = 0; i < n; i += LANES) {
        lane p = v_load(mean + i), l = v_load(level + i);
        lane highest = v_set(local.high < DBL_MAX ? local.high : DBL_MAX);
        lane_mask valid = v_both(v_both(v_le(v_set(local.low), p), v_le(p, highest)), v_le(zero,
                                                                                           l));
        lane_mask still = v_eq(l, zero), done;
        Point root;
        root.moved = v_load(moved + i);
        root.left = v_load(left + i);
        if (!upper || !ratio) still = v_either(still, v_eq(p,
                                                           v_set(upper ? local.high : local.low)));
        /* If a coefficient of the step overflowed, x or A is now -inf or NaN. */
        done = v_both(v_lt(v_load(carry + i), v_set(STEP_LIMIT)), v_lt(zero, root.moved));
        done = v_both(done, v_lt(v_set(SMALLEST), v_min(root.left, v_load(goal + i))));
        p = v_pick(still, p, to_bound(&local, form, upper, p, root));
        if (!upper && !ratio) { /* A <= a exp(-level / a) */
            lane_mask gone = v_lt(v_mul(v_set(UNDERFLOWED(form)), v_load(shrink + i)),
                                  v_load(goal + i));
            p = v_pick(gone, v_set(local.low), p);
            done = v_either(done, gone);
        }
        done = v_both(valid, v_either(done, still));
        v_store(out + i, v_pick(done, p, v_set(NAN)));
        certified &= v_all(done);
    }
    return certified;
}

static LANE_ENTRY int solve(const Family *family, int upper, const double *mean,
                            const double *level, double *out, int n)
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

static LANE_ENTRY int bounds(const Family *family, int upper, const double *mean,
                             const double *level, double *out, int n)
{
    const Family magnified = {FORM_INTERVAL, 0, 1, MAGNIFIED, 1 / MAGNIFIED, MAGNIFIED, 1, 1, 1, 0};
    ALIGNED double means[BLOCK], levels[BLOCK], again[BLOCK];
    int places[BLOCK], i, faint = 0;
    if (solve(family, upper, mean, level, out, n)) return 1;
    for (i = 0; i < n && family->form == FORM_UNIT; i++) {
        places[faint] = i, means[faint] = mean[i], levels[faint] = level[i];
        faint += (out[i] != out[i]) & (level[i] < FAINT) & (mean[i] < FAINT);
    }
    if (!faint) return 0;
    for (i = faint; i % LANES; i++) means[i] = levels[i] = 0;
    solve(&magnified, upper, means, levels, again, faint);
    for (i = 0; i < faint; i++) out[places[i]] = again[i];
    return 0;
}
