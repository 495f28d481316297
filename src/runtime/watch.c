#include "runtime/watch.h"

#include <stdlib.h>

void cg_watch_add(void *watch, const cg_file *file, const char *input) {
    (void)input;
    cg_watch *w = watch;
    if (w->count == w->capacity) {
        const int64_t capacity = 2 * w->capacity + 8;
        const cg_file **more = (const cg_file **)realloc((void *)w->files, (size_t)capacity * sizeof(const cg_file *));
        if (!more) {
            cg_fail(w->team->error, "out of host memory");
            return;
        }
        w->files = more;
        w->capacity = capacity;
    }
    w->files[w->count++] = file;
}

static const cg_file *first_changed(const cg_watch *w) {
    for (int64_t i = 0; i < w->count; i++)
        if (cg_file_changed(w->files[i]))
            return w->files[i];
    return NULL;
}

bool cg_watch_changed(const cg_watch *w) {
    return cg_combined(w->team, CG_MOST, first_changed(w) != NULL);
}

bool cg_watch_unchanged(const cg_watch *w) {
    const cg_file *file = first_changed(w);
    if (cg_combined(w->team, CG_MOST, file != NULL))
        *w->team->error = (cg_error){0};
    if (file)
        cg_fail(w->team->error,
                "%s has changed since it was opened, so what was read may mix two versions; run again once it is "
                "complete",
                file->path);
    return cg_agree(w->team);
}

void cg_watch_end(cg_watch *w) {
    for (int64_t i = 0; i < w->count; i++)
        if (w->files[i]->reader)
            cg_dataset_rest(w->files[i]->reader);
    free((void *)w->files);
    *w = (cg_watch){w->team};
}
