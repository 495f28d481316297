#include "io/read/own_file.h"
#include "io/read/format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool cg_own_file_open(cg_own_file *file, cg_dataset *d, cg_error *error) {
    struct stat status;
    file->descriptor = open(d->path, O_RDONLY | O_CLOEXEC);
    file->is_open = file->descriptor >= 0;
    if (!file->is_open || fstat(file->descriptor, &status) != 0)
        return cg_fail(error, "cannot open %s: %s", d->path, strerror(errno));
    file->size = status.st_size;
    return cg_dataset_add_file(d, d->path, &status, error);
}

void cg_own_file_close(cg_own_file *file, const cg_dataset *d, cg_error *error) {
    if (file->is_open && close(file->descriptor) != 0)
        cg_fail(error, "%s: cannot close it: %s", d->name, strerror(errno));
    file->is_open = false;
}
