/* The values of generated arrays. */
#include "ops/array.h"

enum { PIECE = 16384 };

static void fill(const cgdist_array *a, int64_t first, int64_t count, void *out, int64_t at) {
    const cgdist_dtype type = a->type == CGDIST_F32 ? CGDIST_F32 : CGDIST_F64;
    const int64_t size = cg_box_size(&a->whole), row = size / a->whole.count[cg_split_axis(&a->whole)];
    const int64_t ones = a->pattern == CGDIST_ONES ? size : a->pattern == CGDIST_PLATE ? row : 0;
    /* As many bits as the type holds, so that rounding cannot reach 1. */
    const int bits = type == CGDIST_F32 ? 24 : 53;
    const double unit = ldexp(1, -bits);
    for (int64_t i = 0; i < count; i++)
        cg_set_real(out, type, at + i,
                    a->pattern == CGDIST_RANDOM
                        ? (double)(int64_t)(cg_random_bits(a->seed, (uint64_t)(first + i)) >> (64 - bits)) * unit
                        : first + i < ones);
}

void cg_generate_box(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_runs runs = cg_runs_of(box, &a->whole, box);
    const int64_t pieces = cg_ceil_div(runs.length, PIECE);
#pragma omp parallel for num_threads(a->context->device.threads) if (cg_box_size(box) > PIECE)
    for (int64_t task = 0; task < runs.groups * runs.lines * pieces; task++) {
        const int64_t line = task / pieces % runs.lines, skip = task % pieces * PIECE;
        int64_t at[2];
        cg_runs_group(&runs, task / pieces / runs.lines, at);
        fill(a, at[0] + line * runs.stride[0] + skip, cg_min(PIECE, runs.length - skip), out,
             at[1] + line * runs.stride[1] + skip);
    }
}
