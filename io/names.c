#include "io/names.h"
#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>

/* One slash before each part, and none at the end. */
static void set_dataset(cg_name *name, const char *text) {
    name->dataset[0] = '\0';
    for (size_t length; *(text += strspn(text, "/")); text += length) {
        length = strcspn(text, "/");
        if (length != 1 || *text != '.')
            cg_append(name->dataset, sizeof name->dataset, "/%.*s", (int)length, text);
    }
}

static bool take_path(const char *text, cg_name *name, cg_error *error) {
    if (!*text)
        return cg_fail(error, "a file name is empty");
    return cg_format(name->path, sizeof name->path - 1, "%s", text) ||
           cg_fail(error, "the name %.60s... is longer than %d bytes", text, PATH_MAX - 2);
}

bool cg_split_input(const char *text, cg_name *name, cg_error *error) {
    if (!take_path(text, name, error))
        return false;
    int problem = ENOENT;
    for (char *cut = name->path + strlen(text); cut; cut = strrchr(name->path, ':')) {
        *cut = '\0';
        struct stat status;
        if (stat(name->path, &status) != 0) {
            problem = errno == EACCES || errno == ELOOP ? errno : problem;
            continue;
        }
        const char *rest = text + (cut - name->path);
        set_dataset(name, *rest ? rest + 1 : rest);
        return S_ISREG(status.st_mode) || cg_fail(error, "%s is %s, not a file", name->path,
                                                  S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    }
    return cg_fail(error, "cannot open %s: %s", text, strerror(problem));
}

bool cg_split_output(const char *text, cg_name *name, cg_error *error) {
    if (!take_path(text, name, error))
        return false;
    const char *cut = NULL;
    for (const char *at = text; (at = strstr(at, ":/")); at++)
        cut = at;
    set_dataset(name, cut ? cut + 1 : "result");
    if (cut)
        name->path[cut - text] = '\0';
    return (*cg_base_name(name->path) && *name->dataset) ||
           cg_fail(error, "the output '%s' must be FILE or FILE:/DATASET", text);
}

const char *cg_base_name(const char *path) {
    return basename(path); /* GNU's, which leaves the path alone */
}

void cg_folder_of(const char *path, char folder[PATH_MAX]) {
    int length = (int)(cg_base_name(path) - path);
    cg_format(folder, PATH_MAX, "%.*s", length > 1 ? length - 1 : 1, length ? path : ".");
}
