/* Reductions along one axis. The ranks share out the results, so an axis is never summed across ranks, not even the
 * split one. For a tile of results, the input passes through the device in pieces along the axis. */
#include "check/serial.h"
#include "ops/axis/records.h"
#include "ops/axis/serial.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

#define SAMPLE_VALUES (64 * CG_KIB) /* the most that a sample adds up for one row of results */

typedef struct {
    cg_axis_reduction of;
    cg_result *result;
    int64_t piece; /* values along the axis that pass through the device at once */
    cg_plan plan;
    cg_mirror in[2], records;
    void *out;
    cg_axis_serial serial;
} reduction;

static const double *record_at(const reduction *r, int64_t i) {
    return (const double *)r->records.host + i * cg_record_words(r->of.kind);
}

/* Along a long axis, even a few whole results would cost much of the run again, so a sample takes partial ones. */
static bool samples_parts(const reduction *r) {
    return r->of.job->report->check == CGDIST_CHECK_SAMPLE && r->of.length > SAMPLE_VALUES;
}

static int64_t record_bytes(const reduction *r, const cg_box *results) {
    return cg_box_size(results) * cg_record_words(r->of.kind) * (int64_t)sizeof(double);
}

static void download_records(const reduction *r, const cg_box *results) {
    cg_copy(r->of.job->device, CG_MAIN, r->records.host, r->records.device, record_bytes(r, results));
    cg_sync_stream(r->of.job->device, CG_MAIN);
}

/* Collective. Checks the first and the last of this rank's results, if this step has them, after `length` values. */
static void check_parts(const reduction *r, const cg_box *results, int64_t step, int64_t length) {
    cg_job *job = r->of.job;
    for (int end = 0; end < 2; end++) {
        const bool mine = cg_box_size(results) > 0 && step == (end ? r->plan.tiling.count - 1 : 0);
        const int64_t i = end ? cg_box_size(results) - 1 : 0;
        if (!cg_combined(job->team, CG_MOST, mine))
            continue;
        cg_box one = cg_box_empty(results->axes);
        for (int a = 0; mine && a < one.axes; a++)
            one.count[a] = 1;
        if (mine) {
            cg_box_index(results, i, one.start);
            download_records(r, results);
        }
        cg_axis_add_serially(&r->serial, &one, length);
        if (!mine || !cg_ok(job->error) || cg_record_spoilt(&r->of, record_at(r, i)))
            continue;
        const cg_stats stats = cg_record_stats(&r->of, record_at(r, i), length);
        const double actual = cg_stats_real(&stats, r->of.op, r->of.type, CGDIST_SKIP),
                     expected = cg_stats_real(r->serial.stats, r->of.op, r->of.type, CGDIST_SKIP);
        if (stats.nans != r->serial.stats->nans ||
            cg_serial_first_difference(&actual, &expected, NULL, CGDIST_F64, 1) >= 0)
            cg_check_failed(job, "at %s, after %lld values, rank %d has %s where the serial path has %s",
                            cg_index_text(one.axes, one.start).text, (long long)length, job->team->rank,
                            cg_real_text(actual).text, cg_real_text(expected).text);
    }
}

static void accumulate(reduction *r, const cg_box *results, int64_t step) {
    cg_job *job = r->of.job;
    const int64_t count = cg_box_size(results), pieces = cg_ceil_div(r->of.length, r->piece);
    cg_zero(job->device, CG_MAIN, r->records.device, record_bytes(r, results));
    for (int64_t p = 0;
         p < pieces + 2 && cg_job_step(job, ((double)step + (double)p / (double)(pieces + 2)) / (double)r->plan.steps);
         p++) {
        const int slot = (int)(p % 2);
        if (p >= 2 && count > 0)
            cg_stream_await(job, slot);
        if (samples_parts(r) && p == cg_ceil_div(SAMPLE_VALUES, r->piece)) {
            cg_job_phase(job, CG_CHECK);
            check_parts(r, results, step, cg_min(p * r->piece, r->of.length));
            cg_job_phase(job, CG_OTHER);
        }
        if (p >= pieces)
            continue;
        const cg_box box = cg_axis_input(&r->of, results, p * r->piece, r->piece);
        cg_job_phase(job, CG_READ);
        cg_array_read(r->of.a, &box, r->of.type, r->in[slot].host);
        cg_job_phase(job, CG_OTHER);
        if (count == 0)
            continue;
        const int64_t inner = cg_axis_stride(&r->of, &box);
        cg_copy(job->device, CG_MAIN, r->in[slot].device, r->in[slot].host, cg_box_size(&box) * cg_size_of(r->of.type));
        cg_stream_mark(job, CG_MAIN, slot, true);
        cg_run_axis(job->device, CG_MAIN,
                    &(cg_axis_args){r->of.kind, r->of.type, count / inner, box.count[r->of.axis], inner,
                                    r->in[slot].device, r->records.device});
        cg_stream_mark(job, CG_MAIN, slot, false);
        cg_stream_mark_done(job, CG_MAIN, slot);
    }
    download_records(r, results);
}

/* The next block of results, from number *next on, that has a spoilt record; an empty box when there is none. */
static cg_box next_spoilt(const reduction *r, const cg_tiling *blocks, int64_t *next) {
    while (*next < blocks->count && cg_ok(r->of.job->error)) {
        const cg_box block = cg_tile_at(blocks, (*next)++);
        for (int64_t i = 0, index[CGDIST_MAX_AXES]; i < cg_box_size(&block); i++) {
            cg_box_index(&block, i, index);
            if (cg_record_spoilt(&r->of, record_at(r, cg_box_offset(&blocks->region, index))))
                return block;
        }
    }
    return cg_box_empty(blocks->region.axes);
}

static void finish_tile(reduction *r, const cg_box *results) {
    cg_job *job = r->of.job;
    const int64_t count = cg_ok(job->error) ? cg_box_size(results) : 0;
    int64_t overflow = count, tile[CGDIST_MAX_AXES];
    bool spoilt = false;
    cg_result_wait(r->result);
    cg_job_phase(job, CG_COMPUTE);
#pragma omp parallel if (count > 4096) num_threads(job->device->threads)
#pragma omp for reduction(min : overflow) reduction(|| : spoilt)
    for (int64_t i = 0; i < count; i++)
        if (cg_record_spoilt(&r->of, record_at(r, i)))
            spoilt = true;
        else if (!cg_record_store(&r->of, record_at(r, i), r->out, i))
            overflow = cg_min(overflow, i);
    if (overflow < count)
        cg_axis_overflowed(&r->of, results, overflow);
    cg_tile_shape(spoilt ? results : &r->result->dataset.whole, NULL, r->serial.stats_count, tile);
    const cg_tiling blocks = cg_tiling_of(results, tile);
    for (int64_t next = spoilt ? 0 : blocks.count;;) {
        const cg_box block = next_spoilt(r, &blocks, &next);
        if (!cg_combined(job->team, CG_MOST, cg_box_size(&block)))
            break;
        cg_axis_reduce_serially(&r->serial, &block, r->out, results);
    }
    cg_job_phase(job, CG_OTHER);
    cg_result_put(r->result, results, r->out);
}

static void describe(reduction *r) {
    static const char *const methods[] = {"sum", "minimum", "maximum", "mean", "count", "standard_deviation", "norm2"};
    int64_t lengths[CGDIST_MAX_AXES];
    cg_axis_use uses[CGDIST_MAX_AXES];
    const cgdist_reduction op = r->of.op;
    const int axes = r->of.a->whole.axes - 1;
    for (int a = 0; a < axes; a++) {
        lengths[a] = r->of.a->whole.count[a + (a >= r->of.axis)];
        uses[a + (a >= r->of.axis)] = (cg_axis_use){a};
    }
    uses[r->of.axis] = (cg_axis_use){CG_AXIS_GONE};
    const cg_box whole = cg_box_of(axes, lengths);
    cg_result_describe(r->result, &whole, axes == 0, cg_reduced_type(op, r->of.type));
    const cg_metadata *from = cg_array_metadata(r->of.a);
    cg_metadata_take(r->result->metadata, from, uses);
    cg_metadata_inherit(r->result->metadata, from,
                        op == CGDIST_COUNT                                          ? CG_SAME_CELLS
                        : op == CGDIST_MIN || op == CGDIST_MAX || op == CGDIST_MEAN ? CG_SAME_QUANTITY
                                                                                    : CG_SAME_INTERVAL);
    cg_add_cell_method(r->result->metadata, from, UINT64_C(1) << r->of.axis, methods[op]);
}

/* Tiles follow the input's layout, so that it is read once and in order. A quarter of the memory is for the serial
 * path. */
static bool plan(reduction *r) {
    cg_job *job = r->of.job;
    const int64_t size = cg_size_of(r->of.type), copies = cg_mirror_copies(job), memory = cg_job_memory(job);
    const int64_t per_value = 2 * copies * size,
                  per_result = 8 * (copies * cg_record_words(r->of.kind) + 1) + cg_result_bytes(r->result);
    const int64_t *chunk = cg_array_chunk(r->of.a);
    chunk = chunk && chunk[0] ? chunk : NULL;
    const cg_box grain = cg_box_of(chunk ? r->of.a->whole.axes : 0, chunk);
    int64_t tile[CGDIST_MAX_AXES], lengths[CGDIST_MAX_AXES] = {1};
    const int64_t wanted = cg_max(cg_tile_bytes(job) / size, cg_min(cg_box_size(&grain), 32 * CG_MIB));
    cg_tile_shape(&r->of.a->whole, chunk, cg_min(wanted, memory / 4 * 3 / (per_value + per_result)), tile);
    for (int a = 0; a + 1 < r->of.a->whole.axes; a++)
        lengths[a] = tile[a + (a >= r->of.axis)];
    r->piece = tile[r->of.axis];
    r->plan = cg_plan_with(job, r->result, &r->result->dataset.whole, lengths);
    r->serial.stats_count =
        cg_clamp(memory / 8 / (int64_t)sizeof(cg_stats), 1, cg_min(4096, cg_box_size(&r->result->dataset.whole)));
    r->serial.values_count =
        cg_clamp(memory / 8 / size, r->serial.stats_count, cg_min(CG_MIB, cg_box_size(&r->of.a->whole)));
    return cg_plan_fits(job,
                        r->plan.tile_size * (r->piece * per_value + per_result) + r->serial.values_count * size +
                            (r->serial.stats_count - 1) * (int64_t)sizeof(cg_stats),
                        r->plan.steps * cg_ceil_div(r->of.length, r->piece));
}

static void expect(void *user, const cg_box *window, void *expected) {
    const cg_box nothing = cg_box_empty(window->axes);
    const reduction *r = user;
    cg_axis_reduce_serially(&r->serial, expected ? window : &nothing, expected, window);
}

static void run(reduction *r) {
    cg_job *job = r->of.job;
    describe(r);
    cg_choose_check(job,
                    5 * (double)cg_box_size(&r->of.a->whole) + 500 * (double)cg_box_size(&r->result->dataset.whole));
    if (!plan(r) || !cg_result_open(r->result, &r->plan.partition))
        return;
    for (int i = 0; i < 2; i++)
        r->in[i] = cg_job_mirror(job, r->plan.tile_size * r->piece * cg_size_of(r->of.type));
    r->records = cg_job_mirror(job, r->plan.tile_size * cg_record_words(r->of.kind) * (int64_t)sizeof(double));
    r->out = cg_job_host(job, r->plan.tile_size * cg_size_of(r->result->dataset.type));
    r->serial.stats = cg_job_host(job, r->serial.stats_count * (int64_t)sizeof *r->serial.stats);
    r->serial.values = cg_job_host(job, r->serial.values_count * cg_size_of(r->of.type));
    for (int64_t step = 0; step < r->plan.steps && cg_agree(job->team); step++) {
        const cg_box results = cg_tile_at(&r->plan.tiling, step);
        accumulate(r, &results, step);
        finish_tile(r, &results);
    }
    const cgdist_array *written = cg_result_finish(r->result);
    if (!samples_parts(r))
        cg_verify(job, &(cg_verification){.actual = written,
                                          .partition = &r->plan.partition,
                                          .window_size = r->serial.stats_count,
                                          .sample_size = cg_clamp(SAMPLE_VALUES / r->of.length, 1, 1024),
                                          .expect = expect,
                                          .user = r});
}

cgdist_status cgdist_reduce_axis(const cgdist_array *a, cgdist_reduction op, int axis, cgdist_missing missing,
                                 const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    if (!cg_job_begin_on(&job, "reduce", a, options))
        return cg_result_end(&result);
    if ((unsigned)op > CGDIST_NORM2 || (unsigned)missing > CGDIST_PROPAGATE) {
        cg_fail(job.error, "cgdist_reduce_axis needs a known reduction, and a rule for missing values");
    } else if (axis < 0 || axis >= cg_axes_of(a)) {
        cg_fail(job.error, "%s has the shape %s, so it has no axis %d; axes are numbered from 0", a->name,
                cg_shape_of(a).text, axis);
    } else if (cg_job_settle_order(&job) && cg_result_allowed(&result)) {
        reduction r = {{&job, a, op, missing, axis, a->whole.count[axis], .type = cg_job_type(&job, a->type)},
                       .result = &result,
                       .serial.of = &r.of};
        r.of.kind = op == CGDIST_MIN                         ? CG_AXIS_MIN
                    : op == CGDIST_MAX || op == CGDIST_COUNT ? CG_AXIS_MAX
                    : cg_needs_squares(1U << op)             ? CG_AXIS_MOMENTS
                                                             : CG_AXIS_SUM;
        run(&r);
    }
    return cg_result_end(&result);
}
