/* The module shard._native. */
#include "python.h"

#include "one_rank.h"

#include <omp.h>
#include <shard/context.h>

FUNCTION(gpu_count) {
    (void)args;
    PyThreadState *thread = PyEval_SaveThread(); /* it may load the driver */
    const int count = shard_gpu_count();
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(count);
}

/* A child would wait for ever for the OpenMP threads of its parent, so those end, and start again when needed. */
FUNCTION(before_fork) {
    (void)args;
    (void)omp_pause_resource_all(omp_pause_soft);
    Py_RETURN_NONE;
}

FUNCTION(after_fork_in_child) {
    (void)args;
    notice_fork();
    Py_RETURN_NONE;
}

static PyMethodDef own_functions[] = {ENTRY(gpu_count), ENTRY(before_fork), ENTRY(after_fork_in_child), {0}};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "shard._native", .m_size = -1,
                                     .m_methods = own_functions};
    PyMethodDef *tables[] = {session_functions, matrix_functions, operation_functions, solver_functions,
                             file_functions};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) != 0) Py_CLEAR(module);
    if (module && PyModule_AddStringConstant(module, "version", shard_version()) != 0) Py_CLEAR(module);
    return module;
}
