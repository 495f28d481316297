/* From a name to an array: a dataset, several files, or a selection of either. */
#include "array/axes.h"
#include "array/doubts.h"
#include "array/join.h"
#include "array/pattern.h"
#include "array/select.h"
#include "array/source.h"
#include "io/read/formats.h"
#include "runtime/log.h"

#include <stdlib.h>

enum { MOST_SELECTIONS = 8 };

/* Where the last selection starts, or NULL. */
static const char *selection_in(const char *text) {
    const char *bracket = strrchr(text, '[');
    return bracket && bracket > text && *(strchr(bracket, '\0') - 1) == ']' ? bracket : NULL;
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

/* For a name that did not open. */
static void advise(const char *name, cg_error *error) {
    const char *advice = NULL;
    if (strchr(name, '[') && !strchr(name, ']'))
        advice = "quote a selection, so that the shell keeps it whole";
    else if (strncmp(name, "~/", 2) == 0)
        advice = "the shell has left the ~ as it is, so write $HOME in double quotes";
    else if (strstr(name, "=[") || strstr(name, "[["))
        advice = "a selection takes indices, slices and ranges, but no lists";
    if (advice)
        cg_append(error->text, sizeof error->text, "; %s", advice);
}

/* Each rank opens the files for itself; on a node's own disk, the same name may be another file. */
static void check_same_everywhere(const cgdist_array *a, unsigned doubts) {
    cgdist_context *c = a->context;
    const int64_t *chunk = cg_array_chunk(a);
    uint64_t hash = cg_random_bits((uint64_t)a->type << 32 | doubts, (uint64_t)cg_array_decode_cost(a));
    for (int i = 0; i < a->whole.axes; i++)
        hash = cg_random_bits(cg_random_bits(hash, (uint64_t)a->whole.count[i]), chunk ? (uint64_t)chunk[i] : 0);
    int64_t both[2] = {(int64_t)hash, (int64_t)~hash};
    cg_combine_integers(&c->team, CG_MOST, both, 2);
    if (both[0] != ~both[1])
        cg_fail(&c->error, "%s is not the same on all ranks; put it on a file system that they share", a->name);
}

static cgdist_array *open_masked(cg_opening opening, const char *name) {
    cgdist_context *c = opening.context;
    const cgdist_config config = c->config;
    c->config.message = NULL; /* all has been said at the first opening */
    opening.masked = true;
    opening.findings = NULL;
    cgdist_array *masked = open_alone(&opening, name);
    c->config = config;
    return masked;
}

/* Collective. Integers keep their type, and so their exact values, where the part that is named has no missing cell;
 * but attributes for such cells make them f64 if that is exact too. Gives the one array, and frees any other. */
static cgdist_array *settle_doubts(const cg_opening *opening, const char *name, cgdist_array *plain) {
    cgdist_context *c = opening->context;
    const unsigned doubts = opening->findings->doubts;
    const bool in_doubt = doubts & CG_MAY_BE_MISSING;
    const unsigned wanted = (doubts & CG_MAY_BE_HIDDEN ? CG_SOME_VALID : 0U) | (in_doubt ? CG_SOME_MISSING : 0U) |
                            (in_doubt && plain->type == CGDIST_I64 ? CG_SOME_WIDE : 0U);
    cgdist_array *masked = in_doubt ? open_masked(*opening, name) : cg_array_retain(plain);
    const unsigned seen = cg_agree(&c->team) && masked ? cg_look_for(masked, wanted) : 0;
    if (cg_agree(&c->team) && wanted & ~seen & CG_SOME_VALID)
        cg_say(c, CGDIST_WARNING,
               "%s: every cell is missing or outside its valid range, %s; --raw reads the stored values", plain->name,
               opening->findings->range.text);
    if (seen & CG_SOME_MISSING && seen & CG_SOME_WIDE)
        cg_say(c, CGDIST_WARNING,
               "%s has missing cells, so it is read as f64, which rounds its integers beyond 2^53; --raw keeps them",
               plain->name);
    const bool real = seen & CG_SOME_MISSING || (doubts & CG_REAL_IF_EXACT && !(seen & CG_SOME_WIDE));
    cgdist_free(real ? plain : masked);
    return real ? masked : plain;
}

cgdist_status cgdist_open_with_fill(cgdist_context *c, const char *name, unsigned flags, const char *fill_value,
                                    cgdist_array **array) {
    if (!cg_enter(c))
        return cg_array_deliver(c, NULL, array);
    cg_findings findings = {0};
    const cg_opening opening = {c, flags, fill_value ? cg_numbers_in_text(fill_value) : (cg_numbers){0},
                                .findings = &findings};
    if (opening.fill.count < 0) {
        cg_fail(&c->error, "--fill-value takes a number, not '%.60s'", fill_value);
        return cg_array_deliver(c, NULL, array);
    }
    name = name ? name : "";
    cgdist_array *a = open_alone(&opening, name);
    if (!a)
        advise(name, &c->error);
    if (cg_agree(&c->team) && a)
        check_same_everywhere(a, findings.doubts);
    if (cg_agree(&c->team) && a && findings.doubts)
        a = settle_doubts(&opening, name, a);
    return cg_array_deliver(c, a, array);
}

cgdist_status cgdist_open(cgdist_context *c, const char *name, unsigned flags, cgdist_array **array) {
    return cgdist_open_with_fill(c, name, flags, NULL, array);
}

static void list_view(const cg_opening *opening, const char *name, cg_dataset_visitor *visit, void *user) {
    cgdist_array *a = open_alone(opening, name);
    if (!a)
        return;
    cg_listed listed = {{.name = a->name,
                         .type = cgdist_dtype_name(a->type),
                         .layout = selection_in(name) ? "a selection" : "several files",
                         .filters = "",
                         .dtype = a->type,
                         .axes = cg_axes_of(a),
                         .shape = a->whole.count,
                         .column_major = a->column_major},
                        a->units};
    for (int axis = 0; axis < listed.info.axes; axis++)
        listed.dimension[axis] = cg_array_metadata(a)->axis[axis].name;
    visit(user, &listed.info);
    cgdist_free(a);
}

cgdist_status cgdist_list(cgdist_context *c, const char *name, unsigned flags,
                          void (*visit)(void *user, const cgdist_dataset_info *info), void *user) {
    if (cg_enter(c) && c->team.rank == 0) {
        if (!name || is_literal(name))
            cg_list_datasets(name ? name : "", flags & CGDIST_RAW, visit, user, &c->error);
        else
            list_view(&(cg_opening){c, flags}, name, visit, user);
        if (name && !cg_ok(&c->error))
            advise(name, &c->error);
    }
    if (c->usable)
        cg_agree_with_root(&c->team);
    return c->error.status;
}
