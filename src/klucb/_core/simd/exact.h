/* An end of Clopper and Pearson's interval. Include a lane layer first.

   For k of n, the lower end is a quantile of Beta(k, n - k + 1). The upper end is 1 less the lower
   end for the failures. Which method finds it depends on the element alone. */
#include <float.h>

#include "beta_faint.h"
#include "beta_fraction.h"
#include "beta_series.h"

typedef struct {
    lane a, b;
    lane edge;      /* 0 or 1, or NaN for input outside the domain */
    lane_mask open; /* the end is not that */
} Counts;

LANE_FN Counts read_counts(int upper, Side side, lane k, lane n, lane delta)
{
    const lane zero = v_set(0.0), widest = v_set(side == SIDE_BOTH ? 1 - DBL_EPSILON / 2 : 0.5);
    const int wanted = side != (upper ? SIDE_LOWER : SIDE_UPPER);
    lane_mask valid = v_both(v_both(v_le(zero, k), v_le(k, n)), v_le(n, v_set(MOST_TRIALS)));
    Counts counts;
    valid = v_both(valid, v_both(v_lt(zero, delta), v_le(delta, widest)));
    counts.a = upper ? v_sub(n, k) : k;
    counts.b = v_add(upper ? k : v_sub(n, k), v_set(1.0));
    counts.edge = v_pick(valid, v_set(upper), v_set(NAN));
    counts.open = v_both(valid, v_lt(zero, wanted ? counts.a : zero));
    return counts;
}

/* Near 1, the end is rounded only once from its distance, so that it is monotone in the tail. */
LANE_FN lane to_end(int upper, lane left, lane grown)
{
    const lane lesser = v_div(v_min(left, grown), v_add(left, grown));
    return v_pick(upper ? v_lt(left, grown) : v_lt(grown, left), v_sub(v_set(1.0), lesser), lesser);
}

LANE_FN lane end_by_series(int upper, Counts counts, const lane *terms)
{
    const lane moved = moved_by_series(counts.a, counts.b, terms);
    return to_end(upper, v_sub(counts.a, moved), v_add(counts.b, moved));
}

static double faint_end(int upper, Side side, double a, double b, double delta)
{
    const double x = faint_quantile(a, b, delta, side == SIDE_BOTH);
    return upper ? 1 - x : x;
}

/* Rounding must not take an end past the observed rate, as it could at 10^15 trials. */
LANE_FN lane held(int upper, lane end, lane k, lane n)
{
    const lane rate = v_div(k, n);
    return v_pick(upper ? v_lt(end, rate) : v_lt(rate, end), rate, end);
}

LANE_FN double first_lane(lane values)
{
    double all[LANES];
    v_store(all, values);
    return all[0];
}

static LANE_ENTRY double exact_end(int upper, Side side, double k, double n, double delta)
{
    const Counts counts = read_counts(upper, side, v_set(k), v_set(n), v_set(delta));
    lane terms[SERIES_TERMS], end;
    Quantiles work;
    Tail tail;
    if (!v_bits(counts.open)) return first_lane(counts.edge);
    tail = read_tail(v_set(delta), side == SIDE_BOTH);
    if (v_bits(suits_series(counts.a, counts.b, tail.z))) {
        sum_over_z(tail.z, terms);
        end = end_by_series(upper, counts, terms);
    } else if (v_bits(is_faint(counts.a, tail))) {
        end = v_set(faint_end(upper, side, first_lane(counts.a), first_lane(counts.b), delta));
    } else {
        pose(&work, 0, counts.a, counts.b, tail);
        solve_quantiles(&work, 1, LANES);
        end = to_end(upper, v_load(work.left), v_load(work.grown));
    }
    return first_lane(held(upper, end, v_set(k), v_set(n)));
}

/* Solve the elements at these places, which are first moved together into whole vectors. */
LANE_FN void solve_places(int upper, Quantiles *work, const int *places, int count, double *out)
{
    int i;
    const int scattered = count && places[count - 1] >= count;
    for (i = 0; i < count && scattered; i++) copy_problem(work, places[i], i);
    for (i = count; i % LANES; i++) copy_problem(work, 0, i);
    solve_quantiles(work, 0, count);
    for (i = 0; i < count; i += LANES) {
        v_store(work->left + i, to_end(upper, v_load(work->left + i), v_load(work->grown + i)));
    }
    for (i = 0; i < count; i++) out[places[i]] = work->left[i];
}

static LANE_ENTRY int exact_ends(int upper, Side side, const double *k, const double *trials,
                                 const double *deltas, int same_delta, double *out, int n)
{
    lane terms[SERIES_TERMS] = {0};
    Quantiles work;
    Tail tail = {0};
    int places[BLOCK], i, j, count = 0, summed = 0, numbers = 1, solved = 0;
    for (i = 0; i < n; i += LANES) {
        const lane delta = same_delta ? v_set(deltas[0]) : v_load(deltas + i);
        const Counts counts = read_counts(upper, side, v_load(k + i), v_load(trials + i), delta);
        unsigned rest = v_bits(counts.open) & (n - i < LANES ? (1u << (n - i)) - 1 : ~0u), faint;
        lane_mask large;
        numbers &= v_all(v_eq(counts.edge, counts.edge));
        v_store(out + i, counts.edge);
        if (!rest) continue;
        if (!solved || !same_delta) tail = read_tail(delta, side == SIDE_BOTH), summed = 0;
        solved = 1;
        large = v_both(counts.open, suits_series(counts.a, counts.b, tail.z));
        if (v_bits(large)) {
            if (!summed) sum_over_z(tail.z, terms), summed = 1;
            v_store(out + i, v_pick(large, end_by_series(upper, counts, terms), counts.edge));
        }
        if (!(rest &= ~v_bits(large))) continue;
        pose(&work, i, counts.a, counts.b, tail);
        faint = rest & v_bits(is_faint(counts.a, tail));
        for (j = 0; j < LANES; j++) places[count] = i + j, count += (rest ^ faint) >> j & 1;
        for (j = i; faint; j++, faint >>= 1) {
            const double own = deltas[same_delta ? 0 : j];
            if (faint & 1) out[j] = faint_end(upper, side, work.a[j], work.b[j], own);
        }
    }
    if (!solved) return numbers;
    solve_places(upper, &work, places, count, out);
    for (i = 0; i < n; i += LANES) {
        v_store(out + i, held(upper, v_load(out + i), v_load(k + i), v_load(trials + i)));
    }
    return numbers;
}
