/* The result of heat --every: fields that are written as the run goes, along a first axis `time`. Calls are collective
 * unless noted. */
#ifndef CG_SNAPSHOTS_H
#define CG_SNAPSHOTS_H

#include "solver/heat/spool.h"
#include "solver/writer.h"

typedef struct {
    cg_result *result;
    cg_field_writer writer;
    cg_spool spool; /* with --checkpoint */
    int64_t taken;
} cg_snapshots;

/* Not collective. Gives the result its shape and coordinates. */
void cg_snapshots_describe(cg_result *result, const cg_description *description);

/* Once the check is chosen. */
bool cg_snapshots_open(cg_snapshots *snapshots, const cg_system *sys, cg_result *result);

void cg_snapshots_take(cg_snapshots *snapshots, const void *field);
void cg_snapshots_finish(cg_snapshots *snapshots);

#endif
