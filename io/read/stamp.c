#include "io/read/stamp.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t hash_time(struct timespec time) {
    return cg_random_bits((uint64_t)time.tv_sec, (uint64_t)time.tv_nsec);
}

static void take_status(cg_file *file, const struct stat *s) {
    file->id = (cg_file_id){s->st_dev, s->st_ino};
    file->contents = cg_random_bits(hash_time(s->st_mtim), (uint64_t)s->st_size);
    file->touched = hash_time(s->st_ctim);
    file->ownership = cg_random_bits(cg_random_bits(s->st_mode, s->st_nlink), cg_random_bits(s->st_uid, s->st_gid));
}

void cg_stamp_file(cg_file *file, const char *path, const struct stat *status) {
    free(file->path);
    file->path = realpath(path, NULL);
    take_status(file, status);
}

/* NFS may answer stat from its cache for a minute, but asks its server when a file is opened. */
static bool fresh_status(const char *path, struct stat *status) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0)
        (void)close(descriptor); /* nothing was written */
    return stat(path, status) == 0;
}

/* A writer can put the mtime back, but not the ctime, which a new link, mode or owner moves too. */
bool cg_file_changed(const cg_file *file) {
    struct stat status;
    cg_file now;
    if (!file->path)
        return false;
    if (!fresh_status(file->path, &status))
        return !file->held;
    take_status(&now, &status);
    if (!cg_same_file(now.id, file->id))
        return !file->held;
    return now.contents != file->contents || (now.touched != file->touched && now.ownership == file->ownership);
}
