/* One operation from start to finish: its options, memory, clocks and progress, and where its result goes. */
#ifndef CG_JOB_H
#define CG_JOB_H

#include "io/output.h"
#include "ops/array.h"

typedef enum { CG_READ, CG_COMPUTE, CG_EXCHANGE, CG_WRITE, CG_CHECK, CG_OTHER, CG_PHASES } cg_phase;

/* What some rank has asked for, weakest first. */
enum { CG_GO_ON, CG_SAVE, CG_SAVE_AND_STOP, CG_STOP };

enum { CG_MOST_INPUTS = 4, CG_MOST_ATTRIBUTES = 16 };

typedef struct {
    cgdist_context *context;
    cg_team *team;
    cg_device *device;
    cg_error *error;
    cgdist_report *report;
    cgdist_options options;
    const char *what;
    const cgdist_array *inputs[CG_MOST_INPUTS];
    int input_count;
    struct cg_allocation *allocations;
    cg_phase phase;
    double started, phase_started, seconds[CG_PHASES];
    bool can_checkpoint;
    int request;
    cg_error outcome; /* a status that is no failure, such as CGDIST_NOT_CONVERGED */

    /* The result. A driver describes it in `output`; it goes to the sink, or else to `result`. */
    cg_output output;
    cg_attribute attributes[CG_MOST_ATTRIBUTES];
    const char *units;
    bool column_major;
    cg_sink *sink;
    cgdist_array *result;
    cgdist_array **caller_result;
} cg_job;

/* Starts an operation on the inputs that are not NULL; `a` gives the context. cg_job_end must follow in any case. */
bool cg_job_begin(cg_job *job, const char *what, const cgdist_array *a, const cgdist_options *options,
                  cgdist_array **result);
bool cg_job_add_input(cg_job *job, const cgdist_array *input, bool may_be_number);

/* Puts the result in place if all went well, frees everything and fills in the report. */
cgdist_status cg_job_end(cg_job *job);

/* Agrees on errors and requests, and reports progress unless `fraction` is negative. Gives whether to go on. */
bool cg_job_step(cg_job *job, double fraction);

/* Charges the time from now on to a phase, and gives the one before. */
cg_phase cg_job_phase(cg_job *job, cg_phase phase);

/* Memory that lasts until cg_job_release or the end of the job. After a failure, each gives NULL. */
void *cg_job_device(cg_job *job, int64_t bytes);
void *cg_job_pinned(cg_job *job, int64_t bytes);
void *cg_job_host(cg_job *job, int64_t bytes); /* zeros */
void cg_job_release(cg_job *job);

/* Frees only what was taken since job->allocations was `mark`. */
void cg_job_release_to(cg_job *job, const struct cg_allocation *mark);

/* A buffer on the host and on the device: one and the same where the device is the host. */
typedef struct {
    void *host, *device;
} cg_mirror;

cg_mirror cg_job_mirror(cg_job *job, int64_t bytes);
static inline int cg_mirror_copies(const cg_job *job) {
    return job->device->backend->host_memory ? 1 : 2;
}

/* The bytes that all of a streaming operation's buffers may take together. */
static inline int64_t cg_job_memory(const cg_job *job) {
    return cg_min(job->context->host_limit, job->context->device_limit);
}

/* The type that the options ask for, or `natural`. */
static inline cgdist_dtype cg_job_type(const cg_job *job, cgdist_dtype natural) {
    return job->options.dtype ? job->options.dtype : natural;
}

/* The inputs' datasets, with NULL for those that are not in a file. */
void cg_job_datasets(const cg_job *job, const cg_dataset *datasets[CG_MOST_INPUTS]);

/* Fails unless all inputs that are not numbers have one shape. */
bool cg_job_same_shapes(cg_job *job);

/* Settles whether the result is column-major, and fails where the inputs disagree and no order is given. */
bool cg_job_settle_order(cg_job *job);

/* Notes shape and type for the report and for a result. */
void cg_job_describe(cg_job *job, const cg_box *whole, bool scalar, cgdist_dtype type);

#endif
