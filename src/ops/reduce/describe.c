#include "ops/reduce/describe.h"

static const struct {
    const char *name, *method; /* the second is CF's, where it has one */
    cg_likeness likeness;
} ops[] = {[CGDIST_SUM] = {"sum", "sum", CG_SAME_INTERVAL},
           [CGDIST_MIN] = {"min", "minimum", CG_SAME_QUANTITY},
           [CGDIST_MAX] = {"max", "maximum", CG_SAME_QUANTITY},
           [CGDIST_MEAN] = {"mean", "mean", CG_SAME_QUANTITY},
           [CGDIST_COUNT] = {"count", "count", CG_SAME_CELLS},
           [CGDIST_STD] = {"std", "standard_deviation", CG_SAME_INTERVAL},
           [CGDIST_NORM2] = {"norm2", "norm2", CG_SAME_INTERVAL},
           [CGDIST_VAR] = {"var", "variance", CG_SAME_INTERVAL},
           [CGDIST_MEDIAN] = {"median", "median", CG_SAME_QUANTITY},
           [CGDIST_PERCENTILE] = {"p", "percentile", CG_SAME_QUANTITY}};

cg_text cg_statistic_name(const cgdist_statistic *s) {
    cg_text text;
    cg_format(text.text, sizeof text.text, "%s%s", s->name ? s->name : ops[s->op].name,
              !s->name && s->op == CGDIST_PERCENTILE ? cg_real_text(s->percent).text : "");
    return text;
}

/* Each period stands at its middle, in the input's own units. */
static void set_periods(const cg_reduction *of, const cg_time_groups *dates, cg_metadata *m) {
    const cg_axis *time = &cg_array_metadata(of->a)->axis[dates->labels.axis];
    const int64_t count = of->groups->count;
    double *middles = cg_store_calloc(&m->store, 3 * count, sizeof *middles);
    if (!middles)
        return;
    double *bounds = middles + count;
    for (int64_t g = 0; g < count; g++) {
        cg_instant ends[2];
        cg_period_bounds(dates->units.calendar, dates->part, of->groups->group[g].label, ends);
        middles[g] = (double)cg_time_value(&dates->units, ends[0] + (ends[1] - ends[0]) / 2);
        for (int end = 0; end < 2; end++)
            bounds[2 * g + end] = (double)cg_time_value(&dates->units, ends[end]);
    }
    cg_variable *coordinate = cg_variable_with(&m->store, time->coordinate, count, CG_F64, middles);
    if (!coordinate)
        return;
    coordinate->along[0] = of->first;
    cg_set_bounds(&m->store, coordinate, CG_F64, bounds);
    cg_set_axis(m, of->first, time->name, coordinate, time->unlimited);
}

static bool is_kept(const cg_reduction *of, const char *name) {
    const int axis = cg_axis_named(cg_array_metadata(of->a), name);
    return axis >= 0 && !cg_is_reduced(of, axis);
}

static void set_labels(const cg_reduction *of, const char *stem, cg_metadata *m) {
    const cg_group *group = of->groups->group;
    const int64_t count = of->groups->count;
    const cg_kind kind = group[0].label > -INT32_MAX && group[count - 1].label <= INT32_MAX ? CG_I32 : CG_I64;
    const char *name = stem;
    for (int n = 2; name && is_kept(of, name); n++)
        name = cg_store_print(&m->store, "%s_%d", stem, n);
    void *labels = cg_store_calloc(&m->store, count, (size_t)cg_kind_size(kind));
    for (int64_t g = 0; labels && g < count; g++)
        cg_set_value(kind, labels, g, (long double)group[g].label);
    if (name && labels)
        cg_set_axis(m, of->first, name, cg_new_coordinate(&m->store, name, of->first, count, kind, labels), false);
}

/* A factor of a product of units, in UDUNITS' notation. */
static const char *factor(cg_metadata *m, const char *units) {
    const bool is_word = strspn(units, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_") == strlen(units);
    return is_word ? units : cg_store_print(&m->store, "(%s)", units);
}

static bool is_plain(const char *units) {
    return !units || !*units || strcmp(units, "1") == 0;
}

static void set_units(const cg_reduction *of, cgdist_reduction op, cg_metadata *m) {
    const char *units = cg_attribute_text(&m->attributes, "units"), *weights = of->weights ? of->weights->units : NULL;
    const char *first = is_plain(units) ? NULL : factor(m, units),
               *second = is_plain(weights) ? NULL : factor(m, weights);
    if (op == CGDIST_VAR && first)
        cg_set_text(m, "units", cg_store_print(&m->store, "%s^2", first));
    else if (op == CGDIST_SUM && units && second)
        cg_set_text(m, "units", first ? cg_store_print(&m->store, "%s %s", first, second) : weights);
}

void cg_describe_statistic(const cg_reduction *of, const cg_time_groups *dates, const cgdist_statistic *statistic,
                           cg_result *dataset) {
    const cgdist_reduction op = statistic->op;
    cg_result_describe(dataset, &of->results, of->scalar, cg_statistic_type(&of->rules, op));
    cg_metadata *m = dataset->metadata;
    if (of->reported || !m)
        return;
    const cg_metadata *from = cg_array_metadata(of->a);
    if (dates && cg_is_period(dates->part))
        set_periods(of, dates, m);
    else if (of->groups)
        set_labels(of, dates ? cg_part_names[dates->part] : "group", m);
    cg_axis_use uses[CGDIST_MAX_AXES];
    for (int a = 0; a < of->a->whole.axes; a++)
        uses[a] = (cg_axis_use){cg_is_reduced(of, a) ? CG_AXIS_GONE : of->result_axis[a]};
    cg_metadata_take(m, from, uses);
    cg_metadata_inherit(m, from, ops[op].likeness);
    set_units(of, op, m);
    char method[128];
    cg_format(method, sizeof method, "%s", ops[op].method);
    if (op == CGDIST_PERCENTILE)
        cg_append(method, sizeof method, " (%s percent)", cg_real_text(statistic->percent).text);
    cg_add_cell_method(m, from, of->reduced, method);
}
