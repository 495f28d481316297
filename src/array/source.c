#include "array/source.h"

#include <stdlib.h>

void *cg_array_new(const cgdist_array *prototype, size_t size) {
    assert(size >= sizeof *prototype && prototype->source->read && prototype->source->visit_files);
    cg_error *error = &prototype->context->error;
    cgdist_array *a = cg_ok(error) ? cg_calloc(error, 1, size) : NULL;
    if (a) {
        memcpy(a, prototype, size);
        a->references = 1;
        cg_metadata_retain(a->metadata);
    }
    return a;
}

cgdist_array cg_array_shaped_like(const cg_source *source, const cgdist_array *model, cgdist_dtype type) {
    return (cgdist_array){.source = source,
                          .context = model->context,
                          .name = model->name,
                          .whole = model->whole,
                          .scalar = model->scalar,
                          .column_major = model->column_major,
                          .type = type};
}

cgdist_status cg_array_deliver(cgdist_context *c, cgdist_array *a, cgdist_array **array) {
    cgdist_status status = cg_leave(c);
    if (status != CGDIST_OK)
        cgdist_free(a);
    *array = status == CGDIST_OK ? a : NULL;
    return status;
}

bool cg_valid_description(cgdist_context *c, cgdist_dtype type, int axes, const int64_t *shape) {
    if (type == CGDIST_DTYPE_AUTO || (unsigned)type > CGDIST_I64)
        return cg_fail(&c->error, "an array's type is f32, f64, i32 or i64");
    return ((shape || axes == 0) && cg_shape_valid(axes, shape)) ||
           cg_fail(&c->error, "a shape has at most %d axes, each at least 1 long, and at most 2^48 elements",
                   CGDIST_MAX_AXES);
}

static cg_misfit convert(int threads, cgdist_dtype own, const char *values, int64_t count, cgdist_dtype type,
                         void *out) {
    enum { PIECE = 32768 };
    const cg_decoding decoding = {.kind = cg_kind_of(own)};
    cg_misfit first = CG_NO_MISFIT;
#pragma omp parallel for num_threads(threads) if (count > PIECE)
    for (int64_t at = 0; at < count; at += PIECE) {
        cg_misfit misfit = CG_NO_MISFIT;
        cg_decode(&decoding, values + at * cg_size_of(own), cg_min(PIECE, count - at), type, out, at, &misfit);
        if (misfit.at >= 0) {
#pragma omp critical(cg_convert)
            cg_keep_first_misfit(&first, misfit);
        }
    }
    return first;
}

void cg_read_converted(const cgdist_array *a, cg_yield *yield, cgdist_dtype own, const cg_box *box, cgdist_dtype type,
                       void *out) {
    cgdist_context *c = a->context;
    void *values = own == type ? out : cg_calloc(&c->error, cg_box_size(box), (size_t)cg_size_of(own));
    const cg_box wanted = cg_ok(&c->error) ? *box : cg_box_empty(box->axes);
    yield(a, &wanted, values);
    if (own == type)
        return;
    if (cg_ok(&c->error))
        cg_no_misfit(convert(c->device.threads, own, values, cg_box_size(box), type, out), a->name, box, type,
                     &c->error);
    free(values);
}

void cg_no_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    (void)a, (void)visit, (void)user;
}
