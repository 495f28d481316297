/* What the reader of a file format provides. io/read/formats.c lists them. */
#ifndef CG_FORMAT_H
#define CG_FORMAT_H

#include "base/text.h"
#include "io/names.h"
#include "io/read/dataset.h"
#include "io/read/stored.h"

/* A dataset beyond this size must store at least one byte for so many elements. */
#define CG_LARGEST_HOLLOW ((int64_t)1 << 35)
#define CG_ELEMENTS_PER_BYTE 4096

/* What `info` shows. A visitor is given the first member, from which cgdist.h's functions find the rest. */
typedef struct {
    cgdist_dataset_info info;
    const char *units, *dimension[CGDIST_MAX_AXES]; /* each may be NULL */
} cg_listed;

typedef void cg_dataset_visitor(void *user, const cgdist_dataset_info *info);

/* `name` is of a file that exists. Its dataset may be empty, and may be changed. */
typedef struct cg_file_format {
    /* A dataset that comes with a failure is closed for it. */
    cg_dataset *(*open)(cg_name *name, bool raw, cg_error *error);
    /* NULL where a file is one array without a name. */
    bool (*list)(cg_name *name, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error);
    /* Only called before any failure, and for a box that is not empty. */
    bool (*read)(cg_dataset *dataset, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error);
    bool (*numbers)(const cg_dataset *dataset, const char *attribute, long double *values, int count); /* or NULL */
    void (*close)(cg_dataset *dataset, cg_error *error); /* frees what the state holds, but not the state */
    /* NULL where there is no metadata. Failures go to the store. The first describes the variable at a path of the
     * dataset's file, or with NULL the dataset, and gives false if there is none; the second reads all of one. */
    bool (*variable)(const cg_dataset *dataset, const char *path, cg_store *store, cg_stored *found);
    void (*values)(const cg_dataset *dataset, const cg_stored *variable, cg_store *store, void *out);
    cg_attributes (*globals)(const cg_dataset *dataset, cg_store *store);
} cg_file_format;

/* A dataset with its path and name, and zeros for the rest and for a state of `state_size` bytes; or NULL. `dataset`
 * is empty where the format has no names. */
cg_dataset *cg_dataset_new(const cg_file_format *format, const char *path, const char *dataset, size_t state_size,
                           cg_error *error);

/* For one that was made before its name in the file was known. */
bool cg_dataset_name(cg_dataset *dataset, const char *name, cg_error *error);

/* Sets the dataset's warning or note. */
void cg_remark(cg_dataset *dataset, cgdist_level level, const char *format, ...) CG_PRINTF(3, 4);

/* The format must add every file that it reads, or an output could replace it and a change would go unseen. The first
 * is the dataset's own, which stays open. */
bool cg_dataset_add_file(cg_dataset *dataset, const char *path, const struct stat *status, cg_error *error);

/* Refuse a shape that is empty or beyond the limit, and a huge one in files of few bytes, which would never be read to
 * its end. */
bool cg_check_shape(const cg_dataset *dataset, cg_error *error);
bool cg_check_backing(const cg_dataset *dataset, int64_t stored_bytes, cg_error *error);

/* Adds words such as "u12 big-endian" to the text of the type, by the decoding's kind. */
void cg_name_type(cg_dataset *dataset, int bits, bool big_endian);

/* All but the dimensions. It points into the dataset, and into the problem that keeps it from being used, if any. */
cg_listed cg_dataset_listed(const cg_dataset *dataset, const char *name, const cg_error *problem);

#endif
