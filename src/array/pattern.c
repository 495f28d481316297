#include "array/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

bool cg_is_pattern(const char *text) {
    return strpbrk(text, "*?[{");
}

/* The length of the {word} that starts here, or 0. */
static size_t field_length(const char *at) {
    if (*at != '{' || !(isalpha((unsigned char)at[1]) || at[1] == '_'))
        return 0;
    size_t length = 2;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return at[length] == '}' ? length + 1 : 0;
}

static const char *next_field(const char *at) {
    while (*at && !field_length(at))
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

/* The pattern with a label in each field, or with NULL a star. */
static bool fill(const char *pattern, const char *label, size_t length, char out[PATH_MAX]) {
    out[0] = '\0';
    for (const char *field;; pattern = field + field_length(field)) {
        field = next_field(pattern);
        bool fits = cg_append(out, PATH_MAX, "%.*s%s", (int)(field - pattern), pattern, *field && !label ? "*" : "");
        for (size_t i = 0; *field && label && i < length; i++)
            fits = cg_append(out, PATH_MAX, "%s%c", strchr("*?[{\\", label[i]) ? "\\" : "", label[i]);
        if (!*field || !fits)
            return fits;
    }
}

/* The first and shortest text that makes the pattern match the path, or NULL. */
static const char *label_of(const char *pattern, const char *path, cg_store *store) {
    char before[PATH_MAX], start[PATH_MAX], filled[PATH_MAX];
    cg_format(before, sizeof before, "%.*s", (int)(next_field(pattern) - pattern), pattern);
    for (const char *at = path; *at; at++) {
        cg_format(start, sizeof start, "%.*s", (int)(at - path), path);
        const size_t most = fnmatch(before, start, FNM_PATHNAME) == 0 ? strcspn(at, "/") : 0;
        for (size_t length = 1; length <= most; length++)
            if (fill(pattern, at, length, filled) && fnmatch(filled, path, FNM_PATHNAME) == 0)
                return cg_store_print(store, "%.*s", (int)length, at);
    }
    return NULL;
}

typedef struct {
    const char *label, *path;
} match;

/* Runs of digits go by their values, whatever zeros lead them; strverscmp would put 010 before 02. */
static int compare_naturally(const char *first, const char *second) {
    int order = 0;
    for (const char *a = first, *b = second; !order && (*a || *b);)
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            const size_t digits = strspn(a, "0123456789"), others = strspn(b, "0123456789");
            order = digits != others ? (digits > others) - (digits < others) : strncmp(a, b, digits);
            a += digits;
            b += others;
        } else {
            order = (unsigned char)*a++ - (unsigned char)*b++;
        }
    return order ? order : strcmp(first, second);
}

static int compare_matches(const void *first, const void *second) {
    const match *a = first, *b = second;
    const int order = compare_naturally(a->label, b->label);
    return order ? order : compare_naturally(a->path, b->path);
}

/* A folder that may not be read could hold files of the series. */
static int stop_unless_absent(const char *path, int problem) {
    (void)path;
    return problem != ENOENT && problem != ENOTDIR;
}

static void take_matches(const char *pattern, const char *dataset, const glob_t *found, cg_store *store,
                         cg_matches *m) {
    match *list = cg_calloc(store->error, (int64_t)found->gl_pathc, sizeof *list);
    m->names = (const char **)cg_store_calloc(store, (int64_t)found->gl_pathc, sizeof *m->names);
    m->labels = (const char **)cg_store_calloc(store, m->axis ? (int64_t)found->gl_pathc : 1, sizeof *m->labels);
    size_t count = 0;
    for (size_t i = 0; list && i < found->gl_pathc; i++) {
        list[count] = (match){m->axis ? label_of(pattern, found->gl_pathv[i], store) : "", found->gl_pathv[i]};
        count += list[count].label != NULL;
    }
    if (list)
        qsort(list, count, sizeof *list, compare_matches);
    for (size_t i = 0, next = 1; cg_ok(store->error) && i < count; i = next++) {
        char filled[PATH_MAX];
        while (m->axis && next < count && strcmp(list[next].label, list[i].label) == 0)
            next++;
        const bool several = next > i + 1 && fill(pattern, list[i].label, strlen(list[i].label), filled);
        if (m->axis)
            m->labels[m->count] = list[i].label;
        m->names[m->count++] = cg_store_print(store, "%s%s", several ? filled : list[i].path, dataset);
    }
    free(list);
}

static void match_pattern(const char *pattern, const char *dataset, cg_store *store, cg_matches *m) {
    const char *field = next_field(pattern);
    const size_t length = field_length(field);
    char starred[PATH_MAX];
    glob_t found = {0};
    const int status =
        fill(pattern, NULL, 0, starred) ? glob(starred, GLOB_NOSORT, stop_unless_absent, &found) : GLOB_NOMATCH;
    for (const char *other = field; status == 0 && *other; other = next_field(other + field_length(other)))
        if (strncmp(field, other, length) != 0)
            cg_fail(store->error, "%s has two names in braces, and may have one; write * for the other", pattern);
    if (status != 0 && status != GLOB_NOMATCH)
        cg_fail(store->error, "cannot list the files of %s: %s", pattern,
                status == GLOB_NOSPACE ? "out of host memory" : "a folder cannot be read");
    if (status == 0 && found.gl_pathc > CG_MOST_FILES)
        cg_fail(store->error, "%s matches more files than the limit of %d", pattern, CG_MOST_FILES);
    if (status == 0 && cg_ok(store->error)) {
        m->axis = length ? cg_store_print(store, "%.*s", (int)length - 2, field + 1) : NULL;
        take_matches(pattern, dataset, &found, store, m);
    }
    globfree(&found);
}

/* As for one file, the pattern is the longest part before a colon that matches any. */
bool cg_match_files(const char *text, cg_store *store, cg_matches *m) {
    char pattern[PATH_MAX];
    *m = (cg_matches){0};
    if (!cg_format(pattern, sizeof pattern, "%s", text))
        return cg_fail(store->error, "the name %.60s... is longer than %d bytes", text, PATH_MAX - 2);
    for (char *cut = pattern + strlen(text); cut && !m->count && cg_ok(store->error); cut = strrchr(pattern, ':')) {
        *cut = '\0';
        match_pattern(pattern, text + (cut - pattern), store, m);
    }
    if (!m->count)
        cg_fail(store->error, "cannot open %s: no file has that name or matches it%s", text,
                strchr(text, '{') && !*next_field(text) ? "; braces hold the name of a new axis, as in ens_{member}.nc"
                                                        : "");
    return cg_ok(store->error);
}
