/* A survey opens the members one by one, checks them and notes where each lies. */
#include "array/axes.h"
#include "array/joined.h"
#include "array/number.h"
#include "array/source.h"
#include "runtime/log.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_OPEN = 4,    /* members between reads, besides the first */
    MOST_SERIES = 100 /* members that are series themselves keep their survey, and with it one open file */
};
#define KEPT_CHUNKS (8 * CG_MIB) /* elements in the chunks of all threads; beyond that, one file is open at a time */

static const char *name_of(const cg_joined *j, const cg_member *m) {
    return j->request.arrays ? j->request.arrays[m->given]->name : j->request.names[m->given];
}

/* The record outlasts the member, which is closed. */
static void note_file(void *user, const cg_file *file, const char *input) {
    (void)input;
    cg_joined *j = user;
    cg_error *error = &j->array.context->error;
    if (j->file_count == j->file_capacity) {
        cg_file *more = realloc(j->files, (size_t)(2 * j->file_count + 8) * sizeof *more);
        if (!more) {
            cg_fail(error, "out of host memory");
            return;
        }
        j->files = more;
        j->file_capacity = 2 * j->file_count + 8;
    }
    cg_file *copy = &j->files[j->file_count++];
    *copy = *file;
    copy->path = file->path ? cg_strdup(error, file->path) : NULL;
    copy->held = false;
    copy->reader = NULL;
}

static const char *dataset_in(const cgdist_array *a) {
    return a->source == &cg_join_source ? dataset_in(cg_joined_of(a)->model) : a->name + strlen(a->path);
}

/* A pattern that names no dataset may catch other files, such as an earlier result. */
static void warn_of_a_stranger(cg_joined *j, const cgdist_array *a) {
    if (j->request.arrays || j->mixed_datasets || strcmp(dataset_in(j->model), dataset_in(a)) == 0)
        return;
    j->mixed_datasets = true;
    cg_say(j->array.context, CGDIST_WARNING,
           "%s takes datasets of different names, such as %s and %s; if that is not meant, narrow the pattern",
           j->array.name, j->model->name, a->name);
}

/* Takes over `a`, which is the member as it lies in the join. */
static void add_member(cg_joined *j, cg_member *m, cgdist_array *a, cg_tracks *tracks) {
    m->start = tracks->length;
    m->extent = cg_tracks_add(tracks, a);
    m->length = tracks->length - m->start;
    j->array.type = m == j->members ? a->type : cg_common_type(j->array.type, a->type);
    j->mixed_types |= a->type != j->model->type;
    j->array.reads_alone &= a->reads_alone;
    j->decode_cost += cg_array_decode_cost(a);
    if (j->request.arrays || m == j->members) {
        m->array = a;
    } else {
        cg_array_visit_files(a, note_file, j);
        cgdist_free(a);
    }
}

static void survey_later(cg_joined *j, cg_member *m, cg_tracks *tracks) {
    cgdist_array *given = cg_open_member(j, m), *a = given ? cg_fit_member(&j->request.how, j->model, given) : NULL;
    if (a) {
        m->turned = a != given;
        warn_of_a_stranger(j, given);
        if (!j->request.arrays && given->source == &cg_join_source && m - j->members < MOST_SERIES)
            m->series = cg_array_retain(given);
        add_member(j, m, a, tracks);
    }
    cgdist_free(given);
}

static bool survey(cg_joined *j, cg_tracks *tracks) {
    const cg_error *error = &j->array.context->error;
    cg_tracks_free(tracks);
    cg_close_members(j);
    j->decode_cost = 0;
    tracks->model = j->model = j->members->array = cg_open_member(j, j->members);
    if (!j->model || !cg_choose_joining(&j->request.how, j->model))
        return false;
    add_member(j, j->members, j->model, tracks);
    for (int i = 1; i < j->request.count && cg_ok(error); i++)
        survey_later(j, &j->members[i], tracks);
    return cg_ok(error);
}

static int compare_members(const void *first, const void *second, void *direction) {
    const cg_member *a = first, *b = second;
    const int order = (a->extent.least > b->extent.least) - (a->extent.least < b->extent.least);
    return order ? order * *(int *)direction : a->given - b->given;
}

/* Sorts the members by their coordinate. Gives whether that has moved any. */
static bool put_in_order(cg_joined *j) {
    cg_error *error = &j->array.context->error;
    const cg_variable *v = j->request.how.stacked ? NULL : cg_coordinate_of(j->model, j->request.how.axis);
    const cg_member *rising = NULL, *falling = NULL, *end = j->members + j->request.count;
    if (!v || v->type.form != CG_NUMBERS || j->request.count == 1)
        return false;
    for (const cg_member *m = j->members; m < end; m++) {
        if (isnan(m->extent.least))
            return cg_fail(error, "cannot place %s in %s: its %s is missing", name_of(j, m), j->array.name, v->name);
        rising = m->extent.last > m->extent.first ? m : rising;
        falling = m->extent.last < m->extent.first ? m : falling;
    }
    if (rising && falling)
        return cg_fail(error,
                       "cannot join %s and %s: %s rises in the one and falls in the other; turn one with [%s=::-1]",
                       name_of(j, rising), name_of(j, falling), v->name, v->name);
    int direction = falling ? -1 : 1;
    qsort_r(j->members, (size_t)j->request.count, sizeof *j->members, compare_members, &direction);
    bool moved = false;
    for (const cg_member *m = j->members + 1; m < end; m++) {
        const cg_extent_along *a = &m[-1].extent, *b = &m->extent;
        moved |= m->start < m[-1].start;
        if (a->most >= b->least && b->most >= a->least)
            return cg_fail(error,
                           "cannot join %s and %s: they overlap in %s (%s to %s, and %s to %s); narrow the pattern, or "
                           "stack them along a new axis by writing {name} in place of *",
                           name_of(j, m - 1), name_of(j, m), v->name, cg_point_text(v, a->first).text,
                           cg_point_text(v, a->last).text, cg_point_text(v, b->first).text,
                           cg_point_text(v, b->last).text);
    }
    return moved;
}

/* Labels that are all whole numbers, and rise, are the coordinate of a stack. */
static void number_members(const cg_joined *j, cg_metadata *m) {
    const cg_join_request *r = &j->request;
    int64_t *numbers = m && r->labels && !m->axis[0].coordinate ? cg_calloc(m->store.error, r->count, 8) : NULL;
    int count = 0;
    while (numbers && count < r->count && !r->labels[count][strspn(r->labels[count], "0123456789")] &&
           cg_parse_integer(r->labels[count], &numbers[count]) && (count == 0 || numbers[count] > numbers[count - 1]))
        count++;
    if (count == r->count)
        cg_set_axis(m, 0, r->how.axis_name, cg_new_coordinate(&m->store, r->how.axis_name, 0, count, CG_I64, numbers),
                    false);
    free(numbers);
}

static void describe(cg_joined *j, const cg_tracks *tracks) {
    const cgdist_array *model = j->model;
    const cg_joining *how = &j->request.how;
    const int64_t *below = cg_array_chunk(model);
    const int axes = cg_axes_of(model) + how->stacked;
    int64_t shape[CGDIST_MAX_AXES], elements = j->array.context->device.threads;
    for (int a = 0; a < axes; a++) {
        const int own = a - how->stacked;
        shape[a] = a == how->axis ? tracks->length : model->whole.count[own];
        j->chunk[a] = !below || !below[0] ? 0 : own < 0 ? 1 : cg_min(below[own], model->whole.count[own]);
        elements *= cg_max(j->chunk[a], 1);
    }
    if (!cg_shape_valid(axes, shape))
        cg_fail(j->store.error, "%s is larger than the limit of 2^48 elements", j->array.name);
    j->has_chunk = below;
    j->most_open = elements > KEPT_CHUNKS ? 1 : MOST_OPEN;
    j->array.whole = cg_box_of(axes, shape);
    j->array.units = model->units;
    j->array.path = model->path;
    j->array.column_major = model->column_major;
    cg_metadata *m = cg_tracks_metadata(tracks);
    number_members(j, m);
    j->array.metadata = m;
    if (j->file_count > 0 && j->request.count - 1 > j->most_open) {
        cg_spilling_start(&j->spilling, &j->array, cg_read_members);
        j->files[0].reader = &j->spilling.dataset; /* so that the end of a job frees the spill */
    }
}

cgdist_array *cg_array_join(const cg_join_request *request, cg_store store) {
    cgdist_context *c = request->opening.context;
    const cg_joined prototype = {{&cg_join_source, c, request->name, .reads_alone = true}, *request, store};
    cg_joined *j = cg_array_new(&prototype.array, sizeof prototype);
    if (!j) {
        cg_store_release(&store);
        return NULL;
    }
    char here[PATH_MAX];
    j->folder = getcwd(here, sizeof here) ? cg_store_print(&j->store, "%s", here) : NULL;
    j->members = cg_store_calloc(&j->store, request->count, sizeof *j->members);
    for (int i = 0; j->members && i < request->count; i++)
        j->members[i].given = i;
    cg_tracks tracks = {&j->request.how};
    bool surveyed = j->members && survey(j, &tracks);
    if (surveyed && put_in_order(j)) /* again, so that the units and the grid are the first's */
        surveyed = survey(j, &tracks);
    if (surveyed && cg_ok(&c->error))
        describe(j, &tracks);
    cg_tracks_free(&tracks);
    j->request.opening.findings = NULL; /* they are the caller's */
    if (cg_ok(&c->error))
        return &j->array;
    cgdist_free(&j->array);
    return NULL;
}

static cgdist_status join_arrays(const cgdist_array *const *arrays, int count, cg_joining how, cgdist_array **result) {
    *result = NULL;
    if (count < 1 || !arrays || !arrays[0])
        return CGDIST_ERROR;
    cgdist_context *c = arrays[0]->context;
    cg_enter(c);
    for (int i = 0; i < count; i++)
        if (!arrays[i] || arrays[i]->context != c || cg_array_number(arrays[i]))
            cg_fail(&c->error, "only arrays of one context can be joined, and no numbers");
    cg_store store = {&c->error};
    how.axis_name = how.axis_name ? cg_store_print(&store, "%s", how.axis_name) : NULL;
    const cg_join_request request = {
        cg_store_print(&store, "%s and %d more", arrays[0]->name, count - 1), count,
        (const cgdist_array *const *)cg_store_copy(&store, (const void *)arrays, (size_t)count * sizeof(void *)),
        .opening = {c}, .how = how};
    return cg_array_deliver(c, cg_array_join(&request, store), result);
}

cgdist_status cgdist_join(const cgdist_array *const *arrays, int count, const char *axis, cgdist_align align,
                          cgdist_array **result) {
    return join_arrays(arrays, count, (cg_joining){false, align == CGDIST_ALIGN_POSITION, axis}, result);
}

cgdist_status cgdist_stack(const cgdist_array *const *arrays, int count, const char *name, cgdist_align align,
                           cgdist_array **result) {
    return join_arrays(arrays, count, (cg_joining){true, align == CGDIST_ALIGN_POSITION, name}, result);
}
