/* Where a job's time goes. */
#ifndef CG_TIMERS_H
#define CG_TIMERS_H

#include "runtime/context.h"

typedef enum { CG_READ, CG_COMPUTE, CG_EXCHANGE, CG_WRITE, CG_CHECK, CG_OTHER, CG_PHASES } cg_phase;

typedef struct {
    cg_phase phase;
    double started, phase_started, seconds[CG_PHASES];
} cg_timers;

cg_timers cg_timers_start(void);

/* Not collective. Charges the time from now on to a phase, tells the profiler, and gives the phase before. */
cg_phase cg_timers_switch(cg_timers *timers, cg_device *device, cg_phase phase);

/* Collective. Puts the slowest rank's times in the context's report; with `tell`, also in the log, with the launches.
 */
void cg_timers_report(cg_timers *timers, cgdist_context *context, bool tell);

#endif
