/* Arrays that are a dataset in a file, of any format that io/read knows. */
#ifndef CG_FILE_ARRAY_H
#define CG_FILE_ARRAY_H

#include "array/array.h"

/* Not collective, and neither is reading what it gives. Takes over a dataset, even on failure; NULL gives NULL. */
cgdist_array *cg_array_of_dataset(cgdist_context *context, cg_dataset *dataset);

/* How the files of one name are opened. */
typedef struct {
    cgdist_context *context;
    unsigned flags;    /* of cgdist_open */
    bool default_fill; /* integers that may hold netCDF's default fill lose it, and so become f64 */
} cg_opening;

/* Not collective. The array of FILE or FILE:DATASET, or NULL. */
cgdist_array *cg_array_in_file(const cg_opening *opening, const char *name);

/* Whether the array is a TIFF file of one page. */
bool cg_array_is_image(const cgdist_array *array);

#endif
