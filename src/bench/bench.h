/* What the benchmarks share. Each kernel is checked against the serial path before its figure is given out. */
#ifndef CG_BENCH_H
#define CG_BENCH_H

#include "array/generated.h"
#include "stream/inputs.h"

typedef struct {
    cgdist_context *context;
    cg_job *job; /* while single kernels are timed */
    double scale;
    double copy_rate; /* bytes read and written a second */
    void (*visit)(void *user, const cgdist_bench_row *row);
    void *user;
} cg_bench;

/* An edge length: the one for this device, scaled. */
int64_t cg_bench_edge(const cg_bench *b, int64_t on_gpu, int64_t on_cpu);
void cg_bench_report(const cg_bench *b, cgdist_bench_row row);

/* Runs single kernels on rank 0, inside a job, while the other ranks wait. */
cgdist_status cg_bench_alone(cg_bench *b, void (*body)(cg_bench *b, void *user), void *user);

/* For such a body: random values in [0, 1) on the device, with the host's copy if `host` is not NULL; and the median
 * time of a kernel, whose name is one of CG_KERNELS. */
void *cg_bench_random(const cg_bench *b, cgdist_dtype type, int64_t count, uint64_t seed, void **host);

#define CG_BENCH_TIME(b, name, args) cg_bench_time(b, cg_bench_call_##name, args)
typedef void cg_bench_call(cg_device *device, const void *args);
double cg_bench_time(const cg_bench *b, cg_bench_call *call, const void *args);

#define CG_CALL(name)                                                              \
    static inline void cg_bench_call_##name(cg_device *device, const void *args) { \
        cg_run_##name(device, CG_MAIN, args);                                      \
    }
CG_KERNELS(CG_CALL)
#undef CG_CALL

#endif
