/* What the direct tests of the kernels share: a device with no context and no MPI, memory on it, and hard values. */
#ifndef CG_TEST_HARNESS_H
#define CG_TEST_HARNESS_H

#include "kernels/device.h"
#include "tests/testing.h"

extern cg_device device;

/* Opens the device that the one argument names, cpu or gpu, or ends the program as tests/require.h says. */
void open_device(int argc, char **argv);

/* Gives the exit status. */
int close_device(int failures);

/* Memory that lasts until end_trial: zeros on the host, and copies to and from the device. Both wait. */
void *on_host(int64_t bytes);
void *upload(const void *values, int64_t bytes);
void *download(const void *on_device, int64_t bytes);
void *zeros_on_device(int64_t bytes);
void end_trial(void);

/* A matrix with aligned rows. The padding is all ones, which is NaN, so it shows if a kernel lets it in. */
int64_t pitch_of(cgdist_dtype type, int64_t columns);
void *upload_matrix(const char *values, cgdist_dtype type, int64_t rows, int64_t columns);

typedef enum {
    TAME,   /* of both signs and within a few powers of two; integers whose products fit */
    WIDE,   /* any finite value, with zeros of both signs, subnormals and the type's limits */
    SPECIAL /* tame, with a few NaNs and infinities; for integers, with a few of the type's limits */
} hardness;

void *random_values(uint64_t *counter, cgdist_dtype type, int64_t count, hardness kind);

/* Bit for bit, but with all NaNs alike: their payloads are the hardware's. */
void assert_same_values(const void *actual, const void *expected, cgdist_dtype type, int64_t count, int trial);

#endif
