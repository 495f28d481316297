#include "ops/calc/operands.h"
#include "array/axes.h"
#include "array/view.h"
#include "ops/calc/look_up.h"
#include "stream/line_up.h"

typedef struct {
    cg_job *job;
    const cg_syntax *syntax;
    const cgdist_input *inputs;
    int count;
    bool used[CGDIST_MAX_INPUTS], looked_up[CGDIST_MAX_INPUTS];
    int place[CGDIST_MAX_INPUTS], place_of_look_up[CGDIST_MAX_INPUTS]; /* among the job's inputs */
} finder;

static int input_named(const finder *f, const char *name) {
    for (int i = 0; i < f->count; i++)
        if (f->inputs[i].name && strcmp(f->inputs[i].name, name) == 0)
            return i;
    return -1;
}

static bool check_names(const finder *f) {
    for (int i = 0; i < f->count; i++) {
        const cgdist_input *input = &f->inputs[i];
        if (!input->name || !input->array)
            return cg_fail(f->job->error, "each input of %s needs a name and an array", f->job->what);
        if (!cg_is_input_name(input->name))
            return cg_fail(
                f->job->error,
                "'%s' cannot name an input: a name has up to %d letters, digits and _, does not start with a "
                "digit, and is none of and, or, not, pi, nan and inf",
                input->name, CG_NAME_BYTES - 1);
        if (input_named(f, input->name) != i)
            return cg_fail(f->job->error, "two inputs are called %s; give each its own name", input->name);
        if (input->array->context != f->job->context)
            return cg_fail(f->job->error, "%s: the arrays belong to different contexts", f->job->what);
    }
    return true;
}

static bool refuse_name(const finder *f, const cg_reference *r, const cgdist_array *frame) {
    char known[1024] = "";
    for (int i = 0; i < f->count; i++)
        cg_append(known, sizeof known, " %s", f->inputs[i].name);
    for (int a = 0; frame && a < cg_axes_of(frame); a++)
        if (cg_coordinate_of(frame, a))
            cg_append(known, sizeof known, " %s", cg_coordinate_of(frame, a)->name);
    return cg_fail_at(f->syntax, r->at, f->job->error, "%s is no input%s; give it as %s=FILE:DATASET, or use one of%s",
                      r->name, frame ? " and no 1-D coordinate of numbers" : "", r->name, known);
}

static int add(finder *f, const cgdist_array *array) {
    if (f->job->input_count == CG_MOST_INPUTS)
        return cg_fail(f->job->error, "an expression has at most %d inputs, with its look-ups", CG_MOST_INPUTS);
    cg_job_add_input(f->job, array, false);
    return f->job->input_count - 1;
}

/* A table may have a time axis of the same name, so the other inputs come first. */
static const cgdist_array *looked_up(const finder *f, const cg_reference *r, const cgdist_array *table) {
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < f->count; i++) {
            const cgdist_array *dated = f->inputs[i].array;
            const int axis = cg_axis_named(cg_array_metadata(dated), r->dimension);
            if (axis >= 0 && f->looked_up[i] == pass)
                return cg_job_keep(f->job, cg_look_up(table, dated, axis, r->part));
        }
    cg_fail_at(f->syntax, r->at, f->job->error, "no input has a dimension %s; cgdist info lists theirs", r->dimension);
    return NULL;
}

/* An input that is only looked up is lined up only as that. One that is not used still gives its shape. */
static void add_inputs(finder *f) {
    const cg_reference *references = f->syntax->reference;
    for (int r = 0; r < f->syntax->references; r++) {
        const int i = input_named(f, references[r].name);
        if (i >= 0)
            (*references[r].dimension ? f->looked_up : f->used)[i] = true;
        else if (*references[r].dimension)
            refuse_name(f, &references[r], NULL);
    }
    for (int i = 0; i < f->count; i++)
        if (!cg_array_number(f->inputs[i].array) && (f->used[i] || !f->looked_up[i]))
            f->place[i] = add(f, f->inputs[i].array);
    for (int r = 0; cg_ok(f->job->error) && r < f->syntax->references; r++)
        if (*references[r].dimension)
            f->place_of_look_up[r] =
                add(f, looked_up(f, &references[r], f->inputs[input_named(f, references[r].name)].array));
}

/* A coordinate or an auxiliary one of an array that is lined up, in that array's axes; or NULL. */
static const cgdist_array *coordinate(cg_job *job, const cgdist_array *array, const char *name) {
    const cg_variable *v = cg_coordinate_named(cg_array_metadata(array), name);
    if (!v || v->axes != 1 || v->along[0] < 0)
        return NULL;
    cg_view view = cg_whole_view(array);
    cg_metadata *only = cg_metadata_new(view.axes, job->error);
    if (cg_metadata_borrow(only, cg_array_metadata(array)))
        cg_set_axis(only, v->along[0], NULL, v, false);
    const cgdist_array *bearer = cg_job_keep(job, cg_array_view(array, &view, only, NULL));
    cg_metadata_release(only);
    const cgdist_array *points = bearer ? cg_job_keep(job, cg_array_of_coordinate(bearer, v->along[0])) : NULL;
    for (int a = 0; a < view.axes; a++)
        view.shape[a] = a == v->along[0] ? view.shape[a] : 1;
    view.uses[0] = (cg_axis_use){v->along[0]};
    return cg_job_keep(job, cg_array_view(points, &view, NULL, NULL));
}

bool cg_find_operands(cg_job *job, const cg_syntax *syntax, const cgdist_input *inputs, int count, cg_operands *o) {
    finder f = {job, syntax, inputs, count};
    if (check_names(&f))
        add_inputs(&f);
    if (!cg_agree(job->team) || !cg_job_settle_order(job) || !(o->frame = cg_job_line_up(job, CG_KEEP_SHORT)))
        return false;
    bool coordinates = false;
    for (int k = 0; k < syntax->references; k++) {
        const cg_reference *r = &syntax->reference[k];
        const int i = input_named(&f, r->name);
        if (i >= 0 && (o->meaning[k].number = cg_array_number(inputs[i].array)))
            continue;
        const cgdist_array *array = i < 0 ? coordinate(job, o->frame, r->name)
                                          : job->inputs[*r->dimension ? f.place_of_look_up[k] : f.place[i]];
        for (int other = 0; !array && other < job->input_count; other++)
            array = coordinate(job, job->inputs[other], r->name);
        if (!array) {
            refuse_name(&f, r, o->frame);
            break;
        }
        coordinates |= i < 0 || *r->dimension;
        o->meaning[k] = (cg_referent){NULL, o->arrays, array->type};
        o->array[o->arrays++] = array;
    }
    for (int i = 0; cg_ok(job->error) && !coordinates && i < count; i++)
        if (!f.used[i])
            cg_say(job->context, CGDIST_WARNING, "the expression does not use the input %s", inputs[i].name);
    return cg_agree(job->team);
}
