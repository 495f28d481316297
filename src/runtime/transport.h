/* How device memory travels between ranks. */
#ifndef CG_TRANSPORT_H
#define CG_TRANSPORT_H

#include "runtime/context.h"

/* Collective. Sets `direct` and `transport`. `hidden` says that ranks on one node see different GPUs. */
void cg_choose_transport(cgdist_context *context, bool hidden);

#endif
