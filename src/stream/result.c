#include "stream/result.h"
#include "array/file.h"
#include "array/generated.h"
#include "array/memory.h"
#include "array/source.h"
#include "io/read/formats.h"

#define HEADER_BYTES (16 * CG_KIB) /* a margin for the attributes and coordinates that are not yet known */

cg_result cg_result_of(cg_job *job, cgdist_array **caller) {
    if (caller)
        *caller = NULL;
    return (cg_result){.job = job, .caller = caller};
}

bool cg_result_allowed(cg_result *r) {
    cg_job *job = r->job;
    const char *output = job->options.output;
    if (!output && !r->caller)
        cg_fail(job->error, "%s needs an output file, or a place for its result", job->what);
    else if (output)
        cg_split_output(output, &r->name, job->error);
    if (!cg_agree(job->team))
        return false;
    r->dataset.name = r->name.dataset;
    if (output && job->team->rank == 0)
        cg_job_may_write(job, &(cg_target){r->name.path, &r->dataset.name, 1, job->options.overwrite}, job->error);
    return cg_agree_with_root(job->team);
}

void cg_result_describe(cg_result *r, const cg_box *whole, bool scalar, cgdist_dtype type) {
    r->dataset.whole = *whole;
    r->dataset.scalar = scalar;
    r->dataset.type = type;
    r->dataset.compress = r->job->options.output && !scalar ? r->job->options.compress : 0;
    cg_job_describe(r->job, whole, scalar, type);
}

static void reserve(cg_result *r) {
    const cg_job *job = r->job;
    const int64_t least = cg_output_least_bytes(&r->dataset, 1);
    const int64_t plain = cg_box_size(&r->dataset.whole) * cg_size_of(r->dataset.type);
    if (job->options.dry_run)
        cg_wrote(r->name.path, cg_lack_of_room(r->name.path, least + HEADER_BYTES), job->error);
    else
        cg_temporary_reserve(&r->reservation, r->name.path, least + HEADER_BYTES, job->error);
    if (cg_ok(job->error) && r->dataset.compress && cg_lack_of_room(r->name.path, plain))
        cg_say(job->context, CGDIST_WARNING, "%s has no room for %s, so it will fit only if it compresses well",
               r->name.path, cg_bytes_text((double)plain).text);
}

bool cg_result_reserve(cg_result *r) {
    if (r->job->options.output && r->job->team->rank == 0)
        reserve(r);
    return cg_agree_with_root(r->job->team);
}

void cg_result_like_inputs(cg_result *r) {
    for (int a = 0; a < r->dataset.whole.axes; a++)
        for (int i = 0; i < r->job->input_count && !r->dataset.dimensions[a].dataset; i++)
            r->dataset.dimensions[a] = cg_array_dimension(r->job->inputs[i], a);
}

void cg_result_attribute(cg_result *r, cg_attribute attribute) {
    assert(!r->output && r->dataset.attribute_count < CG_MOST_ATTRIBUTES);
    if (attribute.text || attribute.integers || attribute.reals)
        r->attributes[r->dataset.attribute_count++] = attribute;
    r->dataset.attributes = r->attributes;
}

static void open_file(cg_result *r) {
    const cg_job *job = r->job;
    assert(r->dataset.name && "the output was allowed");
    cg_result_attribute(r, (cg_attribute){"units", .text = r->units});
    cg_result_attribute(r, (cg_attribute){"cgdist_order", .text = job->column_major ? "column" : NULL});
    cg_result_attribute(r, (cg_attribute){"cgdist_version", .text = CGDIST_VERSION});
    cg_result_attribute(
        r, (cg_attribute){"cgdist_command", .text = job->options.command ? job->options.command : job->what});
    cg_temporary_discard(&r->reservation);
    r->output = cg_output_begin(job->team, r->name.path, job->options.overwrite, &r->dataset, 1, job->device->threads);
    if (r->output && r->caller && !cg_output_is_shared(r->output))
        cg_fail(job->error,
                "not all ranks can see %s, so it cannot be handed back as an array; ask for the file or for the array",
                r->name.path);
}

static void open_memory(cg_result *r, const cg_partition *partition) {
    cg_memory_array view = cg_memory_view(r->job->context, &r->dataset.whole, r->dataset.type, partition, NULL, false);
    view.array.scalar = r->dataset.scalar;
    view.array.column_major = r->job->column_major;
    view.array.units = r->units;
    r->array = cg_array_in_new_buffer(&view);
}

bool cg_result_open(cg_result *r, const cg_partition *partition) {
    cg_job *job = r->job;
    assert(!r->output && !r->array);
    if (!cg_agree(job->team) || job->options.dry_run)
        return false;
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->options.output)
        open_file(r);
    else
        open_memory(r, partition);
    cg_job_phase(job, before);
    return cg_agree(job->team);
}

void cg_result_put(cg_result *r, const cg_box *tile, const void *data) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    if (r->output)
        cg_output_put(r->output, 0, tile, data);
    else if (cg_ok(r->job->error))
        cg_memory_store(r->array, tile, data);
    cg_job_phase(r->job, before);
}

void cg_result_wait(cg_result *r) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    if (r->output)
        cg_output_wait(r->output);
    cg_job_phase(r->job, before);
}

/* Only rank 0 need be able to see the file, so the others get a stand-in of the same shape. */
static cgdist_array *read_back(const cg_result *r) {
    const cg_job *job = r->job;
    if (job->team->rank == 0)
        return cg_array_of_dataset(job->context,
                                   cg_dataset_open_in(cg_output_path(r->output), r->name.dataset, true, job->error));
    const cg_generated zeros = cg_generated_array(job->context, &r->dataset.whole, r->dataset.type, CGDIST_ZEROS, 0);
    return cg_array_new(&zeros.array, sizeof zeros);
}

const cgdist_array *cg_result_finish(cg_result *r) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    if (r->output && cg_output_finish(r->output))
        r->array = read_back(r);
    cg_job_phase(r->job, before);
    return cg_agree(r->job->team) ? r->array : NULL;
}

/* The array that was read back gives way to one under the file's own name. */
static void commit(cg_result *r) {
    cg_job *job = r->job;
    cg_job_phase(job, CG_WRITE);
    cgdist_free(r->array);
    r->array = NULL;
    if (cg_output_commit(r->output) && r->caller)
        r->array =
            cg_array_of_dataset(job->context, cg_dataset_open_in(r->name.path, r->name.dataset, false, job->error));
    if (cg_output_unsynced(r->output))
        cg_say(job->context, CGDIST_WARNING, "%s is written, but may not outlast a crash: syncing its folder gave %s",
               r->name.path, strerror(cg_output_unsynced(r->output)));
    cg_output_close(r->output);
    r->output = NULL;
}

cgdist_status cg_result_end(cg_result *r) {
    cg_job *job = r->job;
    cg_job_phase(job, CG_OTHER);
    cg_temporary_discard(&r->reservation);
    if (r->output)
        cg_output_wait(r->output);
    cg_job_release(job); /* before the commit, since the device may yet report a failure */
    if (r->output)
        commit(r);
    if (cg_agree(job->team) && r->caller)
        *r->caller = r->array;
    else
        cgdist_free(r->array);
    r->array = NULL;
    return cg_job_conclude(job);
}
