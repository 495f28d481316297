#include "ops/reduce/quantiles.h"

/* The search for one order statistic: the top bits of its key, and its rank among the values that have those. */
typedef struct cg_target_key {
    uint64_t prefix;
    int64_t rank, candidates;
    bool repeats; /* an earlier target of the result has the same prefix, and counts for both */
} target;

static int key_bits(const cg_reduction *of) {
    return 8 * (int)cg_size_of(of->rules.type);
}

/* Keys order as their values do, and fill a word from its top. */
CG_INLINE uint64_t key_of(double x, cgdist_dtype type) {
    if (type == CGDIST_I32)
        return cg_key_of_integer((int64_t)x * ((int64_t)1 << 32));
    if (type != CGDIST_F32)
        return cg_key_of_real(x);
    const float narrow = (float)x;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return (uint64_t)(bits >> 31 ? ~bits : bits | UINT32_C(1) << 31) << 32;
}

static double value_of(uint64_t key, cgdist_dtype type) {
    if (type == CGDIST_I32)
        return (double)(cg_integer_of_key(key) >> 32);
    if (type != CGDIST_F32)
        return cg_real_of_key(key);
    const uint32_t bits = key >> 63 ? (uint32_t)(key >> 32) & INT32_MAX : ~(uint32_t)(key >> 32);
    float narrow;
    memcpy(&narrow, &bits, sizeof narrow);
    return narrow;
}

static int64_t gathered_values(const cg_reduction *of, int64_t columns, int64_t groups) {
    return columns * (groups > of->column_cells / of->most_cells ? of->column_cells : groups * of->most_cells);
}

static int64_t counts_of_result(const cg_reduction *of, cg_narrowing narrowing) {
    return (int64_t)2 * of->quantiles << narrowing.bits;
}

int64_t cg_quantiles_bytes(const cg_reduction *of, cg_narrowing narrowing, int64_t columns, int64_t groups) {
    if (!of->quantiles)
        return 0;
    if (!narrowing.bits)
        return 8 * gathered_values(of, columns, groups) + 16 * columns * groups;
    return columns * groups *
           (8 + 2 * (int64_t)sizeof(target) * of->quantiles + 8 * narrowing.parts * counts_of_result(of, narrowing));
}

cg_quantiles cg_quantiles_new(const cg_reduction *of, cg_narrowing narrowing, int64_t columns, int64_t groups) {
    cg_quantiles q = {of, narrowing};
    const int64_t results = columns * groups;
    if (!of->quantiles)
        return q;
    q.valid = cg_job_host(of->job, 8 * results);
    if (narrowing.bits) {
        q.targets = cg_job_host(of->job, 2 * (int64_t)sizeof(target) * of->quantiles * results);
        q.counts = cg_job_host(of->job, 8 * results * narrowing.parts * counts_of_result(of, narrowing));
    } else {
        q.start = cg_job_host(of->job, 8 * results);
        q.values = cg_job_host(of->job, 8 * gathered_values(of, columns, groups));
    }
    return q;
}

int cg_quantile_passes(const cg_reduction *of, cg_narrowing narrowing) {
    return narrowing.bits ? (int)cg_ceil_div(key_bits(of), narrowing.bits) : 1;
}

static target *targets_of(const cg_quantiles *q, int64_t i) {
    return q->targets + i * 2 * q->of->quantiles;
}

static int64_t *counts_at(const cg_quantiles *q, int64_t part, int64_t i) {
    return q->counts + (part * cg_box_size(&q->block) + i) * counts_of_result(q->of, q->narrowing);
}

static void clear_counts(const cg_quantiles *q) {
    memset(q->counts, 0, (size_t)(counts_at(q, q->narrowing.parts, 0) - q->counts) * sizeof *q->counts);
}

void cg_quantiles_begin(cg_quantiles *q, const cg_box *block) {
    q->block = *block;
    q->pass = 0;
    const int64_t count = q->of->quantiles ? cg_box_size(block) : 0;
    for (int64_t i = 0, start = 0; i < count; start += cg_cells_of_result(q->of, block, i++)) {
        q->valid[i] = 0;
        if (q->start)
            q->start[i] = start;
        for (int t = 0; q->targets && t < 2 * q->of->quantiles; t++)
            targets_of(q, i)[t] = (target){.repeats = t > 0};
    }
    if (q->counts)
        clear_counts(q);
}

/* The bits of the keys that earlier passes have settled, and how many this one does. */
static int settled(const cg_quantiles *q) {
    return q->pass * q->narrowing.bits;
}
static int settling(const cg_quantiles *q) {
    assert(q->narrowing.bits <= 16);
    return (int)cg_min(q->narrowing.bits, key_bits(q->of) - settled(q));
}

/* One thread's share of the values of result `i`: the places of its bin from `begin` up to `end`. */
CG_INLINE void take(const cg_quantiles *q, const cg_binned *in, cgdist_dtype type, int64_t part, int64_t i,
                    int64_t begin, int64_t end) {
    const int64_t inner = in->inner, first = i / (in->bins * inner) * in->length * inner + i % inner;
    const int32_t *order = in->order;
    const void *data = in->data;
    if (q->values) {
        double *values = q->values + q->start[i];
        int64_t valid = q->valid[i];
        if (valid + end - begin > cg_cells_of_result(q->of, &q->block, i))
            valid = -1; /* the labels have changed since they were counted */
        for (int64_t j = begin; j < end && valid >= 0; j++) {
            values[valid] = cg_get_real(data, type, first + (order ? order[j] : j) * inner);
            valid += !isnan(values[valid]);
        }
        q->valid[i] = valid < 0 ? CG_MAX_ELEMENTS + 1 : valid;
        return;
    }
    const uint64_t known = ~(UINT64_MAX >> settled(q)), digits = (UINT64_C(1) << settling(q)) - 1;
    const int shift = 64 - settled(q) - settling(q);
    for (int t = 0; t < 2 * q->of->quantiles; t++) {
        const target goal = targets_of(q, i)[t];
        int64_t *counts = counts_at(q, part, i) + ((int64_t)t << q->narrowing.bits);
        for (int64_t j = begin; !goal.repeats && j < end; j++) {
            const double x = cg_get_real(data, type, first + (order ? order[j] : j) * inner);
            if (!isnan(x) && (key_of(x, type) & known) == goal.prefix)
                counts[key_of(x, type) >> shift & digits]++;
        }
    }
}

void cg_quantiles_add(const cg_quantiles *q, const cg_binned *in) {
    const int64_t results = cg_box_size(&q->block), parts = q->narrowing.parts;
#pragma omp parallel for if (in->outer * in->length * in->inner > 16384) num_threads(q->of->job->device->threads) \
    schedule(dynamic, cg_ceil_div(results, 8 * in->bins * q->of->job->device->threads))
    for (int64_t task = 0; task < parts * results; task++) {
        const int64_t part = task / results, i = task % results, bin = i / in->inner % in->bins;
        const int64_t first = in->order ? in->starts[bin] : 0;
        const int64_t count = in->order ? in->starts[bin + 1] - first : in->length;
        const int64_t begin = first + count * part / parts, end = first + count * (part + 1) / parts;
        if (begin < end && in->type == CGDIST_F32)
            take(q, in, CGDIST_F32, part, i, begin, end);
        else if (begin < end)
            take(q, in, in->type, part, i, begin, end);
    }
}

static void aim(const cg_quantiles *q, int64_t i) {
    const int64_t *counts = counts_at(q, 0, i);
    for (int64_t d = 0; d < (int64_t)1 << settling(q); d++)
        q->valid[i] += counts[d];
    target *goal = targets_of(q, i);
    for (int s = 0; s < q->of->statistic_count; s++)
        for (int end = 0; end < 2 && cg_is_quantile(q->of->statistics[s].op); end++, goal++) {
            goal->rank = cg_quantile_place(&q->of->statistics[s], cg_max(1, q->valid[i])).rank[end];
            goal->candidates = q->valid[i];
        }
}

/* Gives false if this pass has not met the values that the one before did. */
static bool narrow(const cg_quantiles *q, int64_t i) {
    target *goal = targets_of(q, i);
    bool same = true;
    for (int t = 2 * q->of->quantiles - 1; t >= 0;
         t--) { /* downwards, so that the earlier prefixes are still the old */
        int counter = 0;
        while (goal[counter].prefix != goal[t].prefix)
            counter++;
        const int64_t *counts = counts_at(q, 0, i) + ((int64_t)counter << q->narrowing.bits);
        const int64_t candidates = goal[t].candidates, rank = goal[t].rank;
        int64_t below = 0;
        for (int64_t d = 0; d < (int64_t)1 << settling(q); below += counts[d++])
            if (below <= rank && rank < below + counts[d])
                goal[t] =
                    (target){goal[t].prefix | (uint64_t)d << (64 - settled(q) - settling(q)), rank - below, counts[d]};
        same &= below == candidates;
    }
    for (int t = 0; t < 2 * q->of->quantiles; t++) {
        goal[t].repeats = false;
        for (int earlier = 0; earlier < t; earlier++)
            goal[t].repeats |= goal[earlier].prefix == goal[t].prefix;
    }
    return same;
}

void cg_quantiles_end_pass(cg_quantiles *q, bool shared) {
    const cg_reduction *of = q->of;
    const int64_t results = of->quantiles ? cg_box_size(&q->block) : 0;
    const int64_t size = q->counts ? results * counts_of_result(of, q->narrowing) : 0;
    bool same = true;
    for (int64_t part = 1; part < q->narrowing.parts; part++)
        for (int64_t c = 0; c < size; c++)
            q->counts[c] += q->counts[part * size + c];
    if (shared && q->counts)
        cg_combine_integers(of->job->team, CG_SUM, q->counts, (int)size);
    for (int64_t i = 0; i < results; i++) {
        if (q->counts && q->pass == 0)
            aim(q, i);
        same &= q->counts ? narrow(q, i) : q->valid[i] <= CG_MAX_ELEMENTS;
    }
    if (!same)
        cg_fail(of->job->error, "an input changed while the quantiles of %s were sought; run it again", of->a->name);
    if (q->counts)
        clear_counts(q);
    q->pass++;
}

/* Moves to the front the values that are below the pivot, or not above it, without a branch. Gives how many. */
CG_INLINE int64_t partition(double *x, int64_t count, double pivot, bool or_equal) {
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = x[i];
        x[i] = x[front];
        x[front] = value;
        front += or_equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* The value of a rank. It ends in its place, with none that is less after it. The pivots are random, so no order of
 * the values is slow. */
static double select_rank(double *x, int64_t count, int64_t rank) {
    for (uint64_t round = 0; count > 1; round++) {
        const uint64_t bits = cg_random_bits((uint64_t)count, round);
        double three[3];
        for (int i = 0; i < 3; i++)
            three[i] = x[(int64_t)((double)(bits >> 21 * i & 0x1fffff) * 0x1p-21 * (double)count)];
        const double low = three[0] < three[1] ? three[0] : three[1], high = three[0] < three[1] ? three[1] : three[0];
        const double pivot = three[2] < low ? low : three[2] > high ? high : three[2];
        int64_t before = partition(x, count, pivot, false);
        if (rank < before) {
            count = before;
            continue;
        }
        if (before <= count / 8) { /* many may equal the pivot */
            before += partition(x + before, count - before, pivot, true);
            if (rank < before)
                return pivot;
        }
        x += before;
        count -= before;
        rank -= before;
    }
    return x[0];
}

static double quantile_of(const cg_quantiles *q, int64_t i, const cgdist_statistic *quantile, int number) {
    const int64_t valid = q->valid[i];
    if (valid == 0 || cg_too_few(&q->of->rules, quantile->op, valid, cg_cells_of_result(q->of, &q->block, i)))
        return NAN;
    const cg_between place = cg_quantile_place(quantile, valid);
    if (q->targets) {
        const target *goal = targets_of(q, i) + 2 * (ptrdiff_t)number;
        return cg_quantile_value(quantile, place, value_of(goal[0].prefix, q->of->rules.type),
                                 value_of(goal[1].prefix, q->of->rules.type));
    }
    double *x = q->values + q->start[i];
    const double low = select_rank(x, valid, place.rank[0]);
    double high = x[place.rank[1]];
    for (int64_t j = place.rank[1]; place.fraction > 0 && j < valid; j++)
        high = x[j] < high ? x[j] : high;
    return cg_quantile_value(quantile, place, low, high);
}

void cg_quantiles_store(const cg_quantiles *q, const cg_box *part, int64_t first, void *const *out) {
    const cg_reduction *of = q->of;
    const int64_t count = of->quantiles ? cg_box_size(part) : 0;
#pragma omp parallel for if (count > 1 && count * of->most_cells > 16384) num_threads(of->job->device->threads)
    for (int64_t i = 0; i < count; i++)
        for (int s = 0, number = 0; s < of->statistic_count; s++)
            if (cg_is_quantile(of->statistics[s].op))
                ((double *)out[s])[i] = quantile_of(q, first + i, &of->statistics[s], number++);
}

bool cg_quantiles_agree(const cg_quantiles *q, int64_t i, const cg_stats *tally) {
    const cgdist_dtype type = q->of->rules.type;
    const int64_t valid = tally->cells - tally->nans;
    if (q->values) {
        cg_stats gathered = {0};
        cg_stats_add(&gathered, q->values + q->start[i], CGDIST_F64, cg_min(q->valid[i], valid), 1, false);
        return q->valid[i] == valid &&
               (type == CGDIST_I64 || cg_exact_round(&gathered.sum, -64) == cg_exact_round(&tally->sum, -64));
    }
    int64_t counted = 0, digit[2] = {1, 0};
    for (int end = 0; valid > 0 && end < 2; end++)
        digit[end] = (int64_t)(key_of(cg_stats_real(tally, end ? CGDIST_MAX : CGDIST_MIN, type, CGDIST_SKIP), type) >>
                               (64 - settling(q)));
    for (int64_t part = 0; part < q->narrowing.parts; part++)
        for (int64_t d = digit[0]; d <= digit[1]; d++)
            counted += counts_at(q, part, i)[d];
    return counted == valid;
}

bool cg_quantile_holds(const cg_quantiles *q, int64_t i, const cgdist_statistic *quantile, double value) {
    if (!q->values || cg_too_few(&q->of->rules, quantile->op, q->valid[i], cg_cells_of_result(q->of, &q->block, i)))
        return true;
    cg_claim claim = cg_claim_of(value);
    cg_claim_see(&claim, q->values + q->start[i], CGDIST_F64, 1, q->valid[i]);
    const double verdict = cg_claim_verdict(&claim, quantile);
    return verdict == value || (isnan(verdict) && isnan(value));
}
