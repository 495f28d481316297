#include "ops/axis/serial.h"

void cg_axis_add_serially(const cg_axis_serial *s, const cg_box *results, int64_t end) {
    const cg_axis_reduction *r = s->of;
    const int64_t count = cg_box_size(results),
                  piece = cg_max(1, s->values_count / cg_max(1, cg_combined(r->job->team, CG_MOST, count)));
    assert(count <= s->stats_count);
    if (count > 0)
        memset(s->stats, 0, (size_t)count * sizeof *s->stats);
    for (int64_t first = 0; first < end; first += piece) {
        const cg_box box = cg_axis_input(r, results, first, cg_min(piece, end - first));
        const int64_t inner = cg_axis_stride(r, &box), length = box.count[r->axis];
        cg_array_read(r->a, &box, r->type, s->values);
        for (int64_t i = 0; i < count && cg_ok(r->job->error); i++) {
            const char *start =
                (const char *)s->values + (i / inner * length * inner + i % inner) * cg_size_of(r->type);
            cg_stats_add(&s->stats[i], start, r->type, length, inner, r->kind == CG_AXIS_MOMENTS);
            if (r->length > CG_GIB / 4)
                cg_stats_merge(&s->stats[i], &(cg_stats){0});
        }
    }
}

void cg_axis_reduce_serially(const cg_axis_serial *s, const cg_box *results, void *out, const cg_box *frame) {
    const cg_axis_reduction *r = s->of;
    cg_axis_add_serially(s, results, r->length);
    for (int64_t i = 0, index[CGDIST_MAX_AXES]; i < cg_box_size(results); i++) {
        cg_box_index(results, i, index);
        if (!cg_stats_store(&s->stats[i], r->op, r->type, r->missing, out, cg_box_offset(frame, index)))
            cg_axis_overflowed(r, results, i);
    }
}
