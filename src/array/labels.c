/* An array's metadata to and from the plain structs of the public header. */
#include "array/source.h"
#include "array/view.h"
#include "runtime/options.h"

_Static_assert((int)CGDIST_UINT64 == CG_U64 && (int)CGDIST_FLOAT64 == CG_F64, "the numbers' kinds are in one order");

void cgdist_labels_init(cgdist_labels *labels, size_t size) {
    cg_give_defaults(labels, size, &(cgdist_labels){0}, sizeof *labels);
}

static void take_attributes(cg_store *store, cg_attributes *list, const cgdist_attribute *given, int count) {
    for (const cgdist_attribute *a = given; a < given + count && cg_ok(store->error); a++) {
        const bool text = a->element == CGDIST_TEXT;
        if (!a->name || !*a->name || !a->values || a->count < 1 ||
            !(text || a->element == CGDIST_INT64 || a->element == CGDIST_FLOAT64)) {
            cg_fail(store->error, "an attribute needs a name, and one or more texts, i64 or f64");
            return;
        }
        const char *const *texts = text ? (const char *const *)a->values : NULL;
        cg_set_attribute(store, list,
                         (cg_attribute){a->name, .text = texts && a->count == 1 ? *texts : NULL,
                                        .integers = a->element == CGDIST_INT64 ? a->values : NULL,
                                        .reals = a->element == CGDIST_FLOAT64 ? a->values : NULL,
                                        .count = a->count > 1 ? a->count : 0, .texts = a->count > 1 ? texts : NULL});
    }
}

static bool fits(const cgdist_array *a, const cgdist_coordinate *c) {
    uint64_t seen = 0;
    bool ok = c->name && *c->name && c->values && c->axes >= 0 && c->axes <= cg_axes_of(a) &&
              (c->element == CGDIST_TEXT || ((unsigned)c->element <= CGDIST_FLOAT64 && c->element != CGDIST_FLOAT16));
    for (int i = 0; ok && i < c->axes; i++) {
        ok = c->along[i] >= 0 && c->along[i] < cg_axes_of(a) && !(seen >> c->along[i] & 1);
        seen |= (uint64_t)ok << (ok ? c->along[i] : 0);
    }
    return ok ||
           cg_fail(&a->context->error, "a coordinate needs a name, numbers or texts, and distinct axes of %s", a->name);
}

static void take_coordinate(cg_metadata *m, const cgdist_array *a, const cgdist_coordinate *c) {
    cg_store *store = &m->store;
    const bool text = c->element == CGDIST_TEXT;
    cg_variable v = {cg_store_print(store, "%s", c->name), .axes = c->axes,
                     .type = text ? (cg_value_type){CG_STRINGS} : cg_numbers_of_kind((cg_kind)c->element)};
    int64_t lengths[CGDIST_MAX_AXES];
    for (int i = 0; i < c->axes; i++)
        lengths[i] = a->whole.count[v.along[i] = c->along[i]];
    v.whole = cg_box_of(c->axes, lengths);
    void *values = cg_store_copy(store, c->values, (size_t)(cg_box_size(&v.whole) * cg_value_size(v.type)));
    for (int64_t i = 0; text && values && i < cg_box_size(&v.whole); i++)
        ((const char **)values)[i] = cg_store_print(store, "%s", ((const char **)values)[i]);
    v.values = values;
    take_attributes(store, &v.attributes, c->attributes, c->attribute_count);
    const cg_variable *kept = cg_store_copy(store, &v, sizeof v);
    if (!cg_ok(store->error))
        return;
    if (c->axes == 1 && cg_axis_named(m, c->name) == c->along[0])
        cg_set_axis(m, c->along[0], NULL, kept, false);
    else
        cg_set_auxiliary(m, kept);
}

cgdist_status cgdist_label(const cgdist_array *a, const cgdist_labels *labels, cgdist_array **result) {
    cgdist_context *c = a->context;
    cgdist_labels l = {0};
    cg_enter(c);
    cg_metadata *m =
        cg_take_options(&l, sizeof l, labels, &c->error) ? cg_metadata_new(cg_axes_of(a), &c->error) : NULL;
    if (!m)
        return cg_array_deliver(c, NULL, result);
    for (int axis = 0; axis < cg_axes_of(a); axis++)
        if (l.dimensions[axis])
            cg_set_axis(m, axis, l.dimensions[axis], NULL, false);
    for (int i = 0; i < l.coordinate_count && fits(a, &l.coordinates[i]); i++)
        take_coordinate(m, a, &l.coordinates[i]);
    take_attributes(&m->store, &m->attributes, l.attributes, l.attribute_count);
    const cg_view whole = cg_whole_view(a);
    cgdist_array *labelled = cg_array_view(a, &whole, m, NULL);
    if (labelled)
        labelled->units = cg_attribute_text(&m->attributes, "units");
    cg_metadata_release(m);
    return cg_array_deliver(c, labelled, result);
}

static const cgdist_attribute *give_attributes(cg_store *store, const cg_attributes *list) {
    cgdist_attribute *out = cg_store_calloc(store, list->count, sizeof *out);
    for (int i = 0; out && i < list->count; i++) {
        const cg_attribute *a = &list->items[i];
        const void *texts = a->texts ? (const void *)a->texts : (const void *)&a->text;
        out[i] = a->reals      ? (cgdist_attribute){a->name, CGDIST_FLOAT64, cg_attribute_count(a), a->reals}
                 : a->integers ? (cgdist_attribute){a->name, CGDIST_INT64, cg_attribute_count(a), a->integers}
                               : (cgdist_attribute){a->name, CGDIST_TEXT, a->texts ? cg_attribute_count(a) : 1, texts};
    }
    return out;
}

/* Characters become texts, each of `letters` of them. */
static const void *as_texts(cg_store *store, const char *characters, int64_t count, int64_t letters) {
    const char **texts = (const char **)cg_store_calloc(store, count, sizeof *texts);
    for (int64_t i = 0; texts && characters && i < count; i++)
        texts[i] = cg_store_print(store, "%.*s", (int)letters, characters + i * letters);
    return (const void *)texts;
}

/* Passes over NULL, and a variable with an axis of its own unless that holds the letters of a text. */
static void give_coordinate(cg_store *store, const cg_variable *v, cgdist_coordinate *list, int *count) {
    if (!v || !list)
        return;
    const bool spelt = v->type.form == CG_CHARACTERS && v->axes > 0 && v->along[v->axes - 1] == CG_OWN_AXIS;
    cgdist_coordinate c = {v->name, v->type.form == CG_NUMBERS ? (cgdist_element)v->type.kind : CGDIST_TEXT,
                           v->axes - spelt, .attribute_count = v->attributes.count};
    for (int i = 0; i < c.axes; i++)
        if ((c.along[i] = v->along[i]) == CG_OWN_AXIS)
            return;
    const int64_t size = cg_box_size(&v->whole), letters = spelt ? v->whole.count[c.axes] : 1;
    void *values = cg_store_calloc(store, size, (size_t)cg_value_size(v->type));
    cg_variable_read(v, &v->whole, values, store->error);
    c.values =
        v->type.form == CG_CHARACTERS ? as_texts(store, values, size / letters, letters * v->type.width) : values;
    c.attributes = give_attributes(store, &v->attributes);
    list[(*count)++] = c;
}

cgdist_status cgdist_visit_labels(const cgdist_array *a, void (*visit)(void *user, const cgdist_labels *labels),
                                  void *user) {
    cg_error *error = &a->context->error;
    cg_enter(a->context);
    const cg_metadata *m = cg_array_metadata(a);
    cg_store store = {error};
    cgdist_coordinate *list = cg_store_calloc(&store, m->axes + m->auxiliary_count + m->mapping_count, sizeof *list);
    cgdist_labels l = {sizeof l, .coordinates = list, .attributes = give_attributes(&store, &m->attributes),
                       .attribute_count = m->attributes.count};
    for (int axis = 0; axis < m->axes; axis++) {
        l.dimensions[axis] = m->axis[axis].name;
        give_coordinate(&store, m->axis[axis].coordinate, list, &l.coordinate_count);
    }
    for (int i = 0; i < m->auxiliary_count; i++)
        give_coordinate(&store, m->auxiliary[i], list, &l.coordinate_count);
    for (int i = 0; i < m->mapping_count; i++)
        give_coordinate(&store, m->mapping[i].variable, list, &l.coordinate_count);
    if (cg_ok(error))
        visit(user, &l);
    cg_store_release(&store);
    return error->status;
}
