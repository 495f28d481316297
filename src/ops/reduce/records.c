#include "ops/reduce/records.h"

enum { BATCH = 2048, FOLDED_AT_ONCE = 4 };

/* The kind of record that a statistic comes from; -1 if any will do. */
static int kind_for(const cg_reduction *of, cgdist_reduction op) {
    if (op == CGDIST_COUNT || cg_is_quantile(op))
        return -1;
    if (op == CGDIST_MIN || op == CGDIST_MAX)
        return op == CGDIST_MIN ? CG_OF_MIN : CG_OF_MAX;
    if (of->weights)
        return of->rules.squares ? CG_OF_WEIGHTED_MOMENTS : CG_OF_WEIGHTED_SUM;
    return of->rules.squares ? CG_OF_MOMENTS : CG_OF_SUM;
}

static int place_of(const cg_records *r, int kind) {
    int k = 0;
    while (k < r->kinds && kind >= 0 && (int)r->kind[k] != kind)
        k++;
    return k;
}

static cg_records choose_kinds(const cg_reduction *of) {
    cg_records r = {of, .kind = {CG_OF_MAX}};
    for (int s = 0; s < of->statistic_count; s++) {
        const int kind = kind_for(of, of->statistics[s].op);
        if (kind >= 0 && place_of(&r, kind) == r.kinds)
            r.kind[r.kinds++] = (cg_record_kind)kind;
    }
    r.kinds += r.kinds == 0;
    return r;
}

static int64_t record_bytes(cg_record_kind kind) {
    return cg_record_words(kind) * (int64_t)sizeof(double);
}

static int64_t largest_record(const cg_records *r) {
    int64_t bytes = 0;
    for (int k = 0; k < r->kinds; k++)
        bytes = cg_max(bytes, record_bytes(r->kind[k]));
    return bytes;
}

int64_t cg_records_bytes(const cg_reduction *of, int64_t results, int64_t parts, bool traded) {
    const cg_records r = choose_kinds(of);
    int64_t bytes = traded ? largest_record(&r) : 0;
    for (int k = 0; k < r.kinds; k++)
        bytes += record_bytes(r.kind[k]) * parts * cg_mirror_copies(of->job);
    return bytes * results;
}

cg_records cg_records_new(const cg_reduction *of, int64_t results, int64_t parts, bool traded) {
    cg_records r = choose_kinds(of);
    r.parts = parts;
    for (int k = 0; k < r.kinds; k++)
        r.memory[k] = cg_job_mirror(of->job, results * parts * record_bytes(r.kind[k]));
    r.incoming = traded ? cg_job_host(of->job, results * largest_record(&r)) : NULL;
    return r;
}

void cg_records_clear(cg_records *r, int64_t count) {
    r->count = count;
    for (int k = 0; k < r->kinds; k++)
        cg_zero(r->of->job->device, CG_MAIN, r->memory[k].device, count * r->parts * record_bytes(r->kind[k]));
}

void cg_records_add(const cg_records *r, const cg_binned *on_device) {
    assert(on_device->outer * on_device->bins * on_device->inner == r->count);
    for (int k = 0; k < r->kinds; k++)
        cg_run_axis(r->of->job->device, CG_MAIN,
                    &(cg_axis_args){r->kind[k], *on_device, r->parts, r->memory[k].device});
}

void cg_records_download(const cg_records *r) {
    cg_device *device = r->of->job->device;
    const int64_t stride = r->parts * r->count;
    for (int k = 0; k < r->kinds; k++) {
        const cg_mirror m = r->memory[k];
        for (int64_t parts = r->parts, left; parts > 1; parts = left) {
            left = cg_ceil_div(parts, FOLDED_AT_ONCE);
            cg_run_fold_records(
                device, CG_MAIN,
                &(cg_fold_records_args){{0, left * r->count}, r->kind[k], parts * r->count, stride, m.device});
        }
        if (m.host != m.device && r->count > 0)
            cg_run_copy(
                device, CG_MAIN,
                &(cg_copy_args){m.host, m.device, 8 * r->count, cg_record_words(r->kind[k]), 8 * stride, 8 * stride});
    }
    cg_sync_stream(device, CG_MAIN);
}

static cg_record_array array_of(const cg_records *r, int k, int64_t first) {
    return (cg_record_array){r->kind[k], (const double *)r->memory[k].host + first, r->parts * r->count};
}

static void load(double *record, cg_record_array from, int64_t i) {
    for (int w = 0; w < cg_record_words(from.kind); w++)
        record[w] = from.words[w * from.stride + i];
}

bool cg_records_tally(const cg_records *r, int64_t i, int64_t cells, cg_tally tally) {
    cg_tally_clear(tally);
    for (int k = 0; k < r->kinds; k++) {
        double record[CG_RECORD_MOST] = {0};
        load(record, array_of(r, k, 0), i);
        if (cg_record_spoilt(record, r->kind[k]))
            return false;
        cg_record_tally(record, r->kind[k], cells, tally);
    }
    return true;
}

/* Merges `count` records into kind k's from `first` on. */
static void merge_all(const cg_records *r, int k, int64_t first, int64_t count, cg_record_array from) {
    const cg_record_array to = array_of(r, k, first);
#pragma omp parallel for if (count > BATCH) num_threads(r->of->job->device->threads)
    for (int64_t i = 0; i < count; i++) {
        double record[CG_RECORD_MOST] = {0}, other[CG_RECORD_MOST] = {0};
        load(record, to, i);
        load(other, from, i);
        if (other[CG_RECORD_VALID] != 0)
            cg_record_merge(record, other, from.kind);
        for (int w = 0; w < cg_record_words(to.kind); w++)
            ((double *)r->memory[k].host)[w * to.stride + first + i] = record[w];
    }
}

/* A slab is whole rows, so its part of the block is one run of results. */
static int64_t run_of(const cg_reduction *of, const cg_box *block, const cg_partition *partition, int rank,
                      int64_t *first) {
    const cg_box slab = cg_slab_of(&of->results, partition, rank), part = cg_box_intersect(&slab, block);
    *first = cg_box_size(&part) > 0 ? cg_box_offset(block, part.start) : 0;
    return cg_box_size(&part);
}

void cg_records_trade(const cg_records *r, const cg_box *block, const cg_partition *partition) {
    cg_team *team = r->of->job->team;
    const double start = cg_now();
    int64_t mine = 0, theirs = 0;
    const int64_t taken = run_of(r->of, block, partition, team->rank, &mine);
    for (int d = 1; d < team->size; d++) {
        const int taker = (team->rank + d) % team->size, giver = (team->rank - d + team->size) % team->size;
        const int64_t given = run_of(r->of, block, partition, taker, &theirs);
        for (int k = 0; k < r->kinds; k++) {
            const int words = cg_record_words(r->kind[k]);
            cg_message messages[2 * CG_RECORD_MOST];
            for (int w = 0; w < words; w++) {
                double *out = (double *)r->memory[k].host + w * r->parts * r->count + theirs;
                messages[w] = (cg_message){giver, w, false, r->incoming + w * taken, 8 * taken};
                messages[words + w] = (cg_message){taker, w, true, out, 8 * given};
            }
            cg_transfer(team, messages, 2 * words);
            merge_all(r, k, mine, taken, (cg_record_array){r->kind[k], r->incoming, taken});
        }
    }
    team->exchange_seconds += cg_now() - start;
}

bool cg_records_round(const cg_records *r, const cg_box *part, int64_t first, void *const *out, bool *spoilt) {
    const cg_reduction *of = r->of;
    const int64_t count = cg_box_size(part);
    int64_t overflow = count;
    memset(spoilt, 0, (size_t)count);
#pragma omp parallel for if (count > BATCH) num_threads(of->job->device->threads) reduction(min : overflow)
    for (int64_t begin = 0; begin < count; begin += BATCH)
        for (int s = 0; s < of->statistic_count; s++) {
            const cgdist_reduction op = of->statistics[s].op;
            const cg_record_array records = array_of(r, place_of(r, kind_for(of, op)), first);
            const int64_t end = cg_min(begin + BATCH, count);
            const int64_t at =
                cg_is_quantile(op) ? end : cg_round_records(of, op, records, part, begin, end, out[s], spoilt);
            overflow = at < end ? cg_min(overflow, at) : overflow;
        }
    if (overflow < count)
        cg_sum_overflowed(of, part, overflow);
    return memchr(spoilt, true, (size_t)count);
}
