/* A box of a view is read in blocks. Along each axis a block has a run of evenly spaced indices, so it takes one read
 * of the array below and one strided copy. */
#include "array/view.h"
#include "array/source.h"

#include <stdlib.h>

enum {
    BLOCK = 128 << 10,     /* elements that a block may take for each thread, unless a chunk is larger */
    MOST_BLOCK = 32 << 20, /* and in all */
    CHEAP_GAP = 1024,      /* unwanted elements that cost less to read than to skip */
    GOOD_RUN = 512         /* consecutive elements that make a read of a contiguous array worth while */
};

typedef struct {
    cgdist_array array;
    const cgdist_array *base;
    cg_store store;
    /* For each axis of the base, with a count. */
    cg_axis_use uses[CGDIST_MAX_AXES];
    int64_t chunk[CGDIST_MAX_AXES];
    bool has_chunk, has_gaps;
    double share; /* of the base that has to be decoded */
} view_array;

/* So many of the view's indices from `at` on, which are the base's from `first` on. */
typedef struct {
    int64_t at, count, first, step;
} run;

typedef struct {
    const view_array *view;
    const cg_box *box;
    int64_t cell[CGDIST_MAX_AXES]; /* a block lies in one cell of this lattice over the base */
    bool sieve[CGDIST_MAX_AXES];   /* the gaps between the indices are read with them */
    run runs[CGDIST_MAX_AXES];
} reading;

static int64_t wrapped(int64_t index, int64_t length) {
    return (index % length + length) % length;
}

/* How many indices from `first` on stay within its cell. */
static int64_t within(int64_t first, int64_t step, int64_t cell, int64_t length) {
    const int64_t low = first / cell * cell, high = cg_min(low + cell, length) - 1;
    return step == 0 ? INT64_MAX : ((step > 0 ? high : low) - first) / step + 1;
}

static int64_t start_of(const reading *r, int a) {
    return r->view->uses[a].to < 0 ? 0 : r->box->start[r->view->uses[a].to];
}

static int64_t end_of(const reading *r, int a) {
    return start_of(r, a) + (r->view->uses[a].to < 0 ? 1 : r->box->count[r->view->uses[a].to]);
}

static run run_at(const reading *r, int a, int64_t at) {
    const cg_axis_use *use = &r->view->uses[a];
    const int64_t length = r->view->base->whole.count[a], left = end_of(r, a) - at;
    const int64_t *list = use->indices ? use->indices + at : NULL;
    const int64_t first = list ? *list : wrapped(use->start + at * use->step, length);
    const int64_t step = left == 1 ? 1 : list ? list[1] - first : use->step;
    const int64_t most = llabs(step) > 1 && !r->sieve[a] ? 1 : cg_min(left, within(first, step, r->cell[a], length));
    int64_t count = list ? 1 : most;
    while (count < most && list[count] == first + count * step)
        count++;
    return (run){at, count, first, count > 1 ? step : 1};
}

static cg_box cover_of(const reading *r) {
    cg_box cover = cg_box_empty(r->view->base->whole.axes);
    for (int a = 0; a < cover.axes; a++) {
        const int64_t reach = (r->runs[a].count - 1) * r->runs[a].step;
        cover.start[a] = r->runs[a].first + cg_min(reach, 0);
        cover.count[a] = llabs(reach) + 1;
    }
    return cover;
}

/* Gives whether the box is a box of the base as it lies, and if so which. */
static bool is_plain(const view_array *v, const cg_box *box, cg_box *plain) {
    *plain = cg_box_empty(v->base->whole.axes);
    if (cg_box_size(box) == 0)
        return true;
    reading r = {v, box};
    for (int a = 0, last = -1; a < plain->axes; a++) {
        r.cell[a] = v->base->whole.count[a];
        r.runs[a] = run_at(&r, a, start_of(&r, a));
        if (r.runs[a].step != 1 || (r.runs[a].count > 1 && v->uses[a].to < last))
            return false;
        last = r.runs[a].count > 1 ? v->uses[a].to : last;
    }
    *plain = cover_of(&r);
    return cg_box_size(plain) == cg_box_size(box);
}

/* Sets the runs to the first block's, and gives the number of blocks and the most elements that one reads. */
static int64_t plan_blocks(reading *r, int64_t *size) {
    const view_array *v = r->view;
    const int64_t *chunk = cg_array_chunk(v->base);
    cg_box reach = v->base->whole, grain = reach;
    int64_t inner = 1, blocks = 1;
    for (int a = reach.axes - 1; a >= 0; a--) {
        const int64_t step = v->uses[a].indices ? 1 : llabs(v->uses[a].step), count = end_of(r, a) - start_of(r, a);
        grain.count[a] = chunk ? cg_max(chunk[a], 1) : 1;
        r->sieve[a] = !v->uses[a].indices && (chunk && chunk[a] ? step <= chunk[a] : step <= CHEAP_GAP / inner);
        reach.count[a] = cg_min(reach.count[a], r->sieve[a] || step <= 1 ? (count - 1) * step + 1 : 1);
        grain.count[a] = cg_min(grain.count[a], reach.count[a]);
        inner *= reach.count[a];
    }
    const int64_t threads = v->array.context->device.threads;
    cg_tile_shape(&reach, grain.count, cg_min(cg_max(BLOCK, cg_box_size(&grain)) * threads, MOST_BLOCK), r->cell);
    *size = 1;
    for (int a = 0; a < reach.axes; a++) {
        if (r->cell[a] == reach.count[a]) /* the lattice starts at 0, and would cut a run that does not */
            r->cell[a] = v->base->whole.count[a];
        int64_t runs = 0, longest = 1;
        for (int64_t at = start_of(r, a); at < end_of(r, a); at += r->runs[a].count, runs++) {
            r->runs[a] = run_at(r, a, at);
            longest = cg_max(longest, (r->runs[a].count - 1) * llabs(r->runs[a].step) + 1);
        }
        r->runs[a] = run_at(r, a, start_of(r, a));
        blocks *= runs;
        *size *= longest;
    }
    return blocks;
}

static void next_block(reading *r) {
    for (int a = r->view->base->whole.axes - 1; a >= 0; a--) {
        const int64_t at = r->runs[a].at + r->runs[a].count;
        r->runs[a] = run_at(r, a, at < end_of(r, a) ? at : start_of(r, a));
        if (at < end_of(r, a))
            return;
    }
}

/* One loop of a strided copy, with its steps in bytes. */
typedef struct {
    int64_t count, to, from;
} loop;

/* The innermost loop is the first. */
static void copy_strided(char *to, const char *from, const loop *loops, int depth, int64_t size) {
    const loop *l = &loops[depth];
    const bool lines = loops->to == size && loops->from == size;
    if (depth == (int)lines)
        cg_copy_lines(to, l->to, from, l->from, lines ? loops->count * size : size, l->count);
    else
        for (int64_t i = 0; i < l->count; i++)
            copy_strided(to + i * l->to, from + i * l->from, loops, depth - 1, size);
}

static void place_block(const reading *r, const cg_box *cover, const char *from, char *to, int64_t size) {
    cg_box block = *r->box;
    int64_t from_step[CGDIST_MAX_AXES] = {0}, stride = size;
    for (int a = cover->axes - 1; a >= 0; stride *= cover->count[a--]) {
        const int axis = r->view->uses[a].to;
        from += (r->runs[a].first - cover->start[a]) * stride;
        if (axis >= 0) {
            block.start[axis] = r->runs[a].at;
            block.count[axis] = r->runs[a].count;
            from_step[axis] = r->runs[a].step * stride;
        }
    }
    loop loops[CGDIST_MAX_AXES + 2];
    int depth = 0;
    stride = size;
    for (int a = block.axes - 1; a >= 0; stride *= r->box->count[a--]) {
        loop *inner = depth ? &loops[depth - 1] : NULL;
        if (inner && stride == inner->to * inner->count && from_step[a] == inner->from * inner->count)
            inner->count *= block.count[a];
        else if (block.count[a] > 1)
            loops[depth++] = (loop){block.count[a], stride, from_step[a]};
    }
    loops[depth] = (loop){1};
    copy_strided(to + cg_box_offset(r->box, block.start) * size, from, loops, depth, size);
}

static int64_t most_of_ranks(const cgdist_array *a, int64_t count) {
    return a->reads_alone ? count : cg_combined(&a->context->team, CG_MOST, count);
}

static void read_as(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    const view_array *v = (const view_array *)a;
    cg_error *error = &a->context->error;
    reading r = {v, box};
    cg_box cover;
    int64_t size = 0;
    const bool plain = is_plain(v, box, &cover);
    const int64_t blocks = plain ? 1 : plan_blocks(&r, &size), rounds = most_of_ranks(a, blocks);
    void *buffer = plain ? NULL : malloc((size_t)(size * cg_size_of(type)));
    if (!plain && !buffer)
        cg_fail(error, "out of host memory for reading %s", a->name);
    for (int64_t i = 0; i < rounds; i++) {
        if (i >= blocks || !cg_ok(error))
            cover = cg_box_empty(cover.axes);
        else if (!plain)
            cover = cover_of(&r);
        cg_array_read(v->base, &cover, type, plain ? out : buffer);
        if (buffer && i < blocks && cg_ok(error)) {
            place_block(&r, &cover, buffer, out, cg_size_of(type));
            next_block(&r);
        }
    }
    free(buffer);
}

static void yield(const cgdist_array *a, const cg_box *box, void *out) {
    read_as(a, box, a->type, out);
}

/* A value in a gap is none of the view's, so it must not be refused for not fitting the type. */
static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    if (((const view_array *)a)->has_gaps && type != CGDIST_F64)
        cg_read_converted(a, yield, a->type, box, type, out);
    else
        read_as(a, box, type, out);
}

/* The box must be one run along each axis, so it may neither wrap around nor follow an uneven list. */
static bool locate(const cgdist_array *a, const cg_box *box, cg_strided *where) {
    const view_array *v = (const view_array *)a;
    reading r = {v, box};
    for (int axis = 0; axis < v->base->whole.axes; axis++) {
        r.cell[axis] = v->base->whole.count[axis];
        r.sieve[axis] = true;
        r.runs[axis] = run_at(&r, axis, start_of(&r, axis));
        if (r.runs[axis].count < end_of(&r, axis) - start_of(&r, axis))
            return false;
    }
    const cg_box cover = cover_of(&r);
    cg_strided below;
    if (!cg_array_locate(v->base, &cover, &below))
        return false;
    *where = (cg_strided){below.data, below.element};
    for (int axis = 0; axis < cover.axes; axis++) {
        const int64_t skipped = (r.runs[axis].first - cover.start[axis]) * below.stride[axis];
        where->data = (char *)where->data + skipped * cg_element_size(below.element);
        if (v->uses[axis].to >= 0)
            where->stride[v->uses[axis].to] = r.runs[axis].step * below.stride[axis];
    }
    return true;
}

static const cgdist_array *base_of(const cgdist_array *a) {
    return ((const view_array *)a)->base;
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    cg_array_visit_files(base_of(a), visit, user);
}

static const int64_t *chunk(const cgdist_array *a) {
    const view_array *v = (const view_array *)a;
    return v->has_chunk ? v->chunk : NULL;
}

static double decode_cost(const cgdist_array *a) {
    return cg_array_decode_cost(base_of(a)) * ((const view_array *)a)->share;
}

static void destroy(cgdist_array *a) {
    view_array *v = (view_array *)a;
    if (v->base->references)
        cgdist_free((cgdist_array *)v->base);
    cg_store_release(&v->store);
}

static const cg_source view_source = {.read = read_box,
                                      .visit_files = visit_files,
                                      .locate = locate,
                                      .chunk = chunk,
                                      .decode_cost = decode_cost,
                                      .destroy = destroy};

/* The base's chunks as the view sees them. A contiguous base that is transposed asks for tiles that are long in its own
 * last axis. */
static void follow_chunks(view_array *v) {
    const int64_t *below = cg_array_chunk(v->base);
    int last = -1, innermost = -1;
    v->has_chunk = below;
    v->share = 1;
    for (int a = 0; below && a < v->base->whole.axes; a++) {
        const cg_axis_use *use = &v->uses[a];
        const int64_t step = use->indices ? 1 : cg_max(llabs(use->step), 1), length = v->base->whole.count[a];
        v->share *= fmin(1, (double)((use->count - 1) * cg_min(step, below[a]) + below[a]) / (double)length);
        if (use->to >= 0)
            v->chunk[use->to] = cg_min(cg_ceil_div(below[a], step), use->count);
        innermost = use->count > 1 ? use->to : innermost;
        last = use->count > 1 ? (int)cg_max(last, use->to) : last;
    }
    if (below && !below[0] && innermost != last)
        v->chunk[innermost] = cg_min(GOOD_RUN, v->array.whole.count[innermost]);
    bool any = false;
    for (int a = 0; a < v->array.whole.axes; a++)
        any |= v->chunk[a] > 0;
    for (int a = 0; any && a < v->array.whole.axes; a++)
        v->chunk[a] = cg_max(v->chunk[a], 1);
}

cg_view cg_whole_view(const cgdist_array *a) {
    cg_view view = {cg_axes_of(a)};
    for (int i = 0; i < view.axes; i++) {
        view.shape[i] = a->whole.count[i];
        view.uses[i].to = i;
    }
    return view;
}

bool cg_view_is_whole(const cg_view *view, const cgdist_array *a) {
    bool whole = view->axes == cg_axes_of(a);
    for (int i = 0; whole && i < view->axes; i++)
        whole = view->uses[i].to == i && !view->uses[i].count && view->shape[i] == a->whole.count[i];
    return whole;
}

void cg_use_indices(cg_axis_use *use, const int64_t *indices, int64_t count, int64_t length) {
    for (int step = 1; step >= -1; step -= 2) {
        int64_t n = 1;
        while (n < count && indices[n] == wrapped(indices[0] + n * step, length))
            n++;
        if (n == count) {
            *use = (cg_axis_use){use->to, indices[0], step, count};
            return;
        }
    }
    *use = (cg_axis_use){use->to, .step = 1, .count = count, .indices = indices};
}

cg_metadata *cg_view_metadata(const cgdist_array *a, const cg_view *view) {
    cg_metadata *m = cg_metadata_new(view->axes, &a->context->error);
    cg_metadata_take(m, cg_array_metadata(a), view->uses);
    cg_metadata_inherit(m, cg_array_metadata(a), CG_SAME_VALUES);
    return m;
}

cgdist_array *cg_array_view(const cgdist_array *a, const cg_view *view, const cg_metadata *metadata,
                            const char *suffix) {
    if (!a)
        return NULL;
    cg_error *error = &a->context->error;
    if (!cg_shape_valid(view->axes, view->shape))
        cg_fail(error, "%s would have the shape %s, which is beyond the limit of 2^48 elements", a->name,
                cg_shape_text(view->axes, view->shape).text);
    cg_metadata *own = metadata ? NULL : cg_view_metadata(a, view);
    view_array prototype = {*a, a, {error}};
    prototype.array.source = &view_source;
    prototype.array.metadata = metadata ? metadata : own;
    prototype.array.whole = cg_box_of(view->axes, view->shape);
    prototype.array.scalar = view->axes == 0;
    view_array *v = cg_array_new(&prototype.array, sizeof prototype);
    cg_metadata_release(own);
    if (!v)
        return NULL;
    if (a->references)
        cg_array_retain(a);
    for (int i = 0; i < a->whole.axes; i++) {
        cg_axis_use use = a->scalar ? (cg_axis_use){CG_AXIS_GONE} : view->uses[i];
        if (use.to < 0 || !use.count)
            use = (cg_axis_use){use.to, use.to < 0 ? use.start : 0, 1, use.to < 0 ? 1 : a->whole.count[i]};
        if (use.indices)
            use.indices = cg_store_copy(&v->store, use.indices, (size_t)use.count * sizeof *use.indices);
        assert(use.to < 0 || use.count == view->shape[use.to]);
        v->has_gaps |= llabs(use.step) > 1;
        v->uses[i] = use;
    }
    v->array.name = cg_store_print(&v->store, "%s%s", a->name, suffix ? suffix : "");
    if (!cg_ok(error)) {
        cgdist_free(&v->array);
        return NULL;
    }
    follow_chunks(v);
    return &v->array;
}

cgdist_array *cg_array_take(const cgdist_array *a, int axis, const int64_t *indices, int64_t count) {
    if (!a)
        return NULL;
    cg_view view = cg_whole_view(a);
    cg_use_indices(&view.uses[axis], indices, count, view.shape[axis]);
    view.shape[axis] = count;
    return cg_array_view(a, &view, NULL, NULL);
}
