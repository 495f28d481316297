/* One operation from start to finish: its options, scratch memory, clocks and progress. The driver owns the job, on
 * its stack; the job owns its scratch and borrows all else. Only calls that say so are collective. */
#ifndef CG_JOB_H
#define CG_JOB_H

#include "metadata/store.h"
#include "runtime/log.h"
#include "runtime/options.h"
#include "runtime/owner.h"
#include "runtime/timers.h"
#include "runtime/watch.h"

/* What some rank has asked for, weakest first. */
enum { CG_GO_ON, CG_SAVE, CG_SAVE_AND_STOP, CG_STOP };

enum { CG_MOST_INPUTS = 32 };

typedef struct {
    cgdist_context *context;
    cg_team *team;
    cg_device *device;
    cg_error *error;
    cgdist_report *report;
    cgdist_options options;
    const char *what;
    cg_owner scratch;
    cg_timers timers;
    bool can_checkpoint;
    int request;
    cg_error outcome; /* a status that is no failure, such as CGDIST_NOT_CONVERGED */
    cg_watch watch;   /* over the inputs' files */
    bool inputs_held; /* their values are all in memory */
    /* Kept by stream/inputs.h. */
    const cgdist_array *inputs[CG_MOST_INPUTS];
    int input_count;
    bool column_major;
    cg_store kept; /* the views of the inputs */
} cg_job;

/* Collective. cg_job_end, or cg_result_end where there is a result, must follow whatever this gives. */
bool cg_job_begin(cg_job *job, const char *what, cgdist_context *context, const cgdist_options *options);

/* Collective. Fails if an input has changed while it was read. The end of a job does that too, unless this has been
 * called: a driver that has loaded all its inputs says so here, and later changes then cost it only its check. */
bool cg_job_inputs_held(cg_job *job);

/* Collective. Frees the scratch, agrees on the status and concludes. */
cgdist_status cg_job_end(cg_job *job);

/* Collective. The last step of an end, once the scratch is free and the status agreed: fills in the report. */
cgdist_status cg_job_conclude(cg_job *job);

/* Collective. Agrees on errors and requests, and reports progress unless `fraction` is negative. Gives whether to go
 * on. */
bool cg_job_step(cg_job *job, double fraction);

/* Notes shape and type for the report. */
void cg_job_describe(cg_job *job, const cg_box *whole, bool scalar, cgdist_dtype type);

/* Charges the time from now on to a phase, and gives the one before. */
static inline cg_phase cg_job_phase(cg_job *job, cg_phase phase) {
    return cg_timers_switch(&job->timers, job->device, phase);
}

/* The scratch, as runtime/owner.h describes it. What is not released sooner goes at the end of the job. */
static inline void *cg_job_device(cg_job *job, int64_t bytes) {
    return cg_own_device(&job->scratch, bytes);
}
static inline void *cg_job_pinned(cg_job *job, int64_t bytes) {
    return cg_own_pinned(&job->scratch, bytes);
}
static inline void *cg_job_host(cg_job *job, int64_t bytes) {
    return cg_own_host(&job->scratch, bytes);
}
static inline cg_mirror cg_job_mirror(cg_job *job, int64_t bytes) {
    return cg_own_mirror(&job->scratch, bytes);
}
static inline cg_mark cg_job_mark(const cg_job *job) {
    return cg_owner_mark(&job->scratch);
}
static inline void cg_job_release_to(cg_job *job, cg_mark mark) {
    cg_owner_release_to(&job->scratch, mark);
}
static inline void cg_job_release(cg_job *job) {
    cg_owner_release_all(&job->scratch);
}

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

#endif
