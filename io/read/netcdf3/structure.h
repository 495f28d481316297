/* All of a netCDF-3 file but its values, as netCDF-C gives it. */
#ifndef CG_NETCDF3_STRUCTURE_H
#define CG_NETCDF3_STRUCTURE_H

#include "io/read/own_file.h"
#include "io/read/stored.h"

typedef struct {
    cg_stored stored; /* one with too many axes has none, and is not plain */
    bool is_record, is_coordinate;
    int64_t begin, bytes; /* of its values, or of its first record */
} cg_netcdf3_variable;

typedef struct {
    int version, count;
    cg_netcdf3_variable *variables;
    int64_t record_stride;
    cg_attributes globals;
} cg_netcdf3_structure;

/* What it gives lies in the store. A file that ends before its variables do is refused. */
bool cg_netcdf3_survey(const cg_own_file *file, const char *path, cg_store *store, cg_netcdf3_structure *structure);

/* By its path, with the leading slash; or NULL. */
cg_netcdf3_variable *cg_netcdf3_find(const cg_netcdf3_structure *structure, const char *path);

#endif
