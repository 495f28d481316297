/* Checkpoints: the fields and the numbers of an iteration in one HDF5 dataset, whatever the number of ranks.
 * docs/clusters.md gives the format. Calls are collective unless noted, and all but saving pass over a run that has no
 * --checkpoint. */
#ifndef CG_CHECKPOINT_H
#define CG_CHECKPOINT_H

#include "solver/system.h"

/* The places of the numbers in the format. */
enum { CG_SAVED_ITERATION, CG_SAVED_MARKED_AT, CG_SAVED_COUNTERS };
enum { CG_SAVED_REFERENCE, CG_SAVED_NORM_MARK, CG_SAVED_SUM_MARK, CG_SAVED_UNIT, CG_SAVED_ORIGIN, CG_SAVED_SCALARS };
enum { CG_SAVED_FIELDS = 2 };

/* Where an iteration keeps all that it needs to go on; it is borrowed. A number with no place is saved as 0. */
typedef struct {
    int format; /* the oldest that holds it */
    int field_count;
    struct {
        void **values;
        cgdist_dtype type;     /* it is stored as the system's */
    } fields[CG_SAVED_FIELDS]; /* u first */
    int64_t *counters[CG_SAVED_COUNTERS];
    double *scalars[CG_SAVED_SCALARS];
    /* Snapshots are further fields, of which the first counter tells the number. Each passes through sys->spare, in
     * order. Without `count` there are none. */
    struct {
        int64_t (*count)(void *user, int64_t counter);
        void (*fetch)(void *user, int64_t index);
        void (*restore)(void *user);
        void *user;
    } snapshots;
} cg_saved_state;

/* Refuses, before any work, a checkpoint that may not be written. `output` is the result's path, or NULL. */
bool cg_checkpoint_allowed(const cg_description *description, const char *output);

/* Resumes from the checkpoint, if there is one. Only the free cells of u are taken, at the system's origin, and only u
 * gets its halos. This overwrites sys->spare. */
void cg_checkpoint_load(cg_system *sys, const cg_saved_state *places);

/* Gives whether it was saved. A file that cannot be written is only a warning, since the run itself is sound. */
bool cg_checkpoint_save(const cg_system *sys, const cg_saved_state *state);

/* Neither is collective. The fingerprint tells this problem's checkpoint from another's, which is never replaced or
 * removed. */
int64_t cg_checkpoint_fingerprint(const cg_system *sys);
void cg_checkpoint_remove(const cg_description *description, int64_t fingerprint);

#endif
