/* What the files of io/ share of HDF5. Nothing outside io/ includes this. */
#ifndef CG_HDF_H
#define CG_HDF_H

#include "base/text.h"
#include "io/names.h"
#include "io/read/dataset.h"

#include <hdf5.h>
#include <hdf5_hl.h>

/* Limits that keep a small, strange file from costing much. docs/files.md lists them. */
enum { CG_MOST_GROUP_DEPTH = 64, CG_MOST_LINKS = 100000, CG_MOST_VIRTUAL_DEPTH = 8, CG_MOST_SOURCES = 100000 };

enum { CG_FILTER_LZF = 32000 };

/* Checks a run of HDF5 calls and closes what they open. A call on a failed handle fails too, so the run needs no
 * branches; the first reason is kept. */
typedef struct {
    hid_t held[16];
    int count;
    bool failed;
    char why[400];
} cg_scope;

hid_t cg_hold(cg_scope *scope, hid_t id);
int64_t cg_try(cg_scope *scope, int64_t result); /* negative is a failure */
bool cg_release(cg_scope *scope);                /* gives whether all went well */

/* Releases a scope that was opened for a few calls, and passes its failure on. */
bool cg_hand_over(cg_scope *inner, cg_scope *outer);

/* Releases the scope and, if it failed, records "NAME: cannot DOING: why". */
bool cg_conclude(cg_scope *scope, const char *name, const char *doing, cg_error *error);

static inline bool cg_too_new(const char *why) {
    return strstr(why, "version number");
}

/* For a file or a dataset that HDF5 would not open: records that, and whether it may be too new. */
bool cg_cannot_open(const char *name, const char *why, cg_error *error);

/* Silences HDF5's own printing on this thread, and adds the LZF filter. */
bool cg_hdf_prepare(void);

/* Opens a file to read, and says what is wrong if it cannot. Gives a negative id on failure. */
hid_t cg_open_file(const char *path, cg_error *error);

/* Tells the same object under two names. */
typedef struct {
    unsigned long file;
    unsigned char place[16];
} cg_object_id;

bool cg_identify(cg_scope *scope, hid_t object, cg_object_id *id);
void cg_path_of(cg_scope *scope, hid_t object, char path[PATH_MAX]); /* of the file that holds it */

/* Attributes. Reading gives false, or a count of 0, where there is no such attribute or it is of another kind. */
bool cg_has_attribute(cg_scope *scope, hid_t object, const char *name);
bool cg_read_text(cg_scope *scope, hid_t object, const char *name, char *text, size_t size);

typedef struct {
    int count; /* -1 where the attribute exists but holds no list of numbers that fits */
    long double value[CG_MOST_MISSING];
    bool is_integer;
    int64_t size;
} cg_numbers;

cg_numbers cg_read_numbers(cg_scope *scope, hid_t object, const char *name);

/* Every link to a dataset below the root, and every link that leads nowhere. */
typedef struct {
    char *path;
    cg_object_id id;
    bool broken, coordinate, alias; /* an alias is a second name for a dataset */
} cg_entry;

typedef struct {
    cg_entry *entries;
    int count;
} cg_listing;

bool cg_walk(hid_t file, const char *path, cg_listing *listing, cg_error *error);
void cg_listing_free(cg_listing *listing);

/* The dimension scale of one axis, held by the scope, or a negative id. */
hid_t cg_scale_of(cg_scope *scope, hid_t dataset, int axis);

enum { CG_MOST_OWN_FILTERS = 4 };

/* A run of bytes in a file of external storage. */
typedef struct {
    char *path;
    int64_t offset, bytes;
} cg_extent;

struct cg_handles {
    cg_scope scope;
    hid_t file, dataset, creation;
    char *path;
    hid_t memory_type; /* what H5Dread converts to: decoding.kind in this machine's byte order */
    bool standard;     /* the stored bytes are decoding.kind already, but for their order */
    bool swapped;
    char type[48], layout[300], filters[200];
    /* Contiguous values are read with pread, and chunks whose filters we know on several threads. */
    bool contiguous;
    int descriptor;
    cg_extent *extents; /* in place of the descriptor */
    int extent_count;
    int64_t offset, file_size;
    bool own_chunks;
    int filter_count;
    H5Z_filter_t filter[CG_MOST_OWN_FILTERS];
    struct cg_workspace *workspaces;
    int workspace_count;
};

/* The steps of opening a dataset. The first opens it and gives its shape, type and layout, and fails where the values
 * are not numbers; `dataset` can be described even then. */
bool cg_describe(cg_dataset *dataset, hid_t file, const char *path, cg_error *error);
bool cg_apply_conventions(cg_dataset *dataset, bool raw, cg_error *error);
bool cg_check_storage(cg_dataset *dataset, cg_error *error);

void cg_free_workspaces(struct cg_handles *handles);

/* The access list for a dataset's values, held by the scope. */
hid_t cg_dataset_access(cg_scope *scope, int64_t cache_bytes);

/* Adds the name of a filter to a text. */
void cg_append_filter(char *text, size_t size, H5Z_filter_t filter);

#endif
