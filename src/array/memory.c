#include "array/memory.h"
#include "array/source.h"
#include "mpi/gather.h"
#include "runtime/copy_box.h"

#include <stdlib.h>

static void extract(const void *user, const cg_box *region, void *to, const cg_box *frame) {
    const cg_memory_array *m = user;
    cg_device *device = &m->array.context->device;
    if (m->array.on_device) {
        cg_copy_box(device, region, to, frame, m->data, &m->frame, m->element_size);
        cg_sync_stream(device, CG_MAIN);
    } else if (to) {
        cg_box_copy(region, to, frame, m->data, &m->frame, m->element_size);
    }
}

static void gather(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_memory_array *m = (const cg_memory_array *)a;
    if (a->reads_alone)
        extract(m, box, out, box);
    else
        cg_gather_box(&a->context->team, &(cg_slabs){&a->whole, &m->partition, m->element_size, extract, m}, box, out);
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    assert(type == a->type || ((const cg_memory_array *)a)->element_size == cg_size_of(a->type));
    cg_read_converted(a, gather, a->type, box, type, out);
}

/* A halo's values are another rank's, and may be stale. */
static bool locate(const cgdist_array *a, const cg_box *box, cg_strided *where) {
    const cg_memory_array *m = (const cg_memory_array *)a;
    const cg_box held = a->reads_alone ? a->whole : cg_own_slab(a), part = cg_box_intersect(&held, box);
    if (cg_box_size(&part) < cg_box_size(box) || m->element_size != cg_size_of(a->type))
        return false;
    *where = cg_strided_in(m->data, &m->frame, box, cg_element_of(a->type));
    return true;
}

static void destroy(cgdist_array *a) {
    cg_memory_array *m = (cg_memory_array *)a;
    cg_buffer_release(m->buffer);
    free(m->starts);
}

static const cg_source memory_source = {
    .read = read_box, .visit_files = cg_no_files, .locate = locate, .destroy = destroy};

cg_box cg_own_slab(const cgdist_array *a) {
    const cg_team *team = &a->context->team;
    const cg_partition even = {a->whole.count[cg_split_axis(&a->whole)], 1, team->size};
    return cg_slab_of(&a->whole, a->source == &memory_source ? &((const cg_memory_array *)a)->partition : &even,
                      team->rank);
}

cg_memory_array cg_memory_view(cgdist_context *c, const cg_box *whole, cgdist_dtype type, const cg_partition *partition,
                               const void *data, bool on_device) {
    return (cg_memory_array){.array = {.source = &memory_source,
                                       .context = c,
                                       .name = "an array",
                                       .whole = *whole,
                                       .in_memory = true,
                                       .on_device = on_device,
                                       .type = type},
                             .partition = *partition,
                             .frame = cg_slab_of(whole, partition, c->team.rank),
                             .data = (void *)data,
                             .element_size = cg_size_of(type)};
}

cgdist_array *cg_array_in_buffer(const cg_memory_array *view, cg_buffer *buffer) {
    cg_memory_array *m = cg_array_new(&view->array, sizeof *view);
    if (!m)
        return NULL;
    assert(buffer && view->array.on_device == (buffer->space == CG_DEVICE_MEMORY));
    m->buffer = cg_buffer_retain(buffer);
    buffer->of_array = true;
    m->array.units = cg_attribute_text(&cg_array_metadata(&m->array)->attributes, "units");
    return &m->array;
}

cgdist_array *cg_array_in_new_buffer(const cg_memory_array *view) {
    cg_buffer *buffer =
        cg_buffer_new(view->array.context->pool, view->array.on_device ? CG_DEVICE_MEMORY : CG_HOST_MEMORY,
                      cg_box_size(&view->frame) * view->element_size);
    if (!buffer)
        return NULL;
    cg_memory_array placed = *view;
    placed.data = buffer->data;
    cgdist_array *a = cg_array_in_buffer(&placed, buffer);
    cg_buffer_release(buffer);
    return a;
}

void cg_memory_store(cgdist_array *a, const cg_box *tile, const void *values) {
    assert(a->source == &memory_source);
    const cg_memory_array *m = (const cg_memory_array *)a;
    if (a->on_device) {
        cg_copy_box(&a->context->device, tile, m->data, &m->frame, values, tile, m->element_size);
        cg_sync_stream(&a->context->device, CG_MAIN);
    } else {
        cg_box_copy(tile, m->data, &m->frame, values, tile, m->element_size);
    }
}

cgdist_status cgdist_allocate(cgdist_context *c, cgdist_dtype type, int axes, const int64_t *shape,
                              cgdist_array **array) {
    if (!cg_enter(c) || !cg_valid_description(c, type, axes, shape))
        return cg_array_deliver(c, NULL, array);
    const cg_box whole = cg_box_of(axes, shape);
    const cg_partition rows = {whole.count[cg_split_axis(&whole)], 1, c->team.size};
    cg_memory_array view = cg_memory_view(c, &whole, type, &rows, NULL, false);
    view.array.scalar = axes == 0;
    return cg_array_deliver(c, cg_array_in_new_buffer(&view), array);
}

void *cgdist_slab(cgdist_array *a, int64_t *first_row, int64_t *rows) {
    const cg_memory_array *m = a->source == &memory_source && !a->on_device ? (const cg_memory_array *)a : NULL;
    const int axis = cg_split_axis(&a->whole);
    const cg_box slab = cg_own_slab(a);
    if (first_row)
        *first_row = m ? slab.start[axis] : 0;
    if (rows)
        *rows = m ? slab.count[axis] : 0;
    return m ? cg_strided_in(m->data, &m->frame, &slab, cg_element_of(a->type)).data : NULL;
}
