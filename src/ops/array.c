#include "ops/array.h"
#include "mpi/gather.h"

#include <stdlib.h>

void cg_copy_box(cg_device *device, const cg_box *region, void *to, const cg_box *to_frame, const void *from,
                 const cg_box *from_frame, int64_t size) {
    const cg_runs runs = cg_runs_of(region, to_frame, from_frame);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        cg_run_copy(device, CG_MAIN,
                    &(cg_copy_args){(char *)to + at[0] * size, (const char *)from + at[1] * size, runs.length * size,
                                    runs.lines, runs.stride[0] * size, runs.stride[1] * size});
    }
}

static void extract(const void *user, const cg_box *region, void *to, const cg_box *frame) {
    const cgdist_array *a = user;
    if (a->slabs.on_device) {
        cg_copy_box(&a->context->device, region, to, frame, a->slabs.data, &a->slabs.frame, a->slabs.element_size);
        cg_sync_stream(&a->context->device, CG_MAIN);
    } else if (to) {
        cg_box_copy(region, to, frame, a->slabs.data, &a->slabs.frame, a->slabs.element_size);
    }
}

void cg_array_read(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cgdist_context *c = a->context;
    if (a->origin == CG_IN_FILE) {
        cg_dataset_read(a->dataset, box, type, out, c->device.threads, &c->error);
        return;
    }
    const cgdist_dtype own = a->origin == CG_IN_SLABS || a->type == CGDIST_F32 ? a->type : CGDIST_F64;
    void *values = own == type ? out : cg_calloc(&c->error, cg_box_size(box), (size_t)cg_size_of(own));
    const cg_box wanted = cg_ok(&c->error) ? *box : cg_box_empty(box->axes);
    if (a->origin == CG_IN_SLABS)
        cg_gather_box(&c->team, &(cg_slabs){&a->whole, &a->slabs.partition, a->slabs.element_size, extract, a}, &wanted,
                      values);
    else
        cg_generate_box(a, &wanted, values);
    if (own == type)
        return;
    cg_misfit misfit = CG_NO_MISFIT;
    if (cg_ok(&c->error))
        cg_decode(&(cg_decoding){.kind = cg_kind_of(own)}, values, cg_box_size(box), type, out, 0, &misfit);
    cg_no_misfit(misfit, a->name, box, type, &c->error);
    free(values);
}

void cg_array_read_on_root(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    const cg_box nothing = cg_box_empty(box->axes);
    cg_array_read(a, a->context->team.rank == 0 ? box : &nothing, type, out);
}

static cgdist_array *make(cgdist_context *c, cgdist_array fields) {
    cgdist_array *a = cg_ok(&c->error) ? cg_calloc(&c->error, 1, sizeof *a) : NULL;
    fields.context = c;
    if (a)
        *a = fields;
    return a;
}

/* Hands an array to the caller if all ranks have theirs. */
static cgdist_status deliver(cgdist_context *c, cgdist_array *a, cgdist_array **array) {
    cgdist_status status = cg_leave(c);
    if (status != CGDIST_OK)
        cgdist_free(a);
    *array = status == CGDIST_OK ? a : NULL;
    return status;
}

cgdist_array *cg_array_in_slabs(cgdist_context *c, const cg_box *whole, cgdist_dtype type,
                                const cg_partition *partition) {
    cgdist_array *a = make(c, (cgdist_array){.origin = CG_IN_SLABS, .name = "an array", .whole = *whole, .type = type});
    if (!a)
        return NULL;
    a->slabs.partition = *partition;
    a->slabs.frame = cg_slab_of(whole, partition, c->team.rank);
    a->slabs.element_size = cg_size_of(type);
    a->slabs.data = cg_calloc(&c->error, cg_box_size(&a->slabs.frame), (size_t)cg_size_of(type));
    return a;
}

cgdist_array *cg_array_of_dataset(cgdist_context *c, cg_dataset *d) {
    cgdist_array *a = d ? make(c, (cgdist_array){.origin = CG_IN_FILE,
                                                 .name = d->name,
                                                 .whole = d->whole,
                                                 .scalar = d->scalar,
                                                 .column_major = d->column_major,
                                                 .type = cg_natural_type(&d->decoding),
                                                 .dataset = d})
                        : NULL;
    if (!a)
        cg_dataset_close(d, &c->error);
    else if (d->units)
        a->units = cg_strdup(&c->error, d->units);
    return a;
}

static bool valid_description(cgdist_context *c, cgdist_dtype type, int axes, const int64_t *shape) {
    if (type == CGDIST_DTYPE_AUTO || (unsigned)type > CGDIST_I64)
        return cg_fail(&c->error, "an array's type is f32, f64, i32 or i64");
    return ((shape || axes == 0) && cg_shape_valid(axes, shape)) ||
           cg_fail(&c->error, "a shape has at most %d axes, each at least 1 long, and at most 2^48 elements",
                   CGDIST_MAX_AXES);
}

cgdist_status cgdist_allocate(cgdist_context *c, cgdist_dtype type, int axes, const int64_t *shape,
                              cgdist_array **array) {
    cgdist_array *a = NULL;
    if (cg_enter(c) && valid_description(c, type, axes, shape)) {
        const cg_box whole = cg_box_of(axes, shape);
        a = cg_array_in_slabs(c, &whole, type, &(cg_partition){whole.count[cg_split_axis(&whole)], 1, c->team.size});
    }
    if (a)
        a->scalar = axes == 0;
    return deliver(c, a, array);
}

cgdist_status cgdist_generate(cgdist_context *c, cgdist_pattern pattern, uint64_t seed, cgdist_dtype type, int axes,
                              const int64_t *shape, cgdist_array **array) {
    if (!cg_enter(c) || !valid_description(c, type, axes, shape))
        return deliver(c, NULL, array);
    if ((unsigned)pattern > CGDIST_PLATE)
        cg_fail(&c->error, "there is no pattern number %d", (int)pattern);
    else if (pattern == CGDIST_RANDOM && !cg_is_float(type))
        cg_fail(&c->error, "random values lie in [0, 1), so they need --dtype f32 or f64");
    cgdist_array fields = {.origin = CG_GENERATED,
                           .name = "a generated array",
                           .whole = cg_box_of(axes, shape),
                           .scalar = axes == 0,
                           .type = type,
                           .pattern = pattern,
                           .seed = seed};
    return deliver(c, make(c, fields), array);
}

cgdist_status cgdist_number(cgdist_context *c, const char *text, cgdist_array **array) {
    cgdist_array fields = {.origin = CG_NUMBER, .name = "the number", .whole = cg_box_of(0, NULL), .scalar = true};
    if (cg_enter(c) && (!text || !cg_parse_number(text, &fields.number)))
        cg_fail(&c->error, "'%s' is not a decimal number within the range of f64", text ? text : "");
    fields.type = fields.number.is_integer ? CGDIST_I64 : CGDIST_F64;
    return deliver(c, make(c, fields), array);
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
        return deliver(c, NULL, array);
    cg_dataset *d = cg_dataset_open(name ? name : "", flags & CGDIST_RAW, &c->error);
    if (cg_agree(&c->team) && d)
        check_same_everywhere(c, d);
    if (cg_agree(&c->team) && d && d->may_hold_default_fill)
        look_for_default_fill(c, d);
    return deliver(c, cg_array_of_dataset(c, d), array);
}

cgdist_status cgdist_list(cgdist_context *c, const char *name, unsigned flags,
                          void (*visit)(void *user, const cgdist_dataset_info *info), void *user) {
    if (cg_enter(c) && c->team.rank == 0)
        cg_list_datasets(name ? name : "", flags & CGDIST_RAW, visit, user, &c->error);
    if (c->usable)
        cg_agree_with_root(&c->team);
    return c->error.status;
}

void cgdist_free(cgdist_array *a) {
    if (!a)
        return;
    cg_error ignored = {0}; /* a file that was only read loses nothing if closing it fails */
    cg_dataset_close(a->dataset, &ignored);
    free(a->slabs.data);
    free(a->units);
    free(a);
}

const char *cgdist_array_file(const cgdist_array *a) {
    return a->dataset ? a->dataset->path : NULL;
}
cgdist_dtype cgdist_array_dtype(const cgdist_array *a) {
    return a->type;
}
int cgdist_array_axes(const cgdist_array *a) {
    return cg_axes_of(a);
}
const int64_t *cgdist_array_shape(const cgdist_array *a) {
    return a->whole.count;
}

void *cgdist_slab(cgdist_array *a, int64_t *first_row, int64_t *rows) {
    const int axis = cg_split_axis(&a->whole);
    if (first_row)
        *first_row = a->slabs.frame.start[axis];
    if (rows)
        *rows = a->slabs.frame.count[axis];
    return a->slabs.data;
}

cgdist_status cgdist_gather(const cgdist_array *a, int root, void *buffer) {
    cgdist_context *c = a->context;
    if (cg_enter(c) &&
        (root < 0 || root >= c->team.size || (c->team.rank == root && !buffer) || a->origin == CG_NUMBER))
        cg_fail(&c->error, "cgdist_gather needs an array, a rank of the context and a buffer on that rank");
    const cg_box nothing = cg_box_empty(a->whole.axes);
    if (cg_leave(c) == CGDIST_OK)
        cg_array_read(a, c->team.rank == root ? &a->whole : &nothing, a->type, buffer);
    return cg_leave(c);
}
