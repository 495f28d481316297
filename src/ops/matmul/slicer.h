/* The sliced product of one block, on one device; kernels/args/sliced.h has the method. It needs three or four passes
 * over the block's panels, which its user makes:
 *
 *     cg_slicer_begin(s);
 *     do
 *         for (each panel, in the order of k) cg_slicer_take(s, &panel);
 *     while (cg_slicer_end_pass(s));
 *
 * All its work goes on CG_MAIN. Nothing here is collective. */
#ifndef CG_SLICER_H
#define CG_SLICER_H

#include "kernels/device.h"

/* The whole k, and the most that a block and its panels have. Deeper panels are taken in pieces. */
typedef struct {
    cgdist_dtype type;
    int64_t k, rows, columns, depth;
} cg_slicer_shape;

typedef enum { CG_FIND_ENDS, CG_FIND_SUMS, CG_MULTIPLY_PLANES, CG_CHAIN, CG_SLICED } cg_slicer_pass;

typedef struct {
    cg_device *device;
    cg_slicer_shape shape;
    cg_line_survey *surveys;
    cg_line_scale *scales;
    int8_t *planes[2];
    uint8_t *chained;
    cg_slice_summary *summary, *seen; /* on the device, and the host's copy */
    cg_plane_sums of;
    cg_slicer_pass pass;
    cg_matmul_args panel; /* the last one */
    int64_t unfolded;     /* terms in the sums */
} cg_slicer;

int64_t cg_slicer_bytes(const cg_slicer_shape *shape);

/* Borrows that many bytes of device memory, and a summary in pinned memory. After a failure both may be NULL. */
cg_slicer cg_slicer_in(cg_device *device, const cg_slicer_shape *shape, void *memory, cg_slice_summary *seen);

void cg_slicer_begin(cg_slicer *s);

/* The panel is as the tiled kernel would get it. Once the block is done, this does nothing. */
void cg_slicer_take(cg_slicer *s, const cg_matmul_args *panel);

/* Gives whether the block needs another pass. If not, the device has finished it. */
bool cg_slicer_end_pass(cg_slicer *s);

#endif
