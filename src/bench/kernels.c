#include "bench/kernels.h"
#include "check/serial.h"
#include "kernels/shared/axis.h"
#include "stream/verify.h"

typedef struct {
    cgdist_dtype type;
    int variant;
} which;

static cgdist_status for_each(cg_bench *b, void (*body)(cg_bench *, void *), int variants) {
    cgdist_status status = CGDIST_OK;
    for (int i = 0; status == CGDIST_OK && i < 2 * variants; i++)
        status = cg_bench_alone(b, body, &(which){i % 2 ? CGDIST_F32 : CGDIST_F64, i / 2});
    return status;
}

static void *download(const cg_bench *b, const void *on_device, int64_t offset, int64_t bytes) {
    void *copy = cg_job_host(b->job, bytes);
    if (copy)
        cg_copy(b->job->device, CG_MAIN, copy, (const char *)on_device + offset, bytes);
    cg_sync_stream(b->job->device, CG_MAIN);
    return cg_ok(b->job->error) ? copy : NULL;
}

static cg_text work_of(cgdist_dtype type, int axes, int64_t edge, const char *note) {
    cg_text text;
    cg_format(text.text, sizeof text.text, "%s %s%s", cg_shape_text(axes, (const int64_t[]){edge, edge, edge}).text,
              cgdist_dtype_name(type), note);
    return text;
}

static void reduce(cg_bench *b, void *user) {
    const which *w = user;
    const int64_t edge = cg_bench_edge(b, 16384, 4096), count = edge * edge, bytes = count * cg_size_of(w->type);
    void *host = NULL;
    const cg_reduce_args args = {w->type, count, cg_bench_random(b, w->type, count, 1, &host), false,
                                 cg_job_device(b->job, sizeof(cg_stats))};
    if (!cg_ok(b->job->error))
        return;
    const int exponents = w->type == CGDIST_F32 ? 200 : 2000;
#pragma omp parallel for num_threads(b->job->device->threads)
    for (int64_t i = 0; i < count * w->variant; i++)
        cg_set_real(host, w->type, i,
                    ldexp(cg_get_real(host, w->type, i) - 0.5,
                          (int)(cg_mix((uint64_t)i) % (uint64_t)exponents) - exponents / 2));
    cg_copy(b->job->device, CG_MAIN, (void *)args.data, host, bytes);
    cg_zero(b->job->device, CG_MAIN, args.stats, sizeof(cg_stats));
    cg_run_reduce(b->job->device, CG_MAIN, &args);
    const cg_stats *actual = download(b, args.stats, 0, sizeof(cg_stats));
    cg_stats expected = {0};
    cg_stats_add(&expected, host, w->type, count, 1, false);
    if (actual && !cg_stats_equal(actual, &expected))
        cg_check_failed(b->job, "the exact sum is wrong");
    const double seconds = CG_BENCH_TIME(b, reduce, &args), rounded = CG_BENCH_TIME(b, plain_sum, &args);
    cg_bench_report(b, (cgdist_bench_row){"reduce",
                                          work_of(w->type, 2, edge, w->variant ? ", wide exponents" : "").text, "GB/s",
                                          1e-9 * (double)bytes / seconds, b->context->gpu ? "CUB sum" : "rounded sum",
                                          "copy", 1e-9 * (double)bytes / rounded, 1e-9 * b->copy_rate});
}

static void axis(cg_bench *b, void *user) {
    const which *w = user;
    const int64_t edge = cg_bench_edge(b, 16384, 4096), size = cg_size_of(w->type),
                  words = cg_record_words(CG_AXIS_SUM);
    void *host = NULL;
    const cg_axis_args args = {CG_AXIS_SUM,
                               w->type,
                               w->variant ? edge : 1,
                               edge,
                               w->variant ? 1 : edge,
                               cg_bench_random(b, w->type, edge * edge, 1, &host),
                               cg_job_device(b->job, edge * words * 8)};
    cg_zero(b->job->device, CG_MAIN, args.records, edge * words * 8);
    cg_run_axis(b->job->device, CG_MAIN, &args);
    const double *records = download(b, args.records, 0, edge * words * 8);
    for (int64_t i = edge - 1; records && i >= 0; i -= cg_max(edge / 16, 1)) {
        cg_stats difference = {0};
        cg_stats_add(&difference, (char *)host + (w->variant ? i * edge : i) * size, w->type, edge, args.inner, false);
        for (int t = 0; t < CG_SUM_TERMS; t++)
            cg_stats_add(&difference, &(double){-records[i * words + CG_RECORD_SUM + t]}, CGDIST_F64, 1, 1, false);
        if (cg_stats_real(&difference, CGDIST_SUM, CGDIST_F64, CGDIST_PROPAGATE) != 0)
            cg_check_failed(b->job, "the sum along an axis is wrong");
    }
    cg_bench_report(b, (cgdist_bench_row){"axis", work_of(w->type, 2, edge, w->variant ? ", axis 1" : ", axis 0").text,
                                          "GB/s", 1e-9 * (double)(edge * edge * size) / CG_BENCH_TIME(b, axis, &args),
                                          .ceiling_name = "copy", .ceiling = 1e-9 * b->copy_rate});
}

static void matmul(cg_bench *b, void *user) {
    const cgdist_dtype type = ((const which *)user)->type;
    const int64_t n = cg_round_up(cg_bench_edge(b, 8192, 2048), 4), size = cg_size_of(type);
    void *left = NULL, *right = NULL, *expected = cg_job_host(b->job, n * size);
    cg_matmul_args args = {type,
                           n,
                           n,
                           n,
                           n,
                           n,
                           n,
                           cg_bench_random(b, type, n * n, 1, &left),
                           cg_bench_random(b, type, n * n, 2, &right),
                           .c = cg_job_device(b->job, n * n * size)};
    const double operations = 2e-9 * (double)(n * n * n), seconds = CG_BENCH_TIME(b, matmul, &args);
    const void *last_row = download(b, args.c, (n - 1) * n * size, n * size);
    if (last_row &&
        (!cg_serial_multiply(
             &(cg_serial_product){type, 1, n, n, (char *)left + (n - 1) * n * size, right, .c = expected}, true) ||
         cg_serial_first_difference(last_row, expected, NULL, type, n) >= 0))
        cg_check_failed(b->job, "the product is wrong");
    args.blas = true;
    cg_bench_report(b, (cgdist_bench_row){"matmul", work_of(type, 3, n, "").text, "GFLOP/s", operations / seconds,
                                          b->context->gpu ? "cuBLAS" : "OpenBLAS",
                                          .baseline = operations / CG_BENCH_TIME(b, matmul, &args)});
}

cgdist_status cg_bench_reduce(cg_bench *b) {
    return for_each(b, reduce, 2);
}
cgdist_status cg_bench_axis(cg_bench *b) {
    return for_each(b, axis, 2);
}
cgdist_status cg_bench_matmul(cg_bench *b) {
    return for_each(b, matmul, 1);
}
