#include "ops/calc/units.h"

#include <stdlib.h>

/* Of a node: the input whose description it has, or NULL, and how much of that. */
typedef struct {
    const cgdist_array *from;
    cg_likeness likeness;
} heritage;

typedef struct {
    cg_job *job;
    const cg_expression *e;
    heritage *known;
    bool shifts_keep_units, warned;
} tracer;

static cg_text units_of(heritage h) {
    const size_t duration = h.likeness == CG_SAME_INTERVAL ? cg_date_unit_length(h.from->units) : 0;
    cg_text text;
    cg_format(text.text, sizeof text.text, "%.*s", (int)(duration ? duration : strlen(h.from->units)), h.from->units);
    return text;
}

static heritage only_units(heritage h, bool interval) {
    if (!h.from || !h.from->units)
        return (heritage){NULL};
    return (heritage){h.from, interval || h.likeness == CG_SAME_INTERVAL ? CG_SAME_INTERVAL : CG_SAME_UNITS};
}

/* Warns, once, of two that have units and differ in them. */
static bool share_units(tracer *t, heritage a, heritage b, const char *consequence) {
    if (!only_units(a, false).from || !only_units(b, false).from)
        return false;
    if (strcmp(units_of(a).text, units_of(b).text) == 0)
        return true;
    if (!t->warned)
        cg_say(t->job->context, CGDIST_WARNING, "%s is in %s and %s in %s, %s", a.from->name, units_of(a).text,
               b.from->name, units_of(b).text, consequence);
    t->warned = true;
    return false;
}

/* A bound or a stand-in is in the array's units. A sum with a number may well change them, as t - 273.15 does. */
static heritage with_number(const tracer *t, cg_op op, heritage array, double number, bool number_first) {
    if (op == CG_OP_WHERE && isnan(number))
        return array;
    if ((op == CG_OP_ADD || op == CG_OP_SUBTRACT) && !t->shifts_keep_units)
        return (heritage){NULL};
    return only_units(array, number_first && op == CG_OP_SUBTRACT);
}

static heritage heritage_of(tracer *t, const cg_node *n) {
    const int first = n->operand[0], second = n->operand[1] == CG_NO_NODE ? first : n->operand[1];
    const heritage a = t->known[first], b = t->known[second], nothing = {NULL};
    const cg_node *x = &t->e->node[first], *y = &t->e->node[second];
    switch (n->op) {
    case CG_OP_CONVERT: return a;
    case CG_OP_FLOOR:
    case CG_OP_CEIL:
    case CG_OP_ROUND: return only_units(a, false);
    case CG_OP_NEGATE:
    case CG_OP_ABS: return only_units(a, true);
    case CG_OP_LESS:
    case CG_OP_AT_MOST:
    case CG_OP_EQUAL:
    case CG_OP_UNEQUAL: share_units(t, a, b, "and they are compared as they are"); return nothing;
    case CG_OP_ADD:
    case CG_OP_SUBTRACT:
    case CG_OP_MIN:
    case CG_OP_MAX:
    case CG_OP_HYPOT:
    case CG_OP_WHERE: break;
    default: return nothing;
    }
    if (x->op == CG_OP_NUMBER)
        return with_number(t, n->op, b, x->number.real, true);
    if (y->op == CG_OP_NUMBER)
        return with_number(t, n->op, a, y->number.real, false);
    return share_units(t, a, b, "so the result has no units") ? only_units(a, n->op == CG_OP_SUBTRACT) : nothing;
}

void cg_settle_units(const cg_expression *e, const cgdist_array *const *inputs, bool shifts_keep_units,
                     cg_result *first) {
    tracer t = {first->job, e, cg_calloc(first->job->error, e->nodes, sizeof(heritage)), shifts_keep_units};
    for (int i = 0; t.known && i < e->nodes; i++)
        if (e->node[i].op == CG_OP_INPUT)
            t.known[i] = (heritage){inputs[e->node[i].input], CG_SAME_VALUES};
        else if (e->node[i].op != CG_OP_NUMBER)
            t.known[i] = heritage_of(&t, &e->node[i]);
    for (cg_result *r = first; t.known && r; r = r->next) {
        const heritage h = t.known[cg_result_node(e, r->index) - e->node];
        if (h.from)
            cg_result_inherit(r, h.from, h.likeness);
    }
    free(t.known);
}
