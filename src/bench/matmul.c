#include "bench/matmul.h"
#include "check/sliced.h"
#include "ops/matmul/slicer.h"
#include "stream/verify.h"

enum { CHECKED_COLUMNS = 64, LONG = 4096 };

typedef enum { TILED, SLICED, SKEWED /* and sliced */ } variant;

typedef struct {
    cgdist_dtype type;
    variant variant;
    int64_t on_gpu[3], on_cpu[3]; /* m, k and n */
} trial;

static const trial trials[] = {{CGDIST_F64, TILED, {8192, 8192, 8192}, {2048, 2048, 2048}},
                               {CGDIST_F32, TILED, {8192, 8192, 8192}, {2048, 2048, 2048}},
                               {CGDIST_F64, TILED, {8193, 8191, 8195}, {2049, 2047, 2051}},
                               {CGDIST_F32, TILED, {8193, 8191, 8195}, {2049, 2047, 2051}},
                               {CGDIST_F64, SLICED, {16384, 16384, 16384}, {512, 512, 512}},
                               {CGDIST_F32, SLICED, {8192, 8192, 8192}, {512, 512, 512}},
                               {CGDIST_F32, SKEWED, {8192, 8192, 8192}, {512, 512, 512}},
                               {CGDIST_I64, SLICED, {4096, 4096, 4096}, {512, 512, 512}}};

/* Each is run in both types. */
static const trial thin[] = {
    {.on_gpu = {8192, 8192, 1}, .on_cpu = {4096, 4096, 1}},    {.on_gpu = {1, 8192, 8192}, .on_cpu = {1, 4096, 4096}},
    {.on_gpu = {2097152, 16, 16}, .on_cpu = {524288, 16, 16}}, {.on_gpu = {8192, 8, 8192}, .on_cpu = {4096, 8, 4096}},
    {.on_gpu = {16, 1048576, 16}, .on_cpu = {16, 524288, 16}}, {.on_gpu = {512, 512, 512}, .on_cpu = {64, 64, 64}}};

/* Of both signs, so that sums cancel. Skewed ones are spread over some 30 powers of two, most of them near the middle;
 * integers have 16 bits. */
static double value_of(const trial *t, uint64_t seed, int64_t i) {
    const uint64_t bits = cg_random_bits(seed, (uint64_t)i);
    if (t->type == CGDIST_I64)
        return (int16_t)bits;
    const double x = (double)(int64_t)bits * 0x1p-63;
    return t->variant == SKEWED ? ldexp(x, __builtin_popcount((uint32_t)cg_mix(bits)) - 16) : x;
}

static void set_value(void *values, cgdist_dtype type, int64_t i, double value) {
    if (type == CGDIST_I64)
        cg_set_integer(values, type, i, (int64_t)value);
    else
        cg_set_real(values, type, i, value);
}

static void *make_factor(const cg_bench *b, const trial *t, uint64_t seed, int64_t count) {
    const int64_t size = cg_size_of(t->type), piece = cg_min(count, 8 * CG_MIB);
    char *on_device = cg_job_device(b->job, count * size);
    void *values = cg_job_pinned(b->job, piece * size);
    for (int64_t first = 0; first < count && cg_ok(b->job->error); first += piece) {
        const int64_t length = cg_min(piece, count - first);
#pragma omp parallel for num_threads(b->job->device->threads)
        for (int64_t i = 0; i < length; i++)
            set_value(values, t->type, i, value_of(t, seed, first + i));
        cg_copy(b->job->device, CG_MAIN, on_device + first * size, values, length * size);
        cg_sync_stream(b->job->device, CG_MAIN);
    }
    return on_device;
}

/* The end of the last row, against the serial path. */
static void check(const cg_bench *b, const trial *t, const cg_matmul_args *p) {
    const int64_t size = cg_size_of(p->type), columns = cg_min(p->n, CHECKED_COLUMNS), first = p->n - columns;
    void *row = cg_job_host(b->job, p->k * size), *right = cg_job_host(b->job, p->k * columns * size);
    void *expected = cg_job_host(b->job, columns * size), *actual = cg_job_pinned(b->job, columns * size);
    void *memory = cg_job_host(b->job, (columns + 1) * CG_SERIAL_SLICED_BYTES);
    if (!cg_ok(b->job->error))
        return;
    cg_copy(b->job->device, CG_MAIN, actual, (char *)p->c + ((p->m - 1) * p->ldc + first) * size, columns * size);
    cg_sync_stream(b->job->device, CG_MAIN);
    for (int64_t l = 0; l < p->k; l++) {
        set_value(row, p->type, l, value_of(t, 1, (p->m - 1) * p->lda + l));
        for (int64_t j = 0; j < columns; j++)
            set_value(right, p->type, l * columns + j, value_of(t, 2, l * p->ldb + first + j));
    }
    const cg_serial_product serial = {p->type, 1, columns, p->k, row, right, .c = expected};
    if (t->variant == TILED || p->type == CGDIST_I64)
        cg_serial_multiply(&serial, true);
    else
        for (int pass = 0; pass < CG_SERIAL_SLICED_PASSES; pass++)
            cg_serial_multiply_sliced(&serial, &(cg_serial_slicing){p->k, 0, pass, memory});
    if (cg_ok(b->job->error) && cg_serial_first_difference(actual, expected, NULL, p->type, columns) >= 0)
        cg_check_failed(b->job, "the product is wrong");
}

typedef struct {
    cg_slicer *slicer;
    const cg_matmul_args *product;
} sliced_call;

static void call_sliced(cg_device *device, const void *args) {
    const sliced_call *call = args;
    (void)device;
    cg_slicer_begin(call->slicer);
    do
        cg_slicer_take(call->slicer, call->product);
    while (cg_slicer_end_pass(call->slicer));
}

static double time_sliced(const cg_bench *b, const cg_slicer_shape *shape, const cg_matmul_args *product) {
    void *memory = cg_job_device(b->job, cg_slicer_bytes(shape));
    cg_slicer slicer = cg_slicer_in(b->job->device, shape, memory, cg_job_pinned(b->job, sizeof(cg_slice_summary)));
    return cg_bench_time(b, call_sliced, &(sliced_call){&slicer, product});
}

/* Short lengths are the point of a thin product, so they are not scaled. A sliced one shrinks to fit the device. */
static cg_slicer_shape shape_of(const cg_bench *b, const trial *t) {
    int64_t n[3];
    for (int i = 0; i < 3; i++)
        n[i] = t->on_gpu[i] <= 16 ? t->on_gpu[i] : cg_bench_edge(b, t->on_gpu[i], t->on_cpu[i]);
    cg_slicer_shape shape = {t->type, n[1], n[0], n[2], n[1]};
    while (t->variant != TILED && shape.k > LONG && cg_slicer_bytes(&shape) > b->context->device_limit / 3 * 2)
        shape.k = shape.rows = shape.columns = shape.depth = shape.k / 2;
    return shape;
}

static void run(cg_bench *b, void *user) {
    const trial *t = user;
    const cg_slicer_shape shape = shape_of(b, t);
    const int64_t m = shape.rows, n = shape.columns, k = shape.k, size = cg_size_of(t->type);
    cg_matmul_args args = {t->type, m, n, k, cg_round_up(k, CG_ROW_ALIGN / size), cg_round_up(n, CG_ROW_ALIGN / size)};
    args.ldc = args.ldb;
    args.a = make_factor(b, t, 1, m * args.lda);
    args.b = make_factor(b, t, 2, k * args.ldb);
    args.c = cg_job_device(b->job, m * args.ldc * size);
    args.overflow = cg_job_device(b->job, sizeof *args.overflow);
    cg_zero(b->job->device, CG_MAIN, args.overflow, sizeof *args.overflow);
    cg_matmul_args other = args;
    other.blas = cg_is_float(t->type);
    other.c = cg_job_device(b->job, m * args.ldc * size);
    /* A GPU slows down once it reaches its power limit, so the kernel that is timed first must not find it at rest. */
    if (b->context->gpu && t->variant == TILED)
        CG_BENCH_TIME(b, matmul, &other);
    const double seconds = t->variant == TILED ? CG_BENCH_TIME(b, matmul, &args) : time_sliced(b, &shape, &args);
    const double baseline = CG_BENCH_TIME(b, matmul, &other);
    check(b, t, &args);
    static const char *const notes[] = {[TILED] = "", [SLICED] = ", sliced", [SKEWED] = ", sliced, skewed"};
    char work[96];
    cg_format(work, sizeof work, "%s %s%s", cg_shape_text(3, (const int64_t[]){m, k, n}).text,
              cgdist_dtype_name(t->type), notes[t->variant]);
    const char *library = b->context->gpu ? "cuBLAS" : "OpenBLAS";
    const double operations = 2e-9 * (double)(m * n * k);
    cg_bench_report(b, (cgdist_bench_row){"matmul", work, "GFLOP/s", operations / seconds,
                                          other.blas ? library : "tiled", .baseline = operations / baseline});
}

cgdist_status cg_bench_matmul(cg_bench *b) {
    cgdist_status status = CGDIST_OK;
    for (int i = 0; status == CGDIST_OK && i < CG_COUNT(trials) + 2 * CG_COUNT(thin); i++) {
        const int beyond = i - CG_COUNT(trials);
        trial t = beyond < 0 ? trials[i] : thin[beyond / 2];
        if (beyond >= 0)
            t.type = beyond % 2 ? CGDIST_F32 : CGDIST_F64;
        status = cg_bench_alone(b, run, &t);
    }
    return status;
}
