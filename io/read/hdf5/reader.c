#include "io/read/hdf5/reader.h"
#include "io/read/hdf5/choose.h"
#include "io/read/hdf5/conventions.h"
#include "io/read/hdf5/describe.h"
#include "io/read/hdf5/netcdf4.h"
#include "io/read/hdf5/open_file.h"
#include "io/read/hdf5/sources.h"
#include "io/read/hdf5/storage.h"
#include "io/read/hdf5/values.h"
#include "io/read/hdf5/variables.h"
#include "io/read/hdf5/walk.h"

#include <stdlib.h>

/* A described dataset, usable or not, or NULL without memory. It has a hold of its own on the file. */
static cg_dataset *describe(hid_t file, const char *path, const char *dataset, cg_error *error) {
    cg_dataset *d = cg_dataset_new(&cg_hdf5_format, path, dataset, sizeof(cg_handles), error);
    if (!d)
        return NULL;
    cg_handles *h = cg_handles_of(d);
    h->dataset = h->descriptor = -1;
    char stored[PATH_MAX];
    cg_stored_path(file, dataset, stored);
    h->path = cg_strdup(error, stored);
    h->file = cg_hdf_hold(&h->scope, H5Iinc_ref(file) < 0 ? -1 : file);
    if (!h->path) {
        cg_dataset_close(d, error);
        return NULL;
    }
    cg_hdf5_describe(d, file, stored, error);
    return d;
}

static cg_dataset *examine(hid_t file, const char *path, const char *dataset, bool raw, cg_error *error) {
    cg_dataset *d = describe(file, path, dataset, error);
    if (d && cg_ok(error) && cg_hdf5_conventions(d, raw, error))
        cg_check_storage(d, error);
    return d;
}

static void close_handles(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    if (h->dataset >= 0)
        cg_hdf_check(&h->scope, H5Dclose(h->dataset));
    cg_hdf_conclude(&h->scope, d->name, "close it", error);
    cg_sources_free(h->sources);
    free(h->path);
    for (int i = 0; i < h->extent_count; i++)
        free(h->extents[i].path);
    free(h->extents);
}

static cg_dataset *open_named(cg_name *name, bool raw, cg_error *error) {
    hid_t file = cg_open_file(name->path, error);
    if (file < 0)
        return NULL;
    cg_hdf_scope s = {0};
    cg_hdf_hold(&s, file);
    cg_dataset *d = *name->dataset || cg_hdf5_choose(file, name, describe, error)
                        ? examine(file, name->path, name->dataset, raw, error)
                        : NULL;
    cg_hdf_conclude(&s, name->path, "close it", error);
    return d;
}

static bool read_numbers(const cg_dataset *d, const char *attribute, long double *values, int count) {
    cg_hdf_scope s = {0};
    cg_numbers numbers = cg_read_numbers(&s, cg_handles_of(d)->dataset, attribute);
    if (!cg_hdf_release(&s) || numbers.count != count)
        return false;
    memcpy(values, numbers.value, (size_t)count * sizeof *values);
    return true;
}

/* A dataset may declare a filter that none of its chunks uses, so only a read can tell whether one is missed. */
static void try_first_value(cg_dataset *d, cg_error *error) {
    cg_box corner = d->whole;
    double value;
    for (int a = 0; a < corner.axes; a++)
        corner.count[a] = 1;
    if (cg_handles_of(d)->filter_count > 0 && !cg_handles_of(d)->own_chunks)
        cg_dataset_read(d, &corner, CGDIST_F64, &value, 1, error);
}

typedef struct {
    hid_t file;
    const char *path;
    bool raw;
    cg_dataset_visitor *visit;
    void *user;
} lister;

static void list_one(const lister *l, const cg_entry *entry, bool must_exist, cg_error *error) {
    cg_error problem = {0};
    cg_dataset *d = examine(l->file, l->path, entry->path, l->raw, &problem);
    if (!d || (must_exist && cg_handles_of(d)->dataset < 0)) {
        cg_fail(error, "%s", problem.text);
        cg_dataset_close(d, error);
        return;
    }
    if (cg_ok(&problem))
        try_first_value(d, &problem);
    cg_listed listed = cg_dataset_listed(d, entry->path, &problem);
    cg_store store = {error};
    listed.info.coordinate = entry->coordinate;
    for (int a = 0; a < listed.info.axes; a++)
        listed.dimension[a] = cg_hdf5_dimension_name(d, a, &store);
    l->visit(l->user, &listed.info);
    cg_store_release(&store);
    cg_dataset_close(d, &problem);
}

static bool list(cg_name *name, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error) {
    hid_t file = cg_open_file(name->path, error);
    if (file < 0)
        return false;
    cg_hdf_scope s = {0};
    const lister l = {cg_hdf_hold(&s, file), name->path, raw, visit, user};
    cg_listing listing = {0};
    if (*name->dataset)
        list_one(&l, &(cg_entry){.path = name->dataset}, true, error);
    else
        cg_walk(file, name->path, &listing, error);
    for (int i = 0; cg_ok(error) && i < listing.count; i++)
        if (!listing.entries[i].dimension)
            list_one(&l, &listing.entries[i], false, error);
    cg_listing_free(&listing);
    return cg_hdf_conclude(&s, name->path, "close it", error);
}

const cg_file_format cg_hdf5_format = {.open = open_named,
                                       .list = list,
                                       .read = cg_hdf5_read,
                                       .numbers = read_numbers,
                                       .close = close_handles,
                                       .variable = cg_hdf5_variable,
                                       .values = cg_hdf5_values,
                                       .globals = cg_hdf5_globals};

bool cg_is_hdf5(const char *path) {
    return cg_hdf_prepare() && H5Fis_hdf5(path) > 0;
}
