/* Arrays as the Python side hands them over: contiguous, aligned, and of one or two dimensions. */
#ifndef SHARD_PYTHON_ARRAYS_H
#define SHARD_PYTHON_ARRAYS_H

#include "python.h"

#include <shard/dense.h>

/* It borrows from the arguments of the call. */
typedef struct {
    shard_dense dense;
    int gpu; /* -1 on the host */
    void *stream;
    PyObject *stream_owner; /* keeps the stream from being destroyed */
} given_array;

/* For "O&". It takes a buffer, the tuple of _arrays.Description, or None for an array with no columns. */
int to_array(PyObject *object, void *out);

static inline shard_memory memory_of(const given_array *a) {
    return a->gpu < 0 ? SHARD_MEMORY_HOST : SHARD_MEMORY_BACKEND;
}

#endif
