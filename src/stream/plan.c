/* Tiles that fit the memory, suit the device, and follow the chunks of the inputs and of the output. */
#include "stream/plan.h"

#define OUTPUT_CHUNK_BYTES CG_MIB

/* In elements: the lines that a tile should have in a contiguous file, and how large it may grow for their sake. */
enum { SHORTEST_RUN = 256, GOOD_RUN = 1024, WIDEST_TILE = 4 << 20 };

int64_t cg_tile_bytes(const cg_job *job) {
    return job->context->gpu ? 16 * CG_MIB : cg_min(4 * CG_MIB * job->context->least_threads, 32 * CG_MIB);
}

static bool goes_to_file(const cg_result *result) {
    return result && result->job->options.output;
}

/* Compressed chunks may reach beyond the tile; plain tiles may have to pass through rank 0. */
int64_t cg_result_bytes(const cg_result *result) {
    int64_t bytes = 0;
    for (; goes_to_file(result); result = result->next)
        bytes += (result->dataset.compress ? 2 : result->job->team->size > 1) * cg_size_of(result->dataset.type);
    return bytes;
}

cg_plan cg_plan_with(cg_job *job, cg_result *result, const cg_box *whole, const int64_t *wanted) {
    assert(!result || result->dataset.whole.axes == whole->axes);
    const int split = cg_split_axis(whole);
    cg_plan plan = {.partition = {whole->count[split], 1, job->team->size}, .tile_size = 1};
    int64_t tile[CGDIST_MAX_AXES], *chunk = result && result->dataset.compress ? result->dataset.chunk : NULL;
    cg_box largest = cg_box_of(whole->axes, wanted);
    memcpy(tile, largest.count, sizeof tile);
    largest.count[split] = cg_min(tile[split], cg_row_count(&plan.partition, 0));
    if (chunk) {
        cg_tile_shape(&largest, NULL, OUTPUT_CHUNK_BYTES / cg_size_of(result->dataset.type), chunk);
        for (int a = 0; a < whole->axes; a++) {
            chunk[a] = cg_ceil_div(largest.count[a], cg_ceil_div(largest.count[a], chunk[a]));
            tile[a] = tile[a] < whole->count[a] ? tile[a] / chunk[a] * chunk[a] : tile[a];
        }
        plan.partition.grain = chunk[split];
    }
    const cg_box slab = cg_slab_of(whole, &plan.partition, job->team->rank);
    plan.tiling = cg_tiling_of(&slab, tile);
    plan.steps = cg_combined(job->team, CG_MOST, plan.tiling.count);
    int64_t written = 1;
    for (int a = 0; a < whole->axes; a++) {
        int64_t length = a == split ? cg_min(tile[a], cg_row_count(&plan.partition, 0)) : tile[a];
        plan.tile_size *= length;
        written *= chunk ? cg_round_up(length, chunk[a]) : length;
    }
    if (result)
        result->dataset.tile_size = written;
    return plan;
}

bool cg_plan_fits(cg_job *job, int64_t bytes, int64_t steps) {
    job->report->plan.memory = bytes;
    job->report->plan.limit = cg_job_memory(job);
    job->report->plan.steps = steps;
    return bytes <= cg_job_memory(job) ||
           cg_fail(job->error, "%s needs at least %s on each rank, and may take %s; raise --memory", job->what,
                   cg_bytes_text((double)bytes).text, cg_bytes_text((double)cg_job_memory(job)).text);
}

cg_box cg_input_grain(const cg_job *job, const cg_box *whole) {
    cg_box grain = cg_box_empty(whole->axes);
    for (int a = 0; a < whole->axes; a++)
        grain.count[a] = 1;
    for (int i = 0; i < job->input_count; i++) {
        const int64_t *chunk = cg_box_same_shape(&job->inputs[i]->whole, whole) ? cg_array_chunk(job->inputs[i]) : NULL;
        for (int a = 0; chunk && a < whole->axes; a++)
            grain.count[a] = cg_clamp(chunk[a], grain.count[a], whole->count[a]);
    }
    return grain;
}

/* Adds grains along the last axes until their lines in a contiguous file have `run` elements. */
static cg_box widened(cg_box grain, const cg_box *whole, int64_t run) {
    for (int a = whole->axes - 1; a >= 0; a--) {
        grain.count[a] = cg_min(whole->count[a], cg_round_up(run, grain.count[a]));
        if (grain.count[a] < whole->count[a])
            break;
        run = cg_ceil_div(run, whole->count[a]);
    }
    return grain;
}

/* Tall, thin chunks would be written a few values at a time. Tiles then cut across them, and the reader spills them. */
cg_box cg_grain_for_file(const cg_box *grain, const cg_box *whole, int64_t budget) {
    const cg_box least = widened(*grain, whole, SHORTEST_RUN);
    return cg_box_size(&least) <= budget ? *grain : widened(*grain, whole, GOOD_RUN);
}

cg_plan cg_plan_stream(cg_job *job, cg_result *result, const cg_box *whole, int64_t bytes) {
    cg_box grain = cg_input_grain(job, whole);
    /* A tile grows to a chunk for each thread, within reason, so that they all have one to decompress. */
    const int64_t most = 256 * CG_MIB / 8, threads = job->context->least_threads;
    /* With one thread and no file to write, one chunk of fair size is best: it is decompressed in place. */
    const bool by_chunk =
        threads == 1 && !job->context->gpu && !goes_to_file(result) && cg_box_size(&grain) >= 64 * CG_KIB;
    int64_t wanted = cg_max(by_chunk ? 0 : cg_tile_bytes(job) / 8, cg_min(cg_box_size(&grain) * threads, most));
    const bool contiguous = goes_to_file(result) && !result->dataset.compress;
    const cg_box wide = widened(grain, whole, GOOD_RUN);
    if (contiguous)
        wanted = cg_max(wanted, cg_min(cg_box_size(&wide), WIDEST_TILE));
    bytes += cg_result_bytes(result);
    const int64_t budget = cg_min(wanted, cg_job_memory(job) / bytes);
    if (contiguous)
        grain = cg_grain_for_file(&grain, whole, budget);
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(whole, grain.count, budget, tile);
    cg_plan plan = cg_plan_with(job, result, whole, tile);
    /* Where a tile is part of a chunk, the next one should be in the same chunk, which the reader keeps. */
    plan.tiling.first_axis_fastest = grain.count[0] > tile[0];
    cg_plan_fits(job, plan.tile_size * bytes, plan.steps);
    return plan;
}
