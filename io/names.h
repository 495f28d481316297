/* FILE:DATASET, where both parts may hold colons. */
#ifndef CG_NAMES_H
#define CG_NAMES_H

#include "base/base.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];
    char dataset[PATH_MAX]; /* with a leading slash, or empty */
} cg_name;

/* The file is the longest prefix that exists. */
bool cg_split_input(const char *text, cg_name *name, cg_error *error);

/* The split is at the last ":/", and the dataset is /result where there is none. */
bool cg_split_output(const char *text, cg_name *name, cg_error *error);

/* The folder that holds `path`, without a trailing slash unless it is the root. */
void cg_folder_of(const char *path, char folder[PATH_MAX]);
const char *cg_base_name(const char *path);

#endif
