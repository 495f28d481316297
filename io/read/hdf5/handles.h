/* What the HDF5 reader keeps of an open dataset, which owns it all. */
#ifndef CG_HDF5_HANDLES_H
#define CG_HDF5_HANDLES_H

#include "io/hdf/library.h"
#include "io/hdf/objects.h"
#include "io/read/format.h"
#include "io/read/plain.h"

enum { CG_MOST_OWN_FILTERS = 4 };

typedef struct {
    cg_hdf_scope scope;
    hid_t file, dataset, creation;
    char *path; /* as it is stored */
    bool netcdf;
    bool padded; /* it is short of netCDF's records: only `stored` is, and the rest is `fill` */
    cg_box stored;
    uint64_t fill;
    struct cg_sources *sources; /* of a virtual dataset */
    hid_t memory_type;          /* what H5Dread converts to: decoding.kind in this machine's byte order */
    bool standard;              /* the stored bytes are decoding.kind already, but for their order */
    bool swapped;
    /* Contiguous values are read with pread, and chunks whose filters we know on several threads. */
    bool contiguous;
    int descriptor;
    cg_extent *extents; /* in place of the descriptor */
    int extent_count;
    int64_t offset, file_size;
    bool own_chunks;
    int filter_count;
    H5Z_filter_t filter[CG_MOST_OWN_FILTERS];
} cg_handles;

static inline cg_handles *cg_handles_of(const cg_dataset *dataset) {
    return dataset->state;
}

#endif
