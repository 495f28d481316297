#include "base/flags.h"

static const char letters[] = "abcdefghijklmnopqrstuvwxyz-";

static bool follows(const char *text, const char *at, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(at - text) >= length && memcmp(at - length, word, length) == 0;
}

/* The length of a flag of ours that starts here, or 0. A launcher's stay, and so does a file such as --a.h5. */
static size_t flag_length(const char *text, const char *at) {
    if (*at != '-' || (at > text && !strchr(" (", at[-1])) || follows(text, at, "run "))
        return 0;
    const size_t length = at[1] == 'o' || at[1] == 'O' ? 2 : at[1] == '-' ? strspn(at, letters) : 0;
    const char *end = at + length + (at[length] == '.');
    return length > (at[1] == '-' ? 2U : 1U) && (!*end || strchr(" ,;:)?", *end)) ? length : 0;
}

void cg_without_flags(const char *text, char *out, size_t size) {
    static const char both[] = "-O (--overwrite)";
    size_t used = 0;
    for (const char *at = text; *at && used + 1 < size;) {
        const size_t length = flag_length(text, at);
        if (length == 0) {
            out[used++] = *at++;
            continue;
        }
        if (length == 2)
            cg_format(out + used, size - used, "`%s`", at[1] == 'o' ? "output" : "overwrite");
        else
            cg_format(out + used, size - used, "`%.*s`", (int)length - 2, at + 2);
        for (; out[used]; used++)
            out[used] = (char)(out[used] == '-' ? '_' : out[used]);
        at += strncmp(at, both, strlen(both)) == 0 ? strlen(both) : length;
    }
    out[used] = '\0';
}
