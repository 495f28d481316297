/* What is known of an array besides its values, whatever the format that it came from or goes to.
 *
 * Metadata is built by its maker, in its own store, and does not change once it is shared. It is counted, and keeps
 * alive all that it has taken from, so it may outlast arrays and open files. Nothing here is collective, but all ranks
 * are to build the same. A failure is recorded, and each function passes over a NULL that comes of one. */
#ifndef CG_METADATA_H
#define CG_METADATA_H

#include "metadata/variable.h"

typedef struct {
    const char *name;              /* or NULL */
    bool unlimited;                /* netCDF's record dimension */
    const cg_variable *coordinate; /* or NULL; it has the axis's name, and runs along it first */
} cg_axis;

/* A grid mapping, and the axes (as bits) that it explains. It applies as long as one of them is left. */
typedef struct {
    const cg_variable *variable;
    uint64_t axes;
    const char *coordinates; /* their names, where the mapping is one of several; else NULL */
} cg_mapping;

enum { CG_MOST_MAPPINGS = 4 };

typedef struct {
    cg_store store;
    int references;
    int axes;
    cg_axis axis[CGDIST_MAX_AXES];
    const cg_variable **auxiliary; /* coordinates over any axes, and scalar ones */
    int auxiliary_count, auxiliary_capacity;
    cg_mapping mapping[CG_MOST_MAPPINGS];
    int mapping_count;
    cg_attributes attributes; /* descriptive ones, `units` too; none on how the values were stored */
    cg_attributes globals;
} cg_metadata;

/* Of an array of which nothing is known. It stands for any number of axes. */
extern const cg_metadata cg_no_metadata;

/* With one reference, and nothing known. `error` must last as long as things are added. */
cg_metadata *cg_metadata_new(int axes, cg_error *error);
const cg_metadata *cg_metadata_retain(const cg_metadata *metadata);
void cg_metadata_release(const cg_metadata *metadata);

/* Keeps `from` alive for as long as `to`, which may then point into it. Take and inherit do this themselves. */
bool cg_metadata_borrow(cg_metadata *to, const cg_metadata *from);

/* The way to derive metadata. `uses` says what becomes of each axis of `from`; NULL keeps all as they are. This gives
 * `to` the names, coordinates, auxiliary coordinates, grid mappings and global attributes that still apply and that it
 * lacks so far. So of several inputs the first wins, and what was set before stays. An axis that is fixed leaves a
 * scalar coordinate; an input's axis that is broadcast from a length of 1 counts as gone. */
void cg_metadata_take(cg_metadata *to, const cg_metadata *from, const cg_axis_use *uses);

/* How much of an array's description is still true of one that is made from it. */
typedef enum {
    CG_SAME_CELLS,    /* only cell_methods, as for a product or a count */
    CG_SAME_UNITS,    /* and the units, with their calendar: a sum */
    CG_SAME_INTERVAL, /* as that, but dates become durations: a difference of two arrays, a standard deviation */
    CG_SAME_QUANTITY, /* all but what lists or bounds the values: a mean, a maximum */
    CG_SAME_VALUES    /* all: a view, a copy */
} cg_likeness;

/* Gives `to` those descriptive attributes of `from`, in place of any that it has. */
void cg_metadata_inherit(cg_metadata *to, const cg_metadata *from, cg_likeness likeness);

/* Names an axis, in place of what it had. With a coordinate, which must run along it, `name` may be NULL. */
void cg_set_axis(cg_metadata *metadata, int axis, const char *name, const cg_variable *coordinate, bool unlimited);

/* Adds an auxiliary coordinate, in place of any of its name. */
void cg_set_auxiliary(cg_metadata *metadata, const cg_variable *variable);

/* Sets a descriptive attribute, or with NULL removes it. */
void cg_set_text(cg_metadata *metadata, const char *name, const char *text);

/* Adds such as "lat: lon: mean" to cell_methods, for the axes (as bits) of `from` that were reduced. */
void cg_add_cell_method(cg_metadata *to, const cg_metadata *from, uint64_t axes, const char *method);

int cg_axis_named(const cg_metadata *metadata, const char *name); /* the first, or -1 */

/* The coordinate or auxiliary coordinate of a name, or NULL. */
const cg_variable *cg_coordinate_named(const cg_metadata *metadata, const char *name);

/* For CF's "days since 2000-01-01", the length of "days"; and 0 for other units and for NULL. */
size_t cg_date_unit_length(const char *units);

#endif
