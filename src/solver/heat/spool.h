/* A rank's own copies of its slab of the snapshots so far, from which each checkpoint is filled. They lie beside the
 * checkpoint in a file that has no name, so nothing is ever left behind. */
#ifndef CG_SPOOL_H
#define CG_SPOOL_H

#include "solver/system.h"

/* All zeros is one that is not open. */
typedef struct {
    const cg_system *sys;
    int descriptor;
    int problem; /* the first errno value, after which nothing more is kept; it does not fail the job */
} cg_spool;

/* None of these is collective. */
void cg_spool_open(cg_spool *spool, const cg_system *sys);
void cg_spool_keep(cg_spool *spool, const void *field, int64_t index);
void cg_spool_fetch(cg_spool *spool, void *field, int64_t index); /* a problem in this does fail the job */
void cg_spool_close(cg_spool *spool);

#endif
