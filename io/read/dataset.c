#include "io/read/dataset.h"
#include "base/text.h"
#include "io/read/format.h"
#include "io/read/pieces.h"

#include <stdio.h>
#include <stdlib.h>

static void free_dataset(cg_dataset *d) {
    cg_empty_workspaces(d);
    free(d->workspaces);
    free(d->state);
    for (int i = 0; i < d->file_count; i++)
        free(d->files[i].path);
    free(d->files);
    free(d->units);
    free(d->name);
    free(d->path);
    free(d);
}

bool cg_dataset_name(cg_dataset *d, const char *name, cg_error *error) {
    char *whole = NULL;
    if (asprintf(&whole, "%s%s%s", d->path, *name ? ":" : "", name) < 0)
        return cg_fail(error, "out of host memory");
    free(d->name);
    d->name = whole;
    return true;
}

void cg_remark(cg_dataset *d, cgdist_level level, const char *format, ...) {
    va_list args;
    va_start(args, format);
    cg_vformat(d->remark[level], sizeof d->remark[level], format, args);
    va_end(args);
}

cg_dataset *cg_dataset_new(const cg_file_format *format, const char *path, const char *dataset, size_t state_size,
                           cg_error *error) {
    cg_dataset *d = cg_calloc(error, 1, sizeof *d);
    if (!d)
        return NULL;
    d->format = format;
    d->state = cg_calloc(error, 1, state_size);
    d->path = cg_strdup(error, path);
    if (d->state && d->path && cg_dataset_name(d, dataset, error))
        return d;
    free_dataset(d);
    return NULL;
}

bool cg_dataset_add_file(cg_dataset *d, const char *path, const struct stat *status, cg_error *error) {
    for (int i = d->file_count - 1; i >= 0; i--)
        if (cg_same_file(d->files[i].id, (cg_file_id){status->st_dev, status->st_ino}))
            return true;
    cg_file *more = realloc(d->files, (size_t)(d->file_count + 1) * sizeof *more);
    if (!more)
        return cg_fail(error, "out of host memory");
    d->files = more;
    more[d->file_count] = (cg_file){.held = d->file_count == 0, .reader = d};
    cg_stamp_file(&more[d->file_count++], path, status);
    return true;
}

bool cg_dataset_rename(cg_dataset *d, const char *path, cg_error *error) {
    char *name = NULL;
    if (asprintf(&name, "%s%s", path, d->name + strlen(d->path)) < 0)
        return cg_fail(error, "out of host memory");
    free(d->name);
    free(d->path);
    d->name = name;
    d->path = cg_strdup(error, path);
    return d->path;
}

void cg_dataset_restamp(cg_dataset *d) {
    struct stat status;
    if (stat(d->path, &status) == 0 && cg_same_file(d->files[0].id, (cg_file_id){status.st_dev, status.st_ino}))
        cg_stamp_file(&d->files[0], d->path, &status);
}

void cg_dataset_rest(cg_dataset *d) {
    cg_empty_workspaces(d);
}

bool cg_check_shape(const cg_dataset *d, cg_error *error) {
    bool empty = false;
    for (int a = 0; a < d->whole.axes; a++)
        empty |= d->whole.count[a] == 0;
    return cg_shape_valid(d->whole.axes, d->whole.count) ||
           cg_fail(error, "%s is %s: its shape is %s", d->name,
                   empty ? "empty" : "larger than the limit of 2^48 elements",
                   cg_shape_text(d->whole.axes, d->whole.count).text);
}

bool cg_check_backing(const cg_dataset *d, int64_t stored_bytes, cg_error *error) {
    const int64_t count = cg_box_size(&d->whole);
    return count <= CG_LARGEST_HOLLOW || stored_bytes >= count / CG_ELEMENTS_PER_BYTE ||
           cg_fail(error,
                   "%s declares the shape %s but stores only %s; beyond 2^35 elements, the limit is %d for each "
                   "stored byte",
                   d->name, cg_shape_text(d->whole.axes, d->whole.count).text, cg_bytes_text((double)stored_bytes).text,
                   CG_ELEMENTS_PER_BYTE);
}

void cg_name_type(cg_dataset *d, int bits, bool big_endian) {
    const cg_kind kind = d->decoding.kind;
    const char *letter = !cg_kind_is_integer(kind) ? "f" : cg_kind_is_unsigned(kind) ? "u" : "i";
    cg_append(d->type, sizeof d->type, "%s%d%s", letter, bits, big_endian ? " big-endian" : "");
}

cg_listed cg_dataset_listed(const cg_dataset *d, const char *name, const cg_error *problem) {
    const int axes = d->whole.axes ? d->whole.axes : -1;
    const char *reason = cg_ok(problem) ? NULL : problem->text;
    if (reason && strncmp(reason, d->name, strlen(d->name)) == 0)
        reason += strlen(d->name) + strspn(reason + strlen(d->name), ": ");
    const cgdist_dtype type = d->doubts & CG_REAL_IF_EXACT ? CGDIST_F64 : cg_natural_type(&d->decoding);
    return (cg_listed){{.name = name,
                        .type = d->type,
                        .layout = d->layout,
                        .filters = d->filters,
                        .problem = reason,
                        .dtype = reason ? CGDIST_DTYPE_AUTO : type,
                        .axes = d->scalar ? 0 : axes,
                        .shape = d->whole.count,
                        .column_major = d->column_major},
                       d->units};
}

const char *cgdist_dataset_units(const cgdist_dataset_info *info) {
    return ((const cg_listed *)info)->units;
}

const char *cgdist_dataset_dimension(const cgdist_dataset_info *info, int axis) {
    return axis >= 0 && axis < info->axes ? ((const cg_listed *)info)->dimension[axis] : NULL;
}

void cg_dataset_close(cg_dataset *d, cg_error *error) {
    if (!d)
        return;
    d->format->close(d, error);
    free_dataset(d);
}

bool cg_dataset_read(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    if (!cg_ok(error) || cg_box_size(box) == 0)
        return cg_ok(error);
    return d->format->read(d, box, type, out, threads, error);
}

bool cg_dataset_numbers(const cg_dataset *d, const char *attribute, long double *values, int count) {
    return d->format->numbers && d->format->numbers(d, attribute, values, count);
}
