#include "io/read/hdf5/walk.h"
#include "io/names.h"
#include "io/read/hdf5/netcdf4.h"
#include "io/read/stored.h"

#include <search.h>
#include <stdlib.h>

/* Limits that keep a small, strange file from costing much. docs/files.md lists them. */
enum { CG_MOST_GROUP_DEPTH = 64, CG_MOST_LINKS = 100000 };

typedef struct {
    const char *file;
    hid_t root;
    cg_error *error;
    cg_listing *listing;
    int capacity, depth, links;
    char path[PATH_MAX];
    void *seen;        /* a tree of the objects that were met */
    void *companions;  /* and of those that CF's attributes name as coordinates, bounds or mappings */
    cg_listing others; /* soft and external links, which are followed last so that a dataset goes by its own name */
    int others_capacity;
    bool following;
} walk;

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(cg_object_id));
}

/* Gives whether the object was not yet in the tree. */
static bool remember(walk *w, void **tree, const cg_object_id *id) {
    if (tfind(id, tree, compare_ids))
        return false;
    cg_object_id *copy = cg_calloc(w->error, 1, sizeof *copy);
    if (copy && !tsearch(memcpy(copy, id, sizeof *copy), tree, compare_ids)) {
        free(copy);
        return cg_fail(w->error, "out of host memory");
    }
    return true;
}

static void add_entry(walk *w, cg_listing *listing, int *capacity, cg_entry entry) {
    if (listing->count == *capacity) {
        cg_entry *more = realloc(listing->entries, (size_t)(2 * *capacity + 16) * sizeof *more);
        if (!more) {
            cg_fail(w->error, "out of host memory");
            return;
        }
        listing->entries = more;
        *capacity = 2 * *capacity + 16;
    }
    entry.path = cg_strdup(w->error, w->path);
    if (!entry.path)
        return;
    if (listing == w->listing)
        cg_show_path(entry.path);
    listing->entries[listing->count++] = entry;
}

/* Notes the datasets that an attribute such as `bounds` names, which lie in the same group or are given by a path. */
static void note_companions(walk *w, cg_hdf_scope *scope, hid_t group, hid_t dataset, const char *attribute) {
    char names[PATH_MAX], *rest = names;
    cg_read_text(scope, dataset, attribute, names, sizeof names);
    for (const char *name; (name = strtok_r(rest, " \t\n,:", &rest));) {
        cg_hdf_scope lookup = {0};
        cg_object_id id, own;
        char stored[PATH_MAX];
        cg_stored_path(group, name, stored);
        if (cg_identify(&lookup, cg_hdf_hold(&lookup, H5Oopen(group, stored, H5P_DEFAULT)), &id) &&
            cg_identify(&lookup, dataset, &own) && compare_ids(&id, &own) != 0)
            remember(w, &w->companions, &id);
        cg_hdf_release(&lookup); /* a name that leads nowhere is harmless */
    }
}

/* Its group names it, or in older files it has signal = 1 itself. `object` is negative for a broken link. */
static bool is_signal(const walk *w, hid_t object) {
    cg_hdf_scope s = {0};
    char text[PATH_MAX];
    cg_folder_of(w->path, text);
    hid_t group = cg_hdf_hold(&s, H5Gopen2(w->root, text, H5P_DEFAULT));
    bool found = cg_read_text(&s, group, "NX_class", text, sizeof text) && strcmp(text, "NXdata") == 0;
    if (found && cg_read_text(&s, group, "signal", text, sizeof text))
        found = strcmp(text, cg_base_name(w->path)) == 0;
    else
        found = found && object >= 0 && cg_read_numbers(&s, object, "signal").value[0] == 1;
    return cg_hdf_release(&s) && found;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *user);

static void visit_object(walk *w, hid_t group, const char *name) {
    cg_hdf_scope s = {0};
    cg_entry entry = {0};
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    entry.broken = object < 0;
    if (!entry.broken && cg_identify(&s, cg_hdf_hold(&s, object), &entry.id))
        entry.alias = !remember(w, &w->seen, &entry.id);
    H5I_type_t type = entry.broken ? H5I_BADID : H5Iget_type(object);
    if (type == H5I_DATASET) {
        char class[32];
        entry.coordinate =
            cg_read_text(&s, object, "CLASS", class, sizeof class) && strcmp(class, "DIMENSION_SCALE") == 0;
        entry.dimension = entry.coordinate && cg_is_bare_dimension(&s, object);
        static const char *const naming[] = {CG_NAMING_COORDINATES};
        for (int i = 0; i < CG_COUNT(naming); i++)
            note_companions(w, &s, group, object, naming[i]);
    }
    if (entry.broken || type == H5I_DATASET) {
        entry.signal = is_signal(w, object);
        add_entry(w, w->listing, &w->capacity, entry);
    }
    if (type == H5I_GROUP && !entry.alias) {
        note_companions(w, &s, object, object, "coordinates"); /* xarray's, which no variable names */
        if (++w->depth > CG_MOST_GROUP_DEPTH)
            cg_fail(w->error, "%s nests groups more than %d deep; name the dataset as FILE:DATASET", w->file,
                    CG_MOST_GROUP_DEPTH);
        else
            cg_hdf_check(&s, H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link, w));
        w->depth--;
    }
    cg_hdf_conclude(&s, w->file, "list its contents", w->error);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *user) {
    walk *w = user;
    size_t length = strlen(w->path);
    if (++w->links > CG_MOST_LINKS || !cg_append(w->path, sizeof w->path, "/%s", name))
        cg_fail(w->error, "%s has over %d links, or names over %d bytes; name the dataset as FILE:DATASET", w->file,
                CG_MOST_LINKS, PATH_MAX);
    else if (link->type == H5L_TYPE_HARD || w->following)
        visit_object(w, group, name);
    else
        add_entry(w, &w->others, &w->others_capacity, (cg_entry){0});
    w->path[length] = '\0';
    return !cg_ok(w->error);
}

bool cg_walk(hid_t file, const char *path, cg_listing *listing, cg_error *error) {
    *listing = (cg_listing){0};
    walk w = {.file = path, .root = file, .error = error, .listing = listing};
    /* Linked files stay open, so that their objects keep their identities. */
    cg_hdf_scope s = {0};
    visit_object(&w, file, "/");
    w.following = true;
    hid_t *kept = cg_calloc(error, cg_min(w.others.count, 256), sizeof *kept);
    int kept_count = 0;
    for (int i = 0; cg_ok(error) && i < w.others.count; i++) {
        cg_format(w.path, sizeof w.path, "%s", w.others.entries[i].path);
        if (kept_count < 256 && (kept[kept_count] = H5Oopen(file, w.path, H5P_DEFAULT)) >= 0)
            kept_count++;
        visit_object(&w, file, w.others.entries[i].path);
    }
    while (kept_count > 0)
        cg_hdf_check(&s, H5Oclose(kept[--kept_count]));
    free(kept);
    for (int i = 0; i < listing->count; i++)
        listing->entries[i].coordinate |= tfind(&listing->entries[i].id, &w.companions, compare_ids) != NULL;
    tdestroy(w.seen, free);
    tdestroy(w.companions, free);
    cg_listing_free(&w.others);
    return cg_hdf_conclude(&s, path, "list its contents", error);
}

void cg_listing_free(cg_listing *listing) {
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i].path);
    free(listing->entries);
    *listing = (cg_listing){0};
}
