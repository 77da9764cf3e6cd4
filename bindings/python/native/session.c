/* Opening and closing sessions, and what the library calls back into: the log, and Ctrl-C. */
#include "call.h"
#include "one_rank.h"

#include <stdlib.h>
#include <unistd.h>

/* Taking the GIL may cost a switch interval of 5 ms, if other threads are busy. */
static const double poll_seconds = 0.1;

static bool is_interrupted(void *user) {
    session *s = user;
    const double now = MPI_Wtime();
    if (s->next_poll > 0 && now < s->next_poll) return s->raised;
    const bool is_due = s->next_poll > 0 && gettid() == getpid(); /* only the main thread handles signals */
    if (is_due && enter_python(s)) {
        (void)PyErr_CheckSignals();
        leave_python(s);
    }
    s->next_poll = now + poll_seconds;
    return s->raised;
}

static void write_log(void *user, shard_log_level level, const char *line) {
    session *s = user;
    if (!enter_python(s)) return;
    Py_XDECREF(PyObject_CallFunction(s->log, "iy", (int)level, line));
    leave_python(s);
}

static void destroy_comm(void *comm) { shard_comm_destroy(comm); }

static shard_status connect_ranks(MPI_Comm mpi, shard_context_options *options, shard_comm **out) {
    shard_comm_options wanted = shard_comm_defaults();
    if (mpi == MPI_COMM_SELF) {
        wanted.halo = SHARD_HALO_STAGED; /* so that MPI is not asked whether it takes GPU memory */
    } else {
        shard_placement place;
        SHARD_CHECK(shard_place_rank(mpi, options->backend, &place));
        if (options->device < 0) options->device = place.device;
        if (options->threads == 0) options->threads = place.threads;
    }
    shard_context *context = NULL;
    shard_status status = shard_agree_on_status(mpi, shard_context_create(options, &context));
    if (status == SHARD_OK) status = shard_comm_create(context, mpi, &wanted, out);
    shard_context_destroy(context);
    return status;
}

FUNCTION(open_session) {
    PyObject *comm = NULL, *log = NULL;
    shard_context_options options = shard_context_defaults();
    if (!PyArg_ParseTuple(args, "OiiiOi", &comm, &options.backend, &options.device, &options.threads, &log,
                          &options.logger.level))
        return NULL;
    const bool is_parallel = comm != Py_None;
    MPI_Comm mpi = is_parallel ? MPI_Comm_f2c((MPI_Fint)PyLong_AsLongLong(comm)) : MPI_COMM_SELF;
    session *s = malloc(sizeof *s);
    if (!s) return PyErr_NoMemory();
    *s = (session){.is_parallel = is_parallel,
                   .uses_mpi = is_parallel,
                   .log = Py_NewRef(log),
                   .handles = 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    options.logger = (shard_logger){write_log, s, options.logger.level};
    options.interrupt = (shard_interrupt){is_interrupted, s};
    PyThreadState *thread = PyEval_SaveThread();
    const shard_status status = connect_ranks(mpi, &options, &s->comm);
    PyEval_RestoreThread(thread);
    PyObject *opened = status == SHARD_OK ? new_handle(s, s->comm, destroy_comm) : raise_failure(status);
    release_session(s);
    return opened;
}

FUNCTION(close_handle) {
    handle *self = NULL;
    if (!PyArg_ParseTuple(args, "O&", to_handle, &self)) return NULL;
    if (begin_alone(self, NULL) == SHARD_OK) self->destroy(self->object);
    self->object = NULL;
    return end_with_none(self, SHARD_OK);
}

FUNCTION(refuse) {
    handle *self = NULL;
    PyObject *error = NULL;
    const char *message = NULL;
    if (!PyArg_ParseTuple(args, "O&Os", to_handle, &self, &error, &message)) return NULL;
    const shard_status status = PyErr_GivenExceptionMatches(error, PyExc_TypeError)     ? SHARD_ERR_UNSUPPORTED
                                : PyErr_GivenExceptionMatches(error, PyExc_MemoryError) ? SHARD_ERR_MEMORY
                                                                                        : SHARD_ERR_ARGUMENT;
    return end_with_none(self, begin(self, SHARD_FAIL(status, "%s", message), NULL));
}

FUNCTION(least_of_all_ranks) {
    handle *self = NULL;
    given_array numbers;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, to_array, &numbers)) return NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    shard_comm *comm = self->session->comm;
    const int64_t count = numbers.dense.rows;
    if (status == SHARD_OK)
        status = shard_agree_equal(comm, status, "the number of open matrices and solvers", (double)count);
    if (status == SHARD_OK) status = shard_allreduce(comm, status, numbers.dense.values, count, MPI_INT32_T, MPI_MIN);
    return end_with_none(self, status);
}

FUNCTION(mpi_library) {
    (void)args;
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    return PyUnicode_FromFormat("%s", version);
}

PyMethodDef session_functions[] = {ENTRY(open_session),       ENTRY(close_handle), ENTRY(refuse),
                                   ENTRY(least_of_all_ranks), ENTRY(mpi_library),  {0}};
