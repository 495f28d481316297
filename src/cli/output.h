/* Text for people, with control characters escaped, and JSON for programs. Errors of the stream are checked once, when
 * it is closed. */
#ifndef CG_CLI_OUTPUT_H
#define CG_CLI_OUTPUT_H

#include "base/text.h"

#include <stdio.h>

/* Prints one line, in one write. */
void print_line(FILE *out, const char *format, ...) CG_PRINTF(2, 3);

typedef struct {
    FILE *out;
    bool after_value;
    bool bare_non_finite; /* as NaN and Infinity, which Python reads, in place of text */
} json;

/* `key` is NULL in a list and for the outermost object. NULL text is null. */
void json_open(json *j, const char *key, char bracket);
void json_close(json *j, char bracket);
void json_text(json *j, const char *key, const char *text);
void json_literal(json *j, const char *key, const char *literal);
void json_real(json *j, const char *key, double value);
void json_integer(json *j, const char *key, int64_t value);
void json_integers(json *j, const char *key, const int64_t *values, int count); /* a negative count is null */

static inline void json_null(json *j, const char *key) {
    json_literal(j, key, "null");
}
static inline void json_bool(json *j, const char *key, bool value) {
    json_literal(j, key, value ? "true" : "false");
}

/* The words of a command line, quoted so that a shell reads them back; for free(), or NULL without memory. */
char *shell_words(int count, char *const *words);

#endif
