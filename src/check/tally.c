#include "check/tally.h"

enum { CARRY_BITS = 26 };

void cg_tally_clear(cg_tally t) {
    memset(t.stats, 0, sizeof *t.stats);
    if (t.weighted)
        memset(t.weighted, 0, sizeof *t.weighted);
}

void cg_tally_carry(cg_tally t) {
    cg_exact_carry(&t.stats->sum);
    cg_exact_carry(&t.stats->squares);
    if (t.weighted) {
        cg_exact_carry(&t.weighted->weight);
        cg_exact_carry(&t.weighted->sum);
        cg_wide_carry(&t.weighted->squares);
    }
}

static void add_weighted(cg_weighted *sums, cg_term x, double weight, bool squares) {
    cg_term product[2], square[2];
    cg_term_product(x, cg_term_of_real(weight), product);
    for (int p = 0; p < 2; p++) {
        cg_exact_add_term(&sums->sum, product[p]);
        if (!squares)
            continue;
        cg_term_product(x, product[p], square);
        cg_wide_add_term(&sums->squares, square[0]);
        cg_wide_add_term(&sums->squares, square[1]);
    }
}

int64_t cg_tally_add(cg_tally t, const cg_rules *rules, const void *values, int64_t stride, const double *weights,
                     int64_t weight_stride, int64_t count) {
    const cgdist_dtype type = rules->type;
    if (t.stats->cells >> CARRY_BITS != (t.stats->cells + count) >> CARRY_BITS)
        cg_tally_carry(t);
    cg_stats_add(t.stats, values, type, count, stride, rules->squares && !t.weighted);
    for (int64_t i = 0; t.weighted && i < count; i++) {
        const double x = cg_get_real(values, type, i * stride), weight = weights[i * weight_stride];
        if (isnan(x))
            continue;
        if (isnan(weight))
            return i;
        cg_exact_add(&t.weighted->weight, weight);
        if (isinf(x))
            t.weighted->infinite[weight == 0 ? 2 : x > 0]++;
        else if (cg_is_float(type))
            add_weighted(t.weighted, cg_term_of_real(x), weight, rules->squares);
        else
            add_weighted(t.weighted, cg_term_of_integer(cg_get_integer(values, type, i * stride)), weight,
                         rules->squares);
    }
    return -1;
}

cgdist_dtype cg_statistic_type(const cg_rules *rules, cgdist_reduction op) {
    const cgdist_dtype type = cg_reduced_type(op, rules->type);
    return !cg_is_float(type) && (rules->min_count > 0 || (rules->weighted && op == CGDIST_SUM)) ? CGDIST_F64 : type;
}

static double weighted_real(const cg_weighted *w, cgdist_reduction op) {
    const double infinite =
        (w->infinite[0] ? -INFINITY : 0) + (w->infinite[1] ? INFINITY : 0) + (w->infinite[2] ? NAN : 0);
    if (infinite != 0)
        return op == CGDIST_SUM || op == CGDIST_MEAN ? infinite : NAN;
    if (op == CGDIST_SUM)
        return cg_exact_round(&w->sum, 0);
    const cg_scaled weight = cg_exact_scaled(&w->weight);
    const cg_scaled x =
        op == CGDIST_MEAN ? cg_exact_scaled(&w->sum) : cg_weighted_spread(&w->sum, &w->squares, &w->weight);
    return op == CGDIST_MEAN ? ldexp(x.fraction / weight.fraction, x.exponent - weight.exponent)
           : op == CGDIST_STD
               ? ldexp(sqrt(x.fraction) / weight.fraction, x.exponent / 2 - weight.exponent)
               : ldexp(x.fraction / (weight.fraction * weight.fraction), x.exponent - 2 * weight.exponent);
}

static double real_of(cg_tally t, const cg_rules *rules, cgdist_reduction op) {
    const int64_t valid = t.stats->cells - t.stats->nans;
    if (cg_too_few(rules, op, valid, t.stats->cells))
        return NAN;
    if (t.weighted && cg_takes_weights(op))
        return weighted_real(t.weighted, op);
    if (op != CGDIST_VAR && (op != CGDIST_STD || rules->ddof == 0))
        return cg_stats_real(t.stats, op, rules->type, rules->missing);
    if (valid <= rules->ddof || t.stats->infinities[0] || t.stats->infinities[1])
        return NAN;
    const cg_scaled spread = cg_exact_spread(&t.stats->sum, &t.stats->squares, valid);
    const double variance = spread.fraction / ((double)valid * (double)(valid - rules->ddof));
    return op == CGDIST_VAR ? ldexp(variance, spread.exponent) : ldexp(sqrt(variance), spread.exponent / 2);
}

bool cg_tally_store(cg_tally t, const cg_rules *rules, cgdist_reduction op, void *out, int64_t i) {
    const cgdist_dtype type = cg_statistic_type(rules, op);
    if (!cg_is_float(type))
        return cg_stats_store_integer(t.stats, op, rules->type, rules->missing, out, i);
    const double x = real_of(t, rules, op);
    cg_set_real(out, type, i, isnan(x) ? NAN : x); /* one NaN, whatever sign the processor gave it */
    return true;
}

cgdist_value cg_tally_value(cg_tally t, const cg_rules *rules, cgdist_reduction op) {
    return cg_is_float(cg_statistic_type(rules, op)) ? (cgdist_value){.value = real_of(t, rules, op)}
                                                     : cg_stats_value(t.stats, op, rules->type, rules->missing);
}

cg_between cg_quantile_place(const cgdist_statistic *quantile, int64_t count) {
    const double place = (double)(count - 1) * (quantile->op == CGDIST_MEDIAN ? 0.5 : quantile->percent / 100);
    const int64_t low = (int64_t)place;
    return (cg_between){{low, low + (place > (double)low)}, place - (double)low};
}

/* NumPy's formulas, which differ for the median; but values that overflow there, or are infinite, give no NaN. */
double cg_quantile_value(const cgdist_statistic *quantile, cg_between place, double low, double high) {
    if (low == high)
        return low + 0.0;
    if (isinf(low) || isinf(high))
        return isinf(low) && isinf(high) ? NAN : low + high;
    const double scale = isinf(quantile->op == CGDIST_MEDIAN ? low + high : high - low) ? 2 : 1, t = place.fraction;
    low /= scale;
    high /= scale;
    const double x = quantile->op == CGDIST_MEDIAN ? (low + high) / 2
                     : t < 0.5                     ? low + (high - low) * t
                                                   : high - (high - low) * (1 - t);
    return scale * x + 0.0;
}

/* NaN is the quantile between two infinities, and 0 lies there too. */
cg_claim cg_claim_of(double value) {
    return (cg_claim){isnan(value) ? 0 : value, .below = -INFINITY, .above = INFINITY};
}

void cg_claim_see(cg_claim *claim, const void *values, cgdist_dtype type, int64_t stride, int64_t count) {
    cg_claim c = *claim;
    for (int64_t i = 0; i < count; i++) {
        const double x = cg_get_real(values, type, i * stride);
        const double lower = x < c.pivot ? x : -INFINITY, higher = x > c.pivot ? x : INFINITY;
        c.less += x < c.pivot;
        c.equal += x == c.pivot;
        c.greater += x > c.pivot;
        c.below = lower > c.below ? lower : c.below;
        c.above = higher < c.above ? higher : c.above;
    }
    *claim = c;
}

double cg_claim_verdict(const cg_claim *c, const cgdist_statistic *quantile) {
    const int64_t count = c->less + c->equal + c->greater;
    if (count == 0)
        return NAN;
    const cg_between place = cg_quantile_place(quantile, count);
    if (place.rank[0] < c->less - 1)
        return c->below;
    if (place.rank[1] > c->less + c->equal)
        return c->above;
    double ends[2];
    for (int e = 0; e < 2; e++)
        ends[e] = place.rank[e] < c->less ? c->below : place.rank[e] < c->less + c->equal ? c->pivot : c->above;
    return cg_quantile_value(quantile, place, ends[0], ends[1]);
}
