#include "ops/axis/records.h"

cg_stats cg_record_stats(const cg_axis_reduction *r, const double *record, int64_t length) {
    cg_stats stats = {.cells = length, .nans = length - (int64_t)record[CG_RECORD_VALID]};
    if (r->kind > CG_AXIS_MOMENTS)
        stats.extreme[r->kind == CG_AXIS_MAX] = (uint64_t)cg_bits_of(record[CG_RECORD_KEY]);
    for (int t = 0; r->kind <= CG_AXIS_MOMENTS && t < CG_SUM_TERMS; t++)
        cg_exact_add(&stats.sum, record[CG_RECORD_SUM + t]);
    for (int t = 0; r->kind == CG_AXIS_MOMENTS && t < CG_SQUARE_TERMS; t++)
        cg_exact_add(&stats.squares, record[CG_RECORD_SQUARES + t]);
    return stats;
}

bool cg_record_store(const cg_axis_reduction *r, const double *record, void *out, int64_t i) {
    const double valid = record[CG_RECORD_VALID], *term = record + CG_RECORD_SUM;
    const bool counts = valid > 0 && (r->missing == CGDIST_SKIP || valid == (double)r->length);
    if (r->kind == CG_AXIS_SUM && counts && term[2] == 0 && r->job->report->dtype == CGDIST_F64 &&
        isfinite(term[0] + term[1])) {
        ((double *)out)[i] = (term[0] + term[1] + 0.0) / (r->op == CGDIST_MEAN ? valid : 1); /* one rounding */
        return true;
    }
    const cg_stats stats = cg_record_stats(r, record, r->length);
    return cg_stats_store(&stats, r->op, r->type, r->missing, out, i);
}
