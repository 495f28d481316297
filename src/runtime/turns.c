#include "runtime/turns.h"

void cg_begin_turn(cg_job *job, bool first) {
    const int before = job->context->turn_before, rank = job->team->rank;
    if (before < rank || (before > rank && !first))
        cg_await_signal(job->team, before);
}

void cg_end_turn(cg_job *job, bool last) {
    const int after = job->context->turn_after, rank = job->team->rank;
    if (after > rank || (after < rank && !last)) {
        cg_sync_stream(job->device, CG_MAIN);
        cg_signal(job->team, after);
    }
}
