#include "runtime/context.h"
#include "base/flags.h"

bool cg_enter(cgdist_context *context) {
    if (context->usable) {
        context->error = (cg_error){0};
        context->team.agreed = false;
        context->device.bound = false; /* the caller may have chosen another since */
    }
    return context->usable;
}

cgdist_status cg_leave(cgdist_context *context) {
    if (context->usable)
        cg_agree(&context->team);
    cg_unbind(&context->device);
    return context->error.status;
}

cgdist_status cgdist_agree(cgdist_context *context, const char *problem) {
    if (cg_enter(context) && problem)
        cg_fail(&context->error, "%s", problem);
    return cg_leave(context);
}

void cgdist_trim(cgdist_context *context) {
    if (cg_enter(context))
        cg_pool_trim(context->pool);
    cg_unbind(&context->device);
}

static cgdist_status order_streams(cgdist_context *c, void *stream, bool caller_first) {
    if (cg_enter(c) && c->device.backend->order)
        c->device.backend->order(&c->device, stream, caller_first);
    cg_unbind(&c->device);
    return c->error.status;
}

cgdist_status cgdist_wait_for_stream(cgdist_context *context, void *stream) {
    return order_streams(context, stream, true);
}
cgdist_status cgdist_make_stream_wait(cgdist_context *context, void *stream) {
    return order_streams(context, stream, false);
}
void *cgdist_stream(cgdist_context *context) {
    return context->usable ? context->device.main_stream : NULL;
}

int cgdist_rank(const cgdist_context *context) {
    return context->team.rank;
}
int cgdist_ranks(const cgdist_context *context) {
    return context->team.size;
}
const char *cgdist_error(const cgdist_context *context) {
    if (!context || context->config.name_flags)
        return context ? context->error.text : "out of host memory";
    char *plain = ((cgdist_context *)context)->error_without_flags; /* another form of what the context holds */
    cg_without_flags(context->error.text, plain, sizeof context->error_without_flags);
    return plain;
}
const cgdist_report *cgdist_last_report(const cgdist_context *context) {
    return &context->report;
}

const cgdist_rank_info *cgdist_rank_binding(const cgdist_context *context, int rank) {
    return context->usable && rank >= 0 && rank < context->team.size ? &context->ranks[rank] : NULL;
}
