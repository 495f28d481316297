#include "array/doubts.h"

#include <stdlib.h>

static unsigned look_at(const cgdist_array *a, const cg_box *box, double *values) {
    unsigned seen = 0;
    cg_array_read(a, box, CGDIST_F64, values);
    for (int64_t i = 0, count = cg_box_size(box); i < count; i++)
        seen |= isnan(values[i]) ? CG_SOME_MISSING : CG_SOME_VALID | (fabs(values[i]) >= 0x1p53 ? CG_SOME_WIDE : 0);
    return seen;
}

static unsigned seen_by_any(cgdist_context *c, unsigned seen) {
    int64_t each[] = {seen & CG_SOME_MISSING, seen & CG_SOME_VALID, seen & CG_SOME_WIDE};
    cg_combine_integers(&c->team, CG_MOST, each, CG_COUNT(each));
    return (unsigned)(each[0] | each[1] | each[2]);
}

/* The ranks compare notes after their first tiles, which are enough as a rule to find a valid cell. */
unsigned cg_look_for(const cgdist_array *a, unsigned wanted) {
    cgdist_context *c = a->context;
    const cg_box slab =
        cg_slab_of(&a->whole, &(cg_partition){a->whole.count[cg_split_axis(&a->whole)], 1, c->team.size}, c->team.rank);
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t most =
        cg_clamp(c->host_limit / (int64_t)sizeof(double), 1, wanted == CG_SOME_VALID ? 128 * CG_KIB : 2 * CG_MIB);
    cg_tile_shape(&a->whole, cg_array_chunk(a), most, tile);
    const cg_tiling tiling = cg_tiling_of(&slab, tile);
    double *values = cg_calloc(&c->error, cg_min(most, cg_box_size(&slab)), sizeof *values);
    assert(a->reads_alone);
    cg_box box = cg_tile_at(&tiling, 0);
    unsigned seen = seen_by_any(c, values && tiling.count > 0 ? look_at(a, &box, values) : 0);
    for (int64_t t = 1; values && wanted & ~seen && cg_ok(&c->error) && t < tiling.count; t++) {
        box = cg_tile_at(&tiling, t);
        seen |= look_at(a, &box, values);
    }
    free(values);
    return seen_by_any(c, seen) & wanted;
}
