#include "ops/matmul/slicer.h"

/* Up to one element in so many is chained by itself; for more, the tiled kernel is quicker. */
enum { RARE = 256 };

#define MODULUS(p, modulus) modulus,
static const unsigned moduli[] = {CG_MODULI(MODULUS)};

static int64_t padded_lines(int64_t lines) {
    return cg_round_up(lines, CG_SLICE_LINES);
}

static int64_t padded_depth(int64_t depth) {
    return cg_round_up(depth, depth > 1024 ? 128 : 16);
}

static int64_t piece_depth(const cg_slicer_shape *shape) {
    return cg_min(shape->depth, CG_FOLD_DEPTH);
}

static void *take(char *memory, int64_t *used, int64_t bytes) {
    const int64_t at = *used;
    *used += cg_round_up(bytes, 256);
    return memory ? memory + at : NULL;
}

static int64_t lay_out(cg_slicer *s, char *memory) {
    const int64_t planes = 1 + (s->shape.type == CGDIST_F64 ? CG_MOST_MODULI : CG_NARROW_MODULI);
    const int64_t rows = padded_lines(s->shape.rows), columns = padded_lines(s->shape.columns);
    const int64_t depth = padded_depth(piece_depth(&s->shape));
    int64_t used = 0;
    s->summary = take(memory, &used, sizeof *s->summary);
    s->surveys = take(memory, &used, (rows + columns) * (int64_t)sizeof *s->surveys);
    s->scales = take(memory, &used, (rows + columns) * (int64_t)sizeof *s->scales);
    s->chained = take(memory, &used, rows * columns);
    s->planes[0] = take(memory, &used, planes * rows * depth);
    s->planes[1] = take(memory, &used, planes * columns * depth);
    s->of.sums = take(memory, &used, planes * rows * columns * (int64_t)sizeof *s->of.sums);
    return used;
}

int64_t cg_slicer_bytes(const cg_slicer_shape *shape) {
    return lay_out(&(cg_slicer){.shape = *shape}, NULL);
}

cg_slicer cg_slicer_in(cg_device *device, const cg_slicer_shape *shape, void *memory, cg_slice_summary *seen) {
    cg_slicer s = {device, *shape, .seen = seen, .pass = CG_SLICED};
    lay_out(&s, memory);
    /* A product of nothing much has the back end load its library now, and not while the kernels are timed. */
    cg_zero(device, CG_MAIN, s.planes[0], (int64_t)CG_SLICE_LINES * 16);
    cg_run_byte_product(
        device, CG_MAIN,
        &(cg_byte_product_args){1, CG_SLICE_LINES, CG_SLICE_LINES, 16, s.planes[0], s.planes[0], s.of.sums, false});
    return s;
}

void cg_slicer_begin(cg_slicer *s) {
    s->pass = CG_FIND_ENDS;
    cg_zero(s->device, CG_MAIN, s->summary, sizeof *s->summary);
    cg_zero(s->device, CG_MAIN, s->surveys, (s->shape.rows + s->shape.columns) * (int64_t)sizeof *s->surveys);
}

/* Those of A for side 0, and of B for side 1. */
static cg_lines lines_of(const cg_matmul_args *p, int side, int64_t first, int64_t depth) {
    const int64_t size = cg_size_of(p->type);
    return side == 0 ? (cg_lines){p->type, (const char *)p->a + first * size, p->m, depth, p->lda, 1}
                     : (cg_lines){p->type, (const char *)p->b + first * p->ldb * size, p->n, depth, 1, p->ldb};
}

static void survey(const cg_slicer *s, int side) {
    const cg_lines in = lines_of(&s->panel, side, 0, s->panel.k);
    const int64_t lanes = side == 0 ? cg_clamp(in.depth / 16, 1, 32) : 1;
    const int64_t parts = cg_ceil_div(in.depth, lanes * CG_SURVEY_RUN) * lanes;
    const cg_survey_lines_args args = {
        {0, in.lines * parts}, in, s->shape.k, lanes, parts, s->pass == CG_FIND_SUMS, s->surveys + side * s->panel.m};
    cg_run_survey_lines(s->device, CG_MAIN, &args);
}

static void slice(const cg_slicer *s, int side, int64_t first, int64_t depth) {
    cg_slice_lines_args args = {.in = lines_of(&s->panel, side, first, depth),
                                .scales = s->scales + side * s->panel.m,
                                .moduli = s->of.moduli,
                                .magnitudes = s->of.magnitudes,
                                .depth = padded_depth(depth),
                                .planes = s->planes[side]};
    args.lines = padded_lines(args.in.lines);
    args.items.end = args.lines / CG_SLICE_LINES * cg_round_up(args.depth, CG_SLICE_TILE);
    cg_run_slice_lines(s->device, CG_MAIN, &args);
}

static void multiply_planes(cg_slicer *s) {
    const cg_matmul_args *p = &s->panel;
    for (int64_t first = 0; first < p->k; first += piece_depth(&s->shape)) {
        const int64_t depth = cg_min(piece_depth(&s->shape), p->k - first);
        if (s->unfolded + depth > CG_FOLD_DEPTH) {
            cg_run_fold_sums(s->device, CG_MAIN, &(cg_fold_sums_args){{0, s->of.plane}, s->of});
            s->unfolded = 0;
        }
        s->unfolded += depth;
        slice(s, 0, first, depth);
        slice(s, 1, first, depth);
        cg_run_byte_product(s->device, CG_MAIN,
                            &(cg_byte_product_args){s->of.moduli + s->of.magnitudes, padded_lines(p->m), s->of.pitch,
                                                    padded_depth(depth), s->planes[0], s->planes[1], s->of.sums,
                                                    p->accumulate || first > 0});
    }
}

static int64_t few(const cg_slicer *s) {
    return s->panel.m * s->panel.n / RARE;
}

static void mend(const cg_slicer *s, const void *tiled) {
    const cg_mend_product_args args = {{0, s->panel.m * s->panel.n}, s->panel, s->chained, tiled, s->of.pitch};
    cg_run_mend_product(s->device, CG_MAIN, &args);
}

/* The sums have been used, so the tiled kernel's result can take their place. */
static void chain(const cg_slicer *s) {
    cg_matmul_args tiled = s->panel;
    tiled.c = s->of.sums;
    tiled.ldc = s->of.pitch;
    if (s->seen->chained > few(s))
        cg_run_matmul(s->device, CG_MAIN, &tiled);
    else
        mend(s, NULL);
}

void cg_slicer_take(cg_slicer *s, const cg_matmul_args *panel) {
    if (!cg_ok(s->device->error) || s->pass == CG_SLICED)
        return;
    assert(panel->m <= s->shape.rows && panel->n <= s->shape.columns);
    s->panel = *panel;
    if (s->pass == CG_CHAIN)
        chain(s);
    else if (s->pass == CG_MULTIPLY_PLANES)
        multiply_planes(s);
    else
        for (int side = 0; side < 2; side++)
            survey(s, side);
}

static bool fetch_summary(const cg_slicer *s) {
    cg_copy(s->device, CG_MAIN, s->seen, s->summary, sizeof *s->seen);
    cg_sync_stream(s->device, CG_MAIN);
    return cg_ok(s->device->error);
}

/* The range must hold both signs, and a little more, since rounding may lengthen a line. Integers of more than 62 bits
 * are chained. */
static int moduli_for(cgdist_dtype type, int bits) {
    const double needed = ldexp(2.3, type == CGDIST_I64 ? (int)cg_min(bits, 62) : bits);
    int count = 0;
    for (cg_u128 range = 1; (double)range < needed; range *= moduli[count++])
        assert(count < (type == CGDIST_F64 ? CG_MOST_MODULI : CG_NARROW_MODULI));
    return count;
}

static void choose_planes(cg_slicer *s) {
    const cg_matmul_args *p = &s->panel;
    const cg_scale_lines_args args = {{0, p->m + p->n}, p->type, s->shape.k, p->m, s->surveys, s->scales, s->summary};
    cg_run_scale_lines(s->device, CG_MAIN, &args);
    if (!fetch_summary(s))
        return;
    s->of.pitch = padded_lines(p->n);
    s->of.plane = padded_lines(p->m) * s->of.pitch;
    s->of.moduli = moduli_for(p->type, (int)(s->seen->bits[0] + s->seen->bits[1]));
    s->of.magnitudes = s->seen->inexact;
    s->unfolded = 0;
    cg_note_launch(s->device, "sliced matmul", "%d moduli%s", s->of.moduli, s->of.magnitudes ? "" : ", exact");
}

/* A modulus's weight is 1 modulo itself, and 0 modulo the others. */
static cg_remainder_rule remainder_rule(int count, int64_t plane) {
    cg_remainder_rule rule = {.range = 1};
    for (int p = 0; p < count; p++)
        rule.range *= moduli[p];
    for (int p = 0; p < count; p++) {
        const cg_u128 others = rule.range / moduli[p];
        const unsigned residue = (unsigned)(others % moduli[p]);
        unsigned inverse = 1;
        while (residue * inverse % moduli[p] != 1)
            inverse++;
        for (int d = 0; d < CG_WEIGHT_DIGITS; d++)
            rule.weight[p][d] = (int32_t)((others * inverse >> d * CG_DIGIT_BITS) % (1U << CG_DIGIT_BITS));
        rule.plane[p] = p * plane;
    }
    for (int d = 0; d < CG_WEIGHT_DIGITS; d++)
        rule.share[d] = ldexp(1, d * CG_DIGIT_BITS) / (double)rule.range;
    return rule;
}

/* Gives whether any element is chained. */
static bool rebuild(const cg_slicer *s) {
    cg_rebuild_args args = {.items = {0, cg_ceil_div(s->panel.m, CG_REBUILD_ROWS) * s->panel.n},
                            .of = s->of,
                            .product = s->panel,
                            .rows = s->scales,
                            .columns = s->scales + s->panel.m,
                            .chained = s->chained,
                            .summary = s->summary,
                            .few = few(s),
                            .rule = remainder_rule(s->of.moduli, s->of.plane)};
    args.product.k = s->shape.k;
    cg_run_rebuild(s->device, CG_MAIN, &args);
    return fetch_summary(s) && s->seen->chained > 0;
}

bool cg_slicer_end_pass(cg_slicer *s) {
    switch (cg_ok(s->device->error) ? s->pass : CG_SLICED) {
    case CG_FIND_ENDS: s->pass = CG_FIND_SUMS; break;
    case CG_FIND_SUMS:
        choose_planes(s);
        s->pass = CG_MULTIPLY_PLANES;
        break;
    case CG_MULTIPLY_PLANES: s->pass = rebuild(s) ? CG_CHAIN : CG_SLICED; break;
    case CG_CHAIN:
        if (s->seen->chained > few(s))
            mend(s, s->of.sums);
        cg_sync_stream(s->device, CG_MAIN);
        s->pass = CG_SLICED;
        break;
    default: s->pass = CG_SLICED; break;
    }
    return s->pass != CG_SLICED;
}
