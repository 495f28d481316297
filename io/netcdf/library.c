#include "io/netcdf/library.h"

#include <dlfcn.h>
#include <unistd.h>

struct cg_netcdf_functions cg_nc;

static const nc_type numbers[] = {
    [CG_I8] = NC_BYTE,  [CG_U8] = NC_UBYTE,  [CG_I16] = NC_SHORT,  [CG_U16] = NC_USHORT, [CG_I32] = NC_INT,
    [CG_U32] = NC_UINT, [CG_I64] = NC_INT64, [CG_U64] = NC_UINT64, [CG_F32] = NC_FLOAT,  [CG_F64] = NC_DOUBLE};

static bool find(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol;
}

/* There is one in a process, and it stays loaded. */
const char *cg_netcdf_problem(void) {
    static bool loaded;
    static char problem[512];
    if (loaded)
        return NULL;
    void *library = dlopen(CG_NETCDF_PATH, RTLD_LAZY);
    if (!library && access(CG_NETCDF_PATH, F_OK) != 0) /* else the first failure is the one to tell */
        library = dlopen(strrchr(CG_NETCDF_PATH, '/') + 1, RTLD_LAZY);
#define FIND(name) &&find(library, "nc_" #name, (void *)&cg_nc.name)
    loaded = library CG_NETCDF_FUNCTIONS(FIND);
    if (!loaded)
        cg_format(problem, sizeof problem, "netCDF-C cannot be loaded (%s); install it", dlerror());
    return loaded ? NULL : problem;
}

cg_text cg_netcdf_name(int descriptor) {
    cg_text name;
    cg_format(name.text, sizeof name.text, "/proc/self/fd/%d", descriptor);
    return name;
}

nc_type cg_netcdf_type(cg_value_type type) {
    return type.form == CG_NUMBERS                         ? numbers[type.kind]
           : type.form == CG_CHARACTERS && type.width == 1 ? NC_CHAR
                                                           : NC_STRING;
}

bool cg_value_type_of_netcdf(nc_type stored, cg_value_type *type) {
    *type = (cg_value_type){CG_CHARACTERS, .width = 1, .ascii = true};
    for (int kind = 0; kind < CG_COUNT(numbers); kind++)
        if (numbers[kind] == stored)
            *type = cg_numbers_of_kind((cg_kind)kind);
    return stored == NC_CHAR || (stored != NC_NAT && type->form == CG_NUMBERS);
}
