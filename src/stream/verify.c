#include "stream/verify.h"
#include "check/serial.h"
#include "stream/plan.h"

#define FULL_CHECK_OPERATIONS 1e9
#define FULL_CHECK_ON_DEVICE 1e6 /* where no file is read, the serial path would be all of the time */
enum { EXTRA_SAMPLES = 2, MANY_CHUNKS = 100 };

cgdist_check cg_choose_check(cg_job *job, double operations) {
    cgdist_check mode = job->options.check;
    bool on_device = false;
    for (int i = 0; i < job->input_count; i++) {
        operations += cg_array_decode_cost(job->inputs[i]);
        on_device |= job->inputs[i]->on_device;
    }
    if (job->inputs_held && mode != CGDIST_CHECK_OFF && cg_watch_changed(&job->watch)) {
        cg_say(
            job->context, CGDIST_WARNING,
            "an input has changed since it was loaded; the result is that of the earlier version, and is not checked");
        mode = CGDIST_CHECK_OFF;
    }
    if (mode == CGDIST_CHECK_AUTO)
        mode = operations <= (on_device ? FULL_CHECK_ON_DEVICE : FULL_CHECK_OPERATIONS) ? CGDIST_CHECK_FULL
                                                                                        : CGDIST_CHECK_SAMPLE;
    job->report->check_passed = mode != CGDIST_CHECK_OFF && !job->options.dry_run;
    return job->report->check = mode;
}

void *cg_verify_buffer(cg_job *job, int64_t bytes) {
    return job->team->rank == 0 && job->report->check != CGDIST_CHECK_OFF ? cg_job_host(job, bytes) : NULL;
}

int64_t cg_window_size(const cg_job *job, int64_t bytes) {
    return cg_clamp(cg_job_memory(job) / bytes, 1, CG_MIB);
}

void cg_check_failed(cg_job *job, const char *format, ...) {
    char finding[512];
    va_list args;
    va_start(args, format);
    cg_vformat(finding, sizeof finding, format, args);
    va_end(args);
    cg_fail_as(job->error, CGDIST_CHECK_FAILED,
               "the serial check of %s on %s failed: %s. No result is kept; suspect the hardware or a fault in cgdist",
               job->what, job->inputs[0]->name, finding);
}

/* A sample keeps within one block, which is a chunk where the inputs are compressed, and else the whole array. */
static cg_box sample_block(const cg_job *job, const cg_box *whole) {
    for (int i = 0; i < job->input_count; i++) {
        const int64_t *chunk = cg_array_chunk(job->inputs[i]);
        if (chunk && chunk[0] && cg_array_decode_cost(job->inputs[i]) > 0 &&
            cg_box_same_shape(&job->inputs[i]->whole, whole))
            return cg_input_grain(job, whole);
    }
    return *whole;
}

/* Rows row - 1 and row, or a part of each. The first sample starts at the first element and the last ends at the last;
 * these two take a second row only from the same block. */
static cg_box sample_at(const cg_verification *v, const cg_box *block, int64_t row) {
    const cg_box *whole = &v->actual->whole;
    const int split = cg_split_axis(whole);
    const int64_t rows = whole->count[split];
    const cg_tiling blocks = cg_tiling_of(whole, block->count);
    const int64_t any = (int64_t)(cg_mix((uint64_t)row) % (uint64_t)blocks.count);
    const cg_box area = cg_tile_at(&blocks, row == 0 ? 0 : row == rows ? blocks.count - 1 : any);
    cg_box one_row = area, sample = area;
    one_row.count[split] = 1;
    cg_tile_shape(&one_row, v->sample_grain, v->sample_size, sample.count);
    for (int a = split + 1; a < whole->axes; a++) {
        const int64_t room = area.count[a] - sample.count[a];
        const int64_t anywhere = (int64_t)(cg_random_bits((uint64_t)a, (uint64_t)row) % (uint64_t)(room + 1));
        sample.start[a] += row == 0 ? 0 : row == rows ? room : anywhere;
    }
    sample.count[split] = cg_min(2, row == 0 || row == rows ? area.count[split] : rows);
    sample.start[split] = cg_clamp(row - 1, 0, rows - sample.count[split]);
    return sample;
}

cg_text cg_element_text(const void *values, cgdist_dtype type, int64_t i) {
    cg_text text = cg_real_text(cg_get_real(values, type, i));
    if (!cg_is_float(type))
        cg_format(text.text, sizeof text.text, "%lld", (long long)cg_get_integer(values, type, i));
    return text;
}

static bool compare_region(cg_job *job, const cg_verification *v, const cg_box *region, void *expected, void *actual) {
    const cgdist_dtype type = v->actual->type;
    const int split = cg_split_axis(&v->actual->whole);
    int64_t tile[CGDIST_MAX_AXES];
    cg_box grain = cg_input_grain(job, &v->actual->whole);
    if (job->options.output && !job->options.compress)
        grain = cg_grain_for_file(&grain, &v->actual->whole, v->window_size);
    cg_tile_shape(region, grain.count, v->window_size, tile);
    for (int a = 0; a < region->axes; a++)
        tile[a] = tile[a] == region->count[a] ? v->actual->whole.count[a] : tile[a];
    cg_tiling windows = cg_tiling_of(region, tile);
    windows.first_axis_fastest = grain.count[0] > tile[0];
    const bool full = job->report->check == CGDIST_CHECK_FULL;
    for (int64_t w = 0; w < windows.count && cg_job_step(job, full ? (double)w / (double)windows.count : -1); w++) {
        const cg_box window = cg_tile_at(&windows, w);
        v->expect(v->user, &window, expected);
        cg_array_read_on_root(v->actual, &window, type, actual);
        int64_t at = expected && cg_ok(job->error)
                         ? cg_serial_first_difference(actual, expected, v->tolerance, type, cg_box_size(&window))
                         : -1;
        if (at < 0)
            continue;
        int64_t index[CGDIST_MAX_AXES];
        int owner = 0;
        cg_box_index(&window, at, index);
        while (cg_first_row(v->partition, owner + 1) <= index[split])
            owner++;
        cg_check_failed(job, "at %s, rank %d has %s where the serial path has %s",
                        cg_index_text(window.axes, index).text, owner, cg_element_text(actual, type, at).text,
                        cg_element_text(expected, type, at).text);
    }
    return cg_agree(job->team);
}

void cg_verify(cg_job *job, const cg_verification *v) {
    if (!v->actual || job->report->check == CGDIST_CHECK_OFF)
        return;
    assert(v->partition->rows == v->actual->whole.count[cg_split_axis(&v->actual->whole)]);
    const cg_phase before = cg_job_phase(job, CG_CHECK);
    const cg_box *whole = &v->actual->whole;
    const int64_t bytes = cg_min(v->window_size, cg_box_size(whole)) * cg_size_of(v->actual->type);
    void *expected = cg_verify_buffer(job, bytes), *actual = cg_verify_buffer(job, bytes);
    const cg_box *region = job->report->check == CGDIST_CHECK_FULL ? whole : v->only_sample;
    if (region)
        compare_region(job, v, region, expected, actual);
    const int ranks = v->partition->ranks;
    const cg_box block = sample_block(job, whole);
    const int64_t blocks = cg_tiling_of(whole, block.count).count;
    const int extra = blocks == 1 || blocks >= MANY_CHUNKS ? EXTRA_SAMPLES : 0;
    int64_t last = -1;
    for (int s = 0; !region && s <= ranks + extra; s++) {
        const int64_t row = s <= ranks ? cg_first_row(v->partition, s)
                                       : (int64_t)(cg_mix((uint64_t)(s - ranks)) % (uint64_t)v->partition->rows);
        const cg_box sample = sample_at(v, &block, row);
        if (row != last && !compare_region(job, v, &sample, expected, actual))
            break;
        last = row;
    }
    cg_job_phase(job, before);
}
