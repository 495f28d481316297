#include "cli/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A stream that is closed would give its number to the next file, and messages would land in an output. Writing to
 * what takes its place fails, as it would have. */
bool fill_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != stream)
            return false;
    return true;
}

/* Starting the GPU is most of what a streamed command takes, and is quicker with two work queues than with the usual
 * eight. Commands that pass device memory between ranks keep them all, since MPI has streams of its own. It is only a
 * hint. */
void ask_for_few_queues(command_id command) {
    if ((command >= CMD_CALC && command <= CMD_DIV) || command == CMD_REDUCE || command == CMD_DIFF)
        (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
}

static char *look_up(const char *name) {
    const size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* OpenMP's idle threads spin for milliseconds by default. On a shared machine that keeps the thread that they wait for
 * off its core; some microseconds still bridge the gap between two kernels. libgomp has no call to set this, and reads
 * the environment as it loads, before setenv can take effect. So the program answers in the C library's place,
 * weakly, since no file depends on that. */
__attribute__((weak, visibility("default"))) char *getenv(const char *name) {
    static char spins[] = "1000";
    char *value = look_up(name);
    return !value && strcmp(name, "GOMP_SPINCOUNT") == 0 && !look_up("OMP_WAIT_POLICY") ? spins : value;
}
