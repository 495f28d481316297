/* The serial path of the sliced product. It follows the same rule for the same bits, but with plain sums of 128 bits
 * where the kernels have residues. */
#ifndef CG_CHECK_SLICED_H
#define CG_CHECK_SLICED_H

#include "check/serial.h"

enum { CG_SERIAL_SLICED_PASSES = 3, CG_SERIAL_SLICED_BYTES = 128 };

/* Each pass takes all the panels of a product of floats in turn. Its c is ready when the last pass has had `k` terms.
 * `memory` has CG_SERIAL_SLICED_BYTES for each element of c, and for one more. */
typedef struct {
    int64_t k, first; /* the whole depth, and where this panel starts */
    int pass;
    void *memory;
} cg_serial_slicing;

void cg_serial_multiply_sliced(const cg_serial_product *p, const cg_serial_slicing *at);

#endif
