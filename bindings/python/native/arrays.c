#include "arrays.h"

#include <string.h>

static shard_dense describe(shard_type type, bool by_rows, int64_t rows, int64_t cols, void *values, int gpu) {
    const shard_dense dense = shard_dense_matrix(type, by_rows ? SHARD_ROW_MAJOR : SHARD_COLUMN_MAJOR, rows, cols,
                                                 by_rows ? cols : rows, values);
    return shard_dense_at(dense, gpu < 0 ? SHARD_LOCATION_HOST : SHARD_LOCATION_BACKEND);
}

static shard_type type_of(const Py_buffer *view) {
    if (strchr(view->format, 'Z')) return view->itemsize == 8 ? SHARD_C32 : SHARD_C64;
    if (strpbrk(view->format, "fd")) return view->itemsize == 4 ? SHARD_F32 : SHARD_F64;
    return view->itemsize == 4 ? SHARD_I32 : SHARD_I64;
}

/* NumPy's memory stays in place for as long as the arguments refer to the array. */
static int from_buffer(PyObject *object, given_array *out) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_ANY_CONTIGUOUS | PyBUF_FORMAT) != 0) return 0;
    const int64_t rows = view.ndim > 0 ? view.shape[0] : 1, cols = view.ndim > 1 ? view.shape[1] : 1;
    out->dense = describe(type_of(&view), !PyBuffer_IsContiguous(&view, 'F'), rows, cols, view.buf, -1);
    PyBuffer_Release(&view);
    return 1;
}

static int to_pointer(PyObject *number, void *out) {
    *(void **)out = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static int from_tuple(PyObject *tuple, given_array *out) {
    void *values = NULL;
    int type = 0, by_rows = 0;
    long long rows = 0, cols = 0;
    if (!PyArg_ParseTuple(tuple, "O&ipLLiO&O", to_pointer, (void *)&values, &type, &by_rows, &rows, &cols, &out->gpu,
                          to_pointer, (void *)&out->stream, &out->stream_owner))
        return 0;
    out->dense = describe((shard_type)type, by_rows, rows, cols, values, out->gpu);
    return 1;
}

int to_array(PyObject *object, void *out) {
    *(given_array *)out = (given_array){.dense = describe(SHARD_F64, false, 0, 0, NULL, -1), .gpu = -1};
    if (object == Py_None) return 1;
    return (PyTuple_Check(object) ? from_tuple : from_buffer)(object, out);
}
