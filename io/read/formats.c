#include "io/read/formats.h"
#include "io/files.h"
#include "io/read/hdf5/reader.h"
#include "io/read/netcdf3/reader.h"
#include "io/read/npy/reader.h"
#include "io/read/tiff/reader.h"

static const struct {
    const char *start;
    size_t length;
    const cg_file_format *format;
} signatures[] = {
    {"\x93NUMPY", 6, &cg_npy_format}, {"II*\0", 4, &cg_tiff_format},    {"MM\0*", 4, &cg_tiff_format},
    {"II+\0", 4, &cg_tiff_format},    {"MM\0+", 4, &cg_tiff_format},    {"CDF\1", 4, &cg_netcdf3_format},
    {"CDF\2", 4, &cg_netcdf3_format}, {"CDF\5", 4, &cg_netcdf3_format},
};

/* HDF5's signature may follow a block of anything. Its reader takes all other files too, and says what they are. */
static const cg_file_format *format_of(const char *path) {
    char head[16];
    const int64_t bytes = cg_read_head(path, head, sizeof head);
    for (int i = 0; i < CG_COUNT(signatures); i++)
        if (bytes >= (int64_t)signatures[i].length && memcmp(head, signatures[i].start, signatures[i].length) == 0)
            return cg_is_hdf5(path) ? &cg_hdf5_format : signatures[i].format;
    return &cg_hdf5_format;
}

static cg_dataset *open_named(cg_name *name, bool raw, cg_error *error) {
    const cg_file_format *format = format_of(name->path);
    if (!format->list && *name->dataset) {
        cg_fail(error, "%s holds one array and no named datasets, so it has no %s", name->path, name->dataset);
        return NULL;
    }
    cg_dataset *d = format->open(name, raw, error);
    if (!cg_ok(error)) {
        cg_dataset_close(d, error);
        return NULL;
    }
    assert(d && d->file_count > 0);
    return d;
}

cg_dataset *cg_dataset_open(const char *text, bool raw, cg_error *error) {
    cg_name name;
    return cg_split_input(text, &name, error) ? open_named(&name, raw, error) : NULL;
}

cg_dataset *cg_dataset_open_in(const char *path, const char *dataset, bool raw, cg_error *error) {
    cg_name name;
    cg_format(name.path, sizeof name.path, "%s", path);
    cg_format(name.dataset, sizeof name.dataset, "%s", dataset);
    return open_named(&name, raw, error);
}

bool cg_list_datasets(const char *text, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error) {
    cg_name name;
    if (!cg_split_input(text, &name, error))
        return false;
    const cg_file_format *format = format_of(name.path);
    if (format->list)
        return format->list(&name, raw, visit, user, error);
    cg_dataset *only = open_named(&name, raw, error);
    if (only) {
        const cg_listed listed = cg_dataset_listed(only, "/", error);
        visit(user, &listed.info);
    }
    cg_dataset_close(only, error);
    return cg_ok(error);
}
