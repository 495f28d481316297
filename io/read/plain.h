/* Values that are stored one after another in C order, in any format, are read with pread. */
#ifndef CG_PLAIN_H
#define CG_PLAIN_H

#include "io/read/reading.h"

/* A run of bytes in another file. */
typedef struct {
    char *path;
    int64_t offset, bytes;
} cg_extent;

typedef struct {
    const cg_box *frame; /* the part of the dataset that is stored here */
    bool swapped;
    int descriptor;
    int64_t offset;
    const cg_extent *extents; /* if there are any, the values run through these in place of the descriptor */
    int extent_count;
    int64_t record_bytes, record_stride; /* unless the first is 0, the values come in records with gaps between */
} cg_plain_values;

/* From a place among the stored values; gives 0 or an errno value. */
int cg_read_plain_bytes(const cg_plain_values *values, char *data, int64_t bytes, int64_t place);

/* Reads a piece of the frame. It uses the thread's first buffer. */
void cg_read_plain(cg_reading *reading, const cg_plain_values *values, const cg_box *piece);

#endif
