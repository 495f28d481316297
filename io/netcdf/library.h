/* netCDF-C, which is opened on first use: with curl and all that it links, loading it takes longer than a small run.
 * It may stand on another HDF5 than ours, so the two never have one file open at once. For the main thread alone. */
#ifndef CG_NETCDF_LIBRARY_H
#define CG_NETCDF_LIBRARY_H

#include "io/netcdf/available.h"
#include "metadata/attributes.h"

#include <netcdf.h>
#include <netcdf_mem.h>

/* clang-format off */
#define CG_NETCDF_FUNCTIONS(DO) \
    DO(strerror) DO(open) DO(close) DO(inq) DO(inq_dim) DO(inq_var) DO(inq_varid) DO(inq_attname) DO(inq_att) \
    DO(get_att) DO(create) DO(create_mem) DO(close_memio) DO(inq_grp_ncid) DO(def_grp) DO(def_dim) DO(def_var) \
    DO(def_var_chunking) DO(def_var_deflate) DO(def_var_fill) DO(put_att_text) DO(put_att_string) DO(put_att_double) \
    DO(put_att_longlong) DO(put_att_ulonglong)
/* clang-format on */

/* cg_nc.open is nc_open, once cg_netcdf_problem has found none. */
#define CG_NETCDF_MEMBER(name) __typeof__(nc_##name) *(name);
extern struct cg_netcdf_functions { CG_NETCDF_FUNCTIONS(CG_NETCDF_MEMBER) } cg_nc;

/* The name by which the library gets a file that we have open. It would take some names for URLs, and change others. */
cg_text cg_netcdf_name(int descriptor);

nc_type cg_netcdf_type(cg_value_type type);
bool cg_value_type_of_netcdf(nc_type stored, cg_value_type *type);

#endif
