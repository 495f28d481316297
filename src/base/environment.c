#include "base/environment.h"

#include <stdlib.h>
#include <unistd.h>

/* The pointers and the texts share one block. */
char **cg_save_environment(void) {
    size_t count = 0, bytes = 0;
    for (; environ && environ[count]; count++)
        bytes += strlen(environ[count]) + 1;
    char **saved = (char **)calloc(1, (count + 1) * sizeof *saved + bytes);
    char *text = saved ? (char *)(saved + count + 1) : NULL;
    for (size_t i = 0; saved && i < count; i++) {
        saved[i] = text;
        text = stpcpy(text, environ[i]) + 1;
    }
    return saved;
}

/* Calls `change` for each variable of `these` that `others` do not have with the same value. */
static bool each_difference(char **these, char **others, int (*change)(const char *name, const char *value)) {
    bool ok = true;
    for (char **entry = these; *entry; entry++) {
        char **other = others, *equals = strchr(*entry, '=');
        while (*other && strcmp(*other, *entry) != 0)
            other++;
        if (*other || !equals || equals == *entry)
            continue;
        *equals = '\0';
        ok &= change(*entry, equals + 1) == 0;
        *equals = '=';
    }
    return ok;
}

static int unset(const char *name, const char *value) {
    (void)value;
    return unsetenv(name);
}

static int set(const char *name, const char *value) {
    return setenv(name, value, true);
}

bool cg_restore_environment(char **saved) {
    char **now = cg_save_environment();
    const bool ok = saved && now && each_difference(now, saved, unset) && each_difference(saved, now, set);
    free((void *)now);
    return ok;
}
