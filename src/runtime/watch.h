/* The files that an operation reads, watched for changes: values from two versions of a file give a result of neither.
 * A watch borrows the files from their arrays. All zeros is an empty one, but for the team. */
#ifndef CG_WATCH_H
#define CG_WATCH_H

#include "io/read/dataset.h"
#include "mpi/team.h"

typedef struct {
    cg_team *team;
    const cg_file **files;
    int64_t count, capacity;
} cg_watch;

/* A cg_file_visitor. */
void cg_watch_add(void *watch, const cg_file *file, const char *input);

/* Collective. Whether any file has changed since it was opened. */
bool cg_watch_changed(const cg_watch *watch);

/* Collective. Fails if so, in place of any other failure, of which that is the likely cause. Agrees on the status. */
bool cg_watch_unchanged(const cg_watch *watch);

/* Empties the watch, and lets the files' readers free what they keep between reads. */
void cg_watch_end(cg_watch *watch);

#endif
