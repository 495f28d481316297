/* All that an output file holds besides its datasets' values, in any format: the dimensions and variables that their
 * metadata call for, each once and under a name of its own, and every attribute. For rank 0 alone. */
#ifndef CG_CONTENTS_H
#define CG_CONTENTS_H

#include "io/write/layout.h"

typedef struct {
    const char *path;  /* in the group of the datasets that use it */
    const char *given; /* the name that it was to have, or NULL for one that is made up */
    int axis;          /* of the first dataset that used it */
    int64_t length;
    bool unlimited;
    const cg_variable *coordinate;
} cg_output_dimension;

typedef struct {
    const char *path;
    const cg_output_dataset *dataset; /* either this */
    const cg_variable *variable;      /* or that */
    int axes, dimension[CGDIST_MAX_AXES];
    bool is_coordinate;       /* of its first dimension, whose path it has */
    cg_attributes attributes; /* those of the metadata; a dataset has its own as well */
} cg_output_variable;

typedef struct {
    cg_store store;
    const char *made_up; /* how the name of an axis that has none starts */
    cg_output_dimension *dimensions;
    cg_output_variable *variables; /* the datasets come first, in their order */
    int dimension_count, variable_count, dimension_capacity, variable_capacity;
    cg_attributes globals;
} cg_contents;

/* The caller releases the store, after a failure too. */
bool cg_list_contents(cg_contents *contents, const cg_output_dataset *datasets, int count, const char *made_up,
                      cg_error *error);

/* Whether one of its dimensions is unlimited. */
bool cg_has_records(const cg_contents *contents, const cg_output_variable *variable);

/* Hands a variable's values to `put` in parts of a fair size. */
typedef void cg_part_writer(void *user, const cg_box *part, const void *values);
void cg_write_in_parts(const cg_variable *variable, cg_part_writer *put, void *user, cg_error *error);

#endif
