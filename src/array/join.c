/* A survey opens the members one by one, checks them and notes where each lies. Later a member of a series of files is
 * open only while it is read, so that neither memory nor descriptors grow with their number. */
#include "array/join.h"
#include "array/axes.h"
#include "array/number.h"
#include "array/source.h"
#include "array/spilling.h"
#include "array/tracks.h"
#include "runtime/log.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_OPEN = 4,
    MOST_SERIES = 100 /* members that are series themselves keep their survey, and with it one open file */
};
#define KEPT_CHUNKS (8 * CG_MIB) /* elements in the chunks of all threads; beyond that, one file is open at a time */

typedef struct {
    int given;            /* its place in the request */
    bool turned;          /* it has to be fitted to the model */
    cgdist_array *array;  /* while it is open */
    cgdist_array *series; /* as it was given, if that is kept */
    int64_t start, length;
    cg_extent_along extent;
} member;

typedef struct {
    cgdist_array array;
    cg_join_request request;
    cg_store store;
    member *members;
    cgdist_array *model; /* the first member */
    const char *folder;  /* the working one, when the names were given */
    cg_file *files;
    int file_count, file_capacity;
    int open[MOST_OPEN], open_count, most_open; /* members other than the first, the last used at the end */
    int64_t chunk[CGDIST_MAX_AXES];
    bool has_chunk, mixed_types, mixed_datasets;
    double decode_cost;
    cg_spilling spilling; /* its array is NULL where no member is ever closed */
} join_array;

static const cg_source join_source;

/* Which members are open is no part of the array's value. */
static join_array *join_of(const cgdist_array *a) {
    return (join_array *)a;
}

static const char *name_of(const join_array *j, const member *m) {
    return j->request.arrays ? j->request.arrays[m->given]->name : j->request.names[m->given];
}

static cgdist_array *open_given(const join_array *j, const member *m) {
    const cg_join_request *r = &j->request;
    if (r->arrays || m->series)
        return cg_array_retain(m->series ? m->series : r->arrays[m->given]);
    char here[PATH_MAX], moved[2 * PATH_MAX];
    const char *name = r->names[m->given];
    if (*name != '/' && j->folder && getcwd(here, sizeof here) && strcmp(here, j->folder) != 0 &&
        cg_format(moved, sizeof moved, "%s/%s", j->folder, name))
        name = moved;
    return r->open(&r->opening, name);
}

/* ---- Reading ---- */

static cgdist_array *reopen(join_array *j, const member *m) {
    cgdist_context *c = j->array.context;
    const cgdist_config config = c->config;
    c->config.message = NULL; /* the survey has said all there is to say */
    cgdist_array *a = open_given(j, m), *fitted = a && m->turned ? cg_fit_member(&j->request.how, j->model, a) : NULL;
    c->config = config;
    if (m->turned) {
        cgdist_free(a);
        a = fitted;
    }
    cg_box shape = j->model->whole;
    if (!j->request.how.stacked)
        shape.count[j->request.how.axis] = m->length;
    if (!a || cg_box_same_shape(&a->whole, &shape))
        return a;
    cg_fail(&c->error, "%s has changed since it was opened; run again once it is complete", a->name);
    cgdist_free(a);
    return NULL;
}

static void rest_file(void *user, const cg_file *file, const char *input) {
    (void)user, (void)input;
    if (file->reader)
        cg_dataset_rest(file->reader);
}

static void close_member(member *m) {
    cgdist_free(m->array);
    m->array = NULL;
    join_array *series = m->series ? join_of(m->series) : NULL;
    while (series && series->open_count > 0)
        close_member(&series->members[series->open[--series->open_count]]);
    if (series) {
        cg_array_visit_files(series->model, rest_file, NULL);
        cg_dataset_rest(&series->spilling.dataset);
    }
}

static const cgdist_array *array_of(join_array *j, int index) {
    member *m = &j->members[index];
    if (j->request.arrays || index == 0)
        return m->array;
    int place = 0;
    while (place < j->open_count && j->open[place] != index)
        place++;
    if (place == j->most_open) {
        close_member(&j->members[j->open[0]]);
        place = 0;
    }
    j->open_count += place == j->open_count;
    memmove(&j->open[place], &j->open[place + 1], (size_t)(j->open_count - 1 - place) * sizeof *j->open);
    j->open[j->open_count - 1] = index;
    if (!m->array)
        m->array = reopen(j, m);
    return m->array;
}

static int member_at(const join_array *j, int64_t index) {
    int low = 0;
    for (int high = j->request.count - 1; low < high;) {
        const int middle = (low + high + 1) / 2;
        if (j->members[middle].start <= index)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* A part of the join, in the member's own indices. */
static cg_box own_box(const join_array *j, const member *m, const cg_box *part) {
    if (cg_box_size(part) == 0)
        return cg_box_empty(j->model->whole.axes);
    cg_box own = *part;
    own.start[j->request.how.axis] -= m->start;
    for (int a = 1; j->request.how.stacked && a < part->axes; a++) {
        own.start[a - 1] = part->start[a];
        own.count[a - 1] = part->count[a];
    }
    own.axes = j->model->whole.axes;
    for (int a = own.axes; a < part->axes; a++)
        own.start[a] = own.count[a] = 0;
    return own;
}

static void read_member(join_array *j, int index, const cg_box *box, cgdist_dtype type, char *out) {
    cg_error *error = &j->array.context->error;
    const member *m = &j->members[index];
    cg_box part = j->array.whole;
    part.start[j->request.how.axis] = m->start;
    part.count[j->request.how.axis] = m->length;
    part = cg_box_intersect(&part, box);
    const int64_t count = cg_box_size(&part), size = cg_size_of(type);
    const bool in_place = count == 0 || cg_runs_of(&part, box, box).length == count;
    char *buffer = in_place ? NULL : cg_calloc(error, count, (size_t)size);
    if (!cg_ok(error))
        part = cg_box_empty(part.axes);
    const cgdist_array *a = cg_ok(error) || j->request.arrays ? array_of(j, index) : NULL;
    const cg_box own = own_box(j, m, &part);
    if (a)
        cg_array_read(a, &own, type,
                      in_place && cg_box_size(&part) ? out + cg_box_offset(box, part.start) * size : buffer);
    if (buffer && cg_ok(error))
        cg_box_copy(&part, out, box, buffer, &part, size);
    free(buffer);
}

static void read_members(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    join_array *j = join_of(a);
    const int axis = j->request.how.axis;
    int64_t ends[2] = {-j->request.count, -1}; /* the first member, negated, and the last */
    if (cg_box_size(box) > 0) {
        ends[0] = -member_at(j, box->start[axis]);
        ends[1] = member_at(j, box->start[axis] + box->count[axis] - 1);
    }
    if (!a->reads_alone)
        cg_combine_integers(&a->context->team, CG_MOST, ends, 2);
    for (int64_t i = -ends[0]; i <= ends[1]; i++)
        read_member(j, (int)i, box, type, out);
}

static void read_as(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    if (join_of(a)->spilling.array)
        cg_spilling_read(&join_of(a)->spilling, box, type, out);
    else
        read_members(a, box, type, out);
}

static void yield(const cgdist_array *a, const cg_box *box, void *out) {
    read_as(a, box, a->type, out);
}

/* Values pass through the join's own type, so that they are the same whether they have been spilled or not. */
static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    if (join_of(a)->mixed_types)
        cg_read_converted(a, yield, a->type, box, type, out);
    else
        read_as(a, box, type, out);
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    const join_array *j = join_of(a);
    for (int i = 0; i < (j->request.arrays ? j->request.count : 1); i++)
        cg_array_visit_files(j->members[i].array, visit, user);
    for (int i = 0; i < j->file_count; i++)
        visit(user, &j->files[i], a->name);
}

static const int64_t *chunk(const cgdist_array *a) {
    return join_of(a)->has_chunk ? join_of(a)->chunk : NULL;
}

static double decode_cost(const cgdist_array *a) {
    return join_of(a)->decode_cost;
}

static void close_members(join_array *j) {
    for (int i = 0; j->members && i < j->request.count; i++) {
        cgdist_free(j->members[i].array);
        cgdist_free(j->members[i].series);
        j->members[i].array = j->members[i].series = NULL;
    }
    while (j->file_count > 0)
        free(j->files[--j->file_count].path);
    j->model = NULL;
}

static void destroy(cgdist_array *a) {
    join_array *j = join_of(a);
    close_members(j);
    cg_dataset_rest(&j->spilling.dataset);
    free(j->files);
    cg_store_release(&j->store);
}

static const cg_source join_source = {
    .read = read_box, .visit_files = visit_files, .chunk = chunk, .decode_cost = decode_cost, .destroy = destroy};

/* ---- The survey ---- */

/* The record outlasts the member, which is closed. */
static void note_file(void *user, const cg_file *file, const char *input) {
    (void)input;
    join_array *j = user;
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
    return a->source == &join_source ? dataset_in(join_of(a)->model) : a->name + strlen(a->path);
}

/* A pattern that names no dataset may catch other files, such as an earlier result. */
static void warn_of_a_stranger(join_array *j, const cgdist_array *a) {
    if (j->request.arrays || j->mixed_datasets || strcmp(dataset_in(j->model), dataset_in(a)) == 0)
        return;
    j->mixed_datasets = true;
    cg_say(j->array.context, CGDIST_WARNING,
           "%s takes datasets of different names, such as %s and %s; if that is not meant, narrow the pattern",
           j->array.name, j->model->name, a->name);
}

static void survey_member(join_array *j, member *m, cg_tracks *tracks) {
    cgdist_array *given = open_given(j, m), *a = given;
    if (given && m == j->members && cg_choose_joining(&j->request.how, given))
        tracks->model = j->model = m->array = cg_array_retain(given);
    a = given && j->model && m != j->members ? cg_fit_member(&j->request.how, j->model, given) : m->array;
    if (a) {
        m->turned = a != given;
        m->start = tracks->length;
        m->extent = cg_tracks_add(tracks, a);
        m->length = tracks->length - m->start;
        j->array.type = m == j->members ? a->type : cg_common_type(j->array.type, a->type);
        j->mixed_types |= a->type != j->model->type;
        warn_of_a_stranger(j, given);
        j->array.reads_alone &= a->reads_alone;
        j->decode_cost += cg_array_decode_cost(a);
        if (j->request.arrays || m == j->members) {
            m->array = a;
        } else {
            cg_array_visit_files(a, note_file, j);
            cgdist_free(a);
            if (given->source == &join_source && m < j->members + MOST_SERIES)
                m->series = cg_array_retain(given);
        }
    }
    cgdist_free(given);
}

static bool survey(join_array *j, cg_tracks *tracks) {
    const cg_error *error = &j->array.context->error;
    cg_tracks_free(tracks);
    close_members(j);
    j->decode_cost = 0;
    for (int i = 0; i < j->request.count && cg_ok(error); i++)
        survey_member(j, &j->members[i], tracks);
    return cg_ok(error);
}

static int compare_members(const void *first, const void *second, void *direction) {
    const member *a = first, *b = second;
    const int order = (a->extent.least > b->extent.least) - (a->extent.least < b->extent.least);
    return order ? order * *(int *)direction : a->given - b->given;
}

/* Sorts the members by their coordinate. Gives whether that has moved any. */
static bool put_in_order(join_array *j) {
    cg_error *error = &j->array.context->error;
    const cg_variable *v = j->request.how.stacked ? NULL : cg_coordinate_of(j->model, j->request.how.axis);
    const member *rising = NULL, *falling = NULL, *end = j->members + j->request.count;
    if (!v || v->type.form != CG_NUMBERS || j->request.count == 1)
        return false;
    for (const member *m = j->members; m < end; m++) {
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
    for (const member *m = j->members + 1; m < end; m++) {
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
static void number_members(const join_array *j, cg_metadata *m) {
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

static void describe(join_array *j, const cg_tracks *tracks) {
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
        cg_spilling_start(&j->spilling, &j->array, read_members);
        j->files[0].reader = &j->spilling.dataset; /* so that the end of a job frees the spill */
    }
}

cgdist_array *cg_array_join(const cg_join_request *request, cg_store store) {
    cgdist_context *c = request->opening.context;
    const join_array prototype = {{&join_source, c, request->name, .reads_alone = true}, *request, store};
    join_array *j = cg_array_new(&prototype.array, sizeof prototype);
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
    if (j->members && survey(j, &tracks) && put_in_order(j)) /* so that the units and the grid are the first's */
        survey(j, &tracks);
    if (cg_ok(&c->error))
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
