/* The vector kernel in double precision. Include a lane layer first. */
#include "bounds.h"
#include "exact.h"

/* log 2 as a head whose product with an exponent is exact, and the rest. */
#define LN2_HEAD 0.6931471803691238
#define LN2_REST 1.9082149292705877e-10

/* begin_excess, by the method of divergence.pxd: no reduction while |s| < 1/2, where one would
   cancel. `linear` is NaN for a lane that is not `certain`, or too large or small. */
LANE_FN void begin_wide_excess(Excess *parts, int i, lane base, lane target, lane change,
                               lane_mask certain)
{
    const lane zero = v_set(0.0);
    Reduced reduced = reduce(target, base);
    lane total = v_add(base, target);
    lane_mask empty = v_eq(base, zero);
    lane_mask close = v_either(empty, v_lt(v_abs(change), v_mul(v_set(0.5), total)));
    lane gap = v_pick(close, change, v_sub(reduced.scaled, base));
    lane s = v_div(gap, v_pick(close, total, v_add(reduced.scaled, base)));
    lane linear = v_pick(close, zero, less_halvings(v_sub(target, reduced.scaled), reduced.k, base));
    lane_mask normal = v_both(v_lt(v_set(1e-270), v_min(base, target)),
                              v_lt(total, v_set(LARGEST)));
    certain = v_both(certain, v_either(normal, empty));
    v_store(parts->linear + i, v_pick(certain, v_pick(empty, target, linear), v_set(NAN)));
    v_store(parts->gap + i, gap);
    v_store(parts->s + i, v_pick(empty, zero, s));
}

/* The first or the second term of the divergence. Short passes let the processor overlap several
   vectors' latencies. */
LANE_FN int add_term(const Family *family, Form form, int second, const double *p, const double *q,
                     double *out, int n)
{
    const Family local = form == FORM_UNIT ? BERNOULLI : *family;
    const lane unit = v_set(local.unit), end = v_set(second ? local.high : local.low);
    const lane low = v_set(local.low * local.unit), high = v_set(local.high * local.unit);
    const int last = second || local.high >= DBL_MAX;
    ALIGNED double twice_base[BLOCK];
    Excess parts;
    int i, certified = 1;
    for (i = 0; i < n; i += LANES) {
        lane a = v_load(p + i), b = v_load(q + i), base;
        lane_mask certain = second ? v_both(v_le(a, end), v_le(b, end))
                                   : v_both(v_le(end, a), v_le(end, b));
        if (form == FORM_INTERVAL) {
            a = v_mul(a, unit), b = v_mul(b, unit);
            /* Scaling may have carried a mean onto an end, and Poisson's may be infinite. */
            certain = v_both(certain, v_both(v_lt(low, b), v_lt(b, high)));
        }
        base = form == FORM_GAMMA ? v_set(1.0) : second ? v_sub(high, a) : v_sub(a, low);
        v_store(twice_base + i, v_add(base, base));
        if (form == FORM_GAMMA) {
            begin_wide_excess(&parts, i, base, v_div(a, b), v_div(v_sub(a, b), b), certain);
        } else if (second) {
            begin_wide_excess(&parts, i, base, v_sub(high, b), v_sub(a, b), certain);
        } else {
            begin_wide_excess(&parts, i, base, v_sub(b, low), v_sub(b, a), certain);
        }
    }
    for (i = 0; i < n; i += LANES) {
        lane s = v_load(parts.s + i), z = v_mul(s, s), tail = v_madd(z, wide_tail(z), v_set(1.0 / 3));
        lane value = v_madd(s, v_msub(v_mul(v_load(twice_base + i), z), tail, v_load(parts.gap + i)),
                            v_load(parts.linear + i));
        if (second) value = v_add(value, v_load(out + i));
        if (form == FORM_GAMMA) value = v_mul(value, v_set(local.shape));
        if (form == FORM_INTERVAL && last) value = v_div(value, v_set(local.weight));
        v_store(out + i, value);
        if (last) certified &= v_all(v_eq(value, value));
    }
    return certified;
}

LANE_FN int divergence_block(const Family *family, Form form, const double *p, const double *q,
                             double *out, int n)
{
    const int certified = add_term(family, form, 0, p, q, out, n);
    if (form == FORM_GAMMA || family->high >= DBL_MAX) return certified;
    return add_term(family, form, 1, p, q, out, n);
}

static LANE_ENTRY int divergences(const Family *family, const double *p, const double *q,
                                  double *out, int n)
{
    switch (family->form) {
    case FORM_UNIT: return divergence_block(family, FORM_UNIT, p, q, out, n);
    case FORM_INTERVAL: return divergence_block(family, FORM_INTERVAL, p, q, out, n);
    default: return divergence_block(family, FORM_GAMMA, p, q, out, n);
    }
}

/* log x = head + tail, to about 2^-60, for a difference of logarithms that may cancel. The tail
   is under 0.006. This needs a fused multiply. */
typedef struct {
    lane head, tail;
} Wide;

LANE_FN Wide wide_log(lane x)
{
    const lane one = v_set(1.0);
    Reduced reduced = reduce(x, one);
    lane gap = v_sub(reduced.scaled, one), s = v_div(gap, v_add(reduced.scaled, one));
    lane twice = v_add(s, s), whole = v_mul(reduced.k, v_set(LN2_HEAD));
    lane missed = v_msub(s, gap, v_sub(gap, twice)); /* gap - s (2 + gap): what s's rounding lost */
    Wide log;
    log.head = v_add(whole, twice);
    log.tail = v_add(v_add(v_sub(whole, log.head), twice), v_msub(missed, s, missed));
    log.tail = v_madd(s, atanh_tail(s), v_madd(reduced.k, v_set(LN2_REST), log.tail));
    return log;
}

/* log t - alpha log N. NaN leaves an element to the scalar code. */
LANE_FN void first_orders(double alpha, const double *counts, const double *t, int same_t,
                          double *out, int n)
{
    const lane one = v_set(1.0), first = v_set(t[0]);
    int i;
#define NOW (same_t ? first : v_load(t + i))
    if (alpha == 0) {
        const lane shared = log_ratio(first, one);
        for (i = 0; i < n; i += LANES) v_store(out + i, same_t ? shared : log_ratio(NOW, one));
    } else if (alpha == 1) {
        for (i = 0; i < n; i += LANES) v_store(out + i, log_ratio(NOW, v_load(counts + i)));
    } else if (FUSED) {
        const Wide shared = wide_log(first);
        for (i = 0; i < n; i += LANES) {
            Wide now = same_t ? shared : wide_log(NOW), count = wide_log(v_load(counts + i));
            lane head = v_msub(v_set(alpha), count.head, now.head);
            lane tail = v_msub(v_set(alpha), count.tail, now.tail);
            /* Past alpha = 64 the tail, and so its rounding, can be too large. */
            lane_mask fine = v_lt(v_abs(tail), v_madd(v_abs(head), v_set(0.1), v_set(0.4)));
            v_store(out + i, v_pick(fine, v_add(head, tail), v_set(NAN)));
        }
    } else {
        for (i = 0; i < (n + LANES - 1) / LANES * LANES; i++) out[i] = pow(counts[i], alpha);
        for (i = 0; i < n; i += LANES) {
            lane power = v_load(out + i);
            lane_mask normal = v_both(v_lt(v_set(SMALLEST), power), v_lt(power, v_set(LARGEST)));
            v_store(out + i, v_pick(normal, log_ratio(NOW, power), v_set(NAN)));
        }
    }
}

static LANE_ENTRY void levels(const Family *family, const Threshold *threshold, const double *sums,
                              const double *counts, const double *t, int same_t, double *mean,
                              double *level, int n)
{
    const lane zero = v_set(0.0), one = v_set(1.0), first = v_set(t[0]);
    const lane low = v_set(family->low), high = v_set(family->high);
    const lane shared = second_order(threshold, first);
    int i;
    first_orders(threshold->alpha, counts, t, same_t, level, n);
    for (i = 0; i < n; i += LANES) {
        lane sum = v_load(sums + i), count = v_load(counts + i), now = NOW;
        lane whole = v_add(v_load(level + i), same_t ? shared : second_order(threshold, now));
        lane_mask ordinary = v_both(v_le(v_mul(low, count), sum), v_le(sum, v_mul(high, count)));
        ordinary = v_both(ordinary, v_both(v_le(one, now), v_lt(v_set(SMALLEST), count)));
        ordinary = v_both(ordinary, v_lt(v_add(v_add(now, count), whole), v_set(LARGEST)));
        v_store(mean + i, v_pick(ordinary, v_div(sum, count), v_set(NAN)));
        v_store(level + i, v_div(v_max(whole, zero), count));
    }
#undef NOW
}

/* dq/dlevel = q (1 - q) / (q - p), and dq/dp is the log odds ratio times that. */
static LANE_ENTRY void slopes(int upper, const double *mean, const double *level,
                              const double *bound, double *by_mean, double *by_level, int n)
{
    const lane zero = v_set(0.0), one = v_set(1.0), resolved = v_set(RESOLVED);
    int i;
    for (i = 0; i < n; i += LANES) {
        lane p = v_load(mean + i), q = v_load(bound + i), rest = v_sub(one, q);
        lane after = v_mul(q, v_sub(one, p)), before = v_mul(p, rest);
        lane move = v_sub(q, p), rate = v_div(v_mul(q, rest), move);
        lane_mask certain = v_both(v_lt(v_mul(resolved, v_max(p, q)), v_abs(move)),
                                   v_lt(v_set(SMALLEST), v_min(before, after)));
        /* What the bound leaves of its range has underflowed, as in solve_block; so has `rate`. */
        lane shrink = upper ? v_sub(one, p) : p;
        lane_mask gone = v_lt(v_mul(v_set(UNDERFLOWED(FORM_UNIT)), shrink), v_load(level + i));
        gone = v_both(gone, v_both(v_lt(shrink, one), v_eq(rate, zero)));
        if (upper) certain = v_both(certain, v_le(resolved, rest));
        v_store(by_mean + i, v_pick(certain, v_mul(log_ratio(after, before), rate),
                                    v_pick(gone, zero, v_set(NAN))));
        v_store(by_level + i, rate);
    }
}

#define QUOTED(name) #name
#define NAME_OF(set) QUOTED(set)
const Kernel OF_SET(klucb_kernel_) = {NAME_OF(SET), bounds, divergences, levels, slopes,
                                      exact_end, exact_ends, &OF_SET(klucb_single_)};
