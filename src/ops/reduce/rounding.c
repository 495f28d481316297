/* Along a short axis there is a result for every few values, so the long accumulator is too slow to round them. Nearly
 * all are rounded in doubles here, with a proof that the bits are the same; the rest go through a tally. */
#include "ops/reduce/rounding.h"
#include "check/serial.h"

void cg_record_tally(const double *record, cg_record_kind kind, int64_t cells, cg_tally tally) {
    cg_stats *stats = tally.stats;
    stats->cells = cells;
    stats->nans = cells - (int64_t)record[CG_RECORD_VALID];
    if (cg_keeps_key(kind)) {
        stats->extreme[kind == CG_OF_MAX] = (uint64_t)cg_bits_of(record[CG_RECORD_KEY]);
        return;
    }
    const double infinite = record[CG_RECORD_INFINITE];
    cg_weighted *weighted = cg_keeps_weights(kind) ? tally.weighted : NULL;
    int64_t *infinities = weighted ? weighted->infinite : stats->infinities;
    infinities[0] = !(infinite >= 0);
    infinities[1] = !(infinite <= 0);
    for (int w = CG_RECORD_SUM; infinite == 0 && w < cg_record_words(kind); w++)
        if (w < cg_squares_at(kind))
            cg_exact_add(weighted ? &weighted->sum : &stats->sum, record[w]);
        else if (!weighted)
            cg_exact_add(&stats->squares, record[w]);
        else if (w < cg_weights_at(kind))
            cg_wide_add_term(&weighted->squares, cg_term_of_real(record[w]));
        else
            cg_exact_add(&weighted->weight, record[w]);
}

/* A sum that is within `doubt` of its three terms. */
typedef struct {
    double term[3], doubt;
} estimate;

CG_INLINE void add(estimate *e, double x) {
    e->doubt += fabs(cg_absorb(e->term, 3, x));
}

/* The sum rounded once, or NaN if the doubt leaves that open. Rounding is monotonic, so it is enough to try both ends.
 */
CG_INLINE double rounded(estimate e) {
    if (e.term[2] == 0 && e.doubt == 0)
        return e.term[0] + e.term[1] + 0.0;
    const double third = cg_two_sum(&e.term[1], e.term[2]);
    double low = cg_two_sum(&e.term[0], e.term[1]);
    const double doubt = e.doubt + fabs(cg_two_sum(&low, third));
    const double reach = doubt == 0 ? 0 : 2 * doubt + 0x1p-51 * fabs(low), sum = e.term[0] + (low + reach);
    return sum == e.term[0] + (low - reach) ? sum + 0.0 : NAN;
}

CG_INLINE double total(const double *term, int terms) {
    estimate e = {{term[0], term[1], term[2]}, 0};
    for (int t = 3; t < terms; t++)
        if (term[t] != 0)
            add(&e, term[t]);
    return rounded(e);
}

CG_INLINE void add_product(estimate *e, double x, double y) {
    if (x == 0 || y == 0)
        return;
    const double error = fma(x, y, -(x * y));
    add(e, x * y);
    if (error != 0)
        e->doubt += fabs(cg_absorb(e->term + 1, 2, error));
}

/* weight * squares - sum^2. Every factor was tame, so no product leaves the range. */
CG_INLINE double spread(const double *record, cg_record_kind kind) {
    const double *sum = record + CG_RECORD_SUM, *squares = record + cg_squares_at(kind);
    const double *weight = record + (cg_keeps_weights(kind) ? cg_weights_at(kind) : CG_RECORD_VALID);
    estimate e = {{0}, 0};
    for (int i = 0; i < cg_square_terms(kind); i++) {
        for (int j = 0; j < (cg_keeps_weights(kind) ? CG_WEIGHT_TERMS : 1); j++)
            add_product(&e, squares[i], weight[j]);
        for (int j = 0; i < cg_sum_terms(kind) && j <= i; j++)
            add_product(&e, sum[i], (j == i ? -1 : -2) * sum[j]);
    }
    return rounded(e);
}

/* The value, or NaN to leave it to the tally. */
CG_INLINE double real_of(const double *record, cg_record_kind kind, cgdist_reduction op, int64_t ddof) {
    const double valid = record[CG_RECORD_VALID];
    const double weight = cg_keeps_weights(kind) ? total(record + cg_weights_at(kind), CG_WEIGHT_TERMS) : valid;
    if (op == CGDIST_SUM)
        return total(record + CG_RECORD_SUM, cg_sum_terms(kind));
    if (op == CGDIST_MEAN || !cg_square_terms(kind)) {
        const double sum = total(record + CG_RECORD_SUM, cg_sum_terms(kind));
        return cg_keeps_weights(kind) && sum != 0 && fabs(sum / weight) < 0x1p-1000 ? NAN : sum / weight;
    }
    if (op == CGDIST_NORM2)
        return sqrt(total(record + cg_squares_at(kind), cg_square_terms(kind)));
    const double x = spread(record, kind);
    if (op == CGDIST_STD && ddof == 0)
        return sqrt(x) / weight;
    const double variance = x / (weight * (weight - (double)ddof));
    return x != 0 && variance < 0x1p-1000 ? NAN : op == CGDIST_VAR ? variance : sqrt(variance);
}

CG_INLINE bool store_quickly(const double *record, cg_record_kind kind, const cg_rules *rules, cgdist_reduction op,
                             cgdist_dtype type, void *out, int64_t i) {
    const double valid = record[CG_RECORD_VALID], *sum = record + CG_RECORD_SUM;
    if (op == CGDIST_COUNT) {
        if (type == CGDIST_I64)
            ((int64_t *)out)[i] = (int64_t)valid;
        return type == CGDIST_I64;
    }
    if (valid == 0) {
        cg_set_real(out, type, i, op == CGDIST_SUM ? 0 : NAN);
        return true;
    }
    if (cg_keeps_key(kind)) {
        const uint64_t key = (uint64_t)cg_bits_of(record[CG_RECORD_KEY]) ^ (kind == CG_OF_MIN ? UINT64_MAX : 0);
        if (cg_is_float(type))
            cg_set_real(out, type, i, cg_is_float(rules->type) ? cg_real_of_key(key) : (double)cg_integer_of_key(key));
        else
            cg_set_integer(out, type, i, cg_integer_of_key(key));
        return true;
    }
    if (type == CGDIST_I64) {
        const bool fits = fabs(sum[0]) + fabs(sum[1]) + fabs(sum[2]) < 0x1p62;
        if (fits)
            ((int64_t *)out)[i] = (int64_t)sum[0] + (int64_t)sum[1] + (int64_t)sum[2];
        return fits;
    }
    if (record[CG_RECORD_INFINITE] != 0 || (op != CGDIST_SUM && op != CGDIST_MEAN && valid <= (double)rules->ddof))
        return false;
    return isfinite(((double *)out)[i] = real_of(record, kind, op, rules->ddof));
}

static bool store_slowly(const cg_reduction *of, cgdist_reduction op, cg_record_array records, int64_t cells, void *out,
                         int64_t i) {
    double record[CG_RECORD_MOST] = {0};
    for (int w = 0; w < cg_record_words(records.kind); w++)
        record[w] = records.words[w * records.stride + i];
    cg_stats stats;
    cg_weighted weighted;
    const cg_tally tally = {&stats, cg_keeps_weights(records.kind) ? &weighted : NULL};
    cg_tally_clear(tally);
    cg_record_tally(record, records.kind, cells, tally);
    return cg_tally_store(tally, &of->rules, op, out, i);
}

CG_INLINE int64_t round_kind(const cg_reduction *of, cgdist_reduction op, cg_record_kind kind, cg_record_array records,
                             const cg_box *results, int64_t begin, int64_t end, void *out, bool *spoilt) {
    const cg_rules rules = of->rules;
    const cgdist_dtype type = cg_statistic_type(&rules, op);
    int64_t overflow = end;
    for (int64_t i = begin; i < end; i++) {
        double record[CG_RECORD_MOST];
        CG_UNROLL
        for (int w = 0; w < cg_record_words(kind); w++)
            record[w] = records.words[w * records.stride + i];
        const int64_t valid = (int64_t)record[CG_RECORD_VALID];
        const int64_t cells = rules.missing == CGDIST_PROPAGATE ? cg_cells_of_result(of, results, i) : valid;
        if (cg_record_spoilt(record, kind))
            spoilt[i] = true;
        else if (cg_too_few(&rules, op, valid, cells))
            cg_set_real(out, type, i, NAN);
        else if (!(cells == valid && store_quickly(record, kind, &rules, op, type, out, i)) &&
                 !store_slowly(of, op, records, cells, out, i))
            overflow = cg_min(overflow, i);
    }
    return overflow;
}

CG_WITH_FMA static int64_t round_records(const cg_reduction *of, cgdist_reduction op, cg_record_array records,
                                         const cg_box *results, int64_t begin, int64_t end, void *out, bool *spoilt) {
#define FOR_KIND(kind) round_kind(of, op, kind, records, results, begin, end, out, spoilt)
    switch (records.kind) {
    case CG_OF_SUM: return FOR_KIND(CG_OF_SUM);
    case CG_OF_MOMENTS: return FOR_KIND(CG_OF_MOMENTS);
    case CG_OF_WEIGHTED_SUM: return FOR_KIND(CG_OF_WEIGHTED_SUM);
    case CG_OF_WEIGHTED_MOMENTS: return FOR_KIND(CG_OF_WEIGHTED_MOMENTS);
    case CG_OF_MIN: return FOR_KIND(CG_OF_MIN);
    default: return FOR_KIND(CG_OF_MAX);
    }
#undef FOR_KIND
}

int64_t cg_round_records(const cg_reduction *of, cgdist_reduction op, cg_record_array records, const cg_box *results,
                         int64_t begin, int64_t end, void *out, bool *spoilt) {
    return round_records(of, op, records, results, begin, end, out, spoilt);
}
