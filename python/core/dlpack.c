/* DLPack's capsules, in the old form and that of version 1. The structs are laid out as its ABI says. */
#include "python/core/core.h"

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t axes;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct old_form {
    tensor tensor;
    void *owner;
    void (*deleter)(struct old_form *self);
} old_form;

typedef struct new_form {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct new_form *self);
    uint64_t flags;
    tensor tensor;
} new_form;

static const char old_name[] = "dltensor", new_name[] = "dltensor_versioned";

typedef struct {
    union {
        old_form old;
        new_form versioned;
    } form;
    PyObject *owner;
    integers shape, strides;
} exported;

/* A consumer may call this from any thread, and even after Python has ended. */
static void let_go(exported *e) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(e->owner);
        PyGILState_Release(state);
    }
    free(e);
}

static void delete_old(old_form *self) {
    let_go(self->owner);
}
static void delete_new(new_form *self) {
    let_go(self->owner);
}

/* A consumer renames the capsule that it takes, and calls the deleter itself. */
static void drop_unused(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (name && (strcmp(name, old_name) == 0 || strcmp(name, new_name) == 0))
        let_go(PyCapsule_GetPointer(capsule, name));
}

static PyObject *to_dlpack(PyObject *self, PyObject *args) {
    (void)self;
    exported given = {.owner = NULL};
    tensor t = {.lanes = 1};
    int versioned;
    unsigned long long flags;
    if (!PyArg_ParseTuple(args, "O&(ii)(bb)O&O&OpK", to_address, &t.data, &t.device_type, &t.device_id, &t.code,
                          &t.bits, to_integers, &given.shape, to_integers, &given.strides, &given.owner, &versioned,
                          &flags))
        return NULL;
    exported *e = malloc(sizeof *e);
    if (!e)
        return PyErr_NoMemory();
    *e = given;
    Py_INCREF(e->owner);
    t.axes = e->shape.count;
    t.shape = e->shape.values;
    t.strides = e->strides.values;
    if (versioned)
        e->form.versioned = (new_form){1, 0, e, delete_new, flags, t};
    else
        e->form.old = (old_form){t, e, delete_old};
    PyObject *capsule = PyCapsule_New(e, versioned ? new_name : old_name, drop_unused);
    if (!capsule)
        let_go(e);
    return capsule;
}

/* The capsule is read but not taken: whoever keeps it keeps the memory, and its own destructor frees that. */
static PyObject *from_dlpack(PyObject *self, PyObject *capsule) {
    (void)self;
    const new_form *versioned = PyCapsule_IsValid(capsule, new_name) ? PyCapsule_GetPointer(capsule, new_name) : NULL;
    const old_form *old = PyCapsule_IsValid(capsule, old_name) ? PyCapsule_GetPointer(capsule, old_name) : NULL;
    if (!old && !(versioned && versioned->major == 1))
        return PyErr_Format(PyExc_TypeError, "__dlpack__ did not give an unused capsule of version 1 or earlier");
    const tensor *t = old ? &old->tensor : &versioned->tensor;
    const unsigned long long address = (uintptr_t)t->data + t->byte_offset, flags = old ? 0 : versioned->flags;
    return Py_BuildValue("K(iii)NNK", address, t->code, t->bits, t->lanes, from_integers(t->shape, t->axes),
                         from_integers(t->strides, t->strides ? t->axes : 0), flags);
}

PyMethodDef dlpack_functions[] = {{"to_dlpack", to_dlpack, METH_VARARGS}, {"from_dlpack", from_dlpack, METH_O}, {NULL}};
