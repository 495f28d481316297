/* What the operating system and the job let this process use. */
#ifndef CG_MACHINE_H
#define CG_MACHINE_H

#include "base/base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CG_HUGE_PAGE (2 * CG_MIB)

/* Aligned memory for free(), in huge pages where it is large and the system has them; or NULL, with the failure
 * recorded. */
void *cg_allocate_buffer(cg_error *error, int64_t bytes);

int64_t cg_total_host_memory(void);

/* Bytes that this process may still take when `sharing` processes divide the node or the job's part of it. */
int64_t cg_host_memory_share(int sharing);

/* How many cores' worth of time the control group allows, or INT32_MAX. */
int cg_cpu_quota(void);

/* The cores that the job has on this node: those of the process that started this one. */
int cg_job_cores(void);

/* A positive integer from the environment, or `otherwise`. */
int64_t cg_env_integer(const char *name, int64_t otherwise);

#ifdef __cplusplus
}
#endif
#endif
