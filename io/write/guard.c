#include "io/write/guard.h"
#include "io/hdf/library.h"
#include "io/names.h"
#include "io/read/companions.h"
#include "io/read/formats.h"
#include "io/read/hdf5/open_file.h"
#include "io/read/hdf5/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool cg_identify_file(const char *path, cg_file_id *id) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *id = (cg_file_id){status.st_dev, status.st_ino};
    return true;
}

bool cg_same_place(const char *a, const char *b) {
    cg_file_id first, second;
    char folder[2][PATH_MAX];
    cg_folder_of(a, folder[0]);
    cg_folder_of(b, folder[1]);
    bool found = (cg_identify_file(a, &first) && cg_identify_file(b, &second)) ||
                 (strcmp(cg_base_name(a), cg_base_name(b)) == 0 && cg_identify_file(folder[0], &first) &&
                  cg_identify_file(folder[1], &second));
    return found && cg_same_file(first, second);
}

static bool names_variable(const cg_variable *v, const char *name) {
    for (int a = 0; v && a < v->axes; a++)
        if (v->own_name[a] && strcmp(v->own_name[a], name) == 0)
            return true;
    return v && (strcmp(v->name, name) == 0 || names_variable(v->bounds, name));
}

static bool is_companion(const cg_metadata *m, const char *name) {
    bool found = cg_axis_named(m, name) >= 0;
    for (int a = 0; a < m->axes; a++)
        found |= names_variable(m->axis[a].coordinate, name);
    for (int i = 0; i < m->auxiliary_count; i++)
        found |= names_variable(m->auxiliary[i], name);
    for (int i = 0; i < m->mapping_count; i++)
        found |= names_variable(m->mapping[i].variable, name);
    return found;
}

/* Strikes off a dataset that would be replaced, and the coordinates that it has in its group. */
static void strike_off(const char *path, const char *dataset, const cg_listing *listing, bool *replaced) {
    cg_error ignored = {0}; /* what cannot be read has no coordinates */
    cg_dataset *d = cg_dataset_open_in(path, dataset, true, &ignored);
    const cg_metadata *m = d ? cg_read_metadata(d, &ignored) : &cg_no_metadata;
    const size_t group = (size_t)(cg_base_name(dataset) - dataset);
    for (int i = 0; i < listing->count; i++) {
        const cg_entry *entry = &listing->entries[i];
        replaced[i] |= strcmp(entry->path, dataset) == 0 ||
                       (strncmp(entry->path, dataset, group) == 0 && is_companion(m, entry->path + group));
    }
    cg_metadata_release(m);
    cg_dataset_close(d, &ignored);
}

static void refuse_loss(const char *path, const char *dataset, cg_error *error) {
    cg_fail(error,
            "%s holds other datasets, such as %s, which replacing it would lose, even with -O; choose another output",
            path, dataset);
}

typedef struct {
    const cg_target *target;
    cg_error *error;
} inspection;

static void inspect(void *user, const cgdist_dataset_info *info) {
    const inspection *i = user;
    bool replaced = info->coordinate || strcmp(info->name, "/") == 0;
    for (int d = 0; d < i->target->dataset_count; d++)
        replaced |= strcmp(info->name, i->target->datasets[d]) == 0;
    if (!replaced)
        refuse_loss(i->target->path, info->name, i->error);
}

/* netCDF-3 has named variables too. Other files, and those that cannot be read, go whole. */
static bool holds_no_other_variables(const cg_target *target, cg_error *error) {
    cg_error ignored = {0};
    cg_list_datasets(target->path, true, inspect, &(inspection){target, error}, &ignored);
    return cg_ok(error);
}

static bool holds_nothing_else(const cg_target *target, cg_error *error) {
    const char *path = target->path;
    if (!cg_hdf_prepare() || H5Fis_hdf5(path) == 0)
        return holds_no_other_variables(target, error);
    cg_error problem = {0};
    cg_hdf_scope s = {0};
    cg_listing listing = {0};
    hid_t file = cg_open_file(path, &problem);
    if (file < 0 || !cg_walk(cg_hdf_hold(&s, file), path, &listing, &problem))
        cg_fail(error, "will not replace a file whose contents cannot be seen; remove it first: %s", problem.text);
    bool *replaced = cg_calloc(error, listing.count + 1, sizeof *replaced);
    for (int i = 0; replaced && cg_ok(error) && i < target->dataset_count; i++)
        strike_off(path, target->datasets[i], &listing, replaced);
    for (int i = 0; replaced && cg_ok(error) && i < listing.count; i++) {
        const cg_entry *entry = &listing.entries[i];
        if (!replaced[i] && !entry->dimension)
            refuse_loss(path, entry->path, error);
    }
    free(replaced);
    cg_listing_free(&listing);
    return cg_hdf_conclude(&s, path, "close it", error);
}

bool cg_may_write(const cg_target *target, const char *input, cg_error *error) {
    const char *path = target->path, *option = target->option ? target->option : "-o";
    char folder[PATH_MAX];
    struct stat status;
    cg_folder_of(path, folder);
    bool exists = lstat(path, &status) == 0;
    if ((!exists && errno != ENOENT) || access(folder, W_OK | X_OK) != 0)
        return cg_fail(error, "cannot write %s: %s; choose another place with %s", path, strerror(errno), option);
    if (!exists)
        return true;
    bool dangling = stat(path, &status) != 0;
    if (input)
        return cg_fail(error, "%s holds the input %s, and an input is never replaced; choose another output", path,
                       input);
    if (!dangling && !S_ISREG(status.st_mode))
        return cg_fail(error, "%s is %s; the output must be a file", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    if (!target->overwrite)
        return cg_fail(error, "%s exists; give -O (--overwrite) to replace it, or another name with %s", path, option);
    return dangling || holds_nothing_else(target, error);
}
