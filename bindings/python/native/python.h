/* Python's stable ABI, so that one wheel serves every version from 3.11 on. It must come before any other header. */
#ifndef SHARD_PYTHON_PYTHON_H
#define SHARD_PYTHON_PYTHON_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

/* Defines a function of the module. */
#define FUNCTION(name) static PyObject *name(PyObject *module __attribute__((unused)), PyObject *args)
#define ENTRY(name) {#name, name, METH_VARARGS, NULL}

/* Each ends with an empty entry. shard/_native.pyi describes the functions. */
extern PyMethodDef session_functions[], matrix_functions[], operation_functions[], solver_functions[], file_functions[];

#endif
