/* An operation's array on its way to a file or to memory. The driver owns the result, beside its job; the result owns
 * the unfinished file or array, until cg_result_end hands that on or throws it away.
 *
 * In order: allowed and describe, a plan, open, a put for each step of the plan, finish, end. Those that open, put,
 * finish, end or ask what is allowed are collective. */
#ifndef CG_RESULT_H
#define CG_RESULT_H

#include "io/write/output.h"
#include "io/write/temporary.h"
#include "stream/inputs.h"

enum { CG_MOST_ATTRIBUTES = 16 };

/* It must stay in its place once it is in use. */
typedef struct cg_result {
    cg_job *job;
    cgdist_array **caller; /* where the array goes in the end, or NULL */
    cg_name name;
    cg_output_dataset dataset; /* describes a result in memory too */
    cg_attribute attributes[CG_MOST_ATTRIBUTES];
    cg_metadata *metadata;          /* for the driver to fill, between describe and open; NULL after a failure */
    const char *label;              /* the name that the driver gives its dataset, or NULL */
    struct cg_result *first, *next; /* of those that share an output; `first` is NULL in the first */
    int index;
    /* Only in the first. */
    const char *option; /* that names the output, if not -o */
    cg_output_dataset *datasets;
    bool finished;
    cg_temporary reservation;
    cg_output *output;
    cgdist_array *array;
    cg_dataset *written; /* behind the array, once that is the caller's and in a file */
} cg_result;

/* Sets *caller to NULL. The job need not have begun. */
cg_result cg_result_of(cg_job *job, cgdist_array **caller);

/* Names a dataset of the result, before that is allowed; the name is borrowed. The first call gives the result itself.
 * Each later one gives another in the same output, whose array goes to its own `caller`, or NULL after a failure. An
 * output such as FILE:/NAME renames a lone dataset, and is the group of several.
 *
 * Each dataset is described, put and finished by itself, and all puts come before any finish. All else is done once,
 * to the first. One that has no plan of its own shares the first's shape and plan. */
cg_result *cg_result_dataset(cg_result *first, const char *name, cgdist_array **caller);

/* Refuses, before any work, a result that has nowhere to go or an output that may not be written. */
bool cg_result_allowed(cg_result *result);

/* Notes shape and type, the first's for the report too, and starts the metadata. */
void cg_result_describe(cg_result *result, const cg_box *whole, bool scalar, cgdist_dtype type);

/* Collective. For work that comes before the opening, once the result is allowed and described: fails if the file has
 * no room, and holds that room until then. */
bool cg_result_reserve(cg_result *result);

/* Takes the coordinates of the job's inputs that have the result's shape, of which the first wins. */
void cg_result_like_inputs(cg_result *result);

/* cg_metadata_inherit from an array. */
void cg_result_inherit(cg_result *result, const cgdist_array *from, cg_likeness likeness);

/* One of cgdist's own, such as `iterations`. Passes over an attribute with no value. The value is borrowed until the
 * result is opened. */
void cg_result_attribute(cg_result *result, cg_attribute attribute);

/* Collective. Whether a described result will lie where the device can write it, if it is opened with no more memory
 * taken. Kernels may then write to `array` through cg_array_locate, in place of the puts. */
bool cg_result_is_resident(const cg_result *result);

/* Gives false after a failure and in a dry run. */
bool cg_result_open(cg_result *result, const cg_partition *partition);

/* `data` must stay as it is, and must not be released, until the next put, wait, finish or end. */
void cg_result_put(cg_result *result, const cg_box *tile, const void *data);
void cg_result_wait(cg_result *result);

/* After the last put: lends the result as an array, or gives NULL on failure. One that went to a file is read back from
 * there, and has its values on rank 0 only. */
const cgdist_array *cg_result_finish(cg_result *result);

/* Not collective. Throws away a result of one dataset that was opened, for a job that ends early without a failure. */
void cg_result_abandon(cg_result *result);

/* In place of cg_job_end. If all went well, commits the file and hands the array to the caller. */
cgdist_status cg_result_end(cg_result *result);

#endif
