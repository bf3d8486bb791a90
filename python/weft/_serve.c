/*
 * The interpreter as a spawner, and in the workers that are forked from it.  Its lock is free
 * between tasks, so that a reused worker's threads go on.
 */
#include "_core.h"

#include <fcntl.h>
#include <signal.h>
#include <weft.h>

static PyObject *run;
static PyGILState_STATE state_at_fork;
static int stack_signal;
static struct sigaction print_stack;

static void
before_fork(void)
{
	state_at_fork = PyGILState_Ensure();
	PyOS_BeforeFork();
}

static void
after_fork(void)
{
	PyOS_AfterFork_Parent();
	PyGILState_Release(state_at_fork);
}

static void
worker_begins(void)
{
	PyOS_AfterFork_Child();
	PyGILState_Release(state_at_fork);
}

/*
 * Only faulthandler can read Python's stack in a signal handler, and it only writes to a
 * descriptor.  It was told to use 0, which a worker that is about to die can spare.
 */
static void
describe_stack(char *text, size_t size)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK) == -1 || dup2(ends[1], STDIN_FILENO) == -1)
		return;
	print_stack.sa_handler(stack_signal);
	if (read(ends[0], text, size) == -1)
		text[0] = '\0';
}

static int
write_pieces(weft_task *task, PyObject *pieces)
{
	for (Py_ssize_t i = 0; i < PyList_Size(pieces); i++) {
		Py_buffer piece;
		int result;

		if (PyObject_GetBuffer(PyList_GetItem(pieces, i), &piece, PyBUF_SIMPLE) == -1)
			return -1;
		result = weft_write(task, piece.buf, (size_t)piece.len);
		PyBuffer_Release(&piece);
		if (result == -1)
			return -1;
	}
	return 0;
}

/* What the task itself raises comes back in its value.  This fails if even that cannot be made. */
static int
run_task(weft_task *task, void *Py_UNUSED(arg))
{
	PyGILState_STATE state = PyGILState_Ensure();
	weft_bytes input = weft_input(task);
	PyObject *pieces = PyObject_CallFunction(run, "Nn",
	    PyMemoryView_FromMemory((char *)input.data, (Py_ssize_t)input.size, PyBUF_READ),
	    (Py_ssize_t)weft_index(task));
	bool has_failed = pieces == NULL || write_pieces(task, pieces) == -1;

	if (PyErr_Occurred())
		PyErr_WriteUnraisable(run);
	Py_XDECREF(pieces);
	PyGILState_Release(state);
	return has_failed;
}

static weft_fn *
find(const char *Py_UNUSED(name))
{
	return run_task;
}

PyObject *
serve(PyObject *Py_UNUSED(module), PyObject *args)
{
	static const weft_hooks hooks = { .before_fork = before_fork,
		.after_fork = after_fork,
		.worker_begins = worker_begins,
		.describe_stack = describe_stack };
	PyThreadState *thread;

	if (!PyArg_ParseTuple(args, "Oi", &run, &stack_signal))
		return NULL;
	/* Workers start with no handlers, so this one is kept to be called as a function. */
	if (sigaction(stack_signal, NULL, &print_stack) == 0) {
		weft_set_hooks(&hooks);
		thread = PyEval_SaveThread();
		weft_serve(find);
		PyEval_RestoreThread(thread);
	}
	return PyErr_SetFromErrno(PyExc_OSError);
}
