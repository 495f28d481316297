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

bool cg_temporary_wrote(const cg_temporary *file, int problem, cg_error *error) {
    const char *remedy = problem == ENOSPC || problem == EDQUOT
                             ? "; the disk is full: free some space or write elsewhere"
                         : problem == EFBIG ? "; raise the file size limit (ulimit -f)"
                                            : "";
    return problem == 0 || cg_fail(error, "cannot write %s: %s%s", file->target, strerror(problem), remedy);
}

bool cg_temporary_create(cg_temporary *file, const char *target, int64_t bytes, cg_error *error) {
    struct stat status;
    char folder[PATH_MAX];
    uint64_t token = 0;
    if (lstat(target, &status) != 0 || !S_ISLNK(status.st_mode) || !realpath(target, file->target))
        cg_format(file->target, sizeof file->target, "%s", target);
    cg_folder_of(file->target, folder);
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        return cg_temporary_wrote(file, errno, error);
    if (!cg_format(file->path, sizeof file->path, "%s/.cgdist-%016llx.tmp", folder, (unsigned long long)token))
        return cg_temporary_wrote(file, ENAMETOOLONG, error);
    if (!enlist(file))
        return cg_temporary_wrote(file, EMFILE, error);
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return cg_temporary_wrote(file, errno, error);
    /* What is sure to fail is refused now, and not after filling the disk. Some file systems report no sizes. */
    struct rlimit limit;
    struct statvfs disk;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return cg_temporary_wrote(file, EFBIG, error);
    if (fstatvfs(file->descriptor, &disk) == 0 && disk.f_blocks > 0 &&
        (double)disk.f_bfree * (double)disk.f_frsize < (double)bytes)
        return cg_temporary_wrote(file, ENOSPC, error);
    return true;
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

static int rename_without_replacing(const cg_temporary *file) {
    if (renameat2(AT_FDCWD, file->path, AT_FDCWD, file->target, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return errno;
    return link(file->path, file->target) == 0 ? 0 : errno; /* as on NFS; discarding removes the first name */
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

bool cg_temporary_commit(cg_temporary *file, bool replace, cg_error *error) {
    struct stat old;
    if (replace && stat(file->target, &old) == 0)
        (void)chmod(file->path, old.st_mode & 0777); /* a private file stays private, where modes exist */
    int problem = !replace ? rename_without_replacing(file) : rename(file->path, file->target) == 0 ? 0 : errno;
    if (problem == EEXIST)
        return cg_fail(error, "%s appeared during the run and was left alone; -O would replace it", file->target);
    return cg_temporary_wrote(file, problem ? problem : sync_folder(file->target), error);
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
