/* Whether a test that cannot use the GPU is skipped or fails. tests/missing does this for everything else. */
#ifndef CG_REQUIRE_H
#define CG_REQUIRE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

static inline bool is_required(const char *name) {
    const char *list = getenv("CGDIST_REQUIRE");
    return list && strstr(list, name);
}

/* The exit status for a test whose GPU did not start, from the text of that error. Only a GPU or a CUDA-aware MPI that
 * is simply not there may be skipped: one that is there and fails always fails the test. */
static inline int exit_without_gpu(const char *why) {
    const bool no_gpu = strstr(why, "built without CUDA") || strstr(why, "no NVIDIA driver is installed") ||
                        strstr(why, "no CUDA-capable device is detected") || strstr(why, "has compute capability");
    const bool absent = no_gpu || strstr(why, "MPI library has no CUDA support");
    const bool required =
        is_required("cuda-aware") || (no_gpu && (is_required("gpu") || is_required("compute-sanitizer")));
    printf("%s: %s\n", !absent ? "the GPU failed" : required ? "CGDIST_REQUIRE is not met" : "skipped", why);
    return absent && !required ? EXIT_SKIPPED : EXIT_FAILURE;
}

#endif
