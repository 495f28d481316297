#include "solver/multigrid/spread.h"

static int64_t *take_table(cg_job *job, int64_t entries) {
    return cg_job_host(job, (entries + 1) * (int64_t)sizeof(int64_t));
}

cg_spread cg_finest_spread(cg_job *job, const cg_partition *partition, bool periodic) {
    const cg_spread s = {partition->ranks,      job->team->rank, periodic,
                         partition->ranks == 1, partition->rows, take_table(job, partition->ranks)};
    for (int rank = 0; s.first_made && rank <= s.ranks; rank++) {
        s.first_made[rank] = cg_first_row(partition, rank);
        assert(s.first_made[rank] % 2 == 0 || s.first_made[rank] == s.bands);
    }
    return s;
}

static int64_t first_owned(const cg_spread *s, int rank) {
    return cg_min(cg_round_up(s->first_made[rank], 2), s->bands);
}

cg_spread cg_spread_below(cg_job *job, const cg_spread *above) {
    const int ranks = above->gathered ? 1 : above->ranks;
    const int64_t bands = cg_ceil_div(above->bands, 2);
    const cg_spread s = {ranks, ranks > 1 ? above->rank : 0, above->periodic,       above->gathered,
                         bands, take_table(job, ranks),      take_table(job, bands)};
    for (int rank = 1; s.first_made && rank <= ranks; rank++)
        s.first_made[rank] = rank == ranks ? bands : cg_ceil_div(first_owned(above, rank), 2);
    return s;
}

/* A level that one rank has whole wraps around by itself, and its windows do not count beyond the ends. */
static bool wraps_by_itself(const cg_spread *s) {
    int rank = 0;
    while (first_owned(s, rank + 1) == 0)
        rank++;
    return s->periodic && (s->gathered || first_owned(s, rank + 1) == s->bands);
}

static cg_range bands_of(const cg_spread *s, cg_part part, int rank) {
    const cg_range made = {s->first_made[rank], s->first_made[rank + 1]}, all = {0, s->bands};
    if (part == CG_MADE)
        return made;
    if (s->gathered)
        return all;
    const cg_range owned = {first_owned(s, rank), first_owned(s, rank + 1)};
    if (part == CG_OWNED || made.begin == made.end)
        return owned;
    if (wraps_by_itself(s))
        return all;
    const cg_range window = {made.begin - 1, owned.end + 1};
    return s->periodic ? window : (cg_range){cg_max(window.begin, 0), cg_min(window.end, s->bands)};
}

cg_range cg_bands_of(const cg_spread *s, cg_part part) {
    return bands_of(s, part, s->rank);
}

/* -1, 0 or 1: how many times round the axis a band lies. */
static int turn_of(const cg_spread *s, int64_t band) {
    return band < 0 ? -1 : band >= s->bands;
}

static int64_t start_of(const cg_spread *s, const int64_t *first, int64_t band) {
    return first[band - turn_of(s, band) * s->bands] + turn_of(s, band) * first[s->bands];
}

static int64_t window_start(const cg_spread *s, int rank) {
    return start_of(s, s->first_node, bands_of(s, CG_WINDOW, rank).begin);
}

int64_t cg_place_of_band(const cg_spread *s, int64_t band) {
    return start_of(s, s->first_node, band) - window_start(s, s->rank) + 1;
}

cg_items cg_places_of(const cg_spread *s, cg_part part) {
    const cg_range bands = cg_bands_of(s, part);
    return (cg_items){cg_place_of_band(s, bands.begin), cg_place_of_band(s, bands.end)};
}

int64_t cg_place_shift(const cg_spread *s, int side) {
    const cg_range made = cg_bands_of(s, CG_MADE);
    const int64_t band = side ? made.end : made.begin - 1;
    int maker = 0;
    while (s->first_made[maker + 1] <= band - turn_of(s, band) * s->bands)
        maker++;
    return window_start(s, maker) - window_start(s, s->rank) +
           (wraps_by_itself(s) ? 0 : turn_of(s, band) * cg_node_count(s));
}

static cg_exchange plan(cg_job *job, const cg_spread *s, const int64_t *first, cg_part from, cg_part to,
                        int64_t first_band) {
    const cg_exchange none = {0};
    if (s->ranks == 1 || (s->gathered && from != CG_MADE) || first[s->bands] == 0)
        return none;
    cg_range *tables = cg_job_host(job, 2 * (int64_t)s->ranks * (int64_t)sizeof *tables);
    if (!tables)
        return none;
    for (int i = 0; i < 2 * s->ranks; i++) {
        const cg_range bands = bands_of(s, i < s->ranks ? from : to, i % s->ranks);
        tables[i] = (cg_range){start_of(s, first, bands.begin), start_of(s, first, bands.end)};
    }
    const cg_ranges ranges = {first[s->bands], s->periodic, s->ranks, 1, tables, tables + s->ranks};
    const cg_distribution distribution = cg_range_distribution(&ranges, s->rank, start_of(s, first, first_band));
    return cg_exchange_new(job, &distribution);
}

cg_exchange cg_plan_nodes(cg_job *job, const cg_spread *s, cg_part from, cg_part to) {
    return plan(job, s, s->first_node, from, to, cg_bands_of(s, CG_WINDOW).begin);
}

cg_exchange cg_plan_delivery(cg_job *job, const cg_spread *s, const int64_t *first) {
    return plan(job, s, first, CG_MADE, CG_OWNED, s->gathered ? 0 : s->first_made[s->rank]);
}
