/* A member of a series of files is open only while it is read, so that neither memory nor descriptors grow with their
 * number. */
#include "array/joined.h"
#include "array/source.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define ABREAST_CHUNKS (16 * CG_MIB) /* elements in the chunks of the files that are decoded at the same time */

cgdist_array *cg_open_member(const cg_joined *j, const cg_member *m) {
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

static cgdist_array *reopen(cg_joined *j, const cg_member *m) {
    cgdist_context *c = j->array.context;
    const cgdist_config config = c->config;
    c->config.message = NULL; /* the survey has said all there is to say */
    cgdist_array *a = cg_open_member(j, m),
                 *fitted = a && m->turned ? cg_fit_member(&j->request.how, j->model, a) : NULL;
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

static void close_member(cg_member *m) {
    cgdist_free(m->array);
    m->array = NULL;
    cg_joined *series = m->series ? cg_joined_of(m->series) : NULL;
    while (series && series->open_count > 0)
        close_member(&series->members[series->open[--series->open_count]]);
    if (series) {
        cg_array_visit_files(series->model, rest_file, NULL);
        cg_dataset_rest(&series->spilling.dataset);
    }
}

static void keep_open(cg_joined *j, int most) {
    while (j->open_count > most) {
        close_member(&j->members[j->open[0]]);
        memmove(j->open, j->open + 1, (size_t)--j->open_count * sizeof *j->open);
    }
}

/* Leaves at most `most` open, of which this is the last to be closed. */
static const cgdist_array *array_of(cg_joined *j, int index, int most) {
    cg_member *m = &j->members[index];
    if (j->request.arrays || index == 0)
        return m->array;
    int others = 0;
    for (int place = 0; place < j->open_count; place++)
        if (j->open[place] != index)
            j->open[others++] = j->open[place];
    j->open_count = others;
    keep_open(j, most - 1);
    j->open[j->open_count++] = index;
    if (!m->array)
        m->array = reopen(j, m);
    return m->array;
}

static int member_at(const cg_joined *j, int64_t index) {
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
static cg_box own_box(const cg_joined *j, const cg_member *m, const cg_box *part) {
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

static cg_box part_in(const cg_joined *j, const cg_member *m, const cg_box *box) {
    cg_box part = j->array.whole;
    part.start[j->request.how.axis] = m->start;
    part.count[j->request.how.axis] = m->length;
    return cg_box_intersect(&part, box);
}

static void read_abreast(cg_joined *j, int first, int count, const cg_box *box, cgdist_dtype type, char *out) {
    cg_error *error = &j->array.context->error;
    const int64_t size = cg_size_of(type);
    cg_box_read reads[CG_MOST_ABREAST] = {{NULL}};
    void *buffers[CG_MOST_ABREAST] = {NULL};
    for (int i = 0; i < count; i++) {
        const cg_member *m = &j->members[first + i];
        cg_box part = part_in(j, m, box);
        const int64_t cells = cg_box_size(&part);
        if (cells > 0 && cg_runs_of(&part, box, box).length < cells)
            buffers[i] = cg_calloc(error, cells, (size_t)size);
        if (!cg_ok(error))
            part = cg_box_empty(part.axes);
        reads[i] = (cg_box_read){
            cg_ok(error) || j->request.arrays ? array_of(j, first + i, (int)cg_max(count, j->most_open)) : NULL,
            own_box(j, m, &part),
            buffers[i] || !cg_box_size(&part) ? buffers[i] : out + cg_box_offset(box, part.start) * size};
    }
    cg_read_abreast(reads, count, type);
    for (int i = 0; i < count; i++) {
        const cg_box part = part_in(j, &j->members[first + i], box);
        if (buffers[i] && cg_ok(error))
            cg_box_copy(&part, out, box, buffers[i], &part, size);
        free(buffers[i]);
    }
}

/* How many members to read at a time. One, unless each has too few compressed chunks in the box for all threads. */
static int members_abreast(const cg_joined *j, const cg_box *box, int64_t members) {
    const int threads = j->array.context->device.threads;
    if (j->request.arrays || members < 2 || j->decode_cost == 0 || !j->has_chunk || !j->chunk[0])
        return 1;
    const cg_box chunk = cg_box_of(box->axes, j->chunk);
    const int64_t most = cg_min(cg_min(threads, CG_MOST_ABREAST), ABREAST_CHUNKS / cg_box_size(&chunk));
    return cg_tiling_of(box, j->chunk).count / members < cg_min(most, members) ? (int)most : 1;
}

void cg_read_members(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_joined *j = cg_joined_of(a);
    const int axis = j->request.how.axis;
    int64_t ends[2] = {-j->request.count, -1}; /* the first member, negated, and the last */
    if (cg_box_size(box) > 0) {
        ends[0] = -member_at(j, box->start[axis]);
        ends[1] = member_at(j, box->start[axis] + box->count[axis] - 1);
    }
    if (!a->reads_alone)
        cg_combine_integers(&a->context->team, CG_MOST, ends, 2);
    const int abreast = members_abreast(j, box, ends[0] + ends[1] + 1);
    for (int64_t i = -ends[0]; i <= ends[1]; i += abreast)
        read_abreast(j, (int)i, (int)cg_min(abreast, ends[1] + 1 - i), box, type, out);
    keep_open(j, j->most_open);
}

static void read_as(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    if (cg_joined_of(a)->spilling.array)
        cg_spilling_read(&cg_joined_of(a)->spilling, box, type, out);
    else
        cg_read_members(a, box, type, out);
}

static void yield(const cgdist_array *a, const cg_box *box, void *out) {
    read_as(a, box, a->type, out);
}

/* Values pass through the join's own type, so that they are the same whether they have been spilled or not. */
static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    if (cg_joined_of(a)->mixed_types)
        cg_read_converted(a, yield, a->type, box, type, out);
    else
        read_as(a, box, type, out);
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    const cg_joined *j = cg_joined_of(a);
    for (int i = 0; i < (j->request.arrays ? j->request.count : 1); i++)
        cg_array_visit_files(j->members[i].array, visit, user);
    for (int i = 0; i < j->file_count; i++)
        visit(user, &j->files[i], a->name);
}

static const int64_t *chunk(const cgdist_array *a) {
    return cg_joined_of(a)->has_chunk ? cg_joined_of(a)->chunk : NULL;
}

static double decode_cost(const cgdist_array *a) {
    return cg_joined_of(a)->decode_cost;
}

void cg_close_members(cg_joined *j) {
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
    cg_joined *j = cg_joined_of(a);
    cg_close_members(j);
    cg_dataset_rest(&j->spilling.dataset);
    free(j->files);
    cg_store_release(&j->store);
}

const cg_source cg_join_source = {
    .read = read_box, .visit_files = visit_files, .chunk = chunk, .decode_cost = decode_cost, .destroy = destroy};
