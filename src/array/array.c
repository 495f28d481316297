#include "array/array.h"

#include <stdlib.h>

void cg_array_read(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    a->source->read(a, box, type, out);
}

void cg_array_read_on_root(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    const cg_box nothing = cg_box_empty(box->axes);
    cg_array_read(a, a->context->team.rank == 0 ? box : &nothing, type, out);
}

bool cg_array_locate(const cgdist_array *a, const cg_box *box, cg_strided *where) {
    return a->in_memory && a->source->locate && a->source->locate(a, box, where);
}

static bool device_reaches(const cgdist_array *a) {
    return a->in_memory && (a->on_device || a->context->device.backend->host_memory);
}

/* Other conversions may meet a value that does not fit, which the host finds and names. */
static bool widens(cgdist_dtype from, cgdist_dtype to) {
    return from == to || (cg_size_of(from) == 4 && (to == CGDIST_F64 || (to == CGDIST_I64 && from == CGDIST_I32)));
}

bool cg_array_is_resident(const cgdist_array *a, const cg_box *box, cgdist_dtype type) {
    cg_strided where;
    return device_reaches(a) && widens(a->type, type) &&
           cg_combined(&a->context->team, CG_LEAST, cg_box_size(box) == 0 || cg_array_locate(a, box, &where));
}

void cg_array_copy_on_device(const cgdist_array *a, const cg_box *box, const cg_strided *to, cgdist_dtype type,
                             cg_stream stream) {
    cg_strided from;
    if (cg_box_size(box) == 0)
        return;
    const bool found = cg_array_locate(a, box, &from);
    assert(found && "the array is resident");
    cg_copy_strided(&a->context->device, stream, box, to, type, &from);
}

void *cg_array_in_place(const cgdist_array *a, const cg_box *box, cgdist_dtype type) {
    cg_strided where;
    const bool found = device_reaches(a) && a->type == type && cg_box_size(box) > 0 && cg_array_locate(a, box, &where);
    return found && cg_is_dense(&where, box) && (uintptr_t)where.data % CG_ROW_ALIGN == 0 ? where.data : NULL;
}

void cg_array_read_to_device(const cgdist_array *a, const cg_box *box, cgdist_dtype type, cg_mirror out,
                             cg_stream stream) {
    if (cg_array_is_resident(a, box, type)) {
        const cg_strided to = cg_strided_in(out.device, box, box, cg_element_of(type));
        cg_array_copy_on_device(a, box, &to, type, stream);
        return;
    }
    cg_array_read(a, box, type, out.host);
    cg_copy(&a->context->device, stream, out.device, out.host, cg_box_size(box) * cg_size_of(type));
}

const int64_t *cg_array_chunk(const cgdist_array *a) {
    return a->source->chunk ? a->source->chunk(a) : NULL;
}

double cg_array_decode_cost(const cgdist_array *a) {
    return a->source->decode_cost ? a->source->decode_cost(a) : 0;
}

const cg_metadata *cg_array_metadata(const cgdist_array *a) {
    if (!a->metadata && a->source->metadata && cg_ok(&a->context->error)) {
        const cg_metadata *m = a->source->metadata(a);
        if (cg_ok(&a->context->error))
            ((cgdist_array *)a)->metadata = m; /* only known sooner or later, so no change of the array's value */
        else
            cg_metadata_release(m);
    }
    return a->metadata ? a->metadata : &cg_no_metadata;
}

void cg_array_visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    a->source->visit_files(a, visit, user);
}

cgdist_array *cg_array_retain(const cgdist_array *a) {
    cgdist_array *shared = (cgdist_array *)a; /* the count is no part of an array's value */
    assert(shared->references > 0);
    shared->references++;
    return shared;
}

void cgdist_free(cgdist_array *a) {
    assert(!a || a->references > 0);
    if (!a || --a->references > 0)
        return;
    if (a->source->destroy)
        a->source->destroy(a);
    cg_metadata_release(a->metadata);
    free(a);
}

const char *cgdist_array_file(const cgdist_array *a) {
    return a->path;
}
cgdist_dtype cgdist_array_dtype(const cgdist_array *a) {
    return a->type;
}
int cgdist_array_axes(const cgdist_array *a) {
    return cg_axes_of(a);
}
const int64_t *cgdist_array_shape(const cgdist_array *a) {
    return a->whole.count;
}
