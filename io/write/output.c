#include "io/write/output.h"
#include "io/write/sink.h"
#include "io/write/skeleton.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

struct cg_output {
    cg_team *team;
    const char *path;
    bool overwrite, finished;
    bool shared; /* all ranks can see the file */
    cg_temporary file;
    cg_hdf_scope scope; /* on rank 0, holds `handle` while HDF5 has the file open */
    hid_t handle;
    bool compresses; /* some dataset does, so HDF5 keeps the file open to the end */
    int count;
    cg_sink sinks[];
};

static int64_t plain_bytes(const cg_output_dataset *dataset) {
    return dataset->compress ? 0 : cg_box_size(&dataset->whole) * cg_size_of(dataset->type);
}

int64_t cg_output_least_bytes(const cg_output_dataset *datasets, int count) {
    int64_t bytes = 2 * CG_KIB;
    for (int i = 0; i < count; i++)
        bytes += plain_bytes(&datasets[i]);
    return bytes;
}

static bool hdf5_wrote(cg_output *o) {
    return !o->scope.failed || cg_fail(o->team->error, "cannot write %s: %s", o->path, o->scope.why);
}

static void close_hdf5(cg_output *o) {
    for (int i = 0; i < o->count; i++)
        cg_hdf_pass_on(&o->sinks[i].scope, &o->scope);
    cg_hdf_release(&o->scope);
}

/* Rank 0 makes the file and reserves its space, so that a full disk shows before the work. */
static void create_file(cg_output *o, const cg_output_dataset *datasets) {
    if (!cg_temporary_create(&o->file, o->path, cg_output_least_bytes(datasets, o->count), o->team->error))
        return;
    o->handle = cg_create_skeleton(&o->scope, &o->file, datasets, o->count, o->team->error);
    for (cg_sink *sink = o->sinks; sink < o->sinks + o->count && !o->scope.failed && cg_ok(o->team->error); sink++)
        if (sink->layout->compress)
            sink->dataset = cg_hdf_hold(&sink->scope, H5Dopen2(o->handle, sink->layout->name, H5P_DEFAULT));
        else
            sink->places = cg_allocate_places(&o->scope, o->handle, sink->layout, o->team->error);
    if (!o->compresses)
        close_hdf5(o);
    hdf5_wrote(o);
    for (const cg_sink *sink = o->sinks; sink < o->sinks + o->count; sink++) {
        const cg_box block = cg_box_of(sink->layout->whole.axes, sink->places.blocks.tile);
        for (int64_t i = 0; i < sink->places.blocks.count && cg_ok(o->team->error); i++)
            cg_temporary_allocate(&o->file, sink->places.offsets[i],
                                  cg_box_size(&block) * cg_size_of(sink->layout->type), o->team->error);
    }
}

/* NFS does not keep the page that two slabs share coherent between hosts, even if one of them is its server. */
static bool can_write_directly(cg_output *o) {
    enum { UNSEEN, MAY_BE_NFS, OTHER_HOST, FINDINGS };
    struct statfs system;
    const bool seen = o->team->rank == 0 || cg_temporary_join(&o->file);
    int64_t found[FINDINGS] = {
        [UNSEEN] = !seen,
        [MAY_BE_NFS] = seen && (fstatfs(o->file.descriptor, &system) != 0 || system.f_type == NFS_SUPER_MAGIC),
        [OTHER_HOST] = o->team->node != 0};
    cg_combine_integers(o->team, CG_MOST, found, FINDINGS);
    o->shared = !found[UNSEEN];
    return o->shared && !(found[MAY_BE_NFS] && found[OTHER_HOST]);
}

static void share_places(cg_team *team, cg_places *places) {
    cg_broadcast(team, 0, &places->blocks, sizeof places->blocks);
    if (team->rank != 0)
        places->offsets = cg_calloc(team->error, places->blocks.count, sizeof *places->offsets);
    if (cg_agree(team))
        cg_broadcast(team, 0, places->offsets, places->blocks.count * (int64_t)sizeof *places->offsets);
}

static bool open_sinks(cg_output *o) {
    cg_team *team = o->team;
    cg_broadcast(team, 0, o->file.path, sizeof o->file.path);
    cg_broadcast(team, 0, o->file.target, sizeof o->file.target);
    const bool direct = can_write_directly(o);
    for (cg_sink *sink = o->sinks; sink < o->sinks + o->count; sink++) {
        if (!sink->layout->compress)
            share_places(team, &sink->places);
        sink->direct = direct && !sink->layout->compress;
        cg_sink_open(sink);
    }
    return cg_agree(team);
}

cg_output *cg_output_begin(cg_team *team, const char *path, bool overwrite, const cg_output_dataset *datasets,
                           int count, int threads) {
    assert(count > 0);
    cg_output *o = cg_calloc(team->error, 1, sizeof *o + (size_t)count * sizeof *o->sinks);
    if (o) {
        *o = (cg_output){.team = team, .path = path, .overwrite = overwrite, .count = count};
        for (int i = 0; i < count; i++) {
            o->sinks[i] =
                (cg_sink){.team = team, .layout = &datasets[i], .path = path, .file = &o->file, .threads = threads};
            o->compresses |= datasets[i].compress > 0;
        }
        if (team->rank == 0 && cg_ok(team->error))
            create_file(o, datasets);
    }
    if (cg_agree(team) && o && open_sinks(o))
        return o;
    cg_output_close(o);
    return NULL;
}

void cg_output_wait(cg_output *o) {
    for (int i = 0; i < o->count; i++)
        cg_sink_wait(&o->sinks[i]);
}

void cg_output_put(cg_output *o, int dataset, const cg_box *tile, const void *data) {
    assert(dataset >= 0 && dataset < o->count && !o->finished);
    cg_output_wait(o);
    cg_sink_put(&o->sinks[dataset], tile, data);
}

static void write_late_attributes(cg_output *o) {
    for (const cg_sink *sink = o->sinks; sink < o->sinks + o->count; sink++) {
        const cg_output_dataset *dataset = sink->layout;
        if (dataset->late_count == 0)
            continue;
        if (o->scope.count == 0)
            o->handle = cg_reopen_skeleton(&o->scope, o->file.path);
        cg_hdf_scope s = {0};
        cg_write_attributes(&s, cg_hdf_hold(&s, H5Dopen2(o->handle, dataset->name, H5P_DEFAULT)),
                            dataset->late_attributes, dataset->late_count);
        cg_hdf_pass_on(&s, &o->scope);
    }
}

bool cg_output_finish(cg_output *o) {
    cg_team *team = o->team;
    assert(!o->finished);
    o->finished = true;
    cg_output_wait(o);
    if (team->rank != 0)
        cg_temporary_sync(&o->file, team->error);
    if (cg_agree(team) && team->rank == 0) {
        write_late_attributes(o);
        close_hdf5(o);
        hdf5_wrote(o);
        cg_temporary_sync(&o->file, team->error);
    }
    return cg_agree(team);
}

const char *cg_output_path(const cg_output *o) {
    return o->file.path;
}

bool cg_output_is_shared(const cg_output *o) {
    return o->shared;
}

static void commit_file(cg_output *o) {
    assert(o->finished);
    const char **names = cg_calloc(o->team->error, o->count, sizeof *names);
    if (!names)
        return;
    for (int i = 0; i < o->count; i++)
        names[i] = o->sinks[i].layout->name;
    cg_temporary_commit(&o->file, &(cg_target){o->path, names, o->count, o->overwrite}, o->team->error);
    free((void *)names);
}

bool cg_output_commit(cg_output *o) {
    if (cg_agree(o->team) && o->team->rank == 0)
        commit_file(o);
    return cg_agree_with_root(o->team);
}

int cg_output_unsynced(const cg_output *o) {
    return o->file.unsynced;
}

void cg_output_close(cg_output *o) {
    if (!o)
        return;
    cg_output_wait(o);
    for (int i = 0; i < o->count; i++)
        cg_sink_close(&o->sinks[i]);
    cg_hdf_release(&o->scope);
    cg_temporary_discard(&o->file);
    free(o);
}
