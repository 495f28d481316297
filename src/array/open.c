/* From a name to an array: a dataset, several files, or a selection of either. */
#include "array/axes.h"
#include "array/join.h"
#include "array/pattern.h"
#include "array/select.h"
#include "array/source.h"
#include "io/read/formats.h"

#include <stdlib.h>

enum { MOST_SELECTIONS = 8 };

/* Where the last selection starts, or NULL. */
static const char *selection_in(const char *text) {
    const char *bracket = strrchr(text, '[');
    return bracket && bracket > text && text[strlen(text) - 1] == ']' ? bracket : NULL;
}

/* What exists under the name as it stands is what the name means. */
static bool is_literal(const char *text) {
    cg_error ignored = {0};
    cg_name name;
    const bool exists = cg_split_input(text, &name, &ignored);
    if (!selection_in(text))
        return exists || !cg_is_pattern(text);
    cg_dataset *d = exists && *name.dataset ? cg_dataset_open(text, true, &ignored) : NULL;
    const bool found = d || (exists && !*name.dataset);
    cg_dataset_close(d, &ignored);
    return found;
}

static cg_opener open_alone;

static cgdist_array *open_series(const cg_opening *opening, const char *text) {
    cg_store store = {&opening->context->error};
    cg_matches found;
    cg_match_files(text, &store, &found);
    const cg_join_request request = {cg_store_print(&store, "%s", text),
                                     found.count,
                                     .names = found.names,
                                     .open = open_alone,
                                     .opening = *opening,
                                     .how = {found.axis, opening->flags & CGDIST_BY_POSITION, found.axis},
                                     .labels = found.axis ? found.labels : NULL};
    return cg_array_join(&request, store);
}

static cgdist_array *open_selected(const cg_opening *opening, const char *text, int selections) {
    cg_error *error = &opening->context->error;
    if (is_literal(text))
        return cg_array_in_file(opening, text);
    const char *bracket = selection_in(text);
    if (!bracket)
        return open_series(opening, text);
    if (selections == MOST_SELECTIONS)
        cg_fail(error, "%.200s has more than %d selections in a row", text, MOST_SELECTIONS);
    char *name = cg_ok(error) ? cg_strdup(error, text) : NULL;
    if (!name)
        return NULL;
    name[bracket - text] = name[strlen(text) - 1] = '\0';
    cgdist_array *whole = open_selected(opening, name, selections + 1);
    cgdist_array *part = cg_array_select(whole, name + (bracket - text) + 1);
    cgdist_free(whole);
    free(name);
    return part;
}

static cgdist_array *open_alone(const cg_opening *opening, const char *text) {
    return open_selected(opening, text, 0);
}

/* Each rank opens the files for itself; on a node's own disk, the same name may be another file. */
static void check_same_everywhere(const cgdist_array *a) {
    cgdist_context *c = a->context;
    const int64_t *chunk = cg_array_chunk(a);
    uint64_t hash =
        cg_random_bits((uint64_t)a->type << 1 | a->may_hold_default_fill, (uint64_t)cg_array_decode_cost(a));
    for (int i = 0; i < a->whole.axes; i++)
        hash = cg_random_bits(cg_random_bits(hash, (uint64_t)a->whole.count[i]), chunk ? (uint64_t)chunk[i] : 0);
    int64_t both[2] = {(int64_t)hash, (int64_t)~hash};
    cg_combine_integers(&c->team, CG_MOST, both, 2);
    if (both[0] != ~both[1])
        cg_fail(&c->error, "%s is not the same on all ranks; put it on a file system that they share", a->name);
}

/* Collective. */
static bool holds_nan(const cgdist_array *a) {
    cgdist_context *c = a->context;
    const cg_box slab =
        cg_slab_of(&a->whole, &(cg_partition){a->whole.count[cg_split_axis(&a->whole)], 1, c->team.size}, c->team.rank);
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t most = cg_clamp(c->host_limit / (int64_t)sizeof(double), 1, 2 * CG_MIB);
    cg_tile_shape(&a->whole, cg_array_chunk(a), most, tile);
    const cg_tiling tiling = cg_tiling_of(&slab, tile);
    double *values = cg_calloc(&c->error, cg_min(most, cg_box_size(&slab)), sizeof *values);
    bool found = false;
    assert(a->reads_alone);
    for (int64_t t = 0; values && !found && cg_ok(&c->error) && t < tiling.count; t++) {
        const cg_box box = cg_tile_at(&tiling, t);
        cg_array_read(a, &box, CGDIST_F64, values);
        for (int64_t i = 0, count = cg_box_size(&box); i < count; i++)
            found |= isnan(values[i]);
    }
    free(values);
    return cg_combined(&c->team, CG_MOST, found);
}

/* Collective. An integer netCDF variable keeps its type, and so its exact values, unless the part of it that is named
 * holds the default fill. Gives the one array, and frees the other. */
static cgdist_array *settle_default_fill(cg_opening opening, const char *name, cgdist_array *plain) {
    cgdist_context *c = opening.context;
    const cgdist_config config = c->config;
    c->config.message = NULL; /* all has been said at the first opening */
    opening.default_fill = true;
    cgdist_array *filled = open_alone(&opening, name);
    c->config = config;
    const bool found = cg_agree(&c->team) && filled && holds_nan(filled);
    cgdist_free(found ? plain : filled);
    return found ? filled : plain;
}

cgdist_status cgdist_open(cgdist_context *c, const char *name, unsigned flags, cgdist_array **array) {
    if (!cg_enter(c))
        return cg_array_deliver(c, NULL, array);
    const cg_opening opening = {c, flags};
    cgdist_array *a = open_alone(&opening, name ? name : "");
    if (!a && name && strchr(name, '[') && !strchr(name, ']'))
        cg_append(c->error.text, sizeof c->error.text, "; quote a selection, so that the shell keeps it whole");
    if (cg_agree(&c->team) && a)
        check_same_everywhere(a);
    if (cg_agree(&c->team) && a && a->may_hold_default_fill)
        a = settle_default_fill(opening, name, a);
    return cg_array_deliver(c, a, array);
}

static void list_view(const cg_opening *opening, const char *name, cg_dataset_visitor *visit, void *user) {
    cgdist_array *a = open_alone(opening, name);
    if (a)
        visit(user, &(cgdist_dataset_info){.name = a->name,
                                           .type = cgdist_dtype_name(a->type),
                                           .layout = selection_in(name) ? "a selection" : "several files",
                                           .filters = "",
                                           .dtype = a->type,
                                           .axes = cg_axes_of(a),
                                           .shape = a->whole.count,
                                           .column_major = a->column_major});
    cgdist_free(a);
}

cgdist_status cgdist_list(cgdist_context *c, const char *name, unsigned flags,
                          void (*visit)(void *user, const cgdist_dataset_info *info), void *user) {
    if (cg_enter(c) && c->team.rank == 0) {
        if (!name || is_literal(name))
            cg_list_datasets(name ? name : "", flags & CGDIST_RAW, visit, user, &c->error);
        else
            list_view(&(cg_opening){c, flags}, name, visit, user);
    }
    if (c->usable)
        cg_agree_with_root(&c->team);
    return c->error.status;
}
