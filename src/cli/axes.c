/* Axes and faces, as options name them. */
#include "cli/session.h"

/* The first of the open arrays with the most axes, among those that have a dimension of the name if one is given. */
static const cgdist_array *widest(const session *s, const char *name) {
    const cgdist_array *best = NULL;
    for (int i = 0; i < s->array_count; i++) {
        const cgdist_array *a = s->arrays[i];
        bool fits = !name;
        for (int axis = 0; !fits && axis < cgdist_array_axes(a); axis++)
            fits = cgdist_axis_name(a, axis) && strcmp(cgdist_axis_name(a, axis), name) == 0;
        best = fits && (!best || cgdist_array_axes(a) > cgdist_array_axes(best)) ? a : best;
    }
    return best;
}

int session_find_axis(session *s, const char *text) {
    const cgdist_array *frame = widest(s, NULL), *named = widest(s, text), *a = named ? named : frame;
    int axis = -1;
    if (!cg_ok(&s->args.error) || !frame || !session_accept(s, cgdist_find_axis(a, text, &axis)))
        return -1;
    return axis + cgdist_array_axes(frame) - cgdist_array_axes(a);
}

bool session_read_bc(session *s, const char *text, cgdist_bc *bc) {
    const char *equals = strrchr(text, '=');
    char face[256];
    if (!equals || equals == text || !parse_bc_kind(equals, bc) ||
        !cg_format(face, sizeof face, "%.*s", (int)(equals - text), text))
        return cg_fail(&s->args.error, "cannot read --bc '%s': %s", text, options[OPT_BC].help);
    if (strcmp(face, "all") == 0)
        return true;
    char *side = face + cg_max(equals - text - 2, 0);
    if (side > face && (strcmp(side, "lo") == 0 || strcmp(side, "hi") == 0) && !widest(s, face)) { /* phi is whole */
        bc->sides = *side == 'l' ? CGDIST_LOW : CGDIST_HIGH;
        *side = '\0';
    }
    int64_t number; /* the library says what is wrong with one of these */
    const bool plain = cg_parse_integer(face, &number) && number >= 0 && number < CGDIST_MAX_AXES;
    bc->axis = plain ? (int)number : session_find_axis(s, face);
    return cg_ok(&s->args.error);
}
