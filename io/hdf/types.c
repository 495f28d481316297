#include "io/hdf/types.h"

#include <stdlib.h>

#define MOST_ATTRIBUTE_BYTES (63 * CG_KIB) /* HDF5's oldest format, which all readers know, holds no more */

bool cg_value_type_of(cg_hdf_scope *s, hid_t stored, cg_value_type *type) {
    const int64_t class = cg_hdf_check(s, H5Tget_class(stored)), size = (int64_t)H5Tget_size(stored);
    const int width = size > 4 ? 3 : size > 2 ? 2 : size > 1;
    if (class == H5T_INTEGER && size <= 8)
        *type = cg_numbers_of_kind((cg_kind)(2 * width + (cg_hdf_check(s, H5Tget_sign(stored)) == H5T_SGN_NONE)));
    else if (class == H5T_FLOAT)
        *type = cg_numbers_of_kind(size > 4 ? CG_F64 : CG_F32);
    else if (class != H5T_STRING)
        return false;
    else if (cg_hdf_check(s, H5Tis_variable_str(stored)) > 0)
        *type = (cg_value_type){CG_STRINGS, .ascii = H5Tget_cset(stored) == H5T_CSET_ASCII};
    else
        *type = (cg_value_type){CG_CHARACTERS, .width = size, .ascii = H5Tget_cset(stored) == H5T_CSET_ASCII};
    return true;
}

hid_t cg_hdf_type(cg_hdf_scope *s, cg_value_type type) {
    const hid_t numbers[] = {H5T_NATIVE_INT8,   H5T_NATIVE_UINT8,  H5T_NATIVE_INT16,
                             H5T_NATIVE_UINT16, H5T_NATIVE_INT32,  H5T_NATIVE_UINT32,
                             H5T_NATIVE_INT64,  H5T_NATIVE_UINT64, -1,
                             H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
    if (type.form == CG_NUMBERS)
        return numbers[type.kind];
    hid_t text = cg_hdf_hold(s, H5Tcopy(H5T_C_S1));
    cg_hdf_check(s, H5Tset_size(text, type.form == CG_STRINGS ? H5T_VARIABLE : (size_t)type.width));
    cg_hdf_check(s, H5Tset_cset(text, type.ascii ? H5T_CSET_ASCII : H5T_CSET_UTF8));
    if (type.form == CG_CHARACTERS)
        cg_hdf_check(s, H5Tset_strpad(text, H5T_STR_NULLPAD));
    return text;
}

void cg_adopt_strings(cg_hdf_scope *s, cg_store *store, char **strings, int64_t count) {
    size_t bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += (strings[i] ? strlen(strings[i]) : 0) + 1;
    char *next = cg_store_calloc(store, 1, bytes);
    for (int64_t i = 0; i < count; i++) {
        char *read = strings[i];
        strings[i] = next;
        if (next)
            next = stpcpy(next, read ? read : "") + 1;
        cg_hdf_check(s, H5free_memory(read));
    }
}

static char **read_texts(cg_hdf_scope *s, hid_t attribute, cg_value_type type, int count, cg_store *store) {
    char **texts = (char **)cg_store_calloc(store, count, sizeof *texts);
    type.width += type.form == CG_CHARACTERS; /* for a zero at the end of each */
    char *characters = type.form == CG_CHARACTERS ? cg_store_calloc(store, count, (size_t)type.width) : NULL;
    if (!texts || !cg_ok(store->error) ||
        cg_hdf_check(s, H5Aread(attribute, cg_hdf_type(s, type), characters ? characters : (void *)texts)) < 0)
        return NULL;
    for (int i = 0; characters && i < count; i++)
        texts[i] = characters + i * type.width;
    if (!characters)
        cg_adopt_strings(s, store, texts, count);
    return texts;
}

static void read_values(cg_hdf_scope *s, hid_t attribute, cg_attribute *a, cg_store *store) {
    if (a->stored.form != CG_NUMBERS) {
        char **texts = read_texts(s, attribute, a->stored, a->count, store);
        a->text = texts && a->count == 1 ? texts[0] : NULL;
        a->texts = a->count > 1 ? (const char *const *)texts : NULL;
        return;
    }
    const bool is_integer = cg_kind_is_integer(a->stored.kind);
    const cg_kind wide = a->stored.kind == CG_U64 ? CG_U64 : is_integer ? CG_I64 : CG_F64;
    void *values = cg_store_calloc(store, a->count, sizeof(int64_t));
    if (values)
        cg_hdf_check(s, H5Aread(attribute, cg_hdf_type(s, cg_numbers_of_kind(wide)), values));
    a->integers = is_integer ? values : NULL;
    a->reals = is_integer ? NULL : values;
}

typedef struct {
    cg_hdf_scope *scope;
    cg_store *store;
    cg_attributes list;
} collector;

static herr_t collect(hid_t object, const char *name, const H5A_info_t *info, void *user) {
    collector *c = user;
    (void)info;
    if (cg_is_among(name, "CLASS NAME REFERENCE_LIST DIMENSION_LIST DIMENSION_LABELS _Netcdf4*"))
        return 0;
    cg_hdf_scope s = {0};
    hid_t attribute = cg_hdf_hold(&s, H5Aopen(object, name, H5P_DEFAULT)),
          space = cg_hdf_hold(&s, H5Aget_space(attribute));
    const int64_t count = cg_hdf_check(&s, H5Sget_simple_extent_npoints(space));
    cg_attribute a = {cg_store_print(c->store, "%s", name), .count = (int)cg_min(count, INT32_MAX),
                      .listed = H5Sget_simple_extent_ndims(space) > 0};
    if (count > 0 && cg_value_type_of(&s, cg_hdf_hold(&s, H5Aget_type(attribute)), &a.stored)) {
        read_values(&s, attribute, &a, c->store);
        if (!s.failed && cg_ok(c->store->error))
            cg_append_attribute(c->store, &c->list, &a);
    }
    return !cg_hdf_pass_on(&s, c->scope);
}

cg_attributes cg_read_attributes(cg_hdf_scope *scope, hid_t object, cg_store *store) {
    collector c = {scope, store};
    cg_hdf_scope s = {0};
    unsigned order = 0;
    hid_t creation = H5Iget_type(object) == H5I_DATASET ? H5Dget_create_plist(object) : H5Gget_create_plist(object);
    cg_hdf_check(&s, H5Pget_attr_creation_order(cg_hdf_hold(&s, creation), &order));
    cg_hdf_check(&s, H5Aiterate2(object, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL, collect, &c));
    cg_hdf_pass_on(&s, scope);
    return c.list;
}

static void write_attribute(cg_hdf_scope *s, hid_t object, const cg_attribute *a) {
    const hsize_t count = (hsize_t)cg_attribute_count(a);
    cg_value_type type = a->stored, memory = type;
    const void *data = a->texts ? (const void *)a->texts : (const void *)&a->text;
    char *characters = NULL;
    if (a->integers || a->reals) {
        const bool natural = type.form == CG_NUMBERS && type.kind == CG_U64;
        memory = cg_numbers_of_kind(a->reals ? CG_F64 : natural ? CG_U64 : CG_I64);
        type = type.form == CG_NUMBERS ? type : memory;
        data = a->reals ? (const void *)a->reals : a->integers;
    }
    if ((int64_t)count * cg_value_size(type) > MOST_ATTRIBUTE_BYTES) {
        if (type.form != CG_CHARACTERS || count > 1)
            return;
        memory.form = type.form = CG_STRINGS; /* which lie outside the attribute */
    }
    if (type.form == CG_CHARACTERS) {
        data = characters = calloc(count, (size_t)type.width);
        for (size_t i = 0, width = (size_t)type.width; characters && i < count; i++)
            memcpy(characters + i * width, a->texts ? a->texts[i] : a->text,
                   strnlen(a->texts ? a->texts[i] : a->text, width));
    }
    hid_t space = cg_hdf_hold(s, H5Screate_simple(count > 1 || a->listed, &count, NULL));
    hid_t attribute =
        cg_hdf_hold(s, H5Acreate2(object, a->name, cg_hdf_type(s, type), space, H5P_DEFAULT, H5P_DEFAULT));
    cg_hdf_check(s, data ? H5Awrite(attribute, cg_hdf_type(s, memory), data) : -1);
    free(characters);
}

void cg_write_attributes(cg_hdf_scope *scope, hid_t object, const cg_attribute *attributes, int count) {
    for (int i = 0; i < count; i++) {
        cg_hdf_scope s = {0};
        write_attribute(&s, object, &attributes[i]);
        cg_hdf_pass_on(&s, scope);
    }
}
