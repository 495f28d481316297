/* What an output may replace. Nothing here is collective. */
#ifndef CG_GUARD_H
#define CG_GUARD_H

#include "io/read/dataset.h"

/* What a command means to write. */
typedef struct {
    const char *path;
    const char *const *datasets; /* none for a file that is not HDF5 */
    int dataset_count;
    bool overwrite;
    const char *option; /* that names the path, if not -o */
} cg_target;

/* Whether the target may be written, by what stands there now. `input` names an input that depends on that file, or
 * is NULL. */
bool cg_may_write(const cg_target *target, const char *input, cg_error *error);

/* Follows links, and gives false where there is no file. */
bool cg_identify_file(const char *path, cg_file_id *id);

/* Whether two names lead to the same file, which need not exist yet. */
bool cg_same_place(const char *a, const char *b);

#endif
