/* Bounds on what a virtual dataset takes. Until it is closed, HDF5 keeps each source that it has read from open, with a
 * cache of chunks of its own. */
#ifndef CG_HDF5_SOURCES_H
#define CG_HDF5_SOURCES_H

#include "io/read/hdf5/handles.h"

/* One source of the dataset itself, with all that lie behind it. */
typedef struct {
    int64_t first, end;           /* its rows */
    int64_t caches, chunk, bytes; /* the datasets that are chunked, their largest chunk, and their size */
    bool touched;                 /* since the dataset was last opened */
} cg_source_use;

void cg_sources_add(cg_dataset *dataset, cg_source_use use, cg_error *error);
void cg_sources_free(struct cg_sources *sources); /* takes NULL */

/* Once all are added: sizes the caches, and sees that the files of all open virtual datasets can be open at once. */
void cg_sources_prepare(cg_dataset *dataset, cg_error *error);

/* Gives the two halves of a piece whose sources' caches would be too much at once, and else false. */
bool cg_sources_split(const cg_dataset *dataset, const cg_box *piece, cg_box *low, cg_box *high);

/* Before a piece is read: empties the caches if it might take them over their bound. */
bool cg_sources_make_room(const cg_dataset *dataset, const cg_box *piece, cg_error *error);

#endif
