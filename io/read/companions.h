/* The metadata of a dataset: its dimensions, and the variables that CF's attributes tie to it. Not collective. */
#ifndef CG_COMPANIONS_H
#define CG_COMPANIONS_H

#include "io/read/dataset.h"
#include "metadata/metadata.h"

/* For the caller to release; it does not need the dataset to stay open. It is never NULL, even after a failure. */
const cg_metadata *cg_read_metadata(const cg_dataset *dataset, cg_error *error);

#endif
