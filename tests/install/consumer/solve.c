/* Each rank solves [4 1; 1 3] x = (6, 7). It is both C and C++. */
#include <shard/dist.h>
#include <stdio.h>
#include <string.h>

static void require(bool held) {
    if (held) return;
    fprintf(stderr, "failed; the last error is: %s\n", shard_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void solve(shard_context *context, shard_dist_matrix *a) {
    double values[] = {6, 7};
    void *vector = NULL;
    shard_solver *solver = NULL;
    shard_solver_result result;
    require(shard_malloc(context, sizeof values, &vector) == SHARD_OK);
    require(shard_upload(context, vector, values, sizeof values) == SHARD_OK);
    const shard_dense x = shard_dense_vector(SHARD_F64, 2, vector);
    require(shard_solver_create(a, NULL, &solver) == SHARD_OK);
    require(shard_solver_solve(solver, x, x, NULL) == SHARD_ERR_ARGUMENT && strstr(shard_last_error(), "'result'"));
    require(shard_solver_solve(solver, x, x, &result) == SHARD_OK && result.reason == SHARD_STOP_CONVERGED);
    require(shard_download(context, values, vector, sizeof values) == SHARD_OK);
    require((values[0] - 1) * (values[0] - 1) + (values[1] - 2) * (values[1] - 2) < 1e-12);
    shard_solver_destroy(solver);
    shard_free(context, vector);
}

int main(int argc, char **argv) {
    shard_comm *comm = NULL;
    shard_layout *layout = NULL;
    shard_dist_matrix *a = NULL;
    shard_comm_info info;
    MPI_Init(&argc, &argv);
    require(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm) == SHARD_OK);
    require(shard_comm_describe(comm, &info) == SHARD_OK);
    require(shard_read_matrix(comm, "/", SHARD_F64, &a) == SHARD_ERR_INPUT); /* which needs zlib and the C++ library */
    const int first = 2 * info.rank, offsets[] = {0, 2, 4}, columns[] = {first, first + 1, first, first + 1};
    const double values[] = {4, 1, 1, 3};
    const shard_dist_csr csr = {SHARD_I32, SHARD_I32, SHARD_F64, 0, SHARD_MEMORY_HOST, offsets, columns, values};
    require(shard_layout_create(comm, 2, &layout) == SHARD_OK);
    require(shard_dist_matrix_from_csr(layout, NULL, &csr, &a) == SHARD_OK);
    solve(info.context, a);
    shard_dist_matrix_destroy(a);
    shard_layout_destroy(layout);
    shard_comm_destroy(comm);
    return MPI_Finalize();
}
