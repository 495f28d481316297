/* Reductions of a whole array. */
#include "ops/summary.h"

cgdist_status cgdist_reduce(const cgdist_array *a, unsigned ops, cgdist_missing missing,
                            const cgdist_options *options) {
    cg_job job;
    if (!cg_job_begin_on(&job, "reduce", a, options))
        return cg_job_end(&job);
    const cg_summary_request request = {a, .type = cg_job_type(&job, a->type), .squares = cg_needs_squares(ops)};
    cg_summary total;
    cg_job_describe(&job, &a->whole, a->scalar, request.type);
    if (ops == 0 || ops >> (CGDIST_NORM2 + 1) || (unsigned)missing > CGDIST_PROPAGATE) {
        cg_fail(job.error, "cgdist_reduce needs a set of known reductions, and a rule for missing values");
    } else if (cg_summarise(&job, &request, &total)) {
        for (int op = 0; op <= CGDIST_NORM2; op++)
            if (ops >> op & 1)
                job.report->reduce.value[op] =
                    cg_stats_value(&total.stats, (cgdist_reduction)op, request.type, missing);
        job.report->reduce.missing = total.stats.nans;
    }
    return cg_job_end(&job);
}
