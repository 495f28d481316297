#include "io/read/hdf5/describe.h"
#include "io/read/conventions.h"
#include "io/read/hdf5/netcdf4.h"

#include <float.h>

/* With a weight of 1, HDF5 never evicts a chunk that was read only in part, whatever the size of the cache. */
hid_t cg_dataset_access(cg_hdf_scope *scope, int64_t cache_bytes) {
    hid_t access = cg_hdf_hold(scope, H5Pcreate(H5P_DATASET_ACCESS));
    cg_hdf_check(scope, H5Pset_chunk_cache(access, 10007, (size_t)cache_bytes, 0.75));
    return access;
}

/* Says why a name does not open. */
static bool explain_link(const cg_dataset *d, hid_t file, const char *path, const char *why, cg_error *error) {
    H5L_info_t link;
    char target[PATH_MAX] = "";
    const char *other_file = "", *other_name = "";
    if (strstr(why, "too many links"))
        return cg_fail(error, "%s: its links form a loop, or a chain of more than 16", d->name);
    if (H5Lget_info(file, path, &link, H5P_DEFAULT) < 0)
        return cg_fail(error, "%s: there is no such dataset; cgdist info lists the file's datasets", d->name);
    if (link.type == H5L_TYPE_HARD || cg_too_new(why) ||
        H5Lget_val(file, path, target, sizeof target - 1, H5P_DEFAULT) < 0) {
        cg_handles_of(d)->scope.failed = true; /* something is there, and it might be an array */
        return cg_cannot_open(d->name, why, error);
    }
    if (link.type == H5L_TYPE_EXTERNAL &&
        H5Lunpack_elink_val(target, (size_t)cg_min((int64_t)link.u.val_size, PATH_MAX), NULL, &other_file,
                            &other_name) >= 0) {
        cg_handles_of(d)->scope.failed = true;
        return cg_fail(error, "%s: a dangling external link to %s:%s, which is missing or cannot be opened", d->name,
                       other_file, other_name);
    }
    return cg_fail(error, "%s: a dangling soft link to %s, which does not exist", d->name, target);
}

static hid_t float_type(cg_hdf_scope *s, size_t bytes, size_t exponent_bits) {
    hid_t type = cg_hdf_hold(s, H5Tcopy(H5T_NATIVE_DOUBLE));
    size_t bits = 8 * bytes, fraction = bits - 1 - exponent_bits;
    if (bytes > sizeof(double)) {
        cg_hdf_check(s, H5Tset_size(type, bytes));
        cg_hdf_check(s, H5Tset_precision(type, bits));
    }
    cg_hdf_check(s, H5Tset_fields(type, bits - 1, fraction, exponent_bits, 0, fraction));
    cg_hdf_check(s, H5Tset_precision(type, bits));
    cg_hdf_check(s, H5Tset_size(type, bytes));
    cg_hdf_check(s, H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1));
    return type;
}

static hid_t native_type(cg_hdf_scope *s, cg_kind kind) {
    const hid_t types[] = {H5T_NATIVE_INT8,   H5T_NATIVE_UINT8,  H5T_NATIVE_INT16,
                           H5T_NATIVE_UINT16, H5T_NATIVE_INT32,  H5T_NATIVE_UINT32,
                           H5T_NATIVE_INT64,  H5T_NATIVE_UINT64, -1,
                           H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE, H5T_NATIVE_LDOUBLE};
    return kind == CG_F16 ? float_type(s, 2, 5) : kind == CG_QUAD ? float_type(s, 16, 15) : types[kind];
}

/* The narrowest kind that holds every value of a stored float type. */
static cg_kind float_kind(cg_hdf_scope *s, hid_t type) {
    size_t sign = 0, exponent_at = 0, exponent = 0, fraction_at = 0, fraction = 0;
    cg_hdf_check(s, H5Tget_fields(type, &sign, &exponent_at, &exponent, &fraction_at, &fraction));
    if (exponent == 5 && fraction == 10 && H5Tget_ebias(type) == 15)
        return CG_F16;
    if (exponent <= 8 && fraction <= 23)
        return CG_F32;
    return exponent <= 11 && fraction <= 52 ? CG_F64 : fraction <= LDBL_MANT_DIG ? CG_LONG_DOUBLE : CG_QUAD;
}

static const char *class_name(cg_hdf_scope *s, hid_t type, int64_t class) {
    switch (class) {
    case H5T_STRING: return "text";
    case H5T_COMPOUND: {
        bool pair = cg_hdf_check(s, H5Tget_nmembers(type)) == 2 && H5Tget_member_class(type, 0) == H5T_FLOAT &&
                    H5Tget_member_class(type, 1) == H5T_FLOAT;
        return pair ? "compound (complex)" : "compound";
    }
    case H5T_REFERENCE: return "object reference";
    case H5T_VLEN: return "variable-length";
    case H5T_ARRAY: return "nested array";
    case H5T_OPAQUE: return "opaque";
    case H5T_TIME: return "time";
    default: return class > H5T_ARRAY ? "complex" : "over-long integer";
    }
}

static bool describe_type(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_scope *s = &h->scope;
    hid_t stored = cg_hdf_hold(s, H5Dget_type(h->dataset)), type = stored;
    int64_t class = cg_hdf_check(s, H5Tget_class(type));
    if (class == H5T_ENUM)
        type = cg_hdf_hold(s, H5Tget_super(stored));
    const size_t size = H5Tget_size(type);
    const bool is_integer = (class == H5T_INTEGER || class == H5T_ENUM || class == H5T_BITFIELD) && size <= 8;
    if (!is_integer && class != H5T_FLOAT) {
        cg_format(d->type, sizeof d->type, "%s", class_name(s, type, class));
        return cg_fail(error, "%s holds %s data, not plain numbers; save the numbers as a dataset of their own",
                       d->name, d->type);
    }
    const int width = size > 4 ? 3 : size > 2 ? 2 : size > 1;
    const bool is_unsigned =
        is_integer && (class == H5T_BITFIELD || cg_hdf_check(s, H5Tget_sign(type)) == H5T_SGN_NONE);
    d->decoding.kind = is_integer ? (cg_kind)(2 * width + is_unsigned) : float_kind(s, type);
    const hid_t bit_fields[] = {H5T_NATIVE_B8, H5T_NATIVE_B16, H5T_NATIVE_B32, H5T_NATIVE_B64};
    h->memory_type = class == H5T_BITFIELD ? bit_fields[width] : native_type(s, d->decoding.kind);
    const H5T_order_t order = (H5T_order_t)cg_hdf_check(s, H5Tget_order(type));
    hid_t reordered = cg_hdf_hold(s, H5Tcopy(h->memory_type));
    cg_hdf_check(s, H5Tset_order(reordered, order == H5T_ORDER_BE ? H5T_ORDER_BE : H5T_ORDER_LE));
    h->standard = size <= 8 && cg_hdf_check(s, H5Tequal(type, reordered)) > 0;
    h->swapped = size > 1 && order != H5Tget_order(H5T_NATIVE_INT);
    if (class == H5T_ENUM && h->standard && !h->swapped)
        h->memory_type = stored; /* no conversion, so values that are no members stay as they are */
    cg_format(d->type, sizeof d->type, "%s", class == H5T_ENUM ? "enum " : "");
    cg_name_type(d, (int)H5Tget_precision(type), size > 1 && order == H5T_ORDER_BE);
    return true;
}

static bool describe_shape(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_scope *s = &h->scope;
    hid_t space = cg_hdf_hold(s, H5Dget_space(h->dataset));
    hsize_t lengths[CGDIST_MAX_AXES] = {0};
    int axes = (int)cg_hdf_check(s, H5Sget_simple_extent_dims(space, lengths, NULL));
    if (axes < 0 || cg_hdf_check(s, H5Sget_simple_extent_type(space)) == H5S_NULL)
        return s->failed || cg_fail(error, "%s is empty: it has a null dataspace", d->name);
    d->scalar = axes == 0;
    d->whole = cg_box_of(0, NULL);
    for (int a = 0; a < axes; a++) {
        d->whole.axes = a + 1;
        d->whole.count[a] = lengths[a] > INT64_MAX ? INT64_MAX : (int64_t)lengths[a];
    }
    h->stored = d->whole;
    h->padded = cg_count_records(s, h->dataset, axes, d->whole.count);
    return cg_check_shape(d, error);
}

static void describe_layout(cg_dataset *d) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_scope *s = &h->scope;
    h->creation = cg_hdf_hold(s, H5Dget_create_plist(h->dataset));
    int64_t layout = cg_hdf_check(s, H5Pget_layout(h->creation));
    cg_format(d->layout, sizeof d->layout, "%s",
              layout == H5D_COMPACT                                     ? "compact"
              : layout == H5D_VIRTUAL                                   ? "virtual"
              : layout == H5D_CHUNKED                                   ? "chunked"
              : cg_hdf_check(s, H5Pget_external_count(h->creation)) > 0 ? "external"
                                                                        : "contiguous");
    if (layout != H5D_CHUNKED)
        return;
    hsize_t chunk[CGDIST_MAX_AXES] = {0};
    int axes = (int)cg_hdf_check(s, H5Pget_chunk(h->creation, CGDIST_MAX_AXES, chunk));
    for (int a = 0; a < axes; a++)
        d->chunk[a] = (int64_t)chunk[a];
    cg_append(d->layout, sizeof d->layout, " %s", cg_shape_text(axes, d->chunk).text);
    unsigned options = 0;
    h->filter_count = (int)cg_hdf_check(s, H5Pget_nfilters(h->creation));
    cg_hdf_check(s, H5Pget_chunk_opts(h->creation, &options));
    h->own_chunks = h->filter_count <= CG_MOST_OWN_FILTERS && options == 0;
    for (int f = 0; f < h->filter_count; f++) {
        size_t count = 0;
        H5Z_filter_t filter =
            (H5Z_filter_t)cg_hdf_check(s, H5Pget_filter2(h->creation, (unsigned)f, NULL, &count, NULL, 0, NULL, NULL));
        cg_append_filter(d->filters, sizeof d->filters, filter);
        d->compressed |= filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32;
        h->own_chunks &= filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == CG_FILTER_LZF;
        if (h->own_chunks)
            h->filter[f] = filter;
    }
}

/* MATLAB keeps text, empty arrays and objects as integers. */
static bool check_matlab(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    char class[64];
    bool has_class = cg_read_text(&h->scope, h->dataset, "MATLAB_class", class, sizeof class);
    cg_numbers empty = cg_read_numbers(&h->scope, h->dataset, "MATLAB_empty");
    if (empty.count > 0 && empty.value[0] != 0)
        return cg_fail(error, "%s is an empty MATLAB array (MATLAB_empty): what it stores are its dimensions", d->name);
    if (strcmp(class, "char") == 0)
        return cg_fail(error, "%s holds text (MATLAB char), not numbers", d->name);
    bool numeric = strcmp(class, "double") == 0 || strcmp(class, "single") == 0 || strcmp(class, "logical") == 0 ||
                   strncmp(class + (*class == 'u'), "int", 3) == 0;
    return !has_class || numeric || cg_fail(error, "%s holds a MATLAB %s object, not plain numbers", d->name, class);
}

static void check_netcdf(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    const cg_kind kind = d->decoding.kind;
    h->netcdf = cg_is_netcdf4(&h->scope, h->dataset);
    if (h->padded && cg_ok(error) && cg_default_fill(kind) != 0)
        cg_set_value(kind, &h->fill, 0, cg_record_fill(&h->scope, h->dataset, kind));
    else if (h->padded)
        cg_fail(error, "%s is short of records, and netCDF has no fill value for its type", d->name);
}

void cg_hdf5_reopen(const cg_dataset *d, cg_hdf_scope *s, int64_t cache_bytes) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_check(s, H5Dclose(h->dataset));
    h->dataset = cg_hdf_check(s, H5Dopen2(h->file, h->path, cg_dataset_access(s, cache_bytes)));
}

bool cg_hdf5_describe(cg_dataset *d, hid_t file, const char *path, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_scope probe = {0};
    H5I_type_t type = H5Iget_type(cg_hdf_hold(&probe, H5Oopen(file, path, H5P_DEFAULT)));
    if (!cg_hdf_release(&probe))
        return explain_link(d, file, path, probe.why, error);
    if (type != H5I_DATASET)
        return cg_fail(error, "%s is a %s, not a dataset; cgdist info lists the file's datasets", d->name,
                       type == H5I_GROUP ? "group" : "named type");
    h->dataset = cg_hdf_check(&h->scope, H5Dopen2(file, path, cg_dataset_access(&h->scope, CG_CACHE_BYTES)));
    cg_error problem = {0};
    if (cg_is_bare_dimension(&h->scope, h->dataset))
        cg_fail(&problem,
                "%s is a netCDF dimension with no variable, so it has no values; cgdist info lists the variables",
                d->name);
    describe_layout(d);
    describe_shape(d, &problem);
    describe_type(d, &problem);
    check_matlab(d, &problem);
    check_netcdf(d, &problem);
    if (h->scope.failed)
        return cg_fail(error, "%s: cannot read its description: %s", d->name, h->scope.why);
    return cg_ok(&problem) || cg_fail(error, "%s", problem.text);
}
