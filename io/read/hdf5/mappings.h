/* One mapping of a virtual dataset, and whether its sources hold what it takes from them. HDF5 fills in the rest. */
#ifndef CG_HDF5_MAPPINGS_H
#define CG_HDF5_MAPPINGS_H

#include "io/hdf/objects.h"

/* A regular selection; one count or one block may be unlimited. */
typedef struct {
    hsize_t start[CGDIST_MAX_AXES], stride[CGDIST_MAX_AXES], count[CGDIST_MAX_AXES], block[CGDIST_MAX_AXES];
} cg_hyperslab;

typedef struct {
    hid_t holder, place, taken; /* the virtual dataset, the selection in it, and that in a source or negative for all */
    char file[PATH_MAX], name[PATH_MAX]; /* in which %b stands for the number of a block */
    hsize_t extent[CGDIST_MAX_AXES];     /* of the holder, as long as its sources make it */
    int axes, grows;                     /* the second is the axis along which the place is unlimited, or -1 */
    bool in_blocks;                      /* each block of the place has a source of its own */
    cg_hyperslab pattern;                /* the place, if it grows */
} cg_mapping_of_sources;

/* `space` and `creation` are the dataset's. The scope holds the selections. */
void cg_read_mapping(cg_hdf_scope *scope, hid_t dataset, hid_t space, hid_t creation, size_t index,
                     cg_mapping_of_sources *mapping);

/* The shape in which HDF5 sees a source that has just been opened, held by the scope. For a virtual one that grows,
 * that is the shape that its file records, which may be out of date. */
hid_t cg_source_space(cg_hdf_scope *scope, hid_t source);

bool cg_source_covers(cg_hdf_scope *scope, const cg_mapping_of_sources *mapping, hid_t space);

/* Whether the virtual dataset reaches as far as a numbered source's block. */
bool cg_block_is_within(const cg_mapping_of_sources *mapping, int block);

/* The indices along an axis between which a source's values lie. */
void cg_rows_of_block(const cg_mapping_of_sources *mapping, int block, int axis, int64_t *first, int64_t *end);

#endif
