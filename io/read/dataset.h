/* An array in a file, of whatever format. Nothing in io/read is collective: each rank opens and reads for itself. A
 * dataset owns all that it points to. io/read/formats.h opens one. */
#ifndef CG_DATASET_H
#define CG_DATASET_H

#include "base/decode.h"

#include <sys/types.h>

/* A file by identity, whatever its name. */
typedef struct {
    dev_t device;
    ino_t inode;
} cg_file_id;

typedef struct {
    char *path;
    char *name; /* FILE:/DATASET, for messages */
    cg_box whole;
    bool scalar;
    cg_decoding decoding;
    int64_t chunk[CGDIST_MAX_AXES]; /* zeros unless chunked */
    bool compressed;                /* by any filter but shuffle and the checksum */
    bool column_major;
    char *units; /* or NULL */
    /* An integer netCDF variable with no missing-value attribute is an integer unless it holds this default fill. */
    bool may_hold_default_fill;
    long double default_fill;
    cg_file_id *files; /* every file that the values come from or through */
    int file_count;
    char type[48], layout[300], filters[200]; /* as `info` shows them */
    struct cg_workspace *workspaces;          /* one for each thread that has read */
    int workspace_count;
    const struct cg_file_format *format;
    void *state; /* the format's own */
} cg_dataset;

/* Takes NULL. */
void cg_dataset_close(cg_dataset *dataset, cg_error *error);

/* Reads and decodes a box into `out`, which is laid out as that box. */
bool cg_dataset_read(cg_dataset *dataset, const cg_box *box, cgdist_dtype type, void *out, int threads,
                     cg_error *error);

/* Reads an attribute that holds exactly `count` numbers, or gives false. */
bool cg_dataset_numbers(const cg_dataset *dataset, const char *attribute, long double *values, int count);

#endif
