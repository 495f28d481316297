/* Reductions of a whole array, and diff, which is one over the distances between two. */
#include "check/serial.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

/* What a tile, a slab or the array comes to. The kernels fill the first two members. */
typedef struct {
    cg_stats stats;
    int64_t differing;
    int64_t largest, largest_at; /* the bits of the largest distance, NaN above all, and its first place */
} summary;

typedef struct {
    cg_job *job;
    const cgdist_array *a, *b;
    cgdist_dtype type;
    bool squares;
    double atol, rtol;
    cg_plan plan;
    summary total, ends[2]; /* of the slab, and of its first and last tile */
} reduction;

static void see_distance(summary *s, int64_t bits, int64_t at) {
    if (bits > s->largest || (bits == s->largest && at < s->largest_at)) {
        s->largest = bits;
        s->largest_at = at;
    }
}

static void find_largest(summary *s, const cg_box *whole, const cg_box *tile, const double *distance) {
    const double largest = s->stats.nans ? NAN : cg_real_of_key(s->stats.extreme[1]);
    int64_t at = 0, index[CGDIST_MAX_AXES];
    while (at + 1 < cg_box_size(tile) && (isnan(largest) ? !isnan(distance[at]) : distance[at] != largest))
        at++;
    cg_box_index(tile, at, index);
    if (largest != 0)
        see_distance(s, cg_bits_of(largest), cg_box_offset(whole, index));
}

static void merge(summary *s, const summary *other) {
    cg_stats_merge(&s->stats, &other->stats);
    s->differing += other->differing;
    see_distance(s, other->largest, other->largest_at);
}

static void launch(void *user, const cg_slot *slot) {
    const reduction *r = user;
    summary *out = slot->summary.device;
    cg_reduce_args args = {r->type, cg_box_size(&slot->tile), slot->in[0].device, r->squares, (cg_stats *)out};
    if (r->b && out) {
        cg_run_compare(r->job->device, slot->stream,
                       &(cg_compare_args){r->type, args.count, args.data, slot->in[1].device, r->atol, r->rtol,
                                          slot->out.device, &out->differing});
        args.type = CGDIST_F64;
        args.data = slot->out.device;
    }
    cg_run_reduce(r->job->device, slot->stream, &args);
}

static void collect(void *user, const cg_slot *slot) {
    reduction *r = user;
    summary *tile = slot->summary.host;
    if (r->b)
        find_largest(tile, &r->a->whole, &slot->tile, slot->out.host);
    merge(&r->total, tile);
    r->ends[slot->step > 0] = *tile;
}

/* Collective: the serial path's summary of a box, which is empty on the ranks that have nothing to check. */
static void summarise(const reduction *r, const cg_box *box, void *const buffers[3], summary *total) {
    const int64_t count = cg_box_size(box);
    summary s = {0};
    cg_array_read(r->a, box, r->type, buffers[0]);
    if (r->b)
        cg_array_read(r->b, box, r->type, buffers[1]);
    if (count == 0 || !cg_ok(r->job->error))
        return;
    if (r->b)
        s.differing = cg_serial_distances(r->type, count, buffers[0], buffers[1], r->atol, r->rtol, buffers[2]);
    cg_stats_add(&s.stats, buffers[r->b ? 2 : 0], r->b ? CGDIST_F64 : r->type, count, 1, r->squares);
    if (r->b)
        find_largest(&s, &r->a->whole, box, buffers[2]);
    merge(total, &s);
}

static void compare(const reduction *r, const summary *actual, const summary *expected, const char *part) {
    if (!cg_stats_equal(&actual->stats, &expected->stats) || actual->differing != expected->differing ||
        actual->largest != expected->largest || actual->largest_at != expected->largest_at)
        cg_check_failed(r->job, "the exact totals of %s on rank %d differ (sums %s and %s)", part, r->job->team->rank,
                        cg_real_text(cg_exact_round(&actual->stats.sum, 0)).text,
                        cg_real_text(cg_exact_round(&expected->stats.sum, 0)).text);
}

/* In full, rank 0 goes through the whole array. For a sample, each rank redoes the tiles at the ends of its slab. */
static void check(const reduction *r) {
    cg_job *job = r->job;
    const bool full = job->report->check == CGDIST_CHECK_FULL, root = job->team->rank == 0;
    const int64_t size = full ? cg_min(cg_window_size(job, 24), cg_box_size(&r->a->whole)) : r->plan.tile_size;
    cg_job_phase(job, CG_CHECK);
    void *buffers[3] = {NULL};
    for (int i = 0; i < (r->b ? 3 : 1) && (root || !full); i++)
        buffers[i] = cg_job_host(job, size * (i == 2 ? 8 : cg_size_of(r->type)));
    for (int end = 0; !full && end < 2 && cg_job_step(job, -1); end++) {
        const int64_t last = r->plan.tiling.count - 1;
        const cg_box tile = cg_tile_at(&r->plan.tiling, end == 0 ? 0 : last > 0 ? last : -1);
        summary expected = {0};
        summarise(r, &tile, buffers, &expected);
        compare(r, &r->ends[end], &expected, end ? "the last tile" : "the first tile");
    }
    if (!full)
        return;
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(&r->a->whole, cg_array_chunk(r->a), size, tile);
    const cg_tiling windows = cg_tiling_of(&r->a->whole, tile);
    summary expected = {0};
    for (int64_t w = 0; w < windows.count && cg_job_step(job, (double)w / (double)windows.count); w++) {
        const cg_box window = cg_tile_at(&windows, root ? w : -1);
        summarise(r, &window, buffers, &expected);
    }
    if (root)
        compare(r, &r->total, &expected, "the array");
}

static bool run(reduction *r) {
    cg_job *job = r->job;
    const cg_streamer streamer = {{r->a, r->b}, r->type, r->b ? 8 : 0, sizeof(summary), NULL, launch, collect, r};
    cg_choose_check(job, (r->b ? 10 : 5) * (double)cg_box_size(&r->a->whole));
    r->plan = cg_stream_plan(job, &streamer);
    if (job->options.dry_run || !cg_stream_run(job, &streamer, &r->plan))
        return false;
    const double start = cg_now();
    cg_combine_stats(job->team, &r->total.stats);
    if (r->b) {
        const int64_t largest = cg_combined(job->team, CG_MOST, r->total.largest);
        r->total.differing = cg_combined(job->team, CG_SUM, r->total.differing);
        r->total.largest_at =
            cg_combined(job->team, CG_LEAST, r->total.largest == largest ? r->total.largest_at : INT64_MAX);
        r->total.largest = largest;
    }
    job->team->exchange_seconds += cg_now() - start;
    if (job->report->check != CGDIST_CHECK_OFF)
        check(r);
    return true;
}

cgdist_status cgdist_reduce(const cgdist_array *a, unsigned ops, cgdist_missing missing,
                            const cgdist_options *options) {
    cg_job job;
    if (!cg_job_begin_on(&job, "reduce", a, options))
        return cg_job_end(&job);
    reduction r = {&job, a, .type = cg_job_type(&job, a->type), .squares = cg_needs_squares(ops)};
    cg_job_describe(&job, &a->whole, a->scalar, r.type);
    if (ops == 0 || ops >> (CGDIST_NORM2 + 1) || (unsigned)missing > CGDIST_PROPAGATE) {
        cg_fail(job.error, "cgdist_reduce needs a set of known reductions, and a rule for missing values");
    } else if (run(&r)) {
        for (int op = 0; op <= CGDIST_NORM2; op++)
            if (ops >> op & 1)
                job.report->reduce.value[op] = cg_stats_value(&r.total.stats, (cgdist_reduction)op, r.type, missing);
        job.report->reduce.missing = r.total.stats.nans;
    }
    return cg_job_end(&job);
}

cgdist_status cgdist_diff(const cgdist_array *a, const cgdist_array *b, double atol, double rtol,
                          const cgdist_options *options) {
    cg_job job;
    if (cg_job_begin_on(&job, "diff", a, options) && (!b || !(atol >= 0 && rtol >= 0) || isinf(atol) || isinf(rtol)))
        cg_fail(job.error, "diff needs two arrays, and --atol and --rtol that are finite and not negative");
    if (!b || !cg_job_add_input(&job, b, false))
        return cg_job_end(&job);
    reduction r = {&job, a, b, cg_job_type(&job, cg_common_type(a->type, b->type)), true, atol, rtol, .plan.steps = 0};
    cg_job_describe(&job, &a->whole, a->scalar, r.type);
    job.report->diff.same_shape = cg_box_same_shape(&a->whole, &b->whole);
    if (!job.report->diff.same_shape) {
        cg_fail_as(&job.outcome, CGDIST_DIFFERENT, "the shapes differ: %s is %s and %s is %s", a->name,
                   cg_shape_of(a).text, b->name, cg_shape_of(b).text);
    } else if (cg_job_settle_order(&job) && run(&r)) {
        job.report->diff.differing = r.total.differing;
        job.report->diff.max_abs = cg_real_of(r.total.largest);
        job.report->diff.norm2 = cg_stats_real(&r.total.stats, CGDIST_NORM2, CGDIST_F64, CGDIST_PROPAGATE);
        cg_box_index(&a->whole, r.total.largest_at, job.report->diff.max_at);
        if (r.total.differing)
            cg_fail_as(&job.outcome, CGDIST_DIFFERENT, "%lld values differ", (long long)r.total.differing);
    }
    return cg_job_end(&job);
}
