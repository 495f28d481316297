#include "ops/copy.h"
#include "stream/plan.h"
#include "stream/verify.h"

typedef struct {
    const cgdist_array *from;
    cgdist_dtype type;
} copying;

static void expect_copy(void *user, const cg_box *window, void *expected) {
    const copying *c = user;
    cg_array_read_on_root(c->from, window, c->type, expected);
}

static void copy_on_device(cg_result *result, const cgdist_array *from, const cg_box *slab) {
    cg_strided to;
    cg_job_phase(result->job, CG_WRITE);
    if (cg_box_size(slab) > 0 && cg_array_locate(result->array, slab, &to))
        cg_array_copy_on_device(from, slab, &to, result->dataset.type, CG_MAIN);
    cg_sync_stream(result->job->device, CG_MAIN);
}

static void copy_by_tiles(cg_result *result, const cgdist_array *from, const cg_plan *plan) {
    cg_job *job = result->job;
    const cgdist_dtype type = result->dataset.type;
    void *buffers[2];
    for (int i = 0; i < 2; i++)
        buffers[i] = cg_job_pinned(job, plan->tile_size * cg_size_of(type));
    cg_job_phase(job, from->on_device ? CG_WRITE : CG_READ);
    for (int64_t step = 0;
         cg_job_step(job, from->on_device ? -1 : (double)step / (double)plan->steps) && step < plan->steps; step++) {
        const cg_box tile = cg_tile_at(&plan->tiling, step);
        cg_array_read(from, &tile, type, buffers[step % 2]);
        cg_result_put(result, &tile, buffers[step % 2]);
    }
}

void cg_copy_to_result(cg_result *result, const cgdist_array *from, int64_t memory) {
    cg_job *job = result->job;
    const cgdist_dtype type = result->dataset.type;
    const int64_t bytes = 2 * cg_size_of(type) + (type == from->type ? 0 : 8);
    cg_plan plan;
    if (memory == 0) {
        plan = cg_plan_stream(job, result, &from->whole, bytes);
    } else {
        int64_t tile[CGDIST_MAX_AXES];
        cg_tile_shape(&from->whole, NULL, memory / (bytes + cg_result_bytes(result)), tile);
        plan = cg_plan_with(job, result, &from->whole, tile);
    }
    const bool resident = cg_result_is_resident(result) && cg_array_is_resident(from, &plan.tiling.region, type);
    if (!cg_result_open(result, &plan.partition))
        return;
    if (resident)
        copy_on_device(result, from, &plan.tiling.region);
    else
        copy_by_tiles(result, from, &plan);
    cg_verify(job, &(cg_verification){.actual = cg_result_finish(result),
                                      .partition = &plan.partition,
                                      .window_size = cg_max(plan.tile_size / 2, 1),
                                      .sample_size = 16 * CG_KIB,
                                      .expect = expect_copy,
                                      .user = &(copying){from, type}});
}

cgdist_status cgdist_copy(const cgdist_array *a, const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    if (cg_job_begin_on(&job, "copy", a, options) && cg_job_settle_order(&job) && cg_result_allowed(&result)) {
        cg_result_describe(&result, &a->whole, a->scalar, cg_job_type(&job, a->type));
        cg_result_like_inputs(&result);
        cg_result_inherit(&result, a, CG_SAME_VALUES);
        cg_choose_check(&job, 4 * (double)cg_box_size(&a->whole));
        cg_copy_to_result(&result, a, 0);
    }
    return cg_result_end(&result);
}
