/* A piece of a reduction's input on the host, with its weights and its groups. Those are read again only if their part
 * changes, which as a rule it does not. */
#ifndef CG_REDUCE_PIECE_H
#define CG_REDUCE_PIECE_H

#include "ops/reduce/reduction.h"

typedef struct {
    const cg_reduction *of;
    cg_box box, weight_box, label_box;
    const void *values; /* laid out as `box`; the caller reads them */
    double *weights;    /* as `weight_box` */
    int32_t *groups;    /* as `label_box` */
    void *room;
} cg_piece;

/* For pieces of at most these lengths. The buffers are the job's scratch. */
int64_t cg_piece_bytes(const cg_reduction *of, const cg_box *largest);
cg_piece cg_piece_new(const cg_reduction *of, const cg_box *largest);

/* Collective. Moves to a box, which is behind some results, and reads all but its values. Leaves an empty box if no
 * cell is in those results' groups. Fails on a weight that is negative or infinite. */
void cg_piece_move(cg_piece *piece, const cg_box *box, const cg_box *results);

/* The pieces of the input behind some results. Each spans those, and has the lengths of `tile` on the reduced axes. */
cg_tiling cg_pieces_behind(const cg_reduction *of, const cg_box *results, const int64_t *tile);

/* How far apart neighbours along each axis lie in a box; 0 along an axis of length 1, which may be broadcast. */
void cg_strides_of(const cg_box *box, int64_t *stride);

#endif
