#include "io/hdf/scope.h"

/* The innermost entry of the error stack says the most. A failed system call is told by its message alone. */
static herr_t note_reason(unsigned depth, const H5E_error2_t *entry, void *user) {
    cg_hdf_scope *scope = user;
    static const char marker[] = "error message = '";
    const char *text = entry->desc ? entry->desc : "", *system = strstr(text, marker);
    if (system && !strstr(text, "lock")) {
        system += sizeof marker - 1;
        cg_format(scope->why, sizeof scope->why, "%.*s", (int)strcspn(system, "'"), system);
        return 1;
    }
    if (depth == 0)
        cg_format(scope->why, sizeof scope->why, "%.*s", (int)strcspn(text, "\n"), text);
    return 0;
}

int64_t cg_hdf_check(cg_hdf_scope *scope, int64_t result) {
    if (result < 0 && !scope->failed) {
        scope->failed = true;
        if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_reason, scope) < 0 || !*scope->why)
            cg_format(scope->why, sizeof scope->why, "HDF5 gave no reason");
    }
    return result;
}

hid_t cg_hdf_hold(cg_hdf_scope *scope, hid_t id) {
    if (cg_hdf_check(scope, id) < 0)
        return id;
    if (scope->count == CG_COUNT(scope->held)) {
        cg_hdf_check(scope, H5Idec_ref(id));
        return cg_hdf_check(scope, -1);
    }
    return scope->held[scope->count++] = id;
}

bool cg_hdf_release(cg_hdf_scope *scope) {
    while (scope->count > 0)
        cg_hdf_check(scope, H5Idec_ref(scope->held[--scope->count]));
    return !scope->failed;
}

bool cg_hdf_conclude(cg_hdf_scope *scope, const char *name, const char *doing, cg_error *error) {
    return cg_hdf_release(scope) ? cg_ok(error) : cg_fail(error, "%s: cannot %s: %s", name, doing, scope->why);
}

bool cg_cannot_open(const char *name, const char *why, cg_error *error) {
    if (!cg_too_new(why))
        return cg_fail(error, "cannot open %s, which may be truncated or damaged: %s", name, why);
    return cg_fail(error,
                   "cannot open %s (%s): it is damaged, or in a newer format than HDF5 %d.%d reads; build cgdist on a "
                   "newer HDF5, or write the file without libver='latest'",
                   name, why, H5_VERS_MAJOR, H5_VERS_MINOR);
}

bool cg_hdf_pass_on(cg_hdf_scope *inner, cg_hdf_scope *outer) {
    if (!cg_hdf_release(inner) && !outer->failed) {
        outer->failed = true;
        memcpy(outer->why, inner->why, sizeof outer->why);
    }
    return !inner->failed;
}
