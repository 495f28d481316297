/* A file that is written under a temporary name beside its place, and renamed when it is whole. Not collective.
 * The struct must stay in its place until it is discarded, since a signal handler may read its path. */
#ifndef CG_TEMPORARY_H
#define CG_TEMPORARY_H

#include "io/names.h"

typedef struct {
    char path[PATH_MAX], target[PATH_MAX];
    int descriptor; /* -1 when closed */
    int slot;       /* in the list that cgdist_remove_temporaries() reads, from 1 */
} cg_temporary;

/* Makes an empty file for `target`, or for what that links to. `bytes` is the least that it will need. */
bool cg_temporary_create(cg_temporary *file, const char *target, int64_t bytes, cg_error *error);

/* For other ranks, given the same path and target: opens the file if it can be seen from here. */
bool cg_temporary_join(cg_temporary *file);

/* Records a failed write, with its remedy, unless `problem` is 0. */
bool cg_temporary_wrote(const cg_temporary *file, int problem, cg_error *error);

/* Puts what was written on the disk, and closes the file. */
bool cg_temporary_sync(cg_temporary *file, cg_error *error);

/* Renames the file. Without `replace`, a file of that name is never touched, even one that has just appeared. */
bool cg_temporary_commit(cg_temporary *file, bool replace, cg_error *error);

/* Removes the file unless it was renamed. Does nothing to a struct of zeros. */
void cg_temporary_discard(cg_temporary *file);

#endif
