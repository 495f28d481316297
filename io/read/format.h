/* What the reader of a file format provides. io/read/formats.c lists them. */
#ifndef CG_FORMAT_H
#define CG_FORMAT_H

#include "io/names.h"
#include "io/read/dataset.h"

typedef void cg_dataset_visitor(void *user, const cgdist_dataset_info *info);

/* `name` is of a file that exists. Its dataset may be empty, and may be changed. */
typedef struct cg_file_format {
    bool (*recognises)(const char *path); /* by its content; NULL for the last format, which is offered the rest */
    cg_dataset *(*open)(cg_name *name, bool raw, cg_error *error);
    bool (*list)(cg_name *name, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error);
    /* Only called before any failure, and for a box that is not empty. */
    bool (*read)(cg_dataset *dataset, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error);
    bool (*numbers)(const cg_dataset *dataset, const char *attribute, long double *values, int count); /* or NULL */
    void (*close)(cg_dataset *dataset, cg_error *error); /* frees what the state holds, but not the state */
} cg_file_format;

/* A dataset with its path and name, and zeros for the rest and for a state of `state_size` bytes; or NULL. `dataset`
 * is empty where the format has no names. The format must add the file to `files`, or an output could replace it. */
cg_dataset *cg_dataset_new(const cg_file_format *format, const char *path, const char *dataset, size_t state_size,
                           cg_error *error);

#endif
