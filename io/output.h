/* Writing an array from all ranks to one HDF5 file, which appears under its name only when it is whole. */
#ifndef CG_OUTPUT_H
#define CG_OUTPUT_H

#include "io/dataset.h"
#include "io/names.h"
#include "mpi/team.h"

/* Text, or else one or more numbers. */
typedef struct {
    const char *name, *text;
    const int64_t *integers;
    const double *reals;
    int count;
} cg_attribute;

typedef struct {
    cg_name name;
    bool overwrite;
    cg_box whole;
    bool scalar;
    cgdist_dtype type;
    int compress;
    int64_t chunk[CGDIST_MAX_AXES]; /* when compressed; tiles are whole chunks, cut only by the array's edges */
    int64_t tile_size;              /* the most elements in one tile */
    const cg_attribute *attributes;
    int attribute_count;
    /* For each axis, the axis of an input whose dimension scale it inherits; `dataset` may be NULL. */
    struct {
        const cg_dataset *dataset;
        int axis;
    } coordinates[CGDIST_MAX_AXES];
} cg_output;

/* Whether a file of this name may be written, by what stands there now. `dataset` is NULL for a file that is not
 * HDF5. Not collective. */
bool cg_may_write(const char *path, const char *dataset, bool overwrite, const cg_dataset *const *inputs, int count,
                  cg_error *error);

/* Whether two names lead to the same file, which need not exist yet. */
bool cg_same_place(const char *a, const char *b);

typedef struct cg_sink cg_sink;

/* The rest are collective, but for cg_sink_wait and cg_sink_path. Those that give a status agree on it. */
cg_sink *cg_sink_open(cg_team *team, const cg_output *output, int threads);

/* Writes a tile, which may be empty. `data` must stay as it is until the next call on this sink. */
void cg_sink_put(cg_sink *sink, const cg_box *tile, const void *data);
void cg_sink_wait(cg_sink *sink);

/* Adds attributes that were not known at the start, and puts everything on the disk under the temporary name. */
bool cg_sink_finish(cg_sink *sink, const cg_attribute *attributes, int count);
const char *cg_sink_path(const cg_sink *sink);
bool cg_sink_commit(cg_sink *sink);

/* Frees the sink, and removes its file unless that was committed. Takes NULL. */
void cg_sink_close(cg_sink *sink);

#endif
