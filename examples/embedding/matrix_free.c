/* -u'' = f on a ring, with no matrix: a callback applies the stencil, and a vector with ghosts brings it the
 * neighbours' values. u is known only up to a constant, which is declared as the null space. The callback is plain C,
 * so the context is the CPU. */
#include "example.h"

#include <string.h>

enum { POINTS = 256 };

typedef struct {
    shard_dist_vector *padded;
    int64_t count;
    int64_t left, right; /* where the points on either side of the rank's own are, in `padded` */
} stencil;

static int apply(void *user, const void *in, void *out) {
    const stencil *s = user;
    double *x = shard_dist_vector_owned(s->padded).values, *y = out;
    if (s->count > 0) memcpy(x, in, (size_t)s->count * sizeof *x);
    const shard_status sent = shard_dist_vector_halo_begin(s->padded, SHARD_HALO_FORWARD);
    const shard_status received = shard_dist_vector_halo_end(s->padded);
    for (int64_t i = 0; i < s->count; i++)
        y[i] = 2 * x[i] - x[i > 0 ? i - 1 : s->left] - x[i + 1 < s->count ? i + 1 : s->right];
    return sent != SHARD_OK || received != SHARD_OK;
}

static stencil make_stencil(shard_layout *layout, const shard_layout_info *mine) {
    const int64_t count = mine->local_rows;
    const int64_t ghosts[] = {(mine->first + POINTS - 1) % POINTS, (mine->first + count) % POINTS};
    const bool alone = count == POINTS;
    stencil s = {.count = count, .left = alone ? count - 1 : count, .right = alone ? 0 : count + 1};
    check(shard_dist_vector_create(layout, SHARD_F64, alone ? 0 : 2, ghosts, 0, &s.padded));
    return s;
}

/* Its mean is zero, as that of the solver's answer will be. */
static double exact(int64_t point) { return sinh(sin(2 * pi * (double)point / POINTS)); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_context_options on_cpu = shard_context_defaults();
    on_cpu.backend = SHARD_BACKEND_CPU;
    shard_context *context = NULL;
    shard_comm *comm = NULL;
    shard_layout *layout = NULL;
    shard_layout_info mine;
    check(shard_context_create(&on_cpu, &context));
    check(shard_comm_create(context, MPI_COMM_WORLD, NULL, &comm));
    check(shard_layout_create_even(comm, POINTS, &layout));
    check(shard_layout_describe(layout, &mine));
    stencil s = make_stencil(layout, &mine);

    shard_solver_options options = shard_solver_defaults();
    options.method = SHARD_METHOD_CG;
    shard_solver *solver = NULL;
    check(shard_solver_create_matrix_free(layout, SHARD_F64, (shard_operator){apply, &s}, &options, &solver));
    check(shard_solver_set_null_space(solver, true, NULL));

    double f[POINTS], u[POINTS] = {0}, error = 0;
    for (int64_t i = 0, point = mine.first; i < s.count; i++, point++)
        f[i] = 2 * exact(point) - exact(point - 1) - exact(point + 1);
    const shard_solver_result result =
        solve_or_give_up(solver, shard_dense_vector(SHARD_F64, s.count, f), shard_dense_vector(SHARD_F64, s.count, u));
    for (int64_t i = 0; i < s.count; i++) error = fmax(error, fabs(u[i] - exact(mine.first + i)));
    error = largest_over_ranks(error);
    if (mine.first == 0) printf("error %.1e, after %d steps of %s\n", error, (int)result.iterations, result.method);

    shard_solver_destroy(solver);
    shard_dist_vector_destroy(s.padded);
    shard_layout_destroy(layout);
    shard_comm_destroy(comm);
    shard_context_destroy(context);
    MPI_Finalize();
    return error < 1e-6 ? 0 : 1;
}
