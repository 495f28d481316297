/* What an output may replace. */
#include "io/hdf.h"
#include "io/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const struct stat *status, cg_file_id id) {
    return status->st_dev == id.device && status->st_ino == id.inode;
}

bool cg_same_place(const char *a, const char *b) {
    struct stat first, second;
    char folder[2][PATH_MAX];
    cg_folder_of(a, folder[0]);
    cg_folder_of(b, folder[1]);
    bool found = (stat(a, &first) == 0 && stat(b, &second) == 0) ||
                 (strcmp(cg_base_name(a), cg_base_name(b)) == 0 && stat(folder[0], &first) == 0 &&
                  stat(folder[1], &second) == 0);
    return found && same_file(&first, (cg_file_id){second.st_dev, second.st_ino});
}

/* Whether an entry is a dimension scale of the dataset that would be replaced. */
static bool is_coordinate_of(hid_t file, const char *dataset, const cg_entry *entry) {
    cg_scope s = {0};
    hid_t result = cg_hold(&s, H5Dopen2(file, dataset, H5P_DEFAULT));
    hid_t scale = cg_hold(&s, H5Dopen2(file, entry->path, H5P_DEFAULT));
    int axes = (int)cg_try(&s, H5Sget_simple_extent_ndims(cg_hold(&s, H5Dget_space(result))));
    bool attached = false;
    for (int a = 0; !s.failed && a < axes; a++)
        attached |= H5DSis_attached(result, scale, (unsigned)a) > 0;
    return cg_release(&s) && attached;
}

static bool holds_nothing_else(const char *path, const char *dataset, cg_error *error) {
    if (!cg_hdf_prepare() || H5Fis_hdf5(path) == 0)
        return true;
    cg_error problem = {0};
    cg_scope s = {0};
    cg_listing listing = {0};
    hid_t file = cg_open_file(path, &problem);
    if (file < 0 || !cg_walk(cg_hold(&s, file), path, &listing, &problem))
        cg_fail(error, "will not replace a file whose contents cannot be seen; remove it first: %s", problem.text);
    for (int i = 0; cg_ok(error) && i < listing.count; i++) {
        const cg_entry *entry = &listing.entries[i];
        if (!dataset ||
            (strcmp(entry->path, dataset) != 0 && !(entry->coordinate && is_coordinate_of(file, dataset, entry))))
            cg_fail(error,
                    "%s holds other datasets, such as %s, which replacing it would lose, even with -O; choose "
                    "another output",
                    path, entry->path);
    }
    cg_listing_free(&listing);
    return cg_conclude(&s, path, "close it", error);
}

bool cg_may_write(const char *path, const char *dataset, bool overwrite, const cg_dataset *const *inputs, int count,
                  cg_error *error) {
    char folder[PATH_MAX];
    struct stat status;
    cg_folder_of(path, folder);
    bool exists = lstat(path, &status) == 0;
    if ((!exists && errno != ENOENT) || access(folder, W_OK | X_OK) != 0)
        return cg_fail(error, "cannot write %s: %s; choose another place with -o", path, strerror(errno));
    if (!exists)
        return true;
    bool dangling = stat(path, &status) != 0;
    for (int i = 0; !dangling && i < count; i++)
        for (int f = 0; inputs[i] && f < inputs[i]->file_count; f++)
            if (same_file(&status, inputs[i]->files[f]))
                return cg_fail(error, "%s holds the input %s, and an input is never replaced; choose another output",
                               path, inputs[i]->name);
    if (!dangling && !S_ISREG(status.st_mode))
        return cg_fail(error, "%s is %s; the output must be a file", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    if (!overwrite)
        return cg_fail(error, "%s exists; give -O (--overwrite) to replace it, or another name with -o", path);
    return dangling || holds_nothing_else(path, dataset, error);
}
