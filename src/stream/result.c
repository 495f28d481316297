#include "stream/result.h"
#include "array/file.h"
#include "array/generated.h"
#include "array/memory.h"
#include "array/source.h"
#include "io/netcdf/available.h"
#include "io/read/formats.h"

#include <ctype.h>
#include <stdlib.h>

#define HEADER_BYTES (16 * CG_KIB) /* a margin for the attributes and coordinates that are not yet known */

cg_result cg_result_of(cg_job *job, cgdist_array **caller) {
    if (caller)
        *caller = NULL;
    return (cg_result){.job = job, .caller = caller};
}

static cg_result *first_of(cg_result *r) {
    return r->first ? r->first : r;
}

static int count_of(const cg_result *r) {
    return r ? 1 + count_of(r->next) : 0;
}

cg_result *cg_result_dataset(cg_result *first, const char *name, cgdist_array **caller) {
    cg_result *last = first;
    while (last->next)
        last = last->next;
    cg_result *r = first->label ? cg_calloc(first->job->error, 1, sizeof *r) : first;
    if (r && r != first) {
        *r = cg_result_of(first->job, caller);
        r->first = first;
        r->index = last->index + 1;
        last->next = r;
    }
    if (r)
        r->label = name;
    return r;
}

static void settle_name(cg_result *r, bool several) {
    const char *output = r->job->options.output;
    r->dataset.name = r->name.dataset;
    if (!output || !cg_split_output(output, &r->name, r->job->error) || !r->label)
        return;
    const bool named = strlen(r->name.path) < strlen(output);
    if (!named)
        r->name.dataset[0] = '\0';
    if ((several || !named) && !cg_append(r->name.dataset, sizeof r->name.dataset, "/%s", r->label))
        cg_fail(r->job->error, "the name of the dataset %s is too long", r->label);
}

/* Text under one of these names would change how the values are read, or break the file's structure. */
static void check_attributes(cg_job *job) {
    static const char reserved[] =
        "_* cgdist_* scale_factor add_offset missing_value valid_range valid_min valid_max "
        "coordinates grid_mapping CLASS NAME DIMENSION_LIST DIMENSION_LABELS REFERENCE_LIST MATLAB_*";
    for (int i = 0; i < job->options.attribute_count; i++) {
        const char *text = job->options.attributes ? job->options.attributes[i] : NULL;
        const size_t length = text ? strcspn(text, "=") : 0;
        char name[256];
        if (length == 0 || !text[length] || !cg_format(name, sizeof name, "%.*s", (int)length, text) ||
            (!isalpha((unsigned char)*name) && *name != '_') || strpbrk(name, "/\n\t") || name[length - 1] == ' ')
            cg_fail(job->error,
                    "--attr takes NAME=TEXT, with a name that starts with a letter and has no slash, not '%s'",
                    text ? text : "");
        else if (cg_is_among(name, reserved))
            cg_fail(job->error, "--attr cannot set %s, which tells how a file is to be read", name);
    }
}

static void set_attributes(cg_result *r) {
    for (int i = 0; r->metadata && i < r->job->options.attribute_count; i++) {
        const char *text = r->job->options.attributes[i], *equals = strchr(text, '=');
        const char *name = cg_store_print(&r->metadata->store, "%.*s", (int)(equals - text), text);
        if (name)
            cg_set_text(r->metadata, name, equals + 1);
    }
}

bool cg_result_allowed(cg_result *r) {
    cg_job *job = r->job;
    const char **names = (const char **)cg_calloc(job->error, count_of(r), sizeof *names);
    if (!job->options.output && !r->caller)
        cg_fail(job->error, "%s needs an output file, or a place for its result", job->what);
    for (cg_result *each = r; names && each; each = each->next) {
        settle_name(each, r->next);
        names[each->index] = each->name.dataset;
    }
    check_attributes(job);
    if (cg_agree(job->team) && job->options.output && job->team->rank == 0)
        cg_job_may_write(job, &(cg_target){r->name.path, names, count_of(r), job->options.overwrite, r->option},
                         job->error);
    free((void *)names);
    return cg_agree_with_root(job->team);
}

void cg_result_describe(cg_result *r, const cg_box *whole, bool scalar, cgdist_dtype type) {
    r->dataset.whole = *whole;
    r->dataset.scalar = scalar;
    r->dataset.type = type;
    r->dataset.compress = r->job->options.output && !scalar ? r->job->options.compress : 0;
    cg_metadata_release(r->metadata);
    r->dataset.metadata = r->metadata = cg_metadata_new(scalar ? 0 : whole->axes, r->job->error);
    if (!r->first)
        cg_job_describe(r->job, whole, scalar, type);
}

static void reserve(cg_result *r) {
    const cg_job *job = r->job;
    int64_t least = 0, plain = 0;
    for (const cg_result *each = r; each; each = each->next) {
        least += cg_output_least_bytes(&each->dataset, 1);
        plain += cg_box_size(&each->dataset.whole) * cg_size_of(each->dataset.type);
    }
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
    for (int i = 0; i < r->job->input_count; i++)
        if (cg_box_same_shape(&r->job->inputs[i]->whole, &r->dataset.whole))
            cg_metadata_take(r->metadata, cg_array_metadata(r->job->inputs[i]), NULL);
}

void cg_result_inherit(cg_result *r, const cgdist_array *from, cg_likeness likeness) {
    cg_metadata_inherit(r->metadata, cg_array_metadata(from), likeness);
}

void cg_result_attribute(cg_result *r, cg_attribute attribute) {
    assert(!r->output && r->dataset.attribute_count < CG_MOST_ATTRIBUTES);
    if (attribute.text || attribute.integers || attribute.reals)
        r->attributes[r->dataset.attribute_count++] = attribute;
    r->dataset.attributes = r->attributes;
}

/* The newest line comes first, as with NCO and CDO. It has no date, so that the same command gives the same file. */
static void add_history(cg_metadata *m, const char *command) {
    const char *before = cg_attribute_text(&m->globals, "history");
    const bool more = before && *before;
    const char *history = cg_store_print(&m->store, "%s%s%s", command, more ? "\n" : "", more ? before : "");
    cg_set_attribute(&m->store, &m->globals, (cg_attribute){"history", history});
}

static void complete(cg_result *r) {
    const cg_job *job = r->job;
    const char *command = job->options.command ? job->options.command : job->what;
    assert(r->dataset.name && r->metadata && "the result was allowed and described");
    cg_result_attribute(r, (cg_attribute){"cgdist_order", .text = job->column_major ? "column" : NULL});
    cg_result_attribute(r, (cg_attribute){"cgdist_version", .text = CGDIST_VERSION});
    cg_result_attribute(r, (cg_attribute){"cgdist_command", .text = command});
    add_history(r->metadata, command);
    if (r->first && r->dataset.tile_size == 0) {
        assert(cg_box_same_shape(&r->dataset.whole, &r->first->dataset.whole));
        r->dataset.tile_size = r->first->dataset.tile_size;
        memcpy(r->dataset.chunk, r->first->dataset.chunk, sizeof r->dataset.chunk);
    }
}

/* Only rank 0 makes the file's structure, so only it needs the library. */
static bool is_netcdf(const cg_result *r) {
    const char *ending = strrchr(cg_base_name(r->name.path), '.');
    if (r->job->team->rank != 0 || !ending || strcmp(ending, ".nc") != 0)
        return false;
    const char *problem = cg_netcdf_problem();
    if (problem)
        cg_say(r->job->context, CGDIST_WARNING, "%s will be plain HDF5, which netCDF's tools read but cannot edit: %s",
               r->name.path, problem);
    return !problem;
}

static void open_file(cg_result *r) {
    const cg_job *job = r->job;
    const bool netcdf = is_netcdf(r);
    bool wanted = false;
    r->datasets = cg_calloc(job->error, count_of(r), sizeof *r->datasets);
    for (cg_result *each = r; r->datasets && each; each = each->next) {
        complete(each);
        each->dataset.netcdf = netcdf;
        r->datasets[each->index] = each->dataset;
        wanted |= each->caller != NULL;
    }
    cg_temporary_discard(&r->reservation);
    if (cg_agree(job->team))
        r->output = cg_output_begin(job->team, r->name.path, job->options.overwrite, r->datasets, count_of(r),
                                    job->device->threads);
    if (r->output && wanted && !cg_output_is_shared(r->output))
        cg_fail(job->error,
                "not all ranks can see %s, so it cannot be handed back as an array; ask for the file or for the array",
                r->name.path);
}

bool cg_result_is_resident(const cg_result *r) {
    const cg_job *job = r->job;
    const cgdist_context *c = job->context;
    if (job->options.output || !c->gpu || !job->options.on_device)
        return !job->options.output && job->device->backend->host_memory;
    int64_t bytes = 0;
    for (r = r->first ? r->first : r; r; r = r->next)
        bytes += cg_ceil_div(cg_box_size(&r->dataset.whole), job->team->size) * cg_size_of(r->dataset.type);
    /* A quarter of what is free is left for the work. */
    const int64_t taken = cg_combined(job->team, CG_MOST, c->pool->in_use[CG_DEVICE_MEMORY]);
    return bytes <= (c->device_limit - taken) / 4 * 3;
}

static void open_memory(cg_result *r, const cg_partition *partition, bool on_device) {
    cg_memory_array view =
        cg_memory_view(r->job->context, &r->dataset.whole, r->dataset.type, partition, NULL, on_device);
    view.array.scalar = r->dataset.scalar;
    view.array.column_major = r->job->column_major;
    view.array.metadata = r->metadata;
    r->array = cg_array_in_new_buffer(&view);
}

bool cg_result_open(cg_result *r, const cg_partition *partition) {
    cg_job *job = r->job;
    assert(!r->first && !r->output && !r->array);
    for (cg_result *each = r; each && cg_ok(job->error); each = each->next)
        set_attributes(each);
    if (!cg_agree(job->team) || job->options.dry_run)
        return false;
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->options.output)
        open_file(r);
    const bool on_device = job->context->gpu && cg_result_is_resident(r);
    for (cg_result *each = r; each && !job->options.output; each = each->next)
        open_memory(each, partition, on_device);
    cg_job_phase(job, before);
    return cg_agree(job->team);
}

void cg_result_put(cg_result *r, const cg_box *tile, const void *data) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    if (first_of(r)->output)
        cg_output_put(first_of(r)->output, r->index, tile, data);
    else if (cg_ok(r->job->error))
        cg_memory_store(r->array, tile, data);
    cg_job_phase(r->job, before);
}

void cg_result_wait(cg_result *r) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    if (first_of(r)->output)
        cg_output_wait(first_of(r)->output);
    cg_job_phase(r->job, before);
}

/* Only rank 0 need be able to see the file, so the others get a stand-in of the same shape. */
static cgdist_array *read_back(const cg_result *r, const char *path) {
    const cg_job *job = r->job;
    if (job->team->rank == 0)
        return cg_array_of_dataset(job->context, cg_dataset_open_in(path, r->name.dataset, true, job->error));
    const cg_generated zeros = cg_generated_array(job->context, &r->dataset.whole, r->dataset.type, CGDIST_ZEROS, 0);
    return cg_array_new(&zeros.array, sizeof zeros);
}

const cgdist_array *cg_result_finish(cg_result *r) {
    const cg_phase before = cg_job_phase(r->job, CG_WRITE);
    cg_result *first = first_of(r);
    if (first->output && !first->finished && cg_output_finish(first->output))
        for (cg_result *each = first; each; each = each->next)
            each->array = read_back(each, cg_output_path(first->output));
    first->finished = true;
    cg_job_phase(r->job, before);
    return cg_agree(r->job->team) ? r->array : NULL;
}

/* The array that was read back gives way to one for the caller. That is opened first, so that nothing can fail once the
 * file is in place. */
static void commit(cg_result *r) {
    cg_job *job = r->job;
    cg_job_phase(job, CG_WRITE);
    const bool whole = cg_agree(job->team);
    for (cg_result *each = r; each; each = each->next) {
        cgdist_free(each->array);
        if (whole && each->caller && cg_ok(job->error))
            each->written = cg_dataset_open_in(cg_output_path(r->output), each->name.dataset, true, job->error);
        if (each->written)
            cg_dataset_rename(each->written, r->name.path, job->error);
        each->array = cg_array_of_dataset(job->context, each->written);
    }
    cg_output_commit(r->output);
    if (cg_output_unsynced(r->output))
        cg_say(job->context, CGDIST_WARNING, "%s is written, but may not outlast a crash: syncing its folder gave %s",
               r->name.path, strerror(cg_output_unsynced(r->output)));
    cg_output_close(r->output);
    r->output = NULL;
    const bool committed = cg_agree(job->team); /* and all ranks have let go of the temporary name */
    for (const cg_result *each = r; committed && each; each = each->next)
        if (each->written)
            cg_dataset_restamp(each->written);
}

void cg_result_abandon(cg_result *r) {
    cg_output_close(r->output);
    cgdist_free(r->array);
    r->output = NULL;
    r->array = NULL;
}

cgdist_status cg_result_end(cg_result *r) {
    cg_job *job = r->job;
    cg_job_phase(job, CG_OTHER);
    cg_temporary_discard(&r->reservation);
    if (r->output)
        cg_output_wait(r->output);
    cg_job_release(job); /* before the commit, since the device may yet report a failure */
    if (!job->inputs_held)
        cg_job_inputs_held(job);
    if (r->output)
        commit(r);
    const bool well = cg_agree(job->team);
    free(r->datasets);
    for (cg_result *each = r, *next; each; each = next) {
        next = each->next;
        if (well && each->caller)
            *each->caller = each->array;
        else
            cgdist_free(each->array);
        cg_metadata_release(each->metadata);
        if (each != r)
            free(each);
    }
    *r = (cg_result){.job = job};
    return cg_job_conclude(job);
}
