/* Comparing two arrays: a reduction of the distances between them. */
#include "ops/summary.h"
#include "stream/line_up.h"

cgdist_status cgdist_diff(const cgdist_array *a, const cgdist_array *b, double atol, double rtol,
                          const cgdist_options *options) {
    cg_job job;
    if (cg_job_begin_on(&job, "diff", a, options) && (!b || !(atol >= 0 && rtol >= 0) || isinf(atol) || isinf(rtol)))
        cg_fail(job.error, "diff needs two arrays, and --atol and --rtol that are finite and not negative");
    if (!b || !cg_job_add_input(&job, b, false))
        return cg_job_end(&job);
    const cgdist_array *frame = cg_job_line_up(&job, CG_NO_BROADCAST);
    a = job.inputs[0];
    b = job.inputs[1];
    const cg_summary_request request = {a,    b,   cg_job_type(&job, cg_common_type(a->type, b->type)), .squares = true,
                                        atol, rtol};
    cg_summary total;
    cg_job_describe(&job, &a->whole, a->scalar, request.type);
    job.report->diff.same_shape = frame;
    if (frame && cg_job_settle_order(&job) && cg_summarise(&job, &request, &total)) {
        job.report->diff.differing = total.differing;
        job.report->diff.max_abs = cg_real_of(total.largest);
        job.report->diff.norm2 = cg_stats_real(&total.stats, CGDIST_NORM2, CGDIST_F64, CGDIST_PROPAGATE);
        cg_box_index(&a->whole, total.largest_at, job.report->diff.max_at);
        if (total.differing)
            cg_fail_as(&job.outcome, CGDIST_DIFFERENT, "%lld values differ", (long long)total.differing);
    }
    return cg_job_end(&job);
}
