/* Reading a system's arrays into it. Collective; the host buffers are released on return. */
#ifndef CG_LOAD_H
#define CG_LOAD_H

#include "solver/system.h"

/* Reads, checks and uploads the inputs, and fills their halos. The fields must hold zeros. */
bool cg_system_load(cg_system *sys);

/* Fails, naming the first cell of u that is not finite. */
void cg_report_non_finite(const cg_system *sys, int64_t iterations);

#endif
