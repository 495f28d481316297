#include "runtime/options.h"

void cg_give_defaults(void *to, size_t size, const void *defaults, size_t own_size) {
    memset(to, 0, size);
    memcpy(to, defaults, size < own_size ? size : own_size);
    memcpy(to, &size, sizeof size);
}

bool cg_take_options(void *to, size_t size, const void *given, cg_error *error) {
    size_t given_size = 0;
    if (!given)
        return true;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size <= sizeof given_size || given_size > 4096)
        return cg_fail(error, "an options struct was not filled with CGDIST_INIT");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return cg_fail(error, "an option is set that cgdist %s does not know; link a newer library",
                           CGDIST_VERSION);
    memcpy(to, given, given_size < size ? given_size : size);
    return true;
}

void cgdist_config_init(cgdist_config *config, size_t size) {
    cg_give_defaults(config, size, &(cgdist_config){.gpu = -1}, sizeof *config);
}

void cgdist_options_init(cgdist_options *options, size_t size) {
    cg_give_defaults(options, size, &(cgdist_options){0}, sizeof *options);
}
