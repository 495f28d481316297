/* Reading a box in pieces, on several threads. A format cuts the box, and says how one piece is read. */
#ifndef CG_PIECES_H
#define CG_PIECES_H

#include "io/read/dataset.h"

#define CG_PIECE_BYTES CG_MIB /* of the stored values of a piece, unless a chunk is larger */

/* What one thread keeps between reads. The first buffer may hold a whole decoded chunk, which serves the next read too.
 */
typedef struct cg_workspace {
    void *buffer[2];
    int64_t capacity[2];
    bool holds_chunk;
    int64_t chunk_start[CGDIST_MAX_AXES];
    void *decoder; /* the format's own, which it frees */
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

/* Pieces of at most `elements`, which are made of whole chunks if one fits. */
cg_tiling cg_pieces_of(const cg_dataset *dataset, const cg_box *box, int64_t elements);

/* Reads the region of `pieces`, and takes fewer threads where their chunks would need too much memory. */
bool cg_read_pieces(cg_dataset *dataset, const cg_tiling *pieces, void (*read_piece)(cg_reading *, const cg_box *),
                    cgdist_dtype type, void *out, int threads, cg_error *error);

void cg_free_workspaces(cg_dataset *dataset);

#endif
