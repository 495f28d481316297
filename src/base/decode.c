#include "base/decode.h"
#include "base/text.h"

#include <float.h>

#ifdef __SIZEOF_FLOAT128__
__extension__ typedef __float128 quad;
#else
typedef long double quad;
#endif

enum { BLOCK = 512 };

int64_t cg_kind_size(cg_kind kind) {
    static const int sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, sizeof(long double), 16};
    return sizes[kind];
}

cg_kind cg_kind_of(cgdist_dtype type) {
    return type == CGDIST_F32 ? CG_F32 : type == CGDIST_I32 ? CG_I32 : type == CGDIST_I64 ? CG_I64 : CG_F64;
}

static bool has_rules(const cg_decoding *d) {
    return d->missing_count || d->ranged || d->packed;
}

cgdist_dtype cg_natural_type(const cg_decoding *d) {
    if (!cg_kind_is_integer(d->kind))
        return d->kind <= CG_F32 && !d->packed ? CGDIST_F32 : CGDIST_F64;
    return has_rules(d) ? CGDIST_F64 : d->kind <= CG_I32 ? CGDIST_I32 : CGDIST_I64;
}

bool cg_decoding_is_copy(const cg_decoding *d, cgdist_dtype type) {
    return d->kind == cg_kind_of(type) && !d->swap && !has_rules(d);
}

static double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? fraction * 0x1p-24
                                  : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return bits >> 15 ? -size : size;
}

/* A block on its way. Integers are kept whole; a u64 keeps its bits. */
typedef struct {
    int count;
    bool is_integer, is_u64;
    int64_t integer[BLOCK];
    double real[BLOCK];
} block;

/* Stored values need not be aligned. */
#define LOAD(type, to, convert)                            \
    for (int i = 0; i < count; i++) {                      \
        type x;                                            \
        memcpy(&x, from + (size_t)i * sizeof x, sizeof x); \
        (to)[i] = convert(x);                              \
    }                                                      \
    break

/* Gives the first wide float that is finite but beyond f64, or -1. */
static int load(cg_kind kind, const char *from, block *b) {
    const int count = b->count;
    switch (kind) {
    case CG_I8: LOAD(int8_t, b->integer, (int64_t));
    case CG_U8: LOAD(uint8_t, b->integer, (int64_t));
    case CG_I16: LOAD(int16_t, b->integer, (int64_t));
    case CG_U16: LOAD(uint16_t, b->integer, (int64_t));
    case CG_I32: LOAD(int32_t, b->integer, (int64_t));
    case CG_U32: LOAD(uint32_t, b->integer, (int64_t));
    case CG_I64:
    case CG_U64: LOAD(int64_t, b->integer, (int64_t));
    case CG_F16: LOAD(uint16_t, b->real, half_to_double);
    case CG_F32: LOAD(float, b->real, (double));
    case CG_F64: LOAD(double, b->real, (double));
    default:
        for (int i = 0; i < count; i++) {
            union {
                long double extended;
                quad binary128;
            } x = {0};
            memcpy(&x, from + i * cg_kind_size(kind), (size_t)cg_kind_size(kind));
            quad wide = kind == CG_QUAD ? x.binary128 : (quad)x.extended;
            b->real[i] = (double)wide;
            if (isinf(b->real[i]) && wide != (quad)b->real[i])
                return i;
        }
    }
    return -1;
}

static double real_at(const block *b, int i) {
    return !b->is_integer ? b->real[i] : b->is_u64 ? (double)(uint64_t)b->integer[i] : (double)b->integer[i];
}

static bool is_missing(const cg_decoding *d, long double x) {
    bool missing = d->ranged && (x < d->least || x > d->most);
    for (int m = 0; m < d->missing_count; m++)
        missing |= x == d->missing[m];
    return missing;
}

static void apply_rules(const cg_decoding *d, block *b) {
    const int count = b->count;
    for (int i = 0; b->is_integer && i < count; i++)
        b->real[i] = real_at(b, i);
    if (d->kind == CG_I64 || d->kind == CG_U64) { /* the only values that a double may not hold */
        for (int i = 0; i < count; i++)
            if (is_missing(d, b->is_u64 ? (long double)(uint64_t)b->integer[i] : (long double)b->integer[i]))
                b->real[i] = NAN;
    } else {
        const double least = (double)d->least, most = (double)d->most;
        for (int i = 0; d->ranged && i < count; i++)
            b->real[i] = b->real[i] < least || b->real[i] > most ? NAN : b->real[i];
        for (int m = 0; m < d->missing_count; m++) {
            const double missing = (double)d->missing[m];
            for (int i = 0; i < count; i++)
                b->real[i] = b->real[i] == missing ? NAN : b->real[i];
        }
    }
    for (int i = 0; d->packed && i < count; i++) {
        double x = b->real[i] * d->scale + d->offset;
        b->real[i] = x < d->unpacked_least || x > d->unpacked_most ? NAN : x;
    }
    b->is_integer = false;
}

/* These give the first value that the type cannot hold, or -1. */
static int store_reals(const block *b, cgdist_dtype type, void *out) {
    if (type == CGDIST_F32 && !b->is_integer) { /* without an exit, so that it becomes vector code */
        int infinite = 0;
        for (int i = 0; i < b->count; i++)
            infinite |= fabsf(((float *)out)[i] = (float)b->real[i]) == INFINITY;
        if (!infinite)
            return -1;
    }
    for (int i = 0; i < b->count; i++) {
        if (type == CGDIST_F64)
            ((double *)out)[i] = real_at(b, i);
        else if (b->is_integer)
            ((float *)out)[i] = b->is_u64 ? (float)(uint64_t)b->integer[i] : (float)b->integer[i];
        else if (isinf(((float *)out)[i] = (float)b->real[i]) && !isinf(b->real[i]))
            return i;
    }
    return -1;
}

static int store_integers(block *b, cg_kind kind, cgdist_dtype type, void *out) {
    const int count = b->count;
    const int64_t most = type == CGDIST_I32 ? INT32_MAX : INT64_MAX, least = b->is_u64 ? 0 : -most - 1;
    const double limit = type == CGDIST_I32 ? 0x1p31 : 0x1p63;
    for (int i = 0; !b->is_integer && i < count; i++) {
        if (!(b->real[i] >= -limit && b->real[i] < limit) || b->real[i] != (double)(int64_t)b->real[i])
            return i;
        b->integer[i] = (int64_t)b->real[i];
    }
    for (int i = 0; b->is_integer && kind > cg_kind_of(type) && i < count; i++)
        if (b->integer[i] < least || b->integer[i] > most)
            return i;
    for (int i = 0; i < count; i++)
        cg_set_integer(out, type, i, b->integer[i]);
    return -1;
}

void cg_reverse_bytes(void *values, int64_t count, int64_t size, int64_t stride) {
    for (int64_t i = 0; i < count; i++)
        for (char *low = (char *)values + i * stride, *high = low + size - 1; low < high; low++, high--) {
            const char first = *low;
            *low = *high;
            *high = first;
        }
}

static const char *swap_bytes(const char *from, int count, int64_t size, uint64_t *room) {
    memcpy(room, from, (size_t)(count * size));
    for (int64_t w = 0; w < cg_ceil_div(count * size, 8); w++) {
        uint64_t x = room[w], bytes = UINT64_C(0x00ff00ff00ff00ff), reversed = __builtin_bswap64(x);
        room[w] = size == 8   ? reversed
                  : size == 4 ? reversed << 32 | reversed >> 32
                              : (x & bytes) << 8 | (x >> 8 & bytes);
    }
    return (const char *)room;
}

#define WIDEN(to)                                \
    switch (kind) {                              \
    case CG_I8: LOAD(int8_t, (to *)out, (to));   \
    case CG_U8: LOAD(uint8_t, (to *)out, (to));  \
    case CG_I16: LOAD(int16_t, (to *)out, (to)); \
    default: LOAD(uint16_t, (to *)out, (to));    \
    }                                            \
    break

/* Every type holds the integers of a detector exactly, so they need no checks and go straight there. */
static void widen(cg_kind kind, const char *from, int count, cgdist_dtype type, void *out) {
    switch (type) {
    case CGDIST_F32: WIDEN(float);
    case CGDIST_I32: WIDEN(int32_t);
    case CGDIST_I64: WIDEN(int64_t);
    default: WIDEN(double);
    }
}

void cg_decode(const cg_decoding *d, const void *stored, int64_t count, cgdist_dtype type, void *out, int64_t at,
               cg_misfit *misfit) {
    const int64_t size = cg_kind_size(d->kind);
    if (cg_decoding_is_copy(d, type)) {
        memcpy((char *)out + at * size, stored, (size_t)(count * size));
        return;
    }
    uint64_t swapped[BLOCK];
    block b;
    for (int64_t done = 0; done < count; done += BLOCK) {
        b.count = (int)cg_min(BLOCK, count - done);
        b.is_integer = cg_kind_is_integer(d->kind);
        b.is_u64 = d->kind == CG_U64;
        const char *from = (const char *)stored + done * size;
        void *to = (char *)out + (at + done) * cg_size_of(type);
        const char *native = d->swap ? swap_bytes(from, b.count, size, swapped) : from;
        if (d->kind <= CG_U16 && !d->truth && !has_rules(d)) {
            widen(d->kind, native, b.count, type, to);
            continue;
        }
        int bad = load(d->kind, native, &b);
        for (int i = 0; d->truth && i < b.count; i++)
            b.integer[i] = from[i] != 0;
        if (bad < 0 && has_rules(d))
            apply_rules(d, &b);
        if (bad < 0)
            bad = cg_is_float(type) ? store_reals(&b, type, to) : store_integers(&b, d->kind, type, to);
        if (bad >= 0) {
            cg_keep_first_misfit(misfit, (cg_misfit){at + done + bad, real_at(&b, bad)});
            return;
        }
    }
}

enum { SHORT_LINE = 16 }; /* such lines are decoded together */

void cg_decode_lines(const cg_decoding *d, const void *stored, const cg_runs *runs, int64_t lines, cgdist_dtype type,
                     void *out, int64_t at, cg_misfit *misfit) {
    const int64_t size = cg_kind_size(d->kind), out_size = cg_size_of(type), length = runs->length;
    const int64_t stride = runs->stride[0] * size, out_stride = runs->stride[1] * out_size;
    if (cg_decoding_is_copy(d, type)) {
        cg_copy_lines((char *)out + at * size, out_stride, stored, stride, length * size, lines);
        return;
    }
    for (int64_t l = 0; length > SHORT_LINE && l < lines; l++)
        cg_decode(d, (const char *)stored + l * stride, length, type, out, at + l * runs->stride[1], misfit);
    for (int64_t l = 0; length <= SHORT_LINE && l < lines; l += BLOCK / length) {
        const int64_t count = cg_min(BLOCK / length, lines - l), first = at + l * runs->stride[1];
        long double gathered[BLOCK];
        uint64_t decoded[BLOCK];
        cg_misfit found = CG_NO_MISFIT;
        cg_copy_lines(gathered, length * size, (const char *)stored + l * stride, stride, length * size, count);
        cg_decode(d, gathered, count * length, type, decoded, 0, &found);
        if (found.at >= 0) {
            found.at = first + found.at / length * runs->stride[1] + found.at % length;
            cg_keep_first_misfit(misfit, found);
            return;
        }
        cg_copy_lines((char *)out + first * out_size, out_stride, decoded, length * out_size, length * out_size, count);
    }
}

void cg_decode_box(const cg_decoding *decoding, const cg_box *region, const void *stored, const cg_box *stored_frame,
                   cgdist_dtype type, void *out, const cg_box *out_frame, cg_misfit *misfit) {
    const cg_runs runs = cg_runs_of(region, stored_frame, out_frame);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        cg_decode_lines(decoding, (const char *)stored + at[0] * cg_kind_size(decoding->kind), &runs, runs.lines, type,
                        out, at[1], misfit);
    }
}

bool cg_no_misfit(cg_misfit misfit, const char *name, const cg_box *frame, cgdist_dtype type, cg_error *error) {
    if (misfit.at < 0)
        return true;
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(frame, misfit.at, index);
    if (isinf(misfit.value) && cg_is_float(type))
        return cg_fail(error, "%s: the value at %s is beyond f64, the widest --dtype", name,
                       cg_index_text(frame->axes, index).text);
    return cg_fail(error, "%s: the value %s at %s does not fit %s; use --dtype f64", name,
                   cg_real_text(misfit.value).text, cg_index_text(frame->axes, index).text, cgdist_dtype_name(type));
}
