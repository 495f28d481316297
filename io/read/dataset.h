/* An array in a file, of whatever format. Nothing in io/read is collective: each rank opens and reads for itself. A
 * dataset owns all that it points to. io/read/formats.h opens one. */
#ifndef CG_DATASET_H
#define CG_DATASET_H

#include "base/decode.h"
#include "io/read/stamp.h"

typedef struct cg_dataset {
    char *path;
    char *name; /* FILE:/DATASET, for messages */
    cg_box whole;
    bool scalar;
    cg_decoding decoding;
    int64_t chunk[CGDIST_MAX_AXES]; /* zeros unless chunked */
    bool compressed;                /* by any filter but shuffle and the checksum */
    bool whole_chunks; /* reading a part of a chunk costs as much as all of it, even if it is not compressed */
    bool column_major;
    char *units; /* or NULL */
    /* An integer netCDF variable with no missing-value attribute is an integer unless it holds this default fill. */
    bool may_hold_default_fill;
    long double default_fill;
    cg_file *files; /* every file that the values come from or through */
    int file_count;
    char type[48], layout[300], filters[200]; /* as `info` shows them */
    struct cg_workspace *workspaces;          /* one for each thread that has read */
    int workspace_count;
    struct cg_spill *spill;
    const struct cg_file_format *format;
    void *state; /* the format's own */
} cg_dataset;

/* Takes NULL. */
void cg_dataset_close(cg_dataset *dataset, cg_error *error);

/* Reads and decodes a box into `out`, which is laid out as that box. */
bool cg_dataset_read(cg_dataset *dataset, const cg_box *box, cgdist_dtype type, void *out, int threads,
                     cg_error *error);

/* Frees what is kept between reads, as must be done if the decoding is changed after one. */
void cg_dataset_rest(cg_dataset *dataset);

/* For a file that is about to be renamed: takes the new name now, and looks at the file again once it has it. */
bool cg_dataset_rename(cg_dataset *dataset, const char *path, cg_error *error);
void cg_dataset_restamp(cg_dataset *dataset);

/* Reads an attribute that holds exactly `count` numbers, or gives false. */
bool cg_dataset_numbers(const cg_dataset *dataset, const char *attribute, long double *values, int count);

#endif
