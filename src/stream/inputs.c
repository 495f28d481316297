#include "stream/inputs.h"

bool cg_job_add_input(cg_job *job, const cgdist_array *input, bool may_be_number) {
    if (!input)
        return cg_ok(job->error);
    assert(job->input_count < CG_MOST_INPUTS);
    job->inputs[job->input_count++] = input;
    cg_array_visit_files(input, cg_watch_add, &job->watch);
    if (input->context != job->context)
        return cg_fail(job->error, "%s: the arrays belong to different contexts", job->what);
    if (cg_array_number(input) && !may_be_number)
        return cg_fail(job->error, "%s needs an array where it was given a number", job->what);
    return cg_ok(job->error);
}

bool cg_job_begin_on(cg_job *job, const char *what, const cgdist_array *first, const cgdist_options *options) {
    return cg_job_begin(job, what, first->context, options) && cg_job_add_input(job, first, false);
}

bool cg_job_settle_order(cg_job *job) {
    const cgdist_array *by_order[2] = {NULL, NULL};
    for (int i = 0; i < job->input_count; i++)
        if (!cg_array_number(job->inputs[i]))
            by_order[job->inputs[i]->column_major] = job->inputs[i];
    job->column_major = job->options.order == CGDIST_ORDER_COLUMN || !by_order[0];
    return !by_order[0] || !by_order[1] || job->options.order != CGDIST_ORDER_UNSET ||
           cg_fail(job->error,
                   "%s is column-major (MATLAB or Julia) and %s is not, so one may be the other's transpose; "
                   "give --order row or --order column to take both as they are stored",
                   by_order[1]->name, by_order[0]->name);
}

typedef struct {
    cg_file_id file;
    const char *input; /* the first that depends on it */
} search;

static void note_match(void *user, const cg_file *file, const char *input) {
    search *s = user;
    if (!s->input && cg_same_file(file->id, s->file))
        s->input = input;
}

bool cg_job_may_write(const cg_job *job, const cg_target *target, cg_error *error) {
    search s = {.input = NULL};
    const bool exists = cg_identify_file(target->path, &s.file);
    for (int i = 0; exists && i < job->input_count; i++)
        cg_array_visit_files(job->inputs[i], note_match, &s);
    return cg_may_write(target, s.input, error);
}
