#include "ops/matmul/check.h"
#include "check/sliced.h"
#include "stream/verify.h"

#include <float.h>

enum { FAIR_CHUNK_DEPTH = 256 };
enum { FEW_ROWS = 256, LONG_SUM = 65536 }; /* the sample of such a product is its last column */

typedef struct {
    const cg_product *of;
    int64_t size; /* the most elements in a window or a panel */
    void *a, *b, *slicing;
    double *bound;
} checker;

/* Integers are exact, however they were multiplied. */
static bool has_sliced_bits(const cg_product *p) {
    return p->sliced && cg_is_float(p->type);
}

static int passes_of(const cg_product *p) {
    return has_sliced_bits(p) ? CG_SERIAL_SLICED_PASSES : 1;
}

/* Steps of one chunk let the reader's kept chunk serve both factors of AᵀA, if the narrower comes first. */
static void take_panels(const checker *c, const cg_box *window, void *expected, int pass) {
    const cg_product *p = c->of;
    const int64_t rows = window->count[0], columns = window->count[1],
                  most = cg_max(1, c->size / cg_max(rows, columns));
    const int64_t chunk = cg_chunk_depth(p), step = chunk >= FAIR_CHUNK_DEPTH && chunk < most ? chunk : most;
    cg_serial_product serial = {p->type,         rows,     columns, 0, c->a, c->b, p->a.transposed,
                                p->b.transposed, expected, c->bound};
    for (int64_t first = 0; first < p->k; first += step) {
        serial.depth = cg_min(step, p->k - first);
        const cg_box a = cg_stored_box(&p->a, window->start[0], rows, first, serial.depth);
        const cg_box b = cg_stored_box(&p->b, first, serial.depth, window->start[1], columns);
        cg_array_read_on_root(p->b.array, &b, p->type, c->b);
        cg_array_read_on_root(p->a.array, &a, p->type, c->a);
        if (!expected || !cg_ok(p->job->error))
            continue;
        if (has_sliced_bits(p))
            cg_serial_multiply_sliced(&serial, &(cg_serial_slicing){p->k, first, pass, c->slicing});
        else if (!cg_serial_multiply(&serial, first == 0))
            cg_check_failed(p->job, "an integer overflowed unnoticed");
    }
}

static void expect(void *user, const cg_box *window, void *expected) {
    const checker *c = user;
    const cg_product *p = c->of;
    for (int pass = 0; pass < passes_of(p); pass++)
        take_panels(c, window, expected, pass);
    /* In any order, a sum of k products is within about k u sum |a| |b| of the true one, where u is half of epsilon; so
     * two are within k epsilon of each other. Two more cover the higher orders, and underflow may lose a little too. */
    const bool single = p->type == CGDIST_F32;
    for (int64_t i = 0; c->bound && i < cg_box_size(window); i++)
        c->bound[i] =
            (double)(p->k + 2) * (c->bound[i] * (single ? FLT_EPSILON : DBL_EPSILON) + (single ? FLT_MIN : DBL_MIN));
}

void cg_product_choose_check(const cg_product *p) {
    cg_choose_check(p->job, 2 * (double)p->m * (double)p->n * (double)p->k * passes_of(p));
}

void cg_product_check(const cg_product *p, const cg_partition *dealt) {
    cg_job *job = p->job;
    /* The sliced path's memory has one element more than a window. */
    const int64_t most = cg_window_size(job, has_sliced_bits(p) ? 40 + 2 * CG_SERIAL_SLICED_BYTES : 40);
    checker c = {p, cg_min(most, cg_max(p->m * p->n, cg_max(p->m, p->n) * cg_min(p->k, CG_MIB / 64)))};
    c.a = cg_verify_buffer(job, c.size * p->size);
    c.b = cg_verify_buffer(job, c.size * p->size);
    c.slicing = has_sliced_bits(p) ? cg_verify_buffer(job, (c.size + 1) * CG_SERIAL_SLICED_BYTES) : NULL;
    c.bound = p->blas ? cg_verify_buffer(job, c.size * (int64_t)sizeof(double)) : NULL;
    const cg_box last_column = cg_box_2d(0, p->m, p->n - 1, 1);
    cg_verify(job, &(cg_verification){.actual = cg_result_finish(p->result),
                                      .partition = dealt,
                                      .window_size = c.size,
                                      .sample_size = cg_clamp(256 * CG_KIB / p->k, 1, 1024),
                                      .expect = expect,
                                      .user = &c,
                                      .tolerance = c.bound,
                                      .only_sample = p->m <= FEW_ROWS && p->k >= LONG_SUM ? &last_column : NULL});
}
