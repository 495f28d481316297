/* The public reductions: from what the caller asks for to a cg_reduction. */
#include "ops/reduce/describe.h"
#include "ops/reduce/run.h"
#include "ops/summary.h"
#include "stream/line_up.h"

void cgdist_reduce_options_init(cgdist_reduce_options *reduce, size_t size) {
    cg_give_defaults(reduce, size, &(cgdist_reduce_options){0}, sizeof *reduce);
}

static bool check_statistic(cg_job *job, const cgdist_reduce_options *o, int s) {
    const cgdist_statistic *statistic = &o->statistics[s];
    const cgdist_reduction op = statistic->op;
    if ((unsigned)op > CGDIST_PERCENTILE)
        return cg_fail(job->error, "reduce needs known reductions");
    if (statistic->name && (!*statistic->name || strlen(statistic->name) > 64 || strchr(statistic->name, '/')))
        return cg_fail(job->error, "the name of a statistic must have 1 to 64 bytes, and no '/'");
    const cg_text name = cg_statistic_name(statistic);
    if (op == CGDIST_PERCENTILE && !(statistic->percent >= 0 && statistic->percent <= 100))
        return cg_fail(job->error, "--op %s: a percentile must be from 0 to 100", name.text);
    if ((o->weights || o->coslat) && (cg_is_quantile(op) || op == CGDIST_NORM2))
        return cg_fail(job->error, "--weights applies to sum, mean, std and var; take %s in a run without it",
                       name.text);
    for (int earlier = 0; earlier < s; earlier++)
        if (strcmp(name.text, cg_statistic_name(&o->statistics[earlier]).text) == 0)
            return cg_fail(job->error, "%s is asked for twice", name.text);
    return true;
}

static bool check_options(cg_job *job, const cgdist_reduce_options *o, cg_rules *rules) {
    if (!o->statistics || o->statistic_count < 1 || o->statistic_count > CGDIST_MOST_STATISTICS)
        return cg_fail(job->error, "reduce needs 1 to %d known reductions", CGDIST_MOST_STATISTICS);
    if ((unsigned)o->missing > CGDIST_PROPAGATE || o->ddof < 0 || o->min_count < 0 || o->axis_count < 0 ||
        (o->axis_count > 0 && !o->axes))
        return cg_fail(job->error, "reduce needs a rule for missing values, and counts that are not negative");
    if ((o->weights && o->coslat) || (o->by && o->by_time))
        return cg_fail(job->error, "reduce takes one kind of weights, and one kind of groups");
    *rules = (cg_rules){rules->type, o->missing, o->ddof, o->min_count, o->weights || o->coslat};
    bool weighs = false, spreads = false;
    for (int s = 0; s < o->statistic_count; s++) {
        if (!check_statistic(job, o, s))
            return false;
        const cgdist_reduction op = o->statistics[s].op;
        weighs |= cg_takes_weights(op);
        spreads |= op == CGDIST_STD || op == CGDIST_VAR;
        rules->squares |= spreads || op == CGDIST_NORM2;
    }
    if (rules->weighted && !weighs)
        return cg_fail(job->error,
                       "--weights applies to sum, mean, std and var; ask for one of those, or leave it out");
    if (o->ddof && !spreads)
        return cg_fail(job->error, "--ddof applies to std and var; ask for one of those, or leave it out");
    return !(o->ddof && rules->weighted) ||
           cg_fail(job->error, "--ddof has no one meaning with --weights; leave out one of them");
}

static bool take_axes(cg_reduction *r, const cgdist_reduce_options *o) {
    const cgdist_array *a = r->a;
    for (int i = 0; i < o->axis_count; i++) {
        const int axis = o->axes[i];
        if (axis < 0 || axis >= cg_axes_of(a))
            return cg_fail(r->job->error, "%s has the shape %s, so it has no axis %d; axes are numbered from 0",
                           a->name, cg_shape_of(a).text, axis);
        r->reduced |= UINT64_C(1) << axis;
    }
    return true;
}

/* The axes of `a` that an array of labels has. Its view cannot show one whose length is 1 in both. */
static uint64_t axes_of_labels(const cgdist_array *a, const cgdist_array *labels, const cgdist_array *view) {
    const cg_metadata *ours = cg_array_metadata(a), *theirs = cg_array_metadata(labels);
    uint64_t axes = 0;
    for (int axis = 0; axis < cg_axes_of(a); axis++) {
        const int from_end = axis - cg_axes_of(a) + cg_axes_of(labels);
        const char *name = ours->axis[axis].name;
        const bool has = name && theirs->axis[0].name ? cg_axis_named(theirs, name) >= 0 : from_end >= 0;
        axes |= (uint64_t)(view->whole.count[axis] > 1 || (a->whole.count[axis] == 1 && has)) << axis;
    }
    return axes;
}

/* What a reduction points to. */
typedef struct {
    cg_along cosines;
    cg_time_groups dates;
    cg_groups groups;
} companions;

/* Collective. */
static bool take_companions(cg_reduction *r, const cgdist_reduce_options *o, companions *c) {
    cg_job *job = r->job;
    const cgdist_array *labels = NULL;
    if (o->weights && !(r->weights = cg_job_line_up_to(job, o->weights, r->a, CG_KEEP_SHORT)))
        return false;
    if (o->by && !(labels = cg_job_line_up_to(job, o->by, r->a, CG_KEEP_SHORT)))
        return false;
    if ((o->coslat && !cg_cosine_of_latitude(job, r->a, &c->cosines)) ||
        (o->by_time && !cg_parts_of_dates(job, r->a, o->by_time, &c->dates)))
        return false;
    if (o->coslat)
        r->weights = &c->cosines.array;
    if (o->by_time) {
        labels = &c->dates.labels.array;
        r->reduced |= UINT64_C(1) << c->dates.labels.axis;
    } else if (o->by) {
        r->reduced |= axes_of_labels(r->a, o->by, labels);
    }
    if (!r->reduced)
        cg_fail(job->error, "%s has one label for all of %s, so --by needs --axis with it", o->by->name, r->a->name);
    r->groups = labels ? &c->groups : NULL;
    return cg_agree(job->team) && cg_job_settle_order(job) && (!labels || cg_groups_find(job, labels, &c->groups));
}

/* One result without weights has a kernel of its own, whose record is the long accumulator. */
static void summarise(const cg_reduction *r) {
    cg_summary total;
    if (!cg_summarise(r->job, &(cg_summary_request){r->a, .type = r->rules.type, .squares = r->rules.squares}, &total))
        return;
    for (int s = 0; s < r->statistic_count; s++)
        r->job->report->statistic[s] = cg_tally_value((cg_tally){&total.stats}, &r->rules, r->statistics[s].op);
    r->job->report->reduce.missing = total.stats.nans;
}

static void reduce(cg_result *result, cg_reduction *r, const cgdist_reduce_options *o, cgdist_array **arrays,
                   cg_text *names, companions *c) {
    cg_result *datasets[CGDIST_MOST_STATISTICS] = {result};
    for (int s = 0; r->statistic_count > 1 && s < r->statistic_count; s++) {
        names[s] = cg_statistic_name(&r->statistics[s]);
        datasets[s] = cg_result_dataset(result, names[s].text, arrays ? &arrays[s] : NULL);
    }
    if (!cg_agree(r->job->team) || !cg_result_allowed(result) || !take_companions(r, o, c))
        return;
    cg_reduction_lay_out(r);
    if (r->reported && !r->weights && !r->quantiles) {
        summarise(r);
        return;
    }
    for (int s = 0; s < r->statistic_count; s++)
        cg_describe_statistic(r, o->by_time ? &c->dates : NULL, &r->statistics[s], datasets[s]);
    cg_run_reduction(r, datasets);
}

cgdist_status cgdist_reduce_with(const cgdist_array *a, const cgdist_reduce_options *given,
                                 const cgdist_options *options, cgdist_array **results) {
    cg_job job;
    cgdist_reduce_options o = {0};
    cgdist_array *scalars[CGDIST_MOST_STATISTICS] = {NULL};
    cg_text names[CGDIST_MOST_STATISTICS]; /* the result borrows them to its end */
    companions c;
    const bool begun = cg_job_begin_on(&job, "reduce", a, options) && cg_take_options(&o, sizeof o, given, job.error);
    for (int s = 0; results && s < cg_clamp(o.statistic_count, 0, CGDIST_MOST_STATISTICS); s++)
        results[s] = NULL;
    cg_reduction r = {&job,
                      a,
                      .statistics = o.statistics,
                      .statistic_count = o.statistic_count,
                      .rules.type = cg_job_type(&job, a->type),
                      .reported = !o.axis_count && !o.by && !o.by_time};
    if (r.reported) {
        r.reduced = (UINT64_C(1) << a->whole.axes) - 1;
        job.options.output = NULL;
    }
    cg_result result = cg_result_of(&job, r.reported ? scalars : results);
    const bool valid = begun && check_options(&job, &o, &r.rules) && take_axes(&r, &o);
    if (valid)
        reduce(&result, &r, &o, r.reported ? scalars : results, names, &c);
    if (valid && r.reported) {
        cg_job_describe(&job, &a->whole, a->scalar, r.rules.type);
        for (int s = 0; s < r.statistic_count; s++)
            job.report->reduce.value[o.statistics[s].op] = job.report->statistic[s];
    }
    const cgdist_status status = cg_result_end(&result);
    for (int s = 0; s < CGDIST_MOST_STATISTICS; s++)
        cgdist_free(scalars[s]);
    return status;
}

cgdist_status cgdist_reduce(const cgdist_array *a, unsigned ops, cgdist_missing missing,
                            const cgdist_options *options) {
    cgdist_statistic statistics[CGDIST_PERCENTILE];
    cgdist_reduce_options o = {sizeof o, statistics, .missing = missing};
    for (int op = 0; op < CGDIST_PERCENTILE && !(ops >> CGDIST_PERCENTILE); op++)
        if (ops >> op & 1)
            statistics[o.statistic_count++] = (cgdist_statistic){(cgdist_reduction)op};
    return cgdist_reduce_with(a, &o, options, NULL);
}

cgdist_status cgdist_reduce_axis(const cgdist_array *a, cgdist_reduction op, int axis, cgdist_missing missing,
                                 const cgdist_options *options, cgdist_array **result) {
    const cgdist_reduce_options o = {sizeof o, &(cgdist_statistic){op, NAN}, 1, &axis, 1, missing};
    return cgdist_reduce_with(a, &o, options, result);
}
