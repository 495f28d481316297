/* Whether netCDF-C is there. Only files in folders named netcdf or netcdf3 see the library itself. */
#ifndef CG_NETCDF_AVAILABLE_H
#define CG_NETCDF_AVAILABLE_H

/* Loads the library. Gives NULL, or what is missing and the remedy. */
const char *cg_netcdf_problem(void);

#endif
