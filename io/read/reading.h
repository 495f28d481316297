/* One thread of a read, and its buffers. */
#ifndef CG_READING_H
#define CG_READING_H

#include "io/read/dataset.h"

#define CG_PIECE_BYTES CG_MIB /* of the stored values of a piece, unless a chunk is larger */

/* What one thread keeps between reads. The first buffer may hold a whole decoded chunk, which serves the next read too.
 */
typedef struct cg_workspace {
    void *buffer[2];
    int64_t capacity[2];
    bool holds_chunk;
    int64_t chunk_start[CGDIST_MAX_AXES];
    int64_t last_in_part; /* the spill's: from 1, the chunk that the last read took only a part of */
    void *decoder;        /* the format's own, which it frees */
} cg_workspace;

/* One thread's part in one read. */
typedef struct {
    const cg_dataset *dataset;
    const cg_box *box;
    cgdist_dtype type;
    void *out; /* laid out as the box */
    cg_workspace *space;
    cg_misfit misfit;
    cg_error error;
} cg_reading;

/* One of the thread's two buffers, at least this large, or NULL with the failure recorded. Forgets the chunk it held.
 */
void *cg_room(cg_reading *reading, int which, int64_t bytes);

bool cg_holds_chunk(const cg_reading *reading, const cg_box *chunk);
void cg_keep_chunk(cg_reading *reading, const cg_box *chunk); /* which is now in the first buffer */

typedef void cg_piece_reader(cg_reading *reading, const cg_box *piece);

#endif
