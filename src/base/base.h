/* What every layer uses: element types, small arithmetic, the clock and the error record. */
#ifndef CG_BASE_H
#define CG_BASE_H

#ifndef CGDIST_NO_MPI
#define CGDIST_NO_MPI
#endif
#include "cgdist.h"

#include <assert.h> /* on in every build, so for cheap invariants only, and never for bad input */
#include <math.h>
#include <string.h>

/* Marks a function that the CPU and the CUDA kernels share, so that both round alike. */
#ifdef __CUDACC__
#define CG_INLINE static __host__ __device__ __forceinline__
#elif defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__) /* forced inlining would be most of the build's time */
#define CG_INLINE static inline
#else
#define CG_INLINE static inline __attribute__((always_inline))
#endif

#define CG_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CG_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define CG_MOST_GPUS 32
#define CG_UNFIT_GPU UINT64_MAX /* in a list of GPUs, the place of one that cannot be used */
#define CG_KIB ((int64_t)1 << 10)
#define CG_MIB ((int64_t)1 << 20)
#define CG_GIB ((int64_t)1 << 30)

#ifdef __cplusplus
extern "C" {
#endif

CG_INLINE int64_t cg_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
CG_INLINE int64_t cg_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
CG_INLINE int64_t cg_clamp(int64_t x, int64_t low, int64_t high) {
    return cg_max(low, cg_min(x, high));
}
CG_INLINE int64_t cg_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}
CG_INLINE int64_t cg_round_up(int64_t a, int64_t b) {
    return cg_ceil_div(a, b) * b;
}

CG_INLINE bool cg_is_float(cgdist_dtype type) {
    return type == CGDIST_F32 || type == CGDIST_F64;
}
CG_INLINE int64_t cg_size_of(cgdist_dtype type) {
    return type == CGDIST_F32 || type == CGDIST_I32 ? 4 : 8;
}

/* Element `i` of an array of any working type, widened. */
CG_INLINE double cg_get_real(const void *data, cgdist_dtype type, int64_t i) {
    switch (type) {
    case CGDIST_F32: return ((const float *)data)[i];
    case CGDIST_I32: return ((const int32_t *)data)[i];
    case CGDIST_I64: return (double)((const int64_t *)data)[i];
    default: return ((const double *)data)[i];
    }
}

CG_INLINE int64_t cg_get_integer(const void *data, cgdist_dtype type, int64_t i) {
    return type == CGDIST_I32 ? ((const int32_t *)data)[i] : ((const int64_t *)data)[i];
}

CG_INLINE void cg_set_real(void *data, cgdist_dtype type, int64_t i, double value) {
    if (type == CGDIST_F32)
        ((float *)data)[i] = (float)value;
    else
        ((double *)data)[i] = value;
}

CG_INLINE void cg_set_integer(void *data, cgdist_dtype type, int64_t i, int64_t value) {
    if (type == CGDIST_I32)
        ((int32_t *)data)[i] = (int32_t)value;
    else
        ((int64_t *)data)[i] = value;
}

/* Scrambles 64 bits one to one (the SplitMix64 finaliser's constants). */
CG_INLINE uint64_t cg_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

/* Random bits that depend on the seed and the index alone. */
CG_INLINE uint64_t cg_random_bits(uint64_t seed, uint64_t index) {
    return cg_mix(cg_mix(seed) + (index + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

/* The type in which two working types meet. */
cgdist_dtype cg_common_type(cgdist_dtype a, cgdist_dtype b);

/* Seconds on a monotonic clock. */
double cg_now(void);

/* The first failure on this rank. Later ones are dropped, so code can go on to the next agreement unharmed. */
enum { CG_ERROR_TEXT = 2048 };
typedef struct {
    cgdist_status status;
    char text[CG_ERROR_TEXT];
} cg_error;

/* Record a failure and give false, in a way that analyzers can see. */
#define cg_fail(error, ...) cg_fail_as(error, CGDIST_ERROR, __VA_ARGS__)
#define cg_fail_as(error, status, ...) cg_false((cg_record_failure(error, status, __VA_ARGS__), 0))
void cg_record_failure(cg_error *error, cgdist_status status, const char *format, ...) CG_PRINTF(3, 4);
static inline bool cg_false(int ignored) {
    (void)ignored;
    return false;
}

static inline bool cg_ok(const cg_error *error) {
    return error->status == CGDIST_OK;
}

/* Zeroed memory and copies of text for free(), or NULL with the failure recorded. */
void *cg_calloc(cg_error *error, int64_t count, size_t size);
char *cg_strdup(cg_error *error, const char *text);

#ifdef __cplusplus
}
#endif
#endif
