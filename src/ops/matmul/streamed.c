/* A panel of B is read by one rank, in turn, and broadcast while the one before is being multiplied. */
#include "ops/matmul/streamed.h"
#include "ops/matmul/passes.h"
#include "runtime/copy_box.h"
#include "runtime/exchange.h"
#include "stream/pipeline.h"

typedef struct {
    cg_mirror a_panel[2], b_panel[2];
    void *a_kept, *b_kept, *c, *out[2], *stored;
} buffers;

/* All ranks have the same columns; there may be no rows. */
typedef struct {
    const buffers *in;
    cg_box box;
} streamed_block;

static void rearrange(const cg_product *p, const void *stored, bool transposed, int64_t rows, int64_t columns, void *to,
                      int64_t pitch) {
    enum { SQUARE = 32 };
    const int64_t row_step = transposed ? 1 : columns, column_step = transposed ? rows : 1;
#pragma omp parallel for collapse(2) num_threads(p->job->device->threads) if (rows * columns > 65536)
    for (int64_t i0 = 0; i0 < rows; i0 += SQUARE)
        for (int64_t j0 = 0; j0 < columns; j0 += SQUARE)
            for (int64_t i = i0; i < cg_min(i0 + SQUARE, rows); i++)
                for (int64_t j = j0, at = i * row_step + j0 * column_step; j < cg_min(j0 + SQUARE, columns);
                     j++, at += column_step)
                    if (cg_is_float(p->type))
                        cg_set_real(to, p->type, i * pitch + j, cg_get_real(stored, p->type, at));
                    else
                        cg_set_integer(to, p->type, i * pitch + j, cg_get_integer(stored, p->read_type, at));
}

typedef struct {
    const cgdist_array *array;
    cg_box box;
    const void *values; /* as they are stored */
} panel_read;

/* Collective. Reads part of a factor as the kernels want it. In AᵀA on one rank, the last read has the values. */
static void read_panel(const cg_product *p, const cg_factor *f, cg_box part, void *to, void *stored, panel_read *last) {
    const int64_t rows = part.count[0], columns = part.count[1];
    const cg_box box = cg_stored_box(f, part.start[0], rows, part.start[1], columns);
    const bool as_stored = !f->transposed && p->read_type == p->type && cg_product_pitch(p, columns) == columns;
    cg_job_phase(p->job, CG_READ);
    if (p->job->team->size > 1 || last->array != f->array || !cg_box_same_shape(&last->box, &box) ||
        last->box.start[0] != box.start[0] || last->box.start[1] != box.start[1]) {
        cg_array_read(f->array, &box, p->read_type, as_stored ? to : stored);
        *last = (panel_read){f->array, box, as_stored ? to : stored};
    }
    if (last->values != to && cg_ok(p->job->error))
        rearrange(p, last->values, f->transposed, rows, columns, to, cg_product_pitch(p, columns));
    cg_job_phase(p->job, CG_OTHER);
}

static cg_matmul_args args_of(const cg_product *p, const streamed_block *block, const void *a, const void *b,
                              int64_t depth) {
    const int64_t *count = block->box.count, pitch = cg_product_pitch(p, count[1]);
    return (cg_matmul_args){
        p->type, count[0], count[1],     depth,           cg_product_pitch(p, depth),    pitch, pitch,
        a,       b,        block->in->c, .blas = p->blas, .overflow = p->overflow.device};
}

static void keep_panel(const cg_product *p, const buffers *in, const cg_matmul_args *panel, int64_t first) {
    const int64_t size = p->size;
    cg_run_copy(p->job->device, CG_MAIN,
                &(cg_copy_args){(char *)in->a_kept + first * size, panel->a, panel->k * size, panel->m,
                                cg_product_pitch(p, p->k) * size, panel->lda * size});
    cg_copy(p->job->device, CG_MAIN, (char *)in->b_kept + first * panel->ldb * size, panel->b,
            panel->k * panel->ldb * size);
}

static void stream_panels(cg_product *p, const void *user, cg_stretch stretch) {
    cg_job *job = p->job;
    const streamed_block *block = user;
    const buffers *in = block->in;
    const int64_t row = block->box.start[0], rows = block->box.count[0];
    const int64_t column = block->box.start[1], columns = block->box.count[1];
    const int64_t panels = cg_ceil_div(p->k, p->depth);
    for (int64_t i = 0; i < panels + 2 && cg_job_step(job, cg_part_of_stretch(stretch, i, panels + 2).done); i++) {
        const int slot = (int)(i % 2), root = (int)(i % job->team->size);
        const int64_t first = i * p->depth, depth = cg_min(p->depth, p->k - first);
        if (i >= 2 && rows > 0)
            cg_stream_await(job, slot);
        if (i >= panels)
            continue;
        panel_read last = {NULL};
        read_panel(p, &p->b, cg_box_2d(first, job->team->rank == root ? depth : 0, column, columns),
                   in->b_panel[slot].host, in->stored, &last);
        cg_broadcast_to_devices(job, CG_SIDE, in->b_panel[slot], root, depth * cg_product_pitch(p, columns) * p->size,
                                rows > 0);
        read_panel(p, &p->a, cg_box_2d(row, rows, first, depth), in->a_panel[slot].host, in->stored, &last);
        if (rows == 0)
            continue;
        cg_copy(job->device, CG_SIDE, in->a_panel[slot].device, in->a_panel[slot].host,
                rows * cg_product_pitch(p, depth) * p->size);
        cg_record(job->device, CG_SIDE, CG_EVENT_AFTER_MARKS);
        cg_wait(job->device, CG_MAIN, CG_EVENT_AFTER_MARKS);
        cg_stream_mark(job, CG_MAIN, slot, true);
        cg_matmul_args panel = args_of(p, block, in->a_panel[slot].device, in->b_panel[slot].device, depth);
        panel.accumulate = i > 0;
        if (p->path == CG_STREAMED)
            cg_product_take(p, &panel);
        else if (cg_ok(job->error))
            keep_panel(p, in, &panel, first);
        cg_stream_mark(job, CG_MAIN, slot, false);
        cg_stream_mark_done(job, CG_MAIN, slot);
    }
}

static void multiply_block(cg_product *p, const streamed_block *block, cg_stretch stretch) {
    if (p->path == CG_STREAMED) {
        cg_product_passes(p, stream_panels, block, block->box.count[0] == 0, stretch);
        return;
    }
    const cg_matmul_args whole = args_of(p, block, block->in->a_kept, block->in->b_kept, p->k);
    stream_panels(p, block, cg_part_of_stretch(stretch, 0, 2));
    cg_multiply_held(p, &whole, p->rows, cg_part_of_stretch(stretch, 1, 2));
}

static void write_block(cg_product *p, const buffers *in, const cg_box *block) {
    cg_job *job = p->job;
    cg_box frame = *block;
    frame.count[1] = cg_product_pitch(p, block->count[1]);
    cg_job_phase(job, CG_WRITE);
    cg_copy(job->device, CG_MAIN, p->overflow.host, p->overflow.device, sizeof(uint64_t));
    cg_result_wait(p->result);
    for (int64_t strip = 0; strip < p->rows / p->out_rows && cg_job_step(job, -1); strip++) {
        cg_box tile = cg_box_2d(block->start[0] + strip * p->out_rows, p->out_rows, block->start[1], block->count[1]);
        tile = cg_box_intersect(&tile, block);
        cg_copy_box(job->device, &tile, in->out[strip % 2], &tile, in->c, &frame, p->size);
        cg_sync_stream(job->device, CG_MAIN);
        cg_refuse_overflow(p);
        cg_result_put(p->result, &tile, in->out[strip % 2]);
    }
    cg_job_phase(job, CG_OTHER);
}

static buffers take_buffers(const cg_product *p) {
    cg_job *job = p->job;
    buffers in = {0};
    for (int i = 0; i < 2; i++) {
        if (i == 0 || p->depth < p->k) {
            in.a_panel[i] = cg_job_mirror(job, p->rows * cg_product_pitch(p, p->depth) * p->size);
            in.b_panel[i] = cg_job_mirror(job, p->depth * cg_product_pitch(p, p->columns) * p->size);
        }
        in.out[i] = cg_job_pinned(job, p->out_rows * p->columns * p->size);
    }
    in.stored = cg_job_host(job, cg_panel_size(p) * p->size);
    in.c = cg_job_device(job, p->rows * cg_product_pitch(p, p->columns) * p->size);
    if (p->path == CG_KEPT) {
        in.a_kept = cg_job_device(job, p->rows * cg_product_pitch(p, p->k) * p->size);
        in.b_kept = cg_job_device(job, p->k * cg_product_pitch(p, p->columns) * p->size);
    }
    return in;
}

void cg_multiply_streamed(cg_product *p) {
    cg_job *job = p->job;
    const buffers in = take_buffers(p);
    cg_product_prepare(p);
    const int64_t first = cg_first_row(&p->plan.partition, job->team->rank),
                  own = cg_row_count(&p->plan.partition, job->team->rank);
    const int64_t across = cg_ceil_div(p->n, p->columns),
                  blocks = across * cg_ceil_div(cg_row_count(&p->plan.partition, 0), p->rows);
    for (int64_t b = 0; b < blocks && cg_agree(job->team); b++) {
        const int64_t row = b / across * p->rows, column = b % across * p->columns;
        const cg_box block =
            cg_box_2d(first + row, cg_clamp(own - row, 0, p->rows), column, cg_min(p->columns, p->n - column));
        multiply_block(p, &(streamed_block){&in, block}, cg_part_of_stretch((cg_stretch){0, 1}, b, blocks));
        write_block(p, &in, &block);
    }
    cg_result_wait(p->result);
    cg_job_release(job);
}
