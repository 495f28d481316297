/* Contexts, and the program's commands run on them. Python hands over the words of a command line and gets the JSON
 * back, so its keywords are the flags and its reports are the program's, with no second copy of either. */
#include "python/core/core.h"

#include <signal.h>
#include <unistd.h>

#define POLL_SECONDS 0.05
enum { MOST_WORDS = 1024, MOST_LENT = 64, MOST_RESULTS = CGDIST_MOST_STATISTICS };
enum { AS_COMMAND, AS_COPY, AS_OPEN }; /* the last two borrow a command's flags */

/* The call in progress, of which there is one at most. */
static struct {
    session session;
    char *command_line;
    PyObject *listener;   /* hears (level, text), or is None */
    PyThreadState *state; /* while the GIL is released */
    bool raised;          /* a callback has left an exception, which stops the call */
    double polled;
} call;

static void hear(void *user, cgdist_level level, const char *text) {
    (void)user;
    if (!call.state || call.raised || call.listener == Py_None)
        return;
    clear_progress(&call.session);
    PyEval_RestoreThread(call.state);
    PyObject *answer = PyObject_CallFunction(call.listener, "iN", (int)level, message_text(text));
    call.raised = !answer;
    Py_XDECREF(answer);
    PyEval_SaveThread();
}

static void show(void *user, const char *what, double fraction) {
    (void)user;
    if (call.state && call.session.config.progress)
        show_progress(&call.session, what, fraction);
}

/* Taking the GIL may mean waiting for another thread, so a short call never does. */
static cgdist_request poll_python(void *user) {
    (void)user;
    if (call.state && !call.raised && cg_now() - call.polled > POLL_SECONDS) {
        PyEval_RestoreThread(call.state);
        call.raised = PyErr_CheckSignals() < 0;
        PyEval_SaveThread();
        call.polled = cg_now();
    }
    return call.state && call.raised ? CGDIST_CANCEL : CGDIST_CONTINUE;
}

/* Enters the library, releases the GIL, and gives the session of those words; or NULL with an exception. A mistake in
 * the words is left in the session. */
static session *begin(PyObject *words, PyObject *listener) {
    char *argv[MOST_WORDS] = {NULL};
    const Py_ssize_t count = PyTuple_Size(words);
    if (count >= MOST_WORDS)
        PyErr_Format(error_class, "a call takes at most %d values", MOST_WORDS - 1);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        to_text(PyTuple_GetItem(words, i), (void *)&argv[i + 1]);
    if (PyErr_Occurred() || !enter_library())
        return NULL;
    session *s = memset(&call.session, 0, sizeof *s);
    s->root = s->embedded = true;
    call.command_line = shell_words((int)count, argv + 1);
    if (parse_arguments((int)count + 1, argv, &s->args))
        session_configure(s, call.command_line);
    call.listener = listener;
    call.raised = false;
    call.polled = cg_now();
    call.state = PyEval_SaveThread();
    return s;
}

static void end(session *s) {
    clear_progress(s);
    session_free_arrays(s);
    free(call.command_line);
    PyEval_RestoreThread(call.state);
    call.state = NULL;
}

static pid_t starter;
static bool stop_at_exit = true;

static void stop(void) {
    if (stop_at_exit && starter == getpid())
        (void)cgdist_stop(); /* there is no one left to tell */
}

/* Libraries that MPI loads may take Ctrl-C over. */
static bool start_mpi(void) {
    struct sigaction interrupt;
    if (starter)
        return true;
    if (sigaction(SIGINT, NULL, &interrupt) != 0 || cgdist_start_as_guest() < 0 ||
        sigaction(SIGINT, &interrupt, NULL) != 0)
        return false;
    starter = getpid();
    return Py_AtExit(stop) == 0;
}

static PyObject *create(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *words, *listener;
    int has_comm, comm, gpu;
    if (!PyArg_ParseTuple(args, "O!piiO", &PyTuple_Type, &words, &has_comm, &comm, &gpu, &listener))
        return NULL;
    if (!start_mpi())
        return PyErr_Format(error_class, "cannot start MPI, or it has been finalized");
    session *s = begin(words, listener);
    if (!s)
        return NULL;
    cgdist_config config = s->config;
    config.gpu = gpu;
    config.keep_memory = true;
    config.message = hear;
    config.progress = show;
    config.poll = poll_python;
    if (cg_ok(&s->args.error))
        session_accept(s, has_comm ? cgdist_create(MPI_Comm_f2c(comm), &config, &s->context)
                                   : cgdist_create_world(&config, &s->context));
    end(s);
    cgdist_context *c = s->context;
    PyObject *text = PyErr_Occurred() || cg_ok(&s->args.error) ? NULL : message_text(s->args.error.text);
    if (text)
        PyErr_SetObject(error_class, text);
    Py_XDECREF(text);
    if (PyErr_Occurred())
        cgdist_destroy(c);
    leave_library();
    if (PyErr_Occurred())
        return NULL;
    const int rank = cgdist_rank(c), ranks = cgdist_ranks(c), index = cgdist_rank_binding(c, rank)->gpu;
    PyObject *stream = PyLong_FromVoidPtr(cgdist_stream(c));
    return Py_BuildValue("NiiiN", wrap(c, NULL, NULL), rank, ranks, index, stream);
}

static void perform(session *s, int how) {
    s->options.output = s->args.value[OPT_OUTPUT];
    if (how == AS_COMMAND) {
        run_command(s);
        return;
    }
    cgdist_array *a = session_open(s, s->args.operands[0], false);
    if (a && how == AS_OPEN && s->array_count == 1)
        s->lent.results[0] = s->arrays[--s->array_count];
    else if (a && start_report(s, cgdist_copy(a, &s->options, s->lent.results)))
        finish_report(s);
}

/* Gives the report for free(), or NULL. */
static char *perform_to_json(session *s, int how) {
    char *report = NULL;
    size_t size = 0;
    s->json = true;
    s->out = open_memstream(&report, &size);
    s->j = (json){s->out, .bare_non_finite = true};
    if (s->out && cg_ok(&s->args.error))
        perform(s, how);
    const bool failed = !s->out || ferror(s->out);
    if ((s->out && fclose(s->out) != 0) || failed)
        s->args.error = (cg_error){CGDIST_ERROR, "out of host memory"};
    return report;
}

static int take_lent(PyObject *pairs, cgdist_input *lent) {
    const Py_ssize_t count = PyTuple_Size(pairs);
    if (count > MOST_LENT)
        PyErr_Format(error_class, "a call takes at most %d arrays", MOST_LENT);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        handle *h;
        if (PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sO&", &lent[i].name, to_handle, &h))
            lent[i].array = h->array;
    }
    return PyErr_Occurred() ? -1 : (int)count;
}

/* Every result is wrapped or freed. */
static PyObject *wrap_results(cgdist_context *context, cgdist_array **results, PyObject *keep) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (int i = 0; i < MOST_RESULTS && results[i]; i++)
        if (list)
            list = append(list, wrap(context, results[i], keep));
        else
            cgdist_free(results[i]);
    return list;
}

static PyObject *run(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *owner, *words, *pairs, *listener;
    handle *h;
    int how, wanted, on_device;
    unsigned calc_flags;
    cgdist_input lent[MOST_LENT];
    cgdist_array *results[MOST_RESULTS] = {NULL};
    if (!PyArg_ParseTuple(args, "OO!O!iiIpO", &owner, &PyTuple_Type, &words, &PyTuple_Type, &pairs, &how, &wanted,
                          &calc_flags, &on_device, &listener) ||
        !to_handle(owner, (void *)&h))
        return NULL;
    const int lent_count = take_lent(pairs, lent);
    session *s = lent_count < 0 ? NULL : begin(words, listener);
    if (!s)
        return NULL;
    s->context = h->context;
    s->lent = (lending){lent, lent_count, wanted ? results : NULL, (int)cg_min(wanted, MOST_RESULTS), calc_flags};
    s->options.on_device = on_device;
    char *report = perform_to_json(s, how);
    end(s);
    const cg_error *error = &s->args.error;
    PyObject *arrays = wrap_results(h->context, results, calc_flags & CGDIST_LAZY ? args : owner);
    PyObject *outcome =
        arrays ? Py_BuildValue("iNyN", (int)error->status, message_text(error->text), report, arrays) : NULL;
    free(report);
    leave_library();
    return outcome;
}

static PyObject *list_options(PyObject *self, PyObject *args) {
    (void)self;
    const char *name;
    PyObject *list = PyArg_ParseTuple(args, "s", &name) ? PyList_New(0) : NULL;
    for (int c = 0; c < CMD_COUNT; c++)
        for (int o = 0; list && o < OPT_COUNT && strcmp(commands[c].name, name) == 0; o++)
            if (takes((command_id)c, (option_id)o))
                list =
                    append(list, Py_BuildValue("szNN", options[o].name, options[o].value, message_text(options[o].help),
                                               PyBool_FromLong(accumulates((option_id)o))));
    return list;
}

static PyObject *agree(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    const char *problem;
    cgdist_status status;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &h, to_text, &problem) || !enter_library())
        return NULL;
    WITHOUT_GIL(status = cgdist_agree(h->context, problem));
    return conclude(h->context, status);
}

static PyObject *trim(PyObject *self, PyObject *context) {
    (void)self;
    handle *h;
    if (!to_handle(context, (void *)&h) || !enter_library())
        return NULL;
    cgdist_trim(h->context);
    return conclude(h->context, CGDIST_OK);
}

static PyObject *make_stream_wait(PyObject *self, PyObject *args) {
    (void)self;
    handle *h;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &h, to_address, &stream) || !enter_library())
        return NULL;
    return conclude(h->context, cgdist_make_stream_wait(h->context, stream));
}

static PyObject *mpi_version(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0, started = 0;
    if (MPI_Get_library_version(text, &length) != MPI_SUCCESS || MPI_Initialized(&started) != MPI_SUCCESS)
        return PyErr_Format(error_class, "MPI does not say what it is");
    return Py_BuildValue("sN", text, PyBool_FromLong(started));
}

static PyObject *abandon_mpi(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    stop_at_exit = false;
    return Py_NewRef(Py_None);
}

PyMethodDef command_functions[] = {{"create", create, METH_VARARGS},
                                   {"run", run, METH_VARARGS},
                                   {"options", list_options, METH_VARARGS},
                                   {"agree", agree, METH_VARARGS},
                                   {"trim", trim, METH_O},
                                   {"make_stream_wait", make_stream_wait, METH_VARARGS},
                                   {"mpi_version", mpi_version, METH_NOARGS},
                                   {"abandon_mpi", abandon_mpi, METH_NOARGS},
                                   {NULL}};
