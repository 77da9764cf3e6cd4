/* Stokes flow with no options and no hints. The solver finds the saddle point, and that the pressure is known only up
 * to a constant. Usage: stokes [cells along a side of the finest mesh] */
#include "stokes_flow.h"

static shard_solver *new_solver(shard_dist_matrix *k) {
    shard_solver *solver = NULL;
    check(shard_solver_create(k, NULL, &solver));
    return solver;
}

int main(int argc, char **argv) { return solve_on_meshes(argc, argv); }
