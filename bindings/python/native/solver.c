/* Solvers, their options and their preconditioners. */
#include "call.h"
#include "one_rank.h"

#include <shard/solver.h>

enum { OPTION_BYTES = 32 };

/* Names and values, which end with NULL. They borrow from the arguments of the call. */
enum { MOST_WORDS = 512 };
typedef const char *option_words[MOST_WORDS + 1];

static int to_words(PyObject *tuple, void *out) {
    const char **words = (const char **)out;
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MOST_WORDS) PyErr_SetString(PyExc_ValueError, "there are too many options");
    if (PyErr_Occurred()) return 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &words[i])) return 0;
    words[count] = NULL;
    return 1;
}

/* Collective. */
static shard_status take_words(shard_comm *comm, const char *const *words, shard_solver_options *options) {
    shard_status status = SHARD_OK;
    for (; status == SHARD_OK && *words; words += 2) status = shard_solver_options_set(options, words[0], words[1]);
    return shard_agree(comm, status);
}

/* An option that the build lacks is a bad value, and not a bad type. */
static shard_status as_bad_value(shard_status status) {
    return status == SHARD_ERR_UNSUPPORTED ? SHARD_ERR_ARGUMENT : status;
}

static void destroy_solver(void *solver) { shard_solver_destroy(solver); }

FUNCTION(new_solver) {
    handle *self = NULL;
    option_words words;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, to_words, (void *)words)) return NULL;
    shard_solver_options options = shard_solver_defaults();
    shard_solver *solver = NULL;
    if (!self->session->is_parallel && mpi_obstacle()) options.direct = false;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = take_words(self->session->comm, words, &options);
    if (status == SHARD_OK) status = as_bad_value(shard_solver_create(self->object, &options, &solver));
    return end_with_handle(self, status, solver, destroy_solver);
}

FUNCTION(direct_obstacle) {
    (void)args;
    return Py_BuildValue("z", mpi_obstacle());
}

FUNCTION(set_options) {
    handle *self = NULL;
    option_words words;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, to_words, (void *)words)) return NULL;
    shard_solver_options options = shard_solver_defaults();
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = shard_solver_get_options(self->object, &options);
    if (status == SHARD_OK) status = take_words(self->session->comm, words, &options);
    if (status == SHARD_OK) status = as_bad_value(shard_solver_set_options(self->object, &options));
    return end_with_none(self, status);
}

static PyObject *list_options(const shard_solver_options *options) {
    PyObject *rows = PyList_New(0);
    const shard_option_info *info = NULL;
    for (int i = 0; rows && (info = shard_solver_option_at(i)); i++) {
        char value[OPTION_BYTES] = "";
        (void)shard_solver_options_get(options, info->name, value, sizeof value);
        PyObject *row = Py_BuildValue("sszis", info->name, value, info->choices, (int)info->whole, info->help);
        if (!row || PyList_Append(rows, row) != 0) Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

FUNCTION(get_options) {
    handle *self = NULL;
    if (!PyArg_ParseTuple(args, "|O&", to_handle, &self)) return NULL;
    shard_solver_options options = shard_solver_defaults();
    if (!self) return list_options(&options);
    shard_status status = begin_alone(self, NULL);
    if (status == SHARD_OK) status = shard_solver_get_options(self->object, &options);
    return end(self, status) ? list_options(&options) : NULL;
}

FUNCTION(setup) {
    handle *self = NULL;
    if (!PyArg_ParseTuple(args, "O&", to_handle, &self)) return NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = as_bad_value(shard_solver_setup(self->object));
    return end_with_none(self, status);
}

FUNCTION(explain) {
    handle *self = NULL;
    if (!PyArg_ParseTuple(args, "O&", to_handle, &self)) return NULL;
    char text[SHARD_EXPLANATION_BYTES];
    shard_status status = begin_alone(self, NULL);
    if (status == SHARD_OK) status = shard_solver_explain(self->object, text, sizeof text);
    return end(self, status) ? PyUnicode_FromString(text) : NULL;
}

/* The solve that this thread is in. The monitor cannot point to it, as the options would then change with each. */
typedef struct {
    session *session;
    PyObject *callback;
} watcher;

static _Thread_local const watcher *watching;

/* An exception ends the solve as an interrupt does. */
static bool watch(void *user, int64_t iteration, double residual) {
    (void)user;
    const watcher *own = watching;
    if (own->callback == Py_None || !enter_python(own->session)) return false;
    PyObject *answer = PyObject_CallFunction(own->callback, "Ld", (long long)iteration, residual);
    const bool stop = answer && PyObject_IsTrue(answer) > 0;
    Py_XDECREF(answer);
    leave_python(own->session);
    return stop;
}

/* Collective. A callback on some ranks only is allowed, as for printing. */
static shard_status prepare_solve(shard_comm *comm, shard_solver *solver, bool has_guess, bool is_watched) {
    int flags[] = {has_guess, !has_guess, is_watched};
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, flags, 3, MPI_INT, MPI_MAX));
    if (flags[0] && flags[1]) return SHARD_FAIL(SHARD_ERR_ARGUMENT, "x0 must be given on all ranks or on none");
    shard_solver_options options = {.size = sizeof options};
    SHARD_CHECK(shard_solver_get_options(solver, &options));
    if (options.initial_guess == has_guess && (options.monitor.watch != NULL) == flags[2]) return SHARD_OK;
    options.initial_guess = has_guess;
    options.monitor.watch = flags[2] ? watch : NULL;
    return shard_solver_set_options(solver, &options);
}

static shard_status check_input(const shard_solver_result *result) {
    static const char *const faults[] = {[SHARD_NONFINITE_MATRIX] = "A holds an infinity or a NaN",
                                         [SHARD_NONFINITE_RHS] = "b holds an infinity or a NaN",
                                         [SHARD_NONFINITE_GUESS] = "x0 holds an infinity or a NaN",
                                         [SHARD_NONFINITE_RESIDUAL] = "x0 is so large that its residual overflows",
                                         [SHARD_NONFINITE_SOLUTION] = NULL};
    const char *fault = faults[result->nonfinite];
    return fault ? SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s", fault) : SHARD_OK;
}

FUNCTION(solve) {
    handle *self = NULL;
    given_array b, x;
    int has_guess = 0;
    PyObject *callback = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&pO", to_handle, &self, to_array, &b, to_array, &x, &has_guess, &callback))
        return NULL;
    const watcher own = {self->session, callback}, *outer = watching;
    shard_solver_result r = {0};
    watching = &own;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&b, &x));
    if (status == SHARD_OK) status = prepare_solve(self->session->comm, self->object, has_guess, callback != Py_None);
    if (status == SHARD_OK) status = as_bad_value(shard_solver_solve(self->object, b.dense, x.dense, &r));
    if (status == SHARD_OK) status = check_input(&r);
    watching = outer;
    if (!end(self, status)) return NULL;
    return Py_BuildValue("sLddssddLddNNd", shard_stop_reason_name(r.reason), (long long)r.iterations, r.residual,
                         r.estimated_error, r.method, r.precond, r.setup_seconds, r.solve_seconds,
                         (long long)r.check_iterations, r.scaled_residual, r.condition,
                         PyBool_FromLong(r.ill_conditioned), PyBool_FromLong(r.one_of_many), r.excess);
}

static void destroy_preconditioner(void *precond) { shard_preconditioner_destroy(precond); }

FUNCTION(new_preconditioner) {
    handle *self = NULL, *matrix = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, to_handle, &matrix)) return NULL;
    shard_solver_options options = shard_solver_defaults();
    shard_preconditioner *precond = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK && !matrix->object) status = SHARD_FAIL(SHARD_ERR_ARGUMENT, "the matrix has been closed");
    if (status == SHARD_OK) status = shard_solver_get_options(self->object, &options);
    options.monitor.watch = NULL;
    if (status == SHARD_OK) status = as_bad_value(shard_preconditioner_create(matrix->object, &options, &precond));
    return end_with_handle(self, status, precond, destroy_preconditioner);
}

FUNCTION(precondition) {
    handle *self = NULL;
    given_array x, y;
    int takes_new_values = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&p", to_handle, &self, to_array, &x, to_array, &y, &takes_new_values))
        return NULL;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&x, &y));
    if (status == SHARD_OK && takes_new_values) status = shard_preconditioner_update(self->object);
    if (status == SHARD_OK)
        status = shard_agree(self->session->comm, shard_preconditioner_apply(self->object, x.dense, y.dense));
    return end_with_none(self, status);
}

PyMethodDef solver_functions[] = {
    ENTRY(new_solver), ENTRY(direct_obstacle), ENTRY(set_options),        ENTRY(get_options),  ENTRY(setup),
    ENTRY(explain),    ENTRY(solve),           ENTRY(new_preconditioner), ENTRY(precondition), {0}};
