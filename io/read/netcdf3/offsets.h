/* Where each variable of a netCDF-3 file starts, which is the one thing that netCDF-C does not tell. */
#ifndef CG_NETCDF3_OFFSETS_H
#define CG_NETCDF3_OFFSETS_H

#include "io/read/own_file.h"
#include "metadata/store.h"

typedef struct {
    int version;   /* 1, 2 or 5 */
    bool streamed; /* the number of records was not known when the header was written */
    int64_t count, *begin;
} cg_netcdf3_offsets;

/* Skims the header. It refuses one that does not lie within the file, where netCDF-C would read zeros or allocate
 * whatever a damaged count asks for. */
bool cg_netcdf3_skim(const cg_own_file *file, const char *path, cg_store *store, cg_netcdf3_offsets *offsets);

#endif
