/* After the signature, the version and a length comes a Python literal such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (3, 5), } */
#include "io/read/npy/header.h"

static const char damaged[] = "is a .npy file with a damaged header";
static const char truncated[] = "is truncated: it ends within its .npy header; copy it again";

typedef struct {
    const char *at, *end;
} cursor;

/* Passes over blanks, and then over `token` if that is next. */
static bool take(cursor *c, const char *token) {
    const size_t length = strlen(token);
    while (c->at < c->end && *c->at && strchr(" \t\r\n", *c->at))
        c->at++;
    const bool found = (size_t)(c->end - c->at) >= length && memcmp(c->at, token, length) == 0;
    c->at += found ? length : 0;
    return found;
}

/* Gives a cursor on what stands between the quotes. */
static bool take_string(cursor *c, cursor *inside) {
    if (!take(c, "'") && !take(c, "\""))
        return false;
    *inside = (cursor){c->at, memchr(c->at, c->at[-1], (size_t)(c->end - c->at))};
    c->at = inside->end ? inside->end + 1 : c->end;
    return inside->end;
}

static bool is(cursor text, const char *word) {
    return take(&text, word) && text.at == text.end;
}

/* A number beyond any limit comes out as INT64_MAX. */
static bool take_number(cursor *c, int64_t *number) {
    take(c, "");
    const char *first = c->at;
    for (*number = 0; c->at < c->end && *c->at >= '0' && *c->at <= '9'; c->at++)
        *number = *number > CG_MAX_ELEMENTS ? INT64_MAX : 10 * *number + (*c->at - '0');
    return c->at > first;
}

static const char *number_type(cursor text, cg_npy_header *h) {
    static const struct {
        const char *code;
        cg_kind kind;
    } types[] = {{"b1", CG_U8},  {"?", CG_U8},   {"i1", CG_I8},  {"u1", CG_U8},          {"i2", CG_I16},
                 {"u2", CG_U16}, {"i4", CG_I32}, {"u4", CG_U32}, {"i8", CG_I64},         {"u8", CG_U64},
                 {"f2", CG_F16}, {"f4", CG_F32}, {"f8", CG_F64}, {"f16", CG_LONG_DOUBLE}};
    h->is_bool = is(text, "b1") || is(text, "?");
    for (int i = 0; i < CG_COUNT(types); i++)
        if (is(text, types[i].code)) {
            h->kind = types[i].kind;
            /* The file does not say which of the machines' long doubles it has, so it can only be ours. */
            if (h->kind != CG_LONG_DOUBLE || (sizeof(long double) == 16 && h->big_endian == CG_BIG_ENDIAN))
                return NULL;
        }
    return "holds numbers of a type that this machine does not have; save it as float64";
}

static const char *parse_type(cursor *c, cg_npy_header *h) {
    static const char structured[] = "holds a structured array, not plain numbers; save one field by itself";
    cursor text;
    if (take(c, "[") || take(c, "("))
        return structured;
    if (!take_string(c, &text))
        return damaged;
    h->big_endian = take(&text, ">") || (!take(&text, "<") && CG_BIG_ENDIAN);
    if (!take(&text, "|"))
        take(&text, "=");
    switch (text.at < text.end ? *text.at : '\0') {
    case 'O': return "holds pickled Python objects, not plain numbers; save an array of a numeric dtype";
    case 'V': return structured;
    case 'c': return "holds complex numbers; save the real and imaginary parts by themselves";
    case 'S':
    case 'U': return "holds text, not numbers";
    case 'M':
    case 'm': return "holds dates or durations, not plain numbers; save it as int64";
    default: return number_type(text, h);
    }
}

static const char *parse_order(cursor *c, cg_npy_header *h) {
    h->fortran_order = take(c, "True");
    return h->fortran_order || take(c, "False") ? NULL : damaged;
}

static const char *parse_shape(cursor *c, cg_npy_header *h) {
    if (!take(c, "("))
        return damaged;
    h->axes = 0;
    for (bool more = true; !take(c, ")"); more = take(c, ",")) {
        if (h->axes == CGDIST_MAX_AXES)
            return "has more than the limit of 32 axes";
        if (!more || !take_number(c, &h->shape[h->axes++]))
            return damaged;
        take(c, "L"); /* as Python 2 wrote long integers */
    }
    return NULL;
}

static const char *parse_dictionary(cursor *c, cg_npy_header *h) {
    static const struct {
        const char *key;
        const char *(*parse)(cursor *c, cg_npy_header *h);
    } entries[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    unsigned seen = 0;
    if (!take(c, "{"))
        return damaged;
    for (bool more = true; !take(c, "}"); more = take(c, ",")) {
        cursor key;
        if (!more || !take_string(c, &key) || !take(c, ":"))
            return damaged;
        const char *problem = damaged;
        for (int i = 0; i < CG_COUNT(entries); i++)
            if (is(key, entries[i].key)) {
                problem = entries[i].parse(c, h);
                seen |= 1U << i;
            }
        if (problem)
            return problem;
    }
    take(c, "");
    return seen == (1U << CG_COUNT(entries)) - 1 && c->at == c->end ? NULL : damaged;
}

const char *cg_parse_npy_header(const char *head, int64_t bytes, cg_npy_header *h) {
    const uint8_t *start = (const uint8_t *)head;
    *h = (cg_npy_header){0};
    if (bytes < 12)
        return truncated;
    if (start[6] < 1 || start[6] > 3 || start[7] != 0)
        return "is a .npy file of a version other than 1.0, 2.0 and 3.0";
    const int text_at = start[6] == 1 ? 10 : 12;
    for (int i = text_at - 1; i >= 8; i--) /* the text's length is little-endian */
        h->offset = h->offset << 8 | start[i];
    h->offset += text_at;
    if (bytes < cg_min(h->offset, CG_NPY_HEAD_BYTES))
        return truncated;
    return parse_dictionary(&(cursor){head + text_at, head + cg_min(h->offset, bytes)}, h);
}
