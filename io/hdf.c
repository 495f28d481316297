/* Checked HDF5 calls, attributes and identities. */
#include "io/hdf.h"
#include "io/codec.h"

#include <stdlib.h>

/* The innermost entry of the error stack says the most. A failed system call is told by its message alone. */
static herr_t note_reason(unsigned depth, const H5E_error2_t *entry, void *user) {
    cg_scope *scope = user;
    static const char marker[] = "error message = '";
    const char *text = entry->desc ? entry->desc : "", *system = strstr(text, marker);
    if (system && !strstr(text, "lock")) {
        system += sizeof marker - 1;
        cg_format(scope->why, sizeof scope->why, "%.*s", (int)strcspn(system, "'"), system);
        return 1;
    }
    if (depth == 0)
        cg_format(scope->why, sizeof scope->why, "%.*s", (int)strcspn(text, "\n"), text);
    return 0;
}

int64_t cg_try(cg_scope *scope, int64_t result) {
    if (result < 0 && !scope->failed) {
        scope->failed = true;
        if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_reason, scope) < 0 || !*scope->why)
            cg_format(scope->why, sizeof scope->why, "HDF5 gave no reason");
    }
    return result;
}

hid_t cg_hold(cg_scope *scope, hid_t id) {
    if (cg_try(scope, id) < 0)
        return id;
    if (scope->count == CG_COUNT(scope->held)) {
        cg_try(scope, H5Idec_ref(id));
        return cg_try(scope, -1);
    }
    return scope->held[scope->count++] = id;
}

bool cg_release(cg_scope *scope) {
    while (scope->count > 0)
        cg_try(scope, H5Idec_ref(scope->held[--scope->count]));
    return !scope->failed;
}

bool cg_conclude(cg_scope *scope, const char *name, const char *doing, cg_error *error) {
    return cg_release(scope) ? cg_ok(error) : cg_fail(error, "%s: cannot %s: %s", name, doing, scope->why);
}

bool cg_cannot_open(const char *name, const char *why, cg_error *error) {
    if (!cg_too_new(why))
        return cg_fail(error, "cannot open %s, which may be truncated or damaged: %s", name, why);
    return cg_fail(error,
                   "cannot open %s (%s): it is damaged, or in a newer format than HDF5 %d.%d reads; build cgdist on a "
                   "newer HDF5, or write the file without libver='latest'",
                   name, why, H5_VERS_MAJOR, H5_VERS_MINOR);
}

bool cg_hand_over(cg_scope *inner, cg_scope *outer) {
    if (!cg_release(inner) && !outer->failed) {
        outer->failed = true;
        memcpy(outer->why, inner->why, sizeof outer->why);
    }
    return !inner->failed;
}

/* h5py stores the size of a chunk as the third parameter; a filter before this one may add a little to it. */
static size_t lzf_filter(unsigned flags, size_t count, const unsigned values[], size_t bytes, size_t *capacity,
                         void **buffer) {
    const int64_t most_growth = 88; /* a three-byte reference stands for at most 264 bytes */
    int64_t room = (int64_t)bytes * most_growth;
    if (count > 2 && values[2] > 0)
        room = cg_min(room, (int64_t)values[2] + CG_KIB);
    void *out = flags & H5Z_FLAG_REVERSE && room > 0 ? H5allocate_memory((size_t)room, true) : NULL;
    int64_t size = out ? cg_lzf_decode(*buffer, (int64_t)bytes, out, room) : -1;
    if (H5free_memory(size > 0 ? *buffer : out) < 0 || size <= 0)
        return 0;
    *buffer = out;
    *capacity = (size_t)room;
    return (size_t)size;
}

bool cg_hdf_prepare(void) {
    static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, CG_FILTER_LZF, 0, 1, "lzf", NULL, NULL, lzf_filter};
    static bool registered;
    if (H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return false;
    registered = registered || H5Zregister(&lzf) >= 0;
    return registered;
}

void cg_io_start(void) {
    (void)H5dont_atexit(); /* fails only if it was called before */
}

bool cg_identify(cg_scope *scope, hid_t object, cg_object_id *id) {
    memset(id, 0, sizeof *id);
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    if (cg_try(scope, H5Oget_info3(object, &info, H5O_INFO_BASIC)) < 0)
        return false;
    memcpy(id->place, &info.token, sizeof id->place);
#else
    H5O_info_t info;
    if (cg_try(scope, H5Oget_info2(object, &info, H5O_INFO_BASIC)) < 0)
        return false;
    memcpy(id->place, &info.addr, sizeof info.addr);
#endif
    id->file = info.fileno;
    return true;
}

void cg_path_of(cg_scope *scope, hid_t object, char path[PATH_MAX]) {
    path[0] = '\0';
    cg_try(scope, H5Fget_name(object, path, PATH_MAX));
}

bool cg_has_attribute(cg_scope *scope, hid_t object, const char *name) {
    return cg_try(scope, H5Aexists(object, name)) > 0;
}

bool cg_read_text(cg_scope *scope, hid_t object, const char *name, char *text, size_t size) {
    text[0] = '\0';
    if (!cg_has_attribute(scope, object, name))
        return false;
    cg_scope s = {0};
    hid_t attribute = cg_hold(&s, H5Aopen(object, name, H5P_DEFAULT)), type = cg_hold(&s, H5Aget_type(attribute));
    bool is_text = cg_try(&s, H5Tget_class(type)) == H5T_STRING &&
                   cg_try(&s, H5Sget_simple_extent_npoints(cg_hold(&s, H5Aget_space(attribute)))) == 1;
    if (is_text && cg_try(&s, H5Tis_variable_str(type)) > 0) {
        char *value = NULL;
        if (cg_try(&s, H5Aread(attribute, type, (void *)&value)) >= 0 && value) {
            cg_format(text, size, "%s", value);
            cg_try(&s, H5free_memory(value));
        }
    } else if (is_text) {
        hid_t wanted = cg_hold(&s, H5Tcopy(type));
        cg_try(&s, H5Tset_size(wanted, size));
        cg_try(&s, H5Tset_strpad(wanted, H5T_STR_NULLTERM));
        cg_try(&s, s.failed ? -1 : H5Aread(attribute, wanted, text));
        text[size - 1] = '\0';
    }
    return cg_hand_over(&s, scope) && is_text;
}

cg_numbers cg_read_numbers(cg_scope *scope, hid_t object, const char *name) {
    cg_numbers numbers = {0};
    char text[128];
    cg_number parsed;
    if (!cg_has_attribute(scope, object, name))
        return numbers;
    numbers.count = -1;
    if (cg_read_text(scope, object, name, text, sizeof text)) {
        if (cg_parse_number(text, &parsed))
            numbers =
                (cg_numbers){1, {parsed.is_integer ? (long double)parsed.integer : parsed.real}, parsed.is_integer, 8};
        return numbers;
    }
    cg_scope s = {0};
    hid_t attribute = cg_hold(&s, H5Aopen(object, name, H5P_DEFAULT)), type = cg_hold(&s, H5Aget_type(attribute));
    int64_t count = cg_try(&s, H5Sget_simple_extent_npoints(cg_hold(&s, H5Aget_space(attribute))));
    int64_t kind = cg_try(&s, H5Tget_class(type));
    numbers.is_integer = kind == H5T_INTEGER || kind == H5T_ENUM;
    numbers.size = (int64_t)H5Tget_size(type);
    /* Through 64-bit types, whose conversions HDF5 gets right on every machine. */
    bool is_unsigned = kind == H5T_INTEGER && cg_try(&s, H5Tget_sign(type)) == H5T_SGN_NONE;
    hid_t wanted = !numbers.is_integer ? H5T_NATIVE_DOUBLE : is_unsigned ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
    union {
        double real;
        int64_t integer;
        uint64_t natural;
    } values[CG_MOST_MISSING];
    if ((numbers.is_integer || kind == H5T_FLOAT) && count >= 0 && count < CG_MOST_MISSING &&
        (count == 0 || cg_try(&s, H5Aread(attribute, wanted, values)) >= 0))
        numbers.count = (int)count;
    for (int i = 0; i < numbers.count; i++)
        numbers.value[i] = !numbers.is_integer ? values[i].real
                           : is_unsigned       ? (long double)values[i].natural
                                               : (long double)values[i].integer;
    cg_hand_over(&s, scope);
    return numbers;
}

static herr_t keep_scale(hid_t dataset, unsigned axis, hid_t scale, void *user) {
    (void)dataset, (void)axis;
    *(hid_t *)user = H5Iinc_ref(scale) < 0 ? -1 : scale;
    return 1;
}

/* A scale that cannot be followed, as after a careless copy, counts as none: the values do not depend on it. */
hid_t cg_scale_of(cg_scope *scope, hid_t dataset, int axis) {
    hid_t scale = -1;
    if (cg_has_attribute(scope, dataset, "DIMENSION_LIST") && H5DSget_num_scales(dataset, (unsigned)axis) > 0 &&
        H5DSiterate_scales(dataset, (unsigned)axis, NULL, keep_scale, &scale) > 0 && scale >= 0)
        return cg_hold(scope, scale);
    return -1;
}

void cg_append_filter(char *text, size_t size, H5Z_filter_t filter) {
    static const struct {
        H5Z_filter_t id;
        const char *name;
    } names[] = {{1, "gzip"},           {2, "shuffle"}, {3, "fletcher32"}, {4, "szip"},      {5, "n-bit"},
                 {6, "scale-offset"},   {307, "bzip2"}, {32000, "lzf"},    {32001, "blosc"}, {32004, "lz4"},
                 {32008, "bitshuffle"}, {32013, "zfp"}, {32015, "zstd"},   {32017, "sz"},    {32026, "blosc2"}};
    const char *name = "filter";
    for (int i = 0; i < CG_COUNT(names); i++)
        name = names[i].id == filter ? names[i].name : name;
    cg_append(text, size, "%s%s", *text ? ", " : "", name);
    if (filter > H5Z_FILTER_SCALEOFFSET && filter != CG_FILTER_LZF)
        cg_append(text, size, " (%d)", filter);
}
