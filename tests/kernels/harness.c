#include "tests/kernels/harness.h"
#include "check/serial.h"
#include "tests/require.h"

#include <float.h>

enum { MOST_BUFFERS = 64 };

static cg_error error;
cg_device device = {.error = &error, .threads = 2};

static struct {
    void *memory;
    bool on_device;
} buffers[MOST_BUFFERS];
static int buffer_count;

void open_device(int argc, char **argv) {
    const bool gpu = argc == 2 && strcmp(argv[1], "gpu") == 0;
    if (!gpu && (argc != 2 || strcmp(argv[1], "cpu") != 0)) {
        printf("usage: %s cpu|gpu\n", argv[0]);
        exit(EXIT_FAILURE);
    }
    uint64_t ids[CG_MOST_GPUS];
    char why[256] = "";
    device.backend = gpu ? cg_gpu_backend() : cg_cpu_backend();
    if (gpu && device.backend->list(ids, why, sizeof why) == 0)
        exit(exit_without_gpu(why));
    device.backend->open(&device);
    if (!cg_ok(&error))
        exit(close_device(0));
}

int close_device(int failures) {
    end_trial();
    device.backend->close(&device);
    if (!cg_ok(&error))
        printf("the device failed: %s\n", error.text);
    return failures || !cg_ok(&error) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void *keep(void *memory, bool on_device) {
    assert_string_equal(error.text, "");
    assert_true(memory && buffer_count < MOST_BUFFERS);
    buffers[buffer_count].memory = memory;
    buffers[buffer_count++].on_device = on_device;
    return memory;
}

void *on_host(int64_t bytes) {
    return keep(cg_calloc(&error, bytes, 1), false);
}

static void *copy(void *to, const void *from, int64_t bytes) {
    cg_copy(&device, CG_MAIN, to, from, bytes);
    cg_sync_stream(&device, CG_MAIN);
    assert_string_equal(error.text, "");
    return to;
}

void *upload(const void *values, int64_t bytes) {
    return copy(keep(device.backend->allocate(&device, CG_ON_DEVICE, bytes), true), values, bytes);
}

void *download(const void *on_device, int64_t bytes) {
    return copy(on_host(bytes), on_device, bytes);
}

void *zeros_on_device(int64_t bytes) {
    return upload(on_host(bytes), bytes);
}

void end_trial(void) {
    if (buffer_count > 0)
        device.backend->drain(&device);
    for (; buffer_count > 0; buffer_count--)
        if (buffers[buffer_count - 1].on_device)
            device.backend->release(&device, CG_ON_DEVICE, buffers[buffer_count - 1].memory);
        else
            free(buffers[buffer_count - 1].memory);
}

static double random_real(uint64_t *counter, bool single, hardness kind, bool rare) {
    const double most = single ? FLT_MAX : DBL_MAX, least = single ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    const double limits[] = {0.0, -0.0, most, -most, least, -least}, specials[] = {NAN, -NAN, INFINITY, -INFINITY};
    if (rare)
        return kind == WIDE ? limits[pick(counter, 0, 5)] : specials[pick(counter, 0, 3)];
    const int64_t low = kind != WIDE ? -3 : single ? -149 : -1074, high = kind != WIDE ? 3 : single ? 127 : 1023;
    const double fraction = (double)(int64_t)next_bits(counter) * 0x1p-63;
    return ldexp(fraction, (int)pick(counter, low, high));
}

static int64_t random_integer(uint64_t *counter, bool narrow, hardness kind, bool rare) {
    const int64_t most = narrow ? INT32_MAX : INT64_MAX;
    if (rare)
        return pick(counter, 0, 1) ? most : -most - 1;
    if (kind != WIDE)
        return pick(counter, -1000, 1000);
    const int64_t bits = (int64_t)next_bits(counter);
    return bits >> pick(counter, narrow ? 32 : 0, 63);
}

void *random_values(uint64_t *counter, cgdist_dtype type, int64_t count, hardness kind) {
    void *values = on_host(count * cg_size_of(type));
    const int64_t one_in = kind == WIDE ? 16 : count / 3 + 2;
    for (int64_t i = 0; i < count; i++) {
        const bool rare = kind != TAME && pick(counter, 1, one_in) == 1;
        if (cg_is_float(type))
            cg_set_real(values, type, i, random_real(counter, type == CGDIST_F32, kind, rare));
        else
            cg_set_integer(values, type, i, random_integer(counter, type == CGDIST_I32, kind, rare));
    }
    return values;
}

void assert_same_values(const void *actual, const void *expected, cgdist_dtype type, int64_t count, int trial) {
    const int64_t bad = cg_serial_first_difference(actual, expected, NULL, type, count);
    if (bad >= 0)
        fail_msg("trial %d: element %lld of %lld is %a, not %a", trial, (long long)bad, (long long)count,
                 cg_get_real(actual, type, bad), cg_get_real(expected, type, bad));
}

int64_t pitch_of(cgdist_dtype type, int64_t columns) {
    return cg_round_up(columns, CG_ROW_ALIGN / cg_size_of(type));
}

void *upload_matrix(const char *values, cgdist_dtype type, int64_t rows, int64_t columns) {
    const int64_t bytes = columns * cg_size_of(type), pitch = pitch_of(type, columns) * cg_size_of(type);
    char *padded = memset(on_host(rows * pitch), 0xff, (size_t)(rows * pitch));
    for (int64_t row = 0; row < rows; row++)
        memcpy(padded + row * pitch, values + row * bytes, (size_t)bytes);
    return upload(padded, rows * pitch);
}
