/* For a build without netCDF-C. */
#include "io/netcdf/available.h"
#include "io/read/netcdf3/reader.h"

static cg_dataset *refuse(cg_name *name, bool raw, cg_error *error) {
    (void)raw;
    cg_fail(error, "%s is a netCDF-3 file, and %s; or convert it with: nccopy -k nc4 IN.nc OUT.nc", name->path,
            cg_netcdf_problem());
    return NULL;
}

static bool refuse_to_list(cg_name *name, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error) {
    (void)visit, (void)user;
    return refuse(name, raw, error);
}

const cg_file_format cg_netcdf3_format = {.open = refuse, .list = refuse_to_list};
