#include "runtime/timers.h"
#include "runtime/log.h"

static const char *const phase_names[CG_PHASES] = {"read", "compute", "exchange", "write", "check", "other"};

cg_timers cg_timers_start(void) {
    const double now = cg_now();
    return (cg_timers){.phase = CG_OTHER, .started = now, .phase_started = now};
}

cg_phase cg_timers_switch(cg_timers *timers, cg_device *device, cg_phase phase) {
    const cg_phase before = timers->phase;
    const double now = cg_now();
    timers->seconds[before] += now - timers->phase_started;
    timers->phase_started = now;
    timers->phase = phase;
    if (device->backend->range)
        device->backend->range(device, phase == CG_OTHER ? NULL : phase_names[phase]);
    return before;
}

void cg_timers_report(cg_timers *timers, cgdist_context *c, bool tell) {
    cg_timers_switch(timers, &c->device, CG_OTHER);
    double least[CG_PHASES], *most = timers->seconds;
    most[CG_EXCHANGE] = c->team.exchange_seconds;
    most[CG_OTHER] = cg_now() - timers->started;
    memcpy(least, most, sizeof least);
    cg_combine_reals(&c->team, CG_LEAST, least, CG_PHASES);
    cg_combine_reals(&c->team, CG_MOST, most, CG_PHASES);
    _Static_assert(sizeof c->report.seconds == sizeof timers->seconds, "the report has a member for each phase");
    memcpy(&c->report.seconds, most, sizeof timers->seconds);
    if (!tell)
        return;
    for (int i = 0; i < CG_LAUNCH_NOTES && c->device.launches[i].kernel; i++)
        cg_say(c, CGDIST_DETAIL, "launch of %s: %s", c->device.launches[i].kernel, c->device.launches[i].shape);
    cg_say(c, CGDIST_DETAIL, "%-9s %10s %10s  (seconds, over ranks)", "phase", "least", "most");
    for (int p = 0; p < CG_PHASES; p++)
        cg_say(c, CGDIST_DETAIL, "%-9s %10.4f %10.4f", p == CG_OTHER ? "total" : phase_names[p], least[p], most[p]);
}
