#include "array/file.h"
#include "array/source.h"
#include "io/read/companions.h"
#include "io/read/formats.h"

#include <stdlib.h>

#define DECOMPRESSION_OPERATIONS 10 /* for each byte that comes out */

typedef struct {
    cgdist_array array;
    cg_dataset *dataset;
} file_array;

static cg_dataset *dataset_of(const cgdist_array *a) {
    return ((const file_array *)a)->dataset;
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_dataset_read(dataset_of(a), box, type, out, a->context->device.threads, &a->context->error);
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    const cg_dataset *d = dataset_of(a);
    for (int i = 0; i < d->file_count; i++)
        visit(user, &d->files[i], d->name);
}

static const int64_t *chunk(const cgdist_array *a) {
    return dataset_of(a)->chunk;
}

static double decode_cost(const cgdist_array *a) {
    const cg_dataset *d = dataset_of(a);
    const double bytes = (double)cg_box_size(&d->whole) * (double)cg_kind_size(d->decoding.kind);
    return d->compressed ? DECOMPRESSION_OPERATIONS * bytes : 0;
}

static const cg_metadata *metadata(const cgdist_array *a) {
    return cg_read_metadata(dataset_of(a), &a->context->error);
}

static void destroy(cgdist_array *a) {
    cg_error ignored = {0}; /* a file that was only read loses nothing if closing it fails */
    cg_dataset_close(dataset_of(a), &ignored);
}

static const cg_source file_source = {.read = read_box,
                                      .visit_files = visit_files,
                                      .chunk = chunk,
                                      .decode_cost = decode_cost,
                                      .metadata = metadata,
                                      .destroy = destroy};

cgdist_array *cg_array_of_dataset(cgdist_context *c, cg_dataset *d) {
    if (!d)
        return NULL;
    const file_array prototype = {{.source = &file_source,
                                   .context = c,
                                   .name = d->name,
                                   .units = d->units,
                                   .whole = d->whole,
                                   .scalar = d->scalar,
                                   .column_major = d->column_major,
                                   .type = cg_natural_type(&d->decoding)},
                                  d};
    cgdist_array *a = cg_array_new(&prototype.array, sizeof prototype);
    if (!a)
        cg_dataset_close(d, &c->error);
    return a;
}

const char *cgdist_array_file(const cgdist_array *a) {
    return a->source == &file_source ? dataset_of(a)->path : NULL;
}

/* An integer netCDF variable keeps its type, and so its exact values, unless it holds the default fill. */
static void look_for_default_fill(cgdist_context *c, cg_dataset *d) {
    cg_decoding plain = d->decoding;
    d->decoding.missing[d->decoding.missing_count++] = d->default_fill;
    const cg_box slab =
        cg_slab_of(&d->whole, &(cg_partition){d->whole.count[cg_split_axis(&d->whole)], 1, c->team.size}, c->team.rank);
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t most = cg_clamp(c->host_limit / (int64_t)sizeof(double), 1, 2 * CG_MIB);
    cg_tile_shape(&d->whole, d->chunk, most, tile);
    const cg_tiling tiling = cg_tiling_of(&slab, tile);
    double *values = cg_calloc(&c->error, cg_min(most, cg_box_size(&slab)), sizeof *values);
    bool found = false;
    for (int64_t t = 0; values && !found && t < tiling.count; t++) {
        const cg_box box = cg_tile_at(&tiling, t);
        int64_t count =
            cg_dataset_read(d, &box, CGDIST_F64, values, c->device.threads, &c->error) ? cg_box_size(&box) : 0;
        for (int64_t i = 0; i < count; i++)
            found |= isnan(values[i]);
    }
    free(values);
    cg_dataset_rest(d);
    if (!cg_combined(&c->team, CG_MOST, found))
        d->decoding = plain;
}

/* Each rank opens the file for itself; on a node's own disk, the same name may be another file. */
static void check_same_everywhere(cgdist_context *c, const cg_dataset *d) {
    uint64_t hash = cg_mix((uint64_t)d->decoding.kind << 2 | (uint64_t)d->compressed << 1 | d->may_hold_default_fill);
    for (int a = 0; a < d->whole.axes; a++)
        hash = cg_random_bits(cg_random_bits(hash, (uint64_t)d->whole.count[a]), (uint64_t)d->chunk[a]);
    int64_t both[2] = {(int64_t)hash, (int64_t)~hash};
    cg_combine_integers(&c->team, CG_MOST, both, 2);
    if (both[0] != ~both[1])
        cg_fail(&c->error, "%s is not the same on all ranks; put it on a file system that they share", d->name);
}

cgdist_status cgdist_open(cgdist_context *c, const char *name, unsigned flags, cgdist_array **array) {
    if (!cg_enter(c))
        return cg_array_deliver(c, NULL, array);
    cg_dataset *d = cg_dataset_open(name ? name : "", flags & CGDIST_RAW, &c->error);
    if (cg_agree(&c->team) && d)
        check_same_everywhere(c, d);
    if (cg_agree(&c->team) && d && d->may_hold_default_fill)
        look_for_default_fill(c, d);
    return cg_array_deliver(c, cg_array_of_dataset(c, d), array);
}

cgdist_status cgdist_list(cgdist_context *c, const char *name, unsigned flags,
                          void (*visit)(void *user, const cgdist_dataset_info *info), void *user) {
    if (cg_enter(c) && c->team.rank == 0)
        cg_list_datasets(name ? name : "", flags & CGDIST_RAW, visit, user, &c->error);
    if (c->usable)
        cg_agree_with_root(&c->team);
    return c->error.status;
}
