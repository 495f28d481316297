#include "ops/reduce/run.h"
#include "ops/reduce/check.h"
#include "ops/reduce/feed.h"
#include "stream/verify.h"

typedef struct {
    const cg_reduction *of;
    cg_job *job;
    cg_result *const *datasets;
    cg_reduce_plan plan;
    cg_feed feed;
    cg_records records;
    cg_quantiles quantiles;
    cg_sample sample;
    void *out[CGDIST_MOST_STATISTICS];
    bool *spoilt;
} reducer;

static void bring_records(reducer *r, bool whole) {
    cg_feed_drain(&r->feed);
    const cg_phase before = cg_job_phase(r->job, CG_COMPUTE);
    cg_records_download(&r->records);
    cg_job_phase(r->job, before);
    cg_sample_compare(&r->sample, &r->records, &r->quantiles, whole);
}

/* The first pass fills the records. Any others only narrow the quantiles down. */
static void take_piece(reducer *r, const cg_box *box, const cg_box *block, bool first_pass) {
    const bool to_host = r->of->quantiles || (r->job->report->check == CGDIST_CHECK_SAMPLE && !r->of->a->on_device);
    if (!cg_feed_next(&r->feed, box, block, to_host, first_pass))
        return;
    if (first_pass) {
        if (cg_sample_is_due(&r->sample))
            bring_records(r, false);
        cg_feed_mark(&r->feed, true);
        cg_records_add(&r->records, &r->feed.on_device);
        cg_feed_mark(&r->feed, false);
        cg_sample_follow(&r->sample, &r->feed.piece);
    }
    if (r->of->quantiles) {
        cg_job_phase(r->job, CG_COMPUTE);
        cg_quantiles_add(&r->quantiles, &r->feed.on_host);
        cg_job_phase(r->job, CG_OTHER);
    }
}

static bool take_pieces(reducer *r, const cg_box *block, int64_t step) {
    cg_team *team = r->job->team;
    const cg_tiling pieces = cg_pieces_behind(r->of, block, r->plan.piece.count);
    const cg_partition shares = {pieces.count, 1, r->plan.shared ? team->size : 1};
    const int64_t first = cg_first_row(&shares, r->plan.shared ? team->rank : 0);
    const int64_t mine = cg_row_count(&shares, r->plan.shared ? team->rank : 0);
    const int64_t most = cg_combined(team, CG_MOST, mine), passes = cg_quantile_passes(r->of, r->plan.narrowing);
    for (int64_t pass = 0; pass < passes; pass++) {
        for (int64_t p = 0; p < most; p++) {
            const double done = (double)step + (double)(pass * most + p) / (double)(passes * most);
            if (!cg_job_step(r->job, done / (double)r->plan.steps))
                return false;
            const cg_box box = cg_tile_at(&pieces, p < mine ? first + p : -1);
            take_piece(r, &box, block, pass == 0);
        }
        if (pass == 0)
            bring_records(r, true);
        cg_quantiles_end_pass(&r->quantiles, r->plan.shared);
    }
    return cg_agree(team);
}

/* The next window, from number *next on, that has a spoilt result; an empty box when there is none. */
static cg_box next_spoilt(const reducer *r, const cg_tiling *windows, int64_t *next) {
    while (*next < windows->count && cg_ok(r->job->error)) {
        const cg_box window = cg_tile_at(windows, (*next)++);
        const cg_runs runs = cg_runs_of(&window, &windows->region, &window);
        for (int64_t line = 0, at[2]; line < runs.groups * runs.lines; line++) {
            cg_runs_group(&runs, line / runs.lines, at);
            if (memchr(r->spoilt + at[0] + line % runs.lines * runs.stride[0], true, (size_t)runs.length))
                return window;
        }
    }
    return cg_box_empty(windows->region.axes);
}

static void mend(reducer *r, const cg_box *part, bool any) {
    cg_serial *serial = &r->plan.mending;
    const cg_tiling windows = cg_tiling_of(part, serial->window);
    if (any && !serial->values)
        cg_serial_open(serial);
    for (int64_t next = any ? 0 : windows.count;;) {
        const cg_box window = next_spoilt(r, &windows, &next);
        if (!cg_combined(r->job->team, CG_MOST, cg_box_size(&window)))
            break;
        cg_serial_reduce(serial, &window, &(cg_serial_task){part, r->out, r->spoilt});
    }
}

/* A tally has all the digits of an integer sum, which a dataset may not. */
static void report(const reducer *r) {
    const cg_reduction *of = r->of;
    cgdist_report *report = r->job->report;
    if (r->job->team->rank == 0 && cg_ok(r->job->error)) {
        cg_stats stats;
        cg_weighted weighted;
        cg_tally tally = {&stats, of->weights ? &weighted : NULL};
        if (r->spoilt[0])
            tally = cg_tally_at(&r->plan.mending.tallies, 0);
        else
            cg_records_tally(&r->records, 0, of->column_cells, tally);
        report->reduce.missing = tally.stats->nans;
        for (int s = 0; s < of->statistic_count; s++)
            report->statistic[s] =
                cg_is_float(r->datasets[s]->dataset.type)
                    ? (cgdist_value){.value = cg_get_real(r->out[s], r->datasets[s]->dataset.type, 0)}
                    : cg_tally_value(tally, &of->rules, of->statistics[s].op);
    }
    cg_broadcast(r->job->team, 0, report->statistic, sizeof report->statistic);
    cg_broadcast(r->job->team, 0, &report->reduce.missing, sizeof report->reduce.missing);
}

static void finish_block(reducer *r, const cg_box *block) {
    const cg_box slab = cg_slab_of(&r->of->results, &r->plan.partition, r->job->team->rank);
    const cg_box part = cg_box_intersect(&slab, block);
    const int64_t first = cg_box_size(&part) > 0 ? cg_box_offset(block, part.start) : 0;
    cg_result_wait(r->datasets[0]);
    cg_job_phase(r->job, CG_COMPUTE);
    if (r->plan.shared)
        cg_records_trade(&r->records, block, &r->plan.partition);
    cg_quantiles_store(&r->quantiles, &part, first, r->out);
    mend(r, &part, cg_records_round(&r->records, &part, first, r->out, r->spoilt));
    cg_job_phase(r->job, CG_OTHER);
    cg_sample_expect(&r->sample, &r->quantiles, &part, r->out);
    if (r->of->reported)
        report(r);
    for (int s = 0; s < r->of->statistic_count; s++)
        cg_result_put(r->datasets[s], &part, r->out[s]);
}

static void allocate(reducer *r) {
    const cg_reduce_plan *p = &r->plan;
    const int64_t results = p->columns * p->groups;
    cg_feed_open(&r->feed, r->of, &p->piece, p->groups);
    r->records = cg_records_new(r->of, results, p->parts, p->shared);
    r->quantiles = cg_quantiles_new(r->of, p->narrowing, p->columns, p->groups);
    cg_sample_open(&r->sample, r->of, p);
    for (int s = 0; s < r->of->statistic_count; s++)
        r->out[s] = cg_job_host(r->job, results * cg_size_of(r->datasets[s]->dataset.type));
    r->spoilt = cg_job_host(r->job, results);
}

/* Rounding a long accumulator takes as long as adding some hundreds of values to one. */
static double serial_operations(const cg_reduction *of) {
    return (double)cg_box_size(&of->a->whole) * (CG_EXACT_ADD_COST + (of->weights ? 15 : 0) + 5 * of->quantiles) +
           (double)cg_box_size(&of->results) * (1000 + (of->rules.squares ? 2000 : 1000) * of->statistic_count);
}

void cg_run_reduction(const cg_reduction *of, cg_result *const *datasets) {
    cg_job *job = of->job;
    reducer r = {of, job, datasets};
    cg_choose_check(job, serial_operations(of));
    if (!cg_agree(job->team) || !cg_plan_reduction(of, datasets[0], &r.plan) ||
        !cg_result_open(datasets[0], &r.plan.partition))
        return;
    const cg_mark mark = cg_job_mark(job);
    allocate(&r);
    for (int64_t step = 0; step < r.plan.steps && cg_agree(job->team); step++) {
        const cg_box block = cg_tile_at(&r.plan.blocks, step);
        cg_records_clear(&r.records, cg_box_size(&block));
        cg_quantiles_begin(&r.quantiles, &block);
        cg_sample_begin(&r.sample, &block, step);
        if (take_pieces(&r, &block, step))
            finish_block(&r, &block);
    }
    const cgdist_array *written[CGDIST_MOST_STATISTICS];
    for (int s = 0; s < of->statistic_count; s++)
        if (!(written[s] = cg_result_finish(datasets[s])))
            return;
    cg_job_release_to(job, mark);
    cg_job_phase(job, CG_CHECK);
    cg_sample_read_back(&r.sample, written);
    if (job->report->check == CGDIST_CHECK_FULL)
        cg_check_in_full(of, written);
}
