/* Between integers of one size and opposite byte orders, HDF5 just swaps the bytes, even where their signs or
 * precisions differ. So a value wraps, or loses its sign. */
#ifndef CG_HDF_INTEGERS_H
#define CG_HDF_INTEGERS_H

#include <stdbool.h>

/* Puts a conversion of ours in place for just those pairs, once in a process. */
bool cg_mend_integer_conversions(void);

#endif
