/* The serial path of the reductions: all that is to be known of the values behind one result, taken one at a time with
 * long accumulators; and what each statistic means. */
#ifndef CG_TALLY_H
#define CG_TALLY_H

#include "base/stats.h"

typedef struct {
    cgdist_dtype type; /* in which the values are read */
    cgdist_missing missing;
    int64_t ddof, min_count;
    bool weighted, squares;
} cg_rules;

typedef struct {
    cg_exact weight, sum; /* of the valid cells' weights; of weight times value */
    cg_wide squares;      /* of weight times value squared */
    int64_t infinite[3];  /* products that are -inf, +inf and NaN */
} cg_weighted;

/* All zeros is the empty set. `weighted` is NULL unless the rules have weights. */
typedef struct {
    cg_stats *stats;
    cg_weighted *weighted;
} cg_tally;

void cg_tally_clear(cg_tally tally);
void cg_tally_carry(cg_tally tally);

/* Takes in at most 2^26 values. Gives -1, or else the first valid one whose weight is NaN. */
int64_t cg_tally_add(cg_tally tally, const cg_rules *rules, const void *values, int64_t stride, const double *weights,
                     int64_t weight_stride, int64_t count);

static inline bool cg_is_quantile(cgdist_reduction op) {
    return op == CGDIST_MEDIAN || op == CGDIST_PERCENTILE;
}
static inline bool cg_takes_weights(cgdist_reduction op) {
    return op == CGDIST_SUM || op == CGDIST_MEAN || op == CGDIST_STD || op == CGDIST_VAR;
}

cgdist_dtype cg_statistic_type(const cg_rules *rules, cgdist_reduction op);

/* Whether a result is NaN for want of valid cells, by --min-count or because NaN propagates. */
static inline bool cg_too_few(const cg_rules *rules, cgdist_reduction op, int64_t valid, int64_t cells) {
    return valid < rules->min_count || (rules->missing == CGDIST_PROPAGATE && valid < cells && op != CGDIST_COUNT);
}

/* For any but a quantile. The first sets element `i` of `out`, and gives false if an integer sum does not fit. */
bool cg_tally_store(cg_tally tally, const cg_rules *rules, cgdist_reduction op, void *out, int64_t i);
cgdist_value cg_tally_value(cg_tally tally, const cg_rules *rules, cgdist_reduction op);

/* A quantile of `count` values lies between two of them in rising order, which may be the same. */
typedef struct {
    int64_t rank[2];
    double fraction;
} cg_between;

cg_between cg_quantile_place(const cgdist_statistic *quantile, int64_t count);
double cg_quantile_value(const cgdist_statistic *quantile, cg_between place, double low, double high);

/* One pass cannot find a quantile, but it can test one: it counts the values on each side of the claim, and finds the
 * nearest. */
typedef struct {
    double pivot, below, above;
    int64_t less, equal, greater;
} cg_claim;

cg_claim cg_claim_of(double value);
void cg_claim_see(cg_claim *claim, const void *values, cgdist_dtype type, int64_t stride, int64_t count);

/* The quantile if it lies next to the claim, and else some value that differs from that. */
double cg_claim_verdict(const cg_claim *claim, const cgdist_statistic *quantile);

#endif
