/* The quantile by passes that each find h from a continued fraction, and take a step. */
#include "beta.h"
#include "dispatch.h"

/* The fraction's terms between tests. They grow by at most 1e40 each. */
#define TERMS_AT_ONCE 4
/* The first pass needs h only so well that the second's step is short. */
#define ROUGH_TOLERANCE 1e-3
#define TOLERANCE 2e-16
/* A step's reach is its square, in units over which the slope or the masses change. Under the first
   of these, what its series and its exponential drop is under 1e-16. Over the second it is Newton's,
   which converges from anywhere since log tail is concave. */
#define FINAL_REACH 2.5e-7
#define TRUSTED_REACH 0.25

typedef struct {
    ALIGNED double a[BLOCK], b[BLOCK], halvings[BLOCK], fraction[BLOCK], z[BLOCK]; /* given */
    ALIGNED double left[BLOCK], grown[BLOCK]; /* A and B, in proportion */
    ALIGNED double front[BLOCK], stirling[BLOCK]; /* sigma / sqrt(2 pi), and the three s */
    ALIGNED double x[BLOCK], moved[BLOCK], slope[BLOCK]; /* A / r, a - A and h */
    ALIGNED double unsolved[BLOCK]; /* 1, or 0 for a lane that only waits for its neighbours */
} Quantiles;

LANE_FN void pose(Quantiles *work, int i, lane a, lane b, Tail tail)
{
    v_store(work->a + i, a), v_store(work->b + i, b), v_store(work->z + i, tail.z);
    v_store(work->halvings + i, tail.halvings), v_store(work->fraction + i, tail.fraction);
}

LANE_FN void copy_problem(Quantiles *work, int from, int to)
{
    work->a[to] = work->a[from], work->b[to] = work->b[from], work->z[to] = work->z[from];
    work->halvings[to] = work->halvings[from], work->fraction[to] = work->fraction[from];
}

#define GET(part) v_load(work->part + i)
/* The vectors that begin at `places`. One that is `alone` can stay in registers. */
#define EACH_LISTED for (j = 0; j < (alone ? 1 : count) && (i = alone ? 0 : places[j], 1); j++)

LANE_FN lane stirling_error(lane a)
{
    return v_div(polynomial(STIRLING_TOP, STIRLING_DEGREE - 1, a),
                 polynomial(STIRLING_BOTTOM, STIRLING_DEGREE, a));
}

/* The start is Peizer and Pratt's: the KL bound at the level z^2 / 2, of masses less a third. */
LANE_FN void begin_quantiles(Quantiles *work, int alone, const int *places, int count)
{
    const lane one = v_set(1.0), third = v_set(1.0 / 3);
    int i, j;
    EACH_LISTED {
        lane a = v_msub(third, v_min(GET(a), one), GET(a));
        lane b = v_sub(GET(b), third), level = v_mul(v_set(0.5), v_mul(GET(z), GET(z)));
        Point start = decay_to_point(a, guess_decay(v_div(level, a), v_div(b, v_add(a, b))));
        v_store(work->left + i, start.left);
        v_store(work->grown + i, v_add(b, start.moved));
        v_store(work->unsolved + i, one);
    }
    EACH_LISTED {
        lane a = GET(a), b = GET(b), r = v_add(a, b), raised = v_add(a, one);
        lane_mask small = v_lt(a, one);
        lane own = stirling_error(v_pick(small, raised, a));
        if (v_bits(small)) { /* by Gamma(a + 1) = a Gamma(a) */
            lane extra = v_madd(v_add(a, v_set(0.5)), log_ratio(raised, a), v_set(-1.0));
            own = v_pick(small, v_add(own, extra), own);
        }
        v_store(work->stirling + i, v_sub(v_sub(stirling_error(r), stirling_error(b)), own));
        v_store(work->front + i, v_sqrt(v_div(v_mul(a, b), v_mul(r, v_set(6.283185307179586)))));
    }
}

/* h = beta_0 + alpha_1 / (beta_1 + alpha_2 / ...), from DiDonato and Morris, ACM TOMS 708. With
   d = a + 2 m - 1 and e = d + 2, and `moved` for a - A,

       alpha_m = (a + m - 1) (r + m - 1) m (b - m) x^2 / d^2,
       beta_m = m + m (b - m) x / d + (a + m) (moved + 1 + m (2 - x)) / e.

   Each beta is multiplied by d e, which leaves no division. The numerators are those of what h still
   lacks, so that their rounding shrinks with it. Setting them to 0 leaves a lane as it is. */
LANE_FN void find_slopes(Quantiles *work, int alone, const int *given, int count, double tolerance)
{
    ALIGNED double numerators[BLOCK], denominators[BLOCK];
    const lane zero = v_set(0.0), one = v_set(1.0);
    int places[BLOCK / LANES], i, j, k;
    double first;
    for (j = 0; j < count; j++) places[j] = given[j];
    EACH_LISTED {
        const lane a = GET(a), per = v_div(one, v_add(a, one));
        v_store(work->slope + i, v_mul(v_madd(a, GET(moved), a), per));
        v_store(numerators + i, v_mul(per, GET(unsolved)));
        v_store(denominators + i, zero);
    }
    for (first = 1; count; first += TERMS_AT_ONCE) {
        int unsettled = 0;
        EACH_LISTED {
            const lane a = GET(a), x = GET(x), bx = v_mul(GET(b), x);
            const lane base = v_add(GET(moved), one), rise = v_sub(v_set(2.0), x), A = GET(left);
            lane top = zero, last_top = v_load(numerators + i), h = GET(slope);
            lane bottom = one, last_bottom = v_load(denominators + i), last_d = one;
            lane e = v_add(a, v_set(2 * first - 1)), raised = v_add(a, v_set(first - 1));
            lane_mask more;
            UNROLLED for (k = 0; k < TERMS_AT_ONCE; k++) {
                const lane m = v_set(first + k), d = e, t = v_mul(m, v_msub(m, x, bx));
                lane alpha = v_mul(v_mul(raised, v_madd(v_set(first + k - 1), x, A)), t);
                lane beta, next;
                e = v_add(d, v_set(2.0)), raised = v_add(a, m);
                alpha = v_mul(alpha, v_mul(e, last_d)), last_d = d;
                beta = v_madd(v_madd(m, d, t), e, v_mul(v_mul(raised, d), v_madd(m, rise, base)));
                next = v_madd(beta, top, v_mul(alpha, last_top)), last_top = top, top = next;
                next = v_madd(beta, bottom, v_mul(alpha, last_bottom));
                last_bottom = bottom, bottom = next;
            }
            bottom = v_div(one, bottom), top = v_mul(top, bottom), h = v_add(h, top);
            last_top = v_msub(top, last_bottom, last_top);
            more = v_lt(v_abs(v_mul(v_mul(v_set(tolerance), h), last_bottom)), v_abs(last_top));
            bottom = v_mul(bottom, last_d);
            v_store(work->slope + i, h);
            v_store(numerators + i, v_pick(more, v_mul(last_top, bottom), zero));
            v_store(denominators + i, v_mul(last_bottom, bottom));
            places[unsettled] = i, unsettled += v_bits(more) != 0;
        }
        count = unsettled;
    }
}

/* The log tail that is wanted, less that at the point. An error in it moves the root by 1 / h as
   much, and h is at least `moved`. So only the whole halvings need care, which cancel exactly. */
LANE_FN lane tail_residual(const Quantiles *work, int i)
{
    const lane zero = v_set(0.0), a = GET(a), b = GET(b), moved = GET(moved);
    const lane slope = v_mul(GET(slope), GET(fraction));
    const lane split = v_mul(a, v_set(4097.0)), head = FUSED ? a : v_sub(split, v_sub(split, a));
    Reduced lost = reduce(GET(left), a), gained = reduce(GET(grown), b);
    Reduced rest = reduce(GET(front), slope);
    lane loss = v_pick(v_eq(lost.k, zero), v_sub(zero, moved), v_sub(lost.scaled, a));
    lane gain = v_pick(v_eq(gained.k, zero), moved, v_sub(gained.scaled, b)), sum;
    rest.k = v_madd(lost.k, head, v_add(rest.k, GET(halvings)));
    if (!FUSED) rest.k = v_madd(lost.k, v_sub(a, head), rest.k);
    lost.k = zero;
    sum = v_madd(a, reduced_log(lost, a, loss), v_mul(b, reduced_log(gained, b, gain)));
    return v_sub(v_sub(zero, GET(stirling)),
                 v_add(sum, reduced_log(rest, slope, v_sub(rest.scaled, slope))));
}

/* The step in log(A / B), from Newton's. There h' = h u for u = moved - h, and moved' = -A B / r.
   With those, log tail is known to the fourth order, and its series is reversed. */
LANE_FN lane tail_step(const Quantiles *work, int i, lane newton, lane *reach)
{
    const lane one = v_set(1.0), h = GET(slope), u = v_sub(GET(moved), h);
    const lane per_total = v_div(one, v_add(GET(a), GET(b)));
    const lane spread = v_mul(v_mul(GET(left), GET(grown)), per_total);
    const lane skew = v_mul(v_sub(GET(left), GET(grown)), per_total);
    const lane fall = v_madd(h, u, spread), u2 = v_mul(u, u); /* -u' */
    const lane second = v_sub(u2, fall);                      /* h'' / h, and then h''' / h */
    const lane third = v_madd(u, v_msub(v_set(2.0), fall, second),
                              v_msub(h, second, v_mul(spread, skew)));
    const lane c3 = v_msub(second, v_set(1.0 / 6), v_mul(u2, v_set(0.5)));
    const lane c4 = v_madd(u, v_msub(u2, v_set(5.0 / 8), v_mul(second, v_set(5.0 / 12))),
                           v_mul(third, v_set(-1.0 / 24)));
    const lane square = v_mul(newton, newton);
    const lane bend = v_madd(square, c4, v_madd(newton, c3, v_mul(u, v_set(-0.5))));
    *reach = v_mul(square, v_add(v_add(one, u2), v_abs(fall)));
    return v_pick(v_lt(*reach, v_set(TRUSTED_REACH)), v_madd(square, bend, newton), newton);
}

/* Solve n problems, which fill whole vectors. */
LANE_FN void solve_quantiles(Quantiles *work, int alone, int n)
{
    ALIGNED double steps[BLOCK];
    const lane zero = v_set(0.0);
    int places[BLOCK / LANES], count = 0, i, j, pass;
    for (i = 0; i < n; i += LANES) places[count++] = i;
    begin_quantiles(work, alone, places, count);
    for (pass = 0; count; pass++) {
        int unsolved = 0;
        EACH_LISTED {
            const lane per_total = v_div(v_set(1.0), v_add(GET(left), GET(grown)));
            lane scale = v_mul(v_add(GET(a), GET(b)), per_total), A, B;
            scale = v_pick(v_eq(GET(unsolved), zero), v_set(1.0), scale);
            v_store(work->x + i, v_mul(GET(left), per_total));
            v_store(work->left + i, A = v_mul(GET(left), scale));
            v_store(work->grown + i, B = v_mul(GET(grown), scale));
            v_store(work->moved + i, v_pick(v_lt(A, B), v_sub(GET(a), A), v_sub(B, GET(b))));
        }
        find_slopes(work, alone, places, count, pass ? TOLERANCE : ROUGH_TOLERANCE);
        EACH_LISTED v_store(steps + i, v_div(tail_residual(work, i), GET(slope)));
        EACH_LISTED {
            lane reach, step = tail_step(work, i, v_load(steps + i), &reach);
            lane_mask again = v_lt(v_set(FINAL_REACH), reach);
            v_store(steps + i, v_pick(v_eq(GET(unsolved), zero), zero, step));
            if (pass) v_store(work->unsolved + i, v_pick(again, GET(unsolved), zero));
        }
        EACH_LISTED {
            v_store(work->left + i, decay_to_point(GET(left), v_sub(zero, v_load(steps + i))).left);
            places[unsolved] = i, unsolved += !v_all(v_eq(GET(unsolved), zero));
        }
        count = unsolved;
    }
}

#undef EACH_LISTED
#undef GET
