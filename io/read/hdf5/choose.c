#include "io/read/hdf5/choose.h"
#include "io/read/choice.h"
#include "io/read/hdf5/walk.h"

enum { MOST_DEFAULTS = 16 };

/* Goes from the group at `path` to the member that its attribute names, if there is such a link. */
static bool follow(hid_t file, char path[PATH_MAX], const char *attribute) {
    cg_hdf_scope s = {0};
    char member[PATH_MAX];
    hid_t group = cg_hdf_hold(&s, H5Gopen2(file, *path ? path : "/", H5P_DEFAULT));
    const bool found =
        cg_read_text(&s, group, attribute, member, sizeof member) && H5Lexists(group, member, H5P_DEFAULT) > 0;
    if (found && *member == '/')
        *path = '\0';
    if (found)
        cg_append(path, PATH_MAX, "/%s", member + (*member == '/'));
    cg_hdf_release(&s);
    return found;
}

static bool is_within(const char *path, const char *group) {
    return strncmp(path, group, strlen(group)) == 0 && path[strlen(group)] == '/';
}

/* Where the defaults end short of a signal, as in older files, one that is alone below them is meant. */
static const char *only_signal(const cg_listing *listing, const char *group) {
    const cg_entry *found = NULL;
    for (const cg_entry *e = listing->entries; e < listing->entries + listing->count; e++) {
        if (!e->signal || !is_within(e->path, group))
            continue;
        if (found && (e->broken || memcmp(&found->id, &e->id, sizeof e->id) != 0))
            return NULL;
        found = found ? found : e;
    }
    return found ? found->path : NULL;
}

static bool only_array(hid_t file, const cg_listing *listing, cg_name *name, cg_describer *describe, cg_error *error) {
    cg_choice choice = {name};
    for (const cg_entry *e = listing->entries; cg_ok(error) && e < listing->entries + listing->count; e++) {
        if (e->coordinate || e->alias)
            continue;
        cg_error problem = {0};
        cg_dataset *d = describe(file, name->path, e->path, &problem);
        if (!d || cg_handles_of(d)->scope.failed)
            cg_fail(error, "%s. It may be the array that is meant; name another as FILE:DATASET", problem.text);
        else if (!cg_ok(&problem))
            cg_fail(&choice.reason, "%s", problem.text);
        else if (!d->scalar)
            cg_offer(&choice, e->path, &d->whole);
        cg_dataset_close(d, error);
    }
    return cg_choose(&choice, error);
}

bool cg_hdf5_choose(hid_t file, cg_name *name, cg_describer *describe, cg_error *error) {
    for (int i = 0; i < MOST_DEFAULTS; i++) {
        if (follow(file, name->dataset, "signal"))
            return true;
        if (!follow(file, name->dataset, "default"))
            break;
    }
    cg_listing listing;
    const char *signal = cg_walk(file, name->path, &listing, error) ? only_signal(&listing, name->dataset) : NULL;
    if (signal)
        cg_format(name->dataset, sizeof name->dataset, "%s", signal);
    else
        only_array(file, &listing, name, describe, error);
    cg_listing_free(&listing);
    return cg_ok(error);
}
