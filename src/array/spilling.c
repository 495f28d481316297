#include "array/spilling.h"
#include "io/read/spill.h"

#include <stdlib.h>

void cg_spilling_start(cg_spilling *s, const cgdist_array *a, cg_box_reader *read) {
    const int64_t *chunk = cg_array_chunk(a);
    assert(a->reads_alone);
    *s = (cg_spilling){{.name = (char *)a->name,
                        .whole = a->whole,
                        .decoding.kind = cg_kind_of(a->type),
                        .compressed = cg_array_decode_cost(a) > 0,
                        .workspaces = &s->space,
                        .workspace_count = 1,
                        .state = s},
                       .array = a,
                       .read = read};
    if (chunk)
        memcpy(s->dataset.chunk, chunk, (size_t)a->whole.axes * sizeof *chunk);
}

static void read_piece(cg_reading *r, const cg_box *piece) {
    const cg_spilling *s = r->dataset->state;
    const int64_t size = cg_size_of(r->type);
    const bool whole = cg_box_size(piece) == cg_box_size(r->box);
    void *values = whole ? r->out : cg_room(r, 0, cg_box_size(piece) * size);
    if (!values)
        return;
    s->read(s->array, piece, r->type, values);
    if (!cg_ok(&s->array->context->error))
        r->error = s->array->context->error;
    else if (!whole)
        cg_box_copy(piece, r->out, r->box, values, piece, size);
}

void cg_spilling_read(cg_spilling *s, const cg_box *box, cgdist_dtype type, void *out) {
    cg_dataset *d = &s->dataset;
    cg_error *error = &s->array->context->error;
    if (!cg_ok(error) || cg_box_size(box) == 0)
        return;
    cg_reading r = {d, box, type, out, &s->space, CG_NO_MISFIT, {0}};
    d->spill = d->spill ? d->spill : cg_spill_new(d);
    if (d->spill)
        cg_spill_read(d->spill, &r, box, read_piece);
    else
        read_piece(&r, box);
    if (cg_ok(&r.error))
        cg_no_misfit(r.misfit, d->name, box, type, error);
    else
        cg_fail(error, "%s", r.error.text);
}
