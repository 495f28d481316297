#include "bench/kernels.h"
#include "check/serial.h"
#include "ops/reduce/rounding.h"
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

/* The places of an axis in 12 groups, which take turns every 30 as months do. */
static int group_of(int64_t place) {
    return (int)(place / 30 % 12);
}

static void give_groups(cg_bench *b, cg_binned *in) {
    const int64_t bytes = (in->length + 13) * 4;
    const cg_mirror lists = cg_job_mirror(b->job, bytes);
    int32_t *starts = lists.host;
    if (!cg_ok(b->job->error))
        return;
    starts[0] = 0;
    for (int group = 0, count = 0; group < 12; starts[++group] = count)
        for (int32_t place = 0; place < in->length; place++)
            if (group_of(place) == group)
                starts[13 + count++] = place;
    cg_copy(b->job->device, CG_MAIN, lists.device, starts, bytes);
    in->bins = 12;
    in->starts = lists.device;
    in->order = in->starts + 13;
}

/* Whether the first bin of row or column `line` is as the serial path has it. */
static bool record_holds(const cg_axis_args *args, const double *records, const char *values, const double *weights,
                         int64_t line) {
    const cg_binned *in = &args->in;
    const cg_rules rules = {in->type, .weighted = weights};
    cg_stats stats[2] = {0};
    cg_weighted sums[2] = {0};
    const cg_tally expected = {&stats[0], weights ? &sums[0] : NULL}, actual = {&stats[1], weights ? &sums[1] : NULL};
    for (int64_t place = 0; place < in->length; place++)
        if (!in->order || group_of(place) == 0)
            cg_tally_add(expected, &rules,
                         values + (in->inner > 1 ? place * in->inner + line : line * in->length + place) *
                                      cg_size_of(in->type),
                         0, weights ? weights + place : NULL, 0, 1);
    double record[CG_RECORD_MOST] = {0};
    for (int w = 0; w < cg_record_words(args->kind); w++)
        record[w] = records[w * cg_record_count(args) + line * (in->inner > 1 ? 1 : in->bins)];
    if (cg_record_spoilt(record, args->kind))
        return false;
    cg_record_tally(record, args->kind, stats[0].cells, actual);
    return cg_tally_value(actual, &rules, CGDIST_MEAN).value == cg_tally_value(expected, &rules, CGDIST_MEAN).value;
}

typedef enum { PLAIN, WEIGHTED, GROUPED } axis_form;

static void along_axis(cg_bench *b, cgdist_dtype type, int axis, axis_form form) {
    const int64_t edge = cg_bench_edge(b, 16384, 4096);
    void *values = NULL, *weights = NULL;
    cg_axis_args args = {form == WEIGHTED ? CG_OF_WEIGHTED_SUM : CG_OF_SUM,
                         {type, axis ? edge : 1, edge, axis ? 1 : edge, 1,
                          cg_bench_random(b, type, edge * edge, 1, &values), .weight_stride = {0, form == WEIGHTED, 0}},
                         1};
    if (form == WEIGHTED)
        args.in.weights = cg_bench_random(b, CGDIST_F64, edge, 2, &weights);
    if (form == GROUPED)
        give_groups(b, &args.in);
    const int64_t bytes = cg_record_count(&args) * cg_record_words(args.kind) * 8;
    args.records = cg_job_device(b->job, bytes);
    cg_zero(b->job->device, CG_MAIN, args.records, bytes);
    cg_run_axis(b->job->device, CG_MAIN, &args);
    const double *records = download(b, args.records, 0, bytes);
    for (int64_t line = edge - 1; records && line >= 0; line -= cg_max(edge / 16, 1))
        if (!record_holds(&args, records, values, weights, line))
            cg_check_failed(b->job, "the sum along an axis is wrong");
    char note[64];
    cg_format(note, sizeof note, ", axis %d%s", axis,
              form == WEIGHTED  ? ", weighted"
              : form == GROUPED ? ", 12 groups"
                                : "");
    cg_bench_report(b,
                    (cgdist_bench_row){form == PLAIN ? "axis" : "mean", work_of(type, 2, edge, note).text, "GB/s",
                                       1e-9 * (double)(edge * edge * cg_size_of(type)) / CG_BENCH_TIME(b, axis, &args),
                                       .ceiling_name = "copy", .ceiling = 1e-9 * b->copy_rate});
}

static void axis(cg_bench *b, void *user) {
    const which *w = user;
    along_axis(b, w->type, w->variant, PLAIN);
}

static void mean(cg_bench *b, void *user) {
    const which *w = user;
    along_axis(b, w->type, w->variant % 2, w->variant < 2 ? WEIGHTED : GROUPED);
}

cgdist_status cg_bench_reduce(cg_bench *b) {
    return for_each(b, reduce, 2);
}
cgdist_status cg_bench_axis(cg_bench *b) {
    return for_each(b, axis, 2);
}
cgdist_status cg_bench_mean(cg_bench *b) {
    return for_each(b, mean, 4);
}
