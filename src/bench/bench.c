#include "bench/bench.h"

#include <stdlib.h>

enum { REPEATS = 7 };

int64_t cg_bench_edge(const cg_bench *b, int64_t on_gpu, int64_t on_cpu) {
    return cg_max(8, (int64_t)((double)(b->context->gpu ? on_gpu : on_cpu) * b->scale));
}

void cg_bench_report(const cg_bench *b, cgdist_bench_row row) {
    if (b->context->team.rank == 0 && cg_ok(&b->context->error))
        b->visit(b->user, &row);
}

cgdist_status cg_bench_alone(cg_bench *b, void (*body)(cg_bench *b, void *user), void *user) {
    cg_job job;
    cg_generated data = cg_generated_array(b->context, &(cg_box){0}, CGDIST_F64, CGDIST_RANDOM, 0);
    data.array.name = "random data";
    b->job = &job;
    if (cg_job_begin_on(&job, "bench", &data.array, NULL) && job.team->rank == 0)
        body(b, user);
    b->job = NULL;
    return cg_job_end(&job);
}

void *cg_bench_random(const cg_bench *b, cgdist_dtype type, int64_t count, uint64_t seed, void **host) {
    const cg_box whole = cg_box_of(1, &count);
    const cg_generated random = cg_generated_array(b->context, &whole, type, CGDIST_RANDOM, seed);
    void *on_device = cg_job_device(b->job, count * cg_size_of(type));
    const cg_mark mark = cg_job_mark(b->job);
    void *values = b->job->device->backend->host_memory ? on_device : cg_job_host(b->job, count * cg_size_of(type));
    if (cg_ok(b->job->error))
        cg_array_read(&random.array, &whole, type, values);
    cg_copy(b->job->device, CG_MAIN, on_device, values, count * cg_size_of(type));
    cg_sync_stream(b->job->device, CG_MAIN);
    if (host)
        *host = values;
    else
        cg_job_release_to(b->job, mark);
    return on_device;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double cg_bench_time(const cg_bench *b, cg_bench_call *call, const void *args) {
    cg_device *device = b->job->device;
    double times[REPEATS];
    call(device, args);
    for (int i = 0; i < REPEATS; i++) {
        cg_record(device, CG_MAIN, CG_EVENT_FREE);
        call(device, args);
        cg_record(device, CG_MAIN, CG_EVENT_FREE + 1);
        cg_sync(device, CG_EVENT_FREE + 1);
        times[i] = cg_elapsed(device, CG_EVENT_FREE, CG_EVENT_FREE + 1);
    }
    qsort(times, REPEATS, sizeof *times, compare_times);
    return times[REPEATS / 2];
}
