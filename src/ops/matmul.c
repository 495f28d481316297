/* The matrix product. Each rank has rows of C, and takes a block of them at a time. For a block, A and B pass through
 * the device in panels along k; a panel of B is read by one rank, in turn, and broadcast while the one before is being
 * multiplied. Panels carry the sums on in C, so their size does not change the order of the operations. */
#include "check/serial.h"
#include "runtime/copy_box.h"
#include "runtime/exchange.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

#include <float.h>

#define PANEL_BYTES (64 * CG_MIB)
#define BLOCK_BYTES CG_GIB
enum { LONGEST = 1 << 24 }; /* keeps BLAS's ints safe */
enum { ENOUGH_DEPTH = 4096, FAIR_CHUNK_DEPTH = 256 };
enum { FEW_ROWS = 256, LONG_SUM = 65536 }; /* the sample of such a product is its last column */

typedef struct {
    const cgdist_array *array;
    bool transposed;
} factor;

typedef struct {
    cg_job *job;
    cg_result *result;
    factor a, b;
    cgdist_dtype read_type, type;
    bool blas;
    int64_t m, n, k, size;
    int64_t rows, columns, depth; /* of a block and its panels */
    int64_t out_rows;             /* of the strips in which a block leaves the device */
    cg_plan plan;
    cg_mirror a_panel[2], b_panel[2], overflow;
    void *c, *out[2], *stored;
    void *check_a, *check_b;
    double *bound;
    int64_t check_size;
} product;

static int64_t pitch_of(const product *p, int64_t length) {
    return cg_round_up(length, CG_ROW_ALIGN / p->size);
}

static void rearrange(const product *p, const void *stored, bool transposed, int64_t rows, int64_t columns, void *to,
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

static cg_box stored_box(const factor *f, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    return f->transposed ? cg_box_2d(column, columns, row, rows) : cg_box_2d(row, rows, column, columns);
}

typedef struct {
    const cgdist_array *array;
    cg_box box;
    const void *values; /* as they are stored */
} panel_read;

/* Collective. Reads part of a factor as the kernels want it. In AᵀA on one rank, the last read has the values. */
static void read_panel(const product *p, const factor *f, cg_box part, void *to, panel_read *last) {
    const int64_t rows = part.count[0], columns = part.count[1];
    const cg_box box = stored_box(f, part.start[0], rows, part.start[1], columns);
    const bool as_stored = !f->transposed && p->read_type == p->type && pitch_of(p, columns) == columns;
    cg_job_phase(p->job, CG_READ);
    if (p->job->team->size > 1 || last->array != f->array || !cg_box_same_shape(&last->box, &box) ||
        last->box.start[0] != box.start[0] || last->box.start[1] != box.start[1]) {
        cg_array_read(f->array, &box, p->read_type, as_stored ? to : p->stored);
        *last = (panel_read){f->array, box, as_stored ? to : p->stored};
    }
    if (last->values != to && cg_ok(p->job->error))
        rearrange(p, last->values, f->transposed, rows, columns, to, pitch_of(p, columns));
    cg_job_phase(p->job, CG_OTHER);
}

/* All ranks have the same columns; `rows` may be 0. */
static void multiply_block(product *p, int64_t row, int64_t rows, int64_t column, int64_t columns, double done,
                           double share) {
    cg_job *job = p->job;
    const int64_t panels = cg_ceil_div(p->k, p->depth);
    for (int64_t i = 0; i < panels + 2 && cg_job_step(job, done + share * (double)i / (double)(panels + 2)); i++) {
        const int slot = (int)(i % 2), root = (int)(i % job->team->size);
        const int64_t first = i * p->depth, depth = cg_min(p->depth, p->k - first);
        if (i >= 2 && rows > 0)
            cg_stream_await(job, slot);
        if (i >= panels)
            continue;
        panel_read last = {NULL};
        read_panel(p, &p->b, cg_box_2d(first, job->team->rank == root ? depth : 0, column, columns),
                   p->b_panel[slot].host, &last);
        cg_broadcast_to_devices(job, CG_SIDE, p->b_panel[slot], root, depth * pitch_of(p, columns) * p->size, rows > 0);
        read_panel(p, &p->a, cg_box_2d(row, rows, first, depth), p->a_panel[slot].host, &last);
        if (rows == 0)
            continue;
        cg_copy(job->device, CG_SIDE, p->a_panel[slot].device, p->a_panel[slot].host,
                rows * pitch_of(p, depth) * p->size);
        cg_record(job->device, CG_SIDE, CG_EVENT_AFTER_MARKS);
        cg_wait(job->device, CG_MAIN, CG_EVENT_AFTER_MARKS);
        cg_stream_mark(job, CG_MAIN, slot, true);
        cg_run_matmul(job->device, CG_MAIN,
                      &(cg_matmul_args){p->type, rows, columns, depth, pitch_of(p, depth), pitch_of(p, columns),
                                        pitch_of(p, columns), p->a_panel[slot].device, p->b_panel[slot].device, p->c,
                                        i > 0, p->blas, p->overflow.device});
        cg_stream_mark(job, CG_MAIN, slot, false);
        cg_stream_mark_done(job, CG_MAIN, slot);
    }
}

static void refuse_overflow(const product *p) {
    if (cg_ok(p->job->error) && *(const uint64_t *)p->overflow.host)
        cg_fail(p->job->error, "the product of %s and %s overflows i64; use --dtype f64", p->a.array->name,
                p->b.array->name);
}

static void write_block(product *p, const cg_box *block) {
    cg_job *job = p->job;
    cg_box frame = *block;
    frame.count[1] = pitch_of(p, block->count[1]);
    cg_job_phase(job, CG_WRITE);
    cg_copy(job->device, CG_MAIN, p->overflow.host, p->overflow.device, sizeof(uint64_t));
    cg_result_wait(p->result);
    for (int64_t strip = 0; strip < p->rows / p->out_rows && cg_job_step(job, -1); strip++) {
        cg_box tile = cg_box_2d(block->start[0] + strip * p->out_rows, p->out_rows, block->start[1], block->count[1]);
        tile = cg_box_intersect(&tile, block);
        cg_copy_box(job->device, &tile, p->out[strip % 2], &tile, p->c, &frame, p->size);
        cg_sync_stream(job->device, CG_MAIN);
        refuse_overflow(p);
        cg_result_put(p->result, &tile, p->out[strip % 2]);
    }
    cg_job_phase(job, CG_OTHER);
}

static int64_t panel_size(const product *p) {
    return cg_max(p->rows * pitch_of(p, p->depth), p->depth * pitch_of(p, p->columns));
}

static int64_t bytes_needed(const product *p) {
    const int64_t columns = pitch_of(p, p->columns), panels = p->rows * pitch_of(p, p->depth) + p->depth * columns;
    return (2 * panels * cg_mirror_copies(p->job) + panel_size(p) + p->rows * columns) * p->size +
           p->out_rows * p->columns * (2 * p->size + cg_result_bytes(p->result));
}

/* How far the factors' chunks reach along k, or 0. */
static int64_t chunk_depth(const product *p) {
    const int64_t *a = cg_array_chunk(p->a.array), *b = cg_array_chunk(p->b.array);
    return cg_min(cg_max(a ? a[!p->a.transposed] : 0, b ? b[p->b.transposed] : 0), p->k);
}

/* A CPU gains nothing from deep panels, so there they grow only to follow the chunks. */
static int64_t best_depth(const product *p, int64_t widest) {
    const int64_t chunk = chunk_depth(p);
    const int64_t deepest = cg_max(PANEL_BYTES / p->size / widest / 32 * 32, 256);
    const int64_t enough = cg_max(cg_tile_bytes(p->job) / p->size / widest / 32 * 32, ENOUGH_DEPTH);
    const int64_t depth = p->job->context->gpu ? deepest : cg_min(deepest, enough);
    return chunk == 0 || chunk > deepest || depth >= p->k ? depth : cg_max(depth / chunk, 1) * chunk;
}

/* Starts from the largest sizes that pay, and halves the one that costs most until all fits. */
static bool plan(product *p) {
    cg_job *job = p->job;
    p->rows = cg_min(cg_ceil_div(p->m, job->team->size), LONGEST);
    p->columns = cg_min(p->n, LONGEST);
    for (int64_t most_depth = cg_min(p->k, LONGEST);;) {
        const int64_t widest = cg_max(p->rows, p->columns);
        p->depth = cg_min(most_depth, best_depth(p, widest));
        p->out_rows = cg_clamp(cg_tile_bytes(job) / p->size / p->columns, 1, p->rows);
        const bool sensible =
            p->rows * p->columns * p->size <= 2 * BLOCK_BYTES && panel_size(p) * p->size <= 2 * PANEL_BYTES;
        if ((sensible && bytes_needed(p) <= cg_job_memory(job)) || (widest == 1 && p->depth == 1))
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
    p->rows = bytes_needed(p) * 2 <= cg_job_memory(job) ? cg_round_up(p->rows, p->out_rows)
                                                        : cg_max(1, p->rows / p->out_rows) * p->out_rows;
    return cg_plan_fits(job, bytes_needed(p),
                        cg_ceil_div(cg_row_count(&p->plan.partition, 0), p->rows) * cg_ceil_div(p->n, p->columns) *
                            cg_ceil_div(p->k, p->depth));
}

static void multiply(product *p) {
    cg_job *job = p->job;
    for (int i = 0; i < 2; i++) {
        if (i == 0 || p->depth < p->k) {
            p->a_panel[i] = cg_job_mirror(job, p->rows * pitch_of(p, p->depth) * p->size);
            p->b_panel[i] = cg_job_mirror(job, p->depth * pitch_of(p, p->columns) * p->size);
        }
        p->out[i] = cg_job_pinned(job, p->out_rows * p->columns * p->size);
    }
    p->stored = cg_job_host(job, panel_size(p) * p->size);
    p->c = cg_job_device(job, p->rows * pitch_of(p, p->columns) * p->size);
    p->overflow = cg_job_mirror(job, sizeof(uint64_t));
    cg_zero(job->device, CG_MAIN, p->overflow.device, sizeof(uint64_t));
    const int64_t first = cg_first_row(&p->plan.partition, job->team->rank),
                  own = cg_row_count(&p->plan.partition, job->team->rank);
    const int64_t across = cg_ceil_div(p->n, p->columns),
                  blocks = across * cg_ceil_div(cg_row_count(&p->plan.partition, 0), p->rows);
    for (int64_t b = 0; b < blocks && cg_agree(job->team); b++) {
        const int64_t row = b / across * p->rows, column = b % across * p->columns;
        const cg_box block =
            cg_box_2d(first + row, cg_clamp(own - row, 0, p->rows), column, cg_min(p->columns, p->n - column));
        multiply_block(p, block.start[0], block.count[0], column, block.count[1], (double)b / (double)blocks,
                       1 / (double)blocks);
        write_block(p, &block);
    }
    cg_result_wait(p->result);
    cg_job_release(job);
}

/* Collective. Whether the factors and the result all lie on the device, with room there to rearrange them. */
static bool is_resident(const product *p) {
    cg_job *job = p->job;
    const cg_partition *rows = &p->plan.partition;
    const cg_box a =
        stored_box(&p->a, cg_first_row(rows, job->team->rank), cg_row_count(rows, job->team->rank), 0, p->k);
    const int64_t most = cg_row_count(rows, 0), pitch = pitch_of(p, p->n);
    const int64_t bytes = (most * (pitch_of(p, p->k) + 2 * pitch) + p->k * pitch) * p->size;
    return cg_max(cg_max(p->m, p->n), p->k) <= LONGEST && cg_result_is_resident(p->result) &&
           cg_array_is_resident(p->a.array, &a, p->type) &&
           cg_array_is_resident(p->b.array, &p->b.array->whole, p->type) &&
           bytes <= job->context->device_limit -
                        cg_combined(job->team, CG_MOST, job->context->pool->in_use[CG_DEVICE_MEMORY]);
}

static bool suits_kernels(const product *p, const cg_strided *values, int64_t columns) {
    return values->element == cg_element_of(p->type) && (values->stride[1] == 1 || columns == 1) &&
           values->stride[0] >= columns && values->stride[0] <= LONGEST &&
           values->stride[0] == pitch_of(p, values->stride[0]) && (uintptr_t)values->data % CG_ROW_ALIGN == 0;
}

static cg_strided new_matrix(const product *p, int64_t rows, int64_t columns) {
    const int64_t pitch = pitch_of(p, columns);
    return (cg_strided){cg_job_device(p->job, rows * pitch * p->size), cg_element_of(p->type), {pitch, 1}};
}

/* Rows of a factor as the kernels want them: where they lie, or else in a copy. */
static cg_strided resident_rows(const product *p, const factor *f, int64_t row, int64_t rows, int64_t columns) {
    const cg_box box = stored_box(f, row, rows, 0, columns), shape = cg_box_2d(0, rows, 0, columns);
    cg_strided from = {NULL};
    cg_array_locate(f->array, &box, &from);
    from = (cg_strided){from.data, from.element, {from.stride[f->transposed], from.stride[!f->transposed]}};
    if (suits_kernels(p, &from, columns))
        return from;
    const cg_strided to = new_matrix(p, rows, columns);
    cg_copy_strided(p->job->device, CG_MAIN, &shape, &to, p->type, &from);
    return to;
}

/* Takes k in panels of a fraction of a second, so that progress shows and a request to stop is heard. */
static void multiply_resident(product *p) {
    cg_job *job = p->job;
    const cg_box own = cg_box_2d(cg_first_row(&p->plan.partition, job->team->rank),
                                 cg_row_count(&p->plan.partition, job->team->rank), 0, p->n);
    const int64_t rows = own.count[0], terms = job->context->gpu ? INT64_C(1) << 43 : INT64_C(1) << 32;
    const int64_t depth = cg_round_up(terms / p->n / cg_row_count(&p->plan.partition, 0) + 1, 256);
    cg_strided a = {NULL}, b = {NULL}, result = {NULL}, c = {NULL};
    p->overflow = cg_job_mirror(job, sizeof(uint64_t));
    cg_zero(job->device, CG_MAIN, p->overflow.device, sizeof(uint64_t));
    cg_job_phase(job, CG_COMPUTE);
    if (rows > 0 && cg_array_locate(p->result->array, &own, &result)) {
        a = resident_rows(p, &p->a, own.start[0], rows, p->k);
        b = resident_rows(p, &p->b, 0, p->k, p->n);
        c = suits_kernels(p, &result, p->n) ? result : new_matrix(p, rows, p->n);
    }
    for (int64_t first = 0; first < p->k && cg_job_step(job, (double)first / (double)p->k); first += depth) {
        if (rows > 0)
            cg_run_matmul(job->device, CG_MAIN,
                          &(cg_matmul_args){p->type, rows, p->n, cg_min(depth, p->k - first), a.stride[0], b.stride[0],
                                            c.stride[0], (char *)a.data + first * p->size,
                                            (char *)b.data + first * b.stride[0] * p->size, c.data, first > 0, p->blas,
                                            p->overflow.device});
        cg_sync_stream(job->device, CG_MAIN);
    }
    if (c.data != result.data)
        cg_copy_strided(job->device, CG_MAIN, &own, &result, p->type, &c);
    cg_copy(job->device, CG_MAIN, p->overflow.host, p->overflow.device, sizeof(uint64_t));
    cg_sync_stream(job->device, CG_MAIN);
    refuse_overflow(p);
    cg_job_phase(job, CG_OTHER);
    cg_job_release(job);
}

/* Steps of one chunk let the reader's kept chunk serve both factors of AᵀA, if the narrower comes first. */
static void expect(void *user, const cg_box *window, void *expected) {
    const product *p = user;
    const int64_t rows = window->count[0], columns = window->count[1],
                  most = cg_max(1, p->check_size / cg_max(rows, columns));
    const int64_t chunk = chunk_depth(p), step = chunk >= FAIR_CHUNK_DEPTH && chunk < most ? chunk : most;
    cg_serial_product serial = {p->type,         rows,     columns, 0, p->check_a, p->check_b, p->a.transposed,
                                p->b.transposed, expected, p->bound};
    for (int64_t first = 0; first < p->k; first += step) {
        serial.depth = cg_min(step, p->k - first);
        const cg_box a = stored_box(&p->a, window->start[0], rows, first, serial.depth);
        const cg_box b = stored_box(&p->b, first, serial.depth, window->start[1], columns);
        cg_array_read_on_root(p->b.array, &b, p->type, p->check_b);
        cg_array_read_on_root(p->a.array, &a, p->type, p->check_a);
        if (expected && cg_ok(p->job->error) && !cg_serial_multiply(&serial, first == 0))
            cg_check_failed(p->job, "an integer overflowed unnoticed");
    }
    /* In any order, a sum of k products is within about k u sum |a| |b| of the true one, where u is half of epsilon; so
     * two are within k epsilon of each other. Two more cover the higher orders, and underflow may lose a little too. */
    const bool single = p->type == CGDIST_F32;
    for (int64_t i = 0; p->bound && i < rows * columns; i++)
        p->bound[i] =
            (double)(p->k + 2) * (p->bound[i] * (single ? FLT_EPSILON : DBL_EPSILON) + (single ? FLT_MIN : DBL_MIN));
}

static bool describe(product *p) {
    cg_job *job = p->job;
    const cgdist_array *a = p->a.array, *b = p->b.array;
    for (int i = 0; i < 2; i++)
        if (cg_axes_of(job->inputs[i]) != 2)
            return cg_fail(job->error, "matmul needs two matrices, but %s has the shape %s", job->inputs[i]->name,
                           cg_shape_of(job->inputs[i]).text);
    if ((a->column_major || b->column_major) && job->options.order == CGDIST_ORDER_UNSET)
        return cg_fail(job->error,
                       "%s is column-major (MATLAB or Julia), which reverses a product; give --order column for "
                       "the product its authors mean, or --order row to multiply as stored",
                       (a->column_major ? a : b)->name);
    if (job->options.order == CGDIST_ORDER_COLUMN) {
        const factor first = p->a;
        p->a = p->b;
        p->b = first;
    }
    const int64_t *left = p->a.array->whole.count, *right = p->b.array->whole.count;
    p->m = left[p->a.transposed];
    p->k = left[!p->a.transposed];
    p->n = right[!p->b.transposed];
    if (right[p->b.transposed] != p->k)
        return cg_fail(job->error,
                       "the shapes do not match for matmul: %s gives %lld columns (stored %s), but %s gives %lld "
                       "rows (stored %s); see --trans-a and --trans-b",
                       p->a.array->name, (long long)p->k, cg_shape_of(p->a.array).text, p->b.array->name,
                       (long long)right[p->b.transposed], cg_shape_of(p->b.array).text);
    const cg_box whole = cg_box_2d(0, p->m, 0, p->n);
    if (!cg_shape_valid(2, whole.count))
        return cg_fail(job->error, "the product would have more than 2^48 elements");
    p->read_type = cg_job_type(job, cg_common_type(a->type, b->type));
    p->type = cg_is_float(p->read_type) ? p->read_type : CGDIST_I64;
    p->size = cg_size_of(p->type);
    if (p->blas && !cg_is_float(p->type))
        cg_say(job->context, CGDIST_NOTE, "BLAS has no integer product, so the exact tiled kernel runs");
    p->blas &= cg_is_float(p->type);
    cg_result_describe(p->result, &whole, false, p->type);
    cg_axis_use rows[2] = {{CG_AXIS_GONE}, {CG_AXIS_GONE}}, columns[2] = {{CG_AXIS_GONE}, {CG_AXIS_GONE}};
    rows[p->a.transposed].to = 0;
    columns[!p->b.transposed].to = 1;
    cg_metadata_take(p->result->metadata, cg_array_metadata(p->a.array), rows);
    cg_metadata_take(p->result->metadata, cg_array_metadata(p->b.array), columns);
    return cg_job_settle_order(job);
}

static void run(product *p) {
    cg_job *job = p->job;
    cg_choose_check(job, 2 * (double)p->m * (double)p->n * (double)p->k);
    if (!plan(p))
        return;
    /* A single row is split by its columns, which here are all rank 0's. */
    cg_plan dealt = p->plan;
    if (p->m == 1)
        dealt.partition = (cg_partition){p->n, p->n, job->team->size};
    const bool resident = is_resident(p);
    if (!cg_result_open(p->result, &dealt.partition))
        return;
    (resident ? multiply_resident : multiply)(p);
    p->check_size =
        cg_min(cg_window_size(job, 40), cg_max(p->m * p->n, cg_max(p->m, p->n) * cg_min(p->k, CG_MIB / 64)));
    p->check_a = cg_verify_buffer(job, p->check_size * p->size);
    p->check_b = cg_verify_buffer(job, p->check_size * p->size);
    p->bound = p->blas ? cg_verify_buffer(job, p->check_size * (int64_t)sizeof(double)) : NULL;
    const cg_box last_column = cg_box_2d(0, p->m, p->n - 1, 1);
    cg_verify(job, &(cg_verification){.actual = cg_result_finish(p->result),
                                      .partition = &dealt.partition,
                                      .window_size = p->check_size,
                                      .sample_size = cg_clamp(256 * CG_KIB / p->k, 1, 1024),
                                      .expect = expect,
                                      .user = p,
                                      .tolerance = p->bound,
                                      .only_sample = p->m <= FEW_ROWS && p->k >= LONG_SUM ? &last_column : NULL});
}

cgdist_status cgdist_matmul(const cgdist_array *a, const cgdist_array *b, unsigned flags, const cgdist_options *options,
                            cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    product p = {&job, &result, {a, flags & CGDIST_TRANS_A}, {b, flags & CGDIST_TRANS_B}, .blas = flags & CGDIST_BLAS};
    if (cg_job_begin_on(&job, "matmul", a, options) && (b || cg_fail(job.error, "matmul needs two matrices")) &&
        cg_job_add_input(&job, b, false) && describe(&p) && cg_result_allowed(&result))
        run(&p);
    return cg_result_end(&result);
}
