/* A file that is written under a temporary name beside its place, and renamed when it is whole. Not collective.
 * The struct must stay in its place until it is discarded, since a signal handler may read its path. */
#ifndef CG_TEMPORARY_H
#define CG_TEMPORARY_H

#include "io/names.h"
#include "io/write/guard.h"

typedef struct {
    char path[PATH_MAX], target[PATH_MAX];
    int descriptor; /* -1 when closed */
    int slot;       /* in the list that cgdist_remove_temporaries() reads, from 1 */
    int unsynced;   /* after a commit: an errno value if the new name may not outlast a crash */
} cg_temporary;

/* Why a file of this size is sure to fail, as an errno value; or 0. */
int cg_lack_of_room(const char *target, int64_t bytes);

/* Makes an empty file for `target`, or for what that links to. `bytes` is the least that it will need. */
bool cg_temporary_create(cg_temporary *file, const char *target, int64_t bytes, cg_error *error);

/* Takes a range's space on the disk, where the file system can. */
bool cg_temporary_allocate(const cg_temporary *file, int64_t offset, int64_t bytes, cg_error *error);

/* Makes a file that only holds space until it is discarded. It has no name, so not even SIGKILL leaves it behind. */
bool cg_temporary_reserve(cg_temporary *file, const char *target, int64_t bytes, cg_error *error);

/* For other ranks, given the same path and target: opens the file if it can be seen from here. */
bool cg_temporary_join(cg_temporary *file);

/* Records a failed write, with its remedy, unless `problem` is 0. */
bool cg_wrote(const char *target, int problem, cg_error *error);
static inline bool cg_temporary_wrote(const cg_temporary *file, int problem, cg_error *error) {
    return cg_wrote(file->target, problem, error);
}

/* Puts what was written on the disk, and closes the file. */
bool cg_temporary_sync(cg_temporary *file, cg_error *error);

/* Renames the file. What has that name, even if it has just appeared, is replaced only if the guard allows it. */
bool cg_temporary_commit(cg_temporary *file, const cg_target *target, cg_error *error);

/* Removes the file unless it was renamed. Does nothing to a struct of zeros. */
void cg_temporary_discard(cg_temporary *file);

#endif
