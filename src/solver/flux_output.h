/* --flux-out: a second output, with a dataset for each component of -k grad u. Calls are collective, and pass over a
 * problem that asks for none. */
#ifndef CG_FLUX_OUTPUT_H
#define CG_FLUX_OUTPUT_H

#include "solver/system.h"

/* A job has one output, so this has its own, with the solver's inputs and error. It must stay in its place, and start
 * as zeros. */
typedef struct {
    cg_job job;
    cg_result result;
    cg_result *component[3]; /* by the grid's axes */
    char names[3][16];
    cgdist_array *arrays[3], **caller; /* which gets them once the solver's own result is in place too */
} cg_flux_output;

/* Before any work: refuses a file that may not be written. `output` is the path of the solver's own result, or NULL. */
bool cg_flux_output_begin(cg_flux_output *flux, const cg_description *description, const char *output);

/* Writes and checks the flux of u, under a temporary name. This overwrites sys->spare. */
void cg_flux_output_write(cg_flux_output *flux, const cg_system *sys);

/* Puts what was written in place, unless there has been a failure. It is due in any case. */
void cg_flux_output_end(cg_flux_output *flux);

/* The last call, with the status of the whole operation. */
void cg_flux_output_deliver(cg_flux_output *flux, cgdist_status status);

#endif
