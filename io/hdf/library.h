/* Setting the HDF5 library up, and the filters that it is to know. */
#ifndef CG_HDF_LIBRARY_H
#define CG_HDF_LIBRARY_H

#include "io/hdf/scope.h"

enum { CG_FILTER_LZF = 32000 };

/* Keeps HDF5 from closing files at exit, where it crashes on one whose write has failed. It must come before MPI
 * starts. */
void cg_io_start(void);

/* Silences HDF5's own printing on this thread, and adds the LZF filter. */
bool cg_hdf_prepare(void);

/* Gives a file for the caller to close, with a shared lock where the file system has locks. */
hid_t cg_hdf_open_to_read(cg_hdf_scope *scope, const char *path);

/* Adds the name of a filter to a text. */
void cg_append_filter(char *text, size_t size, int filter);

#endif
