/* A job's inputs, and the rules that hold among them. The job borrows them. All ranks come to the same verdict on
 * them by themselves, so only the beginning is collective. */
#ifndef CG_INPUTS_H
#define CG_INPUTS_H

#include "array/number.h"
#include "io/write/guard.h"
#include "runtime/job.h"

/* cg_job_begin on the context of a first input, which must not be a number. */
bool cg_job_begin_on(cg_job *job, const char *what, const cgdist_array *first, const cgdist_options *options);

/* Passes over NULL. */
bool cg_job_add_input(cg_job *job, const cgdist_array *input, bool may_be_number);

/* Settles job->column_major, and fails where the inputs disagree and no order is given. */
bool cg_job_settle_order(cg_job *job);

/* cg_may_write for a file that must not be one of those behind the inputs. For one rank to call. */
bool cg_job_may_write(const cg_job *job, const cg_target *target, cg_error *error);

#endif
