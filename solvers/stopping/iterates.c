#include "iterates.h"

enum { PLAIN, SCALED, LENGTH, NORMS };

/* The norm of v after the steps of `pass`, its norm with the rows scaled, and unless it is NULL, the norm of x. */
static void measure(shard_basic_solver *solver, shard_pass *pass, const void *v, const void *x, double norms[NORMS]) {
    const void *weights = solver->system.weights;
    void *scaled = shard_vector_at(&solver->work, 0);
    if (weights) shard_pass_multiply(pass, scaled, weights, v);
    norms[LENGTH] = 0;
    shard_system_norms(&solver->system, pass, x ? NORMS : LENGTH, (const void *const[]){v, weights ? scaled : v, x},
                       norms);
}

void shard_iterates_subtract(const shard_iterates *iterates, const void *x, void *r, shard_pass *pass) {
    const shard_weight minus = shard_constant(-1), factor = shard_constant(iterates->b_factor);
    if (x) shard_system_multiply(&iterates->solver->system, x, r, NULL, NULL);
    if (x && !iterates->homogeneous) shard_pass_combine(pass, r, minus, r, factor, iterates->b);
    else if (x) shard_pass_scale(pass, r, minus, r);
    else shard_pass_scale(pass, r, factor, iterates->b);
}

static void measure_residual(const shard_iterates *iterates, const void *x, double norms[NORMS]) {
    shard_basic_solver *solver = iterates->solver;
    void *r = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL);
    shard_pass pass = {0};
    shard_iterates_subtract(iterates, x, r, &pass);
    shard_system_deflate(&solver->system, &pass, r);
    measure(solver, &pass, r, x, norms);
}

static shard_iterate relative_to_b(const shard_iterates *iterates, void *x, const double norms[NORMS]) {
    return (shard_iterate){x, norms[PLAIN] / iterates->b_norm, norms[SCALED] / iterates->scaled_b_norm, norms[LENGTH]};
}

static void move_to(shard_iterates *iterates, void *x) {
    double norms[NORMS];
    measure_residual(iterates, x, norms);
    iterates->current = relative_to_b(iterates, x, norms);
}

/* It leaves room for residuals at rounding level, and for a product with a large x. */
static bool is_in_range(shard_type type, double norm) {
    const double most = shard_is_single(type) ? 0x1p80 : 0x1p900;
    return norm <= most && norm * most >= 1;
}

static void rescale_b(shard_iterates *iterates, double divisor, double norms[NORMS]) {
    const int most = shard_is_single(iterates->solver->system.type) ? FLT_MAX_EXP - 2 : DBL_MAX_EXP - 2;
    iterates->b_factor = ldexp(1, (int)fmax(-most, fmin(logb(iterates->b_factor) - logb(divisor), most)));
    measure_residual(iterates, NULL, norms);
}

static void measure_b(shard_iterates *iterates) {
    shard_system *system = &iterates->solver->system;
    double norms[NORMS];
    measure_residual(iterates, NULL, norms);
    if (!is_in_range(system->type, norms[PLAIN]) || !is_in_range(system->type, norms[SCALED])) {
        const double largest = shard_system_largest(system, iterates->b);
        if (largest > 0 && isfinite(largest)) rescale_b(iterates, largest, norms);
        /* x is about as large as the scaled b, so this puts the two on either side of 1. */
        if (norms[SCALED] > 0 && isfinite(norms[SCALED])) rescale_b(iterates, sqrt(norms[SCALED]), norms);
    }
    /* What deflation leaves of a b that lies in the null space is only rounding. */
    if (shard_system_deflates(system)) {
        shard_pass pass = {0};
        void *whole = shard_vector_at(&iterates->solver->work, 1);
        double before[NORMS];
        shard_iterates_subtract(iterates, NULL, whole, &pass);
        measure(iterates->solver, &pass, whole, NULL, before);
        const double rounding = 4 * shard_epsilon(system->type);
        if (norms[PLAIN] <= rounding * before[PLAIN] && norms[SCALED] <= rounding * before[SCALED]) norms[PLAIN] = 0;
    }
    iterates->b_norm = norms[PLAIN];
    iterates->scaled_b_norm = norms[SCALED];
}

void shard_iterates_start(shard_iterates *iterates, bool has_guess, const void *guess) {
    iterates->b_factor = iterates->b_norm = iterates->scaled_b_norm = 1;
    if (!iterates->homogeneous) measure_b(iterates);
    const double relative = iterates->b_norm == 0 ? 0 : isfinite(iterates->b_norm) ? 1 : NAN;
    iterates->best = iterates->current = (shard_iterate){NULL, relative, relative, 0};
    if (!has_guess || relative != 1) return;

    shard_system *system = &iterates->solver->system;
    void *x = shard_iterates_spare(iterates);
    shard_pass pass = {0};
    shard_pass_scale(&pass, x, shard_constant(iterates->b_factor), guess);
    shard_system_deflate(system, &pass, x);
    shard_system_run(system, &pass);
    move_to(iterates, x);
    if (!isfinite(iterates->current.length)) iterates->current.residual = NAN;
    iterates->best = iterates->current;
}

void *shard_iterates_spare(const shard_iterates *iterates) {
    for (int index = SHARD_VECTOR_ITERATES;; index++) {
        void *vector = shard_solver_vector(iterates->solver, index);
        if (vector != iterates->current.x && vector != iterates->best.x && vector != iterates->reserved) return vector;
    }
}

/* Within the tolerance, only the row-scaled residual tells iterates apart. */
static bool is_better(const shard_iterate *a, const shard_iterate *b, double rtol) {
    if (rtol == 0) return true;
    return a->residual <= rtol && b->residual <= rtol ? a->scaled < b->scaled : a->residual < b->residual;
}

bool shard_iterates_advance(shard_iterates *iterates, void *correction, double scale) {
    shard_basic_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    const shard_iterate before = iterates->current;
    shard_pass pass = {0};
    shard_system_deflate(system, &pass, correction);
    shard_pass_scale(&pass, correction, shard_constant(1 / scale), correction);
    const double step = before.x ? shard_system_norm(system, &pass, correction) : 0;
    if (before.x) shard_pass_add(&pass, correction, shard_constant(1), before.x);
    shard_system_run(system, &pass);
    move_to(iterates, correction);
    const shard_iterate *after = &iterates->current;
    if (!isfinite(after->residual) || !isfinite(after->length)) {
        shard_iterates_rewind(iterates);
        return false;
    }
    /* The row-scaled matrix has a norm of 1 or more, so any vector's length over that of its image is a bound. */
    const double bound = (before.x ? step : after->length) / (before.scaled + after->scaled) / iterates->scaled_b_norm;
    /* Between fields it would only measure their units. */
    if (system->matrix && isfinite(bound) && !shard_has_fields(solver))
        solver->known.condition = fmax(solver->known.condition, bound);
    if (is_better(after, &iterates->best, iterates->rtol)) iterates->best = *after;
    return true;
}

void shard_iterates_rewind(shard_iterates *iterates) { move_to(iterates, iterates->best.x); }

/* x times noise, in the first work vector. */
static void *disturb(shard_basic_solver *solver, const void *x) {
    void *disturbed = shard_vector_at(&solver->work, 0);
    shard_pass pass = {0};
    shard_system_noise(&solver->system, NULL, disturbed);
    shard_pass_multiply(&pass, disturbed, disturbed, x);
    shard_system_run(&solver->system, &pass);
    return disturbed;
}

/* Rounding moves each term of A x by a random part in 1 / epsilon, and so is mimicked by a product with x times noise.
 * No scaling of the unknowns changes that. */
shard_iterate shard_iterates_rounding(const shard_iterates *iterates) {
    shard_basic_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    void *x = iterates->current.x, *image = shard_vector_at(&solver->work, 1);
    if (!x) return (shard_iterate){0};
    shard_pass pass = {0};
    shard_system_multiply(system, disturb(solver, x), image, NULL, NULL);
    shard_pass_scale(&pass, image, shard_constant(8 * shard_epsilon(system->type)), image);
    shard_system_deflate(system, &pass, image);
    double norms[NORMS];
    measure(solver, &pass, image, NULL, norms);
    return relative_to_b(iterates, x, norms);
}

/* A solution has the energy x^H A x = x^H b, as has any iterate of CG. It is compared with that of x times noise, which
 * no scaling of the unknowns changes, and in which nothing cancels. */
double shard_iterates_energy(const shard_iterates *iterates) {
    shard_basic_solver *solver = iterates->solver;
    shard_system *system = &solver->system;
    shard_scalar *energies = shard_system_scratch(system), *on_host = system->host_scalars.data;
    shard_pass pass = {0};
    void *disturbed = disturb(solver, iterates->current.x);
    shard_pass_dot(&pass, &energies[0], iterates->current.x, iterates->b);
    shard_system_run(system, &pass);
    shard_system_multiply(system, disturbed, shard_vector_at(&solver->work, 1), disturbed, &energies[1]);
    shard_system_sum(system, energies, 2);
    shard_system_read(system, on_host, energies, 2);
    if (system->failed || !isfinite(on_host[1].re)) return NAN;
    return fabs(iterates->b_factor * on_host[0].re / on_host[1].re) / shard_epsilon(system->type);
}

/* In single precision, the smooth solution on a large grid has not much more energy than this. */
bool shard_iterates_found_null_vector(const shard_iterates *iterates) {
    const shard_type type = iterates->solver->system.type;
    const shard_iterate *now = &iterates->current;
    return now->x && now->residual * sqrt(shard_epsilon(type)) <= shard_iterates_rounding(iterates).residual &&
           shard_iterates_energy(iterates) <= (shard_is_single(type) ? 2 : 32);
}
