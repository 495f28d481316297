/* For a build without netCDF-C. */
#include "io/netcdf/available.h"

const char *cg_netcdf_problem(void) {
    return "this cgdist was built without netCDF-C; install libnetcdf-dev and build it again";
}
