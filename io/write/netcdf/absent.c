/* For a build without netCDF-C. */
#include "io/write/netcdf/define.h"

bool cg_define_netcdf(const cg_temporary *file, const cg_contents *contents, cg_error *error) {
    (void)contents;
    return cg_fail(error, "cannot write %s: %s", file->target, cg_netcdf_problem());
}
