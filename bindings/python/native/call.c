#include "call.h"
#include "one_rank.h"

#include <stdlib.h>
#include <string.h>

static const char capsule_name[] = "shard.handle";

static PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

static PyObject *exception_for(shard_status status) {
    switch (status) {
    case SHARD_ERR_ARGUMENT:
    case SHARD_ERR_SIZE:
    case SHARD_ERR_PATTERN: return Py_NewRef(PyExc_ValueError);
    case SHARD_ERR_UNSUPPORTED: return Py_NewRef(PyExc_TypeError);
    case SHARD_ERR_SINGULAR: return import_from("numpy.linalg", "LinAlgError");
    case SHARD_ERR_MEMORY: return Py_NewRef(PyExc_MemoryError);
    case SHARD_ERR_INPUT:
    case SHARD_ERR_OUTPUT: return import_from("shard._results", "FileError");
    default: return Py_NewRef(PyExc_RuntimeError);
    }
}

/* The message leaves out the name of the C function, which the caller has never seen. */
PyObject *raise_failure(shard_status status) {
    const char *argument = shard_last_error_argument();
    PyObject *message = PyUnicode_FromFormat("%s%s%s", strcmp(argument, "a") == 0 ? "A" : argument,
                                             *argument ? " " : "", shard_last_error_cause());
    PyObject *type = message ? exception_for(status) : NULL;
    if (type) PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_XDECREF(message);
    return NULL;
}

void release_session(session *s) {
    if (--s->handles > 0) return;
    Py_XDECREF(s->log);
    Py_XDECREF(s->stream_owner);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

static bool has_lost_mpi(const session *s) { return s->uses_mpi && mpi_has_ended(); }

/* With the GIL, and while no other thread is in the session. */
static void discard(handle *self) {
    session *s = self->session;
    if (self->object && !has_lost_mpi(s)) self->destroy(self->object);
    free(self);
    release_session(s);
}

static void collect(PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, capsule_name);
    session *s = self->session;
    if (s->is_parallel) self->object = NULL;
    if (s->callers == 0) {
        discard(self);
    } else {
        self->next_orphan = s->orphans;
        s->orphans = self;
    }
}

PyObject *new_handle(session *s, void *object, void (*destroy)(void *object)) {
    handle *self = malloc(sizeof *self);
    PyObject *capsule = self ? PyCapsule_New(self, capsule_name, collect) : PyErr_NoMemory();
    if (capsule) {
        *self = (handle){.session = s, .object = object, .destroy = destroy};
        s->handles++;
    } else {
        free(self);
    }
    return capsule;
}

int to_handle(PyObject *capsule, void *out) {
    handle *self = PyCapsule_GetPointer(capsule, capsule_name);
    *(handle **)out = self;
    if (!self) return 0;
    if (self->session->caller != PyThread_get_thread_ident()) return 1;
    PyErr_SetString(PyExc_RuntimeError, "a solver and its matrix cannot be used from within their own solve");
    return 0;
}

static shard_status follow(session *s, const given_array *a) {
    const shard_device *device = s->comm->device;
    if (a->gpu < 0) return SHARD_OK;
    if (device->backend != SHARD_BACKEND_GPU)
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "an array is on GPU %d, and the matrix is on the CPU", a->gpu);
    if (a->gpu != device->id)
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "an array is on GPU %d, and the matrix is on GPU %d", a->gpu, device->id);
    SHARD_CHECK(shard_context_set_stream(s->comm->context, a->stream));
    s->next_stream_owner = a->stream_owner;
    return SHARD_OK;
}

static bool is_usable(const handle *self) { return self->object && !has_lost_mpi(self->session); }

shard_status begin_alone(handle *self, const given_array *const *arrays) {
    session *s = self->session;
    s->callers++;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&s->lock);
    s->caller = PyThread_get_thread_ident();
    s->thread = thread;
    s->next_stream_owner = NULL;
    s->raised = false;
    s->next_poll = 0;
    if (!self->object) return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the matrix or solver has been closed");
    if (!is_usable(self)) return SHARD_FAIL(SHARD_ERR_MPI, "MPI has been finalised");
    for (; arrays && *arrays; arrays++) SHARD_CHECK(follow(s, *arrays));
    return SHARD_OK;
}

shard_status begin(handle *self, shard_status status, const given_array *const *arrays) {
    status = shard_first_failure(begin_alone(self, status == SHARD_OK ? arrays : NULL), status);
    return is_usable(self) ? shard_agree(self->session->comm, status) : status;
}

bool end(handle *self, shard_status status) {
    session *s = self->session;
    s->uses_mpi |= took_real_comm();
    PyEval_RestoreThread(s->thread);
    const bool raised = s->raised;
    if (!raised && status != SHARD_OK) raise_failure(status);
    while (s->orphans) {
        handle *orphan = s->orphans;
        s->orphans = orphan->next_orphan;
        discard(orphan); // NOLINT(clang-analyzer-unix.Malloc): `self` still holds the session
    }
    PyObject *left_stream = s->next_stream_owner ? s->stream_owner : NULL;
    if (s->next_stream_owner) s->stream_owner = Py_NewRef(s->next_stream_owner);
    s->caller = 0;
    s->callers--;
    pthread_mutex_unlock(&s->lock);
    Py_XDECREF(left_stream);
    return !raised && status == SHARD_OK;
}

PyObject *end_with_none(handle *self, shard_status status) { return end(self, status) ? Py_NewRef(Py_None) : NULL; }

PyObject *end_with_handle(handle *self, shard_status status, void *object, void (*destroy)(void *object)) {
    session *s = self->session;
    if (object && (status != SHARD_OK || (s->raised && !s->is_parallel))) destroy(object);
    return end(self, status) ? new_handle(s, object, destroy) : NULL;
}

bool enter_python(session *s) {
    if (s->raised || s->caller != PyThread_get_thread_ident()) return false;
    PyEval_RestoreThread(s->thread);
    return true;
}

void leave_python(session *s) {
    s->raised = PyErr_Occurred() != NULL;
    s->thread = PyEval_SaveThread();
}
