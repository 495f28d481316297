/* An output is a transaction: all ranks write any number of datasets to one file, which appears under its name only
 * when it is whole, and else not at all.
 *
 * In order: begin, puts to the datasets in any order, finish, commit. Close may come at any point, and must come.
 * Begin, put, finish and commit are collective, and all but put agree on the status. */
#ifndef CG_OUTPUT_H
#define CG_OUTPUT_H

#include "io/names.h"
#include "io/write/layout.h"
#include "mpi/team.h"

typedef struct cg_output cg_output;

/* The file will have at least this size. */
int64_t cg_output_least_bytes(const cg_output_dataset *datasets, int count);

/* Gives NULL on failure. `path` and `datasets` are borrowed until the output is closed. */
cg_output *cg_output_begin(cg_team *team, const char *path, bool overwrite, const cg_output_dataset *datasets,
                           int count, int threads);

/* Writes a tile, which may be empty, of the same dataset on all ranks. `data` must stay as it is until the next call
 * on this output. */
void cg_output_put(cg_output *output, int dataset, const cg_box *tile, const void *data);
void cg_output_wait(cg_output *output);

/* Adds the late attributes, and puts everything on the disk under the temporary name, which cg_output_path gives. */
bool cg_output_finish(cg_output *output);
const char *cg_output_path(const cg_output *output);

/* Whether all ranks can see the file. */
bool cg_output_is_shared(const cg_output *output);

/* Gives the file its name, unless some rank has failed or the guard objects to what has that name by now. */
bool cg_output_commit(cg_output *output);

/* On rank 0, after the commit: an errno value if the name may not outlast a crash, and else 0. */
int cg_output_unsynced(const cg_output *output);

/* Frees the output, and removes its file unless that was committed. Takes NULL. */
void cg_output_close(cg_output *output);

#endif
