#include "runtime/log.h"
#include "base/flags.h"

void cg_say(const cgdist_context *context, cgdist_level level, const char *format, ...) {
    const cgdist_config *config = &context->config;
    if (context->team.rank != 0 || !config->message || (level == CGDIST_DETAIL && !config->verbose))
        return;
    char text[CG_ERROR_TEXT], plain[CG_ERROR_TEXT];
    va_list args;
    va_start(args, format);
    cg_vformat(text, sizeof text, format, args);
    va_end(args);
    cg_without_flags(text, plain, sizeof plain);
    config->message(config->user, level, config->name_flags ? text : plain);
}
