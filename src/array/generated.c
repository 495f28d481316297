#include "array/generated.h"
#include "array/source.h"

enum { PIECE = 16384 };

static cgdist_dtype computed_type(const cgdist_array *a) {
    return a->type == CGDIST_F32 ? CGDIST_F32 : CGDIST_F64;
}

static void fill(const cgdist_array *a, int64_t first, int64_t count, void *out, int64_t at) {
    const cg_generated *g = (const cg_generated *)a;
    const cgdist_dtype type = computed_type(a);
    const int64_t size = cg_box_size(&a->whole), row = size / a->whole.count[cg_split_axis(&a->whole)];
    const int64_t ones = g->pattern == CGDIST_ONES ? size : g->pattern == CGDIST_PLATE ? row : 0;
    /* As many bits as the type holds, so that rounding cannot reach 1. */
    const int bits = type == CGDIST_F32 ? 24 : 53;
    const double unit = ldexp(1, -bits);
    for (int64_t i = 0; i < count; i++)
        cg_set_real(out, type, at + i,
                    g->pattern == CGDIST_RANDOM
                        ? (double)(int64_t)(cg_random_bits(g->seed, (uint64_t)(first + i)) >> (64 - bits)) * unit
                        : first + i < ones);
}

static void generate(const cgdist_array *a, const cg_box *box, void *out) {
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

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(a, generate, computed_type(a), box, type, out);
}

static const cg_source generated_source = {.read = read_box, .visit_files = cg_no_files};

cg_generated cg_generated_array(cgdist_context *c, const cg_box *whole, cgdist_dtype type, cgdist_pattern pattern,
                                uint64_t seed) {
    return (cg_generated){
        {.source = &generated_source, .context = c, .name = "a generated array", .whole = *whole, .type = type},
        pattern,
        seed};
}

cgdist_status cgdist_generate(cgdist_context *c, cgdist_pattern pattern, uint64_t seed, cgdist_dtype type, int axes,
                              const int64_t *shape, cgdist_array **array) {
    if (!cg_enter(c) || !cg_valid_description(c, type, axes, shape))
        return cg_array_deliver(c, NULL, array);
    if ((unsigned)pattern > CGDIST_PLATE)
        cg_fail(&c->error, "there is no pattern number %d", (int)pattern);
    else if (pattern == CGDIST_RANDOM && !cg_is_float(type))
        cg_fail(&c->error, "random values lie in [0, 1), so they need --dtype f32 or f64");
    const cg_box whole = cg_box_of(axes, shape);
    cg_generated prototype = cg_generated_array(c, &whole, type, pattern, seed);
    prototype.array.scalar = axes == 0;
    return cg_array_deliver(c, cg_array_new(&prototype.array, sizeof prototype), array);
}
