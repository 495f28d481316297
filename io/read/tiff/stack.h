/* The pages of a TIFF file, as one array. */
#ifndef CG_TIFF_STACK_H
#define CG_TIFF_STACK_H

#include "io/read/tiff/handle.h"

typedef struct {
    uint64_t directory;
    int64_t values; /* where they start if they are stored plainly, else -1 */
} cg_tiff_page;

typedef struct {
    cg_own_file file;
    cg_tiff_page *pages;
    int64_t page_count, height, width;
    int bits;
    bool swapped;
} cg_tiff_stack;

/* Goes through the open file's pages, refuses what is no stack of grey images, and describes the dataset. The caller
 * frees stack->pages. */
bool cg_tiff_survey(cg_tiff_stack *stack, cg_dataset *dataset, cg_error *error);

/* The rows and columns of a strip or tile of the current directory. */
void cg_tiff_block_shape(TIFF *tiff, int64_t shape[2]);

#endif
