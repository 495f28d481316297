/* Messages to the caller. The library itself never prints. */
#ifndef CG_LOG_H
#define CG_LOG_H

#include "runtime/context.h"

/* Not collective: only rank 0's calls are heard. */
void cg_say(const cgdist_context *context, cgdist_level level, const char *format, ...) CG_PRINTF(3, 4);

#endif
