/* How far b lies outside the range of A, on the parts that float. */
#include "convergence.h"

/* The excess is what deflation takes from b; or where A is not Hermitian, from the residual. On a part where it is too
 * small to affect the residuals, it may be all that rounding has left of a b of zero, and is passed over. */
shard_excess shard_measure_excess(const shard_iterates *iterates) {
    enum { B, SCALED_B, EXCESS, SCALED_EXCESS, NORMS };
    shard_basic_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    const void *weights = solver->system.weights;
    void *b = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B),
         *excess = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL);
    void *scaled_b = shard_vector_at(&solver->work, 0), *scaled_excess = shard_vector_at(&solver->work, 1);
    shard_pass pass = {0};
    shard_iterates_subtract(iterates, system->hermitian ? NULL : iterates->best.x, excess, &pass);
    shard_system_project_out(system, system->null_space, &pass, excess);
    shard_pass_copy(&pass, b, excess);
    shard_system_deflate(system, &pass, b);
    shard_pass_add(&pass, excess, shard_constant(-1), b);
    shard_iterates_subtract(iterates, NULL, b, &pass);
    shard_pass_multiply(&pass, scaled_b, weights, b);
    shard_pass_multiply(&pass, scaled_excess, weights, excess);
    double norms[NORMS];
    shard_system_norms(system, &pass, NORMS, (const void *const[]){b, scaled_b, excess, scaled_excess}, norms);

    int64_t parts = 0;
    const double *b_on = shard_floating_norms(system, b, norms[B], 0, &parts);
    const double *excess_on = shard_floating_norms(system, excess, norms[EXCESS], 1, &parts);
    const double *scaled_on = shard_floating_norms(system, scaled_excess, norms[SCALED_EXCESS], 2, &parts);
    const double negligible = shard_default_rtol(system->type);
    double share = 0;
    for (int64_t part = 0; part < parts; part++)
        if (excess_on[part] > negligible * norms[B] || scaled_on[part] > negligible * norms[SCALED_B])
            share = fmax(share, fmin(1, excess_on[part] / b_on[part]));
    shard_system_note(system, shard_allreduce(system->comm, system->status, &share, 1, MPI_DOUBLE, MPI_MAX));

    const double whole = hypot(iterates->best.residual * iterates->b_norm, norms[EXCESS]);
    const double scaled = hypot(iterates->best.scaled * iterates->scaled_b_norm, norms[SCALED_EXCESS]);
    return (shard_excess){share, whole / norms[B], scaled / norms[SCALED_B],
                          share <= SHARD_MAX_EXCESS || whole <= solver->options.atol * iterates->b_factor};
}
