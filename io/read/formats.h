/* Opening and listing datasets, by the reader that knows the file. Not collective. */
#ifndef CG_FORMATS_H
#define CG_FORMATS_H

#include "io/read/format.h"

/* Open FILE or FILE:DATASET for the caller to close, or give NULL. */
cg_dataset *cg_dataset_open(const char *text, bool raw, cg_error *error);
cg_dataset *cg_dataset_open_in(const char *path, const char *dataset, bool raw, cg_error *error);

/* Describes each dataset of FILE, or the one that FILE:DATASET names. */
bool cg_list_datasets(const char *text, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error);

#endif
