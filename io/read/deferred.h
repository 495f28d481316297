/* Coordinates that are too large to hold. Their file is opened again when their values are first wanted. */
#ifndef CG_DEFERRED_H
#define CG_DEFERRED_H

#include "metadata/variable.h"

/* Has a variable of numbers read from the dataset `path` of `file`, which must then be as it is now. */
void cg_defer_values(cg_store *store, cg_variable *variable, const char *file, const char *path);

#endif
