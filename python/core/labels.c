/* Labels as tuples. Values are (element, bytes) for numbers and (element, list of bytes) for texts; an attribute is
 * (name, values), and a coordinate is (name, axes, values, attributes). */
#include "python/core/core.h"

static const int64_t element_sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};

static PyObject *from_values(cgdist_element element, const void *values, int64_t count) {
    if (element != CGDIST_TEXT)
        return Py_BuildValue("iy#", (int)element, values, (Py_ssize_t)(count * element_sizes[element]));
    PyObject *list = PyList_New(0);
    for (const char *const *text = (const char *const *)values; list && count-- > 0; text++)
        list = append(list, PyBytes_FromString(*text ? *text : ""));
    return Py_BuildValue("iN", (int)element, list);
}

static PyObject *from_attributes(const cgdist_attribute *attributes, int count) {
    PyObject *list = PyList_New(0);
    for (const cgdist_attribute *a = attributes; list && a < attributes + count; a++)
        list = append(list, Py_BuildValue("yN", a->name, from_values(a->element, a->values, a->count)));
    return list;
}

typedef struct {
    const cgdist_array *array;
    PyObject *labels;
} reading;

static void read_labels(void *user, const cgdist_labels *l) {
    reading *r = user;
    PyObject *list = PyList_New(0);
    for (const cgdist_coordinate *c = l->coordinates; list && c < l->coordinates + l->coordinate_count; c++) {
        int64_t along[CGDIST_MAX_AXES], count = 1;
        for (int i = 0; i < c->axes; i++)
            count *= cgdist_array_shape(r->array)[along[i] = c->along[i]];
        list = append(list, Py_BuildValue("yNNN", c->name, from_integers(along, c->axes),
                                          from_values(c->element, c->values, count),
                                          from_attributes(c->attributes, c->attribute_count)));
    }
    r->labels = list ? Py_BuildValue("NN", list, from_attributes(l->attributes, l->attribute_count)) : NULL;
}

static PyObject *labels(PyObject *self, PyObject *array) {
    (void)self;
    handle *h;
    if (!to_handle(array, (void *)&h) || !enter_library())
        return NULL;
    reading r = {h->array};
    Py_XDECREF(conclude(h->context, cgdist_visit_labels(h->array, read_labels, &r)));
    return r.labels;
}

static PyObject *dimensions(PyObject *self, PyObject *array) {
    (void)self;
    handle *h;
    if (!to_handle(array, (void *)&h) || !enter_library())
        return NULL;
    PyObject *list = PyList_New(0);
    for (int axis = 0; list && axis < cgdist_array_axes(h->array); axis++)
        list = append(list, Py_BuildValue("y", cgdist_axis_name(h->array, axis)));
    leave_library();
    return list;
}

/* The structs point into the Python objects, which outlast the call. This memory goes with the list `held`. */
static void *room(PyObject *held, Py_ssize_t count, size_t size) {
    PyObject *bytes = count < 0 ? NULL : PyByteArray_FromStringAndSize(NULL, (count + 1) * (Py_ssize_t)size);
    void *memory = bytes && PyList_Append(held, bytes) == 0 ? PyByteArray_AsString(bytes) : NULL;
    Py_XDECREF(bytes);
    return memory;
}

/* Gives the count, or -1. */
static Py_ssize_t to_values(PyObject *held, PyObject *pair, cgdist_element *element, const void **values) {
    PyObject *data;
    int kind;
    if (!PyArg_ParseTuple(pair, "iO", &kind, &data))
        return -1;
    *element = (cgdist_element)kind;
    if (kind >= 0 && kind < CG_COUNT(element_sizes))
        return (*values = PyBytes_AsString(data)) ? PyBytes_Size(data) / element_sizes[kind] : -1;
    const Py_ssize_t count = PyList_Size(data);
    const char **texts = (const char **)room(held, count, sizeof *texts);
    for (Py_ssize_t i = 0; texts && i < count; i++)
        if (!to_text(PyList_GetItem(data, i), (void *)&texts[i]))
            return -1;
    *values = (const void *)texts;
    return texts ? count : -1;
}

static bool to_attributes(PyObject *held, PyObject *list, const cgdist_attribute **attributes, int *count) {
    cgdist_attribute *a = room(held, PyList_Size(list), sizeof *a);
    *attributes = a;
    for (*count = 0; a && *count < PyList_Size(list); ++*count, a++) {
        PyObject *pair;
        if (!PyArg_ParseTuple(PyList_GetItem(list, *count), "yO", &a->name, &pair))
            return false;
        a->count = (int)to_values(held, pair, &a->element, &a->values);
        if (a->count < 0)
            return false;
    }
    return a;
}

static bool to_coordinates(PyObject *held, PyObject *list, cgdist_labels *l) {
    cgdist_coordinate *c = room(held, PyList_Size(list), sizeof *c);
    l->coordinates = c;
    for (; c && l->coordinate_count < PyList_Size(list); l->coordinate_count++, c++) {
        PyObject *pair, *attributes;
        integers along;
        if (!PyArg_ParseTuple(PyList_GetItem(list, l->coordinate_count), "yO&OO", &c->name, to_integers, &along, &pair,
                              &attributes) ||
            to_values(held, pair, &c->element, &c->values) < 0 ||
            !to_attributes(held, attributes, &c->attributes, &c->attribute_count))
            return false;
        for (c->axes = 0; c->axes < along.count; c->axes++)
            c->along[c->axes] = (int)along.values[c->axes];
    }
    return c;
}

static PyObject *label(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    PyObject *names, *coordinates, *attributes, *held = PyList_New(0), *result = NULL;
    cgdist_labels l;
    CGDIST_INIT(cgdist_labels, &l);
    bool ok =
        held && PyArg_ParseTuple(args, "O&O!OO", to_handle, &h, &PyList_Type, &names, &coordinates, &attributes) &&
        to_coordinates(held, coordinates, &l) && to_attributes(held, attributes, &l.attributes, &l.attribute_count);
    for (int axis = 0; ok && axis < cgdist_array_axes(h->array); axis++)
        ok = PyList_GetItem(names, axis) && to_text(PyList_GetItem(names, axis), (void *)&l.dimensions[axis]);
    if (ok && enter_library()) {
        cgdist_array *a = NULL;
        cgdist_status status;
        WITHOUT_GIL(status = cgdist_label(h->array, &l, &a));
        result = conclude_array(h->context, status, a, PyTuple_GetItem(args, 0));
    }
    Py_XDECREF(held);
    return result;
}

PyMethodDef label_functions[] = {
    {"labels", labels, METH_O}, {"dimensions", dimensions, METH_O}, {"label", label, METH_VARARGS}, {NULL}};
