/* Ruling out the arms of a bounded family that are under a bar, for much less than brackets cost.

   An arm is under z if N d(p, z) exceeds its threshold, which needs no root. A quadrature in place
   of the two logarithms would not do: KL-UCB keeps most arms closer to the bar than its error.
   Include totals.h first. */

/* For |s| <= 1/5, atanh(s) lies between s + s^3 / 3 + c s^5 at c = 0.2 and at c = 0.206. They differ
   by less than this, which is therefore allowed for each halving: only then can s change sign. */
#define SERIES_GAP 2e-6

/* log(target / base) / 2 is k log(2) / 2 + atanh(s). `change` is target - base, known better. */
typedef struct {
    ALIGNED float base[BLOCK], k[BLOCK], s[BLOCK];
} Logs;

LANE_FN void begin_log(Logs *logs, int i, int reduces, lane target, lane change)
{
    const lane base = v_load(logs->base + i);
    Reduced reduced = {v_set(0.0), target};
    if (reduces) {
        reduced = reduce(reduced.scaled, base);
        change = v_pick(v_eq(reduced.k, v_set(0.0)), change, v_sub(reduced.scaled, base));
        v_store(logs->k + i, reduced.k);
    }
    v_store(logs->s + i, v_div(change, v_add(reduced.scaled, base)));
}

/* A bound from above on half the logarithm of a ratio that is over 1 if it `grows`, or else under. */
LANE_FN lane half_log(const Logs *logs, int i, int reduces, int grows)
{
    const lane s = v_load(logs->s + i), z = v_mul(s, s);
    lane sum = v_madd(v_mul(s, z), v_madd(z, v_set(grows ? 0.206 : 0.2), v_set(1.0 / 3)), s);
    if (!reduces) return sum;
    return v_madd(v_load(logs->k + i), v_set(LN2 / 2 + (grows ? SERIES_GAP : -SERIES_GAP)), sum);
}

/* List the arms that may reach z, which is 1 - rest. Unless z is `high`, no mass shrinks by over
   a third. */
LANE_FN int *sieve_at(const Family *family, Form form, int high, const Threshold *threshold,
                      const double *sums, const double *counts, lane clock, lane z, lane rest,
                      int n, int *places)
{
    ALIGNED float moved[BLOCK], spare[BLOCK];
    const Family local = *family;
    const Threshold settings = *threshold;
    const lane zero = v_set(0.0), half = v_set(0.5);
    const Level shared = to_level(&settings, v_set(1.0), v_eq(z, z), clock);
    const lane halved = v_mul(half, v_add(shared.level, shared.noise));
    Logs shrink, grow;
    int word, i;
    for (i = 0; i < n; i += LANES) {
        const Totals m = to_totals(&local, form, sums + i, counts + i);
        const lane x = v_msub(rest, m.grow, v_mul(z, m.shrink));
        /* Other impossible totals leave x negative, or a logarithm NaN. */
        const lane_mask under = v_both(b_below(m.grow, v_set(MOST)), v_lt(v_set(FEWEST), x));
        lane level = halved;
        if (settings.alpha != 0) {
            const Level own = to_level(&settings, m.count, m.sure, clock);
            level = v_mul(half, v_add(own.level, own.noise));
        }
        v_store(spare + i, v_pick(under, level, v_set(NAN)));
        v_store(moved + i, x);
        v_store(shrink.base + i, m.shrink);
        v_store(grow.base + i, v_max(m.grow, v_set(FEWEST / OVERWHELMING)));
    }
    for (i = 0; i < n; i += LANES) {
        const lane a = v_load(shrink.base + i), b = v_load(grow.base + i), x = v_load(moved + i);
        begin_log(&shrink, i, high, high ? v_mul(rest, v_add(a, b)) : v_sub(a, x), v_sub(zero, x));
        begin_log(&grow, i, 1, v_add(b, x), x);
    }
    for (word = 0; word < n; word += 64) {
        const int width = n - word < 64 ? n - word : 64;
        uint64_t bits = 0;
        for (i = word; i < word + width; i += LANES) {
            lane lost = v_mul(v_load(shrink.base + i), v_set(ROUNDING - 1));
            lane gained = v_madd(v_load(grow.base + i), half_log(&grow, i, 1, 1), v_load(spare + i));
            lost = v_mul(lost, half_log(&shrink, i, high, 0));
            bits |= (uint64_t)v_bits(v_lt(gained, lost)) << (i - word);
        }
        places = list_bits(places, word, ~bits, width);
    }
    return places;
}

/* List the arms of one bandit whose scores may reach the bar, and return how many there are. */
LANE_FN int sieve(const Family *family, const Threshold *threshold, const double *sums,
                  const double *counts, lane clock, double bar, int n, int *places)
{
    /* Rounding moves the bar by a share of its distance from the nearer end. */
    const double lower = bar * (1 - 1e-14 - 2 * ROUNDING * (1 - bar)) - least_error(family);
    const lane z = v_set(lower > 0 ? lower : NAN), rest = v_set(1 - lower);
#define SIEVE(form, high) \
    (int)(sieve_at(family, form, high, threshold, sums, counts, clock, z, rest, n, places) - places)
    if (family->form != FORM_UNIT) return SIEVE(FORM_INTERVAL, 1);
    return bar > 0.25 ? SIEVE(FORM_UNIT, 1) : SIEVE(FORM_UNIT, 0);
#undef SIEVE
}
