#include "ops/calc/look_up.h"
#include "array/axes.h"
#include "array/view.h"

#include <stdlib.h>

typedef struct {
    double label;
    int64_t index;
} entry;

static int by_label(const void *a, const void *b) {
    const double x = ((const entry *)a)->label, y = ((const entry *)b)->label;
    return (x > y) - (x < y);
}

static int axis_of_table(const cgdist_array *table, const char *dimension, cg_part part, cg_error *error) {
    const char *name = cg_part_names[part];
    int axis = cg_axis_named(cg_array_metadata(table), cg_is_period(part) ? dimension : name);
    if (axis < 0 && cg_is_period(part))
        axis = cg_axis_of_kind(table, CG_TIME);
    if (axis < 0 || !cg_coordinate_of(table, axis))
        cg_fail(error, "[%s.%s] needs a %s coordinate, which %s lacks: it is %s. cgdist reduce --by %s.%s makes one",
                dimension, name, cg_is_period(part) ? "time" : name, table->name, cg_axes_text(table).text, dimension,
                name);
    return axis;
}

/* In the order of their labels, for free(); those with none come last. */
static entry *entries_of(const cgdist_array *table, int axis, cg_part part, cg_error *error) {
    const int64_t count = table->whole.count[axis];
    cg_time_units units;
    cg_instant *instants = NULL;
    double *points = NULL;
    if (cg_is_period(part))
        cg_axis_instants(table, axis, &units, &instants, error);
    else
        points = cg_points_of(cg_coordinate_of(table, axis), error);
    entry *entries = cg_ok(error) ? cg_calloc(error, count, sizeof *entries) : NULL;
    for (int64_t i = 0; entries && (points || instants) && i < count; i++)
        entries[i] =
            (entry){instants ? (double)cg_part_label(units.calendar, instants[i], part) : fmin(points[i], INFINITY), i};
    if (entries)
        qsort(entries, (size_t)count, sizeof *entries, by_label);
    free(points);
    free(instants);
    return entries;
}

/* Replaces each date of `dated` by the index of its entry. */
static void match(const cgdist_array *table, const entry *entries, int64_t count, const cgdist_array *dated, int axis,
                  cg_calendar calendar, cg_part part, int64_t *steps) {
    for (int64_t i = 0; i < dated->whole.count[axis]; i++) {
        const entry key = {(double)cg_part_label(calendar, steps[i], part)};
        const entry *found = bsearch(&key, entries, (size_t)count, sizeof key, by_label);
        if (!found || (found > entries && found[-1].label == key.label) ||
            (found + 1 < entries + count && found[1].label == key.label)) {
            cg_fail(&table->context->error, "%s has %s for the %s of %s, which is step %lld of %s; %s", table->name,
                    found ? "several entries" : "no entry", cg_part_names[part],
                    cg_instant_text(calendar, steps[i]).text, (long long)i, dated->name,
                    found ? "reduce it --by that part first" : "select the times that it covers");
            return;
        }
        steps[i] = found->index;
    }
}

static cgdist_array *spread(const cgdist_array *table, int along, const cgdist_array *dated, int axis, cg_part part,
                            const int64_t *indices) {
    cg_view view = cg_whole_view(table);
    cg_axis_use uses[CGDIST_MAX_AXES];
    const cg_metadata *times = cg_array_metadata(dated);
    cg_metadata *m = cg_metadata_new(view.axes, &table->context->error);
    for (int a = 0; a < times->axes; a++)
        uses[a] = (cg_axis_use){a == axis ? along : CG_AXIS_GONE};
    cg_metadata_take(m, times, uses);
    memcpy(uses, view.uses, sizeof uses);
    uses[along] = (cg_axis_use){CG_AXIS_GONE};
    cg_metadata_take(m, cg_array_metadata(table), uses);
    cg_metadata_inherit(m, cg_array_metadata(table), CG_SAME_QUANTITY);
    view.shape[along] = dated->whole.count[axis];
    cg_use_indices(&view.uses[along], indices, view.shape[along], table->whole.count[along]);
    cg_text suffix;
    cg_format(suffix.text, sizeof suffix.text, "[%s.%s]", times->axis[axis].name, cg_part_names[part]);
    cgdist_array *result = m ? cg_array_view(table, &view, m, suffix.text) : NULL;
    cg_metadata_release(m);
    return result;
}

cgdist_array *cg_look_up(const cgdist_array *table, const cgdist_array *dated, int axis, cg_part part) {
    cg_error *error = &table->context->error;
    const int along = axis_of_table(table, cg_array_metadata(dated)->axis[axis].name, part, error);
    cg_time_units units;
    cg_instant *steps = NULL;
    entry *entries = cg_ok(error) && cg_axis_instants(dated, axis, &units, &steps, error)
                         ? entries_of(table, along, part, error)
                         : NULL;
    if (entries)
        match(table, entries, table->whole.count[along], dated, axis, units.calendar, part, steps);
    cgdist_array *result = cg_ok(error) ? spread(table, along, dated, axis, part, steps) : NULL;
    free(entries);
    free(steps);
    return result;
}
