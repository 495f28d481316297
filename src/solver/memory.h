/* Fitting a system and its method's fields into the ranks' memory. */
#ifndef CG_MEMORY_H
#define CG_MEMORY_H

#include "solver/method.h"

/* Collective. Plans the slabs and the memory for the report, and refuses a problem that does not fit, saying how many
 * ranks would do. Then takes the memory from the job, clears it and plans the halos. Gives false after a failure and in
 * a dry run. */
bool cg_system_allocate(cg_system *sys, const cg_method *method, void *self);

#endif
