#include "ops/reduce/check.h"
#include "check/serial.h"
#include "stream/verify.h"

static bool is_on(const cg_sample *s) {
    return s->of->job->report->check == CGDIST_CHECK_SAMPLE;
}

void cg_sample_open(cg_sample *s, const cg_reduction *of, const cg_reduce_plan *plan) {
    *s = (cg_sample){of, plan};
    if (is_on(s))
        s->tallies = cg_tallies_new(of, plan->probes + 1);
}

/* The probes are spread evenly from the block's first result to its last. */
static int64_t place_of(const cg_sample *s, int64_t probe) {
    return (cg_box_size(&s->block) - 1) * probe / cg_max(1, s->probes - 1);
}

void cg_sample_begin(cg_sample *s, const cg_box *block, int64_t step) {
    const bool probed = is_on(s) && (step == 0 || step == s->plan->blocks.count - 1);
    s->block = *block;
    s->probes = probed ? cg_min(s->plan->probes, cg_box_size(block)) : 0;
    s->following = s->probes > 0;
    s->followed = 0;
    for (int64_t p = 0; p < s->probes; p++)
        cg_tally_clear(cg_tally_at(&s->tallies, p));
}

/* The part of a piece that lies behind one result, brought from the device. */
static cg_piece fetch_column(cg_sample *s, const cg_piece *piece, const int64_t *index) {
    const cg_reduction *of = s->of;
    const cgdist_dtype type = of->rules.type;
    cg_piece column = *piece;
    int64_t most = 1;
    for (int a = 0; a < column.box.axes; a++)
        if (cg_is_reduced(of, a)) {
            most *= s->plan->piece.count[a];
        } else {
            column.box.start[a] = index[of->result_axis[a]];
            column.box.count[a] = 1;
        }
    if (!s->column.host)
        s->column = cg_job_mirror(of->job, most * cg_size_of(type));
    const cg_strided to = cg_strided_in(s->column.device, &column.box, &column.box, cg_element_of(type));
    cg_array_copy_on_device(of->a, &column.box, &to, type, CG_MAIN);
    cg_copy(of->job->device, CG_MAIN, s->column.host, s->column.device, cg_box_size(&column.box) * cg_size_of(type));
    cg_sync_stream(of->job->device, CG_MAIN);
    column.values = s->column.host;
    return column;
}

void cg_sample_follow(cg_sample *s, const cg_piece *piece) {
    if (!s->following)
        return;
    const cg_phase before = cg_job_phase(s->of->job, CG_CHECK);
    for (int64_t p = 0, index[CGDIST_MAX_AXES]; p < s->probes; p++) {
        cg_box_index(&s->block, place_of(s, p), index);
        const cg_piece part = piece->values ? *piece : fetch_column(s, piece, index);
        cg_tally_column(&s->tallies, p, &part, index, 1, false);
    }
    s->followed += cg_box_size(&piece->box) / (cg_box_size(&s->block) / cg_group_count(s->of, &s->block));
    cg_job_phase(s->of->job, before);
}

static void compare_probe(const cg_sample *s, int64_t probe, const cg_records *records, const cg_quantiles *quantiles) {
    const cg_reduction *of = s->of;
    const cg_tally expected = cg_tally_at(&s->tallies, probe), actual = cg_tally_at(&s->tallies, s->plan->probes);
    const int64_t i = place_of(s, probe), cells = expected.stats->cells;
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(&s->block, i, index);
    if (of->quantiles && !cg_quantiles_agree(quantiles, i, expected.stats))
        cg_check_failed(of->job, "at %s, rank %d has other values for its quantiles than the serial path",
                        cg_index_text(s->block.axes, index).text, of->job->team->rank);
    if (!cg_records_tally(records, i, cells, actual))
        return;
    cg_rules rules = of->rules; /* so that no value hides behind NaN */
    rules.missing = CGDIST_SKIP;
    rules.min_count = 0;
    for (int n = 0; n <= of->statistic_count; n++) {
        const cgdist_reduction op = n < of->statistic_count ? of->statistics[n].op : CGDIST_COUNT;
        if (cg_is_quantile(op))
            continue;
        const cgdist_value mine = cg_tally_value(actual, &rules, op), theirs = cg_tally_value(expected, &rules, op);
        if (cg_serial_first_difference(&mine.value, &theirs.value, NULL, CGDIST_F64, 1) >= 0 ||
            strcmp(mine.integer, theirs.integer) != 0)
            cg_check_failed(of->job, "at %s, after %lld values, rank %d has %s where the serial path has %s",
                            cg_index_text(s->block.axes, index).text, (long long)cells, of->job->team->rank,
                            cg_real_text(mine.value).text, cg_real_text(theirs.value).text);
    }
}

void cg_sample_compare(cg_sample *s, const cg_records *records, const cg_quantiles *quantiles, bool whole) {
    for (int64_t p = 0; s->following && p < s->probes && cg_ok(s->of->job->error); p++)
        compare_probe(s, p, records, quantiles);
    s->following &= whole;
}

static void combine_tally(cg_team *team, cg_tally tally) {
    cg_tally_carry(tally);
    cg_combine_stats(team, tally.stats);
    if (tally.weighted)
        cg_combine_integers(team, CG_SUM, (int64_t *)tally.weighted, sizeof *tally.weighted / sizeof(int64_t));
}

static void expect_as_computed(const cg_reduction *of, cg_expectation *e, const cg_box *part, void *const *out,
                               int64_t i) {
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(part, i, index);
    e->offset = cg_box_offset(&of->results, index);
    for (int n = 0; n < of->statistic_count; n++) {
        const int64_t size = cg_size_of(cg_statistic_type(&of->rules, of->statistics[n].op));
        memcpy(&e->value[n], (const char *)out[n] + i * size, (size_t)size);
    }
}

void cg_sample_expect(cg_sample *s, const cg_quantiles *quantiles, const cg_box *part, void *const *out) {
    const cg_reduction *of = s->of;
    cg_team *team = of->job->team;
    if (s->plan->shared && s->probes > 0) {
        s->following = cg_combined(team, CG_LEAST, s->following);
        for (int64_t p = 0; s->following && p < s->probes; p++)
            combine_tally(team, cg_tally_at(&s->tallies, p));
    }
    const int64_t count = cg_box_size(part);
    if (!is_on(s) || count == 0 || !cg_ok(of->job->error))
        return;
    if (s->count == 0)
        expect_as_computed(of, &s->expectation[0], part, out, 0);
    expect_as_computed(of, &s->expectation[1], part, out, count - 1);
    s->count = cg_max(s->count, 2);
    for (int64_t p = 0; p < s->probes; p++) {
        const int64_t i = place_of(s, p) - cg_box_offset(&s->block, part->start);
        if (i < 0 || i >= count)
            continue;
        cg_expectation *e = &s->expectation[s->count++];
        expect_as_computed(of, e, part, out, i);
        for (int n = 0; n < of->statistic_count; n++) {
            const cgdist_statistic *statistic = &of->statistics[n];
            if (!cg_is_quantile(statistic->op) && s->following)
                cg_tally_store(cg_tally_at(&s->tallies, p), &of->rules, statistic->op, &e->value[n], 0);
            if (cg_is_quantile(statistic->op) &&
                !cg_quantile_holds(quantiles, place_of(s, p), statistic, e->value[n].real))
                cg_check_failed(of->job, "rank %d has %s for a quantile, which its values do not bear out", team->rank,
                                cg_real_text(e->value[n].real).text);
        }
    }
}

static void compare_box(cg_job *job, const cgdist_array *written, const cg_box *box, const void *actual,
                        const void *expected) {
    const cgdist_dtype type = written->type;
    const int64_t at = job->team->rank == 0 && cg_ok(job->error)
                           ? cg_serial_first_difference(actual, expected, NULL, type, cg_box_size(box))
                           : -1;
    if (at < 0)
        return;
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(box, at, index);
    cg_check_failed(job, "at %s, the result has %s where the serial path has %s", cg_index_text(box->axes, index).text,
                    cg_element_text(actual, type, at).text, cg_element_text(expected, type, at).text);
}

void cg_sample_read_back(const cg_sample *s, const cgdist_array *const *written) {
    const cg_reduction *of = s->of;
    cg_sample theirs;
    for (int rank = 0; is_on(s) && rank < of->job->team->size && cg_job_step(of->job, -1); rank++) {
        theirs = *s;
        cg_broadcast(of->job->team, rank, &theirs.count, sizeof theirs.count);
        cg_broadcast(of->job->team, rank, theirs.expectation, theirs.count * (int64_t)sizeof(cg_expectation));
        for (int n = 0; n < of->statistic_count; n++)
            for (const cg_expectation *e = theirs.expectation; e < theirs.expectation + theirs.count; e++) {
                cg_box one = cg_box_empty(of->results.axes);
                cg_expectation actual = {0};
                cg_box_index(&of->results, e->offset, one.start);
                for (int a = 0; a < one.axes; a++)
                    one.count[a] = 1;
                cg_array_read_on_root(written[n], &one, written[n]->type, &actual.value[n]);
                compare_box(of->job, written[n], &one, &actual.value[n], &e->value[n]);
            }
    }
}

void cg_check_in_full(const cg_reduction *of, const cgdist_array *const *written) {
    cg_job *job = of->job;
    const bool root = job->team->rank == 0;
    cg_serial serial =
        cg_serial_plan(of, cg_min(cg_job_memory(job), CG_SERIAL_BYTES), 16 * (int64_t)of->statistic_count);
    if (root)
        cg_serial_open(&serial);
    void *actual[CGDIST_MOST_STATISTICS], *expected[CGDIST_MOST_STATISTICS];
    for (int n = 0; n < of->statistic_count; n++) {
        actual[n] = cg_verify_buffer(job, 8 * serial.window_size);
        expected[n] = cg_verify_buffer(job, 8 * serial.window_size);
    }
    const cg_tiling windows = cg_tiling_of(&of->results, serial.window);
    for (int64_t w = 0; w < windows.count && cg_job_step(job, (double)w / (double)windows.count); w++) {
        const cg_box window = cg_tile_at(&windows, root ? w : -1);
        for (int n = 0; n < of->statistic_count; n++)
            cg_array_read(written[n], &window, written[n]->type, actual[n]);
        cg_serial_reduce(&serial, &window, &(cg_serial_task){&window, expected, .claimed = actual});
        for (int n = 0; n < of->statistic_count; n++)
            compare_box(job, written[n], &window, actual[n], expected[n]);
    }
}
