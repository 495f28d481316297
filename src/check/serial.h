/* The serial path for products and comparisons: plain loops on one thread, which share no code with the
 * kernels. Its sums are cg_stats_add(), one value at a time. */
#ifndef CG_SERIAL_H
#define CG_SERIAL_H

#include "base/text.h"

/* Lets fma() be one instruction where the processor has it. The results are the same. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define CG_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define CG_WITH_FMA
#endif

/* Gives how many pairs differ. */
int64_t cg_serial_distances(cgdist_dtype type, int64_t count, const void *a, const void *b, double atol, double rtol,
                            double *distance);

typedef struct {
    cgdist_dtype type;
    int64_t rows, columns, depth;
    const void *a, *b;
    bool a_transposed, b_transposed;
    void *c;
    double *magnitude; /* gets the sums of |a| |b|, unless NULL */
} cg_serial_product;

/* Adds `depth` more products to each element of c. Gives false if an integer overflows. */
bool cg_serial_multiply(const cg_serial_product *p, bool from_zero);

/* The first element whose bits differ, with all NaNs alike, or that is off by more than its tolerance; else -1. */
int64_t cg_serial_first_difference(const void *actual, const void *expected, const double *tolerance, cgdist_dtype type,
                                   int64_t count);

#endif
