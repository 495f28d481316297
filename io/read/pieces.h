/* Reading a box in pieces, on several threads. A format cuts the box, and says how one piece is read. */
#ifndef CG_PIECES_H
#define CG_PIECES_H

#include "io/read/reading.h"

/* Pieces of at most `elements`, which are made of whole chunks if one fits. */
cg_tiling cg_pieces_of(const cg_dataset *dataset, const cg_box *box, int64_t elements);

/* Reads the region of `pieces`, and takes fewer threads where their chunks would need too much memory. */
bool cg_read_pieces(cg_dataset *dataset, const cg_tiling *pieces, cg_piece_reader *read_piece, cgdist_dtype type,
                    void *out, int threads, cg_error *error);

/* Frees the threads' buffers and the spill, which the next read takes anew. */
void cg_empty_workspaces(cg_dataset *dataset);

#endif
