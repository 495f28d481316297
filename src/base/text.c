#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { ITEM_TEXT = 128 };

/* Numbers have a decimal point, whatever locale the program around us has chosen. Asking for this one takes no memory,
 * and gives the same object each time. */
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool cg_vformat(char *buffer, size_t size, const char *format, va_list args) {
    const locale_t before = uselocale(c_locale());
    int length = vsnprintf(buffer, size, format, args);
    uselocale(before);
    if (length >= 0 && (size_t)length < size)
        return true;
    if (size >= 4)
        memcpy(buffer + size - 4, "...", 4);
    return false;
}

bool cg_format(char *buffer, size_t size, const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool fits = cg_vformat(buffer, size, format, args);
    va_end(args);
    return fits;
}

bool cg_append(char *buffer, size_t size, const char *format, ...) {
    size_t used = strlen(buffer);
    va_list args;
    va_start(args, format);
    bool fits = cg_vformat(buffer + used, size - used, format, args);
    va_end(args);
    return fits;
}

cg_text cg_bytes_text(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < CG_COUNT(units); unit++)
        bytes /= 1024;
    cg_text out;
    cg_format(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return out;
}

cg_text cg_real_text(double value) {
    cg_text out = {"nan"};
    for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
        cg_format(out.text, sizeof out.text, "%.*g", digits, value);
        if (strtod_l(out.text, NULL, c_locale()) == value)
            break;
    }
    return out;
}

cg_text cg_shape_text(int axes, const int64_t *lengths) {
    cg_text out = {""};
    for (int a = 0; a < axes; a++)
        cg_append(out.text, sizeof out.text, "%s%" PRId64, a ? "x" : "", lengths[a]);
    return axes ? out : (cg_text){"scalar"};
}

cg_text cg_index_text(int axes, const int64_t *index) {
    cg_text out = {"["};
    for (int a = 0; a < axes; a++)
        cg_append(out.text, sizeof out.text, "%s%" PRId64, a ? ", " : "", index[a]);
    cg_append(out.text, sizeof out.text, "]");
    return out;
}

bool cg_parse_number(const char *text, cg_number *number) {
    if (!*text || isspace((unsigned char)*text) || strpbrk(text, "xX("))
        return false;
    char *end;
    errno = 0;
    double real = strtod_l(text, &end, c_locale());
    if (*end || (errno == ERANGE && (isinf(real) || real == 0)))
        return false;
    *number = (cg_number){.real = real};
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (!*end && errno == 0) {
        number->integer = integer;
        number->is_integer = true;
    } else if (*end && fabs(real) < 0x1p63 && real == floor(real)) {
        /* Past 2^53 the double may have rounded digits away; the wider type keeps all of an int64. */
        long double wide = strtold_l(text, NULL, c_locale());
        number->is_integer = wide == floorl(wide);
        number->integer = (int64_t)wide;
    }
    return true;
}

bool cg_parse_integer(const char *text, int64_t *value) {
    cg_number number;
    if (!cg_parse_number(text, &number) || !number.is_integer)
        return false;
    *value = number.integer;
    return true;
}

/* Copies the first `length` characters to `item`. */
static bool take(const char *text, size_t length, char item[ITEM_TEXT]) {
    if (length >= ITEM_TEXT)
        return false;
    memcpy(item, text, length);
    item[length] = '\0';
    return true;
}

bool cg_parse_size(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    size_t digits = strspn(text, "0123456789.eE+");
    char item[ITEM_TEXT];
    cg_number number;
    if (!take(text, digits, item) || !cg_parse_number(item, &number))
        return false;
    const char *rest = text + digits;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        number.real = ldexp(number.real, 10 * (int)(unit - units + 1));
        rest++;
    }
    bool ends_well = !*rest || strcasecmp(rest, "B") == 0 || (unit && strcasecmp(rest, "iB") == 0);
    if (!ends_well || !(number.real >= 1 && number.real < 0x1p62))
        return false;
    *bytes = (int64_t)number.real;
    return true;
}

/* Parses the next item of a list and moves past it; *text becomes NULL after the last. */
static bool next_number(const char **text, const char *separators, cg_number *number) {
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, separators);
    char item[ITEM_TEXT];
    *text = start[length] ? start + length + 1 : NULL;
    return take(start, length, item) && cg_parse_number(item, number);
}

int cg_parse_reals(const char *text, double *values, int most) {
    int count = 0;
    cg_number number;
    while (text) {
        if (count == most || !next_number(&text, ",", &number))
            return -1;
        values[count++] = number.real;
    }
    return count;
}

int cg_parse_shape(const char *text, int64_t *lengths, int most) {
    int count = 0;
    for (cg_number number; text; lengths[count++] = number.integer)
        if (count == most || !next_number(&text, ",x", &number) || !number.is_integer || number.integer < 1)
            return -1;
    return count;
}
