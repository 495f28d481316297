#include "ops/axis/reduction.h"

cg_box cg_axis_input(const cg_axis_reduction *r, const cg_box *results, int64_t first, int64_t length) {
    cg_box box = r->a->whole;
    for (int a = 0; a < box.axes; a++) {
        const int from = a - (a > r->axis);
        box.start[a] = a == r->axis ? first : results->start[from];
        box.count[a] = a == r->axis ? cg_min(length, r->length - first) : results->count[from];
    }
    return cg_box_size(results) > 0 ? box : cg_box_empty(box.axes);
}

int64_t cg_axis_stride(const cg_axis_reduction *r, const cg_box *box) {
    int64_t inner = 1;
    for (int a = r->axis + 1; a < box->axes; a++)
        inner *= box->count[a];
    return inner;
}

void cg_axis_overflowed(const cg_axis_reduction *r, const cg_box *results, int64_t i) {
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(results, i, index);
    cg_fail(r->job->error, "%s: the sum at %s overflows i64; use --dtype f64", r->a->name,
            cg_index_text(results->axes, index).text);
}
