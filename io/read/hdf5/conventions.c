#include "io/read/hdf5/conventions.h"
#include "io/files.h"

#include <strings.h>

typedef struct {
    cg_dataset *dataset;
    cg_hdf_scope *scope;
    cg_error *error;
} reader;

static cg_numbers numbers_of(const reader *r, const char *name, int least, int most) {
    cg_numbers numbers = cg_read_numbers(r->scope, cg_handles_of(r->dataset)->dataset, name);
    if (numbers.count != 0 && (numbers.count < least || numbers.count > most)) {
        cg_fail(r->error, "%s: its attribute %s does not hold %s; --raw reads the stored values without it",
                r->dataset->name, name,
                most == 1    ? "one number"
                : least == 2 ? "two numbers"
                             : "a few numbers");
        numbers.count = 0;
    }
    return numbers;
}

/* An attribute's value in the stored type. An integer of the same width is taken bit for bit, as _Unsigned needs. */
static long double as_stored(cg_kind kind, const cg_numbers *numbers, int i) {
    long double x = numbers->value[i], span = ldexpl(1, 8 * (int)cg_kind_size(kind));
    if (kind == CG_F16 && isfinite(x) && x != 0) {
        int place = (int)cg_max(ilogbl(x) - 10, -24);
        return ldexpl(nearbyintl(ldexpl(x, -place)), place);
    }
    if (kind == CG_F32)
        return isinf((float)x) ? x : (float)x;
    if (!cg_kind_is_integer(kind) || !numbers->is_integer || numbers->size != cg_kind_size(kind))
        return x;
    return cg_kind_is_unsigned(kind) ? (x < 0 ? x + span : x) : (x >= span / 2 ? x - span : x);
}

static void add_missing(cg_decoding *decoding, const cg_numbers *numbers) {
    for (int i = 0; i < numbers->count; i++)
        if (!isnan(numbers->value[i]) || cg_kind_is_integer(decoding->kind))
            decoding->missing[decoding->missing_count++] = as_stored(decoding->kind, numbers, i);
}

/* A float limit on packed integers is in unpacked units; any other is in stored ones. */
static void add_limit(cg_decoding *decoding, const cg_numbers *numbers, int i, bool upper) {
    if (i >= numbers->count)
        return;
    if (decoding->packed && cg_kind_is_integer(decoding->kind) && !numbers->is_integer) {
        double slack = fabs(decoding->scale) / 2; /* the limits were rounded when the values were packed */
        *(upper ? &decoding->unpacked_most : &decoding->unpacked_least) =
            (double)numbers->value[i] + (upper ? slack : -slack);
        return;
    }
    decoding->ranged = true;
    *(upper ? &decoding->most : &decoding->least) = as_stored(decoding->kind, numbers, i);
}

static bool is_netcdf(const reader *r) {
    hid_t dataset = cg_handles_of(r->dataset)->dataset;
    hid_t root = cg_hdf_hold(r->scope, H5Gopen2(dataset, "/", H5P_DEFAULT));
    hid_t scale = r->dataset->scalar ? -1 : cg_scale_of(r->scope, dataset, 0);
    return cg_has_attribute(r->scope, root, "_NCProperties") || cg_has_attribute(r->scope, root, "_nc3_strict") ||
           cg_has_attribute(r->scope, dataset, "_Netcdf4Dimid") ||
           cg_has_attribute(r->scope, dataset, "_Netcdf4Coordinates") ||
           (scale >= 0 && cg_has_attribute(r->scope, scale, "_Netcdf4Dimid"));
}

static void add_default_fill(const reader *r, cg_kind stored) {
    static const long double fills[] = {[CG_I16] = -32767,
                                        [CG_U16] = 65535,
                                        [CG_I32] = -2147483647,
                                        [CG_U32] = 4294967295.0L,
                                        [CG_I64] = -9223372036854775806.0L,
                                        [CG_U64] = 18446744073709551614.0L,
                                        [CG_F32] = 0x1.ep122L,
                                        [CG_F64] = 0x1.ep122L};
    cg_dataset *d = r->dataset;
    if (stored > CG_F64 || fills[stored] == 0 || !is_netcdf(r))
        return;
    cg_numbers fill = {1, {fills[stored]}, cg_kind_is_integer(stored), cg_kind_size(stored)};
    d->default_fill = as_stored(d->decoding.kind, &fill, 0);
    d->may_hold_default_fill = !cg_is_float(cg_natural_type(&d->decoding));
    if (!d->may_hold_default_fill)
        add_missing(&d->decoding, &fill);
}

static void apply_cf(const reader *r) {
    cg_decoding *decoding = &r->dataset->decoding;
    const cg_kind stored = decoding->kind;
    char text[16];
    if (cg_kind_is_integer(stored) &&
        cg_read_text(r->scope, cg_handles_of(r->dataset)->dataset, "_Unsigned", text, sizeof text)) {
        if (strcasecmp(text, "true") == 0)
            decoding->kind = (cg_kind)(stored | 1);
        else if (strcasecmp(text, "false") == 0)
            decoding->kind = (cg_kind)(stored & ~1U);
    }
    cg_numbers scale = numbers_of(r, "scale_factor", 1, 1), offset = numbers_of(r, "add_offset", 1, 1);
    decoding->packed = scale.count || offset.count;
    decoding->scale = scale.count ? (double)scale.value[0] : 1;
    decoding->offset = offset.count ? (double)offset.value[0] : -0.0;
    if (!isfinite(decoding->scale) || !isfinite(decoding->offset))
        cg_fail(r->error, "%s: its scale_factor or add_offset is not finite; --raw reads the stored values",
                r->dataset->name);
    decoding->least = decoding->unpacked_least = -INFINITY;
    decoding->most = decoding->unpacked_most = INFINITY;
    cg_numbers least = numbers_of(r, "valid_min", 1, 1), most = numbers_of(r, "valid_max", 1, 1);
    cg_numbers range = numbers_of(r, "valid_range", 2, 2);
    add_limit(decoding, range.count ? &range : &least, 0, false);
    add_limit(decoding, range.count ? &range : &most, range.count ? 1 : 0, true);
    if (decoding->least > decoding->most || decoding->unpacked_least > decoding->unpacked_most)
        cg_fail(r->error, "%s: its valid range is empty; --raw reads the stored values", r->dataset->name);
    cg_numbers fill = numbers_of(r, "_FillValue", 1, 1),
               missing = numbers_of(r, "missing_value", 1, CG_MOST_MISSING - 1);
    add_missing(decoding, &fill);
    add_missing(decoding, &missing);
    if (fill.count == 0)
        add_default_fill(r, stored);
}

static bool is_column_major(const reader *r) {
    hid_t dataset = cg_handles_of(r->dataset)->dataset;
    char text[PATH_MAX], head[64];
    if (cg_read_text(r->scope, dataset, "cgdist_order", text, sizeof text))
        return strcmp(text, "column") == 0;
    cg_path_of(r->scope, dataset, text);
    int64_t bytes = cg_read_head(text, head, sizeof head);
    if (bytes < 0)
        cg_fail(r->error, "cannot read %s: %s", text, strerror((int)-bytes));
    return cg_has_attribute(r->scope, dataset, "MATLAB_class") || strncmp(head, "MATLAB 7.3", 10) == 0 ||
           (strncmp(head, "\x89HDF", 4) != 0 && strstr(head, "Julia"));
}

bool cg_apply_conventions(cg_dataset *d, bool raw, cg_error *error) {
    cg_hdf_scope s = {0};
    const reader r = {d, &s, error};
    char units[1024];
    if (!raw)
        apply_cf(&r);
    /* The units of packed data are those of the unpacked values. */
    hid_t dataset = cg_handles_of(d)->dataset;
    bool still_packed =
        raw && (cg_has_attribute(&s, dataset, "scale_factor") || cg_has_attribute(&s, dataset, "add_offset"));
    if (!still_packed && cg_read_text(&s, dataset, "units", units, sizeof units))
        d->units = cg_strdup(error, units);
    d->column_major = is_column_major(&r);
    return cg_hdf_conclude(&s, d->name, "read its attributes", error);
}
