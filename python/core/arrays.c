/* The functions of cgdist.h that make arrays and views, and tell where their values lie. A new array keeps the call's
 * arguments alive, and with them its context and whatever it is made of. */
#include "python/core/core.h"

static PyObject *describe(PyObject *self, PyObject *array) {
    (void)self;
    handle *h;
    if (!to_handle(array, (void *)&h))
        return NULL;
    return Py_BuildValue("sNy", cgdist_dtype_name(cgdist_array_dtype(h->array)),
                         from_integers(cgdist_array_shape(h->array), cgdist_array_axes(h->array)),
                         cgdist_array_file(h->array));
}

static PyObject *borrow(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    PyObject *owner;
    cgdist_memory m, now;
    integers shape, strides;
    int element, slab;
    CGDIST_INIT(cgdist_memory, &m);
    CGDIST_INIT(cgdist_memory, &now);
    if (!PyArg_ParseTuple(args, "O&(O&iiO&O&O)p", to_handle, &h, to_address, &m.data, &m.gpu, &element, to_integers,
                          &shape, to_integers, &strides, &owner, &slab) ||
        !enter_library())
        return NULL;
    m.element = (cgdist_element)element;
    m.axes = shape.count;
    m.has_strides = strides.count > 0;
    memcpy(m.shape, shape.values, sizeof m.shape);
    memcpy(m.strides, strides.values, sizeof m.strides);
    const unsigned flags = slab ? CGDIST_SLAB : 0;
    cgdist_array *a = NULL;
    cgdist_status status;
    WITHOUT_GIL(status = cgdist_borrow(h->context, &m, flags, &a));
    const bool copied = a && cgdist_export(a, flags, &now) && now.data != m.data;
    return Py_BuildValue("NO", conclude_array(h->context, status, a, copied ? PyTuple_GetItem(args, 0) : args),
                         copied ? Py_True : Py_False);
}

static PyObject *export(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    int slab;
    cgdist_memory m;
    CGDIST_INIT(cgdist_memory, &m);
    if (!PyArg_ParseTuple(args, "O&p", to_handle, &h, &slab) || !enter_library())
        return NULL;
    const bool found = cgdist_export(h->array, slab ? CGDIST_SLAB : 0, &m);
    leave_library();
    if (!found)
        return Py_NewRef(Py_None);
    return Py_BuildValue("(NiiNNO)L", PyLong_FromVoidPtr(m.data), m.gpu, (int)m.element, from_integers(m.shape, m.axes),
                         from_integers(m.strides, m.axes), PyTuple_GetItem(args, 0), (long long)m.first_row);
}

static PyObject *gather(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    void *buffer;
    int slab;
    cgdist_status status;
    if (!PyArg_ParseTuple(args, "O&O&p", to_handle, &h, to_address, &buffer, &slab) || !enter_library())
        return NULL;
    WITHOUT_GIL(status = (slab ? cgdist_download_slab : cgdist_gather_all)(h->array, buffer));
    return conclude(h->context, status);
}

static PyObject *generate(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    int pattern, type;
    unsigned long long seed;
    integers shape;
    if (!PyArg_ParseTuple(args, "O&iKiO&", to_handle, &h, &pattern, &seed, &type, to_integers, &shape) ||
        !enter_library())
        return NULL;
    cgdist_array *a = NULL;
    cgdist_status status;
    WITHOUT_GIL(status = cgdist_generate(h->context, (cgdist_pattern)pattern, seed, (cgdist_dtype)type, shape.count,
                                         shape.values, &a));
    return conclude_array(h->context, status, a, args);
}

static PyObject *select_part(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    const char *selection;
    if (!PyArg_ParseTuple(args, "O&s", to_handle, &h, &selection) || !enter_library())
        return NULL;
    cgdist_array *a = NULL;
    cgdist_status status;
    WITHOUT_GIL(status = cgdist_select(h->array, selection, &a));
    return conclude_array(h->context, status, a, args);
}

static PyObject *transpose(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    integers given;
    int order[CGDIST_MAX_AXES];
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &h, to_integers, &given) || !enter_library())
        return NULL;
    for (int i = 0; i < CGDIST_MAX_AXES; i++)
        order[i] = (int)given.values[i];
    cgdist_array *a = NULL;
    cgdist_status status;
    WITHOUT_GIL(status = cgdist_transpose(h->array, order, &a));
    return conclude_array(h->context, status, a, args);
}

static PyObject *join(PyObject *self, PyObject *args) {
    (void)self;
    handle *h, *member;
    PyObject *members;
    const char *axis;
    int stacks, by_position;
    if (!PyArg_ParseTuple(args, "O&O!zpp", to_handle, &h, &PyTuple_Type, &members, &axis, &stacks, &by_position))
        return NULL;
    const int count = (int)cg_min(PyTuple_Size(members), INT32_MAX);
    const cgdist_array **arrays = (const cgdist_array **)PyMem_Calloc((size_t)count + 1, sizeof(cgdist_array *));
    for (int i = 0; arrays && i < count && to_handle(PyTuple_GetItem(members, i), (void *)&member); i++)
        arrays[i] = member->array;
    PyObject *result = arrays ? NULL : PyErr_NoMemory();
    if (!PyErr_Occurred() && enter_library()) {
        const cgdist_align align = by_position ? CGDIST_ALIGN_POSITION : CGDIST_ALIGN_AUTO;
        cgdist_array *a = NULL;
        cgdist_status status;
        WITHOUT_GIL(status = (stacks ? cgdist_stack : cgdist_join)(arrays, count, axis, align, &a));
        result = conclude_array(h->context, status, a, args);
    }
    PyMem_Free((void *)arrays);
    return result;
}

PyMethodDef array_functions[] = {
    {"describe", describe, METH_O},         {"borrow", borrow, METH_VARARGS},     {"export", export, METH_VARARGS},
    {"gather", gather, METH_VARARGS},       {"generate", generate, METH_VARARGS}, {"select", select_part, METH_VARARGS},
    {"transpose", transpose, METH_VARARGS}, {"join", join, METH_VARARGS},         {NULL}};
