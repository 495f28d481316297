/* Numbers, sizes and shapes to and from text. */
#ifndef CG_TEXT_H
#define CG_TEXT_H

#include "base/base.h"

#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

/* snprintf that ends in "..." and gives false when the text does not fit. cg_append adds to what is there. */
bool cg_format(char *buffer, size_t size, const char *format, ...) CG_PRINTF(3, 4);
bool cg_vformat(char *buffer, size_t size, const char *format, va_list args) CG_PRINTF(3, 0);
bool cg_append(char *buffer, size_t size, const char *format, ...) CG_PRINTF(3, 4);

/* Short text returned by value, for use as a printf argument: cg_bytes_text(n).text */
typedef struct {
    char text[256];
} cg_text;

cg_text cg_bytes_text(double bytes);                     /* 1.5 GiB */
cg_text cg_real_text(double value);                      /* the fewest digits that read back as the same double */
cg_text cg_shape_text(int axes, const int64_t *lengths); /* 3x5 */
cg_text cg_index_text(int axes, const int64_t *index);   /* [2, 4] */

typedef struct {
    double real;
    int64_t integer;
    bool is_integer; /* `integer` holds the value exactly */
} cg_number;

/* Each takes the whole text or gives false. Numbers are decimal; "nan" and "inf" count, overflow does not. */
bool cg_parse_number(const char *text, cg_number *number);
bool cg_parse_integer(const char *text, int64_t *value); /* 1e6 is an integer too */
bool cg_parse_size(const char *text, int64_t *bytes);    /* 512M, 1.5G */

/* Lists with commas between; a shape may have x instead. They give the count, or -1. */
int cg_parse_reals(const char *text, double *values, int most);
int cg_parse_shape(const char *text, int64_t *lengths, int most);

#ifdef __cplusplus
}
#endif
#endif
