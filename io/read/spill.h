/* A bound on how often a chunk is decoded, whatever the order of the reads.
 *
 * Drivers follow the chunks where they can. Where they cannot, as with two inputs whose chunks cross or the panels of a
 * product, a chunk that keeps coming back is written out decoded, to a scratch file with no name, and read from there.
 * Without room for that file, chunks are just decoded again. */
#ifndef CG_SPILL_H
#define CG_SPILL_H

#include "io/read/reading.h"

/* Gives NULL where the dataset has no chunks that are decoded whole, or memory is short. No file is made yet. It holds
 * values of the natural type, so it must be freed if the decoding changes. */
struct cg_spill *cg_spill_new(const cg_dataset *dataset);
void cg_spill_free(struct cg_spill *spill); /* takes NULL */

/* Reads a piece from the spill or by `read_piece`. Threads may do so at the same time. */
void cg_spill_read(struct cg_spill *spill, cg_reading *reading, const cg_box *piece, cg_piece_reader *read_piece);

#endif
