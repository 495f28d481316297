#include "io/numbers.h"

#include <stdlib.h>

cg_numbers cg_numbers_in_text(const char *text) {
    cg_number parsed;
    if (!cg_parse_number(text, &parsed))
        return (cg_numbers){-1};
    if (parsed.is_integer)
        return (cg_numbers){1, {(long double)parsed.integer}, true, 8};
    const bool natural = !text[strspn(text, "0123456789")] && parsed.real <= 0x1p64; /* the upper half of u64 */
    return (cg_numbers){1, {natural ? strtold(text, NULL) : parsed.real}, natural, 8};
}
