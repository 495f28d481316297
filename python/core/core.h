/* cgdist._core, the part of the Python package that is in C. It keeps to the stable ABI, so one build serves every
 * Python from 3.10 on. Contexts and arrays are capsules; python/cgdist/_core.pyi lists the functions. */
#ifndef CG_PYTHON_CORE_H
#define CG_PYTHON_CORE_H

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <mpi.h> /* before the header that would leave it out */

#include "cgdist.h"

#include "cli/session.h"

/* What a capsule holds. */
typedef struct handle {
    cgdist_context *context;
    cgdist_array *array; /* NULL in a context's */
    PyObject *keep;      /* whatever must outlive it */
    struct handle *next; /* of those that wait to be freed */
} handle;

extern PyObject *error_class;

/* A capsule that takes over the array, or without one the context, even if this fails. An array's `keep` must keep its
 * context alive. */
PyObject *wrap(cgdist_context *context, cgdist_array *array, PyObject *keep);

/* The library serves one thread at a time. Entering waits for that, and fails if this thread is inside already. */
bool enter_library(void);
void leave_library(void);

/* A message for Python, with the keywords' names for those of flags. */
PyObject *message_text(const char *text);

/* Both leave the library, and raise the context's error unless `status` is CGDIST_OK. They give None, or the array. */
PyObject *conclude(cgdist_context *context, cgdist_status status);
PyObject *conclude_array(cgdist_context *context, cgdist_status status, cgdist_array *array, PyObject *keep);

typedef struct {
    int count;
    int64_t values[CGDIST_MAX_AXES];
} integers;

/* Converters for "O&": from a capsule, a tuple of integers, an integer, and bytes or None. */
int to_handle(PyObject *capsule, void *out);
int to_integers(PyObject *tuple, void *out);
int to_address(PyObject *number, void *out);
int to_text(PyObject *bytes, void *out);

PyObject *from_integers(const int64_t *values, int count);

/* Takes over the item, which may be NULL. Gives the list, or frees it and gives NULL. */
PyObject *append(PyObject *list, PyObject *item);

/* For a call that may take long, or wait for other ranks. */
#define WITHOUT_GIL(statement)                      \
    do {                                            \
        PyThreadState *state = PyEval_SaveThread(); \
        statement;                                  \
        PyEval_RestoreThread(state);                \
    } while (0)

extern PyMethodDef command_functions[], array_functions[], label_functions[], dlpack_functions[];

#endif
