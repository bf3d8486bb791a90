/* What the parts of the extension share.  Python.h has to come before any other header. */
#ifndef WEFT_PYTHON_CORE_H
#define WEFT_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

PyMODINIT_FUNC PyInit__core(void);

/* serve(run, stack_signal): turns this interpreter into a spawner.  Returns only if it fails. */
PyObject *serve(PyObject *module, PyObject *args);

/* Whether a value is a few numbers and short strings, in nothing but tuples, lists and dicts. */
PyObject *is_simple(PyObject *module, PyObject *value);

/* How deep a JSON text nests and about how many values it has, found without building them. */
PyObject *measure_json(PyObject *module, PyObject *args);

#endif
