#include "ops/reduce/plan.h"
#include "ops/reduce/feed.h"
#include "ops/reduce/records.h"
#include "stream/pipeline.h"

#define MOST_PIECE (32 * CG_MIB)        /* cells */
#define MOST_BLOCK_BYTES (256 * CG_MIB) /* twice that where values are gathered */
#define GPU_WARPS 8192                  /* that keep a large card busy */
#define TRADE_COST 16                   /* of a result, in cells */
#define PAGE_CELLS 1024                 /* shorter runs of a file cost as much to read as this */

/* The part of the input that the busiest rank reads if each takes its own slab of results. */
static double busiest_share(const cg_reduction *of) {
    const int split = cg_split_axis(&of->results);
    const int64_t rows = of->results.count[split], mine = cg_ceil_div(rows, of->job->team->size);
    if (of->groups && split == of->first)
        return of->groups->consecutive ? (double)mine / (double)rows : 1;
    const cg_box chunk = cg_chunk_along(of, false);
    int64_t grain = 1, row = 1;
    for (int a = chunk.axes - 1; a >= 0; row *= of->a->whole.count[a--])
        if (of->result_axis[a] == split)
            grain = cg_max(cg_array_decode_cost(of->a) > 0 ? chunk.count[a] : 1, PAGE_CELLS / row);
    return fmin(1, (double)cg_round_up(mine, grain) / (double)rows);
}

static bool sharing_pays(const cg_reduction *of) {
    const double cells = (double)cg_box_size(&of->a->whole), results = (double)cg_box_size(&of->results);
    return cells / of->job->team->size + TRADE_COST * results < 0.9 * busiest_share(of) * cells;
}

/* Gathered values stay on one rank, so results that are long and few are narrowed even if they would fit. */
static void choose_narrowing(const cg_reduction *of, int64_t bytes, cg_reduce_plan *p) {
    const int64_t threads = of->job->context->least_threads;
    p->narrowing = (cg_narrowing){0, 1};
    if (!of->quantiles)
        return;
    const bool few = p->shared || cg_box_size(&of->results) < threads;
    if (cg_quantiles_bytes(of, p->narrowing, 1, 1) <= bytes / 2 && !(few && of->most_cells >= 4 * CG_MIB)) {
        p->shared = false;
        return;
    }
    static const int widths[] = {16, 11, 8, 4};
    for (int w = of->most_cells < 4 * CG_MIB; w < CG_COUNT(widths); w++) {
        p->narrowing.bits = widths[w];
        if (cg_quantiles_bytes(of, p->narrowing, 1, 1) <= bytes / 2)
            break;
    }
    p->narrowing.parts = cg_clamp(bytes / 2 / cg_quantiles_bytes(of, p->narrowing, 1, 1), 1, threads);
}

/* A GPU wants warps enough, and a CPU a few tasks for each thread; but a part must be worth its merging. */
static int64_t parts_for(const cg_reduction *of, const cg_reduce_plan *p) {
    const cgdist_context *context = of->job->context;
    int64_t inner = 1;
    for (int a = of->last + 1; a < p->piece.axes; a++)
        inner *= p->piece.count[a];
    const int64_t results = p->columns * p->groups, depth = cg_box_size(&p->piece) / results;
    const int64_t tasks = cg_ceil_div(results, cg_min(inner, context->gpu ? 32 : 256));
    const int64_t wanted = context->gpu ? GPU_WARPS : context->least_threads > 1 ? 2 * context->least_threads : 1;
    return cg_clamp(wanted / tasks, 1, cg_clamp(depth * cg_min(inner, 32) / 4096, 1, 1024));
}

static int64_t block_bytes(const cg_reduction *of, const cg_result *result, const cg_reduce_plan *p) {
    const int64_t results = p->columns * p->groups;
    return cg_records_bytes(of, results, p->parts, p->shared) +
           cg_quantiles_bytes(of, p->narrowing, p->columns, p->groups) +
           results * (8 * of->statistic_count + 1 + cg_result_bytes(result));
}

static int64_t size_of(const cg_reduction *of, const int64_t *tile) {
    const cg_box box = cg_box_of(of->results.axes, tile);
    return cg_box_size(&box);
}

/* Blocks for pieces of about so many cells. Pieces follow the input's layout, so that it is read in order; but narrow
 * and deep ones keep the records in the cache. What does not fit gives way where that reads the least twice. */
static void choose_blocks(const cg_reduction *of, const cg_result *result, int64_t cells, int64_t bytes,
                          cg_reduce_plan *p, int64_t *tile) {
    const cg_box chunk = cg_chunk_along(of, false), *whole = &of->a->whole;
    int64_t natural[CGDIST_MAX_AXES], columns = 1;
    cg_tile_shape(whole, cg_array_chunk(of->a), cells, natural);
    for (int a = 0; a < whole->axes; a++)
        columns *= cg_is_reduced(of, a) ? 1 : natural[a];
    if (cells <= MOST_PIECE)
        columns = cg_min(columns, cg_max(cg_box_size(&chunk), (of->job->context->gpu ? 256 : 64) * CG_KIB));
    p->groups = cg_group_count(of, &of->results);
    p->parts = 1;
    int64_t narrowest = cg_box_size(&chunk);
    if (of->groups && of->groups->along_one_axis)
        narrowest = cg_max(narrowest, 16 * CG_KIB);
    if (of->groups && of->groups->consecutive)
        p->groups = cg_min(p->groups, cg_ceil_div(2 * cells / columns, of->column_cells / p->groups));
    for (;;) {
        cg_results_tile(of, columns, p->groups, tile);
        p->columns = size_of(of, tile) / p->groups;
        const int64_t needed = block_bytes(of, result, p);
        if (needed <= bytes || p->columns * p->groups == 1)
            return;
        if (p->columns > narrowest || p->groups == 1)
            columns = cg_max(cg_ceil_div(p->columns, 2), p->columns > narrowest && p->groups > 1 ? narrowest : 1);
        else
            p->groups = cg_ceil_div(p->groups, 2);
    }
}

static void choose_piece(const cg_reduction *of, int64_t cells, const int64_t *tile, cg_reduce_plan *p) {
    const cg_box chunk = cg_chunk_along(of, true);
    int64_t depth = cells / p->columns;
    if (p->shared)
        depth = cg_min(depth, cg_max(of->column_cells / of->job->team->size,
                                     cg_array_decode_cost(of->a) > 0 ? cg_box_size(&chunk) : 1));
    p->piece = of->a->whole;
    cg_input_tile(of, tile, depth, p->piece.count);
}

/* A piece has a chunk for each thread to decode, and is a few values deep even where a chunk is one. */
static int64_t wanted_cells(const cg_reduction *of) {
    const cg_box across = cg_chunk_along(of, false), along = cg_chunk_along(of, true);
    const int64_t deep = cg_max(cg_box_size(&along) * of->job->context->least_threads, cg_min(4, of->column_cells));
    return cg_max(cg_tile_bytes(of->job) / cg_size_of(of->rules.type), cg_min(cg_box_size(&across) * deep, MOST_PIECE));
}

/* A GPU that reads in place needs far larger pieces to reach its speed; but a probe must follow a whole one. */
static int64_t cells_in_place(const cg_reduction *of) {
    if (!of->job->context->gpu || of->quantiles || !cg_array_is_resident(of->a, &of->a->whole, of->rules.type))
        return 0;
    const int64_t columns = cg_box_size(&of->a->whole) / of->column_cells;
    const bool probed = of->job->report->check == CGDIST_CHECK_SAMPLE;
    return probed ? cg_min(columns, CG_LARGEST_IN_PLACE / CG_SAMPLE_CELLS) * CG_SAMPLE_CELLS : CG_LARGEST_IN_PLACE;
}

/* The pieces and the blocks take what they need of three quarters of the memory. The rest is for the serial path. */
bool cg_plan_reduction(const cg_reduction *of, cg_result *result, cg_reduce_plan *p) {
    cg_job *job = of->job;
    const int64_t memory = cg_job_memory(job);
    const int64_t for_blocks = cg_min(memory / 2, (of->quantiles ? 2 : 1) * MOST_BLOCK_BYTES);
    *p = (cg_reduce_plan){.shared = sharing_pays(of)};
    choose_narrowing(of, for_blocks, p);
    const int64_t wanted = wanted_cells(of);
    int64_t tile[CGDIST_MAX_AXES], bytes = 0;
    for (int64_t cells = cg_max(wanted, cells_in_place(of));; cells /= 2) {
        choose_blocks(of, result, cells, for_blocks, p, tile);
        choose_piece(of, cells, tile, p);
        p->parts = parts_for(of, p);
        bytes = block_bytes(of, result, p) + cg_feed_bytes(of, &p->piece, p->groups);
        const bool light = cells <= wanted || cg_feed_side_bytes(of, &p->piece, p->groups) <= cg_tile_bytes(job);
        if ((light && bytes <= memory / 4 * 3) || cells == 1)
            break;
    }
    const cg_plan dealt = cg_plan_with(job, result, &of->results, tile);
    p->partition = dealt.partition;
    p->blocks = p->shared ? cg_tiling_of(&of->results, dealt.tiling.tile) : dealt.tiling;
    p->steps = p->shared ? p->blocks.count : dealt.steps;
    const int64_t tally = cg_tally_bytes(of), spare = cg_min(memory / 8, CG_SERIAL_BYTES);
    p->probes = cg_clamp(cg_min(2 * CG_SAMPLE_CELLS / of->column_cells, spare / tally), 2, CG_MOST_PROBES);
    p->mending = cg_serial_plan(of, spare, 0);
    int64_t pieces = cg_quantile_passes(of, p->narrowing);
    for (int a = 0; a < p->piece.axes; a++)
        pieces *= cg_is_reduced(of, a) ? cg_ceil_div(of->a->whole.count[a], p->piece.count[a]) : 1;
    return cg_plan_fits(job, bytes + p->mending.bytes + (p->probes - 2) * tally,
                        p->steps * cg_ceil_div(pieces, p->shared ? job->team->size : 1));
}
