/* Arrays that are a dataset in a file, of any format that io/read knows. */
#ifndef CG_FILE_ARRAY_H
#define CG_FILE_ARRAY_H

#include "array/array.h"

/* Not collective, and neither is reading what it gives. Takes over a dataset, even on failure; NULL gives NULL. */
cgdist_array *cg_array_of_dataset(cgdist_context *context, cg_dataset *dataset);

#endif
