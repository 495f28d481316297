#include "ops/matmul/passes.h"

void cg_product_prepare(cg_product *p) {
    cg_job *job = p->job;
    p->overflow = cg_job_mirror(job, sizeof(uint64_t));
    cg_zero(job->device, CG_MAIN, p->overflow.device, sizeof(uint64_t));
    if (p->slicing.k == 0)
        return;
    void *memory = cg_job_device(job, cg_slicer_bytes(&p->slicing));
    p->slicer = cg_slicer_in(job->device, &p->slicing, memory, cg_job_pinned(job, sizeof(cg_slice_summary)));
}

void cg_product_take(cg_product *p, const cg_matmul_args *panel) {
    if (p->slicing.k > 0)
        cg_slicer_take(&p->slicer, panel);
    else
        cg_run_matmul(p->job->device, CG_MAIN, panel);
}

void cg_product_passes(cg_product *p, cg_product_pass *pass, const void *block, bool idle, cg_stretch stretch) {
    if (p->slicing.k == 0) {
        pass(p, block, stretch);
        return;
    }
    if (!idle)
        cg_slicer_begin(&p->slicer);
    for (int64_t done = 0, more = 1; more; done++) {
        pass(p, block, cg_part_of_stretch(stretch, done, CG_CHAIN));
        cg_job_phase(p->job, CG_COMPUTE);
        more = cg_slicer_end_pass(&p->slicer);
        cg_job_phase(p->job, CG_OTHER);
        more = cg_combined(p->job->team, CG_MOST, more);
    }
}

typedef struct {
    cg_matmul_args args;
    int64_t depth;
} held_block;

static void pass_over_held(cg_product *p, const void *user, cg_stretch stretch) {
    const held_block *block = user;
    const int64_t panels = cg_ceil_div(p->k, block->depth);
    for (int64_t i = 0; i < panels && cg_job_step(p->job, cg_part_of_stretch(stretch, i, panels).done); i++) {
        if (block->args.m == 0)
            continue;
        const cg_matmul_args panel = cg_matmul_part(&block->args, 0, p->m, 0, p->n, i * block->depth, block->depth);
        cg_job_phase(p->job, CG_COMPUTE);
        cg_product_take(p, &panel);
        cg_sync_stream(p->job->device, CG_MAIN);
        cg_job_phase(p->job, CG_OTHER);
    }
}

/* Takes k in panels of a fraction of a second, so that progress shows and a request to stop is heard. */
void cg_multiply_held(cg_product *p, const cg_matmul_args *whole, int64_t most_rows, cg_stretch stretch) {
    const bool slices = p->slicing.k > 0;
    const int64_t rows = slices ? p->slicing.rows : most_rows, columns = slices ? p->slicing.columns : whole->n;
    const int64_t terms = p->job->context->gpu ? INT64_C(1) << 43 : INT64_C(1) << (slices ? 30 : 32);
    const int64_t across = cg_ceil_div(whole->n, columns), count = across * cg_ceil_div(most_rows, rows);
    for (int64_t b = 0; b < count && cg_agree(p->job->team); b++) {
        held_block block = {.depth = cg_round_up(terms / rows / columns + 1, 256)};
        if (b / across * rows < whole->m)
            block.args = cg_matmul_part(whole, b / across * rows, rows, b % across * columns, columns, 0, p->k);
        cg_product_passes(p, pass_over_held, &block, block.args.m == 0, cg_part_of_stretch(stretch, b, count));
    }
}

void cg_refuse_overflow(const cg_product *p) {
    if (cg_ok(p->job->error) && *(const uint64_t *)p->overflow.host)
        cg_fail(p->job->error, "the product of %s and %s overflows i64; use --dtype f64", p->a.array->name,
                p->b.array->name);
}
