/* What the two halves of the extension share.  Python.h has to come before any other header. */
#ifndef WEFT_PYTHON_CORE_H
#define WEFT_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

PyMODINIT_FUNC PyInit__core(void);

/* serve(run, stack_signal): turns this interpreter into a spawner.  Returns only if it fails. */
PyObject *serve(PyObject *module, PyObject *args);

#endif
