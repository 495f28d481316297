#include "runtime/context.h"

bool cg_enter(cgdist_context *context) {
    if (context->usable) {
        context->error = (cg_error){0};
        context->team.agreed = false;
    }
    return context->usable;
}

cgdist_status cg_leave(cgdist_context *context) {
    if (context->usable)
        cg_agree(&context->team);
    return context->error.status;
}

int cgdist_rank(const cgdist_context *context) {
    return context->team.rank;
}
int cgdist_ranks(const cgdist_context *context) {
    return context->team.size;
}
const char *cgdist_error(const cgdist_context *context) {
    return context ? context->error.text : "out of host memory";
}
const cgdist_report *cgdist_last_report(const cgdist_context *context) {
    return &context->report;
}

const cgdist_rank_info *cgdist_rank_binding(const cgdist_context *context, int rank) {
    return context->usable && rank >= 0 && rank < context->team.size ? &context->ranks[rank] : NULL;
}
