#include "cli/output.h"

#include <stdlib.h>

enum { LINE_BYTES = 8192 };

/* The length of the UTF-8 character that starts here, or 0 if the bytes are not one. */
static int character_length(const unsigned char *s) {
    const int length = s[0] < 0x80 ? 1 : s[0] < 0xc2 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : s[0] < 0xf5 ? 4 : 0;
    for (int i = 1; i < length; i++)
        if ((s[i] & 0xc0) != 0x80)
            return 0;
    const bool out_of_range = length > 2 && ((s[0] == 0xe0 && s[1] < 0xa0) || (s[0] == 0xed && s[1] > 0x9f) ||
                                             (s[0] == 0xf0 && s[1] < 0x90) || (s[0] == 0xf4 && s[1] > 0x8f));
    return out_of_range ? 0 : length;
}

static bool is_control(const unsigned char *s) {
    return s[0] < 0x20 || s[0] == 0x7f || (s[0] == 0xc2 && s[1] < 0xa0);
}

void print_line(FILE *out, const char *format, ...) {
    char text[LINE_BYTES], shown[4 * LINE_BYTES + 2];
    size_t used = 0;
    va_list args;
    va_start(args, format);
    cg_vformat(text, sizeof text, format, args);
    va_end(args);
    for (const unsigned char *s = (const unsigned char *)text; *s;) {
        const int length = character_length(s);
        if (length == 0 || is_control(s)) {
            cg_format(shown + used, 5, *s == '\n' ? "\\n" : *s == '\t' ? "\\t" : "\\x%02x", *s);
            used += strlen(shown + used);
            s++;
        } else {
            memcpy(shown + used, s, (size_t)length);
            used += (size_t)length;
            s += length;
        }
    }
    shown[used++] = '\n';
    fwrite(shown, 1, used, out);
}

static void quote(FILE *out, const char *text) {
    fputc('"', out);
    const unsigned char *s = (const unsigned char *)text, *plain = s;
    for (int length; *s; s += length ? length : 1) {
        length = character_length(s);
        const bool by_number = length == 0 || is_control(s);
        if (!by_number && *s != '"' && *s != '\\')
            continue;
        fwrite(plain, 1, (size_t)(s - plain), out);
        fprintf(out, by_number ? "\\u%04x" : "\\%c", length == 0 ? 0xfffd : s[length - 1]);
        plain = s + (length ? length : 1);
    }
    fputs((const char *)plain, out);
    fputc('"', out);
}

void json_literal(json *j, const char *key, const char *literal) {
    fputs(j->after_value ? ", " : "", j->out);
    if (key) {
        quote(j->out, key);
        fputs(": ", j->out);
    }
    fputs(literal, j->out);
    j->after_value = true;
}

void json_open(json *j, const char *key, char bracket) {
    json_literal(j, key, (const char[]){bracket, '\0'});
    j->after_value = false;
}

void json_close(json *j, char bracket) {
    fputc(bracket, j->out);
    j->after_value = true;
}

void json_text(json *j, const char *key, const char *text) {
    json_literal(j, key, text ? "" : "null");
    if (text)
        quote(j->out, text);
}

void json_real(json *j, const char *key, double value) {
    cg_text text = cg_real_text(value);
    if (!isfinite(value) && j->bare_non_finite) {
        json_literal(j, key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
        return;
    }
    if (!isfinite(value)) {
        json_text(j, key, text.text);
        return;
    }
    if (!strpbrk(text.text, ".e"))
        cg_append(text.text, sizeof text.text, ".0");
    json_literal(j, key, text.text);
}

void json_integer(json *j, const char *key, int64_t value) {
    json_literal(j, key, "");
    fprintf(j->out, "%lld", (long long)value);
}

void json_integers(json *j, const char *key, const int64_t *values, int count) {
    if (count < 0) {
        json_null(j, key);
        return;
    }
    json_open(j, key, '[');
    for (int i = 0; i < count; i++)
        json_integer(j, NULL, values[i]);
    json_close(j, ']');
}

char *shell_words(int count, char *const *words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("cgdist", out);
    for (int i = 0; i < count; i++) {
        const char *quotes = *words[i] && !words[i][strspn(words[i], plain)] ? "" : "'";
        fputc(' ', out);
        fputs(quotes, out);
        for (const char *c = words[i]; *c; c++)
            if (*c == '\'')
                fputs("'\\''", out);
            else
                fputc(*c, out);
        fputs(quotes, out);
    }
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}
