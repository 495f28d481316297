/* A file that a format reads by itself, with pread, from any number of threads. */
#ifndef CG_OWN_FILE_H
#define CG_OWN_FILE_H

#include "io/read/dataset.h"

/* All zeros is closed. */
typedef struct {
    bool is_open;
    int descriptor;
    int64_t size;
} cg_own_file;

/* Opens the dataset's file, and notes it as the one that its values come from, which no output may then replace. */
bool cg_own_file_open(cg_own_file *file, cg_dataset *dataset, cg_error *error);
void cg_own_file_close(cg_own_file *file, const cg_dataset *dataset, cg_error *error);

#endif
