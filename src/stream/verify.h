/* Holding a result against the serial path. Only cg_verify is collective. Buffers are the job's scratch. */
#ifndef CG_VERIFY_H
#define CG_VERIFY_H

#include "stream/inputs.h"

/* Settles the mode by how many operations a full check would take, and notes it in the report. To those given, it adds
 * the ones for decompressing the inputs again. */
cgdist_check cg_choose_check(cg_job *job, double operations);
enum { CG_EXACT_ADD_COST = 25 }; /* the operations that one value costs a serial reduction */

typedef struct {
    const cgdist_array *actual; /* NULL after a failure */
    const cg_partition *partition;
    int64_t window_size;         /* the most elements that `expect` can work out at once */
    int64_t sample_size;         /* elements of a row to take in one sample */
    const int64_t *sample_grain; /* the shape that a sample should have, or NULL */
    /* Collective. Works a window of the result out on rank 0. */
    void (*expect)(void *user, const cg_box *window, void *expected);
    void *user;
    const double *tolerance;   /* where results may differ: `expect` fills it for each element */
    const cg_box *only_sample; /* or NULL: one that crosses every seam, where each costs a pass over the inputs */
} cg_verification;

/* Compares the whole result, or samples at both ends, on both sides of each seam and in a few other rows. */
void cg_verify(cg_job *job, const cg_verification *verification);

/* Memory on rank 0 only. */
void *cg_verify_buffer(cg_job *job, int64_t bytes);

/* How many elements a window may have if each takes `bytes`. */
int64_t cg_window_size(const cg_job *job, int64_t bytes);

cg_text cg_element_text(const void *values, cgdist_dtype type, int64_t i);

/* Records that the check failed. */
void cg_check_failed(cg_job *job, const char *format, ...) CG_PRINTF(2, 3);

#endif
