#include "ops/summary.h"
#include "check/serial.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

typedef struct {
    cg_job *job;
    cg_summary_request of;
    cg_plan plan;
    cg_summary total, ends[2]; /* of the slab, and of its first and last tile */
} reduction;

static void see_distance(cg_summary *s, int64_t bits, int64_t at) {
    if (bits > s->largest || (bits == s->largest && at < s->largest_at)) {
        s->largest = bits;
        s->largest_at = at;
    }
}

static void find_largest(cg_summary *s, const cg_box *whole, const cg_box *tile, const double *distance) {
    const double largest = s->stats.nans ? NAN : cg_real_of_key(s->stats.extreme[1]);
    int64_t at = 0, index[CGDIST_MAX_AXES];
    while (at + 1 < cg_box_size(tile) && (isnan(largest) ? !isnan(distance[at]) : distance[at] != largest))
        at++;
    cg_box_index(tile, at, index);
    if (largest != 0)
        see_distance(s, cg_bits_of(largest), cg_box_offset(whole, index));
}

static void merge(cg_summary *s, const cg_summary *other) {
    cg_stats_merge(&s->stats, &other->stats);
    s->differing += other->differing;
    see_distance(s, other->largest, other->largest_at);
}

static void launch(void *user, const cg_slot *slot) {
    const reduction *r = user;
    cg_summary *out = slot->summary.device;
    cg_reduce_args args = {r->of.type, cg_box_size(&slot->tile), slot->in[0].device, r->of.squares, (cg_stats *)out};
    if (r->of.b && out) {
        cg_run_compare(r->job->device, slot->stream,
                       &(cg_compare_args){r->of.type, args.count, args.data, slot->in[1].device, r->of.atol, r->of.rtol,
                                          slot->out.device, &out->differing});
        args.type = CGDIST_F64;
        args.data = slot->out.device;
    }
    cg_run_reduce(r->job->device, slot->stream, &args);
}

static void collect(void *user, const cg_slot *slot) {
    reduction *r = user;
    cg_summary *tile = slot->summary.host;
    if (r->of.b)
        find_largest(tile, &r->of.a->whole, &slot->tile, slot->out.host);
    merge(&r->total, tile);
    r->ends[slot->step > 0] = *tile;
}

/* Collective: the serial path's summary of a box, which is empty on the ranks that have nothing to check. */
static void summarise_serially(const reduction *r, const cg_box *box, void *const buffers[3], cg_summary *total) {
    const int64_t count = cg_box_size(box);
    cg_summary s = {0};
    cg_array_read(r->of.a, box, r->of.type, buffers[0]);
    if (r->of.b)
        cg_array_read(r->of.b, box, r->of.type, buffers[1]);
    if (count == 0 || !cg_ok(r->job->error))
        return;
    if (r->of.b)
        s.differing =
            cg_serial_distances(r->of.type, count, buffers[0], buffers[1], r->of.atol, r->of.rtol, buffers[2]);
    cg_stats_add(&s.stats, buffers[r->of.b ? 2 : 0], r->of.b ? CGDIST_F64 : r->of.type, count, 1, r->of.squares);
    if (r->of.b)
        find_largest(&s, &r->of.a->whole, box, buffers[2]);
    merge(total, &s);
}

static void compare(const reduction *r, const cg_summary *actual, const cg_summary *expected, const char *part) {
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
    const int64_t size = full ? cg_min(cg_window_size(job, 24), cg_box_size(&r->of.a->whole)) : r->plan.tile_size;
    cg_job_phase(job, CG_CHECK);
    void *buffers[3] = {NULL};
    for (int i = 0; i < (r->of.b ? 3 : 1) && (root || !full); i++)
        buffers[i] = cg_job_host(job, size * (i == 2 ? 8 : cg_size_of(r->of.type)));
    for (int end = 0; !full && end < 2 && cg_job_step(job, -1); end++) {
        const int64_t last = r->plan.tiling.count - 1;
        const cg_box tile = cg_tile_at(&r->plan.tiling, end == 0 ? 0 : last > 0 ? last : -1);
        cg_summary expected = {0};
        summarise_serially(r, &tile, buffers, &expected);
        compare(r, &r->ends[end], &expected, end ? "the last tile" : "the first tile");
    }
    if (!full)
        return;
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(&r->of.a->whole, cg_array_chunk(r->of.a), size, tile);
    const cg_tiling windows = cg_tiling_of(&r->of.a->whole, tile);
    cg_summary expected = {0};
    for (int64_t w = 0; w < windows.count && cg_job_step(job, (double)w / (double)windows.count); w++) {
        const cg_box window = cg_tile_at(&windows, root ? w : -1);
        summarise_serially(r, &window, buffers, &expected);
    }
    if (root)
        compare(r, &r->total, &expected, "the array");
}

static bool run(reduction *r) {
    cg_job *job = r->job;
    const cg_streamer streamer = {
        {r->of.a, r->of.b}, r->of.type, r->of.b ? 8 : 0, sizeof(cg_summary), NULL, launch, collect, r};
    cg_choose_check(job, (r->of.b ? 10 : 5) * (double)cg_box_size(&r->of.a->whole));
    r->plan = cg_stream_plan(job, &streamer);
    if (job->options.dry_run || !cg_stream_run(job, &streamer, &r->plan))
        return false;
    const double start = cg_now();
    cg_combine_stats(job->team, &r->total.stats);
    if (r->of.b) {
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

bool cg_summarise(cg_job *job, const cg_summary_request *request, cg_summary *total) {
    reduction r = {.job = job, .of = *request};
    const bool done = run(&r);
    *total = r.total;
    return done;
}
