#include "metadata/attributes.h"

int64_t cg_value_size(cg_value_type type) {
    return type.form == CG_NUMBERS      ? cg_kind_size(type.kind)
           : type.form == CG_CHARACTERS ? type.width
                                        : (int64_t)sizeof(const char *);
}

#define EACH_KIND(DO)    \
    DO(CG_I8, int8_t)    \
    DO(CG_U8, uint8_t)   \
    DO(CG_I16, int16_t)  \
    DO(CG_U16, uint16_t) \
    DO(CG_I32, int32_t)  \
    DO(CG_U32, uint32_t) \
    DO(CG_I64, int64_t)  \
    DO(CG_U64, uint64_t) \
    DO(CG_F32, float)

long double cg_value_at(cg_kind kind, const void *values, int64_t i) {
#define GET(name, type) \
    case name: return ((const type *)values)[i];
    switch (kind) {
        EACH_KIND(GET)
    default: assert(kind == CG_F64); return ((const double *)values)[i];
    }
}

void cg_set_value(cg_kind kind, void *values, int64_t i, long double value) {
#define SET(name, type) \
    case name: ((type *)values)[i] = (type)value; return;
    switch (kind) {
        EACH_KIND(SET)
    default: assert(kind == CG_F64); ((double *)values)[i] = (double)value;
    }
}

long double cg_attribute_number(const cg_attribute *a, int i) {
    if (a->reals)
        return a->reals[i];
    return cg_value_at(a->stored.form == CG_NUMBERS && a->stored.kind == CG_U64 ? CG_U64 : CG_I64, a->integers, i);
}

const cg_attribute *cg_find_attribute(const cg_attributes *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

const char *cg_attribute_text(const cg_attributes *list, const char *name) {
    const cg_attribute *a = cg_find_attribute(list, name);
    return a ? a->text : NULL;
}

void cg_append_attribute(cg_store *store, cg_attributes *list, const cg_attribute *attribute) {
    cg_attribute *items = cg_store_grow(store, list->items, list->count, &list->capacity, sizeof *items);
    if (!items)
        return;
    items[list->count++] = *attribute;
    list->items = items;
}

static const char *copy_text(cg_store *store, const char *text) {
    return text ? cg_store_print(store, "%s", text) : NULL;
}

static cg_attribute deep_copy(cg_store *store, cg_attribute a) {
    const size_t count = (size_t)cg_attribute_count(&a);
    const char **texts = cg_store_copy(store, (const void *)a.texts, count * sizeof *a.texts);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = copy_text(store, texts[i]);
    a.texts = texts;
    a.name = copy_text(store, a.name);
    a.text = copy_text(store, a.text);
    a.integers = cg_store_copy(store, a.integers, count * sizeof *a.integers);
    a.reals = cg_store_copy(store, a.reals, count * sizeof *a.reals);
    return a;
}

void cg_set_attribute(cg_store *store, cg_attributes *list, cg_attribute attribute) {
    const bool has_value = attribute.text || attribute.texts || attribute.integers || attribute.reals;
    const cg_attribute *old = cg_find_attribute(list, attribute.name), copy = deep_copy(store, attribute);
    const int at = old ? (int)(old - list->items) : list->count;
    cg_attribute *items = cg_store_grow(store, list->items, list->count, &list->capacity, sizeof *items);
    if (!items)
        return;
    list->items = items;
    if (has_value && cg_ok(store->error)) {
        items[at] = copy;
        list->count += !old;
    } else if (old) {
        memmove(items + at, items + at + 1, (size_t)(--list->count - at) * sizeof *items);
    }
}

bool cg_is_among(const char *name, const char *words) {
    for (size_t length; (length = strcspn(words, " ")) > 0; words += length + (words[length] == ' ')) {
        const bool prefix = words[length - 1] == '*';
        if (strncmp(name, words, length - prefix) == 0 && (prefix || !name[length]))
            return true;
    }
    return false;
}

cg_attributes cg_attributes_without(cg_store *store, const cg_attributes *list, const char *words) {
    cg_attributes rest = {0};
    for (int i = 0; i < list->count; i++)
        if (!cg_is_among(list->items[i].name, words))
            cg_append_attribute(store, &rest, &list->items[i]);
    return rest;
}
