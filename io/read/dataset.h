/* An array in a file, of whatever format. Nothing in io/read is collective: each rank opens and reads for itself. A
 * dataset owns all that it points to. io/read/formats.h opens one. */
#ifndef CG_DATASET_H
#define CG_DATASET_H

#include "base/decode.h"
#include "io/read/stamp.h"

/* What only a look at the values can settle. */
enum {
    CG_MAY_BE_MISSING = 1, /* integers are read without their rules for missing cells, which `masked` has */
    CG_REAL_IF_EXACT = 2,  /* and attributes give those rules, so the type is f64 unless that rounds */
    CG_MAY_BE_HIDDEN = 4   /* there is a valid range, which might leave no cell */
};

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
    unsigned doubts;
    cg_decoding masked;
    char range[64];                    /* the valid one, for messages */
    char remark[CGDIST_NOTE + 1][200]; /* a warning and a note for the user, to follow the name; or empty */
    cg_file *files;                    /* every file that the values come from or through */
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

/* Before the first read, applies the rules that CG_MAY_BE_MISSING has put aside. */
void cg_dataset_mask(cg_dataset *dataset);

/* Frees what is kept between reads, as must be done if the decoding is changed after one. */
void cg_dataset_rest(cg_dataset *dataset);

/* For a file that is about to be renamed: takes the new name now, and looks at the file again once it has it. */
bool cg_dataset_rename(cg_dataset *dataset, const char *path, cg_error *error);
void cg_dataset_restamp(cg_dataset *dataset);

/* Reads an attribute that holds exactly `count` numbers, or gives false. */
bool cg_dataset_numbers(const cg_dataset *dataset, const char *attribute, long double *values, int count);

#endif
