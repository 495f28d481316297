#include "io/read/formats.h"
#include "io/read/hdf5/reader.h"

/* HDF5 comes last: its signature may follow a block of anything, and its reader says what a file is that none reads. */
static const cg_file_format *const formats[] = {&cg_hdf5_format};

static const cg_file_format *format_of(const char *path) {
    const cg_file_format *const *format = formats, *const *last = formats + CG_COUNT(formats) - 1;
    while (format < last && !(*format)->recognises(path))
        format++;
    return *format;
}

static cg_dataset *open_named(cg_name *name, bool raw, cg_error *error) {
    cg_dataset *d = format_of(name->path)->open(name, raw, error);
    assert(!d || d->file_count > 0);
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
    return cg_split_input(text, &name, error) && format_of(name.path)->list(&name, raw, visit, user, error);
}
