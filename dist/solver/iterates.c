#include "iterates.h"

/* The norm of v after the steps of `pass`, and the norm with the rows scaled. It uses the first work vector. */
static void measure_vector(shard_solver *solver, shard_pass *pass, const void *v, double norms[2]) {
    const void *weights = shard_solver_weights(solver);
    void *scaled = shard_vector_at(&solver->work, 0);
    if (weights) shard_pass_multiply(pass, scaled, weights, v);
    shard_system_norms(&solver->system, pass, weights ? 2 : 1, (const void *const[]){v, scaled}, norms);
    if (!weights) norms[1] = norms[0];
}

static double norm_of(shard_system *system, shard_pass *pass, const void *v) {
    double norm = 0;
    shard_system_norms(system, pass, 1, &v, &norm);
    return norm;
}

static void measure_residual(const shard_iterates *iterates, const void *x, double norms[2]) {
    shard_solver *solver = iterates->solver;
    void *r = shard_vector_at(&solver->vectors, SHARD_VECTOR_RESIDUAL);
    shard_pass pass = {0};
    if (x) {
        shard_system_multiply(&solver->system, x, r, NULL, NULL);
        shard_pass_combine(&pass, r, shard_constant(-1), r, shard_constant(1), iterates->b);
    } else {
        shard_pass_copy(&pass, r, iterates->b);
    }
    shard_system_deflate(&solver->system, &pass, r);
    measure_vector(solver, &pass, r, norms);
}

static void move_to(shard_iterates *iterates, void *x) {
    double norms[2];
    measure_residual(iterates, x, norms);
    iterates->current = (shard_iterate){x, norms[0] / iterates->b_norm, norms[1] / iterates->scaled_b_norm};
}

void shard_iterates_start(shard_iterates *iterates, bool has_guess, const void *guess) {
    shard_system *system = &iterates->solver->system;
    shard_pass pass = {0};
    double norms[2];
    measure_residual(iterates, NULL, norms);
    /* What deflation leaves of a b that lies in the null space is only rounding. */
    if (system->null_space.count > 0 &&
        norms[0] <= 4 * shard_epsilon(system->type) * norm_of(system, &pass, iterates->b))
        norms[0] = 0;
    iterates->b_norm = norms[0];
    iterates->scaled_b_norm = norms[1];
    const double relative = norms[0] == 0 ? 0 : isfinite(norms[0]) ? 1 : NAN;
    iterates->best = iterates->current = (shard_iterate){NULL, relative, relative};
    if (!has_guess || relative != 1) return;

    void *x = shard_iterates_spare(iterates);
    shard_pass_copy(&pass, x, guess);
    shard_system_deflate(system, &pass, x);
    const bool finite = isfinite(norm_of(system, &pass, x));
    move_to(iterates, x);
    if (!finite) iterates->current.residual = NAN;
    iterates->best = iterates->current;
}

void *shard_iterates_spare(const shard_iterates *iterates) {
    for (int index = SHARD_VECTOR_ITERATES;; index++) {
        void *vector = shard_vector_at(&iterates->solver->vectors, index);
        if (vector != iterates->current.x && vector != iterates->best.x) return vector;
    }
}

/* Within the tolerance, only the row-scaled residual tells iterates apart. */
static bool is_better(const shard_iterate *a, const shard_iterate *b, double rtol) {
    if (rtol == 0) return true;
    return a->residual <= rtol && b->residual <= rtol ? a->scaled < b->scaled : a->residual < b->residual;
}

/* The row-scaled matrix has a norm of 1 or more, so any vector's length over that of its image is a bound. */
static void bound_condition(shard_solver *solver, double length, double scaled_image) {
    const double bound = length / scaled_image;
    if (solver->system.matrix && isfinite(bound)) solver->condition = fmax(solver->condition, bound);
}

bool shard_iterates_advance(shard_iterates *iterates, void *correction, double scale) {
    shard_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    const shard_iterate before = iterates->current;
    shard_pass pass = {0};
    shard_system_deflate(system, &pass, correction);
    shard_pass_scale(&pass, correction, shard_constant(1 / scale), correction);
    const double length = norm_of(system, &pass, correction);
    if (before.x) shard_pass_add(&pass, correction, shard_constant(1), before.x);
    shard_system_run(system, &pass);
    move_to(iterates, correction);
    const shard_iterate *after = &iterates->current;
    if (!isfinite(after->residual) || !isfinite(length)) {
        shard_iterates_rewind(iterates);
        return false;
    }
    bound_condition(solver, length, (before.scaled + after->scaled) * iterates->scaled_b_norm);
    if (is_better(after, &iterates->best, solver->options.rtol)) iterates->best = *after;
    return true;
}

void shard_iterates_rewind(shard_iterates *iterates) { move_to(iterates, iterates->best.x); }

/* x times noise, in the first work vector. */
static void *disturb(shard_solver *solver, const void *x) {
    void *disturbed = shard_vector_at(&solver->work, 0);
    shard_pass pass = {0};
    shard_system_noise(&solver->system, NULL, disturbed);
    shard_pass_multiply(&pass, disturbed, disturbed, x);
    shard_system_run(&solver->system, &pass);
    return disturbed;
}

/* The relative residuals that rounding alone may give x. It moves each term of A x by a random part in 1 / epsilon,
 * and so is mimicked by a product with x times noise. */
static shard_iterate rounding_of(const shard_iterates *iterates, void *x) {
    shard_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    if (!x) return (shard_iterate){NULL, 0, 0};
    void *image = shard_vector_at(&solver->work, 1);
    shard_pass pass = {0};
    shard_system_multiply(system, disturb(solver, x), image, NULL, NULL);
    double norms[2];
    measure_vector(solver, &pass, image, norms);
    const double roundings = 8 * shard_epsilon(system->type);
    return (shard_iterate){x, roundings * norms[0] / iterates->b_norm, roundings * norms[1] / iterates->scaled_b_norm};
}

bool shard_iterates_at_limit(const shard_iterates *iterates) {
    const shard_iterate *best = &iterates->best, rounding = rounding_of(iterates, best->x);
    if (best->residual <= iterates->solver->options.rtol) return best->scaled <= rounding.scaled;
    return best->residual <= rounding.residual;
}

/* An iterate of CG has the energy x^H A x = x^H b. It is compared with that of x times noise, which no scaling of the
 * unknowns changes, and in which nothing cancels. */
bool shard_iterates_found_null_vector(const shard_iterates *iterates) {
    shard_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    const shard_iterate *now = &iterates->current;
    const double epsilon = shard_epsilon(system->type);
    if (!now->x || !(now->residual * sqrt(epsilon) <= rounding_of(iterates, now->x).residual)) return false;
    shard_scalar *energies = shard_system_scratch(system), *on_host = system->host_scalars.data;
    shard_pass pass = {0};
    void *disturbed = disturb(solver, now->x);
    shard_pass_dot(&pass, &energies[0], now->x, iterates->b);
    shard_system_run(system, &pass);
    shard_system_multiply(system, disturbed, shard_vector_at(&solver->work, 1), disturbed, &energies[1]);
    shard_system_sum(system, energies, 2);
    shard_system_read(system, on_host, energies, 2);
    return !system->failed && fabs(on_host[0].re / on_host[1].re) <= 32 * epsilon && isfinite(on_host[1].re);
}

/* Noise has about 1 / sqrt(n) of its length along the weakest direction, so a solve must get below that to find it. */
void shard_probe_condition(const shard_iterates *iterates, shard_cycle rough) {
    shard_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    const void *weights = shard_solver_weights(solver);
    double length = sqrt((double)system->layout->global), norms[2];
    rough.target = 0.1 / length;
    rough.weights = rough.method == &shard_gmres ? weights : NULL;
    rough.observe = NULL;
    shard_system_noise(system, NULL, rough.x);
    for (int round = 0; round < 2 && length > 0 && isfinite(length); round++) {
        shard_cycle cycle = rough;
        shard_pass pass = {0};
        shard_pass_scale(&pass, cycle.r, shard_constant(1 / length), cycle.x);
        shard_pass_divide(&pass, cycle.r, cycle.r, weights);
        measure_vector(solver, &pass, cycle.r, norms);
        cycle.norm = norms[cycle.weights != NULL];
        if (!(cycle.norm > 0 && isfinite(cycle.norm))) return;
        shard_cycle_run(&cycle);
        length = norm_of(system, &pass, cycle.x);
        shard_system_multiply(system, cycle.x, cycle.r, NULL, NULL);
        measure_vector(solver, &pass, cycle.r, norms);
        bound_condition(solver, length, fmax(norms[1], shard_epsilon(system->type) * length));
    }
}
