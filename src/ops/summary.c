#include "ops/summary.h"
#include "check/serial.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

typedef struct {
    cg_job *job;
    cg_summary_request of;
    cg_plan plan;
    cg_summary total; /* of the slab */
} reduction;

static void see_distance(cg_summary *s, int64_t bits, int64_t at) {
    if (bits > s->largest || (bits == s->largest && at < s->largest_at)) {
        s->largest = bits;
        s->largest_at = at;
    }
}

static void find_largest(cg_summary *s, const cg_box *whole, const cg_box *tile, int64_t first, int64_t count,
                         const double *distance) {
    const double largest = s->stats.nans ? NAN : cg_real_of_key(s->stats.extreme[1]);
    int64_t at = 0, index[CGDIST_MAX_AXES];
    while (at + 1 < count && (isnan(largest) ? !isnan(distance[at]) : distance[at] != largest))
        at++;
    cg_box_index(tile, first + at, index);
    if (largest != 0)
        see_distance(s, cg_bits_of(largest), cg_box_offset(whole, index));
}

static void merge(cg_summary *s, const cg_summary *other) {
    cg_stats_merge(&s->stats, &other->stats);
    s->differing += other->differing;
    see_distance(s, other->largest, other->largest_at);
}

/* The serial path's summary of the first values of a box. `distances` is room for those, if there is a `b`. */
static cg_summary summarise_serially(const reduction *r, const cg_box *box, int64_t count, const void *a, const void *b,
                                     double *distances) {
    cg_summary s = {0};
    if (r->of.b)
        s.differing = cg_serial_distances(r->of.type, count, a, b, r->of.atol, r->of.rtol, distances);
    cg_stats_add(&s.stats, r->of.b ? distances : a, r->of.b ? CGDIST_F64 : r->of.type, count, 1, r->of.squares);
    if (r->of.b)
        find_largest(&s, &r->of.a->whole, box, 0, count, distances);
    return s;
}

static void compare(const reduction *r, const cg_summary *actual, const cg_summary *expected, const char *part) {
    if (!cg_stats_equal(&actual->stats, &expected->stats) || actual->differing != expected->differing ||
        actual->largest != expected->largest || actual->largest_at != expected->largest_at)
        cg_check_failed(r->job, "the exact totals of %s on rank %d differ (sums %s and %s)", part, r->job->team->rank,
                        cg_real_text(cg_exact_round(&actual->stats.sum, 0)).text,
                        cg_real_text(cg_exact_round(&expected->stats.sum, 0)).text);
}

/* A sample takes the start of the tiles at the ends of the slab, while they are at hand, so that nothing is decoded
 * again. That start has a summary of its own. */
static int64_t sampled_values(const reduction *r, const cg_slot *slot) {
    const bool at_end = slot->step == 0 || slot->step == r->plan.tiling.count - 1;
    return r->job->report->check == CGDIST_CHECK_SAMPLE && at_end ? cg_min(CG_GLIMPSE, cg_box_size(&slot->tile)) : 0;
}

static void launch_part(const reduction *r, const cg_slot *slot, int64_t first, int64_t count, cg_summary *out) {
    const int64_t offset = first * cg_size_of(r->of.type);
    cg_reduce_args args = {r->of.type, count, (char *)slot->in[0].device + offset, r->of.squares, &out->stats};
    if (r->of.b) {
        double *distances = (double *)slot->out.device + first;
        cg_run_compare(r->job->device, slot->stream,
                       &(cg_compare_args){r->of.type, count, args.data, (char *)slot->in[1].device + offset, r->of.atol,
                                          r->of.rtol, distances, &out->differing});
        args.type = CGDIST_F64;
        args.data = distances;
    }
    cg_run_reduce(r->job->device, slot->stream, &args);
}

static void launch(void *user, const cg_slot *slot) {
    const reduction *r = user;
    const int64_t ends[3] = {0, sampled_values(r, slot), cg_box_size(&slot->tile)};
    const cgdist_array *const inputs[2] = {r->of.a, r->of.b};
    for (int i = 0; i < 2; i++)
        if (inputs[i] && inputs[i]->on_device) /* then the host may not have seen the values */
            cg_copy(r->job->device, slot->stream, slot->in[i].host, slot->in[i].device,
                    ends[1] * cg_size_of(r->of.type));
    for (int part = 0; part < 2 && cg_ok(r->job->error); part++)
        if (ends[part] < ends[part + 1])
            launch_part(r, slot, ends[part], ends[part + 1] - ends[part],
                        (cg_summary *)slot->summary.device + (ends[part] > 0));
}

static void collect(void *user, const cg_slot *slot) {
    reduction *r = user;
    const int64_t ends[3] = {0, sampled_values(r, slot), cg_box_size(&slot->tile)};
    cg_summary *parts = slot->summary.host;
    for (int part = 0; part < 2; part++) {
        if (ends[part] == ends[part + 1])
            continue;
        cg_summary *s = &parts[ends[part] > 0];
        if (r->of.b)
            find_largest(s, &r->of.a->whole, &slot->tile, ends[part], ends[part + 1] - ends[part],
                         (const double *)slot->out.host + ends[part]);
        merge(&r->total, s);
    }
    if (ends[1] > 0) { /* the kernel's distances have served, so the serial path may write over them */
        const cg_phase before = cg_job_phase(r->job, CG_CHECK);
        const cg_summary expected =
            summarise_serially(r, &slot->tile, ends[1], slot->in[0].host, slot->in[1].host, slot->out.host);
        compare(r, parts, &expected, slot->step ? "the last tile's start" : "the first tile's start");
        cg_job_phase(r->job, before);
    }
}

/* Rank 0 goes through the whole array. */
static void check_in_full(const reduction *r) {
    cg_job *job = r->job;
    const bool root = job->team->rank == 0;
    const int64_t size = cg_min(cg_window_size(job, 24), cg_box_size(&r->of.a->whole));
    cg_job_phase(job, CG_CHECK);
    void *buffers[3] = {NULL};
    for (int i = 0; i < (r->of.b ? 3 : 1); i++)
        buffers[i] = cg_verify_buffer(job, size * (i == 2 ? 8 : cg_size_of(r->of.type)));
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(&r->of.a->whole, cg_array_chunk(r->of.a), size, tile);
    const cg_tiling windows = cg_tiling_of(&r->of.a->whole, tile);
    cg_summary expected = {0};
    for (int64_t w = 0; w < windows.count && cg_job_step(job, (double)w / (double)windows.count); w++) {
        const cg_box window = cg_tile_at(&windows, w);
        cg_array_read_on_root(r->of.a, &window, r->of.type, buffers[0]);
        if (r->of.b)
            cg_array_read_on_root(r->of.b, &window, r->of.type, buffers[1]);
        if (root && cg_ok(job->error)) {
            const cg_summary s =
                summarise_serially(r, &window, cg_box_size(&window), buffers[0], buffers[1], buffers[2]);
            merge(&expected, &s);
        }
    }
    if (root)
        compare(r, &r->total, &expected, "the array");
}

static bool run(reduction *r) {
    cg_job *job = r->job;
    const cg_streamer streamer = {
        {r->of.a, r->of.b}, r->of.type, r->of.b ? 8 : 0, 2 * sizeof(cg_summary), NULL, launch, collect, r};
    cg_choose_check(job, (CG_EXACT_ADD_COST + (r->of.b ? 5 : 0)) * (double)cg_box_size(&r->of.a->whole));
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
    if (job->report->check == CGDIST_CHECK_FULL)
        check_in_full(r);
    return true;
}

bool cg_summarise(cg_job *job, const cg_summary_request *request, cg_summary *total) {
    reduction r = {.job = job, .of = *request};
    const bool done = run(&r);
    *total = r.total;
    return done;
}
