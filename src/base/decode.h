/* From stored values to a working type: byte order, missing values, unpacking, and conversions that refuse to lose. */
#ifndef CG_DECODE_H
#define CG_DECODE_H

#include "base/box.h"

#define CG_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) /* of this machine */

/* Each unsigned kind follows its signed one. */
typedef enum {
    CG_I8,
    CG_U8,
    CG_I16,
    CG_U16,
    CG_I32,
    CG_U32,
    CG_I64,
    CG_U64,
    CG_F16,
    CG_F32,
    CG_F64,
    CG_LONG_DOUBLE,
    CG_QUAD
} cg_kind;

static inline bool cg_kind_is_integer(cg_kind kind) {
    return kind <= CG_U64;
}
static inline bool cg_kind_is_unsigned(cg_kind kind) {
    return kind <= CG_U64 && kind % 2;
}
int64_t cg_kind_size(cg_kind kind);
cg_kind cg_kind_of(cgdist_dtype type);

enum { CG_MOST_MISSING = 20 };

/* All zeros but `kind` is a plain conversion. */
typedef struct {
    cg_kind kind;
    bool swap;
    bool truth; /* of CG_U8: any byte but 0 is 1 */
    /* Stored values that stand for a missing cell. A long double holds every stored value exactly. */
    int missing_count;
    long double missing[CG_MOST_MISSING];
    bool ranged;
    long double least, most;
    bool packed;
    double scale, offset;
    double unpacked_least, unpacked_most;
} cg_decoding;

/* The type that values take when no other is asked for. */
cgdist_dtype cg_natural_type(const cg_decoding *decoding);

/* Whether decoding to `type` leaves the bytes as they are. */
bool cg_decoding_is_copy(const cg_decoding *decoding, cgdist_dtype type);

/* Turns `count` values of `size` bytes, which lie `stride` apart, to the other byte order. */
void cg_reverse_bytes(void *values, int64_t count, int64_t size, int64_t stride);

/* The value, among those of one call, that the working type cannot hold. */
typedef struct {
    int64_t at; /* offset in the result, or -1 */
    double value;
} cg_misfit;

#define CG_NO_MISFIT ((cg_misfit){-1, 0})

/* Decodes `count` values to out[at...]. *misfit keeps the one with the lowest offset. */
void cg_decode(const cg_decoding *decoding, const void *stored, int64_t count, cgdist_dtype type, void *out, int64_t at,
               cg_misfit *misfit);

/* The same for some lines of `runs`, whose first frame is the stored one. */
void cg_decode_lines(const cg_decoding *decoding, const void *stored, const cg_runs *runs, int64_t lines,
                     cgdist_dtype type, void *out, int64_t at, cg_misfit *misfit);

/* The same for a region of two buffers that are laid out as their frames. */
void cg_decode_box(const cg_decoding *decoding, const cg_box *region, const void *stored, const cg_box *stored_frame,
                   cgdist_dtype type, void *out, const cg_box *out_frame, cg_misfit *misfit);

static inline void cg_keep_first_misfit(cg_misfit *first, cg_misfit other) {
    if (other.at >= 0 && (first->at < 0 || other.at < first->at))
        *first = other;
}

/* Records the error for a misfit, if there is one, in a result that is laid out as `frame`. */
bool cg_no_misfit(cg_misfit misfit, const char *name, const cg_box *frame, cgdist_dtype type, cg_error *error);

#endif
