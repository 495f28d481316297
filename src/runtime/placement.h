/* Where each rank runs: its device, its threads, its transport and its share of the memory. */
#ifndef CG_PLACEMENT_H
#define CG_PLACEMENT_H

#include "runtime/context.h"

/* Collective. Opens the device of a context that has its team and configuration, and fills in the rest. Gives whether
 * all ranks succeeded; in either case the context owns what was made. */
bool cg_place_ranks(cgdist_context *context);

#endif
