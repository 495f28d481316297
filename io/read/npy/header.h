/* The header of a NumPy .npy file, in versions 1 to 3. */
#ifndef CG_NPY_HEADER_H
#define CG_NPY_HEADER_H

#include "base/decode.h"

/* The description of an array of numbers is far shorter, though blanks may pad it to any length. */
enum { CG_NPY_HEAD_BYTES = 16384 };

typedef struct {
    int64_t offset; /* of the values */
    cg_kind kind;
    bool is_bool, big_endian, fortran_order;
    int axes;
    int64_t shape[CGDIST_MAX_AXES]; /* may hold 0, and have any product */
} cg_npy_header;

/* Parses the first `bytes` of a file. Gives NULL, or what is wrong, in words that follow the file's name. */
const char *cg_parse_npy_header(const char *head, int64_t bytes, cg_npy_header *header);

#endif
