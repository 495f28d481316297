/* Attributes, and the types in which they and coordinates are stored, whatever the format. */
#ifndef CG_ATTRIBUTES_H
#define CG_ATTRIBUTES_H

#include "base/decode.h"
#include "metadata/store.h"

typedef struct {
    /* In memory a string is a `const char *`, characters are `width` bytes that are padded with zeros, and a number is
     * of its kind, in this machine's byte order. */
    enum { CG_STRINGS, CG_CHARACTERS, CG_NUMBERS } form;
    cg_kind kind; /* neither CG_F16 nor wider than CG_F64 */
    int64_t width;
    bool ascii; /* text is marked as that, and not as UTF-8 */
} cg_value_type;

static inline cg_value_type cg_numbers_of_kind(cg_kind kind) {
    return (cg_value_type){.form = CG_NUMBERS, .kind = kind};
}
int64_t cg_value_size(cg_value_type type);

/* Element `i` of an array of numbers. A long double holds each exactly; one that is stored must fit. */
long double cg_value_at(cg_kind kind, const void *values, int64_t i);
void cg_set_value(cg_kind kind, void *values, int64_t i, long double value);

/* One text, several, or numbers. With `stored` left at zero it is written as strings, i64 or f64. */
typedef struct {
    const char *name, *text;
    const int64_t *integers; /* the bits, if it is stored as CG_U64 */
    const double *reals;
    int count; /* 0 stands for 1 */
    const char *const *texts;
    cg_value_type stored;
    bool listed; /* a single value is stored as a list of one */
} cg_attribute;

static inline int cg_attribute_count(const cg_attribute *a) {
    return a->count ? a->count : 1;
}
long double cg_attribute_number(const cg_attribute *attribute, int i);

/* A list in the order of the file. One that is copied by assignment needs its capacity set to 0 before it is changed.
 */
typedef struct {
    const cg_attribute *items;
    int count, capacity;
} cg_attributes;

/* NULL where there is none; for the text, also where it is not one text. */
const cg_attribute *cg_find_attribute(const cg_attributes *list, const char *name);
const char *cg_attribute_text(const cg_attributes *list, const char *name);

/* Adds or replaces a copy. An attribute with no value, such as {"units"}, removes the one of its name. */
void cg_set_attribute(cg_store *store, cg_attributes *list, cg_attribute attribute);

/* Adds one of a new name, without copying what it points to. */
void cg_append_attribute(cg_store *store, cg_attributes *list, const cg_attribute *attribute);

/* Whether a name is among words that are separated by spaces. A word that ends in * stands for all that start so. */
bool cg_is_among(const char *name, const char *words);

/* The list without the attributes that are among those words. */
cg_attributes cg_attributes_without(cg_store *store, const cg_attributes *list, const char *words);

#endif
