#include "ops/matmul/plan.h"

#define PANEL_BYTES (64 * CG_MIB)
#define BLOCK_BYTES CG_GIB
enum { ENOUGH_DEPTH = 4096 };
enum { FAIR_SIDE = 128 }; /* in smaller blocks, slicing costs more than multiplying the slices */

/* More would gain little, for the slices or for the factors that are kept. */
static int64_t most_for_slices(const cg_product *p) {
    return p->job->context->gpu ? 32 * CG_GIB : 512 * CG_MIB;
}

static cg_slicer_shape panel_slicing(const cg_product *p) {
    return (cg_slicer_shape){p->type, p->k, p->rows, p->columns, p->depth};
}

static int64_t slicer_bytes(const cg_product *p) {
    const cg_slicer_shape shape = panel_slicing(p);
    return cg_slicer_bytes(&shape);
}

/* With `slices`, the panels are sliced as they pass. */
static int64_t bytes_needed(const cg_product *p, bool slices) {
    const int64_t columns = cg_product_pitch(p, p->columns),
                  panels = p->rows * cg_product_pitch(p, p->depth) + p->depth * columns;
    return (2 * panels * cg_mirror_copies(p->job) + cg_panel_size(p) + p->rows * columns) * p->size +
           p->out_rows * p->columns * (2 * p->size + cg_result_bytes(p->result)) + (slices ? slicer_bytes(p) : 0);
}

/* A CPU gains nothing from deep panels, so there they grow only to follow the chunks. */
static int64_t best_depth(const cg_product *p, int64_t widest) {
    const int64_t chunk = cg_chunk_depth(p);
    const int64_t deepest = cg_max(PANEL_BYTES / p->size / widest / 32 * 32, 256);
    const int64_t enough = cg_max(cg_tile_bytes(p->job) / p->size / widest / 32 * 32, ENOUGH_DEPTH);
    const int64_t depth = p->job->context->gpu ? deepest : cg_min(deepest, enough);
    return chunk == 0 || chunk > deepest || depth >= p->k ? depth : cg_max(depth / chunk, 1) * chunk;
}

/* Starts from the largest sizes that pay, and halves the one that costs most until all fits. */
static void choose_blocks(cg_product *p, bool slices) {
    cg_job *job = p->job;
    p->rows = cg_min(cg_ceil_div(p->m, job->team->size), CG_LONGEST_SIDE);
    p->columns = cg_min(p->n, CG_LONGEST_SIDE);
    for (int64_t most_depth = cg_min(p->k, CG_LONGEST_SIDE);;) {
        const int64_t widest = cg_max(p->rows, p->columns);
        p->depth = cg_min(most_depth, best_depth(p, widest));
        p->out_rows = cg_clamp(cg_tile_bytes(job) / p->size / p->columns, 1, p->rows);
        const bool sensible = p->rows * p->columns * p->size <= 2 * BLOCK_BYTES &&
                              cg_panel_size(p) * p->size <= 2 * PANEL_BYTES &&
                              (!slices || slicer_bytes(p) <= most_for_slices(p));
        if ((sensible && bytes_needed(p, slices) <= cg_job_memory(job)) || (widest == 1 && p->depth == 1))
            break;
        if (sensible && p->depth > cg_min(p->rows, p->columns) / 8 && p->depth > 1 && (p->depth > 16 || widest < 128))
            most_depth = p->depth / 2;
        else
            *(p->rows > p->columns ? &p->rows : &p->columns) = cg_ceil_div(widest, 2);
    }
    /* C's rows are dealt out as the result's are, unless it has only one, which then falls to rank 0. */
    cg_box whole = p->result->dataset.whole;
    whole.count[0] = cg_max(p->m, 2);
    const int64_t tile[2] = {p->out_rows, p->columns};
    p->plan = cg_plan_with(job, p->result, &whole, tile);
    p->plan.partition.rows = p->m;
    p->out_rows = cg_min(p->plan.tiling.tile[0], p->m);
    p->columns = p->plan.tiling.tile[1];
    p->rows = cg_min(p->rows, cg_row_count(&p->plan.partition, 0));
    p->rows = bytes_needed(p, slices) * 2 <= cg_job_memory(job) ? cg_round_up(p->rows, p->out_rows)
                                                                : cg_max(1, p->rows / p->out_rows) * p->out_rows;
}

/* Collective. Integers come out the same from both kernels, so they are sliced unasked where that is faster. On a GPU
 * it must also make up for loading cuBLAS. */
static bool wants_slices(const cg_product *p) {
    cg_device *device = p->job->device;
    const int64_t rows = cg_ceil_div(p->m, p->job->team->size);
    if (p->sliced || cg_is_float(p->type) || cg_min(cg_min(rows, p->n), p->k) < FAIR_SIDE ||
        (p->job->context->gpu && (double)rows * (double)p->n * (double)p->k < 0x1p37))
        return p->sliced;
    return cg_combined(p->job->team, CG_LEAST,
                       !device->backend->has_byte_product || device->backend->has_byte_product());
}

/* Chooses the parts in which to slice a block whose factors are on the device, unless they would be too small. */
static bool fit_slices(cg_product *p, int64_t rows, int64_t columns, int64_t spare) {
    cg_slicer_shape shape = {p->type, p->k, rows, columns, cg_min(p->k, CG_FOLD_DEPTH)};
    while (cg_slicer_bytes(&shape) > cg_min(spare, most_for_slices(p))) {
        int64_t *side = shape.rows > shape.columns ? &shape.rows : &shape.columns;
        side = shape.depth > 2 * *side ? &shape.depth : side;
        if (*side <= FAIR_SIDE)
            return false;
        *side = cg_round_up(cg_ceil_div(*side, 2), FAIR_SIDE);
    }
    p->slicing = shape;
    return true;
}

/* Collective. If the factors and the result all lie on the device, what is left there once they are rearranged. Else
 * less than 0. */
static int64_t spare_if_resident(const cg_product *p) {
    cg_job *job = p->job;
    const cg_partition *rows = &p->plan.partition;
    const cg_box a =
        cg_stored_box(&p->a, cg_first_row(rows, job->team->rank), cg_row_count(rows, job->team->rank), 0, p->k);
    const int64_t most = cg_row_count(rows, 0), pitch = cg_product_pitch(p, p->n);
    const int64_t bytes = (most * (cg_product_pitch(p, p->k) + 2 * pitch) + p->k * pitch) * p->size;
    const bool resident = cg_max(cg_max(p->m, p->n), p->k) <= CG_LONGEST_SIDE && cg_result_is_resident(p->result) &&
                          cg_array_is_resident(p->a.array, &a, p->type) &&
                          cg_array_is_resident(p->b.array, &p->b.array->whole, p->type);
    if (!resident)
        return -1;
    return job->context->device_limit - bytes -
           cg_combined(job->team, CG_MOST, job->context->pool->in_use[CG_DEVICE_MEMORY]);
}

/* Gives the bytes that the path takes. */
static int64_t choose_path(cg_product *p) {
    const bool slices = wants_slices(p);
    const int64_t streamed = bytes_needed(p, false), spare = spare_if_resident(p);
    const int64_t kept = (p->rows * cg_product_pitch(p, p->k) + p->k * cg_product_pitch(p, p->columns)) * p->size;
    if (spare >= 0 && ((slices && fit_slices(p, cg_row_count(&p->plan.partition, 0), p->n, spare)) || !p->sliced)) {
        p->path = CG_RESIDENT;
    } else if (slices && p->k <= CG_LONGEST_SIDE && kept <= most_for_slices(p) &&
               fit_slices(p, p->rows, p->columns, cg_job_memory(p->job) - streamed - kept)) {
        p->path = CG_KEPT;
        return streamed + kept + cg_slicer_bytes(&p->slicing);
    } else if (p->sliced) {
        choose_blocks(p, true);
        p->slicing = panel_slicing(p);
        return bytes_needed(p, true);
    }
    return streamed;
}

bool cg_product_plan(cg_product *p) {
    choose_blocks(p, false);
    const int64_t bytes = choose_path(p);
    const int64_t blocks = cg_ceil_div(cg_row_count(&p->plan.partition, 0), p->rows) * cg_ceil_div(p->n, p->columns);
    return cg_plan_fits(p->job, bytes, blocks * cg_ceil_div(p->k, p->depth));
}
