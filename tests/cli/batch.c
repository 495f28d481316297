/* Runs many small jobs in one launch, for the random tests. Each line of the file that it is given has words between
 * tabs: copy NAME OUTPUT, sub A B OUTPUT, or diff A B. A leading "held" first loads the inputs into the ranks' memory,
 * and selects from that. For each job, rank 0 prints the messages, and then a line with the status and the error. */
#define CGDIST_NO_MPI
#include "cgdist.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void say(void *user, cgdist_level level, const char *text) {
    (void)user;
    printf("%s: %s\n", level == CGDIST_WARNING ? "warning" : "note", text);
}

static cgdist_status open_held(cgdist_context *c, char *name, cgdist_array **array) {
    char *selection = name;
    cgdist_array *stored = NULL, *held = NULL;
    cgdist_status status = cgdist_open(c, strsep(&selection, "["), 0, &stored);
    if (status == CGDIST_OK)
        status = cgdist_copy(stored, NULL, selection ? &held : array);
    if (held)
        status = cgdist_select(held, strsep(&selection, "]"), array);
    cgdist_free(stored);
    cgdist_free(held);
    return status;
}

static cgdist_status run(cgdist_context *c, char *line) {
    const char *what = strsep(&line, "\t");
    const bool held = strcmp(what, "held") == 0;
    what = held ? strsep(&line, "\t") : what;
    cgdist_array *inputs[2] = {NULL, NULL};
    cgdist_status status = CGDIST_OK;
    for (int i = 0; i < (strcmp(what, "copy") == 0 ? 1 : 2) && status == CGDIST_OK; i++)
        status =
            held ? open_held(c, strsep(&line, "\t"), &inputs[i]) : cgdist_open(c, strsep(&line, "\t"), 0, &inputs[i]);
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.output = line;
    if (status == CGDIST_OK)
        status = !inputs[1] ? cgdist_copy(inputs[0], &options, NULL)
                 : line     ? cgdist_arithmetic(CGDIST_SUB, inputs[0], inputs[1], &options, NULL)
                            : cgdist_diff(inputs[0], inputs[1], 0, 0, &options);
    if (cgdist_rank(c) == 0)
        printf("status %d %s\n", (int)status, status == CGDIST_OK ? "" : cgdist_error(c));
    cgdist_free(inputs[0]);
    cgdist_free(inputs[1]);
    return status;
}

int main(int argc, char **argv) {
    cgdist_config config;
    cgdist_context *c = NULL;
    FILE *jobs = argc == 4 ? fopen(argv[1], "r") : NULL;
    if (!jobs) {
        fputs("usage: batch JOBS cpu|gpu MEMORY\n", stderr);
        return 2;
    }
    CGDIST_INIT(cgdist_config, &config);
    config.device = strcmp(argv[2], "gpu") == 0 ? CGDIST_DEVICE_GPU : CGDIST_DEVICE_CPU;
    config.memory = strtoll(argv[3], NULL, 10);
    config.message = say;
    config.name_flags = true;
    const bool started = cgdist_start() >= 0 && cgdist_create_world(&config, &c) == CGDIST_OK;
    for (char line[4096]; started && fgets(line, sizeof line, jobs);) {
        line[strcspn(line, "\n")] = '\0';
        run(c, line);
    }
    fclose(jobs);
    cgdist_destroy(c);
    return cgdist_stop() == CGDIST_OK && started ? 0 : 2;
}
