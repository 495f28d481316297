#include "stream/line_up.h"
#include "array/align.h"
#include "array/axes.h"

static void free_array(void *array) {
    cgdist_free(array);
}

const cgdist_array *cg_job_keep(cg_job *job, cgdist_array *a) {
    return a && cg_store_keep(&job->kept, a, free_array) ? a : NULL;
}

typedef struct {
    cg_job *job;
    cg_stretch stretch;
    const cgdist_array *frame;
    bool may_grow;
} lining;

static bool refuse_shapes(const lining *l, const cgdist_array *a) {
    cg_job *job = l->job;
    if (l->stretch == CG_NO_BROADCAST)
        return cg_fail_as(&job->outcome, CGDIST_DIFFERENT, "the shapes differ: %s is %s and %s is %s", l->frame->name,
                          cg_axes_text(l->frame).text, a->name, cg_axes_text(a).text);
    return cg_fail(job->error,
                   "%s needs shapes that line up, but %s is %s and %s is %s; axes go together by name, or else from "
                   "the last, and must be equally long or of length 1%s. Select a part, as in A[0:10]",
                   job->what, l->frame->name, cg_axes_text(l->frame).text, a->name, cg_axes_text(a).text,
                   l->may_grow ? "" : " in the latter");
}

/* Of an axis that is as long as the frame's. `strange` is for one that is paired by position in another shape. */
static bool check_points(const lining *l, const cgdist_array *a, int axis, bool strange, cg_axis_use *use) {
    cg_job *job = l->job;
    const cg_axis *model = &cg_array_metadata(l->frame)->axis[use->to], *own = &cg_array_metadata(a)->axis[axis];
    const cg_points_match match = cg_match_points(model->coordinate, own->coordinate, use, job->error);
    if (strange && model->name && own->name && strcmp(model->name, own->name) != 0 && match.how != CG_POINTS_SAME &&
        match.how != CG_POINTS_TURNED)
        return cg_fail(job->error,
                       "%s would pair %s of %s, which is %s, with %s of %s, which is %s; give --align position if that "
                       "is meant",
                       job->what, model->name, l->frame->name, cg_axes_text(l->frame).text, own->name, a->name,
                       cg_axes_text(a).text);
    if (match.how == CG_POINTS_SHUFFLED)
        return cg_fail(job->error,
                       "%s of %s and %s of %s have the same points in another order (%s); sort one, or give --align "
                       "position to take them as stored",
                       model->name, l->frame->name, own->name, a->name, match.first.text);
    if (match.how == CG_POINTS_TURNED)
        cg_say(job->context, CGDIST_NOTE, "%s of %s is %s against %s, so it is read in that one's order", own->name,
               a->name, use->step < 0 ? "reversed" : "rotated", l->frame->name);
    if (match.how == CG_POINTS_DIFFER)
        cg_say(job->context, CGDIST_WARNING,
               "%s of %s and %s of %s have different points (%s), and are matched by position", model->name,
               l->frame->name, own->name, a->name, match.first.text);
    return cg_ok(job->error);
}

/* The view of `a` in the frame's axes. Its shape is the frame's, but for the axes that `a` lengthens. */
static bool match(const lining *l, const cgdist_array *a, cg_view *view) {
    const bool by_position = l->job->options.align == CGDIST_ALIGN_POSITION, exact = l->stretch == CG_NO_BROADCAST;
    const int axes = cg_axes_of(a);
    if ((axes > cg_axes_of(l->frame)) || (exact && a->whole.axes != l->frame->whole.axes))
        return refuse_shapes(l, a);
    const bool by_name = cg_match_axes(l->frame, a, by_position, view);
    for (int i = 0; i < axes; i++) {
        const int64_t length = a->whole.count[i], wanted = view->shape[view->uses[i].to];
        if (length != wanted && (exact || (length > 1 && (wanted > 1 || !l->may_grow))))
            return refuse_shapes(l, a);
    }
    if (exact && cg_box_size(&a->whole) != cg_box_size(&l->frame->whole))
        return refuse_shapes(l, a);
    const bool strange = !by_name && !cg_box_same_shape(&a->whole, &l->frame->whole);
    for (int i = 0; i < axes; i++) {
        const int64_t length = a->whole.count[i];
        int64_t *wanted = &view->shape[view->uses[i].to];
        if (length == *wanted && !by_position && !check_points(l, a, i, strange && length > 1, &view->uses[i]))
            return false;
        *wanted = cg_max(*wanted, length);
    }
    return cg_ok(l->job->error);
}

/* The view in another shape. An axis that is broadcast there loses its coordinate. */
static cg_view stretched(const cgdist_array *a, cg_view view, const int64_t *shape) {
    memcpy(view.shape, shape, sizeof view.shape);
    for (int i = 0; i < cg_axes_of(a); i++)
        if (a->whole.count[i] != shape[view.uses[i].to])
            view.uses[i] = (cg_axis_use){CG_AXIS_GONE};
    return view;
}

/* The frame takes the lengths that `a` has beyond it, and the names and coordinates that it lacks. */
static const cgdist_array *grown(const lining *l, const cgdist_array *a, const cg_view *view) {
    const cg_view wider = stretched(l->frame, cg_whole_view(l->frame), view->shape);
    cg_metadata *m = cg_view_metadata(l->frame, &wider);
    cg_metadata_take(m, cg_array_metadata(a), stretched(a, *view, view->shape).uses);
    for (int i = 0; m && i < wider.axes; i++)
        if (!m->axis[i].name)
            cg_set_axis(m, i, cg_array_metadata(l->frame)->axis[i].name, NULL, false);
    cgdist_array *frame = cg_array_view(l->frame, &wider, m, NULL);
    cg_metadata_release(m);
    return cg_job_keep(l->job, frame);
}

static const cgdist_array *placed(const lining *l, const cgdist_array *a, const cg_view *matched) {
    cg_view view = l->stretch == CG_KEEP_SHORT ? *matched : stretched(a, *matched, l->frame->whole.count);
    for (int f = 0; l->stretch == CG_KEEP_SHORT && f < view.axes; f++)
        view.shape[f] = 1;
    for (int i = 0; l->stretch == CG_KEEP_SHORT && i < cg_axes_of(a); i++)
        view.shape[view.uses[i].to] = a->whole.count[i];
    if (cg_view_is_whole(&view, a))
        return a;
    cg_metadata *m = NULL;
    if (memcmp(view.shape, l->frame->whole.count, (size_t)view.axes * sizeof *view.shape) == 0) {
        m = cg_metadata_new(view.axes, l->job->error);
        cg_metadata_take(m, cg_array_metadata(l->frame), NULL);
        cg_metadata_inherit(m, cg_array_metadata(a), CG_SAME_VALUES);
    }
    cgdist_array *result = cg_array_view(a, &view, m, NULL);
    cg_metadata_release(m);
    return cg_job_keep(l->job, result);
}

const cgdist_array *cg_job_line_up(cg_job *job, cg_stretch stretch) {
    const cgdist_array **inputs = job->inputs;
    int lead = -1;
    for (int i = 0; i < job->input_count; i++)
        if (!cg_array_number(inputs[i]) && (lead < 0 || cg_axes_of(inputs[i]) > cg_axes_of(inputs[lead])))
            lead = i;
    if (lead < 0)
        cg_fail(job->error, "%s needs an array among its inputs, and has only numbers", job->what);
    cg_view *views = cg_ok(job->error) ? cg_store_calloc(&job->kept, job->input_count, sizeof *views) : NULL;
    lining l = {job, stretch, views ? inputs[lead] : NULL, true};
    for (int i = 0; l.frame && i < job->input_count; i++)
        if (i == lead)
            views[i] = cg_whole_view(inputs[i]);
        else if (!cg_array_number(inputs[i]))
            l.frame = match(&l, inputs[i], &views[i]) ? grown(&l, inputs[i], &views[i]) : NULL;
    for (int i = 0; l.frame && i < job->input_count; i++) {
        const cgdist_array *view = cg_array_number(inputs[i]) ? NULL : placed(&l, inputs[i], &views[i]);
        inputs[i] = view ? view : inputs[i];
    }
    return cg_agree(job->team) ? l.frame : NULL;
}

const cgdist_array *cg_job_line_up_to(cg_job *job, const cgdist_array *a, const cgdist_array *frame,
                                      cg_stretch stretch) {
    const lining l = {job, stretch, frame, false};
    cg_view view;
    const cgdist_array *lined = cg_job_add_input(job, a, false) && match(&l, a, &view) ? placed(&l, a, &view) : NULL;
    if (lined)
        job->inputs[job->input_count - 1] = lined;
    return cg_agree(job->team) ? lined : NULL;
}
