#include "array/array.h"

#include <stdlib.h>

void cg_array_read(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    a->source->read(a, box, type, out);
}

void cg_array_read_on_root(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    const cg_box nothing = cg_box_empty(box->axes);
    cg_array_read(a, a->context->team.rank == 0 ? box : &nothing, type, out);
}

void cg_array_read_to_device(const cgdist_array *a, const cg_box *box, cgdist_dtype type, cg_mirror out,
                             cg_stream stream) {
    if (a->source->read_to_device && a->source->read_to_device(a, box, type, out.device, stream))
        return;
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
