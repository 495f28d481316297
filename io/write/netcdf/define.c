#include "io/write/netcdf/define.h"
#include "io/files.h"
#include "io/netcdf/library.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>

#define COMPANION_CHUNK (64 * CG_KIB) /* elements */

typedef struct {
    const cg_contents *contents;
    const char *target;
    cg_error *error;
    int root, *dimensions;
} definer;

static bool check(const definer *d, int status, const char *what) {
    const char *remedy = status == NC_EBADNAME || status == NC_EMAXNAME
                             ? "; netCDF does not allow that name, but an output that ends in .h5 does"
                             : "";
    return status == NC_NOERR ||
           cg_fail(d->error, "cannot write %s: %s: %s%s", d->target, what, cg_nc.strerror(status), remedy);
}

static int group_of(const definer *d, const char *path) {
    char folder[PATH_MAX], *rest = folder;
    int group = d->root;
    cg_folder_of(path, folder);
    for (const char *name; cg_ok(d->error) && (name = strtok_r(rest, "/", &rest));)
        if (cg_nc.inq_grp_ncid(group, name, &group) != NC_NOERR)
            check(d, cg_nc.def_grp(group, name, &group), name);
    return group;
}

static int put_attribute(int group, int variable, const cg_attribute *a) {
    const size_t count = (size_t)cg_attribute_count(a);
    const nc_type type = a->stored.form == CG_NUMBERS ? cg_netcdf_type(a->stored) : a->reals ? NC_DOUBLE : NC_INT64;
    if (a->text)
        return cg_nc.put_att_text(group, variable, a->name, strlen(a->text), a->text);
    if (a->texts)
        return cg_nc.put_att_string(group, variable, a->name, count, (const char **)a->texts);
    if (a->reals)
        return cg_nc.put_att_double(group, variable, a->name, type, count, a->reals);
    if (type == NC_UINT64)
        return cg_nc.put_att_ulonglong(group, variable, a->name, type, count, (const unsigned long long *)a->integers);
    return cg_nc.put_att_longlong(group, variable, a->name, type, count, (const long long *)a->integers);
}

/* An inherited attribute whose name netCDF forbids or keeps for itself is left out. */
static void put_inherited(const definer *d, int group, int variable, const cg_attributes *list) {
    for (int i = 0; i < list->count && cg_ok(d->error); i++) {
        const cg_attribute *a = &list->items[i];
        const int status = strcmp(a->name, "_FillValue") != 0 ? put_attribute(group, variable, a) : NC_NOERR;
        if (status != NC_EBADNAME && status != NC_EMAXNAME && status != NC_ENAMEINUSE)
            check(d, status, a->name);
    }
}

/* netCDF wants it in the variable's type. One that this cannot hold marks no cell. */
static void put_fill_value(const definer *d, int group, int id, const cg_variable *v) {
    const cg_attribute *a = cg_find_attribute(&v->attributes, "_FillValue");
    if (!a || v->type.form != CG_NUMBERS || (!a->integers && !a->reals))
        return;
    cg_attribute fill = *a;
    const long double value = cg_attribute_number(a, 0), span = ldexpl(1, 8 * (int)cg_kind_size(v->type.kind));
    const long double least = cg_kind_is_unsigned(v->type.kind) ? 0 : -span / 2;
    fill.stored = v->type;
    fill.count = 1;
    if (!cg_kind_is_integer(v->type.kind) || (value == floorl(value) && value >= least && value < least + span))
        check(d, put_attribute(group, id, &fill), "_FillValue");
}

static void set_chunks(const definer *d, int group, int id, const cg_output_variable *v, const int64_t *chunk) {
    size_t lengths[CGDIST_MAX_AXES];
    for (int a = 0; a < v->axes; a++)
        lengths[a] = (size_t)chunk[a];
    check(d, cg_nc.def_var_chunking(group, id, NC_CHUNKED, lengths), v->path);
}

/* A variable with records must be in chunks. These are runs of the C order, so that a tile takes few writes. There are
 * few of them, since HDF5 searches through all to give the place of one. */
static void plain_chunk(const cg_output_dataset *dataset, int64_t *chunk) {
    const int64_t size = cg_size_of(dataset->type);
    cg_tile_shape(&dataset->whole, NULL, cg_clamp(cg_box_size(&dataset->whole) / 1024, CG_MIB / size, CG_GIB / size),
                  chunk);
    for (int a = 0; a < dataset->whole.axes; a++)
        chunk[a] = cg_ceil_div(dataset->whole.count[a], cg_ceil_div(dataset->whole.count[a], chunk[a]));
}

/* Plain values are written straight to their places, which must not be filled first. */
static void define_dataset(const definer *d, int group, int id, const cg_output_variable *v) {
    const cg_output_dataset *dataset = v->dataset;
    int64_t chunk[CGDIST_MAX_AXES];
    if (dataset->compress) {
        set_chunks(d, group, id, v, dataset->chunk);
        check(d, cg_nc.def_var_deflate(group, id, true, true, dataset->compress), v->path);
    } else {
        plain_chunk(dataset, chunk);
        if (cg_has_records(d->contents, v))
            set_chunks(d, group, id, v, chunk);
        check(d, cg_nc.def_var_fill(group, id, NC_NOFILL, NULL), v->path);
    }
    if (cg_is_float(dataset->type))
        check(d,
              cg_nc.put_att_double(group, id, "_FillValue", dataset->type == CGDIST_F32 ? NC_FLOAT : NC_DOUBLE, 1,
                                   &(double){NAN}),
              "_FillValue");
    put_inherited(d, group, id, &v->attributes);
}

static void define_variable(const definer *d, const cg_output_variable *v) {
    const cg_value_type type = v->variable ? v->variable->type : cg_numbers_of_kind(cg_kind_of(v->dataset->type));
    const int group = group_of(d, v->path);
    int id = 0, dimensions[CGDIST_MAX_AXES];
    for (int a = 0; a < v->axes; a++)
        dimensions[a] = d->dimensions[v->dimension[a]];
    if (!check(d, cg_nc.def_var(group, cg_base_name(v->path), cg_netcdf_type(type), v->axes, dimensions, &id), v->path))
        return;
    if (!v->variable) {
        define_dataset(d, group, id, v);
        return;
    }
    int64_t chunk[CGDIST_MAX_AXES];
    cg_tile_shape(&v->variable->whole, NULL, COMPANION_CHUNK, chunk);
    if (cg_has_records(d->contents, v))
        set_chunks(d, group, id, v, chunk);
    put_fill_value(d, group, id, v->variable);
    put_inherited(d, group, id, &v->attributes);
}

static void define_all(definer *d) {
    const cg_contents *c = d->contents;
    d->dimensions = cg_calloc(d->error, c->dimension_count + 1, sizeof *d->dimensions);
    for (int i = 0; d->dimensions && i < c->dimension_count && cg_ok(d->error); i++) {
        const cg_output_dimension *dimension = &c->dimensions[i];
        const size_t length = dimension->unlimited ? NC_UNLIMITED : (size_t)dimension->length;
        check(d, cg_nc.def_dim(group_of(d, dimension->path), cg_base_name(dimension->path), length, &d->dimensions[i]),
              dimension->path);
    }
    for (int i = 0; d->dimensions && i < c->variable_count && cg_ok(d->error); i++)
        define_variable(d, &c->variables[i]);
    put_inherited(d, d->root, NC_GLOBAL, &c->globals);
    free(d->dimensions);
}

/* The library insists on a lock. Where there are none, it makes the file in memory; it reads such a file like any
 * other, but will not edit it in place. */
bool cg_define_netcdf(const cg_temporary *file, const cg_contents *contents, cg_error *error) {
    definer d = {contents, file->target, error};
    const cg_text name = cg_netcdf_name(file->descriptor);
    const bool in_memory = flock(file->descriptor, LOCK_UN) != 0 && errno != ENOSYS;
    if (!check(&d,
               in_memory ? cg_nc.create_mem(name.text, NC_NETCDF4, 0, &d.root)
                         : cg_nc.create(name.text, NC_NETCDF4, &d.root),
               "creating it"))
        return false;
    define_all(&d);
    NC_memio image = {0};
    if (check(&d, in_memory ? cg_nc.close_memio(d.root, &image) : cg_nc.close(d.root), "writing its header") &&
        in_memory)
        cg_temporary_wrote(file, cg_write_at(file->descriptor, image.memory, (int64_t)image.size, 0), error);
    free(image.memory);
    return cg_ok(error);
}
