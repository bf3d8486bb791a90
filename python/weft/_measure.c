/* Looks at data in ways that would take Python longer than the work that they are to save. */
#include "_core.h"

#include <stdbool.h>

enum { MOST_VALUES = 64, LONGEST_STRING = 4096 };

static bool
fits(PyObject *value, int *room)
{
	PyObject *key, *item;
	Py_ssize_t at = 0;

	if (--*room < 0)
		return false;
	if (PyUnicode_CheckExact(value) || PyBytes_CheckExact(value))
		return PyObject_Size(value) <= LONGEST_STRING;
	if (PyTuple_CheckExact(value) || PyList_CheckExact(value)) {
		for (; at < PyObject_Size(value); at++) {
			item = (PyList_CheckExact(value) ? PyList_GetItem : PyTuple_GetItem)(
			    value, at);
			if (!fits(item, room))
				return false;
		}
		return true;
	}
	if (PyDict_CheckExact(value)) {
		while (PyDict_Next(value, &at, &key, &item))
			if (!fits(key, room) || !fits(item, room))
				return false;
		return true;
	}
	return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
	    PyFloat_CheckExact(value);
}

PyObject *
is_simple(PyObject *Py_UNUSED(module), PyObject *value)
{
	int room = MOST_VALUES;

	return PyBool_FromLong(fits(value, &room));
}

PyObject *
measure_json(PyObject *Py_UNUSED(module), PyObject *args)
{
	Py_ssize_t depth = 0, deepest = 0, values = 1;
	bool is_in_string = false;
	Py_buffer view;

	if (!PyArg_ParseTuple(args, "y*", &view))
		return NULL;
	for (Py_ssize_t i = 0; i < view.len; i++) {
		char c = ((const char *)view.buf)[i];

		if (c == '"') {
			is_in_string = !is_in_string;
		} else if (is_in_string) {
			i += c == '\\';
		} else {
			depth += (c == '[' || c == '{') - (c == ']' || c == '}');
			deepest = Py_MAX(deepest, depth);
			values += c == ',' || c == '[' || c == '{';
		}
	}
	PyBuffer_Release(&view);
	return Py_BuildValue("nn", deepest, values);
}
