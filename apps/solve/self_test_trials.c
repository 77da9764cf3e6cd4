/* The exchanges and solves that the self-test checks and times. */
#include "self_test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* All that a trial makes. */
typedef struct {
    MPI_Comm mpi;
    shard_comm_info on;
    shard_layout *layout;
    shard_dist_vector *vector;
    shard_dist_matrix *a;
    shard_solver *solver;
    double *host;
    int64_t *ghosts;
    void *b, *x;
} bench;

static shard_status finish(bench *work, shard_status status) {
    shard_solver_destroy(work->solver);
    shard_dist_matrix_destroy(work->a);
    shard_dist_vector_destroy(work->vector);
    shard_layout_destroy(work->layout);
    shard_free(work->on.context, work->b);
    shard_free(work->on.context, work->x);
    free(work->host);
    free(work->ghosts);
    return status;
}

static shard_status on_all(const bench *work, shard_status status) {
    const shard_status agreed = shard_agree_on_status(work->mpi, status);
    return agreed != SHARD_OK ? agreed : status;
}

static double slowest_since(const bench *work, double started) {
    double seconds = MPI_Wtime() - started;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, work->mpi);
    return seconds;
}

/* A rank that has failed goes on, since its neighbours wait for it. */
static shard_status exchange(const bench *work, int times) {
    shard_status status = SHARD_OK;
    for (int i = 0; i < times; i++) {
        shard_status once = shard_dist_vector_halo_begin(work->vector, SHARD_HALO_FORWARD);
        if (once == SHARD_OK) once = shard_dist_vector_halo_end(work->vector);
        if (status == SHARD_OK) status = once;
    }
    return on_all(work, status == SHARD_OK ? shard_context_wait(work->on.context) : status);
}

static shard_status check_ghosts(const bench *work, int64_t length, int source) {
    const double *elements = shard_dist_vector_owned(work->vector).values;
    CHECK(shard_download(work->on.context, work->host, elements + length, (size_t)length * sizeof *elements));
    for (int64_t i = 0; i < length; i++)
        if (work->host[i] != (double)work->ghosts[i])
            return FAIL(SHARD_ERR_DEVICE, "rank %d got a wrong value from rank %d", work->on.rank, source);
    return SHARD_OK;
}

/* Each element holds its own number. */
static shard_status time_exchange(bench *work, shard_comm *comm, int distance, int64_t length, double *seconds) {
    const int source = (work->on.rank + distance) % work->on.ranks;
    const shard_status allocated = host_alloc(length, sizeof *work->host, (void **)&work->host);
    CHECK(on_all(work,
                 allocated == SHARD_OK ? host_alloc(length, sizeof *work->ghosts, (void **)&work->ghosts) : allocated));
    for (int64_t i = 0; i < length; i++) {
        work->host[i] = (double)(work->on.rank * length + i);
        work->ghosts[i] = source * length + i;
    }
    CHECK(shard_layout_create(comm, length, &work->layout));
    CHECK(shard_dist_vector_create(work->layout, SHARD_F64, length, work->ghosts, 0, &work->vector));
    void *elements = shard_dist_vector_owned(work->vector).values;
    CHECK(on_all(work, shard_upload(work->on.context, elements, work->host, (size_t)length * sizeof *work->host)));
    CHECK(exchange(work, 1));
    CHECK(on_all(work, check_ghosts(work, length, source)));
    for (int times = 2;; times *= 4) {
        const double started = MPI_Wtime();
        CHECK(exchange(work, times));
        *seconds = slowest_since(work, started) / times;
        if (*seconds * times > 0.02) return SHARD_OK;
    }
}

shard_status try_exchanges(MPI_Comm mpi, shard_comm *comm, int distance, exchange_trial *trial) {
    enum { LONG = 1 << 19 };
    bench shortest = {.mpi = mpi}, longest = shortest;
    double seconds = 0;
    shard_comm_describe(comm, &shortest.on);
    longest.on = shortest.on;
    CHECK(finish(&shortest, time_exchange(&shortest, comm, distance, 1, &trial->seconds)));
    CHECK(finish(&longest, time_exchange(&longest, comm, distance, LONG, &seconds)));
    trial->bytes_a_second = LONG * sizeof(double) / seconds;
    return SHARD_OK;
}

static double exact_at(int64_t row) { return 1 + shard_problem_random(0, row); }

static shard_status load_exact(bench *work, const shard_dist_matrix_info *a) {
    const size_t bytes = (size_t)a->local_rows * sizeof *work->host;
    CHECK(host_alloc(a->local_rows, sizeof *work->host, (void **)&work->host));
    CHECK(shard_malloc(work->on.context, bytes, &work->b));
    CHECK(shard_malloc(work->on.context, bytes, &work->x));
    for (int64_t i = 0; i < a->local_rows; i++) work->host[i] = exact_at(a->first_row + i);
    return shard_upload(work->on.context, work->x, work->host, bytes);
}

static shard_status check_x(const bench *work, const shard_dist_matrix_info *a, uint64_t *fingerprint) {
    CHECK(shard_download(work->on.context, work->host, work->x, (size_t)a->local_rows * sizeof *work->host));
    for (int64_t i = 0; i < a->local_rows; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &work->host[i], sizeof bits);
        *fingerprint = *fingerprint * 1000003 + bits;
        if (!(fabs(work->host[i] - exact_at(a->first_row + i)) < 1e-3))
            return FAIL(SHARD_ERR_DEVICE, "rank %d has a wrong solution", work->on.rank);
    }
    return SHARD_OK;
}

static shard_status time_solve(const bench *work, int64_t rows, const char *text, shard_solver_result *result,
                               double *seconds) {
    shard_solver_options wanted = shard_solver_defaults();
    CHECK(shard_solver_options_parse(&wanted, NULL, text));
    CHECK(shard_solver_set_options(work->solver, &wanted));
    const double started = MPI_Wtime();
    CHECK(shard_solver_solve(work->solver, shard_dense_vector(SHARD_F64, rows, work->b),
                             shard_dense_vector(SHARD_F64, rows, work->x), result));
    *seconds = slowest_since(work, started);
    return SHARD_OK;
}

static shard_status run_solves(bench *work, shard_comm *comm, const char *problem, solve_trial *trial) {
    shard_dist_matrix_info a;
    shard_solver_result result;
    CHECK(shard_problem_create(comm, problem, SHARD_F64, &work->a));
    shard_dist_matrix_describe(work->a, &a);
    CHECK(on_all(work, load_exact(work, &a)));
    CHECK(on_all(work, shard_dist_spmv(work->a, SHARD_OP_NONE, &(double){1},
                                       shard_dense_vector(SHARD_F64, a.local_rows, work->x), &(double){0},
                                       shard_dense_vector(SHARD_F64, a.local_rows, work->b))));
    CHECK(shard_solver_create(work->a, NULL, &work->solver));
    CHECK(time_solve(work, a.local_rows, "precond=amg rtol=1e-10 max-iterations=300", &result, &trial->seconds));
    trial->rows = a.rows;
    trial->iterations = result.iterations;
    CHECK(on_all(work, check_x(work, &a, &trial->fingerprint)));
    CHECK(time_solve(work, a.local_rows, "solver=cg precond=jacobi rtol=0 max-iterations=1", &result,
                     &trial->step_seconds));
    CHECK(time_solve(work, a.local_rows, "solver=cg precond=jacobi rtol=0 max-iterations=100", &result,
                     &trial->step_seconds));
    trial->step_seconds /= (double)result.iterations;
    return SHARD_OK;
}

shard_status try_solves(MPI_Comm mpi, shard_comm *comm, const char *problem, solve_trial *trial) {
    bench work = {.mpi = mpi};
    *trial = (solve_trial){0};
    shard_comm_describe(comm, &work.on);
    return finish(&work, run_solves(&work, comm, problem, trial));
}
