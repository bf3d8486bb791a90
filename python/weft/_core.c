/*
 * The calls of libweft that the Python package needs in the caller.
 *
 * The library wants one thread at a time on a handle.  The interpreter's lock sees to that: a call
 * gives it up only while it uses nothing that another thread could reach.
 */
#include "_core.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <weft.h>

enum { TRACE_WAIT_MS = 100, MOST_TAKEN = 256, BACKTRACE_BYTES = 32768 };

/* An outcome, whose value Python reads in place as a buffer. */
typedef struct {
	PyObject base;
	weft_outcome *outcome;
} Outcome;

/* A spawner that runs Python, and the scope that is open on it. */
typedef struct {
	PyObject base;
	weft_spawner *spawner;
	weft_fn *function;
	weft_scope *scope;
	PyObject *printed; /* (index, descriptor, bytes) for each piece of live output */
	int bell;          /* an eventfd that ends a wait */
	bool has_rung;
} Engine;

/* Each is 0 where there is no limit. */
struct limits {
	long long timeout_ms, memory, cpu_ms, processes;
};
#define LIMITS(limits) &(limits).timeout_ms, &(limits).memory, &(limits).cpu_ms, &(limits).processes

static PyTypeObject *outcome_type;

static PyObject *
os_error(void)
{
	return PyErr_SetFromErrno(PyExc_OSError);
}

static void
free_object(PyObject *self)
{
	PyObject *type = (PyObject *)Py_TYPE(self);

	PyObject_Free(self);
	Py_DECREF(type);
}

static void
outcome_free(Outcome *self)
{
	weft_outcome_free(self->outcome);
	free_object(&self->base);
}

static int
outcome_buffer(Outcome *self, Py_buffer *view, int flags)
{
	weft_bytes value = self->outcome->value;

	return PyBuffer_FillInfo(
	    view, &self->base, (void *)value.data, (Py_ssize_t)value.size, 0, flags);
}

static PyObject *
outcome_ending(Outcome *self, PyObject *Py_UNUSED(args))
{
	const weft_outcome *outcome = self->outcome;
	char text[256];

	weft_describe(outcome, text, sizeof(text));
	return Py_BuildValue("ssiNz", weft_kind_name(outcome->kind),
	    weft_cause_name(outcome->cause), outcome->code, PyUnicode_DecodeFSDefault(text),
	    outcome->trace != NULL ? outcome->trace->runtime_stack : NULL);
}

static PyObject *
outcome_backtrace(Outcome *self, PyObject *Py_UNUSED(args))
{
	char text[BACKTRACE_BYTES];
	PyThreadState *thread = PyEval_SaveThread();
	int length = weft_backtrace(self->outcome, text, sizeof(text));

	PyEval_RestoreThread(thread);
	return length == -1 ? os_error() : PyUnicode_DecodeFSDefault(text);
}

/* The bytes objects of a list as an array that ends with NULL.  It borrows from the list. */
static const char **
strings_of(PyObject *list)
{
	Py_ssize_t count = PyList_Size(list);
	const char **strings = PyMem_Calloc((size_t)count + 1, sizeof(*strings));

	if (strings == NULL)
		PyErr_NoMemory();
	for (Py_ssize_t i = 0; strings != NULL && i < count; i++) {
		if ((strings[i] = PyBytes_AsString(PyList_GetItem(list, i))) == NULL) {
			PyMem_Free(strings);
			return NULL;
		}
	}
	return strings;
}

static PyObject *
engine_new(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords))
{
	Engine *self = (Engine *)PyType_GenericAlloc(type, 0);

	if (self == NULL)
		return NULL;
	if ((self->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) == -1)
		os_error();
	else if ((self->printed = PyList_New(0)) != NULL)
		return &self->base;
	Py_DECREF(&self->base);
	return NULL;
}

static PyObject *
engine_start(Engine *self, PyObject *args)
{
	const char **argv = NULL, **environment = NULL;
	PyObject *words, *variables;
	weft_outcome *outcome = NULL;
	char ending[256];

	if (!PyArg_ParseTuple(args, "O!O!", &PyList_Type, &words, &PyList_Type, &variables))
		return NULL;
	if ((argv = strings_of(words)) != NULL && (environment = strings_of(variables)) != NULL) {
		weft_spec spec = { .argv = argv, .environment = environment };
		PyThreadState *thread = PyEval_SaveThread();

		if ((self->spawner = weft_spawner_exec(&spec, &outcome)) != NULL)
			self->function = weft_lookup(self->spawner, "task");
		PyEval_RestoreThread(thread);
		if (self->spawner == NULL && outcome != NULL) {
			weft_describe(outcome, ending, sizeof(ending));
			PyErr_Format(PyExc_RuntimeError, "%s: %s\n%s", argv[0], ending,
			    (const char *)outcome->diagnostics.data);
		} else if (self->function == NULL) {
			os_error();
		}
	}
	weft_outcome_free(outcome);
	PyMem_Free(argv);
	PyMem_Free(environment);
	return self->function != NULL ? Py_NewRef(Py_None) : NULL;
}

/* Waits until the old scope's processes, and the old spawner if there is a new one, are gone. */
static void
replace_spawner(Engine *self, weft_spawner *spawner)
{
	weft_spawner *old = spawner != self->spawner ? self->spawner : NULL;
	weft_scope *scope = self->scope;
	PyThreadState *thread;

	self->spawner = spawner;
	self->scope = NULL;
	thread = PyEval_SaveThread();
	weft_close(scope);
	weft_spawner_free(old);
	PyEval_RestoreThread(thread);
}

static PyObject *
engine_prepare(Engine *self, PyObject *args)
{
	weft_descriptor log;
	weft_spec spec = { .fn = self->function, .descriptors = &log };
	PyThreadState *thread;
	weft_scope *scope;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(args, "y#i", &spec.input.data, &size, &log.fd))
		return NULL;
	spec.input.size = (size_t)size;
	spec.descriptor_count = log.fd != -1;
	log.as = log.fd;
	thread = PyEval_SaveThread();
	scope = weft_prepare_open(self->spawner, &spec);
	PyEval_RestoreThread(thread);
	return (self->scope = scope) != NULL ? Py_NewRef(Py_None) : os_error();
}

static PyObject *
engine_adopt(Engine *self, PyObject *Py_UNUSED(args))
{
	weft_spawner *prepared = weft_prepared(self->scope);

	if (prepared == NULL)
		return os_error();
	replace_spawner(self, prepared);
	Py_RETURN_NONE;
}

/* A failure leaves its exception set, for engine_take to find. */
static void
keep_printed(void *context, const weft_event *event)
{
	Engine *self = context;
	PyObject *piece;

	if (PyErr_Occurred() ||
	    (event->type != WEFT_EVENT_STDOUT && event->type != WEFT_EVENT_STDERR))
		return;
	piece = Py_BuildValue("niy#", (Py_ssize_t)event->index,
	    event->type == WEFT_EVENT_STDOUT ? 1 : 2, event->piece.data,
	    (Py_ssize_t)event->piece.size);
	if (piece != NULL)
		PyList_Append(self->printed, piece);
	Py_XDECREF(piece);
}

/* The rules are (paths, network, programs), where each path comes with its access. */
static bool
confine(weft_run *run, PyObject *rules)
{
	weft_sandbox *sandbox;
	int network, programs;
	PyObject *paths;

	if (!PyArg_ParseTuple(rules, "O!pp", &PyList_Type, &paths, &network, &programs))
		return false;
	sandbox = weft_sandbox_new();
	for (Py_ssize_t i = 0; i < PyList_Size(paths) && !PyErr_Occurred(); i++) {
		const char *path;
		unsigned access;

		if (PyArg_ParseTuple(PyList_GetItem(paths, i), "yI", &path, &access) &&
		    weft_allow_path(sandbox, path, access) == -1)
			PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
	}
	if (network)
		weft_allow(sandbox, WEFT_NETWORK);
	if (programs)
		weft_allow(sandbox, WEFT_PROCESSES);
	if (network || programs)
		weft_allow_system(sandbox);
	/* Workers are shared only if the user asks for reuse. */
	weft_allow(sandbox, WEFT_SHARED_WORKERS);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	return !PyErr_Occurred();
}

static void
set_limits(weft_run *run, struct limits limits)
{
	if (limits.timeout_ms != 0)
		weft_timeout(run, limits.timeout_ms);
	if (limits.memory != 0)
		weft_quota(run, WEFT_RESIDENT_BYTES, (uint64_t)limits.memory);
	if (limits.cpu_ms != 0)
		weft_quota(run, WEFT_CPU_MS, (uint64_t)limits.cpu_ms);
	if (limits.processes != 0)
		weft_quota(run, WEFT_PIDS, (uint64_t)limits.processes);
}

/* A run remembers a setting that failed, so only weft_open has to be checked. */
static PyObject *
engine_open(Engine *self, PyObject *args)
{
	Py_ssize_t reuse, result_size;
	int workers, window, log;
	PyThreadState *thread;
	struct limits limits;
	weft_scope *scope;
	PyObject *rules;
	weft_run *run;

	if (!PyArg_ParseTuple(args, "iinn(LLLL)iO", &workers, &window, &reuse, &result_size,
	        LIMITS(limits), &log, &rules))
		return NULL;
	replace_spawner(self, self->spawner);
	if ((run = weft_new()) == NULL)
		return os_error();
	weft_spawn_from(run, self->spawner);
	weft_limit(run, workers);
	weft_buffer(run, window);
	weft_reuse(run, (size_t)reuse);
	weft_quota(run, WEFT_OUTPUT_BYTES, (uint64_t)result_size);
	set_limits(run, limits);
	weft_trace_timeouts(run, TRACE_WAIT_MS);
	/* Python expects a write to fail, and not to kill. */
	weft_ignore_signal(run, SIGPIPE);
	weft_ignore_signal(run, SIGXFSZ);
	if (rules != Py_None) {
		weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_LIVE);
		weft_watch(run, keep_printed, self);
	} else if (log != -1) {
		weft_keep_fd(run, log);
	}
	if (rules == Py_None || confine(run, rules)) {
		thread = PyEval_SaveThread();
		scope = weft_open(run);
		PyEval_RestoreThread(thread);
		if ((self->scope = scope) == NULL) {
			int error = errno;
			const char *missing = weft_missing(run);
			PyObject *reason =
			    Py_BuildValue("is", error, missing != NULL ? missing : strerror(error));

			if (reason != NULL)
				PyErr_SetObject(PyExc_OSError, reason);
			Py_XDECREF(reason);
		}
	}
	weft_free(run);
	return self->scope != NULL ? Py_NewRef(Py_None) : NULL;
}

static PyObject *
engine_submit(Engine *self, PyObject *args)
{
	weft_spec spec = { .fn = self->function };
	struct limits limits;
	Py_ssize_t size, index;

	if (!PyArg_ParseTuple(args, "y#(LLLL)", &spec.input.data, &size, LIMITS(limits)))
		return NULL;
	spec.input.size = (size_t)size;
	spec.timeout_ms = limits.timeout_ms;
	spec.resident_bytes = (uint64_t)limits.memory;
	spec.cpu_seconds = (uint64_t)limits.cpu_ms / 1000;
	spec.cpu_ms = (uint32_t)(limits.cpu_ms % 1000);
	spec.pids = (uint64_t)limits.processes;
	if ((index = weft_submit(self->scope, &spec)) != -1)
		return PyLong_FromSsize_t(index);
	return errno == EPIPE ? Py_NewRef(Py_None) : os_error();
}

static void
append_outcome(PyObject *list, weft_outcome *outcome)
{
	Outcome *object = PyObject_New(Outcome, outcome_type);
	PyObject *item;

	if (object == NULL) {
		weft_outcome_free(outcome);
		return;
	}
	object->outcome = outcome;
	item = Py_BuildValue("nNN", (Py_ssize_t)outcome->index,
	    PyBool_FromLong(outcome->kind == WEFT_COMPLETED), object);
	if (item != NULL)
		PyList_Append(list, item);
	Py_XDECREF(item);
}

static PyObject *
engine_take(Engine *self, PyObject *Py_UNUSED(args))
{
	PyObject *ended = PyList_New(0), *printed;
	weft_outcome *outcome;
	bool is_alive = true;

	while (!PyErr_Occurred() && PyList_Size(ended) < MOST_TAKEN) {
		int got = weft_next(self->scope, &outcome, 0);

		if (got != 1) {
			is_alive = got == 0 || errno != EPIPE;
			break;
		}
		append_outcome(ended, outcome);
	}
	if (PyErr_Occurred() || (printed = PyList_New(0)) == NULL) {
		Py_XDECREF(ended);
		return NULL;
	}
	ended = Py_BuildValue("NNN", self->printed, ended, PyBool_FromLong(is_alive));
	self->printed = printed;
	return ended;
}

static PyObject *
engine_wait(Engine *self, PyObject *args)
{
	struct pollfd ready[] = { { .fd = self->bell, .events = POLLIN },
		{ .fd = weft_fd(self->scope), .events = POLLIN }, { .events = POLLIN } };
	PyThreadState *thread;
	eventfd_t rings;
	int count;

	if (!PyArg_ParseTuple(args, "i", &ready[2].fd))
		return NULL;
	thread = PyEval_SaveThread();
	count = poll(ready, 3, -1);
	PyEval_RestoreThread(thread);
	if (count == -1 && errno != EINTR)
		return os_error();
	if (self->has_rung)
		self->has_rung = eventfd_read(self->bell, &rings) == -1;
	Py_RETURN_NONE;
}

static PyObject *
engine_wake(Engine *self, PyObject *Py_UNUSED(args))
{
	if (!self->has_rung)
		self->has_rung = eventfd_write(self->bell, 1) == 0;
	Py_RETURN_NONE;
}

/* The next four do nothing if the task or the scope has ended, as it may have at any moment. */
static PyObject *
engine_is_running(Engine *self, PyObject *index)
{
	return PyBool_FromLong(weft_running(self->scope, PyLong_AsSize_t(index), NULL) == 1);
}

static PyObject *
engine_abandon(Engine *self, PyObject *index)
{
	weft_abandon(self->scope, PyLong_AsSize_t(index));
	Py_RETURN_NONE;
}

static PyObject *
engine_drop_queued(Engine *self, PyObject *Py_UNUSED(args))
{
	weft_drop_queued(self->scope);
	Py_RETURN_NONE;
}

static PyObject *
engine_stop(Engine *self, PyObject *Py_UNUSED(args))
{
	weft_stop(self->scope);
	Py_RETURN_NONE;
}

static PyObject *
engine_close(Engine *self, PyObject *Py_UNUSED(args))
{
	if (self->bell != -1)
		close(self->bell);
	self->bell = -1;
	replace_spawner(self, NULL);
	Py_RETURN_NONE;
}

static void
engine_free(Engine *self)
{
	Py_DECREF(engine_close(self, NULL));
	Py_XDECREF(self->printed);
	free_object(&self->base);
}

static PyObject *
default_workers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	return PyLong_FromLong(weft_default_limit());
}

#define METHOD(type, name, flags)                                                                  \
	{                                                                                          \
#name, (PyCFunction)type##_##name, flags, NULL                                     \
	}

static PyMethodDef outcome_methods[] = {
	METHOD(outcome, ending, METH_NOARGS),
	METHOD(outcome, backtrace, METH_NOARGS),
	{ 0 },
};

static PyMethodDef engine_methods[] = {
	METHOD(engine, start, METH_VARARGS),
	METHOD(engine, prepare, METH_VARARGS),
	METHOD(engine, adopt, METH_NOARGS),
	METHOD(engine, open, METH_VARARGS),
	METHOD(engine, submit, METH_VARARGS),
	METHOD(engine, take, METH_NOARGS),
	METHOD(engine, wait, METH_VARARGS),
	METHOD(engine, wake, METH_NOARGS),
	METHOD(engine, is_running, METH_O),
	METHOD(engine, abandon, METH_O),
	METHOD(engine, drop_queued, METH_NOARGS),
	METHOD(engine, stop, METH_NOARGS),
	METHOD(engine, close, METH_NOARGS),
	{ 0 },
};

static PyMethodDef functions[] = {
	{ "default_workers", default_workers, METH_NOARGS, NULL },
	{ "is_simple", is_simple, METH_O, NULL },
	{ "measure_json", measure_json, METH_VARARGS, NULL },
	{ "serve", serve, METH_VARARGS, NULL },
	{ 0 },
};

/* Python keeps functions in pointers to void, which POSIX allows and ISO C does not. */
#define SLOT(name, function)                                                                       \
	{                                                                                          \
		name, __extension__(void *)(function)                                              \
	}

static PyType_Slot outcome_slots[] = {
	SLOT(Py_tp_dealloc, outcome_free),
	SLOT(Py_bf_getbuffer, outcome_buffer),
	{ Py_tp_methods, outcome_methods },
	{ 0 },
};

static PyType_Slot engine_slots[] = {
	SLOT(Py_tp_new, engine_new),
	SLOT(Py_tp_dealloc, engine_free),
	{ Py_tp_methods, engine_methods },
	{ 0 },
};

static PyType_Spec outcome_spec = { "weft._core.Outcome", sizeof(Outcome), 0,
	Py_TPFLAGS_DISALLOW_INSTANTIATION, outcome_slots };
static PyType_Spec engine_spec = { "weft._core.Engine", sizeof(Engine), 0, 0, engine_slots };
static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "weft._core", .m_size = -1,
	.m_methods = functions };

PyMODINIT_FUNC
PyInit__core(void)
{
	PyObject *module = PyModule_Create(&definition);
	PyObject *engine_type = PyType_FromSpec(&engine_spec);

	outcome_type = (PyTypeObject *)PyType_FromSpec(&outcome_spec);
	if (module == NULL || PyModule_AddObjectRef(module, "Engine", engine_type) == -1 ||
	    PyModule_AddObjectRef(module, "Outcome", (PyObject *)outcome_type) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_READ) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_WRITE) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_EXECUTE) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_OUTPUT_BYTES) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_RESIDENT_BYTES) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_CPU_SECONDS) == -1 ||
	    PyModule_AddIntMacro(module, WEFT_PIDS) == -1 ||
	    PyModule_AddStringMacro(module, WEFT_VERSION) == -1)
		Py_CLEAR(module);
	Py_XDECREF(engine_type);
	return module;
}
