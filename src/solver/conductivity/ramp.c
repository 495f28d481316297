#include "solver/conductivity/ramp.h"
#include "array/source.h"

/* A line is all that follows the axis, or the axis itself if nothing does. */
static void fill(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_ramp *r = (const cg_ramp *)a;
    const int64_t size = cg_box_size(box), steps = box->count[r->axis];
    const double length = (double)a->whole.count[r->axis], first = length - (double)box->start[r->axis] - 0.5;
    int64_t run = 1;
    for (int axis = r->axis + 1; axis < box->axes; axis++)
        run *= box->count[axis];
    if (size == 0)
        return;
    const int64_t line = run == 1 ? steps : box->count[box->axes - 1] > 1 ? box->count[box->axes - 1] : run;
#pragma omp parallel for num_threads(a->context->device.threads) if (size > 16384)
    for (int64_t at = 0; at < size; at += line) {
        double *values = (double *)out + at;
        const double level = r->drop * ((first - (double)(at / run % steps)) / length);
        for (int64_t i = 0; i < line; i++)
            values[i] = run == 1 ? r->drop * ((first - (double)i) / length) : level;
    }
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(a, fill, CGDIST_F64, box, type, out);
}

static const int64_t *chunk(const cgdist_array *a) {
    return cg_array_chunk(((const cg_ramp *)a)->model);
}

cg_ramp cg_ramp_like(const cgdist_array *model, int axis, double drop) {
    static const cg_source source = {.read = read_box, .visit_files = cg_no_files, .chunk = chunk};
    return (cg_ramp){cg_array_shaped_like(&source, model, CGDIST_F64), model, axis, drop};
}
