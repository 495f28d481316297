/* Arrays in a caller's memory, and telling a caller where an array's values lie. */
#include "array/memory.h"
#include "array/source.h"
#include "runtime/options.h"

#include <stdlib.h>

void cgdist_memory_init(cgdist_memory *memory, size_t size) {
    cg_give_defaults(memory, size, &(cgdist_memory){.gpu = -1, .element = CGDIST_FLOAT64}, sizeof *memory);
}

/* The narrowest that holds every value, as for a file. */
static cgdist_dtype working_type(cgdist_element element) {
    switch (element) {
    case CGDIST_UINT32:
    case CGDIST_INT64: return CGDIST_I64;
    case CGDIST_FLOAT16:
    case CGDIST_BFLOAT16:
    case CGDIST_FLOAT32: return CGDIST_F32;
    case CGDIST_FLOAT64: return CGDIST_F64;
    default: return CGDIST_I32;
    }
}

static bool usable(cgdist_context *c, const cgdist_memory *m, bool slab) {
    cg_error *error = &c->error;
    if ((unsigned)m->element > CGDIST_BOOL || m->element == CGDIST_UINT64)
        return cg_fail(error, "the elements must be floats, or integers that an i64 holds");
    if (m->axes < slab || m->axes > CGDIST_MAX_AXES || (slab && m->shape[0] < 0))
        return cg_fail(error, "an array has at most %d axes, and a slab has at least one", CGDIST_MAX_AXES);
    if (m->gpu >= 0 && !c->gpu)
        return cg_fail(error, "the array is on GPU %d, but cgdist runs on the CPU here", m->gpu);
    if (m->gpu >= 0 && m->gpu != c->device.index)
        return cg_fail(error, "the array is on GPU %d, but this context has GPU %d; make one with --gpu %d", m->gpu,
                       c->device.index, m->gpu);
    const bool empty = slab && m->shape[0] == 0;
    cg_box some = cg_box_of(m->axes, m->shape);
    some.count[0] += empty;
    return cg_valid_description(c, working_type(m->element), m->axes, some.count) &&
           (empty || (m->data && (uintptr_t)m->data % (uintptr_t)cg_element_size(m->element) == 0) ||
            cg_fail(error, "the array's address must be a multiple of its elements' size, and not NULL"));
}

/* Collective. The first row of a slab is the one thing that may differ. */
static bool all_alike(cgdist_context *c, const cgdist_memory *m, bool slab) {
    enum { FACTS = 3 + CGDIST_MAX_AXES };
    int64_t facts[2 * FACTS] = {m->element, m->gpu >= 0, m->axes};
    for (int a = slab; a < m->axes; a++)
        facts[3 + a] = m->shape[a];
    for (int i = 0; i < FACTS; i++)
        facts[FACTS + i] = -facts[i];
    cg_combine_integers(&c->team, CG_MOST, facts, 2 * FACTS);
    for (int i = 0; i < FACTS; i++)
        if (facts[i] != -facts[FACTS + i])
            return cg_fail(&c->error, "the ranks' %s differ in their %s", slab ? "slabs" : "arrays",
                           i == 0   ? "type"
                           : i == 1 ? "device"
                           : slab   ? "shape after the first axis"
                                    : "shape");
    return true;
}

/* Collective. Gives each rank's first row and the end, and makes `whole` that long; or NULL. */
static int64_t *join_slabs(cgdist_context *c, cg_box *whole) {
    int64_t *starts = cg_calloc(&c->error, c->team.size + 1, sizeof *starts);
    if (!cg_agree(&c->team) || !starts)
        return starts;
    cg_gather_all(&c->team, &whole->count[0], starts + 1, sizeof *starts);
    for (int rank = 1; rank <= c->team.size; rank++)
        starts[rank] += starts[rank - 1];
    whole->count[0] = starts[c->team.size];
    /* A lone row is split by a later axis, all of which is then on the rank that has the row. */
    for (int rank = 0; whole->count[0] == 1 && rank <= c->team.size; rank++)
        starts[rank] *= whole->count[cg_split_axis(whole)];
    cg_valid_description(c, CGDIST_F64, whole->axes, whole->count);
    return starts;
}

/* Host memory is copied by the host, whatever the context's device. */
static cgdist_array *copy_of(const cg_memory_array *view, const cg_strided *from) {
    cgdist_context *c = view->array.context;
    cg_device host = {cg_cpu_backend(), &c->error, .threads = c->device.threads};
    cg_device *device = view->array.on_device ? &c->device : &host;
    cgdist_array *a = cg_array_in_new_buffer(view);
    if (!a)
        return NULL;
    const cg_strided to =
        cg_strided_in(((cg_memory_array *)a)->data, &view->frame, &view->frame, cg_element_of(a->type));
    cg_copy_strided(device, CG_MAIN, &view->frame, &to, a->type, from);
    device->backend->drain(device);
    return a;
}

static void give_back(const cg_buffer *buffer) {
    const cgdist_memory *m = buffer->user;
    if (m->release)
        m->release(m->user);
    free(buffer->user);
}

/* Gives NULL on failure. Once the buffer stands for the memory, `m` no longer has a release. */
static cgdist_array *in_callers_memory(const cg_memory_array *view, cgdist_memory *m) {
    cgdist_context *c = view->array.context;
    cgdist_memory *kept = cg_calloc(&c->error, 1, sizeof *kept);
    cg_buffer *buffer = cg_buffer_borrow(c->pool, view->array.on_device ? CG_DEVICE_MEMORY : CG_HOST_MEMORY, m->data,
                                         cg_box_size(&view->frame) * view->element_size, give_back, kept);
    if (!buffer || !kept) {
        free(kept);
        return NULL;
    }
    *kept = *m;
    m->release = NULL;
    cgdist_array *a = cg_array_in_buffer(view, buffer);
    cg_buffer_release(buffer);
    return a;
}

static cgdist_array *borrow(cgdist_context *c, cgdist_memory *m, bool slab) {
    const cg_box own = cg_box_of(m->axes, m->shape);
    cg_box whole = own;
    int64_t *starts = slab ? join_slabs(c, &whole) : NULL;
    cgdist_array *a = NULL;
    if (cg_ok(&c->error)) {
        const cg_partition rows = {whole.count[cg_split_axis(&whole)], 1, c->team.size, starts};
        cg_memory_array view = cg_memory_view(c, &whole, working_type(m->element), &rows, m->data, m->gpu >= 0);
        view.array.scalar = m->axes == 0;
        view.array.reads_alone = !slab;
        view.frame = slab ? view.frame : whole;
        cg_strided from = cg_strided_in(m->data, &own, &own, m->element);
        if (m->has_strides)
            memcpy(from.stride, m->strides, sizeof from.stride);
        const bool as_it_lies = m->element == cg_element_of(view.array.type) && cg_is_dense(&from, &own);
        a = as_it_lies && m->data ? in_callers_memory(&view, m) : copy_of(&view, &from);
    }
    if (a)
        ((cg_memory_array *)a)->starts = starts;
    else
        free(starts);
    return a;
}

cgdist_status cgdist_borrow(cgdist_context *c, const cgdist_memory *memory, unsigned flags, cgdist_array **array) {
    const bool slab = flags & CGDIST_SLAB;
    cgdist_memory m = {.axes = -1};
    cgdist_array *a = NULL;
    const bool entered = cg_enter(c);
    if (cg_take_options(&m, sizeof m, memory, &c->error) && entered)
        usable(c, &m, slab);
    if (entered && cg_agree(&c->team) && all_alike(c, &m, slab))
        a = borrow(c, &m, slab);
    if (m.release)
        m.release(m.user);
    return cg_array_deliver(c, a, array);
}

bool cgdist_export(const cgdist_array *a, unsigned flags, cgdist_memory *memory) {
    const cg_box box = flags & CGDIST_SLAB ? cg_own_slab(a) : a->whole;
    cg_strided where = cg_strided_in(NULL, &box, &box, cg_element_of(a->type));
    if (!a->in_memory || (cg_box_size(&box) > 0 && !cg_array_locate(a, &box, &where)))
        return false;
    const bool on_gpu = a->on_device && a->context->gpu;
    cgdist_memory m = {.data = where.data,
                       .gpu = on_gpu ? a->context->device.index : -1,
                       .element = where.element,
                       .axes = cg_axes_of(a),
                       .has_strides = true,
                       .first_row = box.start[cg_split_axis(&a->whole)]};
    memcpy(m.shape, box.count, sizeof m.shape);
    memcpy(m.strides, where.stride, sizeof m.strides);
    a->context->pool->has_exported |= on_gpu;
    cg_give_defaults(memory, memory->size, &m, sizeof m);
    return true;
}

cgdist_status cgdist_download_slab(const cgdist_array *a, void *buffer) {
    cgdist_context *c = a->context;
    const cg_box slab = cg_own_slab(a);
    cg_strided where;
    cg_enter(c);
    if (cg_box_size(&slab) == 0)
        return CGDIST_OK;
    if (buffer && a->on_device && cg_array_locate(a, &slab, &where) && cg_is_dense(&where, &slab))
        cg_copy(&c->device, CG_MAIN, buffer, where.data, cg_box_size(&slab) * cg_size_of(a->type));
    else
        cg_fail(&c->error, "cgdist_download_slab needs a buffer, and an array whose rows lie together on the GPU");
    cg_sync_stream(&c->device, CG_MAIN);
    cg_unbind(&c->device);
    return c->error.status;
}
