/* What attributes say about a dataset's values, in any format: CF's packing, missing values and units. */
#ifndef CG_CONVENTIONS_H
#define CG_CONVENTIONS_H

#include "io/numbers.h"
#include "io/read/dataset.h"

/* How a format reads one dataset's attributes. Both find nothing where there is no such attribute. */
typedef struct {
    void *from;
    cg_numbers (*numbers)(void *from, const char *name);
    bool (*text)(void *from, const char *name, char *text, size_t size);
    bool netcdf; /* so the default fill applies */
    bool padded; /* it is short of records, which hold the fill value */
} cg_attribute_source;

/* Completes a decoding that has only its kind, and sets the units. */
bool cg_apply_conventions(cg_dataset *dataset, const cg_attribute_source *source, bool raw, cg_error *error);

/* Marks stored values as missing, beside what the attributes say. Those that the type cannot hold change nothing. It
 * must come before the first read. */
void cg_add_missing(cg_dataset *dataset, const cg_numbers *values);

/* What netCDF puts where nothing was written, for a kind that it has; else 0. */
long double cg_default_fill(cg_kind kind);

#endif
