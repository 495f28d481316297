#include "io/write/guard.h"
#include "io/hdf/library.h"
#include "io/names.h"
#include "io/read/hdf5/open_file.h"
#include "io/read/hdf5/walk.h"

#include <errno.h>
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

/* Whether an entry is a dimension scale of the dataset that would be replaced. */
static bool is_coordinate_of(hid_t file, const char *dataset, const cg_entry *entry) {
    cg_hdf_scope s = {0};
    hid_t result = cg_hdf_hold(&s, H5Dopen2(file, dataset, H5P_DEFAULT));
    hid_t scale = cg_hdf_hold(&s, H5Dopen2(file, entry->path, H5P_DEFAULT));
    int axes = (int)cg_hdf_check(&s, H5Sget_simple_extent_ndims(cg_hdf_hold(&s, H5Dget_space(result))));
    bool attached = false;
    for (int a = 0; !s.failed && a < axes; a++)
        attached |= H5DSis_attached(result, scale, (unsigned)a) > 0;
    return cg_hdf_release(&s) && attached;
}

static bool is_replaced(hid_t file, const cg_target *target, const cg_entry *entry) {
    for (int i = 0; i < target->dataset_count; i++)
        if (strcmp(entry->path, target->datasets[i]) == 0 ||
            (entry->coordinate && is_coordinate_of(file, target->datasets[i], entry)))
            return true;
    return false;
}

static bool holds_nothing_else(const cg_target *target, cg_error *error) {
    const char *path = target->path;
    if (!cg_hdf_prepare() || H5Fis_hdf5(path) == 0)
        return true;
    cg_error problem = {0};
    cg_hdf_scope s = {0};
    cg_listing listing = {0};
    hid_t file = cg_open_file(path, &problem);
    if (file < 0 || !cg_walk(cg_hdf_hold(&s, file), path, &listing, &problem))
        cg_fail(error, "will not replace a file whose contents cannot be seen; remove it first: %s", problem.text);
    for (int i = 0; cg_ok(error) && i < listing.count; i++) {
        const cg_entry *entry = &listing.entries[i];
        if (!is_replaced(file, target, entry))
            cg_fail(error,
                    "%s holds other datasets, such as %s, which replacing it would lose, even with -O; choose "
                    "another output",
                    path, entry->path);
    }
    cg_listing_free(&listing);
    return cg_hdf_conclude(&s, path, "close it", error);
}

bool cg_may_write(const cg_target *target, const char *input, cg_error *error) {
    const char *path = target->path;
    char folder[PATH_MAX];
    struct stat status;
    cg_folder_of(path, folder);
    bool exists = lstat(path, &status) == 0;
    if ((!exists && errno != ENOENT) || access(folder, W_OK | X_OK) != 0)
        return cg_fail(error, "cannot write %s: %s; choose another place with -o", path, strerror(errno));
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
        return cg_fail(error, "%s exists; give -O (--overwrite) to replace it, or another name with -o", path);
    return dangling || holds_nothing_else(target, error);
}
