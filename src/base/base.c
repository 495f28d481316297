#include "base/base.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

const char *cgdist_version(void) {
    return CGDIST_VERSION;
}

const char *cgdist_dtype_name(cgdist_dtype dtype) {
    static const char *const names[] = {"auto", "f32", "f64", "i32", "i64"};
    return (unsigned)dtype <= CGDIST_I64 ? names[dtype] : "unknown";
}

cgdist_dtype cg_common_type(cgdist_dtype a, cgdist_dtype b) {
    if (a == b)
        return a;
    return cg_is_float(a) || cg_is_float(b) ? CGDIST_F64 : CGDIST_I64;
}

double cg_now(void) {
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        return 0;
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void cg_record_failure(cg_error *error, cgdist_status status, const char *format, ...) {
    if (!cg_ok(error))
        return;
    error->status = status;
    va_list args;
    va_start(args, format);
    cg_vformat(error->text, sizeof error->text, format, args);
    va_end(args);
}

void *cg_calloc(cg_error *error, int64_t count, size_t size) {
    void *memory = calloc((size_t)cg_max(count, 1), size);
    if (!memory)
        cg_fail(error, "out of host memory for %s; lower --memory or use more nodes",
                cg_bytes_text((double)count * (double)size).text);
    return memory;
}

char *cg_strdup(cg_error *error, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        cg_fail(error, "out of host memory");
    return copy;
}
