#include "cli/session.h"

#include <ctype.h>

/* Where the dataset starts in such as x.nc:tas, which as an output is a file's whole name; or NULL. */
static const char *dataset_without_slash(const char *output) {
    const char *colon = output && !strstr(output, ":/") ? strrchr(output, ':') : NULL, *extension = colon;
    while (extension && extension > output && isalnum((unsigned char)extension[-1]))
        extension--;
    return extension && extension > output && extension[-1] == '.' && isalpha((unsigned char)*extension) && colon[1]
               ? colon + 1
               : NULL;
}

static void warn_of_slips(const session *s) {
    const arguments *args = &s->args;
    const char *output = args->value[OPT_OUTPUT], *dataset = dataset_without_slash(output);
    for (int o = 0; o < OPT_COUNT; o++)
        if (args->overridden[o])
            print_line(stderr, "warning: --%s is given more than once; the last value, %s, is taken and %s is not",
                       options[o].name, args->value[o], args->overridden[o]);
    if (dataset && args->command != CMD_PLOT)
        print_line(stderr, "warning: -o %s names a file with a colon in its name; for a dataset, write %.*s/%s", output,
                   (int)(dataset - output), output, dataset);
}

void session_configure(session *s, const char *command_line) {
    arguments *args = &s->args;
    s->json = args->value[OPT_JSON];
    s->quiet = args->value[OPT_QUIET];
    if (s->root)
        warn_of_slips(s);
    CGDIST_INIT(cgdist_config, &s->config);
    s->config.device = (cgdist_device)choice_of(args, OPT_DEVICE, CGDIST_DEVICE_AUTO);
    s->config.transport = (cgdist_transport)choice_of(args, OPT_TRANSPORT, CGDIST_TRANSPORT_AUTO);
    if (args->value[OPT_MEMORY] && !cg_parse_size(args->value[OPT_MEMORY], &s->config.memory))
        bad_value(args, OPT_MEMORY, "a size such as 512M or 8G");
    /* These compute nothing on a GPU, so they do not wait for one to start. */
    const bool host_only = args->command == CMD_GEN || args->command == CMD_INFO || args->command == CMD_PLOT;
    if (host_only && s->config.device == CGDIST_DEVICE_AUTO && s->config.transport != CGDIST_TRANSPORT_CUDA_AWARE)
        s->config.device = CGDIST_DEVICE_CPU;
    s->config.verbose = args->value[OPT_VERBOSE];
    s->config.name_flags = true;
    s->config.user = s;
    s->config.message = show_message;
    s->config.progress = s->quiet || args->command == CMD_BENCH ? NULL : show_progress;
    CGDIST_INIT(cgdist_options, &s->options);
    s->options.overwrite = args->value[OPT_OVERWRITE];
    s->options.compress = (int)integer_of(args, OPT_COMPRESS, 0, 9, 0);
    s->options.dtype = (cgdist_dtype)(choice_of(args, OPT_DTYPE, -1) + 1);
    s->options.check = (cgdist_check)choice_of(args, OPT_CHECK, CGDIST_CHECK_AUTO);
    s->options.order = (cgdist_order)(choice_of(args, OPT_ORDER, -1) + 1);
    s->options.align = (cgdist_align)choice_of(args, OPT_ALIGN, CGDIST_ALIGN_AUTO);
    s->options.dry_run = args->value[OPT_DRY_RUN];
    s->options.command = command_line;
    s->options.attributes = args->every[OPT_ATTR];
    s->options.attribute_count = args->uses[OPT_ATTR];
}

bool session_accept(session *s, cgdist_status status) {
    if (status != CGDIST_OK)
        cg_fail_as(&s->args.error, status, "%s", cgdist_error(s->context));
    return cg_ok(&s->args.error);
}

bool session_connect(session *s) {
    if (cg_ok(&s->args.error) && !s->context)
        session_accept(s, cgdist_create_world(&s->config, &s->context));
    return cg_ok(&s->args.error);
}

cgdist_array *session_keep(session *s, cgdist_status status, cgdist_array *const *array) {
    return session_accept(s, status) ? s->arrays[s->array_count++] = *array : NULL;
}

unsigned session_open_flags(const session *s) {
    return (s->args.value[OPT_RAW] ? CGDIST_RAW : 0U) |
           (s->options.align == CGDIST_ALIGN_POSITION ? CGDIST_BY_POSITION : 0U);
}

cgdist_array *session_open(session *s, const char *name, bool may_be_number) {
    cgdist_array *array = NULL;
    cg_number number;
    if (!name || !session_connect(s))
        return NULL;
    for (int i = 0; i < s->lent.array_count; i++)
        if (strcmp(name, s->lent.arrays[i].name) == 0)
            return s->arrays[s->array_count++] = (cgdist_array *)s->lent.arrays[i].array;
    if (may_be_number && cg_parse_number(name, &number))
        return session_keep(s, cgdist_number(s->context, name, &array), &array);
    const char *fill = s->args.value[OPT_FILL_VALUE];
    return session_keep(s, cgdist_open_with_fill(s->context, name, session_open_flags(s), fill, &array), &array);
}

bool session_output(session *s, const cgdist_array *first, const char *extension) {
    s->options.output = s->args.value[OPT_OUTPUT];
    if (!cg_ok(&s->args.error) || s->options.output || s->embedded)
        return cg_ok(&s->args.error);
    const char *path = cgdist_array_file(first), *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name + 1, '.');
    cg_format(s->output, sizeof s->output, "%.*s.%s.%s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name,
              commands[s->args.command].name, extension);
    s->options.output = s->output;
    return true;
}

void session_free_arrays(session *s) {
    while (s->array_count > 0) {
        cgdist_array *a = s->arrays[--s->array_count];
        for (int i = 0; i < s->lent.array_count; i++)
            a = a == s->lent.arrays[i].array ? NULL : a;
        cgdist_free(a);
    }
}

void session_close(session *s) {
    session_free_arrays(s);
    cgdist_destroy(s->context);
    s->context = NULL;
}
