/* Handles of the library's objects, and the frame around each call into it:
 *
 *     shard_status status = begin(self, SHARD_OK, ARRAYS(&x, &y));
 *     if (status == SHARD_OK) status = ...;     without the GIL
 *     return end(self, status) ? ... : NULL;
 */
#ifndef SHARD_PYTHON_CALL_H
#define SHARD_PYTHON_CALL_H

#include "arrays.h"

#include "dist/comm/comm.h"

#include <pthread.h>

typedef struct handle handle;

/* A context and a communicator. The objects made on them take turns, as the library requires. */
typedef struct {
    shard_comm *comm; /* kept alive by each open handle's object */
    bool is_parallel; /* there are other ranks, so garbage collection must destroy nothing */
    PyObject *log;

    /* Guarded by the GIL. */
    int handles, callers;
    handle *orphans; /* that were collected during a call, which destroys them when it ends */
    PyObject *stream_owner;

    /* Guarded by the lock, for which no thread waits while it has the GIL. */
    pthread_mutex_t lock;
    _Atomic unsigned long caller; /* the thread that has it, or 0 */
    bool uses_mpi;
    PyThreadState *thread;
    PyObject *next_stream_owner;
    bool raised;      /* Python code has raised an exception during the call */
    double next_poll; /* for signals */
} session;

struct handle {
    session *session;
    void *object; /* NULL once it is closed */
    void (*destroy)(void *object);
    handle *next_orphan;
};

/* For "O&". It refuses a handle whose session is already in a call on this thread. */
int to_handle(PyObject *capsule, void *out);

#define ARRAYS(...) ((const given_array *const[]){__VA_ARGS__, NULL})

/* Releases the GIL, waits for the session's turn, and moves to the stream of any arrays on a GPU. `arrays` may be NULL.
 * end() must follow, even after a failure. Local. */
shard_status begin_alone(handle *self, const given_array *const *arrays);

/* The same, and agrees on `status` once. A rank whose arguments the Python side has refused joins that agreement. */
shard_status begin(handle *self, shard_status status, const given_array *const *arrays);

/* Takes the GIL back. Returns false, with an exception set, if the call has failed. */
bool end(handle *self, shard_status status);

/* end(), for a call that returns nothing. */
PyObject *end_with_none(handle *self, shard_status status);

/* end(), for a call that makes an object. It takes `object`, which may be NULL after a failure. */
PyObject *end_with_handle(handle *self, shard_status status, void *object, void (*destroy)(void *object));

/* Brackets Python code within a call. The first returns false, and takes nothing, once such code has raised. */
bool enter_python(session *s);
void leave_python(session *s);

/* Sets the exception for the thread's latest failure, and returns NULL. */
PyObject *raise_failure(shard_status status);

/* A handle that shares `s`. It takes `object`. */
PyObject *new_handle(session *s, void *object, void (*destroy)(void *object));

/* Gives up one handle's share of a session. */
void release_session(session *s);

#endif
