/* The module, its capsules, and the lock around the library. All of this runs under the GIL. */
#include "python/core/core.h"

#include "base/flags.h"

static const char capsule_name[] = "cgdist.handle";

PyObject *error_class;
static PyThread_type_lock lock;
static unsigned long holder; /* the thread that has it, or 0 */
static handle *doomed;       /* dropped by Python, perhaps while the library was busy */

static bool try_to_enter(void) {
    if (!PyThread_acquire_lock(lock, NOWAIT_LOCK))
        return false;
    holder = PyThread_get_thread_ident();
    return true;
}

bool enter_library(void) {
    if (holder == PyThread_get_thread_ident()) {
        PyErr_SetString(error_class, "cgdist was called from inside one of its own calls, as by a signal handler");
        return false;
    }
    while (!try_to_enter()) {
        WITHOUT_GIL(if (PyThread_acquire_lock_timed(lock, 50000, 1) == PY_LOCK_ACQUIRED) PyThread_release_lock(lock));
        if (PyErr_CheckSignals() < 0)
            return false;
    }
    return true;
}

/* Letting go of an owner may run any Python code, so that comes after the lock is free. */
void leave_library(void) {
    handle *freed = doomed;
    doomed = NULL;
    for (const handle *h = freed; h; h = h->next)
        if (h->array)
            cgdist_free(h->array);
        else
            cgdist_destroy(h->context);
    holder = 0;
    PyThread_release_lock(lock);
    for (handle *next; freed; freed = next) {
        next = freed->next;
        Py_XDECREF(freed->keep);
        PyMem_Free(freed);
    }
}

static void drop(handle *h) {
    h->next = doomed;
    doomed = h;
    if (try_to_enter())
        leave_library();
}

static void drop_capsule(PyObject *capsule) {
    drop(PyCapsule_GetPointer(capsule, capsule_name));
}

/* Without memory for a handle, what it was to hold stays for good, and so must what that needs. */
PyObject *wrap(cgdist_context *context, cgdist_array *array, PyObject *keep) {
    handle *h = PyMem_Malloc(sizeof *h);
    Py_XINCREF(keep);
    if (!h)
        return PyErr_NoMemory();
    *h = (handle){context, array, keep};
    PyObject *capsule = PyCapsule_New(h, capsule_name, drop_capsule);
    if (!capsule)
        drop(h);
    return capsule;
}

PyObject *message_text(const char *text) {
    char plain[CG_ERROR_TEXT];
    cg_without_flags(text, plain, sizeof plain);
    return PyUnicode_DecodeUTF8(plain, (Py_ssize_t)strlen(plain), "backslashreplace");
}

PyObject *conclude(cgdist_context *context, cgdist_status status) {
    PyObject *text = status == CGDIST_OK || PyErr_Occurred() ? NULL : message_text(cgdist_error(context));
    leave_library();
    if (text)
        PyErr_SetObject(error_class, text);
    Py_XDECREF(text);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *conclude_array(cgdist_context *context, cgdist_status status, cgdist_array *array, PyObject *keep) {
    PyObject *none = conclude(context, status);
    Py_XDECREF(none);
    return none ? wrap(context, array, keep) : NULL;
}

int to_handle(PyObject *capsule, void *out) {
    return (*(handle **)out = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

int to_integers(PyObject *tuple, void *out) {
    integers *list = out;
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > CGDIST_MAX_AXES)
        PyErr_Format(error_class, "an array has at most %d axes", CGDIST_MAX_AXES);
    *list = (integers){0};
    for (; list->count < count && !PyErr_Occurred(); list->count++)
        list->values[list->count] = PyLong_AsLongLong(PyTuple_GetItem(tuple, list->count));
    return !PyErr_Occurred();
}

int to_address(PyObject *number, void *out) {
    *(void **)out = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int to_text(PyObject *bytes, void *out) {
    *(char **)out = NULL;
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char **)out, NULL) == 0;
}

PyObject *from_integers(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *append(PyObject *list, PyObject *item) {
    if (!item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cgdist._core", .m_size = -1};
    PyMethodDef *const functions[] = {command_functions, array_functions, label_functions, dlpack_functions};
    lock = PyThread_allocate_lock();
    error_class =
        PyErr_NewExceptionWithDoc("cgdist.Error", "Bad input or a failure. Every rank raises it.", NULL, NULL);
    PyObject *module = !error_class ? NULL : lock ? PyModule_Create(&definition) : PyErr_NoMemory();
    bool ok = module && PyModule_AddObjectRef(module, "Error", error_class) == 0 &&
              PyModule_AddStringConstant(module, "version", cgdist_version()) == 0 &&
              PyModule_AddIntConstant(module, "most_inputs", CGDIST_MAX_INPUTS) == 0 &&
              PyModule_AddIntConstant(module, "most_operations", CGDIST_MAX_OPERATIONS) == 0;
    for (int i = 0; ok && i < CG_COUNT(functions); i++)
        ok = PyModule_AddFunctions(module, functions[i]) == 0;
    if (!ok)
        Py_CLEAR(module);
    return module;
}
