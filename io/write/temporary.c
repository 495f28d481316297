#include "io/write/temporary.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { COMMIT_TRIES = 16 }; /* each is lost only to another writer of the same name */

/* The one piece of global state: a signal handler has no other way to find these files. */
static _Atomic(const char *) unfinished[16];

void cgdist_remove_temporaries(void) {
    for (int i = 0; i < CG_COUNT(unfinished); i++) {
        const char *path = unfinished[i];
        if (path)
            (void)unlink(path); /* another rank may have been first */
    }
}

static bool enlist(cg_temporary *file) {
    file->descriptor = -1;
    for (int i = 0; !file->slot && i < CG_COUNT(unfinished); i++) {
        const char *vacant = NULL;
        if (atomic_compare_exchange_strong(&unfinished[i], &vacant, file->path))
            file->slot = i + 1;
    }
    return file->slot;
}

bool cg_wrote(const char *target, int problem, cg_error *error) {
    const char *remedy = problem == ENOSPC || problem == EDQUOT
                             ? "; the disk is full: free some space or write elsewhere"
                         : problem == EFBIG ? "; raise the file size limit (ulimit -f)"
                                            : "";
    return problem == 0 || cg_fail(error, "cannot write %s: %s%s", target, strerror(problem), remedy);
}

/* Some file systems report no sizes. */
int cg_lack_of_room(const char *target, int64_t bytes) {
    char resolved[PATH_MAX], folder[PATH_MAX];
    struct rlimit limit;
    struct statvfs disk;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return EFBIG;
    cg_folder_of(realpath(target, resolved) ? resolved : target, folder);
    const bool known = statvfs(folder, &disk) == 0 && disk.f_blocks > 0;
    return known && (double)disk.f_bfree * (double)disk.f_frsize < (double)bytes ? ENOSPC : 0;
}

bool cg_temporary_create(cg_temporary *file, const char *target, int64_t bytes, cg_error *error) {
    struct stat status;
    char folder[PATH_MAX];
    uint64_t token = 0;
    if (lstat(target, &status) != 0 || !S_ISLNK(status.st_mode) || !realpath(target, file->target))
        cg_format(file->target, sizeof file->target, "%s", target);
    cg_folder_of(file->target, folder);
    if (!cg_temporary_wrote(file, cg_lack_of_room(target, bytes), error))
        return false;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        return cg_temporary_wrote(file, errno, error);
    if (!cg_format(file->path, sizeof file->path, "%s/.cgdist-%016llx.tmp", folder, (unsigned long long)token))
        return cg_temporary_wrote(file, ENAMETOOLONG, error);
    if (!enlist(file))
        return cg_temporary_wrote(file, EMFILE, error);
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->descriptor >= 0 || cg_temporary_wrote(file, errno, error);
}

bool cg_temporary_allocate(const cg_temporary *file, int64_t offset, int64_t bytes, cg_error *error) {
    return fallocate(file->descriptor, 0, offset, bytes) == 0 || errno == EOPNOTSUPP || errno == ENOSYS ||
           errno == EINTR || cg_temporary_wrote(file, errno, error);
}

bool cg_temporary_reserve(cg_temporary *file, const char *target, int64_t bytes, cg_error *error) {
    return cg_temporary_create(file, target, bytes, error) &&
           cg_temporary_wrote(file, unlink(file->path) == 0 ? 0 : errno, error) &&
           cg_temporary_allocate(file, 0, bytes, error);
}

bool cg_temporary_join(cg_temporary *file) {
    return enlist(file) && (file->descriptor = open(file->path, O_WRONLY | O_CLOEXEC)) >= 0;
}

bool cg_temporary_sync(cg_temporary *file, cg_error *error) {
    if (!file->slot || file->descriptor < 0)
        return cg_ok(error);
    if (cg_ok(error) && fsync(file->descriptor) != 0)
        cg_temporary_wrote(file, errno, error);
    if (close(file->descriptor) != 0)
        cg_temporary_wrote(file, errno, error);
    file->descriptor = -1;
    return cg_ok(error);
}

/* NFS has no RENAME_NOREPLACE, but hard links. Many FUSE and SMB mounts have neither, and there an empty file holds the
 * name for a moment. */
static int rename_without_replacing(const cg_temporary *file) {
    if (renameat2(AT_FDCWD, file->path, AT_FDCWD, file->target, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return errno;
    if (link(file->path, file->target) == 0)
        return 0; /* discarding removes the first name */
    const int claim = open(file->target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim < 0)
        return errno;
    const int problem = close(claim) == 0 && rename(file->path, file->target) == 0 ? 0 : errno;
    if (problem)
        (void)unlink(file->target); /* the first failure is the one to report */
    return problem;
}

/* Makes the new name last. Not every file system can, and a folder need not be readable. */
static int sync_folder(const char *path) {
    char folder[PATH_MAX];
    cg_folder_of(path, folder);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    int problem = fsync(descriptor) != 0 && errno == EIO ? EIO : 0;
    return close(descriptor) != 0 ? errno : problem;
}

static bool stands_as_before(const char *path, const struct stat *before) {
    struct stat now;
    return lstat(path, &now) == 0 && now.st_ino == before->st_ino && now.st_size == before->st_size &&
           now.st_mtime == before->st_mtime;
}

/* Another run may have written there since this one began, so the guard judges again what is to be replaced. */
static int replace(const cg_temporary *file, const cg_target *target, cg_error *error) {
    struct stat old;
    cg_error objection = {0};
    if (lstat(file->target, &old) != 0)
        return errno == ENOENT ? EEXIST : errno;
    if (!cg_may_write(target, NULL, &objection))
        cg_fail(error, "%s was written during the run, and is left alone: %s", file->target, objection.text);
    else if (S_ISREG(old.st_mode))
        (void)chmod(file->path, old.st_mode & 0777); /* a private file stays private, where modes exist */
    if (!cg_ok(error) || !stands_as_before(file->target, &old))
        return EEXIST;
    return rename(file->path, file->target) == 0 ? 0 : errno;
}

bool cg_temporary_commit(cg_temporary *file, const cg_target *target, cg_error *error) {
    int problem = EEXIST;
    for (int tries = 0; problem == EEXIST && cg_ok(error) && tries < COMMIT_TRIES; tries++) {
        problem = rename_without_replacing(file);
        if (problem == EEXIST && !target->overwrite)
            cg_fail(error, "%s appeared during the run and was left alone; -O would replace it", file->target);
        else if (problem == EEXIST)
            problem = replace(file, target, error);
    }
    if (problem == 0)
        file->unsynced = sync_folder(file->target);
    return cg_temporary_wrote(file, problem, error);
}

void cg_temporary_discard(cg_temporary *file) {
    if (!file->slot)
        return;
    /* Neither failure changes anything: the file is given up, or already gone. */
    if (file->descriptor >= 0)
        (void)close(file->descriptor);
    (void)unlink(file->path);
    unfinished[file->slot - 1] = NULL;
    file->slot = 0;
}
