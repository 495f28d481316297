/* Checked HDF5 calls. Nothing in io/hdf is collective, and nothing outside io/ includes HDF5. */
#ifndef CG_HDF_SCOPE_H
#define CG_HDF_SCOPE_H

#include "base/text.h"

#include <hdf5.h>
#include <hdf5_hl.h>

/* Checks a run of HDF5 calls and closes what they open. A call on a failed handle fails too, so the run needs no
 * branches; the first reason is kept. */
typedef struct {
    hid_t held[16];
    int count;
    bool failed;
    char why[400];
} cg_hdf_scope;

/* Both pass their argument through. The scope closes a held handle when it is released. */
hid_t cg_hdf_hold(cg_hdf_scope *scope, hid_t id);
int64_t cg_hdf_check(cg_hdf_scope *scope, int64_t result); /* negative is a failure */
bool cg_hdf_release(cg_hdf_scope *scope);                  /* gives whether all went well */

/* Releases a scope that was opened for a few calls, and passes its failure on. */
bool cg_hdf_pass_on(cg_hdf_scope *inner, cg_hdf_scope *outer);

/* Releases the scope and, if it failed, records "NAME: cannot DOING: why". */
bool cg_hdf_conclude(cg_hdf_scope *scope, const char *name, const char *doing, cg_error *error);

static inline bool cg_too_new(const char *why) {
    return strstr(why, "version number");
}

/* For a file or a dataset that HDF5 would not open: records that, and whether it may be too new. */
bool cg_cannot_open(const char *name, const char *why, cg_error *error);

#endif
